"""Two-sided p-values of the two-sample Kolmogorov-Smirnov test, equal to SciPy's.

Merging two samples in rising order is a walk: after s values, i of them from the first sample, it
is |i (n1 + n2) - s n1| from the diagonal. D is its farthest distance over n1 n2, and p is the share
of all walks that stray as far.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

# The public ks_2samp spends nine tenths of its time on checks and on sorting again.
from scipy.stats._stats_py import _attempt_exact_2kssamp

_Counts = NDArray[np.intp]
_Values = NDArray[np.float64]

# SciPy's own limit for exact p-values.
_EXACT_UP_TO = 10_000
# A batch stays in the processor's cache; a very small one is slower than SciPy's loop.
_LARGEST_BATCH, _SMALLEST_BATCH = 256, 32


def ks_probabilities(n1: _Counts, n2: _Counts, farthest: _Counts) -> _Values:
    cases, case_of = np.unique([n1, n2, farthest], axis=1, return_inverse=True)
    n1, n2, farthest = cases
    p = np.full(len(n1), np.nan)
    # Equal sizes have a quick closed form.
    walked = np.flatnonzero((n1 != n2) & (np.maximum(n1, n2) <= _EXACT_UP_TO))
    if len(walked) >= _SMALLEST_BATCH:
        by_width = walked[np.argsort((farthest / (n1 + n2))[walked])]
        for batch in np.array_split(by_width, -(-len(walked) // _LARGEST_BATCH)):
            p[batch] = _share_that_strays(n1[batch], n2[batch], farthest[batch])
    for case in np.flatnonzero(np.isnan(p)):
        p[case] = _scipy_probability(*cases[:, case].tolist())
    return p[case_of.ravel()]


def _scipy_probability(n1: int, n2: int, farthest: int) -> float:
    d = farthest / (n1 * n2)
    if max(n1, n2) <= _EXACT_UP_TO:
        found, _, p = _attempt_exact_2kssamp(n1, n2, int(np.gcd(n1, n2)), d, "two-sided")
        if found:
            return float(p)
    return float(stats.kstwo.sf(d, round(n1 * n2 / (n1 + n2))))


def _share_that_strays(n1: _Counts, n2: _Counts, farthest: _Counts) -> _Values:
    """A walk read backwards is a walk too, so its two halves meet in the middle."""
    half = (n1 + n2) // 2
    before, after = _strayed_by_the_middle(n1, n1 + n2, farthest)
    i = np.arange(len(before))[:, None]
    after = np.take_along_axis(after, np.clip(n1 - i, 0, len(after) - 1), 0)
    # The factorial of a negative count is infinite, which leaves no walk through that point.
    log_factorial = special.gammaln(np.arange(len(before) + max(n1.max(), n2.max()) + 1))
    counts = (i, half - i, n1 - i, n2 - half + i)
    log_walks = -sum(log_factorial.take(count + 1, mode="clip") for count in counts)
    walks = np.exp(log_walks - np.max(log_walks, 0))
    return np.asarray((walks * (before + (1 - before) * after)).sum(0) / walks.sum(0))


def _strayed_by_the_middle(n1: _Counts, total: _Counts, farthest: _Counts) -> _Values:
    """By i and case, the share of walks that have strayed by each of the two middle steps.

    Following the walks that stray, and not those that stay, keeps a tiny p accurate.
    """
    halves = np.array([total // 2, total - total // 2])
    places = np.arange(halves.max() + 1)[:, None]
    below = np.floor((places * n1 - farthest) / total).clip(-1).astype(np.int16)
    above = np.ceil((places * n1 + farthest) / total).astype(np.int16)
    starts, stops = below.min(1).clip(0).tolist(), np.minimum(above.max(1), places[:, 0]).tolist()
    short_places, stopping = places.astype(np.int16), set(halves.ravel().tolist())
    # Row i + 1 holds i, so that the first has a row before it.
    strayed = np.ones((len(places) + 1, len(n1)))
    strayed[1] = 0.0
    found = np.empty((2, len(places), len(n1)))
    for step in range(1, len(places)):
        start, stop = starts[step], stops[step] + 1
        i, band = short_places[start:stop], strayed[start + 1 : stop + 1]
        from_first = i / step
        arriving = strayed[start:stop] * from_first
        band *= 1 - from_first
        band += arriving
        np.putmask(band, (i <= below[step]) | (i >= above[step]), 1.0)
        if step in stopping:
            which, cases = np.nonzero(halves == step)
            found[which, :, cases] = strayed[1:, cases].T
    return found
