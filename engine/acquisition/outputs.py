"""Estimates and trial markers, published over LSL for other programs."""

import math
import threading

import pylsl

from affectscope.engine.acquisition.description import OUTPUT_SOURCE, describe_outlet
from affectscope.engine.recording import Channel, Estimate, Signal
from affectscope.engine.sessions.header import TEXT

MARKER_STREAM = "Affectscope markers"
ESTIMATE_STREAM = "Affectscope estimates"


class Outputs:
    """The marker stream is there from the start, so that no consumer misses the first marker."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        channels = [Channel("Marker", Signal.MARKER)]
        self._markers = _outlet(MARKER_STREAM, "Markers", TEXT, channels, {})
        self._estimates: pylsl.StreamOutlet | None = None
        self._announced: tuple[str, tuple[str, ...], bool] | None = None

    def announce(self, model: str, classes: tuple[str, ...], simulated: bool) -> None:
        """One channel for each class's probability. Without classes there is no such stream."""
        with self._lock:
            if self._announced != (model, classes, simulated):
                self._announced, self._estimates = (model, classes, simulated), None
                if channels := [Channel(name, unit="probability") for name in classes]:
                    facts = {"model": model, "simulated": simulated}
                    self._estimates = _outlet(ESTIMATE_STREAM, "Affect", "float32", channels, facts)

    def estimate(self, estimate: Estimate, stamp: float) -> None:
        """All NaN where the model gave a reason in place of an answer."""
        with self._lock:
            if self._estimates and self._announced:
                values = [estimate.probabilities.get(c, math.nan) for c in self._announced[1]]
                self._estimates.push_sample(values, stamp)

    def marker(self, text: str, stamp: float) -> None:
        with self._lock:
            if self._markers:
                self._markers.push_sample([text], stamp)

    def close(self) -> None:
        with self._lock:
            self._markers = self._estimates = None


def _outlet(
    name: str, kind: str, sample_type: str, channels: list[Channel], facts: dict[str, object]
) -> pylsl.StreamOutlet | None:
    source_id = f"{OUTPUT_SOURCE}-{kind.lower()}"
    info = describe_outlet(name, kind, 0.0, sample_type, channels, source_id=source_id, facts=facts)
    return pylsl.StreamOutlet(info)
