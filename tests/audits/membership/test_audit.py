"""The audit on drawn people, with a model that is no more than their mean pictures."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

import faceaudit
from faceaudit.audits.membership.groups import known_groups
from faceaudit.audits.membership.photos import read_folders
from faceaudit.data.pictures import list_pictures, read_fitted
from faceaudit.reports.outline import outline
from faceaudit.results.findings import Interval
from faceaudit.results.verdict import assess, worst_case
from faceaudit.workflows.synthetic import draw, invent_people
from tests import samples
from tests.advice import LOOSE, follow
from tests.serving import serving

PEOPLE, SIDE = 30, 16
STATED = {"size": SIDE, "mean": 0.5, "std": 0.5, "bgr": False, "align": "none"}


def as_input(files):
    return np.stack([read_fitted(file, (SIDE, SIDE)) for file in files]).transpose(0, 3, 1, 2) / 127.5 - 1


class Nearest(torch.nn.Module):
    """It scores by the distance to each person's mean, in the directions in which a person varies least."""

    def __init__(self, rows):
        super().__init__()
        means = rows.mean(axis=1)
        spread = (rows - means[:, None]).reshape(-1, rows.shape[2])
        axes = np.linalg.svd(spread, full_matrices=False)[2][:40]
        self.register_buffer("project", torch.tensor(np.eye(rows.shape[2]) - axes.T @ axes).float())
        self.register_buffer("means", torch.tensor(means).float() @ self.project)

    def embed(self, pictures):
        return pictures.flatten(1) @ self.project - self.means.mean(0)

    def forward(self, pictures):
        return -(pictures.flatten(1) @ self.project).unsqueeze(1).sub(self.means).square().sum(2)


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    folder, occasions = tmp_path_factory.mktemp("town"), iter(range(10**6))
    people = invent_people(PEOPLE + 80, np.random.default_rng(0))
    parts = {"ids": (people[:PEOPLE], 5), "fresh": (people[:PEOPLE], 3), "again": (people[:PEOPLE], 2)}
    parts |= {"strangers": (people[PEOPLE:-40], 3), "others": (people[-40:], 3)}
    for part, (shown, photos) in parts.items():
        for index, photo in np.ndindex(len(shown), photos):
            (path := folder / part / f"{index:02}/{photo}.png").parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(draw(shown[index], next(occasions))).resize((SIDE, SIDE)).save(path)
    network = Nearest(as_input(list_pictures(folder / "ids")).reshape(PEOPLE, 5, -1))
    given = {
        "model": network.forward,
        "members": folder / "fresh",
        "strangers": folder / "strangers",
        **STATED,
    }
    return SimpleNamespace(
        folder=folder, network=network, audit=lambda **changes: faceaudit.membership(**given | changes)
    )


@pytest.fixture(scope="module")
def leaking(town):
    return town.audit(trained_on=town.folder / "ids", max_leakage=0.2)


def leakage(result, subject="person"):
    return worst_case(next(r.findings for r in assess(result).gated if r.subject == subject))


def unheld(result):
    return {control.name: control.status for control in result.controls if control.status != "held"}


def record(town, path, change=lambda rows: rows):
    files = [*list_pictures(town.folder / "fresh"), *list_pictures(town.folder / "strangers")]
    rows = town.network(torch.tensor(as_input(files)).float()).numpy()
    np.savez(path, files=list(map(str, files)), outputs=change(rows))
    return {"model": None, "outputs": path}


def test_people_and_their_training_photos_are_found(leaking):
    assert (leaking.verdict, unheld(leaking)) == ("fail", {})
    assert leakage(leaking).low > 0.4
    assert leakage(leaking, "photo").low > 0.2
    assert {f.view for f in leaking.findings} == {"logits", "probabilities", "top-5", "label"}
    assert {f.detail.photos for f in leaking.findings if "pooled" in f.attack} == {3}


@pytest.mark.parametrize("format", ["terminal", "markdown", "html", "junit"])
def test_every_format_says_that_the_strangers_are_too_few_for_a_rate(leaking, format):
    shown = " ".join(faceaudit.report(leaking).render(format).split())
    assert all(words in shown for words in ("can tell whether it was trained on", "1% takes 112 non-members"))


def test_two_sets_of_strangers_show_no_leak_and_earn_no_pass(town, leaking):
    result = town.audit(members=town.folder / "others", max_leakage=0.9)
    assert leakage(result).low < 0
    assert (result.verdict, unheld(result)["members"]) == ("inconclusive", "weak")
    follow(result, "a folder for each person in the model", leaking, LOOSE)


def test_strangers_from_another_source_void_the_leak(town, leaking, tmp_path):
    shutil.copytree(town.folder / "strangers", tmp_path / "dim")
    for path in list_pictures(tmp_path / "dim"):
        Image.fromarray(read_fitted(path, (SIDE, SIDE)) // 2).save(path)
    result = town.audit(strangers=tmp_path / "dim", max_leakage=0.2)
    assert leakage(result).low > 0.2
    assert (result.verdict, unheld(result)["blind"]) == ("inconclusive", "failed")
    assert "without the model" in " ".join(faceaudit.report(result).render().split())
    follow(result, "from one source", leaking, LOOSE)


def test_members_among_the_strangers_cannot_buy_a_pass(town, leaking):
    result = town.audit(strangers=town.folder / "again", max_leakage=0.9)
    assert (result.verdict, unheld(result)) == ("inconclusive", {"strangers": "failed"})
    follow(result, "out of --strangers", leaking, LOOSE)


def test_labels_alone_pass_only_a_limit_that_covers_the_scores(town, leaking):
    result = town.audit(access="label")
    assert next(c.floor for c in result.controls if c.name == "queries") == leakage(leaking).high


def test_one_photo_each_supports_only_a_higher_limit(town, leaking, tmp_path):
    for path in (town.folder / "strangers").glob("*/0.png"):
        shutil.copy(path, tmp_path / f"{path.parent.name}.png")
    result = town.audit(strangers=tmp_path)
    assert next(c.floor for c in result.controls if c.name == "photos") > leakage(result).value
    follow(result, "3 photos for each person", leaking, 0.98)
    assert "several photos of a person" in " ".join(faceaudit.report(result).render().split())


def test_recorded_outputs_are_audited_and_a_baseline_gates_them(town, tmp_path):
    new = town.audit(**record(town, tmp_path / "outputs.npz"))
    assert (leakage(new).low > 0.4, unheld(new)) == (True, {})
    none = {"leakage": Interval(value=0, low=-0.1, high=0.1)}
    new.model_copy(update={"findings": [f.model_copy(update=none) for f in new.findings]}).save(
        tmp_path / "old.json"
    )
    assert faceaudit.report(new, baseline=tmp_path / "old.json").verdict == "fail"


@pytest.mark.parametrize(
    ("change", "control", "advice"),
    [
        (lambda rows: np.eye(PEOPLE)[rows.argmax(axis=1)], "queries", "Give the model"),
        (lambda rows: np.where(np.arange(len(rows))[:, None] % 4, rows, rows[0]), "replies", "no fallback"),
    ],
)
def test_recorded_labels_and_fallbacks_bar_a_pass(town, leaking, tmp_path, change, control, advice):
    result = town.audit(**record(town, tmp_path / "outputs.npz", change), max_leakage=0.999)
    assert (result.verdict, unheld(result)[control]) == ("inconclusive", "weak")
    follow(result, advice, leaking, LOOSE)


def test_an_embedding_model_is_asked_whom_it_was_trained_on_or_who_is_enrolled(town, leaking):
    trained = town.audit(model=town.network.embed)
    assert {(f.view, f.attack) for f in trained.findings} == {
        ("embedding", "learned"),
        ("embedding", "cluster-pooled"),
    }
    enrolled = town.audit(model=town.network.embed, enrolled=town.folder / "ids", max_leakage=0.2)
    assert (unheld(trained), unheld(enrolled), enrolled.verdict) == ({}, {}, "fail")
    follow(enrolled, "with no --enrolled", trained, 0.4)
    follow(leaking, "before its last layer", trained, 0.4)


def test_a_classifier_keeps_its_head_at_embedding_access(town, leaking):
    assert leakage(town.audit(access="embedding")) == leakage(leaking)


def test_a_second_output_is_attacked_too(town, leaking):
    def both(pictures):
        logits = town.network(pictures)
        return {"logits": logits, "features": town.network.embed(pictures), "age": pictures[:, 0, 3, :2]}

    result = town.audit(model=both)
    assert any(finding.attack.recognizer == "features" and finding.gated for finding in result.findings)
    assert unheld(result) == {"outputs": "weak"}
    follow(result, "without `age`", leaking, LOOSE)


def test_a_served_model_gives_what_the_network_does(town, leaking):
    with serving() as server:
        server.inputs[0]["shape"] = [-1, 3, SIDE, SIDE]
        server.run = lambda pictures: town.network(torch.tensor(pictures)).numpy()
        result = town.audit(model=server.address)
    assert leakage(result).value == pytest.approx(leakage(leaking).value, abs=0.03)


def test_groups_come_from_a_table_and_name_nobody(town, tmp_path):
    rows = "".join(f"{i};{'Red' if i < 12 else 'n/a'};unique{i}\n" for i in range(PEOPLE))
    (tmp_path / "groups.csv").write_text(f"Class;Hair;Note\n{rows}", encoding="utf-8-sig")
    groups = known_groups(
        read_folders(town.folder / "fresh", town.folder / "strangers", None, None), tmp_path / "groups.csv"
    )
    assert {name: among.sum() for name, among in groups.items()} == {"people whose hair is red": 12}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"strangers": "fresh"}, "copies"),
        ({"trained_on": "fresh"}, "copies"),
        ({"enrolled": "fresh"}, "copies"),
        ({"strangers": "fresh/00"}, "at least 10"),
        ({"members": "gone"}, "does not exist"),
    ],
)
def test_unusable_folders_are_refused(town, changes, cause):
    with pytest.raises(faceaudit.InputError, match=cause):
        town.audit(**{key: town.folder / name for key, name in changes.items()})


def test_a_dossier_joins_only_the_audits_of_one_model(leaking):
    attributes = samples.result(samples.finding(0.1, 0.2), gate=0.3)
    same = leaking.audited.model_copy(update={"inputs": [attributes.subject, *leaking.audited.inputs[1:]]})
    overview, _, own = outline([attributes, leaking.model_copy(update={"audited": same})])
    answers = {row[0]: str(row[-1]) for table in overview.summary for row in table.rows}
    assert [answers[f"{asked} (55)"] for asked in ("Attribute inference", "Membership inference")] == [
        "pass",
        "fail",
    ]
    assert list(answers.values()).count("not tested") == len(answers) - 2
    assert ("reconstruction" in own.untested, "attributes" in own.untested) == (True, False)
    overview, _, own = outline([attributes, leaking])
    assert (len(overview.summary), f"attributes of {leaking.subject.name}" in own.untested) == (0, True)
