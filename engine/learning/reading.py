"""Measures a model's features in a recording, and withholds those that it cannot trust."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affectscope.engine.features.result import SpanResult
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.span import Analyser, Wanted
from affectscope.engine.learning.matching import match_signals
from affectscope.engine.learning.model_file import Model
from affectscope.engine.learning.samples import on_model_scale
from affectscope.engine.readers import ReadOptions, read
from affectscope.engine.recording import Baseline, Excerpt, FloatArray, Recording
from affectscope.engine.recording.channel import signal_title

BoolArray = NDArray[np.bool_]

# A signal is foreign when this share of its features lies this many training ranges outside.
_FOREIGN_SHARE = 1 / 3
_FOREIGN_RANGES = 3.0


def baseline_in(path: Path, options: ReadOptions) -> Baseline:
    """The span that the file marks as its baseline, or else the whole file."""
    recording = read(path, options)
    return replace(recording.baseline or Baseline(0.0, recording.duration_s), path=path)


class Reader:
    def __init__(self, model: Model, recording: Recording, own: ProcessingSettings | None) -> None:
        self.recording = recording
        self.match = match_signals(model.card, recording, own)
        self._model = model
        self._own = own
        self._columns = model.columns
        sources = set(self.match.sources.values())
        self._analyser = Analyser(recording, self.match.settings, signals=sources, spares=False)

    def own_settings(self) -> dict[str, Any]:
        """The lab's choices, as JSON. Those that equal the defaults are left out."""
        return self._own.model_dump(mode="json", exclude_defaults=True) if self._own else {}

    def signal_since_s(self, time_s: float) -> float:
        """When the signal that leads up to `time_s` began. A stored trial has no past."""
        starts = []
        for stream in {each.stream for each in self._analyser.assignments}:
            begun = [segment for segment in stream.segments if segment.start_s < time_s]
            if begun:
                starts.append((begun[0] if begun[-1].time_known else begun[-1]).start_s)
        return min(starts, default=time_s)

    def analyse(self, stop_s: float, excerpts: Mapping[str, Excerpt] | None = None) -> SpanResult:
        start_s = stop_s - self._model.card.window_s
        return self._analyser.analyse(start_s, stop_s, excerpts=excerpts, wanted=Wanted.FEATURES)

    def values_at(self, stop_s: float) -> FloatArray:
        return self.screened(self.analyse(stop_s))[0]

    def screened(self, result: SpanResult) -> tuple[FloatArray, dict[str, str]]:
        """The features on the model's scale, and why each signal that gives none does not."""
        columns, dropped = self._columns, dict(self.match.dropped)
        values = on_model_scale(self._raw(result.features), columns.logarithmic)
        values[self.features_of(self.match.unscaled) & columns.in_signal_unit] = np.nan
        margin = _FOREIGN_RANGES * (columns.high - columns.low)
        foreign = (margin > 0) & (
            (values < columns.low - margin) | (values > columns.high + margin)
        )
        silent = self.silent_signals(values)
        for signal in self.match.sources:
            own = columns.of_one_signal[signal]
            if signal in silent:
                reasons = (result.reasons.get(columns.names[at]) for at in np.flatnonzero(own))
                dropped[signal] = (
                    f"{silent[signal]}: {next(filter(None, reasons), 'no usable signal')}"
                )
            elif foreign[own].sum() > _FOREIGN_SHARE * np.isfinite(values[own]).sum():
                dropped[signal] = (
                    f"{signal_title(signal)} lies far outside the range that the model learnt; "
                    "check the sensor and its unit"
                )
                values[columns.of_signal[signal]] = np.nan
        return values, dropped

    def silent_signals(self, values: FloatArray) -> dict[str, str]:
        """The titles of the signals that have features of their own, all of them missing."""
        known = np.isfinite(values)
        return {
            signal: signal_title(source)
            for signal, source in self.match.sources.items()
            if (own := self._columns.of_one_signal[signal]).any() and not known[own].any()
        }

    def features_of(self, signals: Collection[str]) -> BoolArray:
        marked = np.zeros(len(self._columns.names), dtype=bool)
        for signal in signals:
            marked |= self._columns.of_signal[signal]
        return marked

    def members(self, dropped: Collection[str]) -> dict[str, BoolArray]:
        """The features that each of the recording's signals gives to this estimate."""
        sources = {own: source for own, source in self.match.sources.items() if own not in dropped}
        return {
            source: self.features_of([own for own in sources if sources[own] == source])
            for source in sources.values()
        }

    def baseline_values(self, baseline: Baseline, options: ReadOptions) -> FloatArray:
        """The mean over the baseline's windows, as a feature table has it."""
        from affectscope.engine.features.rows import baseline_features

        recording = self.recording if baseline.path is None else read(baseline.path, options)
        match = match_signals(self._model.card, recording, self._own)
        window_s = self._model.card.baseline_window_s
        windows = baseline_features(
            recording, baseline.onset_s, baseline.stop_s, window_s, match.settings
        )
        raw = np.array([self._raw(window) for window in windows]).reshape(
            -1, len(self._columns.names)
        )
        with np.errstate(invalid="ignore"):
            mean = np.nansum(raw, axis=0) / np.isfinite(raw).sum(axis=0)
        mean[self.features_of(match.dropped)] = np.nan
        return on_model_scale(mean, self._columns.logarithmic)

    def _raw(self, features: Mapping[str, float]) -> FloatArray:
        return np.array([features.get(name, np.nan) for name in self._columns.names])
