"""Tests in which each person is their own control, for all features at once.

`differences` is people by features: a person's mean in one class less their mean in the other.
"""

from functools import lru_cache

import numpy as np
from scipy import special, stats

from affectscope.engine.analysis.statistics import (
    Moments,
    Ranking,
    Result,
    Values,
    ratio,
    t_probability,
)

# SciPy's own limits for exact p-values, without and with ties or zeros.
_EXACT_UP_TO = 50
_EXACT_TIED_UP_TO = 13


def paired_t(differences: Values) -> tuple[Result, Values]:
    """The paired t-test, and the mean difference in standard deviations of the differences (dz)."""
    moments = Moments.of(differences)
    dz = ratio(moments.mean, np.sqrt(moments.variance))
    t = dz * np.sqrt(moments.count)
    return Result(t, t_probability(t, moments.count - 1)), dz


def paired_rank_tests(differences: Values) -> tuple[Result, Result]:
    """Wilcoxon's signed-rank W, and Kolmogorov-Smirnov D after removing each person's mean.

    That D compares the differences with their mirror image. With signs at random it is the
    farthest point of a simple random walk, which gives an exact p-value (Smirnov's symmetry test).
    """
    people = (~np.isnan(differences)).sum(0)
    ranking = Ranking.of(np.where(differences == 0, np.nan, np.abs(differences)))
    signs = np.take_along_axis(np.nan_to_num(np.sign(differences.T)), ranking.order, 1)
    count = ranking.present.sum(1)
    testable = (count > 0) & (people > 1)

    total = count * (count + 1) / 2
    w = (total - np.abs((ranking.ranks * signs).sum(1))) / 2
    variance = total * (2 * count + 1) / 12 - ranking.tie_term / 48
    w_p = 2 * special.ndtr(ratio(w - total / 2, np.sqrt(variance)))
    plain = (ranking.tie_term == 0) & (count == people)
    exact = people <= np.where(plain, _EXACT_UP_TO, _EXACT_TIED_UP_TO)
    doubled = np.rint(2 * ranking.ranks).astype(int)
    for feature in np.flatnonzero(exact & testable):
        below = _signed_rank_distribution(tuple(doubled[feature, : count[feature]].tolist()))
        w_p[feature] = min(1.0, 2 * below[round(2 * w[feature])])

    from_largest = signs.sum(1, keepdims=True) - np.cumsum(signs, 1) + signs
    farthest = np.abs(from_largest * np.roll(ranking.ends_tie, 1, 1)).max(1, initial=0)
    found = w, w_p, ratio(farthest, people * 1.0), _walk_probability(count * 1.0, farthest)
    w, w_p, d, d_p = (np.where(testable, values, np.nan) for values in found)
    return Result(w, w_p), Result(d, d_p)


def repeated_anova(cells: Values) -> tuple[Result, Values]:
    """Repeated-measures F with the Greenhouse-Geisser correction, and partial η².

    `cells` is classes by people by features. A person counts for a feature if every class has it.
    """
    complete = ~np.isnan(cells).any(0)
    people, kinds = complete.sum(0) * 1.0, len(cells)
    # Subtracting one class first leaves exact zeros where the classes are equal.
    centred = np.where(complete, cells - cells[0], 0.0)
    centred -= centred.mean(0)
    effects = ratio(centred.sum(1), people)
    residuals = np.where(complete, centred - effects[:, None], 0.0)
    scatter = np.einsum("apf,bpf->abf", residuals, residuals)
    between, error = people * (effects**2).sum(0), np.trace(scatter)
    f = ratio(between, ratio(error, people - 1))
    freedom = ratio(error**2, (scatter**2).sum((0, 1))).clip(1, kinds - 1)
    eta_squared = np.where(np.isnan(f), np.nan, ratio(between, between + error))
    return Result(f, special.fdtrc(freedom, freedom * (people - 1), f)), eta_squared


@lru_cache(maxsize=256)
def _signed_rank_distribution(doubled_ranks: tuple[int, ...]) -> Values:
    """The chance that the ranks given a plus sign sum to each value or less."""
    chances = np.zeros(sum(doubled_ranks) + 1)
    chances[0] = 1.0
    for rank in doubled_ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    return np.cumsum(chances)


def _walk_probability(steps: Values, distance: Values) -> Values:
    """The chance that a simple random walk gets `distance` from its start, by reflection."""
    cases, back = np.unique([steps, np.maximum(distance, 1)], axis=1, return_inverse=True)
    steps, distance = cases
    turns = np.arange(int(steps.max(initial=0)) // 2 + 1)[:, None]
    heads = ((2 * turns + 1) * distance + steps) / 2
    beyond = sum(stats.binom.sf(k, steps, 0.5) for k in (np.ceil(heads) - 1, np.floor(heads)))
    return np.asarray((2 * ((-1.0) ** turns * beyond).sum(0)).clip(0, 1)[back])
