"""Samples that stay in their file until they are asked for."""

import mmap
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np

from affectscope.engine.recording import SampleArray

Buffer = bytes | bytearray | mmap.mmap


def map_file(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


@dataclass(frozen=True, eq=False)
class JoinedSource:
    """Arrays of channels by samples, one after another in time."""

    parts: Sequence[SampleArray]

    @cached_property
    def _firsts(self) -> list[int]:
        return list(accumulate((part.shape[1] for part in self.parts), initial=0))

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        wanted = list(range(len(self.parts[0])) if rows is None else rows)
        in_order = wanted and wanted == list(range(wanted[0], wanted[-1] + 1))
        chosen = slice(wanted[0], wanted[-1] + 1) if in_order else wanted  # A slice copies nothing.
        stop = max(first, min(stop, self._firsts[-1]))
        samples = np.empty((len(wanted), stop - first))
        for index in range(bisect_right(self._firsts, first) - 1, len(self.parts)):
            begin = self._firsts[index]
            if begin >= stop:
                break
            block = self.parts[index][chosen, max(first - begin, 0) : stop - begin]
            place = max(begin - first, 0)
            samples[:, place : place + block.shape[1]] = block
        return samples
