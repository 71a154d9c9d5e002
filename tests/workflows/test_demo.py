from faceaudit import Result


def test_the_demo_says_that_it_is_synthetic_and_finds_real_leaks(world):
    assert "synthetic" in (world.parent / "stdout").read_text("utf-8")
    audit, blurred = (Result.load(world / name) for name in ("infer.json", "redact-test.json"))
    assert {control.status for control in audit.controls} == {"held"}
    assert min(f.leakage.low for f in audit.findings if f.gated and f.attack == "advantage") > 0.5
    assert Result.load(world / "repair.json").repair.written == "repaired.safetensors"
    assert max(f.leakage.low for f in blurred.findings) > 0.5
    for name in ("membership.json", "reconstruct.json"):
        assert max(f.leakage.low for f in Result.load(world / name).findings) > 0.05


def test_the_demo_leaves_a_strangers_folder_alone(cli, tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    assert cli("demo", tmp_path).exit_code == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
