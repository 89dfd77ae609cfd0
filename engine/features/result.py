"""What analysing a span gives. Times are on the recording's axis."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from affectscope.engine.features.contract import Verdict
from affectscope.engine.recording import ChannelRef, Excerpt, FloatArray


class Event(NamedTuple):
    """A burst is timed at its onset, and every other built-in kind at its peak."""

    time_s: float
    channel: ChannelRef
    kind: str
    details: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Trace:
    """A signal that a processor derived, with NaN where the channel was left out."""

    channel: ChannelRef
    name: str
    start_s: float
    rate_hz: float
    samples: FloatArray
    unit: str

    @property
    def times_s(self) -> FloatArray:
        return self.start_s + np.arange(len(self.samples)) / self.rate_hz


@dataclass(frozen=True)
class Reading:
    """A read-out's value, or NaN and the reason."""

    signal: str
    title: str
    value: float
    unit: str
    decimals: int
    reason: str
    feature: str

    @property
    def text(self) -> str:
        if math.isnan(self.value):
            return "–"
        return f"{self.value:.{self.decimals}f} {self.unit}".strip()


@dataclass(frozen=True)
class InputInfo:
    """The channels that a signal's features came from, and their unit after conversion."""

    channels: tuple[str, ...]
    unit: str
    rate_hz: float
    highpass_hz: float | None = None
    lowpass_hz: float | None = None
    reference: str = ""


@dataclass(frozen=True, eq=False)
class SpanResult:
    """A feature that could not be computed is NaN, and `reasons` says why."""

    features: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    verdicts: dict[ChannelRef, Verdict] = field(default_factory=dict)
    usable: dict[str, float] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    readouts: list[Reading] = field(default_factory=list)
    inputs: dict[str, InputInfo] = field(default_factory=dict)
    methods: dict[str, str] = field(default_factory=dict)
    diagnostics: dict[str, float] = field(default_factory=dict)
    excerpts: dict[str, Excerpt] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
