"""Trials, and how their ratings become quadrants."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

QUADRANTS = ("HVHA", "HVLA", "LVHA", "LVLA")
BASELINE_LABEL = "baseline"


@dataclass(frozen=True)
class Baseline:
    """A reference span: in the trial's own recording, or in the one at `path`."""

    onset_s: float
    duration_s: float
    path: Path | None = None

    @property
    def stop_s(self) -> float:
        return self.onset_s + self.duration_s


@dataclass(frozen=True)
class Trial:
    """`label` is a class given by name; a rated trial gets its class from a RatingRule.

    `exclusion` is the reason why analyses leave the trial out, and `extra` holds the user's own
    columns.
    """

    participant: str
    onset_s: float
    duration_s: float
    label: str = ""
    valence: float | None = None
    arousal: float | None = None
    dominance: float | None = None
    liking: float | None = None
    scale: tuple[float, float] = (1.0, 9.0)
    stimulus: str = ""
    condition: str = ""
    baseline: Baseline | None = None
    exclusion: str = ""
    extra: Mapping[str, str | float | None] = field(default_factory=dict)

    @property
    def stop_s(self) -> float:
        return self.onset_s + self.duration_s

    @property
    def is_baseline(self) -> bool:
        return self.label == BASELINE_LABEL


class Ties(StrEnum):
    """Where a rating exactly on the threshold goes."""

    LOW = "low"
    HIGH = "high"
    EXCLUDE = "exclude"


@dataclass(frozen=True)
class RatingRule:
    """Without a threshold, each scale is cut in its middle: 5 for DEAP and 3 for DREAMER."""

    threshold: float | None = None
    ties: Ties = Ties.LOW

    def threshold_on(self, scale: tuple[float, float]) -> float:
        return sum(scale) / 2 if self.threshold is None else self.threshold

    def quadrant(
        self, valence: float | None, arousal: float | None, scale: tuple[float, float] = (1, 9)
    ) -> str:
        """HVHA, HVLA, LVHA or LVLA; empty for a missing rating or an excluded tie."""
        threshold = self.threshold_on(scale)
        levels = [self._level(rating, threshold) for rating in (valence, arousal)]
        return "{}V{}A".format(*levels) if all(levels) else ""

    def label(self, trial: Trial) -> str:
        """The trial's named class, or else its quadrant."""
        return trial.label or self.quadrant(trial.valence, trial.arousal, trial.scale)

    def describe(self, scale: tuple[float, float] | None = None) -> str:
        if scale is None and self.threshold is None:
            cut = "the middle of the scale"
        else:
            cut = f"{self.threshold_on(scale or (1, 9)):g}"
        return {
            Ties.LOW: f"High means above {cut}",
            Ties.HIGH: f"High means {cut} or above",
            Ties.EXCLUDE: f"High means above {cut}; ties have no quadrant",
        }[self.ties]

    def _level(self, rating: float | None, threshold: float) -> str:
        if rating == threshold:
            return {Ties.LOW: "L", Ties.HIGH: "H", Ties.EXCLUDE: ""}[self.ties]
        if rating is None or rating != rating:
            return ""
        return "H" if rating > threshold else "L"
