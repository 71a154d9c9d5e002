import hashlib
import shutil

import numpy as np
import pytest
import torch
from torch import nn

import faceaudit
from faceaudit.audits.reidentification.attackers import fusion
from faceaudit.audits.reidentification.attackers.adapted import Adaptation
from faceaudit.audits.reidentification.audit import redact_test
from faceaudit.errors import InputError
from faceaudit.models.hub import REVISIONS
from faceaudit.models.options import ModelOptions
from faceaudit.models.small import small_cnn
from faceaudit.recognition import recognizer_models
from faceaudit.redaction.methods import table
from faceaudit.results.gate import Gate
from faceaudit.results.verdict import judge
from faceaudit.training import adaptation
from tests.advice import follow
from tests.exporting import export
from tests.people import best, control, nosed, write_people


class Recogniser(nn.Module):
    """It takes pixels from 0 to 255, and reads only those well above zero."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        layers = [nn.Conv2d(3, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.PReLU(16)]
        layers += [nn.Conv2d(16, 16, 3, 2, 1, groups=16), nn.BatchNorm2d(16), nn.PReLU(16)]
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.Linear(16 * 8 * 8, 64))

    def forward(self, pixels):
        return self.layers((pixels - 30).relu() / 50 - 2)


@pytest.fixture(scope="module")
def networks_given(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    export(Recogniser(), torch.zeros(1, 3, 32, 32), folder / "r.onnx")
    torch.save(small_cnn(4).state_dict(), folder / "net.pt")
    return {"recognizer": folder / "r.onnx", "backbone": folder / "net.pt"}


@pytest.fixture(scope="module")
def audit(gallery, probes, networks_given):
    given = {"gallery": gallery, "probes": probes} | networks_given
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("faceaudit.audits.reidentification.attackers.adapted._STEPS", 4)
        patch.setattr("faceaudit.audits.reidentification.attackers.surroundings._SIDE", 32)
        yield lambda **options: redact_test(**given | options)


@pytest.fixture(scope="module")
def passing(audit):
    return audit(method="black-box", max_leakage=0.6)


def attacks(result, subject=None):
    return {
        f.attack.partition(":")[0].removesuffix("-surroundings")
        for f in result.findings
        if subject in (None, f.subject)
    }


def text(result):
    return " ".join(faceaudit.report([result]).render("terminal").split())


COSTLY = {"parrot-recognizer", "parrot-backbone", "restoring-adapted", "restoring-fused"}


def test_a_pass_has_faced_every_attacker_and_the_recognisers_scale_is_found(passing):
    result = passing
    assert result.verdict == "pass" and attacks(result) > COSTLY and "lower bound" not in text(result)
    assert "std 0.00392" in result.audited.settings["preprocessing"]["r.onnx"]
    assert best(result, "black-box", "face") == pytest.approx(1 / 20)


def test_the_scale_is_found_with_one_photo_each(audit, tmp_path):
    result = audit(gallery=write_people(tmp_path, photos=[0]), method="blur:3", quick=True)
    assert control(result, "recognizer").status == "held"


def test_a_recogniser_that_is_fed_wrongly_bars_a_pass(audit, passing):
    result = audit(method="black-box", max_leakage=0.6, mean=0.5, std=0.5)
    assert (result.verdict, control(result, "recognizer").status) == ("inconclusive", "weak")
    follow(result, "leave out --size, --mean and --std", passing)


@pytest.mark.parametrize(
    ("lacking", "remedy"),
    [
        ({"recognizer": None}, "--recognizer"),
        ({"backbone": None}, "--backbone"),
        ({"quick": True}, "--quick"),
    ],
)
def test_without_every_attacker_nothing_passes_now_or_later(audit, passing, lacking, remedy):
    result = audit(method="black-box", max_leakage=0.6, **lacking)
    assert result.verdict == judge(result, Gate(max_leakage=0.7)).verdict == "inconclusive"
    follow(result, remedy, passing)
    assert "Use black-box" not in text(result)
    assert ("lower bound" in text(result)[:400]) == ("recognizer" in lacking)


def test_a_clear_failure_stops_early_and_says_so(audit, passing):
    result = audit(method="blur", max_leakage=0.2)
    assert (
        result.verdict == "fail" and not attacks(result) & COSTLY and "Not every attacker ran" in text(result)
    )
    follow(result, "use --method black-box", passing, 0.6)
    assert attacks(audit(method="blur")) > COSTLY


def test_a_comparison_recommends_only_what_has_faced_them_all(audit):
    result = audit(max_leakage=0.6)
    (faced,) = [c.subject for c in result.controls if (c.name, c.status) == ("strongest-attackers", "held")]
    assert attacks(result, faced) > COSTLY and f"Use {faced}:" in text(result)
    assert not attacks(result, "blur") & COSTLY


def test_no_probe_reaches_training_or_the_weights(audit, tmp_path, monkeypatch):
    def learned(probes):
        seen, adapted, weights = [], adaptation.adapted, fusion._weights

        def spy(model, batches, steps, targets, runtime):
            batches = list(batches)
            seen.extend([targets, *(part for batch in batches for part in batch)])
            return adapted(model, batches, steps, targets, runtime)

        with monkeypatch.context() as patch:
            patch.setattr(adaptation, "adapted", spy)
            patch.setattr(fusion, "_weights", lambda evidence: seen.append(weights(evidence)) or seen[-1])
            result = audit(method="pixelate:8", probes=probes)
        return seen, result

    (first, one), (second, other) = (learned(write_people(tmp_path / str(n), photos=[n])) for n in (8, 9))
    assert len(first) == len(second) == 1 + 2 * 4 + 2 and all(
        map(np.array_equal, first, second, strict=False)
    )
    assert one.findings != other.findings


@pytest.mark.slow
def test_the_recogniser_learns_to_see_through_a_redaction(audit, tmp_path, monkeypatch):
    """Inverting leaves everything, but nothing that the recogniser reads rightly as it is."""

    def restored():
        monkeypatch.setattr("faceaudit.redaction.methods.table.KINDS", kinds)
        result = audit(method="blur", gallery=gallery)
        return {f.attack.partition(":")[0]: f for f in result.findings if f.view == "face"}

    gallery = write_people(tmp_path, 40)
    kinds = table.KINDS | {"blur": table._filtering(lambda patch, *_: 255 - patch)}
    monkeypatch.setattr("faceaudit.audits.reidentification.attackers.adapted._STEPS", 1600)
    monkeypatch.setattr(
        Adaptation, "by_redacted_gallery", lambda _, seen: seen.ties()
    )  # it needs no training
    trained = restored()
    monkeypatch.setattr(adaptation, "fit", lambda network, *_: network.eval())
    assert trained["restoring-adapted"].accuracy > 0.7 and restored()["restoring-adapted"].accuracy < 0.2


def test_fine_tuning_leaves_the_callers_generators_alone(monkeypatch):
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda seed: pytest.fail("it reseeded the GPUs"))
    state = torch.get_rng_state()
    with adaptation._seeded(3, torch.device("cpu")):
        assert torch.rand(1) == torch.rand(1, generator=torch.Generator().manual_seed(3))
    assert torch.equal(torch.get_rng_state(), state)


def test_the_quick_gradients_are_the_true_ones():
    plain, quick = Recogniser(), adaptation._with_quick_gradients(Recogniser())
    pixels = 255 * torch.rand(4, 3, 31, 32)
    for network in (plain, quick):
        network(pixels).square().sum().backward()
    assert torch.allclose(plain.layers[0].weight.grad, quick.layers[0].weight.grad, atol=1e-3)


def test_a_baseline_is_compared_on_the_attackers_that_both_ran(audit, tmp_path):
    audit(method="black-box", recognizer=None, quick=True).save(tmp_path / "old.json")
    new = audit(method="black-box")
    strong = [
        f.model_copy(
            update={"leakage": f.leakage.model_copy(update=dict.fromkeys(("low", "value", "high"), 0.9))}
        )
        for f in new.findings
    ]

    def verdict(attack):
        findings = [
            high if high.attack == attack else f for f, high in zip(new.findings, strong, strict=True)
        ]
        return faceaudit.report(
            [new.model_copy(update={"findings": findings})], baseline=tmp_path / "old.json"
        )

    assert verdict("parrot-learned").verdict == "fail"
    assert verdict("restoring-fused").verdict == "pass"
    assert "only on those that both ran" in " ".join(verdict("restoring-fused").render("terminal").split())


def test_the_default_recogniser_is_pinned(networks_given, tmp_path, monkeypatch):
    place = (
        tmp_path
        / f"models--{recognizer_models.SFACE[0].replace('/', '--')}/snapshots/{REVISIONS[recognizer_models.SFACE[0]]}"
    )
    place.mkdir(parents=True)
    file = shutil.copyfile(networks_given["recognizer"], place / recognizer_models.SFACE[1])
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    refused = recognizer_models.RecognizerModels.of(None, ModelOptions(), quick=False)
    assert not refused.models and "SHA-256 differs" in refused.obstacle
    monkeypatch.setattr(recognizer_models, "SFACE_SHA256", hashlib.sha256(file.read_bytes()).hexdigest())
    (model,) = (
        recognizer_models.RecognizerModels.of(None, ModelOptions(), quick=False).batched().models.values()
    )
    assert model.preprocessing.std == (1 / 255,) * 3 and model.has_layers and not model.fixed_batch


@pytest.mark.parametrize(("method", "margin"), [("pixelate:7", 0.25), ("blur:21", 0.1), ("black-box", 0.25)])
def test_our_own_release_reads_as_its_method_does(tmp_path, detector, method, margin):
    def placed(pixels):
        return nosed(np.pad(pixels, ((16, 16), (24, 8), (0, 0)), "reflect"), (44, 44))

    gallery, probes = (
        write_people(tmp_path / name, 12, photos, placed) for name, photos in (("g", range(3)), ("p", [9]))
    )
    faceaudit.redact(probes, out=tmp_path / "r", method=method, margin=margin, detector=detector)
    common = {"gallery": gallery, "detector": detector, "quick": True}
    released = redact_test(released=tmp_path / "r", originals=probes, **common)
    named = redact_test(method=method, probes=probes, faces="detect", margin=margin, **common)
    assert any(f"--margin {margin} makes" in note for note in released.notes), released.notes
    assert {(f.view, f.attack): f.accuracy for f in released.findings} == {
        (f.view, f.attack): f.accuracy for f in named.findings
    }


def test_an_empty_name_does_not_stand_for_the_default_recogniser():
    with pytest.raises(InputError):
        recognizer_models.RecognizerModels.of("", ModelOptions(), quick=True)
