import inspect
import re
import shlex
import sys

import pytest
import typer

import faceaudit
from faceaudit.cli.main import COMMANDS, app

FUNCTIONS = {"filter": "filter_candidates", "label": "label_classes", "redact-test": "redact_test"}
# The library returns its results, and only a command writes them out.
OUTPUTS = {"json", "reports", "format"}


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "review"])  # it has no function
def test_a_command_passes_its_function_every_keyword_and_the_same_defaults(cli, monkeypatch, name):
    function, passed = getattr(faceaudit, FUNCTIONS.get(name, name)), {}

    def record(**keywords):
        passed.update(keywords)
        raise faceaudit.InputError("Recorded.")

    monkeypatch.setattr(sys.modules[function.__module__], function.__name__, record)
    options = typer.main.get_command(app).commands[name].params
    required = [option for option in options if option.required]
    cli(name, *(word for option in required for word in (option.opts[0], "x") if word[0] in "-x"))

    parameters = inspect.signature(function).parameters
    keywords = {key: p.default for key, p in parameters.items() if key not in ("gate", "deliver")}
    passed.pop("deliver", None)
    outputs = OUTPUTS | ({"out"} if name == "report" else set())
    assert {option.name for option in options} - outputs == passed.keys() == keywords.keys()
    for key in keywords.keys() - {option.name for option in required}:
        assert str(passed[key]) == str(keywords[key]), key


@pytest.mark.parametrize("name", COMMANDS)
def test_help_opens_with_at_most_ten_options_and_has_an_example_of_them(cli, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "80")
    command = typer.main.get_command(app).commands[name]
    described, _, example = cli(name, "--help").stdout.partition("\nExample")
    panels = described.split("╭")[1:]
    first = next((panel for panel in panels if not panel.startswith("─ Arguments")), "")
    listed = re.findall(r"^│ (?:[* ]  )?(--[\w-]+)", first, re.MULTILINE)
    assert len(listed) <= 10
    assert {one.opts[0] for one in command.params if one.required and one.opts[0][0] == "-"} <= set(listed)
    joined = example.replace("\\\n", "")
    examples = [shlex.split(line) for line in joined.splitlines()[1:] if line.strip()]
    assert examples and max(map(len, example.splitlines())) <= 80
    for words in examples:
        assert words[:2] == ["faceaudit", name]
        assert {word for word in words if word.startswith("--")} <= set(listed)
        command.make_context(name, words[2:])


def test_an_unknown_keyword_is_refused():
    with pytest.raises(TypeError, match="sead"):
        faceaudit.infer("m.pt", "gender", sead=1)


@pytest.mark.parametrize("name", COMMANDS)
def test_no_option_silently_replaces_itself(name):
    command = typer.main.get_command(app).commands[name]
    for option in (one for one in command.params if one.param_type_name == "option"):
        flag = option.opts[0]
        twice = [flag, *option.secondary_opts] if option.is_flag else [flag, "1", f"{flag}=2"]
        if len(twice) > 1 and not option.multiple:
            with pytest.raises(Exception, match=f"{flag}.* takes one value"):
                command.make_context(name, twice)


def test_options_that_repeat_and_one_value_given_twice_are_taken():
    words = [
        "--attack-set",
        "a",
        "--attack-set",
        "b",
        "--seed",
        "1",
        "--seed",
        "1",
        "--thorough",
        "--thorough",
    ]
    given = typer.main.get_command(app).commands["infer"].make_context("infer", words).params
    assert (len(given["attack_set"]), given["seed"], given["thorough"]) == (2, 1, True)
