"""The columns of the statistics table, with what its data dictionary says of each."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from affectscope.engine.exporters.names import ascii_text, distinct
from affectscope.engine.features.table import FeatureTable
from affectscope.engine.recording import Estimate, Ties
from affectscope.engine.recording.channel import signal_title

# R would rename a column called by one of its own words.
_R_WORDS = {
    *("if", "else", "repeat", "while", "function", "for", "in", "next", "break"),
    *("TRUE", "FALSE", "NULL", "Inf", "NaN", "NA"),
}
_RATINGS = ("valence", "arousal", "dominance", "liking")


@dataclass(frozen=True, eq=False)
class Column:
    """`source` is the name that it had before it was made safe for statistics programs."""

    source: str
    values: Any
    description: str
    unit: str = ""


def variable_names(names: Iterable[str]) -> list[str]:
    """Distinct ASCII names that R, JASP and SPSS take as they are."""
    plain = (re.sub(r"[^A-Za-z0-9_.]+", "_", ascii_text(name)).strip("_.") for name in names)
    return distinct(
        (n if n[:1].isalpha() and n not in _R_WORDS else f"x{n}" for n in plain), 64, "_"
    )


def design_columns(table: FeatureTable, sessions: pd.Series) -> Iterator[Column]:
    frame = table.frame
    yield Column("participant", frame["participant"], "The participant's code")
    yield Column("session", sessions, "The recording that holds the trial")
    yield Column(
        "trial", frame["trial"], "The trial's number in its recording; baselines have none"
    )
    yield Column("onset_s", frame["onset_s"], "The start, from the start of the recording", "s")
    yield Column("duration_s", frame["duration_s"], "The length", "s")
    yield Column("stimulus", frame["stimulus"], "What was presented")
    yield Column("condition", frame["condition"], "The experimental condition")
    yield Column("label", frame["label"], "The class given by name, or else the quadrant")


def rating_columns(table: FeatureTable) -> Iterator[Column]:
    frame = table.frame
    for name in _RATINGS:
        if name in _RATINGS[:2] or frame[name].notna().any():
            yield Column(name, frame[name], f"Self-rated {name}, from scale_min to scale_max")
    rated = frame[list(_RATINGS)].notna().any(axis=1)
    yield Column("scale_min", frame["scale_min"].where(rated), "The lowest possible rating")
    yield Column("scale_max", frame["scale_max"].where(rated), "The highest possible rating")
    meaning = f"High or low valence and arousal: HVHA, HVLA, LVHA or LVLA. {table.rule.describe()}"
    yield Column("quadrant", _quadrants(table), meaning)


def estimate_columns(means: list[tuple[Estimate, int]]) -> Iterator[Column]:
    estimates = [estimate for estimate, _ in means]
    yield Column(
        "estimate", [e.label for e in estimates], "The class of the highest mean probability"
    )
    if not any(estimate.model for estimate in estimates):
        return
    for name in dict.fromkeys(name for e in estimates for name in e.probabilities):
        values = [estimate.probabilities.get(name, np.nan) for estimate in estimates]
        yield Column(f"estimate_p_{name}", values, f"The mean probability of {name} in the trial")
    yield Column(
        "estimate_count", [count for _, count in means], "How many estimates were averaged"
    )
    yield Column("estimate_model", [e.model for e in estimates], "The model that made them")
    yield Column("estimate_reason", [e.reason for e in estimates], "Why the model gave no estimate")


def quality_columns(table: FeatureTable) -> Iterator[Column]:
    frame = table.frame
    usable = [
        name for name in frame if name.startswith("usable_") and name not in table.user_columns
    ]
    yield Column(
        "usable", frame[usable].mean(axis=1), "The mean of the signals' usable shares", "0 to 1"
    )
    for name in usable:
        title = signal_title(name.removeprefix("usable_"))
        yield Column(
            name, frame[name], f"{title}: the share of the trial that was usable", "0 to 1"
        )
    exclusion = frame["exclusion"]
    if table.rule.ties == Ties.EXCLUDE:
        tied = frame[["valence", "arousal"]].notna().all(axis=1) & (frame["label"] == "")
        exclusion = exclusion.mask(tied & (exclusion == ""), "A rating is on the threshold")
    yield Column(
        "excluded", (exclusion != "").astype(int), "1 if analyses should leave the row out"
    )
    yield Column("exclusion", exclusion, "Why the trial is excluded")
    yield Column("has_baseline", (frame["baseline"] != "").astype(int), "1 if it has a baseline")
    yield Column("missing", frame["missing"], "Why some features have no value")
    yield Column("simulated", frame["simulated"].astype(int), "1 if the signals are simulated")


def _quadrants(table: FeatureTable) -> list[str]:
    rows = table.frame[["valence", "arousal", "scale_min", "scale_max"]].to_numpy()
    return [
        table.rule.quadrant(valence, arousal, (low, high)) for valence, arousal, low, high in rows
    ]
