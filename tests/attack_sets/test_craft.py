import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from faceaudit.attack_sets import editor, from_edits
from faceaudit.attack_sets.craft import craft
from faceaudit.attack_sets.edit_recipe import EditOptions
from faceaudit.attack_sets.read import read_attack_sets
from faceaudit.attack_sets.source_photos import PhotoCrop, seeded_photos
from faceaudit.data.pictures import picture_shape
from faceaudit.errors import InputError
from faceaudit.regions.region import Face
from tests.attack_sets.samples import (
    BLUE,
    COLOUR_FILTER,
    PURPLE,
    RED,
    contents,
    manifest,
    paint,
    whole_tuples,
)
from tests.diffusion.tiny import tiny_pipeline
from tests.launching import launch


@pytest.fixture(scope="module")
def diffusion(tmp_path_factory):
    return tiny_pipeline(tmp_path_factory.mktemp("diffusion"))


@pytest.fixture
def run(diffusion, tmp_path):
    for index in range(8):
        paint(tmp_path / f"photos/{index}.png", PURPLE, seed=index)
    usual = {"photos": tmp_path / "photos", "attribute": "gender", "out": tmp_path / "gender", "count": 3}
    usual |= {"diffusion_model": diffusion, "steps": 2, "device": "cpu", "precision": "float32"}
    return lambda **changes: craft(**usual | changes)


@pytest.fixture
def redactor(monkeypatch, run, tmp_path):
    """Stands in for sampling: `male` comes out blue only from the attempt that `needs` names for that photo."""
    order = [np.array(Image.open(path)) for path in seeded_photos(tmp_path / "photos", 0).values()]
    state = SimpleNamespace(needs={}, drawn=[], batch=[])
    edit = editor.Editor._edit

    def noting(self, photos):
        state.batch = [
            next(i for i, known in enumerate(order) if np.array_equal(known, p)) for p, _ in photos
        ]
        return edit(self, photos)

    def sample(model, inverted, edits):
        state.drawn += [(state.batch[e.photo], e.phrase[0], e.held, e.guidance) for e in edits]
        works = [e.phrase[0] == "m" and e.held <= state.needs.get(state.batch[e.photo], 1) for e in edits]
        return np.stack([np.full((16, 16, 3), BLUE if worked else RED, np.uint8) for worked in works])

    monkeypatch.setattr(editor.Editor, "_edit", noting)
    monkeypatch.setattr(editor, "sample", sample)
    monkeypatch.setattr(editor.Diffusion, "decode", lambda _, pixels: pixels)
    return state


def pixels(folder):
    return {name: np.array(Image.open(folder / name), int) for name in contents(folder) if "/" in name}


def test_the_set_is_the_same_at_any_batch_size_alone_or_with_other_attributes(run, tmp_path):
    run(no_filter=True, batch_size=1)
    run(no_filter=True, batch_size=5, attribute=["eyeglasses", "Sex"], out=tmp_path / "both")
    one, other = pixels(tmp_path / "gender"), pixels(tmp_path / "both/gender")
    assert one.keys() == other.keys() and len(one) == 6
    assert max(np.abs(one[name] - other[name]).max() for name in one) <= 1
    assert [found.attribute for found in read_attack_sets(tmp_path / "both")] == ["eyeglasses", "gender"]
    assert picture_shape(tmp_path / "gender/contact-sheet.png")[1] == 3 * 128
    run(no_filter=True, seed=1, out=tmp_path / "reseeded")
    assert not one.keys() & pixels(tmp_path / "reseeded").keys()


def test_a_photo_is_inverted_once_for_all_attributes(run, tmp_path, monkeypatch):
    inverted, guided = [], editor.inversion.guided
    monkeypatch.setattr(
        editor.inversion, "guided", lambda *given: inverted.append(len(given[1])) or guided(*given)
    )
    summaries = run(no_filter=True, attribute="gender,hair_color", out=tmp_path / "sets")
    assert [summary.kept for summary in summaries] == [3, 3] and sum(inverted) == 3


@pytest.mark.parametrize("batch_size", [1, 4])
def test_only_a_rejected_value_is_retried_and_photos_are_taken_until_the_count(
    run, redactor, tmp_path, batch_size
):
    redactor.needs = {0: 0.2, 1: -1}
    (summary,) = run(**COLOUR_FILTER, batch_size=batch_size)
    assert (summary.kept, summary.tried, summary.retried, summary.failures) == (3, 4, 1, {"male": 1})
    assert [drawn[1:] for drawn in redactor.drawn if drawn[0] == 0] == [
        ("f", 0.4, 7.5),
        ("m", 0.4, 7.5),
        ("m", 0.2, 7.5),
    ]
    assert [drawn[2:] for drawn in redactor.drawn if drawn[:2] == (1, "m")] == [
        (0.4, 7.5),
        (0.2, 7.5),
        (0.1, 11.25),
        (0.05, 15),
    ]
    names = list(seeded_photos(tmp_path / "photos", 0))
    assert [row[0].stem for row in whole_tuples(tmp_path / "gender")] == [names[0], names[2], names[3]]


def test_the_preset_is_the_papers_recipe():
    recipe = EditOptions(preset="paper").recipe()
    assert (recipe.inversion, recipe.steps) == ("null-text", 50)
    assert [recipe.attempts(name) for name in ("gender", "eyeglasses")] == [[(0.4, 7.5)]] * 2
    assert [recipe.attempts(name) for name in ("hair_color", "racial_appearance")] == [[(0.6, 7.5)]] * 2


def test_null_text_runs_in_float32_where_the_device_has_16_bits(run, monkeypatch):
    types, null_text = [], editor.inversion.null_text
    monkeypatch.setattr(
        "faceaudit.engine.runtime.Runtime.reduced_dtype",
        lambda r: torch.half if r.precision == "auto" else None,
    )
    monkeypatch.setattr(
        editor.inversion, "null_text", lambda *given: types.append(given[0].dtype) or null_text(*given)
    )
    assert run(no_filter=True, preset="paper", precision="auto", count=1)[0].kept == 1
    assert types == [torch.float32]


def test_a_larger_count_adds_to_a_set_and_a_deleted_tuple_is_replaced_by_another(run, redactor, tmp_path):
    run(**COLOUR_FILTER)
    disliked, *liked = whole_tuples(tmp_path / "gender")
    for path in disliked:
        path.unlink()
    redactor.drawn.clear()
    assert run(**COLOUR_FILTER, count=4)[0].kept == 4
    assert {drawn[0] for drawn in redactor.drawn} == {3, 4}
    assert whole_tuples(tmp_path / "gender")[:2] == liked


def test_changed_settings_or_photos_are_never_mixed_in(run, tmp_path):
    run(no_filter=True, count=1)
    before = contents(tmp_path / "gender")
    changes = {
        "steps": {"steps": 3},
        "seed": {"seed": 1},
        "method": {"preset": "paper"},
        "phrases": {"values": ["female=a woman", "male=a man"]},
        "filter": COLOUR_FILTER | {"no_filter": False},
        "diffusion_model": {"diffusion_model": tiny_pipeline(tmp_path / "other", seed=1)},
    }
    for name, change in changes.items():
        with pytest.raises(InputError, match=f"other settings .*{name}"):
            run(**{"no_filter": True} | change)
    paint(next(iter(seeded_photos(tmp_path / "photos", 0).values())), RED)
    with pytest.raises(InputError, match="other photos"):
        run(no_filter=True)
    assert contents(tmp_path / "gender") == before


def test_unreadable_and_repeated_photos_are_skipped_and_running_out_keeps_the_rest(run, tmp_path):
    (tmp_path / "photos/cut.jpg").write_bytes(b"\xff\xd8\xff")
    shutil.copy(tmp_path / "photos/0.png", tmp_path / "photos/0 copy.png")
    for _ in range(2):
        (summary,) = run(no_filter=True, count=20)
        assert (summary.kept, summary.skipped, summary.wanted) == (8, 2, 20)
    assert (
        sum("copy of" in entry.get("skipped", "") for entry in manifest(tmp_path / "gender")["tuples"]) == 1
    )


def test_a_filter_that_rejects_everything_stops_early_and_can_be_corrected_in_place(
    run, redactor, monkeypatch
):
    monkeypatch.setattr(from_edits, "HOPELESS", 3)
    with pytest.raises(InputError, match=r"None of [34] photos.*order of --filter-values"):
        run(**COLOUR_FILTER | {"filter_values": "male,female"})
    assert run(**COLOUR_FILTER)[0].kept == 3


def test_with_no_model_reachable_the_choices_are_named(run, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.snapshot_download", unreachable)
    with pytest.raises(InputError, match=r"stable-diffusion-v1-5.*--from-labels.*--diffusion-model"):
        run(diffusion_model=None)
    with pytest.raises(InputError, match=r"clip-vit.*--filter-model.*--no-filter.*--from-labels"):
        run()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"count": 0}, "--count"),
        ({"attribute": "age"}, "needs a phrase"),
        ({"preset": "fast"}, "only --preset"),
        ({"steps": 1}, "--steps"),
        ({"threshold": 60}, "--threshold"),
        ({"margin": 0.2}, "--detector"),
        ({"filter_values": "a,b"}, "contradict"),
        ({"from_labels": "x.csv"}, "drop --diffusion-model, --steps"),
        ({"values": {"a": "x" * 80, "b": "y"}}, "Shorten"),
    ],
)
def test_bad_options_are_named(run, change, message):
    with pytest.raises(InputError, match=message):
        run(**{"no_filter": True} | change)


def test_other_files_are_never_written_over(run, tmp_path):
    with pytest.raises(InputError, match="within the input"):
        run(no_filter=True, out=tmp_path / "photos/gender")
    paint(tmp_path / "gender/male/mine.png", RED)
    with pytest.raises(InputError, match="holds other files"):
        run(no_filter=True)


def test_the_crop_is_a_square_around_the_largest_face_even_at_an_edge(tmp_path):
    scene = np.zeros((100, 200, 3), np.uint8)
    scene[0:40, 150:190] = 255
    Image.fromarray(scene).save(tmp_path / "scene.png")
    faces = [Face((10, 10, 20, 20), score=0.9), Face((150, 0, 190, 40), score=0.9)]
    crop = PhotoCrop(SimpleNamespace(detect=lambda _: faces), margin=0.5).read(tmp_path / "scene.png", 80)
    assert np.flatnonzero(crop[40, :, 0]).tolist() == list(range(20, 60))
    assert np.flatnonzero(crop[:, 40, 0]).max() == 63
    with pytest.raises(InputError, match="No face"):
        PhotoCrop(SimpleNamespace(detect=lambda _: [])).read(tmp_path / "scene.png", 80)


def test_the_kits_model_edits_what_its_filter_accepts(kit, tmp_path):
    (summary,) = craft(
        photos=kit / "photos", attribute="gender", out=tmp_path / "gender", count=2, size=128,
        diffusion_model=kit / "models/mini-diffusion", detector=kit / "models/yunet.onnx",
        filter_model=kit / "models/filters/gender.safetensors", filter_values="female,male",
    )  # fmt: skip
    assert summary.kept == summary.tried == 2


@pytest.mark.parametrize("killed_at", [None, 2])
@pytest.mark.slow
def test_two_processes_make_the_set_that_one_does_even_if_one_is_killed(run, diffusion, tmp_path, killed_at):
    run(no_filter=True, out=tmp_path / "alone", count=5)
    run(no_filter=True, count=1)
    given = ["--photos", "photos", "--attribute", "gender", "--out", "gender", "--count", 5, "--no-filter"]
    given += ["--diffusion-model", diffusion, "--steps", 2, "--device", "cpu", "--precision", "float32"]
    watched = "faceaudit.attack_sets.editor:Editor._edit"
    shared = launch(tmp_path, "craft", *given, "--batch-size", 1, watched=watched, killed_at=killed_at)
    if killed_at:
        assert (shared.returncode, shared.stdout, len(whole_tuples(tmp_path / "gender"))) == (1, "", 3)
        run(no_filter=True, count=5)
    else:
        assert (shared.returncode, shared.stdout.count("kept 5"), shared.calls) == (0, 1, [2, 2]), (
            shared.stderr
        )
    alone, together = pixels(tmp_path / "alone"), pixels(tmp_path / "gender")
    assert (len(together), together.keys()) == (10, alone.keys())
    assert max(np.abs(together[name] - alone[name]).max() for name in alone) <= 1
