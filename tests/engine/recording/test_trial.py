import math

import pytest

from affectscope.engine.recording import RatingRule, Ties, Trial


@pytest.mark.parametrize(
    ("rule", "valence", "arousal", "scale", "quadrant"),
    [
        (RatingRule(), 5.01, 4, (1, 9), "HVLA"),
        (RatingRule(), 5, 5, (1, 9), "LVLA"),
        (RatingRule(ties=Ties.HIGH), 5, 5, (1, 9), "HVHA"),
        (RatingRule(ties=Ties.EXCLUDE), 5, 9, (1, 9), ""),
        (RatingRule(), 3, 4, (1, 5), "LVHA"),
        (RatingRule(threshold=4.5), 5, 4, (1, 9), "HVLA"),
        (RatingRule(), None, 9, (1, 9), ""),
        (RatingRule(), math.nan, 9, (1, 9), ""),
    ],
)
def test_ratings_become_quadrants(rule, valence, arousal, scale, quadrant):
    assert rule.label(Trial("p", 0, 1, valence=valence, arousal=arousal, scale=scale)) == quadrant


def test_a_named_class_outranks_ratings():
    assert RatingRule().label(Trial("p", 0, 1, "stress", valence=9, arousal=9)) == "stress"
