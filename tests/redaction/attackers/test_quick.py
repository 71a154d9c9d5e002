import cv2
import numpy as np
import pytest

from faceaudit.redaction.attackers.quick import Crops, Matcher, like_with_like, naive, restored, restoring
from faceaudit.redaction.ranking import Ranks
from tests.redaction.people import pattern, portrait

PERSON = np.repeat(np.arange(20), 4)


def crops(photos, change=lambda pixels: pixels):
    pictures = [change(portrait(person, photo, hair=True)) for person in range(20) for photo in photos]
    return Crops(
        np.stack([cv2.resize(pixels, (32, 32), interpolation=cv2.INTER_AREA) for pixels in pictures])
    )


def test_a_probe_does_not_change_another_probes_scores():
    gallery, probes = crops(range(4)), crops([9])
    matcher = Matcher(gallery, PERSON)

    def scores(shown):
        return dict(
            [*like_with_like(matcher, shown), *naive(matcher, shown), *restoring(matcher, gallery, shown)]
        )

    together, alone = scores(probes), scores(Crops(probes.pixels[:1]))
    for attack, rows in together.items():
        assert rows[0] == pytest.approx(alone[attack][0], abs=2e-3), attack


def test_another_crop_defeats_correlation_but_not_the_reframed_attack():
    head = pattern(np.random.default_rng(999), 7, 48)

    def like_everyone(pixels):
        return (0.6 * head + 0.4 * pixels).astype("u1")

    matcher = Matcher(crops(range(4), like_everyone), PERSON)
    attacks = dict(like_with_like(matcher, crops([9], lambda pixels: like_everyone(pixels)[0:32, 14:46])))
    assert Ranks.of(attacks["parrot-correlation"], np.arange(20)).accuracy < 0.5
    assert Ranks.of(attacks["parrot-reframed"], np.arange(20)).accuracy > 0.9


def test_restoring_undoes_what_it_has_seen_done():
    def invert(pixels):
        return 255 - pixels

    guessed = restored(crops([9], invert), crops(range(4), invert), crops(range(4)).pixels)
    assert np.abs(guessed - crops([9]).pixels.astype(float)).mean() < 5


@pytest.mark.parametrize("level", [0, 77, 255])
def test_flat_pictures_score_as_chance(level):
    flat = Crops(np.full((80, 32, 32, 3), level, "u1"))
    clear, shown = Matcher(crops(range(4)), PERSON), Crops(flat.pixels[:20])
    for _, scores in [
        *like_with_like(Matcher(flat, PERSON), shown),
        *naive(clear, shown),
        *restoring(clear, flat, shown),
    ]:
        assert Ranks.of(scores, np.arange(20)).accuracy == pytest.approx(1 / 20)
