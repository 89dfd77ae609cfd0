"""Cuts a recording into the spans that a table needs, and measures each of them once."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.features.result import InputInfo, SpanResult
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.span import Analyser, Wanted
from affectscope.engine.recording import Baseline, FloatArray, Recording, Trial

WINDOW_LIMITS_S = (1.0, 86_400.0)
# How far back a row's past reaches.
_PAST_S = 600.0
# What a short trial is given on either side, so that a response can be followed to its peak.
_CONTEXT_S = 6.0
_SHORTEST_BASELINE_WINDOW_S = 3.0
# A trial that a clock fit has made a little short still holds its last window.
_SLACK_S = 0.005


class Span(NamedTuple):
    """`evoked` marks a short trial, which is measured in the response windows."""

    onset_s: float
    duration_s: float
    evoked: bool = False


@dataclass(frozen=True, eq=False)
class Measurement:
    """A span's features, and the columns that say how far to trust them."""

    span: Span
    names: tuple[str, ...]
    values: FloatArray
    notes: dict[str, str | float]
    failures: dict[str, str]


@dataclass(frozen=True, eq=False)
class Row:
    """`baseline` is a key of the recording's `baselines`, or empty."""

    number: int
    trial: Trial
    measurement: Measurement
    time_known: bool
    baseline: str


@dataclass(eq=False)
class Measured:
    """All that a table holds of one recording. `past` has the windows between its rows."""

    file: str
    participant: str
    simulated: bool
    format: str
    notices: tuple[str, ...]
    inputs: dict[str, InputInfo]
    rows: list[Row] = field(default_factory=list)
    baselines: dict[str, list[Measurement]] = field(default_factory=dict)
    past: list[Measurement] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class Gauge:
    """Measures spans of one recording. `known` holds those measured before, in any run."""

    def __init__(
        self,
        recording: Recording,
        settings: ProcessingSettings | None,
        known: dict[Span, Measurement] | None = None,
    ) -> None:
        self.recording = recording
        self.analyser = Analyser(recording, settings, spares=False)
        self.known = {} if known is None else known
        self._names: tuple[str, ...] = ()

    def measure(self, span: Span) -> Measurement:
        if span not in self.known or self.known[span].failures:
            result = self.analyse(span)
            # Every row shares one tuple of names, in memory and in the cache.
            self._names = self._names if (names := tuple(result.features)) == self._names else names
            values = np.fromiter(result.features.values(), float, len(names))
            self.known[span] = Measurement(
                span, self._names, values, _notes(result), result.failures
            )
        return self.known[span]

    def analyse(self, span: Span) -> SpanResult:
        start_s, stop_s = span.onset_s, span.onset_s + span.duration_s
        if not span.evoked:
            return self.analyser.analyse(start_s, stop_s, wanted=Wanted.FEATURES)
        windows_s = self.analyser.settings.response_windows_s
        measured = {
            signal: (start_s + first_s, max(start_s + last_s, stop_s))
            for signal in self.analyser.inputs
            for first_s, last_s in [windows_s.get(signal, (0.0, 0.0))]
        }
        earliest_s, latest_s = _run_around(self.recording, start_s + span.duration_s / 2)[:2]
        wanted = [start_s, stop_s, *(edge_s for edges in measured.values() for edge_s in edges)]
        first_s = min(start_s, max(earliest_s, min(wanted) - _CONTEXT_S))
        last_s = max(stop_s, min(latest_s, max(wanted) + _CONTEXT_S))
        return self.analyser.analyse(
            first_s,
            last_s,
            measured=measured,
            lead_s=start_s - first_s,
            wanted=Wanted.FEATURES,
        )


def _notes(result: SpanResult) -> dict[str, str | float]:
    causes = dict.fromkeys((name[: name.index(".")], why) for name, why in result.reasons.items())
    return {
        **{f"usable_{signal}": share for signal, share in result.usable.items()},
        **{f"method_{modality}": method for modality, method in result.methods.items()},
        **{f"check_{name}": value for name, value in result.diagnostics.items()},
        "missing": " | ".join(f"{modality}: {why}" for modality, why in causes),
    }


def runs_of(recording: Recording) -> list[tuple[float, float, bool]]:
    """The stretches within which earlier means before, and whether their true time is known."""
    streams = [stream for stream in recording.regular_streams if stream.segments]
    if not streams or all(segment.time_known for segment in streams[0].segments):
        return [(0.0, recording.duration_s, True)]
    return [(part.start_s, part.stop_s, part.time_known) for part in streams[0].segments]


def _run_around(recording: Recording, time_s: float) -> tuple[float, float, bool]:
    runs = runs_of(recording)
    return next((run for run in runs if time_s < run[1]), runs[-1])


def check_window(window_s: float | None) -> None:
    if window_s is not None and not WINDOW_LIMITS_S[0] <= window_s <= WINDOW_LIMITS_S[1]:
        raise InputError(
            "A window lasts from {:g} to {:,.0f} s, not {:g}.".format(*WINDOW_LIMITS_S, window_s)
        )


def _windows(onset_s: float, duration_s: float, window_s: float) -> list[Span]:
    count = int((duration_s + _SLACK_S) / window_s)
    return [Span(round(onset_s + step * window_s, 9), window_s) for step in range(count)]


def _baseline_spans(baseline: Baseline, window_s: float) -> list[Span]:
    whole = [Span(baseline.onset_s, baseline.duration_s)]
    return _windows(baseline.onset_s, baseline.duration_s, window_s) or whole


def baseline_features(
    recording: Recording,
    start_s: float,
    stop_s: float,
    window_s: float,
    settings: ProcessingSettings | None = None,
) -> list[dict[str, float]]:
    """The features of each window of a baseline, just as a table measures them."""
    gauge = Gauge(recording, settings)
    measured = map(gauge.measure, _baseline_spans(Baseline(start_s, stop_s - start_s), window_s))
    return [dict(zip(each.names, each.values.tolist(), strict=True)) for each in measured]


class Gauges:
    """The gauge of a recording, and of each other file that holds one of its baselines."""

    def __init__(self, recording: Recording, settings: ProcessingSettings) -> None:
        self.settings = settings
        self.own = self.gauge_for(recording)
        self._others: dict[Path, Gauge] = {}

    def gauge_for(self, recording: Recording) -> Gauge:
        return Gauge(recording, self.settings)

    def open(self, path: Path) -> Recording:
        from affectscope.engine.readers import read

        return read(path)

    def of(self, path: Path | None) -> Gauge:
        if path is None or path == self.own.recording.path:
            return self.own
        if path not in self._others:
            self._others[path] = self.gauge_for(self.open(path))
        return self._others[path]


def measure_recording(gauges: Gauges, window_s: float | None) -> Measured:
    """A row for each trial, or each window of it. Without trials, the recording is one."""
    gauge, recording = gauges.own, gauges.own.recording
    file = str(recording.path or recording.participant)
    if not gauge.analyser.inputs:
        raise InputError(
            f"{file} has no channel that a processor can analyse. Say what its channels hold, "
            "as in --channel EDA=gsr:uS, and check the channels that the settings choose."
        )
    inputs = gauge.analyser.inputs
    measured = Measured(
        file,
        recording.participant,
        recording.simulated,
        recording.format,
        recording.notices,
        inputs,
    )
    listed = [trial for trial in recording.trials if not trial.is_baseline]
    whole = [Trial(recording.participant, a, b - a) for a, b, _ in runs_of(recording)]
    for number, trial in enumerate(listed or whole, start=1):
        # A little of a trial may be missing at the end; far more is a slip in its times.
        if trial.onset_s >= recording.duration_s or trial.stop_s > 2 * recording.duration_s + 60:
            measured.problems.append(
                f"{file}: trial {number} runs from {trial.onset_s:g} to {trial.stop_s:g} s, but "
                f"the recording ends at {recording.duration_s:g} s. It was left out."
            )
            continue
        evoked = bool(listed) and trial.duration_s < gauges.settings.short_trial_s
        spans = [Span(trial.onset_s, trial.duration_s, evoked)]
        if window_s and not (spans := _windows(trial.onset_s, trial.duration_s, window_s)):
            measured.problems.append(
                f"{file}: trial {number} lasts {trial.duration_s:g} s, less than a window."
            )
            continue
        length_s = window_s or max(round(trial.duration_s), _SHORTEST_BASELINE_WINDOW_S)
        key = _add_baseline(measured, gauges, trial.baseline or recording.baseline, length_s)
        known = _run_around(recording, trial.onset_s + trial.duration_s / 2)[2]
        measured.rows += [Row(number, trial, gauge.measure(span), known, key) for span in spans]
    if window_s:
        measured.past = list(map(gauge.measure, _past_spans(recording, measured.rows, window_s)))
    failures = {
        name: why for row in measured.rows for name, why in row.measurement.failures.items()
    }
    measured.problems += [f"{file}: the {name} processor {why}." for name, why in failures.items()]
    return measured


def _add_baseline(
    measured: Measured, gauges: Gauges, baseline: Baseline | None, window_s: float
) -> str:
    if baseline is None:
        return ""
    window_s = min(window_s, baseline.duration_s)
    place = f"{baseline.path or measured.file} from {baseline.onset_s:g} to {baseline.stop_s:g} s"
    key = f"{measured.participant}: {place}, in windows of {window_s:g} s"
    if key not in measured.baselines:
        try:
            gauge = gauges.of(baseline.path)
            if baseline.onset_s >= (end_s := gauge.recording.duration_s) or window_s <= 0:
                raise InputError("it holds no samples.")
            if clash := _unit_clash(gauge.analyser.inputs, measured.inputs):
                raise InputError(f"its {clash} is in another unit.")
            held = replace(baseline, duration_s=min(baseline.duration_s, end_s - baseline.onset_s))
            measured.baselines[key] = list(map(gauge.measure, _baseline_spans(held, window_s)))
        except (InputError, OSError) as error:
            measured.baselines[key] = []
            measured.problems.append(
                f"{measured.file} goes without its baseline in {place}: {error}"
            )
    return key if measured.baselines[key] else ""


def _unit_clash(one: dict[str, InputInfo], other: dict[str, InputInfo]) -> str:
    return next((s for s in one if s in other and one[s].unit != other[s].unit), "")


def _past_spans(recording: Recording, rows: list[Row], window_s: float) -> Iterator[Span]:
    """Windows over the baselines and, backwards from each, over the time that no row covers."""
    covered = {row.measurement.span for row in rows if row.time_known}
    last_s = max((span.onset_s for span in covered), default=0.0)
    for trial in recording.trials:
        if trial.is_baseline and not trial.exclusion and trial.onset_s < last_s:
            own = _windows(trial.onset_s, min(trial.duration_s, last_s - trial.onset_s), window_s)
            yield from (span for span in own if span not in covered)
            covered.update(own)
    reached_s = 0.0
    for span in sorted(covered):
        free_s = min(span.onset_s - reached_s, _PAST_S) // window_s * window_s
        yield from _windows(span.onset_s - free_s, free_s, window_s)
        reached_s = max(reached_s, span.onset_s + window_s)
