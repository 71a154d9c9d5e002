import json
import pickle

import numpy as np
import pytest
from safetensors.numpy import save_file

from faceaudit.errors import InputError
from faceaudit.targets.template_files import read_template_arrays, refuse_folder_of_arrays

NAMES, ROWS = ["7", "7", "12"], np.float32([[0.5, 1, 2, -3.5], [4.5, 0.25, 1, 2], [1.5, 2.5, 3.5, 4.5]])
EACH = {"7": ROWS[:2], "12": ROWS[2]}
RECORDS = [{"id": n, "person": name, "embedding": ROWS[n].tolist()} for n, name in enumerate(NAMES)]


def table(header, line):
    return header + "".join(line.format(n, NAMES[n], *ROWS[n]) + "\n" for n in range(3))


def written(path, content):
    with path.open("wb") as file:
        if isinstance(content, dict):
            np.savez(file, **content)
        elif isinstance(content, np.ndarray):
            np.save(file, content)
        else:
            file.write(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    "content",
    [
        EACH,
        {"labels": [7, 7, 12], "feats": ROWS, "model": "r50"},
        {"arr_0": ROWS.T, "arr_1": NAMES},
        {"paths": ["a", "b", "c"], "identities": NAMES, "X": ROWS, "boxes": ROWS * 2},
        {"files": [f"ids/{name}/1.jpg" for name in NAMES], "embeddings": ROWS},
        np.array(list(zip(NAMES, ROWS, strict=True)), [("name", "U2"), ("vector", "f4", 4)]),
        json.dumps({name: rows.tolist() for name, rows in EACH.items()}),
        json.dumps({name: {"embeddings": np.atleast_2d(rows).tolist()} for name, rows in EACH.items()}),
        json.dumps({"names": NAMES, "encodings": ROWS.tolist(), "version": 1}),
        json.dumps({"model": "r50", "faces": RECORDS}),
        "\n".join(map(json.dumps, RECORDS)),
        table("", "{1},{2},{3},{4},{5}"),
        table(",name,0,1,2,3\n", "{0},{1},{2},{3},{4},{5}"),
        table("f3\tf1\tf2\tf0\tquality\tsubject_id\n", "{5}\t{3}\t{4}\t{2}\t0.9\t{1}"),
        table("name,embedding\n", '{1},"[{2}, {3}, {4}, {5}]"'),
        table("id;a;b;c;d\n", "{1};{2};{3};{4};{5}").replace(".", ","),
    ],
    ids=lambda content: type(content).__name__,
)
def test_usual_layouts(tmp_path, content):
    names, rows = read_template_arrays(written(tmp_path / "t", content))
    assert (names.astype(str).tolist(), rows.tolist()) == (NAMES, ROWS.tolist())


def test_safetensors_and_rows_with_no_names(tmp_path):
    save_file(EACH, tmp_path / "t")
    assert sorted(read_template_arrays(tmp_path / "t")[0]) == sorted(NAMES)
    for content in (ROWS, table("", "{2} {3} {4} {5}"), table("0,1,2,3\n", "{2},{3},{4},{5}")):
        names, rows = read_template_arrays(written(tmp_path / "t", content))
        assert (names.tolist(), rows.tolist()) == ([0, 1, 2], ROWS.tolist())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"a": NAMES, "b": NAMES, "rows": ROWS}, "any of a, b could be the names"),
        ({"names": NAMES, "old": ROWS, "new": ROWS}, "any of old, new could be the templates"),
        ({"arr_0": ROWS[0], "arr_1": ROWS[1]}, "np.savez"),
        (pickle.dumps(EACH), "pickle"),
        (np.array(EACH), "Python objects"),
        ('{"a": [1, 2], "b": [1, 2, 3]}', "np.savez"),
        ("a,1.5,2\nb,1.5\n", "differ in length"),
        ("a,1.5,2.5,3.5\nb,1.5,,2.5\nc,1.5,2.5,3.5\n", "np.savez"),
        ("name,f0,f1,f2\na,1.5,2.5,3.5\nb,1.5,,2.5\n", "np.savez"),
    ],
)
def test_what_is_unsafe_or_ambiguous_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_template_arrays(written(tmp_path / "t", content))


def test_a_folder_of_arrays_is_told_how_to_become_one_file(tmp_path):
    np.save(tmp_path / "7.npy", ROWS)
    with pytest.raises(InputError, match="one file"):
        refuse_folder_of_arrays(tmp_path)
