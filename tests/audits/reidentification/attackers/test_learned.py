import cv2
import numpy as np
import pytest

from faceaudit.audits.reidentification.attackers.attack_input import AttackInput, Crops
from faceaudit.audits.reidentification.attackers.learned import restored
from faceaudit.audits.reidentification.attackers.table import QUICK
from faceaudit.recognition.ranks import Ranks
from tests.people import pattern, portrait

PERSON = np.repeat(np.arange(20), 4)


def crops(photos, change=lambda pixels: pixels):
    pictures = [change(portrait(person, photo, hair=True)) for person in range(20) for photo in photos]
    return np.stack([cv2.resize(pixels, (32, 32), interpolation=cv2.INTER_AREA) for pixels in pictures])


def scores(probes, clear, redacted):
    probes, clear, redacted = (Crops(pixels, None, None) for pixels in (probes, clear, redacted))
    return {
        attacker.id: attacker.scores(
            AttackInput(
                probes, redacted if attacker.adversary == "parrot" else clear, redacted, clear, PERSON, None
            )
        )
        for attacker in QUICK
    }


def test_a_probe_does_not_change_another_probes_scores():
    gallery, probes = crops(range(4)), crops([9])
    together, alone = scores(probes, gallery, gallery), scores(probes[:1], gallery, gallery)
    for attack, rows in together.items():
        assert rows[0] == pytest.approx(alone[attack][0], abs=2e-3), attack


def test_another_crop_defeats_correlation_but_not_the_reframed_attack():
    head = pattern(np.random.default_rng(999), 7, 48)

    def like_everyone(pixels):
        return (0.6 * head + 0.4 * pixels).astype("u1")

    gallery = crops(range(4), like_everyone)
    attacks = scores(crops([9], lambda pixels: like_everyone(pixels)[0:32, 14:46]), gallery, gallery)
    assert Ranks.of(attacks["parrot-correlation"], np.arange(20)).accuracy < 0.5
    assert Ranks.of(attacks["parrot-reframed"], np.arange(20)).accuracy > 0.9


def test_restoring_undoes_what_it_has_seen_done():
    guessed = restored(255 - crops([9]), 255 - crops(range(4)), crops(range(4)))
    assert np.abs(guessed - crops([9]).astype(float)).mean() < 5


@pytest.mark.parametrize("level", [0, 77, 255])
def test_flat_pictures_score_as_chance(level):
    flat = np.full((80, 32, 32, 3), level, "u1")
    for attack, rows in scores(flat[:20], crops(range(4)), flat).items():
        assert Ranks.of(rows, np.arange(20)).accuracy == pytest.approx(1 / 20), attack
