import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from faceaudit import InputError, explain
from faceaudit.data.pictures import list_pictures, read_picture
from faceaudit.engine.runtime import Runtime
from faceaudit.explanation.face_regions import landmark_regions
from faceaudit.explanation.integrated_gradients import Attributor, integrate
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from faceaudit.regions.region import Face


def test_attributions_add_up_to_the_logit_within_2_percent(scene):
    attributor = Attributor(load_model(scene.model, ModelOptions()), Runtime("cpu"))
    for photo in list_pictures(scene.verify)[:8:2]:
        pixels = read_picture(photo)
        inputs = torch.tensor(pixels).permute(2, 0, 1)[None] / 127.5 - 1
        end, start = scene.network(torch.cat([inputs, 0 * inputs])).detach()
        assert attributor.attribute(pixels, None)[0].sum() == pytest.approx(
            (end - start)[end.argmax()].item(), rel=0.02
        )


def looking_at(top, bottom):
    """A linear model that gives all pixels of these rows the same weight."""
    network = nn.Sequential(nn.Flatten(), nn.Linear(3 * 8 * 8, 2))
    network[1].weight.data.zero_().view(2, 3, 8, 8)[:, :, top:bottom] = 1
    return network


@pytest.mark.parametrize("layout", ["label map", "a file per part"])
def test_relative_attribution_on_paper(tmp_path, layout):
    for name in ("photos", "masks"):
        (tmp_path / name).mkdir()
    Image.new("RGB", (16, 16), "white").save(tmp_path / "photos" / "12.png")
    rows = np.arange(8).repeat(8).reshape(8, 8)
    if layout == "label map":
        Image.fromarray(np.where(rows < 2, 13, 1).astype(np.uint8)).save(tmp_path / "masks" / "12.png")
    else:
        Image.fromarray(rows < 2).convert("RGB").save(tmp_path / "masks" / "00012_hair.png")
        Image.fromarray(rows >= 0).convert("RGB").save(tmp_path / "masks" / "00012_skin.png")
    given = {"masks": tmp_path / "masks", "size": 8, "heat_maps": tmp_path / "maps.png"}
    upper, whole = explain([looking_at(0, 4), looking_at(0, 8)], tmp_path / "photos", **given)
    assert upper.shares == pytest.approx({"hair": 0.5, "skin": 0.5})
    assert whole.shares == pytest.approx(whole.areas) == {"hair": 0.25, "skin": 0.75}
    assert read_picture(tmp_path / "maps.png").shape[1] == 3 * 128
    with pytest.raises(InputError, match="no gradients"):
        explain(lambda inputs: inputs, tmp_path / "photos", **given)


def test_the_command_sets_two_models_side_by_side(cli, scene, tmp_path):
    Image.new("L", (64, 64), 13).save(tmp_path / "8.png")
    Image.new("L", (64, 64), 1).save(tmp_path / "9.png")
    run = cli(
        "explain",
        "--model",
        scene.model,
        "--model",
        scene.model,
        "--photos",
        scene.verify / "000",
        "--masks",
        tmp_path,
    )
    assert run.exit_code == 0
    assert [line.count("50.0%") for line in run.stdout.splitlines() if line.startswith("hair")] == [3]


def test_landmark_regions_divide_the_picture():
    landmarks = np.array([[40, 45], [60, 45], [50, 55], [42, 68], [58, 68]])
    regions = landmark_regions(Face((28, 22, 72, 82), landmarks=landmarks), (100, 100))
    assert (sum(regions.values()) == 1).all()
    points = {
        "eyes": (45, 60),
        "nose": (55, 50),
        "mouth": (68, 50),
        "skin": (30, 50),
        "around the face": (15, 50),
    }
    assert all(regions[name][point] for name, point in points.items())


def test_a_sudden_rise_between_the_first_points_is_found():
    def along(points):
        step = np.tanh(400 * (points - 0.7))
        return step + points, np.stack([400 * (1 - step**2), np.ones_like(points)], axis=1)

    parts, miss = integrate(along)
    assert parts == pytest.approx([2, 1], abs=0.06) and miss <= 0.02


def test_an_exported_program_gives_the_same_attributions(tmp_path):
    program = torch.export.export(
        looking_at(0, 4), (torch.zeros(2, 3, 8, 8),), dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}]
    )
    torch.export.save(program, tmp_path / "m.pt2")
    model = load_model(tmp_path / "m.pt2", ModelOptions(8, trust_model=True))
    parts, _ = Attributor(model, Runtime("cpu")).attribute(np.full((8, 8, 3), 255, np.uint8), 0)
    assert parts.mean(axis=(0, 2)) == pytest.approx([1] * 4 + [0] * 4)
