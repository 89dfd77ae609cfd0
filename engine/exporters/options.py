"""What an export is asked for, and what it reports."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.recording import RatingRule

if TYPE_CHECKING:
    from affectscope.engine.features.settings import ProcessingSettings

SOFTWARE = "Affectscope"


class Format(StrEnum):
    EDF = "edf"
    BDF = "bdf"
    FIF = "fif"
    BIDS = "bids"
    CSV = "csv"
    H5 = "h5"


@dataclass(frozen=True)
class BidsNames:
    """Without a `subject`, the participant's code gives it. Several exports count up from `run`."""

    subject: str = ""
    session: str = ""
    task: str = "affect"
    run: int = 1


@dataclass(frozen=True)
class ExportOptions:
    """`rule` names the quadrants of rated trials."""

    format: Format
    start_s: float | None = None
    stop_s: float | None = None
    by_trial: bool = False
    anonymize: bool = False
    overwrite: bool = False
    rule: RatingRule = field(default_factory=RatingRule)
    bids: BidsNames = field(default_factory=BidsNames)


@dataclass(frozen=True)
class TableOptions:
    """`features` are patterns such as `gsr.*`. With a `model`, its estimates replace the stored
    ones. `participants` is a sheet whose columns are joined by its column `participant`.
    """

    long: bool = False
    values: Literal["corrected", "raw", "all"] = "corrected"
    features: tuple[str, ...] = ()
    participants: Path | None = None
    model: str = ""
    settings: "ProcessingSettings | None" = None
    rule: RatingRule = field(default_factory=RatingRule)
    anonymize: bool = False
    overwrite: bool = False
    jobs: int = 1


@dataclass(frozen=True)
class ExportResult:
    """`changes` say what the format could not hold, `skipped` which inputs are no part of the
    study or no recordings, and `failures` which recordings could not be exported.
    """

    paths: tuple[Path, ...]
    changes: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    """What a format's writer is given beside the recording, and where it lists its changes."""

    rule: RatingRule = field(default_factory=RatingRule)
    progress: Progress = no_progress
    changes: list[str] = field(default_factory=list)

    def note(self, what: str, names: list[str]) -> None:
        """List a change once for all the things that it touches, if it touches any."""
        names = list(dict.fromkeys(names))
        if names:
            more = f" and {len(names) - 12} more" if len(names) > 12 else ""
            self.changes.append(f"{what}: {', '.join(names[:12])}{more}".removesuffix(".") + ".")
