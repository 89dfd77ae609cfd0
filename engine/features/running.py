"""Runs one processor on one window, and puts what it found on the recording's time axis."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat

import numpy as np

from affectscope.engine.features import checks
from affectscope.engine.features.contract import (
    SIGNAL_UNIT,
    BoolArray,
    Detections,
    Level,
    Missing,
    Verdict,
    Window,
)
from affectscope.engine.features.result import Event, Trace
from affectscope.engine.features.selection import Assignment
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.windows import Cut, make_window
from affectscope.engine.recording import EventCorrection, Excerpt, FloatArray, Stream

# A correction made on one view of the signal must find its event in a window cut elsewhere.
_SAME_EVENT_S = {"beat": 0.1, "blink": 0.15}
_SAME_SLOW_EVENT_S = 0.5
_VOUCHED_S = 1.5
_LEAST_SPAN_S = 0.45


@dataclass(frozen=True)
class Clock:
    """From a window's seconds, counted at the nominal rate, to the recording's."""

    start_s: float
    stretch: float

    @classmethod
    def of(cls, stream: Stream, excerpt: Excerpt, working_hz: float) -> "Clock":
        first, _, offset = excerpt.ranges[0]
        segment = next(s for s in stream.segments if s.first <= first < s.first + s.count)
        covered = stream.rate_hz / working_hz
        place = first - segment.first - offset + (covered - 1) / 2
        return cls(segment.start_s + place / segment.rate_hz, stream.rate_hz / segment.rate_hz)


@dataclass(frozen=True, eq=False)
class Detected:
    """A window and its detections, with the user's corrections applied."""

    assignment: Assignment
    window: Window
    found: Detections
    clock: Clock

    @property
    def valid(self) -> BoolArray:
        narrowed = self.found.valid
        return self.window.valid if narrowed is None else self.window.valid & narrowed

    def events(self) -> list[Event]:
        """Those in the measured span."""
        window, clock, channel = self.window, self.clock, self.assignment.refs[0]
        events: list[Event] = []
        for kind, times_s in self.found.events.items():
            described = self.assignment.processor.describe_events(window, self.found, kind)
            inside = window.holds(times_s)
            placed = (clock.start_s + times_s[inside] * clock.stretch).tolist()
            rows = zip(*(column[inside].tolist() for column in described.values()), strict=True)
            details = [dict(zip(described, row, strict=True)) for row in rows]
            events += map(Event, placed, repeat(channel), repeat(kind), details or repeat({}))
        return events

    def traces(self) -> Iterator[Trace]:
        window, refs = self.window, self.assignment.refs
        rate_hz = window.rate_hz / self.clock.stretch
        for name, trace in self.found.traces.items():
            rows = np.where(window.valid, trace, np.nan)
            for ref, channel, row in zip(refs, window.channels, rows, strict=True):
                yield Trace(ref, name, self.clock.start_s, rate_hz, row, channel.unit)


@dataclass(frozen=True, eq=False)
class Outcome:
    """Without `values`, `reason` says why the whole assignment gave no features."""

    verdicts: Sequence[Verdict]
    usable: float = 0.0
    detected: Detected | None = None
    values: list[float] | None = None
    reasons: dict[str, str] = field(default_factory=dict)
    reason: str = ""


def refusal(assignment: Assignment, verdict: Verdict) -> Outcome:
    return Outcome([verdict] * len(assignment.rows), reason=verdict.reason)


def detect(
    assignment: Assignment,
    cut: Cut,
    settings: ProcessingSettings,
    corrections: Sequence[EventCorrection],
) -> Outcome:
    """Everything up to `measure`."""
    if verdict := _unfit(assignment, cut):
        return refusal(assignment, verdict)
    window = make_window(assignment, cut, settings)
    if np.count_nonzero(window.valid) < window.rate_hz and window.verdicts[0].level is Level.BAD:
        return Outcome(window.verdicts, reason=window.verdicts[0].reason)
    found = assignment.processor.detect(window)
    own = (
        (found.quality,) * len(window.channels)
        if isinstance(found.quality, Verdict)
        else found.quality
    )
    verdicts = [shared.or_worse(one) for shared, one in zip(window.verdicts, own, strict=True)]
    clock = Clock.of(assignment.stream, cut.excerpt, window.rate_hz)
    mine = [fix for fix in corrections if fix.channel == assignment.refs[0]]
    if found.events:
        found = _corrected(window, found, clock, mine)
    detected = Detected(assignment, window, found, clock)
    good = np.array([verdict.level is not Level.BAD for verdict in verdicts])
    spanned = detected.valid[:, window.span]
    usable = int(np.count_nonzero(spanned if good.all() else spanned[good])) / max(1, spanned.size)
    return Outcome(verdicts, usable, detected, reason="" if good.any() else verdicts[0].reason)


def _unfit(assignment: Assignment, cut: Cut) -> Verdict | None:
    processor, rate_hz = assignment.processor, assignment.stream.rate_hz
    if rate_hz < processor.lowest_rate_hz:
        needed = f"{rate_hz:g} Hz, where {processor.lowest_rate_hz:g} Hz is needed"
        return Verdict(Level.BAD, f"Sampled too slowly: {needed}")
    if not cut.excerpt.ranges:
        return checks.NO_DATA
    if cut.excerpt.length < max(3, int(processor.shortest_s * rate_hz) - 1):
        needed = f"{cut.duration_s:.3g} s, where {processor.shortest_s:g} s is needed"
        return Verdict(Level.WARNING, f"Window too short: {needed}")
    return None


def _corrected(
    window: Window, found: Detections, clock: Clock, corrections: Sequence[EventCorrection]
) -> Detections:
    """Drop events in what was left out, then remove and add the user's."""
    events: dict[str, FloatArray] = {}
    valid = found.valid
    for kind, times_s in found.events.items():
        times_s = np.asarray(times_s, dtype=float)
        reach_s = _SAME_EVENT_S.get(kind, _SAME_SLOW_EVENT_S)
        for fix in sorted(corrections, key=lambda fix: fix.added):
            time_s = (fix.time_s - clock.start_s) / clock.stretch
            if fix.kind != kind or not 0 <= time_s < window.samples.shape[1] / window.rate_hz:
                continue
            times_s = times_s[np.abs(times_s - time_s) > reach_s]
            if fix.added:
                times_s = np.sort(np.append(times_s, time_s))
            if valid is not None:
                # Whoever corrected an event has looked at its neighbours.
                first, stop = window.index_of(time_s + np.array([-_VOUCHED_S, _VOUCHED_S]))
                valid = valid.copy()
                valid[..., first:stop] = True
        events[kind] = times_s[window.valid[0, window.index_of(times_s)]]
    return replace(found, events=events, valid=valid)


def measure(outcome: Outcome) -> Outcome:
    """Add the features, each finite or NaN with a reason, in the assignment's order."""
    if outcome.reason or outcome.detected is None:
        return outcome
    detected = outcome.detected
    assignment, declared = detected.assignment, detected.assignment.features
    if (
        detected.window.valid[:, detected.window.span].any(axis=0).sum() / detected.window.rate_hz
        < _LEAST_SPAN_S
    ):
        return replace(outcome, reason=f"Needs {_LEAST_SPAN_S:g} s of usable signal to measure")
    measured = assignment.processor.measure(detected.window, detected.found)
    if stray := measured.keys() - declared.keys():
        raise ValueError(f"measure gave {', '.join(sorted(stray))}, which it does not declare")
    if detected.window.verdicts == (checks.PARTLY_CLIPPED,):
        sized = [key for key, feature in declared.items() if SIGNAL_UNIT in feature.unit]
        measured = measured | dict.fromkeys(sized, Missing(checks.PARTLY_CLIPPED.reason))
    given = list(map(measured.get, declared, repeat(math.nan)))
    values, reasons = np.fromiter(given, float, len(given)), {}
    lacking = np.flatnonzero(~np.isfinite(values))
    for place in lacking.tolist():
        why = given[place]
        reason = why.reason if isinstance(why, Missing) else "Not defined for this signal"
        reasons[assignment.feature_names[place]] = reason
    values[lacking] = np.nan
    return replace(outcome, values=values.tolist(), reasons=reasons)
