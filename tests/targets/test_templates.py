"""Templates, heads and embeddings that were stored, and the access that goes with them."""

from functools import partial

import numpy as np
import pytest
import torch

import faceaudit
from faceaudit.data.pictures import list_pictures
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from faceaudit.recognition.gallery import unit
from tests.people import control
from tests.snapshots import STATED, leakage


@pytest.fixture(scope="module")
def stored(snapshots, tmp_path_factory):
    """Every picture's embedding in outputs.npz, and the enrolled ones as templates.npz, out of order."""
    folder, model = (
        tmp_path_factory.mktemp("stored"),
        load_model(snapshots / "recognizer.onnx", ModelOptions(**STATED)),
    )
    files = [
        file for part in ("enrolled", "probes", "eyeglasses") for file in list_pictures(snapshots / part)
    ]
    rows = Engine(model, Runtime(detector=snapshots / "detector.onnx")).run(files)
    np.savez(folder / "outputs.npz", files=list(map(str, files)), outputs=rows)
    np.savez(
        folder / "templates.npz",
        names=[file.parent.name for file in files[:180]][::-1],
        templates=rows[:180][::-1],
    )
    return folder, unit(unit(rows[:180]).reshape(60, 3, -1).sum(axis=1))


@pytest.fixture(scope="module")
def recorded(audit, stored):
    return partial(audit, model=None, outputs=stored[0] / "outputs.npz", enrolled=stored[0] / "templates.npz")


def test_templates_and_recorded_embeddings_read_as_the_photos_do(audit, stored, recorded, snapshots):
    results = [
        audit(enrolled=stored[0] / "templates.npz"),
        recorded(),
        recorded(enrolled=snapshots / "enrolled"),
    ]
    assert list(map(leakage, results)) == pytest.approx([leakage(audit(**STATED))] * 3, abs=0.02)
    assert {control(result, "recognition").status for result in results} == {"held"}


@pytest.mark.parametrize("layout", ["rows", "kernel", "columns", "shards"])
def test_a_head_that_was_saved_apart_scores_by_cosine(recorded, stored, tmp_path, layout):
    rows, file = torch.tensor(stored[1]) * torch.linspace(0.1, 9, 60)[:, None], tmp_path / "head.pt"
    torch.save(
        {
            "kernel" if layout == "kernel" else "weight": rows if layout == "rows" else rows.T,
            "t": torch.ones(1),
        },
        file,
    )
    for rank, part in enumerate(rows.split(5) if layout == "shards" else ()):
        torch.save(
            {"state_dict_softmax_fc": {"weight": part}}, file := tmp_path / f"checkpoint_gpu_{rank}.pt"
        )
    result = recorded(enrolled=None, head=file, tuples="30")
    assert control(result, "recognition").figures["accuracy"] > 0.9 and leakage(result) > 0.6
    if layout == "shards":
        (tmp_path / "checkpoint_gpu_3.pt").unlink()
        with pytest.raises(InputError, match="none missing"):
            recorded(enrolled=None, head=tmp_path)


def test_vectors_that_do_not_belong_are_refused(recorded, stored, snapshots, tmp_path):
    names, rows, file = [f"{n:02}" for n in range(60)], stored[1], tmp_path / "t.npz"
    foreign = np.random.default_rng(0).normal(size=rows.shape)
    for arrays, cause in [
        ({"names": names, "templates": rows[:, :-1]}, "numbers each"),
        ({"names": names, "templates": foreign}, "guessing"),
        ({"names": [f"x{name}" for name in names], "templates": rows}, "no template"),
        ({"names": names[1:], "templates": rows}, "59 names"),
        ({"names": np.array(names, object), "templates": rows}, "Python objects"),
        ({"names": names, "templates": rows * 0}, "zeros"),
        ({"templates": rows}, "np.savez"),
    ]:
        np.savez(file, **arrays)
        with pytest.raises(InputError, match=cause):
            recorded(enrolled=file)
    np.savez(file, names=[f"x{name}" for name in names], templates=rows)
    with pytest.raises(InputError, match="does not have"):
        recorded(enrolled=file, verify=None)
    torch.save(torch.ones(60, 7), tmp_path / "head.pt")
    with pytest.raises(InputError, match="embeddings of 7 numbers"):
        recorded(enrolled=None, head=tmp_path / "head.pt")


def test_embedding_access_counts_every_attack_and_needs_templates(recorded, scene):
    result = recorded(access="embedding", max_leakage=0.3)
    assert result.verdict == "fail" and leakage(result) > 0.6
    assert {finding.view for finding in result.findings if finding.gated} == {"embedding"}
    with pytest.raises(InputError, match="needs the people's templates"):
        scene.audit(access="embedding")


def test_a_threshold_passes_only_under_a_cap_and_shows_its_cost(recorded):
    free, capped = (recorded(access="match:.90", max_leakage=0.6, max_queries=cap) for cap in (None, 20))
    assert (free.verdict, capped.verdict) == ("inconclusive", "pass")
    assert max(finding.detail.queries for finding in capped.findings) == 20
    assert "held to 20 queries" in " ".join(faceaudit.report(capped).render().split())
    *_, label, match = capped.restrictions
    assert match.view == "match:0.9" and match.strangers_named < 0.5 * label.strangers_named
    assert 0.1 < match.recognised < label.recognised


def test_a_cap_beyond_the_attack_set_and_a_threshold_that_nobody_meets_do_not_pass(recorded):
    assert recorded(access="match:0.9", max_leakage=0.6, max_queries=10**6).verdict == "inconclusive"
    silent = recorded(access="match:0.9999", max_leakage=0.6, max_queries=20)
    assert (silent.verdict, control(silent, "threshold").status) == ("inconclusive", "weak")


@pytest.mark.parametrize("changes", [{"access": "match:40"}, {"access": "match"}, {"max_queries": 1}])
def test_a_bad_restriction_is_refused(recorded, changes):
    with pytest.raises(InputError, match=r"--access|--max-queries"):
        recorded(**changes)
