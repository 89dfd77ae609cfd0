"""Estimates from a recording's trailing window, live or from a file. TensorFlow is not loaded."""

import math
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.features.result import SpanResult
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.learning.litert import litert_runner
from affectscope.engine.learning.matching import match_signals, sentences, shortfall
from affectscope.engine.learning.memory import NOTHING, Context, Past
from affectscope.engine.learning.model_file import Model
from affectscope.engine.learning.reading import Reader
from affectscope.engine.learning.recipes import Reference
from affectscope.engine.learning.reference import LEAST_RECENT_WINDOWS
from affectscope.engine.learning.shares import explain
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.readers import ReadOptions
from affectscope.engine.recording import Baseline, Estimate, FloatArray, Recording

MOST_ESTIMATES = 1_000_000
_SLACK_S = 1e-6


class _NoEstimateError(Exception):
    """Carries the reason."""


class Estimator:
    """Keep one for a session: it remembers the baseline and the windows that it has measured.

    Without a `baseline`, the recording's own is used. A model that did not beat chance gives its
    verdict as the reason, unless `show_anyway`. `settings` are the lab's own; see `match_signals`.
    """

    def __init__(
        self,
        model: Model,
        baseline: Baseline | None = None,
        *,
        show_anyway: bool = False,
        settings: ProcessingSettings | None = None,
        baseline_options: ReadOptions | None = None,
    ) -> None:
        self.model = model
        self._baseline = baseline
        self._baseline_options = baseline_options or ReadOptions()
        self._show_anyway = show_anyway
        self._settings = settings
        self._runner = litert_runner(model)
        self._past = Past(model.card.window_s)
        self._reader: Reader | None = None
        self._measured_baseline: tuple[object, FloatArray] | None = None

    def estimate(self, recording: Recording, time_s: float) -> Estimate:
        """For the window that ends at `time_s`. No later sample is read."""
        try:
            reader = self._reader_for(recording)
            since_s = self._signal_since_s(reader, time_s)
            result = reader.analyse(time_s)
            values, dropped = reader.screened(result)
            if reason := shortfall(self.model.card, dropped):
                raise _NoEstimateError(reason)
            context = self._context(reader, values, time_s, since_s)
            return self._answer(reader, result, context, time_s)
        except _NoEstimateError as refusal:
            return Estimate(time_s, self.model.name, reason=str(refusal))

    def recompute(self, recording: Recording, estimate: Estimate) -> Estimate:
        """From the very samples, channels and reference that `estimate` names."""
        if "context" not in estimate.state:
            return self.estimate(recording, estimate.time_s)
        if estimate.state["model"] != self.model.fingerprint:
            raise InputError(f"This estimate came from another model than this {self.model.name}.")
        own = ProcessingSettings.model_validate(estimate.state["settings"])
        used = tuple(stream for stream in recording.streams if stream.name in estimate.excerpts)
        reader = Reader(self.model, replace(recording, streams=used), own)
        result = reader.analyse(estimate.time_s, estimate.excerpts)
        try:
            context = Context.from_json(estimate.state["context"])
            return self._answer(reader, result, context, estimate.time_s)
        except _NoEstimateError as refusal:
            return Estimate(estimate.time_s, self.model.name, reason=str(refusal))

    def _reader_for(self, recording: Recording) -> Reader:
        if self._reader is None or self._reader.recording is not recording:
            self._reader = Reader(self.model, recording, self._settings)
        if self._reader.match.refusal:
            raise _NoEstimateError(self._reader.match.refusal)
        if not (self.model.card.above_chance or self._show_anyway):
            raise _NoEstimateError(self.model.card.validation.verdict)
        return self._reader

    def _signal_since_s(self, reader: Reader, time_s: float) -> float:
        since_s = reader.signal_since_s(time_s)
        if (lacking_s := since_s + self.model.card.window_s - time_s) > _SLACK_S:
            raise _NoEstimateError(
                f"The model's {self.model.card.window_s:g} s window is not full yet: "
                f"{math.ceil(lacking_s)} s to go."
            )
        return since_s

    def _context(
        self, reader: Reader, values: FloatArray, time_s: float, since_s: float
    ) -> Context:
        reference, needed = self.model.card.reference, self.model.predictor.steps - 1
        most = sys.maxsize if reference is Reference.RECENT else needed
        windows = self._past.windows(time_s, since_s, most, reader.values_at)
        # At the start, the earliest window stands in for those before it, as it does in training.
        padded = [windows[0] if windows else values] * needed + windows
        earlier = np.array(padded[-needed:]) if needed else NOTHING
        if reference is Reference.BASELINE:
            return Context(earlier, self._baseline_values(reader, time_s), NOTHING)
        if reference is Reference.NONE:
            return Context(earlier, NOTHING, NOTHING)
        if len(windows) < LEAST_RECENT_WINDOWS:
            needs_s = (LEAST_RECENT_WINDOWS + 1) * self.model.card.window_s
            raise _NoEstimateError(
                "The model compares each window with the person's recent past, "
                f"and needs about {needs_s:g} s of signal first."
            )
        return Context(earlier, *self._past.level(windows, values))

    def _baseline_values(self, reader: Reader, time_s: float) -> FloatArray:
        baseline = self._baseline or _own_baseline(reader.recording, time_s)
        if baseline is None:
            raise _NoEstimateError("The model needs this person's baseline, and there is none yet.")
        if baseline.path is None and baseline.stop_s > time_s + _SLACK_S:
            raise _NoEstimateError("The model needs this person's baseline, which is not over yet.")
        key = (baseline, tuple(reader.match.sources))
        if self._measured_baseline is None or self._measured_baseline[0] != key:
            self._measured_baseline = (
                key,
                reader.baseline_values(baseline, self._baseline_options),
            )
        return self._measured_baseline[1]

    def _answer(
        self, reader: Reader, result: SpanResult, context: Context, time_s: float
    ) -> Estimate:
        card = self.model.card
        values, dropped = reader.screened(result)
        related = context.relate(values)
        lacking = "baseline" if card.needs_baseline else "recent past"
        for signal, title in reader.silent_signals(related[-1]).items():
            dropped.setdefault(signal, f"{title} has no usable {lacking}")
        if reason := shortfall(card, dropped):
            raise _NoEstimateError(reason)
        related[:, reader.features_of(dropped)] = np.nan
        members = reader.members(dropped)
        probabilities, shares = explain(self.model.predictor, self._runner, related[None], members)
        state: dict[str, Any] = {
            "model": self.model.fingerprint,
            "settings": reader.own_settings(),
            "context": context.to_json(),
            "notes": [*sentences(dropped), *reader.match.notes],
        }
        answer = dict(zip(card.classes, probabilities[0].tolist(), strict=True))
        return Estimate(time_s, card.name, answer, "", shares, result.excerpts, state)


def _own_baseline(recording: Recording, time_s: float) -> Baseline | None:
    """That of the trial in progress, or else the last one that is over, or else the first."""
    for trial in recording.trials:
        if trial.baseline and trial.onset_s < time_s <= trial.stop_s + _SLACK_S:
            return trial.baseline
    spans = [trial for trial in recording.trials if trial.is_baseline and not trial.exclusion]
    over = [span for span in spans if span.stop_s <= time_s + _SLACK_S]
    return Baseline(over[-1].onset_s, over[-1].duration_s) if over else recording.baseline


def estimate_recording(
    recording: Recording,
    model: Model,
    *,
    baseline: Baseline | None = None,
    baseline_options: ReadOptions | None = None,
    step_s: float = 1.0,
    show_anyway: bool = False,
    settings: ProcessingSettings | None = None,
    progress: Progress = no_progress,
) -> list[Estimate]:
    """What a live session would have shown, every `step_s` seconds."""
    if not step_s > 0 or recording.duration_s / step_s > MOST_ESTIMATES:
        raise InputError(
            f"A step of {step_s:g} s will not do: the limit is {MOST_ESTIMATES:,} estimates."
        )
    estimator = Estimator(
        model,
        baseline,
        show_anyway=show_anyway,
        settings=settings,
        baseline_options=baseline_options,
    )
    count = int(recording.duration_s / step_s + _SLACK_S)
    estimates = []
    for step in range(1, count + 1):
        estimates.append(estimator.estimate(recording, step * step_s))
        progress(step, count, "Estimating")
    return estimates


def recompute(recording: Recording, estimate: Estimate, model: Model) -> Estimate:
    """Compute a stored estimate again. For many, keep one Estimator and call its `recompute`."""
    return Estimator(model).recompute(recording, estimate)


def mismatches(
    model: Model, recording: Recording, settings: ProcessingSettings | None = None
) -> list[str]:
    """What the model would miss or find different in these signals. It reads no samples."""
    match = match_signals(model.card, recording, settings)
    return [match.refusal] if match.refusal else [*sentences(match.dropped), *match.notes]


def fits(model: Model, recording: Recording) -> bool:
    """Whether enough of the model's signals are there for it to give estimates."""
    return not match_signals(model.card, recording).refusal
