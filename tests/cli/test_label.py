from tests.attack_sets.samples import BLUE, RED, colour_file, paint


def test_names_reach_the_table_and_not_the_screen(cli, tmp_path):
    paint(tmp_path / "ids/person-one/0.png", RED)
    paint(tmp_path / "ids/person-two/0.png", BLUE)
    done = cli(
        "label", tmp_path / "ids", "--attribute", "gender", "--out", tmp_path / "labels.csv", "--size", 8,
        "--filter-model", colour_file(tmp_path / "filter.pt"), "--trust-model", "--filter-values", "female,male",
    )  # fmt: skip
    assert done.exit_code == 0
    assert "1 female, 1 male; 0 left blank" in done.stdout and "model-labelled" in done.stdout
    assert "person-" not in done.stdout + done.stderr
    assert "person-two,male" in (tmp_path / "labels.csv").read_text()
