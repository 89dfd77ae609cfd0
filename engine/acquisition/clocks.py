"""From a source's raw timestamps to segments on the recorder's clock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from affectscope.engine.acquisition.gaps import counted_positions, find_breaks
from affectscope.engine.recording import FloatArray, SampleArray, Segment

# Between two measurements, clocks drift apart by microseconds. More than this is a reset.
RESET_S = 1.0
_OFFSET_NOISE_S = 1e-4
# Drift is not fitted to measurements that span less: it would be mostly their noise.
_SHORTEST_DRIFT_S = 10.0
# Jitter comes by the packet, so a second holds only about this many independent stamps.
_INDEPENDENT_STAMPS_HZ = 4.0
_FITTED_STAMPS = 30_000


@dataclass(frozen=True)
class ClockFit:
    """What to add to a source's clock to get the recorder's: `offset_s` at `at_s`, and drifting."""

    at_s: float = 0.0
    offset_s: float = 0.0
    drift: float = 0.0

    @classmethod
    def through(cls, times_s: FloatArray, offsets_s: FloatArray) -> "ClockFit":
        """Huber's robust line through measurements between which no clock was reset."""
        at_s, middle_s = float(np.mean(times_s)), float(np.median(offsets_s))
        if np.ptp(times_s) < _SHORTEST_DRIFT_S:
            return cls(at_s, middle_s)
        x, y = times_s - at_s, offsets_s - middle_s
        drift = level = 0.0
        for _ in range(20):
            weights = 1 / np.maximum(np.abs(y - level - drift * x), _OFFSET_NOISE_S)
            mean_x, mean_y = np.average(x, weights=weights), np.average(y, weights=weights)
            drift = float(weights @ ((x - mean_x) * y) / (weights @ (x - mean_x) ** 2))
            level = float(mean_y - drift * mean_x)
        return cls(at_s, middle_s + level, drift)

    def correct(self, stamps: FloatArray) -> FloatArray:
        corrected = stamps * (1 + self.drift)
        corrected += self.offset_s - self.drift * self.at_s
        return corrected

    def correct_one(self, stamp: float) -> float:
        return stamp + (self.offset_s + self.drift * (stamp - self.at_s))


def correct_timestamps(
    stamps: FloatArray, offset_times_s: Sequence[float], offsets_s: Sequence[float]
) -> FloatArray:
    """Raw stamps on the recorder's clock, not yet dejittered, through any resets of the source's.

    `offset_times_s` are on the source's clock, as XDF stores them.
    """
    rest = np.asarray(stamps, dtype=np.float64)
    times, offsets = np.asarray(offset_times_s, float), np.asarray(offsets_s, float)
    if not len(times):
        return rest.copy()
    times, offsets = _without_lone_outliers(times, offsets)
    resets = np.flatnonzero((np.diff(times) < 0) | (np.abs(np.diff(offsets)) > RESET_S)) + 1
    parts = []
    for first, stop in pairwise([0, *resets, len(times)]):
        count = len(rest)
        if stop < len(times):
            count = _count_before_reset(rest, times[first:stop], times[stop])
        parts.append(ClockFit.through(times[first:stop], offsets[first:stop]).correct(rest[:count]))
        rest = rest[count:]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _without_lone_outliers(times: FloatArray, offsets: FloatArray) -> tuple[FloatArray, FloatArray]:
    leaves = np.abs(offsets[1:-1] - offsets[:-2]) > RESET_S
    returns = np.abs(offsets[2:] - offsets[:-2]) < RESET_S
    kept = np.ones(len(times), bool)
    kept[1:-1] = ~(leaves & returns)
    return times[kept], offsets[kept]


def _count_before_reset(stamps: FloatArray, before_s: FloatArray, after_s: float) -> int:
    """How many of the stamps were made before the clock jumped to about `after_s`."""
    if after_s < before_s[-1] and len(backs := np.flatnonzero(np.diff(stamps) < -RESET_S)):
        return int(backs[0]) + 1
    outside_s = np.maximum(before_s[0] - stamps, stamps - before_s[-1])
    later = np.abs(stamps - after_s) < outside_s
    return int(np.argmax(later)) if later.any() else len(stamps)


def find_segments(
    times_s: FloatArray, rate_hz: float, counter: SampleArray | None = None
) -> tuple[Segment, ...]:
    """Split a regular stream where samples went missing, and fit each part's start and true rate.

    `counter` is the device's own sample number, which may wrap. It outranks the timestamps.
    """
    if not len(times_s):
        return ()
    times_s = np.asarray(times_s, dtype=np.float64)
    counted = None if counter is None else counted_positions(counter, rate_hz)
    if counted:
        # Samples that the counter shows to be missing are no step in time any more.
        positions, hidden_s = counted
        steady_s = times_s - (positions - np.arange(len(times_s))) / rate_hz
        breaks = find_breaks(steady_s, rate_hz, hidden_s)
    else:
        positions, breaks = None, find_breaks(times_s, rate_hz)

    def line(first: int, stop: int, expected_s: float) -> tuple[float, float]:
        some = first + _spread(stop - first)
        return _fit_line(some if positions is None else positions[some], times_s[some], expected_s)

    runs = list(pairwise([0, *breaks, len(times_s)]))
    _, usual_s = line(*max(runs, key=lambda run: run[1] - run[0]), 1 / rate_hz)
    segments = []
    for first, stop in runs:
        start_s, period_s = line(first, stop, usual_s)
        true_rate_hz = rate_hz if period_s == 1 / rate_hz else 1 / period_s
        places = np.zeros(1) if positions is None else positions[first:stop] - positions[first]
        skips = np.flatnonzero(np.diff(places) > 1) + 1
        for begin, end in pairwise([0, *skips.tolist(), stop - first]):
            begins_s = start_s + float(places[begin]) * period_s
            segments.append(Segment(first + begin, end - begin, begins_s, true_rate_hz))
    return in_time_order(segments)


def _spread(count: int) -> SampleArray:
    """Enough of `count` places to fit a line, in step with no packet size."""
    if count <= _FITTED_STAMPS:
        return np.arange(count)
    steps = np.arange(_FITTED_STAMPS)
    return ((steps + steps * 0.618034 % 1) * (count / _FITTED_STAMPS)).astype(np.intp)


def _fit_line(
    positions: SampleArray, times_s: FloatArray, expected_s: float
) -> tuple[float, float]:
    """The first sample's time and the period: `expected_s`, unless the stamps show another."""
    x = positions - positions[0]
    y = times_s - times_s[0] - x * expected_s
    if len(x) < 3 or np.ptp(y) < 1e-6:
        return float(times_s[0]), expected_s
    kept: SampleArray | slice = slice(None)
    for _ in range(2):  # The second fit leaves out packets that came very late.
        mean_x, mean_y = x[kept].mean(), y[kept].mean()
        slope = (x[kept] - mean_x) @ y[kept] / np.sum((x[kept] - mean_x) ** 2)
        errors = np.abs(y - mean_y - slope * (x - mean_x))
        jitter_s = float(np.sqrt(np.mean(errors[kept] ** 2)))
        kept = errors <= 3 * jitter_s + 1e-9
    independent = min(len(x), 1 + x[-1] * expected_s * _INDEPENDENT_STAMPS_HZ)
    shown = abs(slope) * x[-1] > 2 * jitter_s * np.sqrt(12 / independent)
    if not shown or expected_s + slope <= 1e-3 * expected_s:
        slope = 0.0
    return float(times_s[0] + mean_y - slope * mean_x), float(expected_s + slope)


def in_time_order(segments: Sequence[Segment]) -> tuple[Segment, ...]:
    """Move a segment that would overlap the one before it to that one's end."""
    ordered: list[Segment] = []
    for segment in segments:
        if ordered and segment.start_s < ordered[-1].stop_s:
            segment = replace(segment, start_s=ordered[-1].stop_s)
        ordered.append(segment)
    return tuple(ordered)
