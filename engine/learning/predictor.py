"""A fitted pipeline: reference, selection, scaling, linear path and network."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from affectscope.engine.learning.design import Design
from affectscope.engine.learning.linear import LinearPath
from affectscope.engine.learning.metrics import log_softmax
from affectscope.engine.learning.recipes import Reference
from affectscope.engine.learning.samples import Samples
from affectscope.engine.learning.slots import IntArray, Slots
from affectscope.engine.recording import FloatArray

Network = Callable[[FloatArray], FloatArray]
"""From rows of inputs to rows of logits, in TensorFlow or in LiteRT."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """`weights` are the Keras network's, in Keras's order. A linear model has no `design`."""

    reference: Reference
    slots: Slots
    linear: LinearPath
    design: Design | None
    weights: tuple[FloatArray, ...] = ()

    @property
    def steps(self) -> int:
        return self.design.shape[0] if self.design else 1

    @property
    def parameters(self) -> int:
        in_path = np.count_nonzero(self.linear.weights) + np.count_nonzero(self.linear.biases)
        return int(in_path) + sum(weight.size for weight in self.weights)

    def inputs(self, samples: Samples, rows: IntArray) -> FloatArray:
        """Rows by time steps by tokens by places."""
        return self.slots.arrange(samples.sequences(self.reference, rows, self.steps))

    def log_probabilities(self, inputs: FloatArray, network: Network | None) -> FloatArray:
        logits = self.linear.logits(inputs[:, -1])
        if network is not None:
            # That a window has nothing to say must not count as evidence.
            logits += network(inputs) * inputs[:, -1].any(axis=(1, 2))[:, None]
        return log_softmax(logits)

    def keras_network(self) -> Network | None:
        """Valid until the next fit of the same design, with which it shares its graph."""
        if self.design is None:
            return None
        from affectscope.engine.learning.trainer import trainer_for

        trainer = trainer_for(self.design)
        trainer.network.set_weights(self.weights)
        return trainer.logits
