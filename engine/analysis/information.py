"""Mutual information in bits, from values cut into bins of equal count.

Counting overstates information in any finite sample, so each figure comes with what shuffled
data gives.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from affectscope.engine.analysis.sample import Codes
from affectscope.engine.analysis.statistics import Ranking, Values, ratio

SHUFFLES = 30

Shuffle = Callable[[Codes], Codes]
"""Deals a value for each row out again, in a way that keeps how the data were collected."""


@dataclass(frozen=True, eq=False)
class Information:
    bits: Values
    shuffled: Values
    """Shuffles by columns."""

    @property
    def excess(self) -> Values:
        return np.asarray(self.bits - self.shuffled.mean(0))


def bin_count(rows: int) -> int:
    return 2 if rows < 60 else 3 if rows < 200 else 4


def quantile_bins(values: Values, bins: int) -> Codes:
    """Each value's bin within its column. Ties share a bin, and a missing value has -1."""
    ranking = Ranking.of(values)
    shares = ratio(ranking.ranks - 0.5, ranking.present.sum(1, keepdims=True) * 1.0)
    codes = np.empty(ranking.order.shape, np.intp)
    np.put_along_axis(codes, ranking.order, np.where(ranking.present, shares * bins, -1), 1)
    return codes.T


def information(codes: Codes, target: Codes, shuffle: Shuffle) -> Information:
    """What each column of `codes` tells about `target`."""
    kinds = int(target.max()) + 1
    targets = np.array([target, *(shuffle(target) for _ in range(SHUFFLES))])
    members = (targets[:, None] == np.arange(kinds)[:, None]).reshape(-1, len(target))
    weights = members.astype(np.float32)
    counts = np.array([weights @ (codes == code) for code in range(max(codes.max(), 0) + 1)], float)
    counts = counts.reshape(len(counts), len(targets), kinds, -1)
    joint = ratio(counts, counts.sum((0, 2), keepdims=True))
    apart = joint.sum(0, keepdims=True) * joint.sum(2, keepdims=True)
    bits = special.rel_entr(joint, apart).sum((0, 2)) / np.log(2)
    return Information(bits[0], bits[1:])


def shared_information(codes: Codes, shuffle: Shuffle) -> Values:
    """Between each pair of columns, beyond what shuffling gives."""
    shared = np.array([information(codes, column, shuffle).excess for column in codes.T])
    np.fill_diagonal(shared, np.nan)
    return np.asarray((shared + shared.T) / 2)


def synergy(codes: Codes, target: Codes, shuffle: Shuffle) -> Values:
    """What two columns tell about `target` together, less the sum of what each tells alone."""
    count, bins = codes.shape[1], int(codes.max()) + 1
    first, second = np.array(list(itertools.combinations(range(count), 2))).T
    together = codes[:, first] * bins + codes[:, second]
    excess = information(np.hstack([codes, together]), target, shuffle).excess
    gains = np.full((count, count), np.nan)
    gains[first, second] = gains[second, first] = excess[count:] - excess[first] - excess[second]
    return gains
