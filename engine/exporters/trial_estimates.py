"""One estimate for each trial: the mean of the estimates that were made within it."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from affectscope.engine.recording import Estimate, Recording

if TYPE_CHECKING:
    from affectscope.engine.learning.estimator import Estimator

_SLACK_S = 0.01


def stored_within(recording: Recording, onset_s: float, stop_s: float) -> list[Estimate]:
    """Those whose whole window lies in the span or, if none does, the last that ends in it."""
    rates_hz = {stream.name: stream.rate_hz for stream in recording.regular_streams}

    def window_s(estimate: Estimate) -> float:
        known = [
            (e.length - 1) / rates_hz[n] for n, e in estimate.excerpts.items() if n in rates_hz
        ]
        return max(known, default=0.0)

    ending = [e for e in recording.estimates if onset_s < e.time_s <= stop_s + _SLACK_S]
    return [e for e in ending if e.time_s - window_s(e) >= onset_s - _SLACK_S] or ending[-1:]


def computed_within(
    estimator: "Estimator", recording: Recording, onset_s: float, stop_s: float
) -> list[Estimate]:
    """For the windows that fit the span without overlap, counted back from its end."""
    window_s = estimator.model.card.window_s
    count = max(1, math.floor((stop_s - onset_s + _SLACK_S) / window_s))
    return [estimator.estimate(recording, stop_s - n * window_s) for n in reversed(range(count))]


def mean_estimate(estimates: Sequence[Estimate], stop_s: float) -> tuple[Estimate, int]:
    """The mean probabilities of the model that answered last, and how many answers went in."""
    answers = [estimate for estimate in estimates if estimate.probabilities]
    if not answers:
        return (estimates[-1] if estimates else Estimate(stop_s, "")), 0
    last = answers[-1]
    kind = last.model, set(last.probabilities)
    alike = [e.probabilities for e in answers if (e.model, set(e.probabilities)) == kind]
    means = {name: fmean(each[name] for each in alike) for name in last.probabilities}
    return Estimate(stop_s, last.model, means), len(alike)
