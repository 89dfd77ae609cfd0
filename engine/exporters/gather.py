"""Another numbering of a source's samples: cut, joined, held or stepped through."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from affectscope.engine.recording import SampleArray, SampleSource

BLOCK_VALUES = 1 << 19


class Stretch(NamedTuple):
    """`size` samples: those nearest to `first`, `first + step`..., kept from `low` to `high`."""

    size: int
    first: float
    step: float
    low: int
    high: int

    @classmethod
    def copy(cls, first: int, size: int) -> "Stretch":
        return cls(size, first, 1, first, first + size - 1)

    @classmethod
    def hold(cls, sample: int, size: int) -> "Stretch":
        return cls(size, sample, 0, sample, sample)

    def numbers(self, first: int, stop: int) -> SampleArray:
        """Which of the source's samples are its own `first` up to `stop`."""
        places = self.first + np.arange(first, stop) * self.step
        return np.clip(np.floor(places + 0.5), self.low, self.high).astype(np.int64)


class Gathered:
    """The stretches of a source, one after the other. `rows` picks and orders its channels."""

    def __init__(
        self, source: SampleSource, stretches: Sequence[Stretch], rows: Sequence[int] | None = None
    ) -> None:
        self._source, self._rows = source, rows
        self._stretches = [stretch for stretch in stretches if stretch.size]
        self._starts = [0, *accumulate(stretch.size for stretch in self._stretches)]

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        if self._rows is not None:
            rows = self._rows if rows is None else [self._rows[row] for row in rows]
        parts = []
        stop = min(stop, self._starts[-1])
        while first < stop:
            place = bisect_right(self._starts, first) - 1
            stretch, skipped = self._stretches[place], first - self._starts[place]
            size = min(stop - first, stretch.size - skipped)
            if stretch.step > 1:
                # Every sample stepped over is read too, so a long step takes small bites.
                size = min(size, int(BLOCK_VALUES / stretch.step) + 1)
            parts.append(self._take(stretch, skipped, size, rows))
            first += size
        if len(parts) == 1:
            return parts[0]
        return np.concatenate(parts, axis=1) if parts else self._source.read(0, 0, rows)

    def _take(
        self, stretch: Stretch, skipped: int, size: int, rows: Sequence[int] | None
    ) -> SampleArray:
        if stretch == Stretch.copy(stretch.low, stretch.size):
            return self._source.read(stretch.low + skipped, stretch.low + skipped + size, rows)
        numbers = stretch.numbers(skipped, skipped + size)
        block = self._source.read(int(numbers[0]), int(numbers[-1]) + 1, rows)
        return block[:, numbers - numbers[0]]


def blocks(count: int, width: int) -> Iterator[tuple[int, int]]:
    """Cut `count` samples of `width` channels into ranges of a bounded number of values."""
    size = max(1, BLOCK_VALUES // max(width, 4))
    if size % 256 == 0:  # Such rows evict each other from the cache when transposed.
        size -= 16
    return ((first, min(first + size, count)) for first in range(0, count, size))
