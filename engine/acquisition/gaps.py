"""Telling missing samples from jitter: late samples catch up, and missing ones never do."""

from bisect import bisect, insort

import numpy as np

from affectscope.engine.recording import FloatArray, SampleArray

_PAUSE_S = 0.15
_BLOCK_S = 1.0
# Enough for a median. Hours of stamps are passed over as few times as can be.
_ENOUGH_STEPS, _ENOUGH_BLOCKS = 20_000, 600
# A rate this far from the declared one comes from a program's loop, which stumbles, not a crystal.
_UNSTEADY = 0.02
_SHORTEST_GAP_IN_JITTER_S = 0.02
# Beyond this, a lasting step in time is a gap even if the counter runs on.
_LONGEST_JITTER_S = 2.0


def longest_step_back_s(rate_hz: float) -> float:
    """Stamps that go back further than this come from a clock that was reset."""
    return max(1.0, 4 / rate_hz)


def counted_positions(counter: SampleArray, rate_hz: float) -> tuple[FloatArray, float] | None:
    """Each sample's place in what the device measured, and the shortest gap that could hide.

    None for a channel that does not count.
    """
    if len(counter) < 3 or not np.isfinite(counter).all():
        return None
    steps = np.diff(counter.astype(np.float64))
    stride = float(np.median(steps[:_ENOUGH_STEPS]))
    if stride <= 0 or np.mean(steps == stride) < 0.8:
        return None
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
    resets = (np.flatnonzero(steps_s < -longest_step_back_s(rate_hz)) + 1).tolist()
    if len(resets) == len(steps_s):
        return list(resets)
    usual_s = float(np.median(steps_s[:_ENOUGH_STEPS])) if len(steps_s) > 3 else 1 / rate_hz
    pieces = (steps_s[at : at + _ENOUGH_STEPS] for at in range(0, len(steps_s), _ENOUGH_STEPS))
    if usual_s * rate_hz > 0.1 and all(_on_a_grid(piece, usual_s, rate_hz) for piece in pieces):
        gaps = np.flatnonzero(steps_s > usual_s + max(usual_s / 2, shortest_gap_s)) + 1
        return sorted([*resets, *gaps.tolist()])
    return _with_lasting_steps(times_s, steps_s, rate_hz, resets, shortest_gap_s)


def _on_a_grid(steps_s: FloatArray, period_s: float, rate_hz: float) -> bool:
    """Whether the stamps are free of jitter, so that even one missing sample shows."""
    odd_s = steps_s[np.abs(steps_s - period_s) > 0.02 * period_s]
    short_s = odd_s[(odd_s > -longest_step_back_s(rate_hz)) & (odd_s < period_s + _PAUSE_S)]
    periods = short_s / period_s
    return bool(np.all(np.abs(periods - np.maximum(1, np.rint(periods))) < 0.02))


def _with_lasting_steps(
    times_s: FloatArray,
    steps_s: FloatArray,
    rate_hz: float,
    resets: list[int],
    shortest_gap_s: float,
) -> list[int]:
    """Follow the least delayed samples, whose delay only a gap can raise for good."""
    block = max(4, round(_BLOCK_S * rate_hz))
    period_s = 1 / rate_hz
    if len(times_s) > 4 * block:
        early_s = _floors_s(times_s[: _ENOUGH_BLOCKS * block], period_s, block)
        period_s += float(np.median(np.diff(early_s[:-1]))) / block
    floors_s = _floors_s(times_s, period_s, block)
    noise_s = float(np.median(np.abs(np.diff(floors_s)))) if len(floors_s) > 3 else 0.0
    floor_s = _PAUSE_S if abs(period_s * rate_hz - 1) > _UNSTEADY else _SHORTEST_GAP_IN_JITTER_S
    least_s = max(9 * noise_s, 0.75 / rate_hz, floor_s, shortest_gap_s)
    padded_s = np.concatenate(([-np.inf], floors_s, [np.inf]))
    suspects = np.flatnonzero(steps_s > period_s + least_s / 2) + 1
    suspects = suspects[(padded_s[2:] - padded_s[:-2] > least_s / 2)[suspects // block]]

    def floor_of(first: int, stop: int) -> float:
        return float(np.min(times_s[first:stop] - np.arange(first, stop) * period_s))

    jitter_s = max(0.0, _usual_longest_s(steps_s[: _ENOUGH_BLOCKS * block], block) - period_s)
    edges = [0, *resets, len(times_s)]
    for index in sorted(suspects.tolist(), key=lambda index: -steps_s[index - 1]):
        place = bisect(edges, index)
        first = max(edges[place - 1], index - 2 * block)
        stop = min(edges[place], index + 2 * block + int(1.5 * steps_s[index - 1] * rate_hz))
        doubt_s = 2 * jitter_s if stop - index < block else 0.0
        if first < index and floor_of(index, stop) - floor_of(first, index) > least_s + doubt_s:
            insort(edges, index)
    return edges[1:-1]


def _floors_s(times_s: FloatArray, period_s: float, block: int) -> FloatArray:
    """In each block, the least that a sample is late against a steady rate."""
    slab = block * max(1, 2**16 // block)
    ramp_s, floors_s = np.arange(min(slab, len(times_s))) * period_s, []
    for first in range(0, len(times_s), slab):
        part_s = times_s[first : first + slab]
        least_s = np.minimum.reduceat(
            part_s - ramp_s[: len(part_s)], np.arange(0, len(part_s), block)
        )
        floors_s.append(least_s - first * period_s)
    return np.concatenate(floors_s)


def _usual_longest_s(steps_s: FloatArray, block: int) -> float:
    """The longest step in a typical block, leaving out the very longest of all."""
    peaks_s = np.sort(np.maximum.reduceat(steps_s, np.arange(0, len(steps_s), block)))
    if len(peaks_s) > 2:
        return float(np.median(peaks_s[:-1]))
    return float(np.sort(steps_s)[-2]) if len(steps_s) > 1 else 0.0
