from faceaudit.data.toml import read_toml


def test_no_break_spaces_count_only_within_quotes(tmp_path):
    (tmp_path / "a.toml").write_bytes("[a]\r\xa0\xa0b\xa0=\xa00.5\rc = 'x\xa0y'".encode("utf-16"))
    assert read_toml(tmp_path / "a.toml", "") == {"a": {"b": 0.5, "c": "x\xa0y"}}
