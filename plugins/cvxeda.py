"""cvxEDA (Greco et al. 2016, IEEE Trans. Biomed. Eng. 63:797), by a solver made for its shape.

It minimises |Mq + Bl - y|²/2 + alpha·sum(Aq) + gamma·|l|²/2 subject to Aq >= 0. A and M have three
diagonals and B has few columns, so each step of Mehrotra's interior-point method is one banded
Cholesky factorisation and a small dense one.
"""

from functools import lru_cache

import numpy as np

from affectscope.engine.recording import FloatArray

_TAU_S = (2.0, 0.7)
_KNOT_S = 10.0
_ALPHA, _GAMMA = 8e-4, 1e-2
_MA = np.array([1.0, 2.0, 1.0])
_MAX_STEPS = 60
_GAP = 1e-7
# The spline's columns grow with the length, so long signals are solved in overlapping blocks.
_BLOCK_KNOTS, _MARGIN_KNOTS = 24, 6


class NotConvergedError(ArithmeticError):
    """The solver found no solution."""


def cvxeda(
    signal: FloatArray, rate_hz: float, source_rate_hz: float
) -> tuple[FloatArray, FloatArray]:
    """Tonic and phasic parts in the signal's unit, as cvxEDA gives them at `source_rate_hz`."""
    level, spread = signal.mean(), signal.std()
    if not spread:
        return signal, np.zeros(len(signal))
    scores = (signal - level) / spread
    # The other two terms grow with the number of samples, and the spline's penalty does not.
    gamma = _GAMMA * rate_hz / source_rate_hz
    knot = round(_KNOT_S * rate_hz)
    block, margin = _BLOCK_KNOTS * knot, _MARGIN_KNOTS * knot
    if len(signal) <= block + 2 * margin:
        block = len(signal)
    parts = []
    for start in range(0, len(signal), block):
        first = max(0, start - margin)
        solved = _solve(scores[first : start + block + margin], rate_hz, gamma)
        parts.append(solved[:, start - first :][:, :block])
    tonic, phasic = np.concatenate(parts, axis=1) * spread
    return tonic + level, phasic


@lru_cache(maxsize=8)
def _tonic_basis(count: int, knot: int) -> FloatArray:
    """Cubic B-splines, then an offset and a trend."""
    triangle = np.concatenate([np.arange(1.0, knot), np.arange(knot, 0.0, -1)])
    spline = np.convolve(triangle, triangle)
    spline = np.pad(spline / spline.max(), 1)
    places = np.arange(count)[:, None] - np.arange(0, count, knot) + len(spline) // 2
    trend = np.arange(1, count + 1) / count
    return np.column_stack([spline.take(places, mode="clip"), np.ones(count), trend])


def _gram(taps: FloatArray, weights: FloatArray) -> FloatArray:
    """T'·diag(weights)·T for a convolution T, as LAPACK's lower band."""
    band = np.zeros((3, len(weights) + 2), order="F")
    for lag in range(3):
        band[lag, : len(band[0]) - lag] = np.convolve(weights, taps[lag:] * taps[: 3 - lag])
    return band


def _solve(scores: FloatArray, rate_hz: float, gamma: float) -> FloatArray:
    from scipy.linalg.lapack import dpbtrf, dpbtrs, dposv

    count, step_s = len(scores), 1 / rate_hz
    slow, fast = (step_s / tau_s for tau_s in _TAU_S)
    ar = np.array([(fast - 2) * (slow - 2), 2 * fast * slow - 8, (fast + 2) * (slow + 2)])
    ar /= (fast - slow) * step_s
    basis = _tonic_basis(count, round(_KNOT_S * rate_hz))
    ridge = np.diag([gamma] * (basis.shape[1] - 2) + [1e-9] * 2)
    tonic_gram, fit_band = basis.T @ basis + ridge, _gram(_MA, np.ones(count))
    border = np.array([np.convolve(column, _MA) for column in basis.T]).T
    state, weights = np.zeros(count + 2), np.zeros(basis.shape[1])
    driver, dual = np.full(count, 0.3), np.full(count, 0.01)
    for _ in range(_MAX_STEPS):
        tonic, phasic = basis @ weights, np.correlate(state, _MA)
        gap, unmet = float(driver @ dual) / count, np.correlate(state, ar) - driver
        if gap < _GAP and np.abs(unmet).max() < 1e-4:
            return np.array([tonic, phasic])
        error, ratio = scores - tonic - phasic, dual / driver
        factor, failed = dpbtrf(fit_band + _gram(ar, ratio), lower=1, overwrite_ab=1)
        coupled = dpbtrs(factor, border, lower=1)[0]
        reduced = tonic_gram - border.T @ coupled
        pull = np.convolve(error, _MA) - np.convolve(_ALPHA + ratio * unmet, ar)
        tonic_pull = error @ basis - ridge @ weights
        centring = np.zeros(count)
        for correcting in (False, True):
            free = dpbtrs(factor, pull + np.convolve(centring, ar), lower=1)[0]
            _, d_weights, singular = dposv(reduced, tonic_pull - free @ border)
            if failed or singular:
                raise NotConvergedError("cvxEDA met a singular system")
            d_state = free - coupled @ d_weights
            d_driver = np.correlate(d_state, ar) + unmet
            d_dual = centring - dual - ratio * d_driver
            shrink = max(-(d_driver / driver).min(), -(d_dual / dual).min())
            step = 1 / max(1.0, shrink / 0.99)
            if not correcting:
                reached = float((driver + step * d_driver) @ (dual + step * d_dual)) / count
                centring = (reached**3 / gap**2 - d_driver * d_dual) / driver
        state, weights = state + step * d_state, weights + step * d_weights
        driver, dual = driver + step * d_driver, dual + step * d_dual
    raise NotConvergedError(f"cvxEDA did not converge in {_MAX_STEPS} steps")
