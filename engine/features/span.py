"""Analyses a span of a recording. Live read-outs, estimates and tables all come through here."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from enum import Flag, auto
from functools import cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.features import exclusions, running
from affectscope.engine.features.catalogue import unit_text
from affectscope.engine.features.contract import Level, Verdict
from affectscope.engine.features.cross import cross_features
from affectscope.engine.features.registry import installed, processors
from affectscope.engine.features.result import InputInfo, Reading, SpanResult
from affectscope.engine.features.running import Outcome
from affectscope.engine.features.selection import Assignment, assign, input_info
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.windows import Cut
from affectscope.engine.recording import AnnotationKind, Excerpt, Recording

MAX_SPAN_SAMPLES = 200_000_000
_Span = tuple[float, float]


class Wanted(Flag):
    """What to fill in, beside the verdicts. With events alone, warnings may be missing."""

    FEATURES = auto()
    EVENTS = auto()
    TRACES = auto()
    ALL = FEATURES | EVENTS | TRACES


class _Watch(NamedTuple):
    switched_off: Collection[str] = ()
    on_processor: Callable[[str], None] = lambda name: None
    on_failure: Callable[[str, str], None] = lambda name, message: None


_UNWATCHED = _Watch()
_WATCH = ContextVar("watch", default=_UNWATCHED)


@contextmanager
def supervised(
    switched_off: Collection[str],
    on_processor: Callable[[str], None],
    on_failure: Callable[[str, str], None],
) -> Iterator[None]:
    """Within the block, hear which processor runs ("" for none) and which fail, and skip some."""
    token = _WATCH.set(_Watch(switched_off, on_processor, on_failure))
    try:
        yield
    finally:
        _WATCH.reset(token)


def analyse_span(
    recording: Recording,
    start_s: float,
    stop_s: float,
    settings: ProcessingSettings | None = None,
    *,
    excerpts: Mapping[str, Excerpt] | None = None,
    signals: Collection[str] | None = None,
    keep_traces: bool = True,
) -> SpanResult:
    """Features, verdicts, events and traces of one span.

    Given an earlier result's `excerpts`, it reads those very samples, whatever the clocks now say.
    """
    analyser = Analyser(recording, settings, signals=signals)
    wanted = Wanted.ALL if keep_traces else Wanted.FEATURES | Wanted.EVENTS
    return analyser.analyse(start_s, stop_s, excerpts=excerpts, wanted=wanted)


def describe_inputs(
    recording: Recording, settings: ProcessingSettings | None = None
) -> dict[str, InputInfo]:
    """What each signal's features would come from. It reads no samples."""
    return Analyser(recording, settings).inputs


class Analyser:
    """The processors and channels of one recording, worked out once for many spans."""

    def __init__(
        self,
        recording: Recording,
        settings: ProcessingSettings | None = None,
        *,
        signals: Collection[str] | None = None,
        spares: bool = True,
    ) -> None:
        self.recording = recording
        self.settings = settings or ProcessingSettings()
        self.assignments: list[Assignment] = []
        self.inputs: dict[str, InputInfo] = {}
        self._failures = {
            name: why
            for name, why in installed().broken.items()
            if name not in self.settings.disabled
        }
        for name, processor in processors(self.settings).items():
            if signals is None or processor.signal in signals:
                try:
                    own = list(assign(recording, name, processor, self.settings))
                    if measured := [each for each in own if not each.spare and each.feature_names]:
                        self.inputs.setdefault(str(processor.signal), input_info(measured))
                except Exception as error:
                    self._failures[name] = _failure(error)
                else:
                    self.assignments += own if spares else measured
        self._sensors = exclusions.accelerometers(recording)
        self._bad = [note for note in recording.annotations if note.kind is AnnotationKind.BAD]
        _keep_freed_memory()

    def analyse(
        self,
        start_s: float,
        stop_s: float,
        *,
        measured: Mapping[str, _Span] | None = None,
        lead_s: float = 0.0,
        excerpts: Mapping[str, Excerpt] | None = None,
        wanted: Wanted = Wanted.ALL,
    ) -> SpanResult:
        """Detect from `start_s` to `stop_s`, and measure there too.

        For a trial that begins `lead_s` into that time, `measured` gives each signal's own span.
        """
        if not (math.isfinite(start_s) and math.isfinite(stop_s) and start_s <= stop_s):
            raise InputError(f"{start_s:g} to {stop_s:g} s is not a span of time.")
        if excerpts is None:
            streams = dict.fromkeys([*(each.stream for each in self.assignments), *self._sensors])
            excerpts = {stream.name: stream.locate(start_s, stop_s) for stream in streams}
        count = sum(
            len(e.rows) * x.length for e in self.assignments if (x := excerpts.get(e.stream.name))
        )
        if count > MAX_SPAN_SAMPLES:
            raise InputError(
                f"{self.recording.path}: a span of {stop_s - start_s:,.0f} s holds over "
                f"{MAX_SPAN_SAMPLES:,} samples. Cut it into windows, as with --window 60."
            )
        result = SpanResult(
            inputs=dict(self.inputs), excerpts=dict(excerpts), failures=dict(self._failures)
        )
        marked = exclusions.marked_bad(self._bad, start_s, stop_s)
        moved = exclusions.movement(self._sensors, excerpts, self.settings.movement_g)
        outcomes, watch = {}, _WATCH.get()
        for each in self.assignments:
            if each.stream.name not in excerpts:
                continue
            signal = each.processor.signal
            first_s, last_s = (measured or {}).get(signal, (start_s, stop_s))
            left_out = marked + moved if signal in self.settings.movement_signals else marked
            span_s = (first_s - start_s, last_s - start_s)
            excerpt, events_only = excerpts[each.stream.name], wanted is Wanted.EVENTS
            cut = Cut(excerpt, stop_s - start_s, span_s, lead_s, left_out, events_only)
            watch.on_processor(each.name)
            outcome = self._run(each, cut, result, wanted)
            result.verdicts.update(zip(each.refs, outcome.verdicts, strict=True))
            if not each.spare:
                outcomes[each] = outcome
        watch.on_processor("")
        for name, message in result.failures.items():
            watch.on_failure(name, message)
        if Wanted.FEATURES in wanted:
            _gather(outcomes, result)
        result.events.sort(key=attrgetter("time_s"))
        return result

    def _run(self, each: Assignment, cut: Cut, result: SpanResult, wanted: Wanted) -> Outcome:
        """A plugin that raises costs its own features only. A file that fails is not its fault."""
        if each.name in _WATCH.get().switched_off:
            reason = f"The {each.name} processor was switched off, because it hung or crashed"
            return running.refusal(each, Verdict(Level.WARNING, reason))
        try:
            outcome = running.detect(each, cut, self.settings, self.recording.corrections)
            if outcome.detected is None:
                return outcome
            if Wanted.EVENTS in wanted:
                result.events.extend(outcome.detected.events())
            if Wanted.TRACES in wanted:
                result.traces.extend(outcome.detected.traces())
            return (
                running.measure(outcome)
                if Wanted.FEATURES in wanted and not each.spare
                else outcome
            )
        except (InputError, OSError, MemoryError):
            raise
        except Exception as error:
            result.failures[each.name] = _failure(error)
            reason = f"The {each.name} processor {result.failures[each.name]}"
            return running.refusal(each, Verdict(Level.WARNING, reason))


@cache
def _keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it stops handing smaller ones back to the system.

    Faulting the same few megabytes in again for every window costs a fifth of the time.
    """
    np.empty(30 << 20, np.uint8)


def _failure(error: Exception) -> str:
    return f"failed ({type(error).__name__}: {error})"


def _gather(outcomes: dict[Assignment, Outcome], result: SpanResult) -> None:
    """Where processors share features, the one that is preferred and could measure gives them."""
    ranked = sorted(
        outcomes, key=lambda one: (outcomes[one].values is None, -one.processor.priority)
    )
    givers: dict[str, list[Assignment]] = {}
    for each in ranked:
        givers.setdefault(each.prefix, []).append(each)
    for sharing in (givers[prefix] for prefix in dict.fromkeys(each.prefix for each in outcomes)):
        _add_features(sharing, outcomes, result)
    shares: dict[str, list[float]] = {}
    for each, outcome in outcomes.items():
        shares.setdefault(str(each.processor.signal), []).append(outcome.usable)
    result.usable.update({signal: sum(own) / len(own) for signal, own in shares.items()})
    values, reasons = cross_features(
        {first: outcomes[first] for first, *_ in givers.values()}, result.features
    )
    result.features.update(values)
    result.reasons.update(reasons)
    _add_readouts(list(outcomes), givers, result)


def _add_features(
    sharing: list[Assignment], outcomes: dict[Assignment, Outcome], result: SpanResult
) -> None:
    if len(sharing) > 1:
        # Names keep one order, whichever processor gives their values.
        for each in (each for each in outcomes if each in sharing):
            result.features.update(dict.fromkeys(each.feature_names, math.nan))
    for each in reversed(sharing):
        outcome, names = outcomes[each], each.feature_names
        if len(sharing) > 1:
            for name in names:
                result.reasons.pop(name, None)
        if outcome.values is None:
            result.features.update(dict.fromkeys(names, math.nan))
            result.reasons.update(dict.fromkeys(names, outcome.reason))
            continue
        result.features.update(zip(names, outcome.values, strict=True))
        result.reasons.update(outcome.reasons)
        assert outcome.detected is not None
        found, modality = outcome.detected.found, each.processor.modality
        result.methods.update({modality: found.method} if found.method else {})
        result.diagnostics.update({f"{modality}_{k}": v for k, v in found.diagnostics.items()})


def _add_readouts(
    assignments: list[Assignment], givers: dict[str, list[Assignment]], result: SpanResult
) -> None:
    readings: dict[str, Reading] = {}
    for each in assignments:
        for readout in each.processor.readouts:
            name = each.prefix + readout.feature
            if readout.feature not in each.features or each.site in readout.without:
                continue
            giver = next(one for one in givers[each.prefix] if readout.feature in one.features)
            reading = Reading(
                signal=str(giver.processor.signal),
                title=readout.title,
                value=result.features[name],
                unit=unit_text(giver.features[readout.feature].unit, giver.channels[0].unit),
                decimals=readout.decimals,
                reason=result.reasons.get(name, ""),
                feature=name,
            )
            if each.site:
                reading = replace(reading, title=f"{readout.title}, {each.site}")
            readings[name] = reading
    result.readouts.extend(readings.values())
