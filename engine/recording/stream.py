"""Channels that share a clock, read lazily by sample number or by time."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from affectscope.engine.recording.channel import Channel, unique_names

SampleArray = NDArray[Any]
FloatArray = NDArray[np.floating[Any]]

# A time that is a rounding error past a sample still means that sample.
_SAMPLE_TOLERANCE = 1e-4


class SampleSource(Protocol):
    """Gives samples in the channels' units, without holding more than was asked for."""

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        """Samples `first` up to `stop` of the channels `rows` (default all), channels first."""


@dataclass(frozen=True, eq=False)
class ArraySource:
    """Samples in an array or a memory map, channels first."""

    array: SampleArray

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        block = self.array[:, first:stop]
        return block if rows is None else block[list(rows)]


@dataclass(frozen=True)
class Segment:
    """An unbroken run of samples, at the rate measured against the recording's clock.

    Without `time_known`, `start_s` only gives it a place to be drawn: the segments before it are
    not its past.
    """

    first: int
    count: int
    start_s: float
    rate_hz: float
    time_known: bool = True

    @property
    def stop_s(self) -> float:
        return self.start_s + self.count / self.rate_hz

    def samples_before(self, time_s: float) -> int:
        position = (time_s - self.start_s) * self.rate_hz - _SAMPLE_TOLERANCE
        return math.ceil(min(max(position, 0), self.count))


class SampleRange(NamedTuple):
    """Samples `first` up to `stop` of a stream, lying at `offset` in an excerpt."""

    first: int
    stop: int
    offset: int


class Excerpt(NamedTuple):
    """Which samples make up a time span. It stays valid when the clock fit later changes."""

    length: int
    ranges: tuple[SampleRange, ...]


@dataclass(frozen=True, eq=False)
class Stream:
    """A regular stream has segments in time order. An irregular one, such as markers, has a
    nominal `rate_hz` of 0, no segments, and a time for each sample in `irregular_times_s`.
    """

    name: str
    rate_hz: float
    channels: tuple[Channel, ...]
    segments: tuple[Segment, ...]
    source: SampleSource
    irregular_times_s: FloatArray | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        labels = unique_names(
            channel.label or f"Channel {number}" for number, channel in enumerate(self.channels, 1)
        )
        channels = tuple(
            channel if channel.label == label else replace(channel, label=label)
            for channel, label in zip(self.channels, labels, strict=True)
        )
        object.__setattr__(self, "channels", channels)

    @classmethod
    def from_array(
        cls,
        name: str,
        rate_hz: float,
        channels: Sequence[Channel],
        samples: SampleArray,
        *,
        start_s: float = 0.0,
    ) -> "Stream":
        """A stream without gaps from channels by samples."""
        samples = np.atleast_2d(samples)
        if len(samples) != len(channels):
            raise ValueError(f"{len(channels)} channels were named for {len(samples)} rows")
        segments = (Segment(0, samples.shape[1], start_s, rate_hz),) if samples.shape[1] else ()
        return cls(name, rate_hz, tuple(channels), segments, ArraySource(samples))

    @property
    def is_regular(self) -> bool:
        return self.irregular_times_s is None

    @property
    def sample_count(self) -> int:
        if self.irregular_times_s is not None:
            return len(self.irregular_times_s)
        return sum(segment.count for segment in self.segments)

    @property
    def stop_s(self) -> float:
        """The end of a regular stream's last segment."""
        return self.segments[-1].stop_s if self.segments else 0.0

    @property
    def gaps(self) -> list[tuple[float, float]]:
        """The start and stop of each span in which samples went missing."""
        return [
            (before.stop_s, after.start_s)
            for before, after in pairwise(self.segments)
            if after.time_known and after.start_s - before.stop_s > 0.5 / after.rate_hz
        ]

    def row_of(self, label: str) -> int:
        return [channel.label for channel in self.channels].index(label)

    def rows_of(self, signal: str) -> list[int]:
        return [row for row, channel in enumerate(self.channels) if channel.signal == signal]

    def read(
        self, first: int = 0, stop: int | None = None, rows: Sequence[int] | None = None
    ) -> SampleArray:
        """Samples by number, in the source's type. The array may be shared: do not write to it."""
        return self.source.read(first, self.sample_count if stop is None else stop, rows)

    def pieces(self, start_s: float, stop_s: float) -> list[Segment]:
        """The segments cut down to the samples at or after `start_s` and before `stop_s`."""
        found = []
        earliest = bisect_right(self.segments, start_s, key=lambda segment: segment.stop_s)
        for segment in self.segments[earliest:]:
            if segment.start_s >= stop_s:
                break
            skipped = segment.samples_before(start_s)
            count = segment.samples_before(stop_s) - skipped
            if count > 0:
                begins_s = segment.start_s + skipped / segment.rate_hz
                found.append(
                    replace(segment, first=segment.first + skipped, count=count, start_s=begins_s)
                )
        return found

    def times_s(self, start_s: float = -math.inf, stop_s: float = math.inf) -> FloatArray:
        """The corrected time of each sample in a span."""
        if (times := self.irregular_times_s) is not None:
            return times[(times >= start_s) & (times < stop_s)]
        runs = [p.start_s + np.arange(p.count) / p.rate_hz for p in self.pieces(start_s, stop_s)]
        return np.concatenate(runs) if runs else np.empty(0)

    def locate(self, start_s: float, stop_s: float) -> Excerpt:
        """Lay a finite span's samples on one grid, leaving room for the missing ones."""
        ranges, length, reached_s = [], 0, start_s
        for piece in self.pieces(start_s, stop_s):
            length += max(0, int((piece.start_s - reached_s) * piece.rate_hz + _SAMPLE_TOLERANCE))
            ranges.append(SampleRange(piece.first, piece.first + piece.count, length))
            length += piece.count
            reached_s = piece.stop_s
        length += max(0, math.ceil((stop_s - reached_s) * self.rate_hz - 2 * _SAMPLE_TOLERANCE))
        return Excerpt(length, tuple(ranges))

    def read_excerpt(self, excerpt: Excerpt, rows: Sequence[int] | None = None) -> FloatArray:
        """A new float64 array of the excerpt, with NaN where samples are missing."""
        grid = np.full((len(self.channels if rows is None else rows), excerpt.length), np.nan)
        for first, stop, offset in excerpt.ranges:
            grid[:, offset : offset + stop - first] = self.source.read(first, stop, rows)
        return grid

    def read_span(
        self, start_s: float, stop_s: float, rows: Sequence[int] | None = None
    ) -> FloatArray:
        """A time span as float64, with NaN where samples are missing."""
        return self.read_excerpt(self.locate(start_s, stop_s), rows)
