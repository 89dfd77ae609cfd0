"""The linear path: a shrinkage discriminant for each modality, weighted by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from affectscope.engine.learning.metrics import balanced_weights, log_softmax
from affectscope.engine.learning.slots import IntArray
from affectscope.engine.recording import FloatArray

_SHRINKAGES = np.array([0.1, 0.5, 0.9])
_UNSEEN_CLASS_LOGIT = -20.0


@dataclass(frozen=True, eq=False)
class LinearPath:
    """`weights` is tokens by places by classes, and `biases` tokens by classes.

    `prior` rules out the classes that training never saw.
    """

    weights: FloatArray
    biases: FloatArray
    prior: FloatArray

    @classmethod
    def silent(cls, shape: tuple[int, int], labels: IntArray, classes: int) -> "LinearPath":
        prior = np.where(np.bincount(labels, minlength=classes) > 0, 0, _UNSEEN_CLASS_LOGIT)
        return cls(np.zeros((*shape, classes)), np.zeros((shape[0], classes)), prior)

    def evidence(self, inputs: FloatArray) -> FloatArray:
        """From rows by tokens by places to each token's logits. A missing token gives none."""
        logits = np.matmul(inputs.swapaxes(0, 1), self.weights).swapaxes(0, 1) + self.biases
        return np.asarray(logits * inputs.any(axis=-1, keepdims=True))

    def logits(self, inputs: FloatArray) -> FloatArray:
        return np.asarray(self.evidence(inputs).sum(axis=1) + self.prior)


class Blend(NamedTuple):
    """How much each token's discriminants count, at each shrinkage.

    `evidence` is what each token then says of the rows that it had not seen.
    """

    shares: FloatArray
    evidence: FloatArray
    loss: float

    def fit(self, inputs: FloatArray, labels: IntArray) -> LinearPath:
        paths = _discriminants(inputs, labels, self.evidence.shape[-1])
        weights = np.einsum("sm,smkc->mkc", self.shares, [path.weights for path in paths])
        biases = np.einsum("sm,smc->mc", self.shares, [path.biases for path in paths])
        return LinearPath(weights, biases, paths[0].prior)


def cross_validate(
    arrange: Callable[[IntArray], FloatArray],
    labels: IntArray,
    trials: IntArray,
    folds: IntArray,
    classes: int,
) -> Blend:
    """`arrange` selects features on the rows that it is given, and lays out all rows."""
    parts, order = [], []
    for held in np.unique(folds):
        fit, test = np.flatnonzero(folds != held), np.flatnonzero(folds == held)
        fit = fit if len(fit) else test
        inputs = arrange(fit)
        paths = _discriminants(inputs[fit], labels[fit], classes)
        parts.append(np.stack([path.evidence(inputs[test]) for path in paths], axis=1))
        order.append(test)
    evidence = np.concatenate(parts)[np.argsort(np.concatenate(order))]
    flat = evidence.reshape(len(labels), -1, classes)
    shares, loss = _weigh(flat, labels, penalty=1 / len(np.unique(trials)))
    shares = shares.reshape(evidence.shape[1:3])
    return Blend(shares, np.einsum("nsmc,sm->nmc", evidence, shares), loss)


def _discriminants(inputs: FloatArray, labels: IntArray, classes: int) -> list[LinearPath]:
    """One path for each shrinkage, with equal class priors. Rows that lack a token do not count."""
    tokens = inputs.swapaxes(0, 1)
    members = np.eye(classes, dtype=np.float32)[labels] * tokens.any(axis=-1, keepdims=True)
    counts = members.sum(axis=1)
    means = members.swapaxes(1, 2) @ tokens / np.maximum(counts, 1)[..., None]
    within = tokens - members @ means
    rows = np.maximum(counts.sum(axis=1), 1)[:, None, None]
    variances, axes = np.linalg.eigh(within.swapaxes(1, 2) @ within / rows)
    middle = (
        means.sum(axis=1, keepdims=True) / np.maximum((counts > 0).sum(axis=1), 1)[:, None, None]
    )
    contrasts = (means - middle) * (counts > 0)[..., None]
    turned = (contrasts @ axes).swapaxes(1, 2)
    prior = LinearPath.silent(inputs.shape[1:], labels, classes).prior
    paths = []
    for shrinkage in _SHRINKAGES:
        # Scaled features have a variance near 1, which is what the covariance shrinks towards.
        weights = axes @ (turned / ((1 - shrinkage) * variances + shrinkage)[..., None])
        biases = -np.einsum("mck,mkc->mc", middle + contrasts / 2, weights)
        paths.append(LinearPath(weights, biases, prior))
    return paths


def _weigh(evidence: FloatArray, labels: IntArray, penalty: float) -> tuple[FloatArray, float]:
    """The non-negative weights of (rows, sources, classes) with the least cross-entropy.

    That also calibrates the sum, because the evidence comes from held-out rows.
    """
    from scipy.optimize import minimize

    centred = evidence - evidence.mean(axis=-1, keepdims=True)
    size = np.sqrt(np.mean(centred**2, axis=(0, 2))) + 1e-9
    sources = (centred / size[:, None]).swapaxes(1, 2).reshape(-1, len(size)).astype(float)
    truth, weights = np.eye(evidence.shape[-1])[labels], balanced_weights(labels)[:, None]

    def objective(shares: FloatArray) -> tuple[float, FloatArray]:
        log_p = log_softmax((sources @ shares).reshape(truth.shape))
        loss = -np.sum(weights * truth * log_p) + penalty * (shares @ shares) / 2
        return float(loss), (weights * (np.exp(log_p) - truth)).ravel() @ sources + penalty * shares

    # A small floor keeps every sensor able to answer when the others are missing.
    start = np.full(len(size), 0.01)
    best = minimize(objective, start, jac=True, bounds=[(0.01, None)] * len(size))
    return best.x / size, float(best.fun)
