"""The training loop: shuffling, dropping sensors, and stopping early."""

import statistics
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from affectscope.engine.learning import metrics
from affectscope.engine.learning.predictor import Network
from affectscope.engine.learning.recipes import Recipe
from affectscope.engine.learning.results import Curve, Epoch, OnEpoch
from affectscope.engine.learning.slots import IntArray
from affectscope.engine.recording import FloatArray

# Patience is counted in epochs, so a small study's epoch must hold enough steps to learn from.
_LEAST_BATCHES = 4
_CORRECTION_SHARE = 0.5


class Lesson(NamedTuple):
    """`evidence` is what the linear path says, for each token or for all in one; the network
    learns what is left. The `held_out` rows decide when to stop.
    """

    inputs: FloatArray
    evidence: FloatArray
    prior: FloatArray
    labels: IntArray
    held_out: NDArray[np.bool_]


class _Check(NamedTuple):
    penalty: float
    loss: float
    accuracy: float
    f1: float


def run_epochs(
    network: Network, lesson: Lesson, recipe: Recipe, run: str, on_epoch: OnEpoch | None
) -> tuple[Network, Curve, float]:
    """The network at its best epoch, the learning curve, and the median seconds of an epoch."""
    from affectscope.engine.learning.trainer import trainer_with

    trainer = trainer_with(network)
    start = replace(network, weights=trainer.weights())
    informative = lesson.inputs[:, -1].any(axis=(1, 2))
    learning, checking = (
        np.flatnonzero(informative & side) for side in (~lesson.held_out, lesson.held_out)
    )
    if not len(learning) or not len(checking):
        return start, Curve(), 0.0
    random, checked_inputs = np.random.default_rng(recipe.seed), lesson.inputs[checking]

    def validate() -> _Check:
        penalty = trainer.penalty() if recipe.penalised_stopping else 0.0
        return _check(trainer.logits(checked_inputs), lesson, checking, recipe.focal_gamma, penalty)

    best, best_loss, best_epoch = start, validate().loss if network.weights else np.inf, 0
    epochs, seconds = [], []
    for number in range(1, recipe.max_epochs + 1):
        started = time.perf_counter()
        batches = _draw(lesson, learning, network.design.batch_rows, recipe, random)
        loss, accuracy = trainer.train_epoch(*batches, recipe.focal_gamma, recipe.learning_rate)
        check = validate()
        seconds.append(time.perf_counter() - started)
        epochs.append(_epoch(run, number, loss, accuracy, check))
        if on_epoch:
            on_epoch(epochs[-1])
        if check.loss < best_loss - recipe.min_delta:
            best = replace(network, weights=trainer.weights())
            best_loss, best_epoch = check.loss, number
        elif number - best_epoch >= recipe.patience:
            break
    if lesson.evidence.any() and not network.weights:
        best = _damped(best)
    return best, Curve(epochs=tuple(epochs), best_epoch=best_epoch), statistics.median(seconds)


def _damped(network: Network) -> Network:
    """Scale the output layer. The best of many epochs looks better than it is on new people."""
    *hidden, kernel, bias = network.weights
    return replace(network, weights=(*hidden, kernel * _CORRECTION_SHARE, bias * _CORRECTION_SHARE))


def _check(
    logits: FloatArray, lesson: Lesson, rows: IntArray, gamma: float, penalty: float
) -> _Check:
    logits = logits + lesson.evidence[rows].sum(axis=1) + lesson.prior
    labels, said = lesson.labels[rows], logits.argmax(axis=1)
    losses = metrics.focal_losses(logits, labels, gamma)
    return _Check(
        penalty,
        float(metrics.balanced_weights(labels) @ losses) + penalty,
        float(np.mean(said == labels)),
        metrics.macro_f1(metrics.confusion(labels, said, len(lesson.prior))),
    )


def _epoch(run: str, number: int, loss: float, accuracy: float, check: _Check) -> Epoch:
    return Epoch(
        run=run,
        epoch=number,
        loss=loss + check.penalty,
        accuracy=accuracy,
        validation_loss=check.loss,
        validation_accuracy=check.accuracy,
        validation_f1=check.f1,
    )


def _draw(
    lesson: Lesson, rows: IntArray, batch_rows: int, recipe: Recipe, random: np.random.Generator
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """An epoch's inputs, offsets and targets, with rows repeated to fill whole batches."""
    batches = max(-(-len(rows) // batch_rows), _LEAST_BATCHES)
    drawn = np.resize(random.permutation(rows), batches * batch_rows)
    inputs, evidence, labels = lesson.inputs[drawn], lesson.evidence[drawn], lesson.labels[drawn]
    if recipe.sensor_dropout and evidence.shape[1] > 1:
        kept = random.random(evidence.shape[:2]) >= recipe.sensor_dropout
        kept[~(kept & inputs[:, -1].any(axis=-1)).any(axis=1)] = True
        inputs, evidence = inputs * kept[:, None, :, None], evidence * kept[:, :, None]
    weights = metrics.balanced_weights(labels) * len(labels)
    targets = np.eye(len(lesson.prior))[labels] * weights[:, None]
    return inputs, evidence.sum(axis=1) + lesson.prior, targets
