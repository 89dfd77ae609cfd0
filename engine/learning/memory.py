"""What an estimate needs beside its own window: the person's baseline and their recent past."""

import base64
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from affectscope.engine.learning.reference import (
    LEAST_RECENT_WINDOWS,
    RECENT_S,
    Level,
    recent_levels,
)
from affectscope.engine.recording import FloatArray

# Past windows end on a grid this much finer than their length, so that each is measured once.
_PHASES = 4


class Context(NamedTuple):
    """`earlier` is the preceding time steps by features. A part that a model lacks is empty."""

    earlier: FloatArray
    centre: FloatArray
    spread: FloatArray

    def relate(self, values: FloatArray) -> FloatArray:
        """The time steps that end with `values`, compared with the person's level."""
        steps = np.vstack([self.earlier.reshape(-1, len(values)), values])
        centre = self.centre if self.centre.size else np.zeros_like(values)
        return Level(centre, self.spread if self.spread.size else np.ones_like(values)).relate(
            steps
        )

    def to_json(self) -> list[str]:
        """Exact and short: each part as little-endian float32, in Base64."""
        return [base64.b64encode(part.astype("<f4").tobytes()).decode() for part in self]

    @classmethod
    def from_json(cls, parts: list[str]) -> "Context":
        return cls(*(np.frombuffer(base64.b64decode(part), "<f4") for part in parts))


NOTHING: FloatArray = np.empty(0, np.float32)


class Past:
    """The windows before an estimate's own, whichever estimates were asked for earlier."""

    def __init__(self, window_s: float) -> None:
        self._window_s = window_s
        self._tick_s = window_s / _PHASES
        self._reach = max(round(RECENT_S / window_s), LEAST_RECENT_WINDOWS)
        self._measured: dict[int, FloatArray] = {}

    def windows(
        self, time_s: float, since_s: float, most: int, measure: Callable[[float], FloatArray]
    ) -> list[FloatArray]:
        """Up to `most` adjoining windows in time order. `measure` is given a window's end."""
        latest = math.floor(time_s / self._tick_s + 1e-9) - _PHASES
        earliest = math.ceil(since_s / self._tick_s - 1e-9) + _PHASES
        ticks = range(latest, earliest - 1, -_PHASES)[: min(most, self._reach)]
        oldest = latest - _PHASES * min(most, self._reach)
        self._measured = {tick: row for tick, row in self._measured.items() if tick >= oldest}
        for tick in ticks:
            if tick not in self._measured:
                self._measured[tick] = measure(tick * self._tick_s)
        return [self._measured[tick] for tick in reversed(ticks)]

    def level(self, windows: list[FloatArray], values: FloatArray) -> Level:
        stops_s = np.arange(len(windows) + 1) * self._window_s
        levels = recent_levels(np.array([*windows, values]), stops_s, self._window_s)
        return Level(levels.centre[-1], levels.spread[-1])
