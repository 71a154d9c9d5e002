import inspect
import sys

import pytest
import typer

import faceaudit
from faceaudit.cli.main import COMMANDS, app

FUNCTIONS = {"filter": "filter_candidates", "label": "label_classes", "redact-test": "redact_test"}
# The library returns its results, and only a command writes them out.
OUTPUTS = {"json", "reports", "format"}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_passes_its_function_every_keyword_and_the_same_defaults(cli, monkeypatch, name):
    function, passed = getattr(faceaudit, FUNCTIONS.get(name, name)), {}

    def record(**keywords):
        passed.update(keywords)
        raise faceaudit.InputError("Recorded.")

    monkeypatch.setattr(sys.modules[function.__module__], function.__name__, record)
    options = typer.main.get_command(app).commands[name].params
    required = [option for option in options if option.required]
    cli(name, *(word for option in required for word in (option.opts[0], "x") if word[0] in "-x"))

    keywords = {key: p.default for key, p in inspect.signature(function).parameters.items() if key != "gate"}
    outputs = OUTPUTS | ({"out"} if name == "report" else set())
    assert {option.name for option in options} - outputs == passed.keys() == keywords.keys()
    for key in keywords.keys() - {option.name for option in required}:
        assert str(passed[key]) == str(keywords[key]), key


def test_an_unknown_keyword_is_refused():
    with pytest.raises(TypeError, match="sead"):
        faceaudit.infer("m.pt", "gender", sead=1)
