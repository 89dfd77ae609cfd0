"""Which features a model reads, where each goes, and how it is scaled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from affectscope.engine.recording import FloatArray

IntArray = NDArray[np.intp]

GRID = (15, 10)
EMPTY = -1
_SOFT_LIMIT = 3.0
_MOST_ROWS_FOR_QUANTILES = 2000
_NORMAL_IQR = 1.349


@dataclass(frozen=True, eq=False)
class Scaling:
    """Standardises features. A missing value becomes 0, which is the training centre.

    A `robust` scaling uses medians and quartiles, and softly limits the result.
    """

    centre: FloatArray
    scale: FloatArray
    robust: bool

    @classmethod
    def fit(cls, values: FloatArray, *, robust: bool) -> "Scaling":
        """From rows by features. A feature that never varies gets a NaN scale."""
        known = np.isfinite(values)
        counts = np.maximum(known.sum(axis=0), 1)
        centre = np.where(known, values, 0).sum(axis=0, dtype=float) / counts
        scale = np.sqrt((np.where(known, values - centre, 0) ** 2).sum(axis=0) / counts)
        scale[scale <= 1e-6 * np.abs(centre)] = np.nan
        if robust:
            lower, centre, upper = quantiles(values, (0.25, 0.5, 0.75))
            # A count that is mostly 0 has no spread between its quartiles.
            scale = np.where(upper - lower > 1e-3 * scale, (upper - lower) / _NORMAL_IQR, scale)
        return cls(centre.astype(np.float32), scale.astype(np.float32), robust)

    def apply(self, values: FloatArray) -> FloatArray:
        scaled = (values - self.centre) / self.scale
        scaled[~np.isfinite(scaled)] = 0
        if self.robust:
            scaled = _SOFT_LIMIT * np.tanh(scaled / _SOFT_LIMIT)
        return scaled.astype(np.float32, copy=False)


@dataclass(frozen=True, eq=False)
class Slots:
    """`columns` is tokens by places, and holds a feature's number or EMPTY."""

    columns: IntArray
    scaling: Scaling

    @classmethod
    def choose(cls, columns: IntArray, scaling: Scaling) -> "Slots":
        """Keep the part of a scaling of all features that belongs to `columns`."""
        scale = np.where(columns == EMPTY, np.float32(np.nan), scaling.scale[columns])
        return cls(columns, Scaling(scaling.centre[columns], scale, scaling.robust))

    @property
    def used(self) -> IntArray:
        return np.unique(self.columns[self.columns != EMPTY])

    def among(self, features: IntArray) -> "Slots":
        """The same slots, for values that hold only these features, in rising order."""
        columns = np.where(self.columns == EMPTY, EMPTY, np.searchsorted(features, self.columns))
        return Slots(columns, self.scaling)

    def arrange(self, values: FloatArray) -> FloatArray:
        """From (..., features) to scaled (..., tokens, places)."""
        return self.scaling.apply(values[..., self.columns])


def quantiles(values: FloatArray, shares: Sequence[float]) -> FloatArray:
    """Of each column, ignoring NaN. One sort is far faster than numpy's nanquantile."""
    ordered = np.sort(values[:: 1 + len(values) // _MOST_ROWS_FOR_QUANTILES], axis=0)
    last = np.maximum(np.isfinite(ordered).sum(axis=0) - 1, 0)
    places = np.multiply.outer(np.asarray(shares), last)
    below, above = (
        np.take_along_axis(ordered, rounded(places).astype(int), axis=0)
        for rounded in (np.floor, np.ceil)
    )
    return np.asarray(below + (above - below) * (places % 1))


def anova_f(scaled: FloatArray, labels: IntArray) -> FloatArray:
    """Each column's one-way F, or -1 for a column that does not vary."""
    members = (labels[:, None] == np.unique(labels)).astype(scaled.dtype)
    counts = members.sum(axis=0)
    centred = scaled - scaled.mean(axis=0)
    total = np.einsum("ij,ij->j", centred, centred)
    between = ((members.T @ centred) ** 2 / counts[:, None]).sum(axis=0)
    within = np.maximum(total - between, 1e-6 * total + 1e-30)
    freedom = max(len(labels) - len(counts), 1) / max(len(counts) - 1, 1)
    return np.where(total > 1e-9, between / within * freedom, -1)


def best_columns(scores: FloatArray, among: IntArray, places: int) -> IntArray:
    """The best-scoring of `among` in the table's own order, filled up with EMPTY."""
    varying = among[scores[among] >= 0]
    best = np.sort(varying[np.argsort(-scores[varying], kind="stable")[:places]])
    return np.pad(best, (0, places - len(best)), constant_values=EMPTY)
