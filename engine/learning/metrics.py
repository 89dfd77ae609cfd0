"""Measures of predictions against true classes. Labels are class numbers."""

import numpy as np

from affectscope.engine.learning.results import Bin
from affectscope.engine.learning.slots import IntArray
from affectscope.engine.recording import FloatArray

_CALIBRATION_BINS = 10


def log_softmax(logits: FloatArray) -> FloatArray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


def balanced_weights(labels: IntArray) -> FloatArray:
    """Row weights that sum to 1 and give each class that occurs the same total."""
    counts = np.bincount(labels)
    return np.asarray(1 / (counts[labels] * np.count_nonzero(counts)))


def balanced_accuracy(labels: IntArray, predicted: IntArray) -> float:
    return float(balanced_weights(labels) @ (labels == predicted))


def focal_losses(logits: FloatArray, labels: IntArray, gamma: float = 0.0) -> FloatArray:
    """Each row's focal loss, which at a gamma of 0 is its cross-entropy."""
    log_p = log_softmax(logits)[np.arange(len(labels)), labels]
    return np.asarray(-((1 - np.exp(log_p)) ** gamma) * log_p)


def surely_lower(
    losses: FloatArray, others: FloatArray, labels: IntArray, groups: IntArray
) -> bool:
    """Whether the rows' mean loss is lower by more than its standard error between groups."""
    weights = balanced_weights(labels)
    gain = weights @ (others - losses)
    sums = np.bincount(groups, weights * (others - losses - gain))
    return bool(gain > np.sqrt(sums @ sums))


def confusion(labels: IntArray, predicted: IntArray, classes: int) -> IntArray:
    return np.bincount(labels * classes + predicted, minlength=classes**2).reshape(classes, -1)


def macro_f1(counts: IntArray) -> float:
    """From a confusion matrix, over the classes that occur or were predicted."""
    involved = counts.sum(axis=0) + counts.sum(axis=1)
    return float(np.mean(2 * counts.diagonal()[involved > 0] / involved[involved > 0]))


def mean_squared_error(labels: IntArray, probabilities: FloatArray) -> float:
    """Between the probabilities and the one-hot truth, over rows and classes."""
    return float(np.mean((probabilities - np.eye(probabilities.shape[1])[labels]) ** 2))


def calibration(labels: IntArray, probabilities: FloatArray) -> tuple[tuple[Bin, ...], float]:
    """How often the top class is right at each confidence, and the mean gap between the two.

    Classes count equally, as they do in training.
    """
    weights, confidence = balanced_weights(labels), probabilities.max(axis=1)
    right = probabilities.argmax(axis=1) == labels
    place = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    bins, error = [], 0.0
    for inside in (place == number for number in np.unique(place)):
        said, seen = (np.average(x[inside], weights=weights[inside]) for x in (confidence, right))
        bins.append(Bin(confidence=said, accuracy=seen, count=inside.sum()))
        error += weights[inside].sum() * abs(said - seen)
    return tuple(bins), float(error)
