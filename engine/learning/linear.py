"""The linear path: ridge regressions on each modality and on all, weighted by cross-validation.

It reads each feature and, against a reference, also its magnitude: people move away from their
own level in different directions. A feature's prior variance is its ANOVA F, which selects softly.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from affectscope.engine.learning.metrics import balanced_weights, focal_losses, log_softmax
from affectscope.engine.learning.slots import EMPTY, IntArray, Scaling, anova_f, best_columns
from affectscope.engine.recording import FloatArray

_PENALTIES = (0.03, 0.3)
# A small floor keeps every sensor able to answer when the others are missing.
_LEAST_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class LinearPath:
    """`scaling` and `means` are views by features, and `weights` views by features by classes."""

    scaling: Scaling
    means: FloatArray
    weights: FloatArray

    @property
    def used(self) -> IntArray:
        return np.flatnonzero(self.weights.any(axis=(0, 2)))

    def with_features(self, columns: IntArray) -> "LinearPath":
        scaling = self.scaling
        kept = Scaling(scaling.centre[:, columns], scaling.scale[:, columns], scaling.robust)
        return LinearPath(kept, self.means[:, columns], self.weights[:, columns])

    def logits(self, values: FloatArray) -> FloatArray:
        """From rows by features. A missing feature adds nothing."""
        scaled = self.scaling.apply(_views(values, len(self.means)))
        centred = (scaled - self.means) * np.isfinite(values)[:, None]
        return np.asarray(centred.reshape(len(values), -1) @ np.concatenate(self.weights))


class Pools(NamedTuple):
    """The groups of features, how many of each to keep, and 2 views with magnitudes or else 1."""

    columns: Sequence[IntArray]
    places: int
    views: int


class LinearFit(NamedTuple):
    """`evidence` is rows by pools by classes: what each pool said of rows that it had not seen.

    `losses` are those rows' cross-entropies.
    """

    path: LinearPath
    evidence: FloatArray
    losses: FloatArray


def fit_linear(
    values: FloatArray, labels: IntArray, folds: IntArray, pools: Pools, classes: int, trials: int
) -> LinearFit:
    shape = (pools.views, values.shape[1])
    flat = _views(values, pools.views).reshape(len(values), -1)
    scaling = Scaling.fit(flat, robust=True)
    scaled, known = scaling.apply(flat), np.isfinite(flat)
    blocks = [pool + view * shape[1] for view in range(pools.views) for pool in pools.columns]

    def regress(rows: IntArray) -> tuple[FloatArray, FloatArray]:
        return _regress(scaled[rows], known[rows], labels[rows], blocks, pools.places, classes)

    held_out = []
    for fold in np.unique(folds):
        test = np.flatnonzero(folds == fold)
        means, weights = regress(np.flatnonzero(folds != fold) if folds.any() else test)
        held_out.append((test, (scaled[test] - means) * known[test], weights))
    order = np.argsort(np.concatenate([test for test, _, _ in held_out]))
    said = np.concatenate([np.tensordot(rows, weights, (1, 1)) for _, rows, weights in held_out])
    shares = _weigh(said[order], labels, penalty=1 / trials)
    parts = [
        _by_pool(rows, np.tensordot(shares, weights, 1), pools) for _, rows, weights in held_out
    ]
    evidence = np.concatenate(parts)[order]
    means, weights = regress(np.arange(len(labels)))
    path = LinearPath(
        Scaling(scaling.centre.reshape(shape), scaling.scale.reshape(shape), robust=True),
        means.reshape(shape),
        np.tensordot(shares, weights, 1).reshape(*shape, classes),
    )
    return LinearFit(path, evidence, focal_losses(evidence.sum(axis=1), labels))


def _views(values: FloatArray, views: int) -> FloatArray:
    return np.stack([values, np.abs(values)][:views], axis=1)


def _by_pool(rows: FloatArray, weights: FloatArray, pools: Pools) -> FloatArray:
    starts = np.arange(pools.views)[:, None] * (len(weights) // pools.views)
    own = ((pool + starts).ravel() for pool in pools.columns)
    return np.stack([rows[:, columns] @ weights[columns] for columns in own], axis=1)


def _regress(
    scaled: FloatArray,
    known: np.ndarray,
    labels: IntArray,
    blocks: Sequence[IntArray],
    places: int,
    classes: int,
) -> tuple[FloatArray, FloatArray]:
    """The features' means, and regressions by features by classes. Classes count equally."""
    row_weights = balanced_weights(labels).astype(np.float32)
    means = row_weights @ scaled / np.maximum(row_weights @ known, 1e-9)
    centred = (scaled - means) * known
    scores = anova_f(centred, labels)
    chosen = [best_columns(scores, block, places) for block in blocks]
    chosen.append(best_columns(scores, np.concatenate(blocks), places))
    truth = np.eye(classes, dtype=np.float32)[labels]
    root = np.sqrt(row_weights)[:, None]
    targets = (truth - row_weights @ truth) * root
    weights = np.zeros((len(chosen), len(_PENALTIES), scaled.shape[1], classes), np.float32)
    for regressions, padded in zip(weights, chosen, strict=True):
        columns = padded[padded != EMPTY]
        # One feature that happens to separate a few rows must not take the whole prior.
        variances = np.clip(scores[columns], 1e-6, 10 * len(labels))
        spread = np.sqrt(variances / variances.sum()).astype(np.float32)
        for into, solved in zip(
            regressions, _ridge(centred[:, columns] * spread * root, targets), strict=True
        ):
            into[columns] = spread[:, None] * solved
    return means, np.concatenate(weights)


def _ridge(inputs: FloatArray, targets: FloatArray) -> Iterator[FloatArray]:
    """The solution for each penalty, through whichever side of `inputs` is the smaller."""
    wide = inputs.shape[1] > len(inputs)
    gram = inputs @ inputs.T if wide else inputs.T @ inputs
    for penalty in _PENALTIES:
        system = gram + penalty * np.eye(len(gram), dtype=gram.dtype)
        if wide:
            yield inputs.T @ np.linalg.solve(system, targets)
        else:
            yield np.linalg.solve(system, inputs.T @ targets)


def _weigh(said: FloatArray, labels: IntArray, penalty: float) -> FloatArray:
    """The positive weights of (rows, regressions, classes) with the least cross-entropy.

    That also calibrates the sum, because the rows were held out.
    """
    from scipy.optimize import minimize

    size = np.maximum(np.sqrt(np.mean(said**2, axis=(0, 2))), 0.01)
    sources = (said / size[:, None]).swapaxes(1, 2).reshape(-1, len(size)).astype(float)
    truth, weights = np.eye(said.shape[-1])[labels], balanced_weights(labels)[:, None]

    def objective(shares: FloatArray) -> tuple[float, FloatArray]:
        log_p = log_softmax((sources @ shares).reshape(truth.shape))
        loss = -np.sum(weights * truth * log_p) + penalty * (shares @ shares) / 2
        return float(loss), (weights * (np.exp(log_p) - truth)).ravel() @ sources + penalty * shares

    least = np.full(len(size), _LEAST_SHARE)
    best = minimize(objective, least, jac=True, bounds=[(_LEAST_SHARE, None)] * len(size))
    return np.asarray(best.x / size, dtype=np.float32)
