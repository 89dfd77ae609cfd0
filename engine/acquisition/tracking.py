"""Segments of a stream that is still growing, from a bounded tail of its timestamps."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from affectscope.engine.acquisition.clocks import find_segments
from affectscope.engine.recording import FloatArray, SampleArray, Segment

ReadCounter = Callable[[int, int], SampleArray]

_AS_EXPECTED_S = 0.05


class SegmentTracker:
    """Works on the source's clock. `settled` segments lie before the tail, and do not change."""

    def __init__(self, rate_hz: float, first: int, tail: int, counter: ReadCounter | None) -> None:
        self.settled: list[Segment] = []
        self._rate_hz, self._tail, self._counter = rate_hz, tail, counter
        self._stamps: list[FloatArray] = []
        self._tail_first = self._fitted_stop = self._stop = first
        self._open: list[Segment] = []
        self._began: Segment | None = None  # The tail's first segment, where it began earlier.

    def feed(self, stamps: FloatArray) -> None:
        self._stamps.append(stamps)
        self._stop += len(stamps)
        if self._stop - self._tail_first > 3 * self._tail:
            self._fit()

    def unsettled(self, *, quickly: bool) -> list[Segment]:
        """`quickly` fits about once a second of data, while the new stamps are as expected."""
        if self._stop == self._fitted_stop:
            return self._open
        if quickly and self._open and self._stop - self._fitted_stop < self._rate_hz:
            last = replace(self._open[-1], count=self._stop - self._open[-1].first)
            if abs(last.stop_s - 1 / last.rate_hz - self._stamps[-1][-1]) < _AS_EXPECTED_S:
                return [*self._open[:-1], last]
        self._fit()
        return self._open

    def _fit(self) -> None:
        stamps = np.concatenate(self._stamps)
        counter = self._counter(self._tail_first, self._stop) if self._counter else None
        found = find_segments(stamps, self._rate_hz, counter)
        self._open = [replace(part, first=part.first + self._tail_first) for part in found]
        if self._began:
            self._open[0] = self._joined(self._began, self._open[0])
        self._stamps, self._fitted_stop = [stamps], self._stop
        if len(stamps) > 2 * self._tail:
            self._stamps, self._tail_first = [stamps[-self._tail :]], self._stop - self._tail
            done = sum(part.first + part.count <= self._tail_first for part in self._open)
            self.settled += self._open[:done]
            del self._open[:done]
            self._began = self._open[0] if self._open[0].first < self._tail_first else None

    def _joined(self, began: Segment, end: Segment) -> Segment:
        count, duration_s = end.first + end.count - began.first, end.stop_s - began.start_s
        nominal = duration_s <= 0 or abs(count / self._rate_hz - duration_s) < 1e-6
        return replace(began, count=count, rate_hz=self._rate_hz if nominal else count / duration_s)
