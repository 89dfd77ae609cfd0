"""Pearson correlations, within people where people have enough trials."""

from dataclasses import dataclass

import numpy as np

from affectscope.engine.analysis.paired import paired_t
from affectscope.engine.analysis.sample import Codes, group_means, rows_of_each, standardise
from affectscope.engine.analysis.statistics import Moments, Values, ratio, t_probability

LEAST_TRIALS = 4


@dataclass(frozen=True, eq=False)
class Correlations:
    """`r` and `p` are columns by columns, and `basis` says in words how they were found."""

    r: Values
    p: Values
    basis: str


def correlate(columns: Values, person: Codes | None) -> Correlations:
    """Correlate every pair of columns. Without `person`, all rows are taken as independent."""
    if person is None or not person.any():
        basis = "over all rows" if person is None else "over one person's trials"
        return Correlations(*_pearson(columns), basis)
    groups = rows_of_each(person)
    each = [
        _pearson(columns[rows], LEAST_TRIALS)[0] for rows in groups if len(rows) >= LEAST_TRIALS
    ]
    if len(each) < max(2, len(groups) / 2):
        means = group_means(columns, person, len(groups))
        return Correlations(*_pearson(means), f"over the means of {len(groups)} people")
    z = np.arctanh(np.clip(each, -0.999999, 0.999999)).reshape(len(each), -1)
    shape = each[0].shape
    r, p = np.tanh(Moments.of(z).mean), paired_t(z)[0].p
    basis = f"within each of {len(each)} people, then averaged and tested over people"
    return Correlations(r.reshape(shape), p.reshape(shape), basis)


def _pearson(columns: Values, least: int = 3) -> tuple[Values, Values]:
    """Each pair uses the rows in which both are present."""
    present = (~np.isnan(columns)).astype(float)
    scores = np.nan_to_num(standardise(columns))
    count, sums = present.T @ present, scores.T @ present
    squares = (scores**2).T @ present - ratio(sums**2, count)
    squares = np.where(squares > 1e-9, squares, np.nan)
    products = scores.T @ scores - ratio(sums * sums.T, count)
    r = np.where(count >= least, (products / np.sqrt(squares * squares.T)).clip(-1, 1), np.nan)
    t = r * np.sqrt(np.maximum(count - 2, 0) / np.maximum(1 - r**2, 1e-300))
    return r, t_probability(t, count - 2)
