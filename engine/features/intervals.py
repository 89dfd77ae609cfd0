"""Beat-to-beat intervals, with those around false, missed and ectopic beats set aside."""

from dataclasses import dataclass

import numpy as np

from affectscope.engine.features import dsp
from affectscope.engine.features.contract import BoolArray, Detections, Window
from affectscope.engine.recording import FloatArray

_HUMAN_MS = (270.0, 2000.0)
_NEIGHBOURS = 11
# How far an interval may lie from its neighbours' median, as a share of it. Between these two,
# the limit follows the person's own variability, so that deep sinus arrhythmia is kept.
_TOLERANCE = (0.2, 0.35)
_DEVIATIONS = 5.0


@dataclass(frozen=True, eq=False)
class Intervals:
    """Each is timed at the beat that ends it. Only `normal` ones enter a feature."""

    times_s: FloatArray
    lengths_ms: FloatArray
    normal: BoolArray

    @property
    def normal_ms(self) -> FloatArray:
        return self.lengths_ms[self.normal]

    @property
    def differences_ms(self) -> FloatArray:
        """Between normal intervals that follow one another."""
        return np.diff(self.lengths_ms)[self.normal[1:] & self.normal[:-1]]


def beat_intervals(window: Window, found: Detections) -> Intervals:
    """The intervals that end in the window's span. None that crosses a gap is normal."""
    beats_s = found.events["beat"]
    valid = window.valid if found.valid is None else window.valid & found.valid
    at = window.index_of(beats_s)
    lengths_ms = 1000 * np.diff(beats_s)
    normal = dsp.unbroken(valid[0], at[:-1], at[1:])
    normal &= (lengths_ms > _HUMAN_MS[0]) & (lengths_ms < _HUMAN_MS[1])
    if normal.any():
        places = np.flatnonzero(normal)
        deviation = lengths_ms[places] / dsp.moving_quantile(lengths_ms[places], _NEIGHBOURS) - 1
        limit = min(
            max(_DEVIATIONS * dsp.quantile(np.abs(deviation)), _TOLERANCE[0]), _TOLERANCE[1]
        )
        normal[places[np.abs(deviation) > limit]] = False
        # A beat that comes early, or is false, spoils the interval after it as well.
        after_short = places[deviation < -limit] + 1
        normal[after_short[after_short < len(normal)]] = False
    inside = window.holds(beats_s[1:])
    return Intervals(beats_s[1:][inside], lengths_ms[inside], normal[inside])
