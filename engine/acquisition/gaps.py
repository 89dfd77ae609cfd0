"""Telling missing samples from jitter: late samples catch up, and missing ones never do."""

from bisect import bisect, insort

import numpy as np

from affectscope.engine.recording import FloatArray, SampleArray

_PAUSE_S = 0.15
_BLOCK_S = 1.0
_SHORTEST_GAP_IN_JITTER_S = 0.02
# Beyond this, a lasting step in time is a gap even if the counter runs on.
_LONGEST_JITTER_S = 2.0


def longest_step_back_s(rate_hz: float) -> float:
    """Stamps that go back further than this come from a clock that was reset."""
    return max(1.0, 4 / rate_hz)


def sample_positions(
    count: int, rate_hz: float, counter: SampleArray | None
) -> tuple[FloatArray, float]:
    """Each sample's place in what the device measured, and the shortest gap that could hide.

    A channel that does not count is ignored.
    """
    plain = np.arange(count, dtype=np.float64), 0.0
    if counter is None or count < 3 or not np.isfinite(counter).all():
        return plain
    steps = np.diff(counter.astype(np.float64))
    stride = float(np.median(steps))
    if stride <= 0 or np.mean(steps == stride) < 0.8:
        return plain
    steps = np.rint(steps / stride)
    cycle = (float(counter.max()) - float(counter.min())) / stride + 1
    wraps = steps < 0
    steps[wraps] += cycle
    # A long jump says little: the counter may have started again. The stamps then decide.
    hidden_s = min(cycle / 2 / rate_hz, _LONGEST_JITTER_S) if wraps.any() else _LONGEST_JITTER_S
    steps[(steps < 1) | (steps > 2 * hidden_s * rate_hz)] = 1
    return np.concatenate(([0.0], np.cumsum(steps))), hidden_s


def find_breaks(times_s: FloatArray, rate_hz: float, shortest_gap_s: float = 0.0) -> list[int]:
    """The samples that follow a gap or a reset of the clock."""
    steps_s = np.diff(times_s)
    resets = steps_s < -longest_step_back_s(rate_hz)
    forward_s = steps_s[~resets]
    if not len(forward_s):
        return list(range(1, len(times_s)))
    usual_s = float(np.median(forward_s)) if len(forward_s) > 3 else 1 / rate_hz
    if usual_s * rate_hz > 0.5 and _on_a_grid(forward_s, usual_s):
        gaps = steps_s > usual_s + max(usual_s / 2, shortest_gap_s)
        return [int(index) + 1 for index in np.flatnonzero(resets | gaps)]
    breaks = [int(index) + 1 for index in np.flatnonzero(resets)]
    return _with_lasting_steps(times_s, rate_hz, breaks, shortest_gap_s)


def _on_a_grid(steps_s: FloatArray, period_s: float) -> bool:
    """Whether the stamps are free of jitter, so that even one missing sample shows."""
    periods = steps_s[steps_s < period_s + _PAUSE_S] / period_s
    return bool(np.all(np.abs(periods - np.maximum(1, np.rint(periods))) < 0.02))


def _with_lasting_steps(
    times_s: FloatArray, rate_hz: float, resets: list[int], shortest_gap_s: float
) -> list[int]:
    """Follow the least delayed samples, whose delay only a gap can raise for good."""
    block = max(4, round(_BLOCK_S * rate_hz))
    delay_s, floors_s = _delays(times_s, rate_hz, block)
    rises_s = np.abs(np.diff(floors_s))
    noise_s = float(np.median(rises_s)) if len(rises_s) > 2 else 0.0
    least_s = max(9 * noise_s, 0.75 / rate_hz, _SHORTEST_GAP_IN_JITTER_S, shortest_gap_s)
    jumps_s = np.diff(delay_s)
    jitter_s = _usual_jump_s(jumps_s, block)
    suspects = np.flatnonzero(jumps_s > least_s / 2) + 1
    padded_s = np.concatenate(([-np.inf], floors_s, [np.inf]))
    near = suspects // block
    suspects = suspects[padded_s[near + 2] - padded_s[near] > least_s / 2]
    edges = [0, *resets, len(times_s)]
    for index in sorted(suspects.tolist(), key=lambda index: -jumps_s[index - 1]):
        place = bisect(edges, index)
        catch_up = 2 * block + int(1.5 * jumps_s[index - 1] * rate_hz)
        before_s = delay_s[max(edges[place - 1], index - 2 * block) : index]
        after_s = delay_s[index : min(edges[place], index + catch_up)]
        doubt_s = 2 * jitter_s if len(after_s) < block else 0.0
        if after_s.min() - before_s.min() > least_s + doubt_s:
            insort(edges, index)
    return edges[1:-1]


def _delays(times_s: FloatArray, rate_hz: float, block: int) -> tuple[FloatArray, FloatArray]:
    """How late each sample is against a steady rate, and the least of that in each block."""
    numbers = np.arange(len(times_s))
    starts = numbers[::block]
    delay_s = times_s - times_s[0] - numbers / rate_hz
    floors_s = np.minimum.reduceat(delay_s, starts)
    if len(starts) > 4:  # The true rate is not the declared one.
        delay_s -= numbers * (np.median(np.diff(floors_s[:-1])) / block)
        floors_s = np.minimum.reduceat(delay_s, starts)
    return delay_s, floors_s


def _usual_jump_s(jumps_s: FloatArray, block: int) -> float:
    """The largest jump in a typical block, leaving out the very largest of all."""
    peaks_s = np.sort(np.maximum.reduceat(jumps_s, np.arange(0, len(jumps_s), block)))
    if len(peaks_s) > 2:
        return float(np.median(peaks_s[:-1]))
    return float(np.sort(jumps_s)[-2]) if len(jumps_s) > 1 else 0.0
