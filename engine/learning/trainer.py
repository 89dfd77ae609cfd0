"""Trains a network. Its graph is compiled once and serves every fold of the same design."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from affectscope.engine.learning.design import Design
from affectscope.engine.learning.native_log import silenced
from affectscope.engine.learning.predictor import Network
from affectscope.engine.recording import FloatArray

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["KERAS_BACKEND"] = "tensorflow"

with silenced():
    import tensorflow as tf

    from affectscope.engine.learning.network import build_network
    from affectscope.engine.learning.one_row import for_one_row

    # Folds run side by side, which beats threads on networks this small, and one processor thread
    # gives the same sums on every run. A caller who has started TensorFlow keeps their own choice.
    with suppress(RuntimeError):
        tf.config.set_visible_devices([], "GPU")
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)

logging.getLogger("absl").setLevel(logging.ERROR)

_PREDICTION_ROWS = 512
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-7


def trainer_with(network: Network) -> "Trainer":
    """The design's one trainer, with a fresh optimiser and the network's weights, if it has any."""
    trainer = _compiled(network.design)
    trainer.reset(network.weights)
    return trainer


@lru_cache(maxsize=4)
def _compiled(design: Design) -> "Trainer":
    return Trainer(design)


class Trainer:
    """Holds one network with its optimiser."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._network = build_network(design)
        self._trained = [variable.value for variable in self._network.trainable_variables]
        self._moments = [
            [tf.Variable(tf.zeros_like(weight)) for _ in range(2)] for weight in self._trained
        ]
        self._steps = tf.Variable(0.0)
        self._state = [variable.value for variable in self._network.variables]
        self._state += [self._steps, *(moment for pair in self._moments for moment in pair)]
        self._start = [variable.numpy() for variable in self._state]
        batches = (None, design.batch_rows)
        self._epoch = tf.function(
            self._run_batches,
            autograph=False,
            input_signature=[
                tf.TensorSpec((*batches, *design.shape)),
                tf.TensorSpec((*batches, design.classes)),
                tf.TensorSpec((*batches, design.classes)),
                tf.TensorSpec(()),
                tf.TensorSpec(()),
            ],
        )
        self._forward = self._inference(self._network, rows=None)

    def reset(self, weights: Sequence[FloatArray]) -> None:
        for variable, value in zip(self._state, self._start, strict=True):
            variable.assign(value)
        if weights:
            self._network.set_weights(weights)

    def weights(self) -> tuple[FloatArray, ...]:
        return tuple(self._network.get_weights())

    def penalty(self) -> float:
        """What L2 regularisation adds to the loss."""
        return float(tf.add_n(self._network.losses))

    def train_epoch(
        self,
        inputs: FloatArray,
        offsets: FloatArray,
        targets: FloatArray,
        gamma: float,
        learning_rate: float,
    ) -> tuple[float, float]:
        """The mean loss and accuracy over whole batches, taken in order.

        `offsets` are added to the logits, and `targets` hold each row's weight at its class.
        """
        batch_rows = self._design.batch_rows
        arrays = (
            array.astype(np.float32, copy=False).reshape(-1, batch_rows, *array.shape[1:])
            for array in (inputs, offsets, targets)
        )
        loss, accuracy = self._epoch(*arrays, np.float32(gamma), np.float32(learning_rate)).numpy()
        return float(loss), float(accuracy)

    def logits(self, inputs: FloatArray) -> FloatArray:
        starts = range(0, len(inputs), _PREDICTION_ROWS)
        return np.concatenate(
            [self._forward(inputs[start : start + _PREDICTION_ROWS]).numpy() for start in starts]
        )

    def to_litert(self) -> bytes:
        """The network as it stands, for one row at a time."""
        function = self._inference(for_one_row(self._network), rows=1).get_concrete_function()
        with silenced():
            return bytes(tf.lite.TFLiteConverter.from_concrete_functions([function]).convert())

    def _inference(self, network: Any, rows: int | None) -> Any:
        return tf.function(
            lambda inputs: network(inputs, training=False),
            autograph=False,
            input_signature=[tf.TensorSpec((rows, *self._design.shape))],
        )

    def _run_batches(self, inputs: Any, offsets: Any, targets: Any, gamma: Any, rate: Any) -> Any:
        def advance(batch: Any, totals: Any) -> tuple[Any, Any]:
            scores = self._step(inputs[batch], offsets[batch], targets[batch], gamma, rate)
            return batch + 1, totals + scores

        batches = tf.shape(inputs)[0]
        _, totals = tf.while_loop(
            lambda batch, _: batch < batches, advance, (0, tf.zeros(2)), parallel_iterations=1
        )
        return totals / tf.cast(batches, tf.float32)

    def _step(self, inputs: Any, offsets: Any, targets: Any, gamma: Any, rate: Any) -> Any:
        with tf.GradientTape() as tape:
            logits = self._network(inputs, training=True) + offsets
            log_p = tf.nn.log_softmax(logits)
            # The floor keeps the gradient finite for a gamma under 1.
            focus = tf.maximum(1 - tf.exp(log_p), 1e-6) ** gamma
            loss = -tf.reduce_sum(targets * focus * log_p) / self._design.batch_rows
            penalised = loss + tf.add_n(self._network.losses)
        self._adam(tape.gradient(penalised, self._trained), rate)
        right = tf.equal(tf.argmax(logits, 1), tf.argmax(targets, 1))
        return tf.stack([loss, tf.reduce_mean(tf.cast(right, tf.float32))])

    def _adam(self, gradients: list[Any], rate: Any) -> None:
        """TensorFlow's fused update makes one pass over each weight, where Keras makes a dozen."""
        steps = self._steps.assign_add(1.0)
        powers = {"beta1_power": _BETA_1**steps, "beta2_power": _BETA_2**steps}
        for weight, (mean, square), gradient in zip(
            self._trained, self._moments, gradients, strict=True
        ):
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle,
                m=mean.handle,
                v=square.handle,
                lr=rate,
                beta1=_BETA_1,
                beta2=_BETA_2,
                epsilon=_EPSILON,
                grad=gradient,
                **powers,
            )
