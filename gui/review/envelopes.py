"""Envelopes of spans too long to read between two frames.

A thread summarises each stream once, in a fixed number of columns. A wide view is drawn from that
at once and, where the summary is too coarse for it, sharpened as the thread reads its samples.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.recording import Recording, Stream
from affectscope.engine.recording.envelope import Envelope, EnvelopeCache, Grid, envelope

_VALUES_PER_FRAME = 1_500_000
_VALUES_PER_PART = 4_000_000
_SUMMARY_COLUMNS = 8192
# A summary this much finer than the screen is within half a pixel of the exact envelope.
_FINE_ENOUGH = 2.0


@dataclass(eq=False)
class _Job:
    """An envelope that the thread fills part by part."""

    stream: Stream
    rows: list[int]
    result: Envelope
    parts: list[Grid] = field(init=False)

    def __post_init__(self) -> None:
        grid = self.result.grid
        per_column = len(self.rows) * self.stream.rate_hz * grid.step_s
        step = max(1, int(_VALUES_PER_PART / per_column))
        firsts = range(grid.first, grid.stop, step)
        self.parts = [grid.part(first, min(first + step, grid.stop)) for first in firsts]

    def advance(self, near_s: float) -> None:
        part = min(self.parts, key=lambda part: (part.stop_s <= near_s, part.first))
        self.result.paste(envelope(self.stream, self.rows, part))
        self.parts.remove(part)


class BackgroundEnvelopes(EnvelopeCache):
    """`revision` grows whenever there is more to draw. `problem` says why reading failed."""

    def __init__(self) -> None:
        super().__init__()
        self.revision = 0
        self.problem = ""
        self._summaries: dict[str, _Job] = {}
        self._details: dict[str, _Job] = {}
        self._near_s = 0.0
        self._lock = threading.Lock()
        self._working = False

    @property
    def busy(self) -> bool:
        return self._working

    def load(self, recording: Recording) -> None:
        """Drop the last recording's work. The new one's begins with `resume`."""
        streams = [stream for stream in recording.regular_streams if stream.segments]
        streams.sort(key=lambda stream: stream.sample_count * len(stream.channels))
        summaries = {stream.name: _summary_job(stream) for stream in streams if stream.channels}
        with self._lock:
            self._summaries, self._details, self.problem = summaries, {}, ""

    def resume(self) -> None:
        with self._lock:
            if self._working or self._next_job() is None:
                return
            self._working = True
        threading.Thread(target=self._work, daemon=True).start()

    def summary(self, stream: Stream, rows: Sequence[int], grid: Grid) -> Envelope:
        """Blank where the thread has not been yet."""
        job = self._summaries.get(stream.name)
        return job.result.regrid(grid, rows) if job else Envelope.blank(grid, len(rows))

    def envelope(self, stream: Stream, rows: Sequence[int], grid: Grid) -> Envelope:
        summary, detail = self._summaries.get(stream.name), self._details.get(stream.name)
        if summary is None:
            return super().envelope(stream, rows, grid)
        if detail is not None and (detail.result.grid, detail.rows) == (grid, list(rows)):
            if not detail.parts:
                self.keep(stream, rows, detail.result)
            return detail.result
        with self._lock:
            self._details.pop(stream.name, None)
        if self.values_to_read(stream, rows, grid) <= _VALUES_PER_FRAME:
            return self._read_now(stream, rows, grid)
        self._near_s = grid.start_s
        sketch = self.summary(stream, rows, grid)
        if grid.step_s < _FINE_ENOUGH * summary.result.grid.step_s:
            with self._lock:
                self._details[stream.name] = _Job(stream, list(rows), sketch)
        self.resume()
        return sketch

    def _read_now(self, stream: Stream, rows: Sequence[int], grid: Grid) -> Envelope:
        try:
            found = super().envelope(stream, rows, grid)
        except (InputError, OSError) as error:
            self.problem = str(error)
            return Envelope.blank(grid, len(rows))
        self.problem = ""
        return found

    def _next_job(self) -> _Job | None:
        jobs = (*self._details.values(), *self._summaries.values())
        return None if self.problem else next((job for job in jobs if job.parts), None)

    def _work(self) -> None:
        while True:
            with self._lock:
                job = self._next_job()
                if job is None:
                    self._working = False
                    return
            try:
                job.advance(self._near_s)
            except (InputError, OSError) as error:
                if job in (*self._details.values(), *self._summaries.values()):
                    self.problem = str(error)
            self.revision += 1


def _summary_job(stream: Stream) -> _Job:
    step_s = max(stream.stop_s / _SUMMARY_COLUMNS, 1 / stream.rate_hz)
    grid = Grid(0, math.ceil(stream.stop_s / step_s), step_s)
    low, high = np.full((2, len(stream.channels), grid.width), np.nan, np.float32)
    return _Job(stream, list(range(len(stream.channels))), Envelope(grid, low, high))
