import json
from pathlib import Path

import jsonschema
import pytest

from faceaudit import InputError, Result
from tests.samples import finding, result

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "result.schema.json").read_text())


def test_the_published_schema_is_current_and_fits_real_results(world):
    assert Result.model_json_schema(mode="serialization") == SCHEMA
    for name in ("infer.json", "redact-test.json"):
        jsonschema.validate(json.loads((world / name).read_text()), SCHEMA)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: '{"name": "package"}', "not a faceaudit result"),
        (lambda text: "[]", "not a faceaudit result"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "Upgrade"),
        (lambda text: text.replace('"high": 0.9', '"high": NaN'), "finite"),
        (lambda text: text.replace('"controls"', '"checks"'), "not a whole"),
    ],
)
def test_a_bad_result_file_names_the_reason(tmp_path, damage, cause):
    (tmp_path / "r.json").write_text(damage(result(finding(0.8, 0.9)).to_json()))
    with pytest.raises(InputError, match=cause):
        Result.load(tmp_path / "r.json")
