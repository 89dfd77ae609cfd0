"""A stream as a BIDS physiological recording: compressed rows, with n/a across its gaps."""

import gzip
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, cast

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.gather import blocks
from affectscope.engine.exporters.grid import Grid
from affectscope.engine.exporters.number_tables import columns_of, read_columns, write_columns
from affectscope.engine.exporters.options import Job
from affectscope.engine.exporters.readback import FLOAT32_STEP, READING_BACK, check_block, require
from affectscope.engine.recording import ArraySource, FloatArray, SampleArray


def write_physio(grid: Grid, path: Path, job: Job) -> None:
    # No name and no time in the gzip header: either could tell who was recorded, or when.
    with path.open("wb") as packed, gzip.GzipFile("", "wb", 1, packed, mtime=0) as file:
        for first, stop in blocks(grid.length, len(grid.stream.channels)):
            job.progress(first, grid.length, "Writing")
            block, absent = _rows(grid, first, stop)
            columns = [
                columns_of(row[np.newaxis], missing)[0]
                for row, missing in zip(block, absent, strict=True)
            ]
            write_columns(cast(IO[bytes], file), columns, delimiter="\t", absent="n/a")


def check_physio(grid: Grid, path: Path, job: Job) -> None:
    first = 0
    for found in _read_blocks(path, len(grid.stream.channels)):
        job.progress(first, grid.length, READING_BACK)
        block, absent = _rows(grid, first, first + found.shape[1])
        check_block(np.where(absent, np.nan, block), found, grid.stream.name, share=FLOAT32_STEP)
        first += found.shape[1]
    require(first == grid.length, f"the number of samples of {grid.stream.name}")


class PhysioSource:
    """Compressed text cannot be entered in the middle, so it is read whole when first asked."""

    def __init__(self, path: Path, width: int, length: int) -> None:
        self._path, self._width, self._length = path, width, length

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        return self._samples.read(first, stop, rows)

    @cached_property
    def _samples(self) -> ArraySource:
        found = [np.empty((self._width, 0)), *_read_blocks(self._path, self._width)]
        if (count := sum(block.shape[1] for block in found)) != self._length:
            raise InputError(f"{self._path} has {count} rows, but {self._length} were exported.")
        return ArraySource(np.concatenate(found, axis=1))


def _rows(grid: Grid, first: int, stop: int) -> tuple[SampleArray, SampleArray]:
    block = grid.filled(grid.length).read(first, stop)
    absent = ~np.isfinite(block)
    for _, begin, end in grid.holes(grid.length):
        absent[:, max(0, begin - first) : max(0, end - first)] = True
    return block, absent


def _read_blocks(path: Path, width: int) -> Iterator[FloatArray]:
    for columns in read_columns(path, width, delimiter="\t", absent="n/a"):
        yield np.array([column.to_numpy() for column in columns])
