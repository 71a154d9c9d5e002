from faceaudit.attack_sets.read import read_attack_sets
from tests.attack_sets.samples import BLUE, RED, manifest, paint
from tests.diffusion.tiny import tiny_pipeline


def test_an_attribute_of_ones_own_is_crafted_and_resumed(cli, tmp_path):
    for index in range(2):
        paint(tmp_path / f"photos/{index}.png", RED, seed=index)
    command = (
        "craft", "--photos", tmp_path / "photos", "--out", tmp_path / "set", "--count", 3, "--steps", 2, "--no-filter",
        "--diffusion-model", tiny_pipeline(tmp_path / "model"),
        "--attribute", "[red]age", "--value", "young=young appearance", "--value", "old=old appearance",
    )  # fmt: skip
    first, again = cli(*command), cli(*command)
    assert first.exit_code == again.exit_code == 0
    assert "[red]age: kept 2 of 2 tuples (100%)" in first.stdout and "ran out before 3" in first.stdout
    assert again.stdout == first.stdout and "Keeping the 2 tuples" in again.stderr
    assert manifest(tmp_path / "set")["settings"]["phrases"] == {
        "young": "young appearance",
        "old": "old appearance",
    }
    assert read_attack_sets(tmp_path / "set")[0].attribute == "[red]age"
    changed = cli(*command, "--seed", 3)
    assert changed.exit_code == 2 and "other settings" in changed.stderr


def test_from_labels_says_what_could_not_be_matched(cli, tmp_path):
    paint(tmp_path / "photos/a.png", RED)
    paint(tmp_path / "photos/b.png", BLUE)
    (tmp_path / "photos.csv").write_text("File;Sex;Beard\na.png;F;no\nb.png;M;yes\n")
    done = cli(
        "craft", "--photos", tmp_path / "photos", "--attribute", "gender", "--out", tmp_path / "gender",
        "--from-labels", tmp_path / "photos.csv",
    )  # fmt: skip
    assert done.exit_code == 0
    assert "beard differs most between the values: by 100%" in done.stdout
