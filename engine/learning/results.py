"""What training and evaluation report. Everything here survives a round trip through JSON."""

from collections.abc import Callable
from enum import StrEnum

from pydantic import BaseModel, ConfigDict

from affectscope.engine.learning.recipes import Recipe


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Split(StrEnum):
    PARTICIPANT = "participant"
    TRIAL = "trial"
    WITHIN = "within"
    PAPER = "paper"

    @property
    def title_text(self) -> str:
        return {
            "participant": "new people",
            "trial": "new trials of known people",
            "within": "new trials, with a model for each person",
            "paper": "a held-out 20% of trials",
        }[self.value]


class Epoch(Record):
    """The validation figures come from the part of the training data kept for early stopping."""

    run: str
    epoch: int
    loss: float
    accuracy: float
    validation_loss: float
    validation_accuracy: float
    validation_f1: float


OnEpoch = Callable[[Epoch], None]


class Curve(Record):
    """A `best_epoch` of 0 means that fine-tuning did not improve on the starting weights."""

    epochs: tuple[Epoch, ...] = ()
    best_epoch: int = 0


class Bin(Record):
    confidence: float
    accuracy: float
    count: int


class Score(Record):
    """A balanced accuracy with its 95% interval and its one-sided test against chance."""

    value: float
    interval: tuple[float, float]
    p_value: float
    above_chance: bool
    rows: int


class Evaluation(Record):
    """Scores on rows that the model had not seen. `confusion` has a row for each true class.

    `valid` is false for the leakage audit, and `offline_only` is true where a step used a
    person's whole recording. `split` is None for a test on another data set.
    """

    title: str
    recipe: Recipe
    split: Split | None
    tested_on: str
    classes: tuple[str, ...]
    accuracy: float
    balanced_accuracy: float
    balanced_accuracy_interval: tuple[float, float]
    interval_over: str
    chance: float
    p_value: float
    above_chance: bool
    macro_f1: float
    mse: float
    recall: dict[str, float | None]
    confusion: tuple[tuple[int, ...], ...]
    calibration: tuple[Bin, ...]
    calibration_error: float
    baselines: dict[str, float]
    baseline_intervals: dict[str, tuple[float, float]]
    time_matched: Score | None
    confounds: tuple[str, ...]
    verdict: str
    notes: tuple[str, ...]
    fold_scores: tuple[float, ...]
    participant_scores: dict[str, float]
    curves: tuple[Curve, ...]
    parameters: int
    seconds_per_epoch: float
    rows_per_second: float
    rows: int
    trials: int
    participants: int
    simulated: bool
    valid: bool = True
    offline_only: bool = False
