"""The labelled rows of a feature table, as arrays that a model can learn from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from affectscope.engine.learning.recipes import Reference
from affectscope.engine.learning.reference import Level
from affectscope.engine.learning.slots import IntArray
from affectscope.engine.recording import FloatArray

TIME_STEPS = 3


def modality_of(feature: str) -> str:
    return feature.partition(".")[0]


def on_model_scale(values: FloatArray, logarithmic: IntArray) -> FloatArray:
    """A copy with the logarithm taken of those features, and NaN for all that is not finite."""
    scaled = np.array(values, dtype=np.float32)
    with np.errstate(invalid="ignore", divide="ignore"):
        scaled[..., logarithmic] = np.log(scaled[..., logarithmic])
    scaled[~np.isfinite(scaled)] = np.nan
    return scaled


@dataclass(frozen=True, eq=False)
class Samples:
    """`windows` holds every measured window, by features, labelled or not.

    Every other array has one entry for each labelled row. `steps` points into `windows`: the row's
    own window last, and before it the preceding ones, where the table has them. `levels` holds
    the references that the table can supply. `elapsed_s` is None where trials have no true time,
    and `stimulus` is -1 where none is named. `beside_baseline` is 1 where the baseline is in
    the row's own file.
    """

    features: tuple[str, ...]
    classes: tuple[str, ...]
    people: tuple[str, ...]
    windows: FloatArray
    steps: IntArray
    levels: Mapping[Reference, Level]
    labels: IntArray
    person: IntArray
    trial: IntArray
    stimulus: IntArray
    beside_baseline: IntArray
    duration_s: FloatArray
    elapsed_s: FloatArray | None
    window_s: float
    simulated: bool
    notes: tuple[str, ...] = ()

    @cached_property
    def modalities(self) -> dict[str, IntArray]:
        """The feature numbers of each modality."""
        named = np.array([modality_of(feature) for feature in self.features])
        return {name: np.flatnonzero(named == name) for name in dict.fromkeys(named.tolist())}

    @property
    def references(self) -> list[Reference]:
        return [Reference.NONE, *self.levels]

    def related(self, reference: Reference, rows: IntArray) -> FloatArray:
        """Rows by features, compared with the reference."""
        return self.sequences(reference, rows, steps=1)[:, 0]

    def sequences(self, reference: Reference, rows: IntArray, steps: int) -> FloatArray:
        """Rows by time steps by features, every step compared with the row's own reference."""
        values = self.windows[self.steps[rows, -steps:]]
        if reference is Reference.NONE:
            return values
        return Level(*(part[rows, None] for part in self.levels[reference])).relate(values)

    def with_features(self, columns: IntArray) -> "Samples":
        return replace(
            self,
            features=tuple(self.features[column] for column in columns),
            windows=self.windows[:, columns],
            levels={
                reference: Level(level.centre[:, columns], level.spread[:, columns])
                for reference, level in self.levels.items()
            },
        )
