from pathlib import Path

import numpy as np
import pytest

from faceaudit.attack_sets.definitions import resolve
from faceaudit.defences.strangers import Strangers, read_strangers, split_strangers
from faceaudit.recognition.gallery import unit


def test_no_person_is_on_two_sides_and_the_models_own_are_on_none():
    rng = np.random.default_rng(0)
    person = np.arange(900) // 3
    rows = unit(rng.normal(size=(300, 64))[person] + rng.normal(0, 0.1, (900, 64)))
    rows[600:] = unit(rng.normal(size=(300, 64)))  # only the table knows that these belong together
    named = np.where(person >= 200, person, 1000 + np.arange(900))
    split = split_strangers(
        Strangers(Path(), Path(), [], resolve("gender"), [person % 2], named), rows, rows[:30:3], 0.8, 0
    )
    for fold in split.folds:
        sides = [set(person[part]) for part in (split.attacked, *fold)]
        assert all(sides) and sum(map(len, sides)) == len(set.union(*sides)) and min(set.union(*sides)) >= 10


@pytest.mark.parametrize("header", ["person", "Person ID", "Identity", "name"])
def test_one_persons_photos_are_known_by_any_usual_header(tmp_path, header):
    for index in range(80):
        (tmp_path / f"{index}.png").touch()
    rows = (f"{index}.png;{'FM'[index // 40]};{index // 2}" for index in range(80))
    (tmp_path / "strangers.csv").write_text("\r\n".join([f"File;Sex;{header}", *rows]), "utf-8-sig")
    strangers = read_strangers(tmp_path, tmp_path / "strangers.csv", resolve("gender"))
    assert np.bincount(strangers.person).tolist() == [2] * 40
