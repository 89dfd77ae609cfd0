"""Which traces a TraceView shows, how tall each lane is, and which values it spans."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from affectscope.engine.recording import (
    UNKNOWN_UNIT,
    ChannelRef,
    FloatArray,
    Recording,
    Signal,
)

_ORDER: tuple[str, ...] = tuple(map(Signal, ("eeg", "eog", "emg", "ecg", "bvp", "respiration")))
_LAST: tuple[str, ...] = (Signal.MOTION, Signal.OTHER, Signal.MARKER)
_ROUND_STEPS = (1, 2, 5, 10)
_FINE_STEPS = (1, 1.5, 2, 3, 4, 5, 6, 8, 10)
# Up to this many EEG lanes are as tall as any other.
_FEW = 4
_STACKED_WEIGHT = 0.36
_LOWEST_TITLED = 14.0


@dataclass(frozen=True)
class Lane:
    """`channel` is what the lane stands for, and `curves` what it draws: first its own trace, then
    any laid over it. Each curve names a channel of the recording or of a derived stream.
    """

    channel: ChannelRef
    title: str
    signal: str
    unit: str
    curves: tuple[ChannelRef, ...]
    bad: bool = False
    note: str = ""

    @property
    def stacked(self) -> bool:
        """EEG lanes share one scale, so that channels can be compared by eye."""
        return self.signal == Signal.EEG

    @property
    def unit_text(self) -> str:
        return "no unit" if self.unit == UNKNOWN_UNIT else self.unit


class Scale(NamedTuple):
    """The value at a lane's middle, and the range from its bottom to its top."""

    middle: float
    span: float


class Placed(NamedTuple):
    lane: Lane
    top: float
    height: float


def lanes_of(recording: Recording, channels: Collection[ChannelRef] | None = None) -> list[Lane]:
    """A lane per channel, grouped by signal type. By default, all but the marker channels."""
    lanes = [
        Lane(ref, channel.label, channel.signal, channel.unit, (ref,), channel.bad)
        for ref, channel in recording.channels()
        if (channel.signal != Signal.MARKER if channels is None else ref in channels)
    ]
    return sorted(lanes, key=lambda lane: _rank(lane.signal))


def _rank(signal: str) -> tuple[int, str]:
    if signal in _ORDER:
        return _ORDER.index(signal), signal
    return len(_ORDER) + (1 + _LAST.index(signal) if signal in _LAST else 0), signal


def lane_heights(lanes: Sequence[Lane], available: float, least: float) -> list[float]:
    """Fill the height, unless that would make an EEG lane lower than `least`, or another lane
    lower than its title.
    """
    stacked = sum(lane.stacked for lane in lanes)
    others = len(lanes) - stacked
    # A dense cap must leave the other signals room to be read.
    weight = 1.0 if stacked <= _FEW else max(min(_STACKED_WEIGHT, 12 / stacked), _FEW / stacked)
    other = max(available / ((others + stacked * weight) or 1), least, _LOWEST_TITLED)
    eeg = max((available - others * other) / (stacked or 1), least)
    return [eeg if lane.stacked else other for lane in lanes]


def round_up(value: float, steps: Sequence[float] = _ROUND_STEPS) -> float:
    """The next of 1, 2, 5, 10 and so on."""
    decade = 10.0 ** math.floor(math.log10(value))
    return next(step * decade for step in steps if step * decade >= value * (1 - 1e-9))


class Scaler:
    """Fits each lane to what is in view, and keeps a scale for as long as it still fits."""

    def __init__(self) -> None:
        self._fitted: dict[tuple[ChannelRef, ...], Scale] = {}
        self._shared: dict[str, float] = {}

    def clear(self) -> None:
        self._fitted.clear()
        self._shared.clear()

    def fit(self, lanes: Sequence[Lane], low: FloatArray, high: FloatArray) -> list[Scale]:
        """`low` and `high` are the lanes' envelopes, lanes by columns."""
        stacked = [index for index, lane in enumerate(lanes) if lane.stacked]
        scales = {}
        if stacked:
            stride = max(1, low.shape[1] // 120)
            shared = self._fit_stacked(
                [lanes[index] for index in stacked], low[stacked, ::stride], high[stacked, ::stride]
            )
            scales = dict(zip(stacked, shared, strict=True))
        return [
            scales.get(index) or self._fit_alone(lane, low[index], high[index])
            for index, lane in enumerate(lanes)
        ]

    def _fit_alone(self, lane: Lane, low: FloatArray, high: FloatArray) -> Scale:
        kept = self._fitted.get(lane.curves)
        finite = np.isfinite(low) & np.isfinite(high)
        if not finite.any():
            return kept or Scale(0.0, 2.0)
        lowest, highest = float(low[finite].min()), float(high[finite].max())
        middle = (lowest + highest) / 2
        needed = max(highest - lowest, abs(middle) * 1e-6)
        if highest == lowest:
            needed = abs(middle) / 50 or 1.0
        fits = kept and abs(middle - kept.middle) + needed / 2 <= kept.span / 2 < 1.25 * needed
        if kept is None or not fits:
            span = round_up(needed * 1.15, _FINE_STEPS)
            grain = round_up(span / 40)
            kept = self._fitted[lane.curves] = Scale(round(middle / grain) * grain, span)
        return kept

    def _fit_stacked(self, lanes: Sequence[Lane], low: FloatArray, high: FloatArray) -> list[Scale]:
        with np.errstate(invalid="ignore"):
            bottom, top = _quantile(low, 0.05), _quantile(high, 0.95)
            middles, ranges = _quantile(low + high, 0.5) / 2, top - bottom
        units = np.array([lane.unit for lane in lanes])
        for unit in set(units):
            lively = ranges[(units == unit) & (ranges > 0) & np.isfinite(ranges)]
            needed = float(np.sort(lively)[len(lively) // 2]) if len(lively) else 0.0
            if needed and not needed * 0.95 < self._shared.get(unit, 0.0) < needed * 3:
                self._shared[unit] = round_up(needed * 1.25, _FINE_STEPS)
        scales = []
        for lane, middle in zip(lanes, middles.tolist(), strict=True):
            span = self._shared.get(lane.unit, 100.0)
            kept = self._fitted.get(lane.curves, Scale(0.0, span)).middle
            moved = math.isfinite(middle) and abs(middle - kept) > span / 6
            scales.append(Scale(middle if moved else kept, span))
            self._fitted[lane.curves] = scales[-1]
        return scales


def _quantile(rows: FloatArray, share: float) -> FloatArray:
    """Of each row, passing over NaN: a hundred times as fast as np.nanquantile."""
    ordered = np.sort(rows, axis=1)
    counts = rows.shape[1] - np.isnan(ordered).sum(axis=1)
    found: FloatArray = ordered[np.arange(len(rows)), (counts * share).astype(int)]
    return found
