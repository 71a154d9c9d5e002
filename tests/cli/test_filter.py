from tests.attack_sets.samples import BLUE, RED, colour_file, paint


def test_it_reports_the_yield_and_asks_for_the_order_of_outputs(cli, tmp_path):
    for name, colour in {"female/a": RED, "male/a": BLUE, "female/b": RED, "male/b": RED}.items():
        paint(tmp_path / f"gender/{name}.png", colour)
    command = ("filter", tmp_path / "gender", "--out", tmp_path / "kept", "--size", 8, "--trust-model")
    command += ("--filter-model", colour_file(tmp_path / "filter.pt"))
    unordered, swapped = cli(*command), cli(*command, "--filter-values", "male,female")
    assert unordered.exit_code == 2 and "--filter-values" in unordered.stderr
    assert swapped.exit_code == 2 and "No tuple" in swapped.stderr
    done = cli(*command, "--filter-values", "female,male")
    assert done.exit_code == 0
    assert "kept 1 of 2 tuples (50%)" in done.stdout and "Fails most: male" in done.stdout
