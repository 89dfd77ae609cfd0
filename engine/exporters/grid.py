"""A stream laid on the even steps that a file format demands, at its corrected times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from affectscope.engine.exporters.events import Event, EventKind
from affectscope.engine.exporters.gather import Gathered, Stretch, blocks
from affectscope.engine.exporters.options import Job
from affectscope.engine.recording import Recording, Segment, Signal, Stream

# With the half sample that rounding its start may cost, a copied run stays within one sample.
_DRIFT_SAMPLES = 0.4
_TRAILING_EVENTS_S = 10.0


@dataclass(frozen=True)
class Run:
    """A segment's place on the grid. Unless `copied`, each step takes the nearest sample."""

    segment: Segment
    position: int
    length: int
    copied: bool

    @property
    def stop(self) -> int:
        return self.position + self.length


@dataclass(frozen=True, eq=False)
class Grid:
    """Step 0 lies at `origin_s`. The stream has at least one sample."""

    stream: Stream
    rate_hz: float
    origin_s: float = 0.0

    @cached_property
    def runs(self) -> list[Run]:
        runs: list[Run] = []
        for segment in self.stream.segments:
            if segment.count:
                runs.append(self._place(segment, runs[-1].stop if runs else 0))
        return runs

    @property
    def length(self) -> int:
        return self.runs[-1].stop

    @property
    def slips(self) -> int:
        """About how many samples are repeated or left out."""
        return sum(abs(run.length - run.segment.count) for run in self.runs)

    def kept_samples(self) -> int:
        """How many of the stream's samples are on the grid at least once."""
        kept = 0
        for run in self.runs:
            stretch = self._onto_grid(run)
            numbers = (stretch.numbers(a, b + 1) for a, b in blocks(run.length - 1, 1))
            moves = (int(np.count_nonzero(np.diff(each))) for each in numbers)
            kept += run.length if run.copied else 1 + sum(moves)
        return kept

    def filled(self, length: int) -> Gathered:
        """`length` steps, in which a hole holds the sample before it."""
        stretches, reached, held = [], 0, self.runs[0].segment.first
        for run in self.runs:
            stretches += [Stretch.hold(held, run.position - reached), self._onto_grid(run)]
            reached, held = run.stop, run.segment.first + run.segment.count - 1
        return Gathered(
            self.stream.source, [*stretches, Stretch.hold(held, max(0, length - reached))]
        )

    def way_back(self, length: int) -> tuple[Stretch, ...]:
        """Where, among `length` steps, the stream's own samples are found again."""
        stretches = []
        for run in self.runs:
            segment = run.segment
            first = (segment.start_s - self.origin_s) * self.rate_hz
            step, last = self.rate_hz / segment.rate_hz, min(run.stop, length) - 1
            nearest = Stretch(segment.count, first, step, min(run.position, last), last)
            stretches.append(Stretch.copy(run.position, run.length) if run.copied else nearest)
        return tuple(stretches)

    def held_by_file(self, length: int) -> Stream:
        """The stream as a reader that takes the way back finds it."""
        source = Gathered(self.filled(length), self.way_back(length))
        return replace(self.stream, segments=renumbered(self.stream.segments), source=source)

    def holes(self, length: int) -> Iterator[tuple[EventKind, int, int]]:
        """The gaps and the padding, as ranges of steps."""
        shortest = self.rate_hz / self.stream.rate_hz * 0.99
        edges = [0, *(edge for run in self.runs for edge in (run.position, run.stop)), length]
        for first, stop in zip(edges[::2], edges[1::2], strict=True):
            if stop - first >= min(shortest, length) and stop > first:
                outside = first == 0 or first == self.length
                yield EventKind.PADDING if outside else EventKind.GAP, first, stop

    def hole_events(self, length: int, name: str) -> list[Event]:
        return [
            Event(self.time_s(first), (stop - first) / self.rate_hz, kind, name)
            for kind, first, stop in self.holes(length)
        ]

    def time_s(self, step: int) -> float:
        return self.origin_s + step / self.rate_hz

    def _place(self, segment: Segment, reached: int) -> Run:
        start = (segment.start_s - self.origin_s) * self.rate_hz
        steps_per_sample = self.rate_hz / segment.rate_hz
        # A crop seldom falls on a sample, and less than one sample is not worth padding.
        at_origin = not reached and start < steps_per_sample * 0.999
        position = 0 if at_origin else max(round(start), reached)
        drift = segment.count * (1 - steps_per_sample)
        errors = position - start, position - start + drift
        if abs(drift) <= _DRIFT_SAMPLES and max(map(abs, errors)) < 1:
            return Run(segment, position, segment.count, copied=True)
        stop = round(start + segment.count * steps_per_sample)
        return Run(segment, position, max(1, stop - position), copied=False)

    def _onto_grid(self, run: Run) -> Stretch:
        segment = run.segment
        if run.copied:
            return Stretch.copy(segment.first, segment.count)
        first = segment.first + (self.time_s(run.position) - segment.start_s) * segment.rate_hz
        last = segment.first + segment.count - 1
        return Stretch(run.length, first, segment.rate_hz / self.rate_hz, segment.first, last)


def renumbered(segments: Sequence[Segment]) -> tuple[Segment, ...]:
    """The segments with their samples counted from 0, in time order."""
    counted: list[Segment] = []
    for segment in segments:
        if segment.count:
            first = counted[-1].first + counted[-1].count if counted else 0
            counted.append(replace(segment, first=first))
    return tuple(counted)


def measured_rate(stream: Stream) -> float:
    return stream.sample_count / sum(s.count / s.rate_hz for s in stream.segments)


def own_grid(stream: Stream, origin_s: float = 0.0) -> Grid:
    """At the nominal rate, unless the stream's clock drifts too far for that."""
    rates = stream.rate_hz, measured_rate(stream)
    grids = [Grid(stream, rate_hz, origin_s) for rate_hz in rates]
    return min(grids, key=lambda grid: (grid.slips, sum(not run.copied for run in grid.runs)))


def gridded_streams(recording: Recording, job: Job) -> list[Stream]:
    """The streams that a format with even steps can hold. The others are listed."""
    irregular = [
        stream.name
        for stream in recording.streams
        if not stream.is_regular and stream.sample_count and not is_markers(stream)
    ]
    job.note("Left out, because they have no fixed rate (CSV and HDF5 keep them)", irregular)
    empty = [stream.name for stream in recording.regular_streams if not stream.sample_count]
    job.note("Left out, because they have no samples", empty)
    return [s for s in recording.regular_streams if s.sample_count and s.channels]


def is_markers(stream: Stream) -> bool:
    """Whether an irregular stream's samples are annotations already."""
    if all(channel.signal == Signal.MARKER for channel in stream.channels):
        return True
    return stream.read(0, 1).dtype.kind not in "biuf"


def events_end_s(events: Sequence[Event], signals_end_s: float) -> float:
    """How far a file must reach, because readers drop the events after its last sample."""
    limit_s = signals_end_s + _TRAILING_EVENTS_S
    return max((event.onset_s for event in events if event.onset_s <= limit_s), default=0.0)


def note_placement(grid: Grid, length: int, job: Job, *, filled: bool = True) -> None:
    """List what laying the stream on the grid changed."""
    name, rate_hz = grid.stream.name, grid.stream.rate_hz
    for kind in (EventKind.GAP, EventKind.PADDING) if filled else ():
        steps = sum(stop - first for found, first, stop in grid.holes(length) if found == kind)
        if steps:
            what = "gaps" if kind == EventKind.GAP else "padding"
            job.changes.append(
                f"{name}: {steps / grid.rate_hz:.4g} s of {what} hold the adjacent value, "
                f"annotated as BAD_{kind}."
            )
    if grid.rate_hz > rate_hz * 1.02:
        job.changes.append(
            f"{name}: raised from {rate_hz:g} to {grid.rate_hz:.7g} Hz by repeating samples."
        )
        return
    if abs(grid.rate_hz / rate_hz - 1) > 1e-9:
        job.changes.append(
            f"{name}: written at {grid.rate_hz:.8g} Hz, not its nominal {rate_hz:g} Hz, "
            "to follow the measured clock."
        )
    kept, steps = grid.kept_samples(), sum(run.length for run in grid.runs)
    for word, count in (("repeated", steps - kept), ("left out", grid.stream.sample_count - kept)):
        if count:
            job.changes.append(
                f"{name}: {count} of {grid.stream.sample_count} samples {word} to keep it in "
                "time. CSV and HDF5 keep each sample once."
            )
