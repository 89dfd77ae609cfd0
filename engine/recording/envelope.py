"""The lowest and highest value of a trace in each column of pixels.

An envelope covers what a line through every sample would cover, so a spike of one sample shows
at any zoom, and it is NaN wherever samples are missing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from affectscope.engine.recording.stream import FloatArray, SampleArray, Stream

_BLOCK_VALUES = 1 << 20


class Grid(NamedTuple):
    """Column `k` begins at `k * step_s`, so a view that scrolls keeps its columns."""

    first: int
    width: int
    step_s: float

    @classmethod
    def over(cls, start_s: float, span_s: float, width: int) -> "Grid":
        step_s = span_s / width
        return cls(round(start_s / step_s), width, step_s)

    @property
    def stop(self) -> int:
        return self.first + self.width

    @property
    def start_s(self) -> float:
        return self.first * self.step_s

    @property
    def stop_s(self) -> float:
        return self.stop * self.step_s

    def part(self, first: int, stop: int) -> "Grid":
        return Grid(first, stop - first, self.step_s)


@dataclass(frozen=True, eq=False)
class Envelope:
    """`low` and `high` are channels by columns."""

    grid: Grid
    low: FloatArray
    high: FloatArray

    @classmethod
    def blank(cls, grid: Grid, channels: int) -> "Envelope":
        low, high = np.full((2, channels, grid.width), np.nan)
        return cls(grid, low, high)

    def paste(self, other: "Envelope") -> None:
        """Copy the columns that both cover. The two must have the same step."""
        first, stop = max(self.grid.first, other.grid.first), min(self.grid.stop, other.grid.stop)
        if first < stop:
            here = slice(first - self.grid.first, stop - self.grid.first)
            there = slice(first - other.grid.first, stop - other.grid.first)
            self.low[:, here], self.high[:, here] = other.low[:, there], other.high[:, there]

    def regrid(self, grid: Grid, rows: Sequence[int]) -> "Envelope":
        """Some channels on another grid: each new column covers all the old ones it touches."""
        result = Envelope.blank(grid, len(rows))
        edges = np.arange(grid.first, grid.stop + 1) * (grid.step_s / self.grid.step_s)
        edges -= self.grid.first
        inside = (edges[1:] > 0) & (edges[:-1] < self.grid.width)
        if inside.any():
            firsts = np.maximum(np.floor(edges[:-1][inside]), 0).astype(int)
            lasts = np.minimum(np.ceil(edges[1:][inside]), self.grid.width).astype(int) - 1
            firsts, lasts, used = firsts - firsts[0], lasts - firsts[0], firsts[0]
            for extreme, old, new in (
                (np.fmin, self.low, result.low),
                (np.fmax, self.high, result.high),
            ):
                block = old[list(rows), used : used + lasts[-1] + 1]
                new[:, inside] = extreme(extreme.reduceat(block, firsts, axis=1), block[:, lasts])
        return result


def envelope(stream: Stream, rows: Sequence[int], grid: Grid) -> Envelope:
    """Read the samples under a grid, a block at a time, so memory does not grow with the span."""
    result = Envelope.blank(grid, len(rows))
    block = max(_BLOCK_VALUES // max(len(rows), 1), 2)
    # The line enters and leaves the view on its way to samples outside it.
    reach_s = 2 / stream.rate_hz
    for piece in stream.pieces(grid.start_s - reach_s, grid.stop_s + reach_s):
        step = 1 / (piece.rate_hz * grid.step_s)
        origin = piece.start_s / grid.step_s - grid.first
        for skipped in range(0, max(piece.count - 1, 1), block):
            stop = min(skipped + block + 1, piece.count)
            samples = stream.read(piece.first + skipped, piece.first + stop, rows)
            _add_line(result, samples, origin + skipped * step, step)
    return result


def _add_line(result: Envelope, samples: SampleArray, origin: float, step: float) -> None:
    """Widen `result` by the line through samples at columns `origin + i * step`."""
    last = samples.shape[1] - 1
    first_column = max(math.floor(origin), 0)
    stop_column = min(math.floor(origin + last * step) + 1, result.grid.width)
    if first_column >= stop_column:
        return
    edges = np.clip((np.arange(first_column, stop_column + 1) - origin) / step, 0, last)
    before, after = np.floor(edges).astype(int), np.ceil(edges).astype(int)
    crossings = samples[:, before].astype(np.float64)
    with np.errstate(invalid="ignore"):
        crossings += (samples[:, after] - crossings) * (edges - before)
    filled = after[1:] > after[:-1]
    starts = after[:-1][filled]
    holders = slice(None) if filled.all() else filled
    for extreme, bound in ((np.fmin, result.low), (np.fmax, result.high)):
        found = extreme(crossings[:, :-1], crossings[:, 1:])
        if len(starts):
            within = extreme.reduceat(samples[:, : after[-1]], starts, axis=1)
            found[:, holders] = extreme(found[:, holders], within)
        columns = bound[:, first_column:stop_column]
        extreme(columns, found, out=columns)


@dataclass(frozen=True)
class _Kept:
    rows: tuple[int, ...]
    envelope: Envelope
    last_sample: int
    last_sample_s: float


class EnvelopeCache:
    """Keeps each stream's last envelope, so scrolling and live data cost only the new columns."""

    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}

    def clear(self) -> None:
        self._kept.clear()

    def forget(self, stream_name: str) -> None:
        self._kept.pop(stream_name, None)

    def envelope(self, stream: Stream, rows: Sequence[int], grid: Grid) -> Envelope:
        missing = self._missing(stream, rows, grid)
        if missing == [grid]:
            result = envelope(stream, rows, grid)
        else:
            kept = self._kept[stream.name].envelope
            if not missing and kept.grid == grid:
                return kept
            result = Envelope.blank(grid, len(rows))
            result.paste(kept)
            for part in missing:
                result.paste(envelope(stream, rows, part))
        self.keep(stream, rows, result)
        return result

    def keep(self, stream: Stream, rows: Sequence[int], found: Envelope) -> None:
        """Take over an envelope that was computed elsewhere."""
        if stream.segments:
            segment = stream.segments[-1]
            last = segment.first + segment.count - 1
            self._kept[stream.name] = _Kept(tuple(rows), found, last, _time_of(stream, last))

    def values_to_read(self, stream: Stream, rows: Sequence[int], grid: Grid) -> int:
        """About how much `envelope` would have to read."""
        spans_s = (
            max(0.0, min(part.stop_s, stream.stop_s) - max(part.start_s, 0.0))
            for part in self._missing(stream, rows, grid)
        )
        return int(sum(spans_s) * stream.rate_hz * len(rows))

    def _missing(self, stream: Stream, rows: Sequence[int], grid: Grid) -> list[Grid]:
        kept = self._kept.get(stream.name)
        if kept is None or kept.rows != tuple(rows) or kept.envelope.grid.step_s != grid.step_s:
            return [grid]
        # A live stream's clock fit changes as it grows. Past a column, all is drawn again.
        last_seen_s = _time_of(stream, kept.last_sample)
        if not abs(last_seen_s - kept.last_sample_s) <= grid.step_s:
            return [grid]
        old = kept.envelope.grid
        segment = stream.segments[-1]
        if segment.first + segment.count - 1 != kept.last_sample:
            settled = math.floor(min(last_seen_s, kept.last_sample_s) / grid.step_s) - 1
            old = old.part(old.first, min(old.stop, settled))
        first, stop = max(grid.first, old.first), min(grid.stop, old.stop)
        if first >= stop:
            return [grid]
        parts = grid.part(grid.first, first), grid.part(stop, grid.stop)
        return [part for part in parts if part.width]


def _time_of(stream: Stream, sample: int) -> float:
    for segment in reversed(stream.segments):
        if segment.first <= sample < segment.first + segment.count:
            return segment.start_s + (sample - segment.first) / segment.rate_hz
    return math.nan
