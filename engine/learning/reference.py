"""Comparing a person with their own recent past, the same way in a table and live."""

from typing import NamedTuple

import numpy as np

from affectscope.engine.recording import FloatArray

RECENT_S = 600.0
LEAST_RECENT_WINDOWS = 2


class Level(NamedTuple):
    """What features are measured from, and in units of what."""

    centre: FloatArray
    spread: FloatArray

    def relate(self, values: FloatArray) -> FloatArray:
        return (values - self.centre) / self.spread


def recent_levels(values: FloatArray, stops_s: FloatArray, window_s: float) -> Level:
    """For each window, in time order, the mean and SD of the windows in the last ten minutes.

    `values` is windows by features. The SD takes in the window itself, which bounds the result
    when the past was nearly constant. Too short a past gives NaN.
    """
    reach_s = max(RECENT_S, LEAST_RECENT_WINDOWS * window_s)
    first = np.searchsorted(stops_s, stops_s - reach_s - window_s / 2)
    itself = np.arange(len(values))
    known = np.isfinite(values)
    # Sums of squares lose their precision far from zero.
    origin = values[known.argmax(axis=0), np.arange(values.shape[1])].astype(float)
    shifted = np.where(known, values - origin, 0.0)
    counts, sums, squares = (
        np.cumsum(np.insert(part, 0, 0, axis=0), axis=0) for part in (known, shifted, shifted**2)
    )
    earlier, held = counts[itself] - counts[first], counts[itself + 1] - counts[first]
    with np.errstate(invalid="ignore", divide="ignore"):
        centre = (sums[itself] - sums[first]) / earlier + origin
        mean_square = (squares[itself + 1] - squares[first]) / held
        variance = mean_square - ((sums[itself + 1] - sums[first]) / held) ** 2
    spread = np.sqrt(np.where(variance > 1e-9 * mean_square, variance, 1.0))
    centre[earlier < LEAST_RECENT_WINDOWS] = np.nan
    return Level(centre.astype(np.float32), spread.astype(np.float32))
