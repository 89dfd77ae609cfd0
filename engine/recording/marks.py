"""What people and models add to a recording's time axis."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from affectscope.engine.recording.channel import ChannelRef
from affectscope.engine.recording.stream import Excerpt


class AnnotationKind(StrEnum):
    """A note is free text that a person typed, so anonymising removes it."""

    MARKER = "marker"
    NOTE = "note"
    BAD = "bad"


@dataclass(frozen=True)
class Annotation:
    """A point or a span, on the named channels or, with none named, on all."""

    onset_s: float
    duration_s: float = 0.0
    label: str = ""
    kind: AnnotationKind = AnnotationKind.MARKER
    channels: tuple[ChannelRef, ...] = ()

    @property
    def stop_s(self) -> float:
        return self.onset_s + self.duration_s


@dataclass(frozen=True)
class EventCorrection:
    """A beat, breath or other event that a user added or removed. A move is one of each."""

    channel: ChannelRef
    kind: str
    time_s: float
    added: bool


def percent(probability: float) -> str:
    """Rounding must not turn a probability into a certainty."""
    return (
        "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"
    )


@dataclass(frozen=True)
class Estimate:
    """A model's answer for the window that ends at `time_s`, or the `reason` why it has none.

    `shares` says how much each signal type drove it. `excerpts` (by stream name) and `state`
    (JSON values) hold all that is needed to compute it again.
    """

    time_s: float
    model: str
    probabilities: Mapping[str, float] = field(default_factory=dict)
    reason: str = ""
    shares: Mapping[str, float] = field(default_factory=dict)
    excerpts: Mapping[str, Excerpt] = field(default_factory=dict)
    state: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__, default="")
