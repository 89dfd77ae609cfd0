"""What passes between a live session and its analysis process."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from affectscope.engine.recording import Baseline, ChannelRef, Estimate

if TYPE_CHECKING:
    from affectscope.engine.features.contract import Verdict
    from affectscope.engine.features.result import Reading
    from affectscope.engine.features.settings import ProcessingSettings


@dataclass(frozen=True)
class Setup:
    """Without `settings`, the saved ones apply. `revision` rises to load a model's file again."""

    model: str | Path | None = None
    show_anyway: bool = False
    settings: "ProcessingSettings | None" = None
    baseline: Baseline | None = None
    revision: int = 0


@dataclass(frozen=True)
class Task:
    """Estimates begin at `from_s`, or else at the present. `is_complete`: no more samples come."""

    setup: Setup
    journal: Path | None
    from_s: int | None
    is_complete: bool
    switched_off: frozenset[str]


@dataclass(frozen=True)
class Readings:
    """The read-outs and verdicts of the last seconds before `time_s`, as in a SpanResult."""

    time_s: float
    readouts: tuple["Reading", ...]
    features: Mapping[str, float]
    reasons: Mapping[str, str]
    verdicts: Mapping[ChannelRef, "Verdict"]
    usable: Mapping[str, float]


@dataclass(frozen=True)
class Running:
    """The processor now at work, or "". It doubles as the sign of life."""

    processor: str


@dataclass(frozen=True)
class Failed:
    processor: str
    cause: str


@dataclass(frozen=True)
class Ready:
    """The answer to a Setup: the model's classes, or the `problem` with it."""

    model: str = ""
    summary: str = ""
    classes: tuple[str, ...] = ()
    plugin_signals: tuple[str, ...] = ()
    problem: str = ""


@dataclass(frozen=True)
class Estimated:
    journal: Path
    estimate: Estimate


@dataclass(frozen=True)
class Finished:
    """Every second of a complete journal has its estimate."""

    journal: Path


Message = Readings | Running | Failed | Ready | Estimated | Finished
