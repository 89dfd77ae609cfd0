"""Tests of independent samples, for all features at once.

A sample is units by features, with NaN for a missing value. Each result equals SciPy's for that
feature with its missing values left out, and is NaN where the feature cannot be tested.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from affectscope.engine.analysis.ks_probability import ks_probabilities

Values = NDArray[np.float64]

ALPHA = 0.05
SIZE_BANDS = {"small": 0.0, "medium": 0.3, "large": 0.8}

# SciPy's own limit for exact p-values.
_EXACT_U_UP_TO = 8
_SMALL_GROUP = 10
# A spread this small beside the mean is rounding error.
_ROUNDING = 1e-12


class Result(NamedTuple):
    statistic: Values
    p: Values


@dataclass(frozen=True)
class Moments:
    count: Values
    mean: Values
    squares: Values
    """The sum of squared distances from the mean."""

    @classmethod
    def of(cls, sample: Values) -> "Moments":
        missing = np.isnan(sample)
        count = (len(sample) - missing.sum(0)).astype(float)
        filled = np.where(missing, 0.0, sample)
        mean = ratio(filled.sum(0), count)
        filled -= mean
        filled[missing] = 0.0
        squares = np.einsum("ij,ij->j", filled, filled)
        return cls(count, mean, np.where(squares > count * (_ROUNDING * mean) ** 2, squares, 0.0))

    @property
    def variance(self) -> Values:
        return ratio(self.squares, self.count - 1)


@dataclass(frozen=True)
class Ranking:
    """Each feature's values in rising order, missing ones last. Arrays are features by units."""

    order: NDArray[np.intp]
    present: NDArray[np.bool_]
    ranks: Values
    """Tied values share their mean rank; a missing value has 0."""
    ends_tie: NDArray[np.bool_]
    tie_term: Values
    """Per feature, the sum of t³ - t over its groups of t tied values."""

    @classmethod
    def of(cls, sample: Values) -> "Ranking":
        rows = np.ascontiguousarray(sample.T)
        # NumPy's fast sort does not take NaN.
        rows = np.where(np.isnan(rows), np.inf, rows)
        order = rows.argsort(1)
        ordered = np.take_along_axis(rows, order, 1)
        present = ordered < np.inf
        ends = np.ones(rows.shape, bool)
        ends[:, :-1] = (ordered[:, 1:] != ordered[:, :-1]) | ~present[:, :-1]
        places = np.arange(1.0, rows.shape[1] + 1)
        ranks, tie_term = places * present, np.zeros(len(rows))
        tied = ~ends.all(1)
        last = np.minimum.accumulate(np.where(ends[tied], places, np.inf)[:, ::-1], 1)[:, ::-1]
        first = np.maximum.accumulate(np.where(np.roll(ends[tied], 1, 1), places, 0), 1)
        ranks[tied] = (first + last) / 2 * present[tied]
        tie_term[tied] = ((last - first + 1) ** 2 - 1).sum(1)
        return cls(order, present, ranks, ends, tie_term)


def ratio(top: Values, bottom: Values) -> Values:
    """top / bottom where bottom is positive, and NaN elsewhere."""
    return top / np.where(bottom > 0, bottom, np.nan)


def welch(first: Moments, second: Moments) -> Result:
    shares = [ratio(group.variance, group.count) for group in (first, second)]
    t = ratio(first.mean - second.mean, np.sqrt(shares[0] + shares[1]))
    spread = ratio(shares[0] ** 2, first.count - 1) + ratio(shares[1] ** 2, second.count - 1)
    return Result(t, t_probability(t, ratio((shares[0] + shares[1]) ** 2, spread)))


def guarded_welch(first: Moments, second: Moments) -> Result:
    """Where the smaller group is very small, it alone sets the degrees of freedom.

    Among a thousand features its spread is tiny by luck in some, and Welch's estimate of the
    degrees of freedom is then far too high.
    """
    t, p = welch(first, second)
    fewer = np.minimum(first.count, second.count)
    risky = (fewer < _SMALL_GROUP) & (first.count != second.count)
    return Result(t, np.where(risky, t_probability(t, fewer - 1), p))


def t_probability(t: Values, freedom: Values) -> Values:
    return np.asarray(2 * special.stdtr(freedom, -np.abs(t)))


def pooled_sd(first: Moments, second: Moments) -> Values:
    """The unit of Cohen's d."""
    return np.sqrt(ratio(first.squares + second.squares, first.count + second.count - 2))


def size_band(d: Values) -> NDArray[np.str_]:
    """small, medium or large; empty where d is missing."""
    names = np.array(list(SIZE_BANDS))[np.digitize(np.abs(d), list(SIZE_BANDS.values())) - 1]
    return np.where(np.isnan(d), "", names)


def rank_tests(first: Values, second: Values) -> tuple[Result, Result]:
    """Mann-Whitney U of the first sample, and Kolmogorov-Smirnov D. They share one sort."""
    ranking = Ranking.of(np.vstack([first, second]))
    in_first = (ranking.order < len(first)) & ranking.present
    in_second = ranking.present & ~in_first
    n1, n2 = in_first.sum(1), in_second.sum(1)
    testable = (n1 > 0) & (n2 > 0) & ~(ranking.tie_term == (n1 + n2) ** 3.0 - (n1 + n2))
    u = np.einsum("ij,ij->i", ranking.ranks, in_first) - n1 * (n1 + 1) / 2
    u_p = _u_probability(u, n1 * 1.0, n2 * 1.0, ranking.tie_term)
    exact = testable & (np.minimum(n1, n2) <= _EXACT_U_UP_TO) & (ranking.tie_term == 0)
    for features in _alike(exact, n1, n2, u):
        column = features[0]
        samples = [sample[~np.isnan(sample[:, column]), column] for sample in (first, second)]
        u_p[features] = stats.mannwhitneyu(*samples).pvalue

    walk = np.cumsum(in_first * n2[:, None] - in_second * n1[:, None], 1)
    farthest = np.abs(walk * ranking.ends_tie).max(1, initial=0)
    d, d_p = ratio(farthest * 1.0, n1 * n2 * 1.0), np.full(len(u), np.nan)
    d_p[testable] = ks_probabilities(n1[testable], n2[testable], farthest[testable])
    u, u_p, d = (np.where(testable, values, np.nan) for values in (u, u_p, d))
    return Result(u, u_p), Result(d, d_p)


def anova(groups: Sequence[Moments]) -> tuple[Result, Values]:
    """One-way F over the groups that have values, and the share of variance between them (η²)."""
    counts = np.array([group.count for group in groups])
    means = np.nan_to_num([group.mean for group in groups])
    total, kinds = counts.sum(0), (counts > 0).sum(0)
    between = (counts * (means - ratio((counts * means).sum(0), total)) ** 2).sum(0)
    within = np.sum([group.squares for group in groups], 0)
    f = ratio(ratio(between, kinds - 1.0), ratio(within, total - kinds))
    eta_squared = np.where(np.isnan(f), np.nan, ratio(between, between + within))
    return Result(f, special.fdtrc(kinds - 1, total - kinds, f)), eta_squared


def benjamini_hochberg(p: Values) -> Values:
    """Adjusted over the features that could be tested."""
    adjusted, tested = np.full(p.shape, np.nan), ~np.isnan(p)
    adjusted[tested] = stats.false_discovery_control(p[tested])
    return adjusted


def bonferroni(p: Values) -> Values:
    return np.asarray(np.minimum(p * np.count_nonzero(~np.isnan(p)), 1.0))


def _u_probability(u: Values, n1: Values, n2: Values, tie_term: Values) -> Values:
    total = n1 + n2
    variance = n1 * n2 / 12 * (total + 1 - ratio(tie_term, total * (total - 1)))
    z = ratio(np.abs(u - n1 * n2 / 2) - 0.5, np.sqrt(np.maximum(variance, 0)))
    return np.asarray(np.minimum(2 * special.ndtr(-z), 1.0))


def _alike(chosen: NDArray[np.bool_], *keys: NDArray[np.generic]) -> list[list[int]]:
    """The chosen features, grouped by equal keys: each group needs one p-value."""
    groups: dict[tuple[object, ...], list[int]] = {}
    for feature in np.flatnonzero(chosen).tolist():
        groups.setdefault(tuple(key[feature] for key in keys), []).append(feature)
    return list(groups.values())
