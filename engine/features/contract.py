"""What a processor is: two pure functions of a window, and what it declares about itself."""

import math
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from affectscope.engine.recording import Channel, FloatArray, SampleArray

BoolArray = NDArray[np.bool_]
IndexArray = NDArray[np.intp]

SIGNAL_UNIT = "{unit}"
"""In a feature's unit, stands for the unit that the signal turned out to have."""


class Level(StrEnum):
    """A bad channel gives no features."""

    GOOD = "good"
    WARNING = "warning"
    BAD = "bad"


_SEVERITY = {level: place for place, level in enumerate(Level)}


@dataclass(frozen=True)
class Verdict:
    """`reason` names the fault, then after a colon what the operator can do."""

    level: Level = Level.GOOD
    reason: str = ""

    def or_worse(self, other: "Verdict") -> "Verdict":
        return other if _SEVERITY[other.level] > _SEVERITY[self.level] else self


GOOD = Verdict()


@dataclass(frozen=True)
class Missing:
    """Stands for a feature that cannot be computed. It becomes NaN with this reason."""

    reason: str

    def __float__(self) -> float:
        return math.nan


Features = dict[str, float | Missing]


@dataclass(frozen=True)
class Feature:
    """With a `scope`, it is measured at each of the processor's sites of that scope.

    A `logarithmic` feature is positive and skewed, so models take its logarithm.
    """

    name: str
    unit: str
    definition: str
    scope: str = ""
    logarithmic: bool = False


@dataclass(frozen=True)
class Readout:
    """A feature to show while recording, at every site but those `without` it."""

    feature: str
    title: str
    decimals: int = 1
    without: tuple[str, ...] = ()


class ChannelUse(Enum):
    """What a processor gets where a recording has several channels of its signal."""

    ONE = auto()
    EACH = auto()
    TOGETHER = auto()


@dataclass(frozen=True, eq=False)
class Window:
    """Finite samples, channels first. Its times are seconds from the first sample.

    What was left out is bridged by a straight line and False in `valid`. Features describe
    `span_s`. Around a short trial, which begins at `onset_s`, the window holds more, to detect on.
    `verdicts` come from the checks that all signals share; `hum` is mains power over the rest.
    With `events_only`, nothing is read but the events and a bad verdict, so the rest may be spared.
    """

    samples: FloatArray
    valid: BoolArray
    rate_hz: float
    source_rate_hz: float
    channels: tuple[Channel, ...]
    span_s: tuple[float, float]
    onset_s: float
    verdicts: tuple[Verdict, ...]
    hum: FloatArray
    mains_hz: tuple[float, ...]
    events_only: bool = False

    @property
    def unit(self) -> str:
        return self.channels[0].unit

    @cached_property
    def span(self) -> slice:
        """The samples that features describe."""
        start_s, stop_s = self.span_s
        return slice(max(0, round(start_s * self.rate_hz)), round(stop_s * self.rate_hz))

    @property
    def usable_s(self) -> float:
        return float(np.count_nonzero(self.valid[0, self.span])) / self.rate_hz

    def kept(self, trace: SampleArray) -> FloatArray:
        """A trace's values in the span, less those left out."""
        valid = self.valid[0, self.span]
        return trace[self.span] if valid.all() else trace[self.span][valid]

    def holds(self, times_s: FloatArray) -> BoolArray:
        """Which of the times lie in the span."""
        return (times_s >= self.span_s[0]) & (times_s < self.span_s[1])

    def index_of(self, times_s: FloatArray) -> IndexArray:
        nearest = np.rint(times_s * self.rate_hz).astype(np.intp)
        inside: IndexArray = np.minimum(np.maximum(nearest, 0), self.samples.shape[1] - 1)
        return inside


@dataclass(frozen=True, eq=False)
class Detections:
    """`events` are times by kind, and `traces` are as long as the window.

    `quality` is one verdict or one for each channel. `valid` narrows the window's, where the
    processor found artefacts. `method` says which of several ways ran, and `diagnostics` how well.
    `derived` holds whatever else `measure` or a cross-modal feature needs.
    """

    events: Mapping[str, FloatArray] = field(default_factory=dict)
    traces: Mapping[str, FloatArray] = field(default_factory=dict)
    quality: Verdict | tuple[Verdict, ...] = GOOD
    valid: BoolArray | None = None
    method: str = ""
    diagnostics: Mapping[str, float] = field(default_factory=dict)
    derived: Mapping[str, Any] = field(default_factory=dict)


class Processor(BaseModel):
    """Subclass this, declare the class variables, and add your settings as fields.

    Gaps, units, resampling, short windows and exceptions are the caller's business.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    signal: ClassVar[str]
    features: ClassVar[tuple[Feature, ...]]
    readouts: ClassVar[tuple[Readout, ...]] = ()
    event_kinds: ClassVar[tuple[str, ...]] = ()
    channel_use: ClassVar[ChannelUse] = ChannelUse.ONE
    unit: ClassVar[str] = ""
    working_rate_hz: ClassVar[float]
    lowest_rate_hz: ClassVar[float] = 1.0
    shortest_s: ClassVar[float] = 2.5
    slow: ClassVar[bool] = False
    flat_s: ClassVar[float] = 2.0
    possible: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    single_precision: ClassVar[bool] = False
    shared_modality: ClassVar[str] = ""
    priority: ClassVar[int] = 0

    @property
    def modality(self) -> str:
        """The first word of its features' names."""
        return self.shared_modality or str(self.signal)

    @abstractmethod
    def detect(self, window: Window) -> Detections:
        """Clean the signal, find its events and judge it."""

    @abstractmethod
    def measure(self, window: Window, found: Detections) -> Features:
        """Features by name, from detections that hold the user's corrections."""

    def sites(self, channels: Sequence[Channel]) -> Mapping[str, Sequence[str]]:
        """The middle word of features' names, by scope."""
        return {"channel": [site_name(channel.label) for channel in channels]}

    def describe_events(
        self, window: Window, found: Detections, kind: str
    ) -> Mapping[str, FloatArray]:
        """Further columns for the event table, each with a value for every event of `kind`."""
        return {}

    def reference_of(self, channels: Sequence[Channel]) -> str:
        """The electrical reference that its features have."""
        return channels[0].reference


def site_name(label: str) -> str:
    """A channel's label as one word of a feature's name."""
    return re.sub(r"[^\w-]+", "_", label).strip("_") or "channel"
