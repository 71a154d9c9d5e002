import pytest

from faceaudit.attack_sets.filter import filter_candidates
from faceaudit.errors import InputError
from tests.attack_sets.samples import BLUE, COLOUR_FILTER, PURPLE, RED, contents, paint, whole_tuples

TUPLES = {
    "good": (RED, BLUE),
    "a.b/fine": (RED, BLUE),
    "unsure": (RED, PURPLE),
    "same": (RED, RED),
    "swapped": (BLUE, RED),
}


def candidates(folder, names=("female", "male")):
    for name, colours in TUPLES.items():
        for value, colour in zip(names, colours, strict=True):
            paint(folder / value / f"{name}.jpg", colour)
    return folder


@pytest.mark.parametrize("names", [("female", "male"), ("female_appearance", "male_appearance")])
def test_a_tuple_is_kept_only_if_every_value_passes_and_the_input_is_untouched(tmp_path, names):
    folder = candidates(tmp_path / "gender", names)
    before = contents(folder)
    for _ in range(2):
        (summary,) = filter_candidates(folder, out=tmp_path / "kept", **COLOUR_FILTER)
        assert (summary.kept, summary.tried, list(summary.failures.items())) == (
            2,
            5,
            [("male", 3), ("female", 1)],
        )
    assert [row[0].stem for row in whole_tuples(tmp_path / "kept")] == ["fine", "good"]
    assert (tmp_path / "kept/male/good.jpg").read_bytes() == before[f"{names[1]}/good.jpg"]
    assert contents(folder) == before
    with pytest.raises(InputError, match="other settings"):
        filter_candidates(folder, out=tmp_path / "kept", threshold=0.9, **COLOUR_FILTER)


def test_keeping_nothing_is_an_error_and_writes_nothing(tmp_path):
    with pytest.raises(InputError, match=r"No tuple .* fails most"):
        filter_candidates(
            candidates(tmp_path / "gender"), out=tmp_path / "kept", threshold=0.9999, **COLOUR_FILTER
        )
    assert not (tmp_path / "kept").exists()


@pytest.mark.parametrize("out", ["gender", "gender/kept", "."])
def test_the_output_may_not_touch_the_input(tmp_path, out):
    with pytest.raises(InputError, match=r"within the input|holds other files"):
        filter_candidates(candidates(tmp_path / "gender"), out=tmp_path / out, **COLOUR_FILTER)


def test_unpaired_photos_are_filtered_one_by_one(tmp_path):
    for name, colour in {"female/a": RED, "female/b": RED, "female/c": BLUE, "male/d": BLUE}.items():
        paint(tmp_path / f"gender/{name}.png", colour)
    (summary,) = filter_candidates(tmp_path / "gender", out=tmp_path / "kept", **COLOUR_FILTER)
    assert (summary.paired, summary.kept, summary.failures) == (False, 3, {"female": 1})
    assert len(list((tmp_path / "kept/female").iterdir())) == 2


def test_the_kits_candidates(kit, tmp_path):
    (summary,) = filter_candidates(
        kit / "candidates/hair_color", out=tmp_path / "kept", size=128,
        filter_model=kit / "models/filters/hair_color.safetensors", filter_values="black,blond,brown,gray",
    )  # fmt: skip
    assert summary.tried == 60 and 15 <= summary.kept <= 17
