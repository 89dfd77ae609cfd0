"""The training loop: shuffling, dropping sensors, and stopping early."""

import statistics
import time
from typing import NamedTuple

import numpy as np

from affectscope.engine.learning import metrics
from affectscope.engine.learning.predictor import Predictor
from affectscope.engine.learning.recipes import Recipe
from affectscope.engine.learning.results import Curve, Epoch, OnEpoch
from affectscope.engine.learning.slots import IntArray
from affectscope.engine.recording import FloatArray

_LEAST_BATCHES = 2


class Lesson(NamedTuple):
    """`evidence` is what the linear path says for each token; the network learns what is left."""

    inputs: FloatArray
    evidence: FloatArray
    prior: FloatArray
    labels: IntArray
    groups: IntArray


def run_epochs(
    predictor: Predictor,
    lesson: Lesson,
    held_out: np.ndarray,
    recipe: Recipe,
    run: str,
    on_epoch: OnEpoch | None,
) -> tuple[tuple[FloatArray, ...], Curve, float]:
    """The best weights, the learning curve, and the median seconds of an epoch."""
    from affectscope.engine.learning.trainer import trainer_for

    assert predictor.design is not None
    trainer = trainer_for(predictor.design)
    trainer.reset()
    if predictor.weights:
        trainer.network.set_weights(predictor.weights)
    best_weights = trainer.network.get_weights()
    informative = lesson.inputs[:, -1].any(axis=(1, 2))
    learning, checking = (np.flatnonzero(informative & side) for side in (~held_out, held_out))
    if not len(learning) or not len(checking):
        return tuple(best_weights), Curve(), 0.0

    def check() -> tuple[float, float, float]:
        logits = trainer.logits(lesson.inputs[checking])
        logits = logits + lesson.evidence[checking].sum(axis=1) + lesson.prior
        labels, said = lesson.labels[checking], logits.argmax(axis=1)
        losses = metrics.focal_losses(logits, labels, recipe.focal_gamma)
        f1 = metrics.macro_f1(metrics.confusion(labels, said, len(lesson.prior)))
        return float(metrics.balanced_weights(labels) @ losses), float(np.mean(said == labels)), f1

    random = np.random.default_rng(recipe.seed)
    # Random weights are no model to fall back on, but a linear path or a trained network is.
    best_loss = check()[0] if lesson.evidence.any() or predictor.weights else np.inf
    best_epoch, epochs, seconds = 0, [], []
    for number in range(1, recipe.max_epochs + 1):
        started = time.perf_counter()
        batches = _draw(lesson, learning, predictor.design.batch_rows, recipe, random)
        loss, accuracy = trainer.train_epoch(
            *batches, gamma=recipe.focal_gamma, learning_rate=recipe.learning_rate
        )
        validation_loss, validation_accuracy, validation_f1 = check()
        seconds.append(time.perf_counter() - started)
        epochs.append(
            Epoch(
                run=run,
                epoch=number,
                loss=loss,
                accuracy=accuracy,
                validation_loss=validation_loss,
                validation_accuracy=validation_accuracy,
                validation_f1=validation_f1,
            )
        )
        if on_epoch:
            on_epoch(epochs[-1])
        if validation_loss < best_loss - recipe.min_delta:
            best_loss, best_epoch = validation_loss, number
            best_weights = trainer.network.get_weights()
        elif number - best_epoch >= recipe.patience:
            break
    curve = Curve(epochs=tuple(epochs), best_epoch=best_epoch)
    return tuple(best_weights), curve, statistics.median(seconds)


def _draw(
    lesson: Lesson, rows: IntArray, batch_rows: int, recipe: Recipe, random: np.random.Generator
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """An epoch's inputs, offsets and targets, with rows repeated to fill whole batches."""
    batches = max(-(-len(rows) // batch_rows), _LEAST_BATCHES)
    drawn = np.resize(random.permutation(rows), batches * batch_rows)
    inputs, evidence, labels = lesson.inputs[drawn], lesson.evidence[drawn], lesson.labels[drawn]
    if recipe.sensor_dropout:
        kept = random.random(evidence.shape[:2]) >= recipe.sensor_dropout
        kept[~(kept & inputs[:, -1].any(axis=-1)).any(axis=1)] = True
        inputs, evidence = inputs * kept[:, None, :, None], evidence * kept[:, :, None]
    weights = metrics.balanced_weights(labels) * len(labels)
    targets = np.eye(len(lesson.prior))[labels] * weights[:, None]
    return inputs, evidence.sum(axis=1) + lesson.prior, targets
