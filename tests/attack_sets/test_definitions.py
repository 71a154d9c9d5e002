import pytest

from faceaudit.attack_sets.definitions import resolve
from faceaudit.errors import InputError

TOML = """
[age]
young = "young appearance"
old = { phrase = "elderly appearance", caption = "a photo of an old person" }

[Glasses]
no = ""
yes = "wearing reading glasses"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_defines_new_attributes_and_rewords_built_in_ones(tmp_path, encoding):
    (tmp_path / "own.toml").write_text(TOML, encoding=encoding, newline="\r\n")
    age, glasses = resolve(tmp_path / "own.toml")
    assert age.phrases == {"young": "young appearance", "old": "elderly appearance"}
    assert [age.caption(z) for z in age.values] == [
        "a photo of a person, young appearance",
        "a photo of an old person",
    ]
    assert glasses.name == "eyeglasses"
    assert glasses.phrases == {"no_eyeglasses": "no eyeglasses", "eyeglasses": "wearing reading glasses"}


def test_values_choose_among_the_built_in_ones_or_add_to_them():
    (hair,) = resolve("Hair Colour", ["Blonde", "red=with red hair"])
    assert (hair.name, hair.phrases) == ("hair_color", {"blond": "with blond hair", "red": "with red hair"})


@pytest.mark.parametrize(
    ("attribute", "values", "message"),
    [
        ("age", ["old=old"], "two or more"),
        ("age", ["old=a", "Old=b"], "value `Old` twice"),
        ("age", ["old=same", "young=same"], "phrase `same` twice"),
        ("age", ["../old=a", "young=b"], "folder's name"),
        ("gender,sex", [], "`gender` twice"),
        ("gender,age", ["a=a", "b=b"], "one attribute"),
        ([], [], "Name an attribute"),
    ],
)
def test_unusable_definitions_are_refused(attribute, values, message):
    with pytest.raises(InputError, match=message):
        resolve(attribute, values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[age\n", "not valid TOML"),
        ("# nothing\n", "defines no attribute"),
        ('young = "young"\n', "not a table"),
        ('[age]\nyoung = 1\nold = "old"\n', "age.young must be"),
        ('[age]\nyoung = { frase = "x" }\nold = "old"\n', "age.young must be"),
        ("format_version = 2\n" + TOML, "format_version 2"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, text, message):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(InputError, match=f"own.toml.*{message}"):
        resolve(tmp_path / "own.toml")
