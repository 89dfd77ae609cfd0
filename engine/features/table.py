"""Features by trial or window, with all that is needed to interpret them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from affectscope.engine.features.catalogue import describe_feature
from affectscope.engine.features.contract import BoolArray
from affectscope.engine.features.result import InputInfo
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.recording import RatingRule

Values = Literal["raw", "baseline", "corrected"]

COLUMNS: dict[str, type] = {
    "participant": str,
    "file": str,
    "trial": int,
    "onset_s": float,
    "duration_s": float,
    "label": str,
    **dict.fromkeys(("valence", "arousal", "dominance", "liking", "scale_min", "scale_max"), float),
    **dict.fromkeys(("stimulus", "condition", "exclusion"), str),
    "time_known": bool,
    "simulated": bool,
    "baseline": str,
    "missing": str,
}
NOTE_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("usable_", "check_"), float),
    **dict.fromkeys(("method_", "channel_", "unit_"), str),
}
"""By prefix; the rest of the name is a signal or a modality."""


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """`frame` has a row for each trial or window, with raw features. Baselines are not rows.

    `baseline_windows` has the features of each window of each baseline, which the column `baseline`
    names. `history` has every window that is a row or lies before one, in time order.
    `problems` say what was left out, and `notices` what reading the files assumed.
    """

    frame: pd.DataFrame
    feature_names: list[str]
    baseline_windows: pd.DataFrame
    history: pd.DataFrame
    settings: ProcessingSettings
    window_s: float | None = None
    rule: RatingRule = field(default_factory=RatingRule)
    inputs: Mapping[str, InputInfo] = field(default_factory=dict)
    formats: tuple[str, ...] = ()
    user_columns: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()

    @property
    def simulated(self) -> bool:
        """Whether any row is."""
        return bool(self.frame["simulated"].any())

    @cached_property
    def baseline(self) -> pd.DataFrame:
        """For each row, the mean over its baseline's windows; NaN where it has none."""
        windows = self.baseline_windows
        means = windows[self.feature_names].groupby(windows["baseline"].to_numpy()).mean()
        return means.reindex(self.frame["baseline"].to_numpy()).set_axis(self.frame.index)

    @property
    def corrected(self) -> pd.DataFrame:
        """Raw less baseline."""
        return self.frame[self.feature_names] - self.baseline

    @cached_property
    def units(self) -> dict[str, str]:
        units = {}
        for info in map(describe_feature, self.feature_names):
            source = self.inputs.get(info.signals[0])
            units[info.name] = info.unit_for(source.unit) if source else info.unit
        return units

    def select(self, rows: BoolArray | pd.Series | Sequence[bool]) -> "FeatureTable":
        """The rows where the mask is true. Their baselines and their past stay with them."""
        return replace(self, frame=self.frame[np.asarray(rows, dtype=bool)].reset_index(drop=True))

    def relabelled(self, rule: RatingRule) -> "FeatureTable":
        """With quadrants by another rule. A class that was given by name stays."""
        if rule == self.rule:
            return self
        columns = (
            self.frame[name] for name in ("label", "valence", "arousal", "scale_min", "scale_max")
        )
        labels = [
            rule.quadrant(valence, arousal, (low, high))
            if label == self.rule.quadrant(valence, arousal, (low, high))
            else label
            for label, valence, arousal, low, high in zip(*columns, strict=True)
        ]
        return replace(self, frame=self.frame.assign(label=labels), rule=rule)

    def write(
        self, path: Path | str, values: Sequence[Values] = ("raw",), *, overwrite: bool = False
    ) -> None:
        """Write a CSV, and beside it a companion with the settings, baselines and past."""
        from affectscope.engine.features.table_file import write_table

        write_table(self, Path(path), values, overwrite=overwrite)

    @staticmethod
    def read(path: Path | str) -> "FeatureTable":
        from affectscope.engine.features.table_file import read_table

        return read_table(Path(path))
