"""The range of each EDF channel, and its samples as the integers of that range."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np
from numpy.typing import NDArray

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.gather import blocks
from affectscope.engine.exporters.grid import Grid
from affectscope.engine.progress import Progress
from affectscope.engine.recording import FloatArray, SampleArray, Signal, Stream

# Missing values this close together share one annotation.
_MERGE_S = 0.25
# A step is coarse when a typical stretch of the signal varies by fewer steps than this.
_FEWEST_STEPS = 20
_LARGEST = 1e99


@dataclass(frozen=True)
class Scale:
    """`low` and `high` are the physical limits, exactly as the header spells them."""

    low: str
    high: str
    digital_low: int
    digital_high: int
    exact: bool = False

    @property
    def step(self) -> float:
        return (float(self.high) - float(self.low)) / (self.digital_high - self.digital_low)

    @property
    def zero(self) -> float:
        """The physical value of digital 0."""
        return float(self.low) - self.digital_low * self.step


class Survey:
    """One pass over a stream for each channel's limits and missing values, as steps of the grid."""

    def __init__(self, grid: Grid, progress: Progress) -> None:
        self.grid = grid
        channels = grid.stream.channels
        self.low, self.high = np.full(len(channels), np.inf), np.full(len(channels), -np.inf)
        self.first_values = np.full(len(channels), np.nan)
        self.missing: dict[int, list[list[int]]] = {}
        integers = grid.stream.read(0, 1).dtype.kind in "biu"
        self.whole = np.array([integers or c.signal == Signal.MARKER for c in channels])
        source = grid.filled(grid.length)
        for first, stop in blocks(grid.length, len(channels)):
            progress(first, grid.length, "Finding each channel's range")
            self._take(source.read(first, stop), first)

    def scales(self, bits: int) -> list[Scale]:
        scales = []
        for channel, low, high, whole in zip(
            self.grid.stream.channels, self.low, self.high, self.whole, strict=True
        ):
            if low > high:
                low = high = 0.0
            if max(-low, high) > _LARGEST:
                raise InputError(f"{channel.label} has values beyond {_LARGEST:g}; EDF has none.")
            scales.append(_scale(float(low), float(high), bool(whole), bits))
        return scales

    def _take(self, block: SampleArray, first: int) -> None:
        low, high = block.min(axis=1).astype(float), block.max(axis=1).astype(float)
        starts = block[:, 0].astype(float)
        for row in np.flatnonzero(~(np.isfinite(low) & np.isfinite(high))):
            finite = np.isfinite(block[row])
            values = block[row][finite].astype(float)
            low[row], high[row] = values.min(initial=np.inf), values.max(initial=-np.inf)
            starts[row] = values[0] if len(values) else np.nan
            self._note_missing(int(row), first + np.flatnonzero(~finite))
        self.low, self.high = np.minimum(self.low, low), np.maximum(self.high, high)
        self.first_values = np.where(np.isnan(self.first_values), starts, self.first_values)
        if block.dtype.kind == "f":
            for row in np.flatnonzero(self.whole):
                self.whole[row] = np.array_equal(block[row], np.rint(block[row]), equal_nan=True)

    def _note_missing(self, row: int, steps: NDArray[np.intp]) -> None:
        near = max(1, round(_MERGE_S * self.grid.rate_hz))
        spans = self.missing.setdefault(row, [])
        for run in np.split(steps, np.flatnonzero(np.diff(steps) > near) + 1):
            if spans and run[0] - spans[-1][1] < near:
                spans[-1][1] = int(run[-1]) + 1
            else:
                spans.append([int(run[0]), int(run[-1]) + 1])


class Digitizer:
    """Takes a stream's blocks in order. A missing value holds the one before it."""

    def __init__(self, survey: Survey, scales: list[Scale]) -> None:
        self._zero = np.array([[scale.zero] for scale in scales])
        self._gain = np.array([[1 / scale.step] for scale in scales])
        self._held = {row: np.nan_to_num(survey.first_values[row]) for row in survey.missing}

    def __call__(self, block: SampleArray) -> FloatArray:
        values = np.array(block, np.float64, order="C")
        for row, held in self._held.items():
            line = np.concatenate([[held], values[row]])
            latest = np.maximum.accumulate(np.where(np.isfinite(line), np.arange(len(line)), 0))
            values[row] = line[latest[1:]]
            self._held[row] = values[row, -1]
        values -= self._zero
        values *= self._gain
        return np.rint(values, out=values)


def coarse_rows(stream: Stream, scales: list[Scale]) -> list[int]:
    """The channels whose step would show in their ordinary variation, or merge marker codes."""
    firsts = np.linspace(0, max(0, stream.sample_count - 256), 9).astype(int)
    spreads = []
    for first in np.unique(firsts):
        block = stream.read(first, min(first + 256, stream.sample_count)).astype(float)
        ordered = np.sort(np.nan_to_num(block, posinf=0, neginf=0), axis=1)
        edge = block.shape[1] // 10
        spreads.append(ordered[:, -1 - edge] - ordered[:, edge])
    typical = np.median(spreads, axis=0)
    return [
        row
        for row, (channel, scale) in enumerate(zip(stream.channels, scales, strict=True))
        if not scale.exact
        and (
            scale.step > 1
            if channel.signal == Signal.MARKER
            else 0 < typical[row] < _FEWEST_STEPS * scale.step
        )
    ]


def _scale(low: float, high: float, whole: bool, bits: int) -> Scale:
    bottom, top = -(1 << bits - 1), (1 << bits - 1) - 1
    if whole and bottom <= low and high <= top:
        return Scale(str(bottom), str(top), bottom, top, exact=True)
    limits = _spelled(low, ROUND_FLOOR), _spelled(high, ROUND_CEILING)
    span = float(limits[1]) - float(limits[0])
    if whole and span.is_integer() and float(limits[0]).is_integer() and 0 < span <= top - bottom:
        return Scale(*limits, bottom, bottom + int(span), exact=True)
    if span == 0:
        return Scale(
            limits[0], _spelled(high + max(1, abs(high)), ROUND_CEILING), bottom, top, True
        )
    return Scale(*limits, bottom, top)


def _spelled(value: float, rounding: str) -> str:
    """The closest number on one side of `value` that eight characters can spell."""
    if abs(value) < 1 / _LARGEST:
        value = 0.0
    for digits in range(8, 0, -1):
        context = Context(prec=digits, rounding=rounding)
        rounded = context.normalize(Decimal(repr(value)))
        for text in (f"{rounded:f}", f"{rounded:e}".replace("e+", "e")):
            if len(text) <= 8:
                return text
    raise AssertionError(f"{value} has no spelling")
