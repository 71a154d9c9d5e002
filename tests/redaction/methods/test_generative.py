import numpy as np
import pytest

from faceaudit.audits.reidentification.audit import redact_test
from faceaudit.data.pictures import read_picture
from faceaudit.workflows.redact import redact
from tests.diffusion.tiny import tiny_pipeline
from tests.people import FACE, portrait, write, write_people


@pytest.mark.parametrize("inpainting", [False, True])
def test_pictures_that_differ_only_inside_the_faces_give_identical_bytes(tmp_path, inpainting):
    model = tiny_pipeline(tmp_path / "model", inpainting=inpainting)
    (tmp_path / "boxes.csv").write_text("file,x1,y1,x2,y2\na.png,10,12,38,42\na.png,39,5,47,20\n")
    outputs = []
    for person in (1, 2):
        pixels = portrait(0, 0)
        for face in (FACE, (slice(5, 20), slice(39, 47))):
            pixels[face] = portrait(person, 0)[face]
        source = write(tmp_path / f"in{person}/a.png", pixels).parent
        done = redact(
            source,
            out=tmp_path / f"out{person}",
            method="generative",
            faces=tmp_path / "boxes.csv",
            detector="none",
            margin=0,
            diffusion_model=model,
        )
        outputs.append(done.pictures[0].output)
    assert outputs[0].read_bytes() == outputs[1].read_bytes()
    drawn = read_picture(outputs[0])
    assert drawn[FACE].std() > 0 and np.array_equal(drawn[43:], pixels[43:])


def test_the_audit_sets_the_face_view_beside_the_surroundings(tmp_path):
    gallery, model = write_people(tmp_path / "g", 3, range(2), hair=True), tiny_pipeline(tmp_path / "model")
    result = redact_test(gallery=gallery, method="generative", diffusion_model=model)
    assert any("surroundings" in note and "alone name 100%" in note for note in result.notes)
    assert {f.subject for f in result.findings} == {"generative"}


def test_the_seed_decides_the_face(tmp_path):
    model, source = tiny_pipeline(tmp_path / "model"), write(tmp_path / "in/a.png", portrait(0, 0)).parent
    (tmp_path / "boxes.csv").write_text("file,x1,y1,x2,y2\na.png,10,12,38,42\n")
    options = {
        "method": "generative",
        "faces": tmp_path / "boxes.csv",
        "diffusion_model": model,
        "detector": "none",
    }
    first, second = (redact(source, out=tmp_path / str(seed), seed=seed, **options) for seed in (0, 1))
    assert first.pictures[0].output.read_bytes() != second.pictures[0].output.read_bytes()
