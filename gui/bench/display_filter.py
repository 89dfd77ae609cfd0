"""Filters for the live traces. They wrap what is drawn, and never reach what is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from affectscope.engine.recording import FloatArray, Recording, SampleArray, Signal, Stream

# Skin conductance, temperature and breathing are all drift, so they are left alone.
_FILTERED = (Signal.EEG, Signal.EOG, Signal.EMG, Signal.ECG)
_SETTLE_S = 2.0
_KEPT_S = 0.5


@dataclass(frozen=True)
class DisplayFilter:
    highpass_hz: float | None = None
    lowpass_hz: float | None = None
    notches_hz: tuple[float, ...] = ()

    def sections(self, rate_hz: float) -> FloatArray:
        """Causal second-order sections. Frequencies that the rate cannot hold are passed over."""
        from scipy import signal

        edges = ((self.highpass_hz, "highpass"), (self.lowpass_hz, "lowpass"))
        parts = [
            signal.butter(2, hz, kind, fs=rate_hz, output="sos")
            for hz, kind in edges
            if hz and hz < rate_hz / 2
        ]
        notches = (signal.iirnotch(hz, 15, rate_hz) for hz in self.notches_hz if hz < rate_hz / 2)
        parts += [np.concatenate(notch)[None] for notch in notches]
        return np.concatenate(parts) if parts else np.empty((0, 6))


class _RunningFilter:
    """A sample source that keeps its filter's state, so a frame costs only its new samples."""

    def __init__(self, stream: Stream, sections: FloatArray) -> None:
        self.stream, self._sections = stream, sections
        self._rows = [row for row, c in enumerate(stream.channels) if c.signal in _FILTERED]
        self._tail: FloatArray = np.empty((len(stream.channels), 0))
        self._reached = 0
        self._state: FloatArray | None = None

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        settling = round(_SETTLE_S * self.stream.rate_hz)
        if not self._reached - self._tail.shape[1] <= first <= self._reached + settling:
            self._reached, self._tail, self._state = (
                max(0, first - settling),
                self._tail[:, :0],
                None,
            )
        begins, held = self._reached - self._tail.shape[1], self._tail
        if stop > self._reached:
            held = np.hstack([held, self._filter(self.stream.read(self._reached, stop))])
            self._reached, self._tail = stop, held[:, -round(_KEPT_S * self.stream.rate_hz + 2) :]
        block = held[:, first - begins : stop - begins]
        return block if rows is None else block[list(rows)]

    def _filter(self, samples: SampleArray) -> FloatArray:
        from scipy import signal

        result = samples.astype(np.float64)
        chosen = result[self._rows]
        missing = ~np.isfinite(chosen)
        if missing.any():  # One NaN would stay in the filter for ever.
            counts = np.maximum((~missing).sum(axis=1, keepdims=True), 1)
            level = np.where(missing, 0, chosen).sum(axis=1, keepdims=True) / counts
            chosen = np.where(missing, level, chosen)
        if self._state is None:
            self._state = signal.sosfilt_zi(self._sections)[:, None] * chosen[None, :, :1]
        chosen, self._state = signal.sosfilt(self._sections, chosen, zi=self._state)
        result[self._rows] = np.where(missing, np.nan, chosen)
        return result


class FilteredView:
    """Gives each snapshot of one growing recording its filtered look."""

    def __init__(self, chosen: DisplayFilter) -> None:
        self._chosen = chosen
        self._running: dict[tuple[object, ...], _RunningFilter | None] = {}

    def of(self, recording: Recording) -> Recording:
        if self._chosen == DisplayFilter():
            return recording
        return replace(recording, streams=tuple(map(self._filtered, recording.streams)))

    def _filtered(self, stream: Stream) -> Stream:
        key = (stream.name, stream.channels)
        if key not in self._running:
            wanted = stream.is_regular and any(c.signal in _FILTERED for c in stream.channels)
            sections = self._chosen.sections(stream.rate_hz) if wanted else np.empty(0)
            self._running[key] = _RunningFilter(stream, sections) if len(sections) else None
        if (running := self._running[key]) is None:
            return stream
        running.stream = stream
        return replace(stream, source=running)
