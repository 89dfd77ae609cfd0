"""What a user chooses about an analysis, and the classes that follow from it."""

from dataclasses import dataclass

import pandas as pd

from affectscope.engine.analysis.comparison import Correction
from affectscope.engine.errors import InputError
from affectscope.engine.features.table import FeatureTable
from affectscope.engine.recording import QUADRANTS

MOST_CLASSES = 50
PAPERS_PAIR = ("HVHA", "LVLA")

_HALVES = {
    "valence": {name: "high valence" if name[0] == "H" else "low valence" for name in QUADRANTS},
    "arousal": {name: "high arousal" if name[2] == "H" else "low arousal" for name in QUADRANTS},
}
_CONTROLS = {"rest", "relax", "relaxed", "neutral", "control", "calm", "placebo", "sham"}


@dataclass(frozen=True)
class Choices:
    """`by` is label, valence, arousal or a column of the table. None leaves a choice to the data.

    `pooled` takes every row as independent, as the paper does. `corrected` subtracts each row's
    baseline. `features` are those drawn over trials and as distributions.
    """

    by: str | None = None
    classes: tuple[str, str] | None = None
    pooled: bool = False
    correction: Correction = Correction.FDR
    corrected: bool = False
    participant: str | None = None
    features: tuple[str, ...] = ()


def classes_by(frame: pd.DataFrame, by: str) -> pd.Series:
    """Each row's class, or an empty string."""
    if by in _HALVES:
        return frame["label"].map(_HALVES[by]).fillna("").astype(str)
    if by not in frame:
        raise InputError(f"The table has no column {by!r} to compare by.")
    column = frame[by].astype(object).where(frame[by].notna(), "")
    return column.map(lambda value: f"{value:.15g}" if isinstance(value, float) else str(value))


def groupings(table: FeatureTable) -> list[str]:
    """The columns that divide the table into a workable number of classes."""
    candidates = ["label", "condition", *_HALVES, *table.user_columns, "stimulus"]
    counts = {by: len(set(classes_by(table.frame, by)) - {""}) for by in candidates}
    return [by for by, count in counts.items() if 2 <= count <= MOST_CLASSES]


def default_pair(labels: pd.Series) -> tuple[str, str] | None:
    """The paper's two quadrants, or else the commonest classes with a control condition second."""
    counts = (
        labels[labels != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    )
    if set(PAPERS_PAIR) <= set(counts.index):
        return PAPERS_PAIR
    if len(counts) < 2:
        return None
    first, second = sorted(counts.index[:2], key=lambda name: (name.lower() in _CONTROLS, name))
    return first, second
