"""Placing a journal's streams on the session's time axis, whatever their clocks do."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from affectscope.engine.acquisition.clocks import RESET_S, ClockFit, in_time_order
from affectscope.engine.acquisition.gaps import longest_step_back_s
from affectscope.engine.acquisition.tracking import ReadCounter, SegmentTracker
from affectscope.engine.recording import FloatArray, Segment
from affectscope.engine.sessions.header import StreamHeader
from affectscope.engine.sessions.journal import Block

# No device delivers later than this, so stamps further from their arrival are not LSL's clock.
_LATEST_ARRIVAL_S = 5.0
_LEAP_S = 600.0
_RATE_KNOWN_AFTER_S = 10.0
_WRONG_RATE = 0.05
_LIVE_TAIL_S = 20.0
_LIVE_OFFSETS = 120
_WHOLE_TAIL = 2**20


def in_step(first_s: float, last_s: float, received_s: float) -> bool:
    """Whether samples with these corrected stamps can have arrived when they did."""
    return first_s - _LATEST_ARRIVAL_S <= received_s <= last_s + _LATEST_ARRIVAL_S


@dataclass(eq=False)
class _Era:
    """A stretch of one connection in which no clock jumped.

    `by_arrival` stands in for LSL's offsets where the source stamps with a clock of its own.
    """

    connection: str
    origin: float
    offsets: list[tuple[float, float]]
    by_arrival: ClockFit | None = None
    stamps: list[FloatArray] = field(default_factory=list)
    received: float = 0.0
    first_stamp: float = 0.0
    last_stamp: float = 0.0
    _fit: ClockFit | None = None

    def measured(self, offset: tuple[float, float], *, keep: int | None) -> None:
        self.offsets.append(offset)
        if keep:
            del self.offsets[:-keep]
        self._fit = None

    @property
    def lsl_fit(self) -> ClockFit:
        if self._fit is None:
            self._fit = ClockFit.through(*np.array(self.offsets).T) if self.offsets else ClockFit()
        return self._fit

    def placed(self, part: Segment) -> Segment:
        fit = self.by_arrival or self.lsl_fit
        start_s = fit.correct_one(part.start_s) - self.origin
        return Segment(part.first, part.count, start_s, part.rate_hz / (1 + fit.drift))


class Timeline:
    """One stream's times. With `live`, memory stays flat and old segments are not fitted again."""

    def __init__(
        self, header: StreamHeader, peers: list["Timeline"], counter: ReadCounter | None, live: bool
    ) -> None:
        self.header = header
        self.received = 0.0
        self.rate_hz = header.rate_hz
        self.has_own_clock = False
        self._peers, self._counter, self._live = peers, counter, live
        self._eras: list[_Era] = []
        self._tracker: SegmentTracker | None = None
        self._settled: list[Segment] = []
        self._times_s: FloatArray | None = None

    def feed(self, blocks: list[Block]) -> None:
        def is_news(index: int) -> bool:
            block = blocks[index]
            return block.offset is not None or block.connection != blocks[index - 1].connection

        for first, stop in pairwise([0, *filter(is_news, range(1, len(blocks))), len(blocks)]):
            self._feed_alike(blocks[first:stop])
        self.received, self._times_s = blocks[-1].received, None

    def _feed_alike(self, blocks: list[Block]) -> None:
        head, era = blocks[0], self._eras[-1] if self._eras else None
        if era and era.connection != head.connection:
            era = None
        offsets = era.offsets[-1:] if era else []
        if head.offset_at is not None and head.offset is not None:
            if offsets and abs(head.offset - offsets[-1][1]) > RESET_S:
                era = None
            offsets = [(head.offset_at, head.offset)]
            if era:
                era.measured(offsets[0], keep=_LIVE_OFFSETS if self._live else None)
        stamps = np.frombuffer(b"".join(block.stamps for block in blocks))
        if not np.isfinite(stamps).all():
            stamps = np.where(np.isfinite(stamps), stamps, 0.0)
        jumps = self._jumps(stamps, era, blocks[-1].received)
        for first, stop in pairwise(sorted({0, *jumps, len(stamps)})):
            if era is None or first in jumps:
                era = _Era(head.connection, head.origin, list(offsets))
                self._begin(era, blocks, stamps[first:stop], head.first + first)
            if self._tracker:
                self._tracker.feed(stamps[first:stop])
            else:
                era.stamps.append(stamps[first:stop])
            era.last_stamp, era.received = float(stamps[stop - 1]), blocks[-1].received

    def _jumps(self, stamps: FloatArray, era: _Era | None, received: float) -> set[int]:
        if not self.header.is_regular or self.header.is_replay:
            return set()
        steps_s = np.diff(stamps, prepend=era.last_stamp if era else stamps[0])
        leap_s = _LEAP_S + (received - era.received if era else 0.0)
        jumped = (steps_s < -longest_step_back_s(self.header.rate_hz)) | (steps_s > leap_s)
        return set(np.flatnonzero(jumped).tolist())

    def _begin(self, era: _Era, blocks: list[Block], stamps: FloatArray, first: int) -> None:
        era.first_stamp = float(stamps[0])
        if self.header.is_regular:
            if self._tracker:
                self._settled = list(self.segments(quickly=False))
            block = next(block for block in blocks if block.first + block.size > first)
            last_stamp = float(stamps[: block.first + block.size - first][-1])
            era.by_arrival = self._own_clock(era, last_stamp, block.received)
            self.has_own_clock |= era.by_arrival is not None
            tail = max(64, int(_LIVE_TAIL_S * self.header.rate_hz)) if self._live else _WHOLE_TAIL
            self._tracker = SegmentTracker(self.header.rate_hz, first, tail, self._counter)
            self._eras.clear()
        self._eras.append(era)

    def _own_clock(self, era: _Era, last_stamp: float, received: float) -> ClockFit | None:
        """None where LSL's offsets put the era in a possible place."""
        first_s, last_s = map(era.lsl_fit.correct_one, (era.first_stamp, last_stamp))
        end_s = self._settled[-1].stop_s if self._settled else -np.inf
        follows = first_s - era.origin > end_s - RESET_S
        if follows and (self.header.is_replay or in_step(first_s, last_s, received)):
            return None
        for other in self._own_clocks_of_host() if not self._settled else ():
            if in_step(other.first_stamp, other.last_stamp, era.first_stamp):
                return other.by_arrival
        return ClockFit(offset_s=received - last_stamp)

    def _own_clocks_of_host(self) -> list[_Era]:
        peers = (peer for peer in self._peers if peer._tracker and peer is not self)
        eras = (peer._eras[-1] for peer in peers if peer.header.host == self.header.host)
        return [era for era in eras if era.by_arrival]

    def segments(self, *, quickly: bool) -> tuple[Segment, ...]:
        """A regular stream's segments."""
        if self._tracker is None:
            return ()
        unsettled = self._tracker.unsettled(quickly=quickly)
        if self._tracker.settled:
            self._settled += self._placed(self._tracker.settled)
            self._tracker.settled.clear()
        segments = (*self._settled, *self._placed(unsettled))
        self._check_rate(max(segments[-20:], key=lambda part: part.count))
        return segments

    def _check_rate(self, part: Segment) -> None:
        """Features trust a stream's rate, so a plainly wrong one gives way to the true one."""
        is_long = part.count > 100 and part.count / part.rate_hz > _RATE_KNOWN_AFTER_S
        if is_long and abs(part.rate_hz / self.rate_hz - 1) > _WRONG_RATE:
            self.rate_hz = float(f"{part.rate_hz:.3g}")

    def _placed(self, parts: list[Segment]) -> tuple[Segment, ...]:
        before = self._settled[-1:]
        return in_time_order([*before, *map(self._eras[-1].placed, parts)])[len(before) :]

    def times_s(self, end_s: float) -> FloatArray:
        """An irregular stream's times, in a session whose signals reach `end_s`."""
        if self._times_s is None or self.has_own_clock:
            self.has_own_clock = False
            runs = [self._event_times_s(era, end_s) for era in self._eras]
            self._times_s = np.concatenate([np.empty(0), *runs])
        return self._times_s

    def _event_times_s(self, era: _Era, end_s: float) -> FloatArray:
        """Events may be stamped well before they are sent, so one inside the session will do."""
        era.stamps = [stamps := np.concatenate(era.stamps)]
        latest_s = max(end_s, era.received - era.origin) + _LATEST_ARRIVAL_S
        for fit in (era.lsl_fit, *(other.by_arrival for other in self._own_clocks_of_host())):
            times_s = (fit or era.lsl_fit).correct(stamps) - era.origin
            inside = (times_s > -_LATEST_ARRIVAL_S) & (times_s < latest_s)
            if self.header.is_replay or inside.any():
                return times_s
        self.has_own_clock = True
        return stamps + (era.received - era.last_stamp - era.origin)
