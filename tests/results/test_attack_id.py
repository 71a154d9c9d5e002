import pickle

import pytest

from faceaudit.results.attack_id import AttackId


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("advantage", ("advantage", None, ())),
        (
            "self-trained-prior-negated-outside-fit",
            ("self-trained", None, ("prior", "negated", "outside-fit")),
        ),
        (
            "parrot-adapted:a-head:2.onnx-aligned-track",
            ("parrot-adapted", "a-head:2.onnx", ("aligned", "track")),
        ),
        ("negated", ("negated", None, ())),
    ],
)
def test_stored_text_gives_the_fields_and_they_give_it_back(text, fields):
    attack = pickle.loads(pickle.dumps(AttackId.parse(text)))
    assert (attack.name, attack.recognizer, attack.variants) == fields
    assert attack == AttackId(*fields) == text
