"""cvxEDA (Greco et al. 2016, IEEE Trans. Biomed. Eng. 63:797), by a solver made for its shape.

It minimises |Mq + Bl - y|²/2 + alpha·sum(Aq) + gamma·|l|²/2 subject to Aq >= 0. A and M have three
diagonals and B has few columns, so each step of Mehrotra's interior-point method is one banded
Cholesky factorisation and a small dense one.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from affectscope.engine.recording import FloatArray

_TAU_S = (2.0, 0.7)
_KNOT_S = 10.0
_ALPHA, _GAMMA = 8e-4, 1e-2
_MA = np.array([1.0, 2.0, 1.0])
_MAX_STEPS = 60
_GAP = 3e-7
# The spline's columns grow with the length, so long signals are solved in overlapping blocks.
_BLOCK_KNOTS, _MARGIN_KNOTS = 48, 12


class NotConvergedError(ArithmeticError):
    """The solver found no solution."""


def cvxeda(
    signal: FloatArray, rate_hz: float, source_rate_hz: float
) -> tuple[FloatArray, FloatArray]:
    """Tonic and phasic parts in the signal's unit, as cvxEDA gives them at `source_rate_hz`."""
    if not np.ptp(signal):
        return signal, np.zeros(len(signal))
    level, spread = signal.mean(), signal.std()
    scores = (signal - level) / spread
    knot = round(_KNOT_S * rate_hz)
    block, margin = _BLOCK_KNOTS * knot, _MARGIN_KNOTS * knot
    if len(signal) <= block + 2 * margin:
        block = len(signal)
    parts = []
    for start in range(0, len(signal), block):
        first = max(0, start - margin)
        piece = scores[first : start + block + margin]
        solved = _solve(piece, _problem(len(piece), rate_hz, rate_hz / source_rate_hz))
        parts.append(solved[:, start - first :][:, :block])
    tonic, phasic = np.concatenate(parts, axis=1) * spread
    return tonic + level, phasic


@dataclass(frozen=True, eq=False)
class _Problem:
    """What depends on the length and rate alone.

    cvxEDA has no phasic part in the source's first two samples, which ties the tonic level to the
    signal there. At our rate they are `quiet` whole samples, and `anchor` of another.
    """

    quiet: int
    anchor: float
    ar: FloatArray
    basis: FloatArray
    ridge: FloatArray
    tonic_gram: FloatArray
    fit_band: FloatArray
    border: FloatArray


@lru_cache(maxsize=8)
def _problem(count: int, rate_hz: float, kept_share: float) -> _Problem:
    slow, fast = (1 / rate_hz / tau_s for tau_s in _TAU_S)
    ar = np.array([(fast - 2) * (slow - 2), 2 * fast * slow - 8, (fast + 2) * (slow + 2)])
    quiet = int(2 * kept_share)
    anchor = 2 * kept_share - quiet
    basis = _tonic_basis(count, round(_KNOT_S * rate_hz))
    # The other terms shrink with the number of samples, so the spline's penalty must too.
    ridge = np.array([_GAMMA * kept_share] * (basis.shape[1] - 2) + [1e-9] * 2)
    return _Problem(
        quiet=quiet,
        anchor=anchor,
        ar=ar * rate_hz / (fast - slow),
        basis=basis,
        ridge=ridge,
        tonic_gram=basis.T @ basis + np.diag(ridge) + anchor * np.outer(basis[0], basis[0]),
        fit_band=_gram(_MA, np.ones(count - quiet)),
        border=np.array([_transposed(_MA, column) for column in basis[quiet:].T]).T,
    )


def _tonic_basis(count: int, knot: int) -> FloatArray:
    """Cubic B-splines, then an offset and a trend."""
    triangle = np.concatenate([np.arange(1.0, knot), np.arange(knot, 0.0, -1)])
    spline = np.convolve(triangle, triangle)
    spline = np.pad(spline / spline.max(), 1)
    places = np.arange(count)[:, None] - np.arange(0, count, knot) + len(spline) // 2
    trend = np.arange(1, count + 1) / count
    return np.column_stack([spline.take(places, mode="clip"), np.ones(count), trend])


def _transposed(taps: FloatArray, values: FloatArray) -> FloatArray:
    """T'·values, where T·x is the correlation of x with the taps."""
    return np.correlate(values, taps[::-1], "full")


def _gram(taps: FloatArray, weights: FloatArray) -> FloatArray:
    """T'·diag(weights)·T, as LAPACK's lower band."""
    band = np.zeros((3, len(weights) + 2), order="F")
    for lag in range(3):
        band[lag, : len(weights) + 2 - lag] = _transposed(taps[lag:] * taps[: 3 - lag], weights)
    return band


def _solve(scores: FloatArray, problem: _Problem) -> FloatArray:
    from scipy.linalg.lapack import dpbtrf, dpbtrs, dposv

    ar, basis, border, quiet = problem.ar, problem.basis, problem.border, problem.quiet
    count, phasic = len(scores) - quiet, np.zeros(len(scores))
    state, weights = np.zeros(count + 2), np.zeros(basis.shape[1])
    driver, dual = np.full(count, 0.3), np.full(count, 0.01)
    for _ in range(_MAX_STEPS):
        tonic, phasic[quiet:] = basis @ weights, np.correlate(state, _MA)
        gap, unmet = float(driver @ dual) / count, np.correlate(state, ar) - driver
        if gap < _GAP and np.abs(unmet).max() < 1e-3:
            return np.array([tonic, phasic])
        error, ratio = scores - tonic - phasic, dual / driver
        factor, failed = dpbtrf(problem.fit_band + _gram(ar, ratio), lower=1, overwrite_ab=1)
        coupled = dpbtrs(factor, border, lower=1)[0]
        reduced = problem.tonic_gram - border.T @ coupled
        pull = _transposed(_MA, error[quiet:]) - _transposed(ar, _ALPHA + ratio * unmet)
        tonic_pull = error @ basis - problem.ridge * weights
        tonic_pull += problem.anchor * (scores[0] - tonic[0]) * basis[0]
        centring = np.zeros(count)
        for correcting in (False, True):
            free = dpbtrs(factor, pull + _transposed(ar, centring), lower=1)[0]
            _, d_weights, singular = dposv(reduced, tonic_pull - free @ border)
            if failed or singular:
                raise NotConvergedError("cvxEDA met a singular system")
            d_state = free - coupled @ d_weights
            d_driver = np.correlate(d_state, ar) + unmet
            d_dual = centring - dual - ratio * d_driver
            step = 1 / max(1.0, np.minimum(d_driver / driver, d_dual / dual).min() / -0.99)
            if not correcting:
                reached = float((driver + step * d_driver) @ (dual + step * d_dual)) / count
                centring = (reached**3 / gap**2 - d_driver * d_dual) / driver
        state, weights = state + step * d_state, weights + step * d_weights
        driver, dual = driver + step * d_driver, dual + step * d_dual
    raise NotConvergedError(f"cvxEDA did not converge in {_MAX_STEPS} steps")
