"""The samples of an EDF or BDF file, read from disk as they are asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from affectscope.engine.readers.edf_header import EdfHeader, EdfSignal
from affectscope.engine.recording import SampleArray

_BLOCK_BYTES = 2**21


def record_blocks(header: EdfHeader, first: int, stop: int, width: int) -> Iterator[range]:
    """Runs of records small enough to stay in the processor's cache."""
    step = max(1, _BLOCK_BYTES // min(header.record_bytes, width * header.sample_bytes + 16_384))
    return (range(start, min(start + step, stop)) for start in range(first, stop, step))


@dataclass(frozen=True, eq=False)
class EdfSource:
    """Signals of one rate. `masks` keeps only some bits of the digital value, by row."""

    header: EdfHeader
    signals: tuple[EdfSignal, ...]
    masks: tuple[tuple[int, int], ...] = ()

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        rows = range(len(self.signals)) if rows is None else rows
        signals = [self.signals[row] for row in rows]
        size = self.signals[0].per_record
        stop = min(stop, self.header.records * size)
        if stop <= first or not signals:
            return np.empty((len(signals), max(stop - first, 0)))
        begin, end = first // size, -(-stop // size)
        low = min(signal.position for signal in signals)
        high = max(signal.position for signal in signals) + size
        places = [signal.position - low for signal in signals]
        adjacent = places == list(range(0, high - low, size))
        samples = np.empty((len(signals), end - begin, size))
        for block in record_blocks(self.header, begin, end, high - low):
            digital = self.header.read_digital(block.start, block.stop, low, high)
            target = samples[:, block.start - begin : block.stop - begin]
            if adjacent:
                target[:] = digital.reshape(len(block), len(signals), size).swapaxes(0, 1)
            else:
                for row, place in enumerate(places):
                    target[row] = digital[:, place : place + size]
        flat = samples.reshape(len(signals), -1)
        masks = dict(self.masks)
        for row, signal, values in zip(rows, signals, flat, strict=True):
            if row in masks:
                values[:] = values.astype(np.int32) & masks[row]
            else:
                values *= signal.gain
                values += signal.offset
        return flat[:, first - begin * size : stop - begin * size]
