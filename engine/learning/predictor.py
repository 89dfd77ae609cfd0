"""A fitted pipeline: reference, selection, scaling, linear path and network."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from affectscope.engine.learning.design import Design
from affectscope.engine.learning.linear import LinearPath
from affectscope.engine.learning.metrics import log_softmax
from affectscope.engine.learning.recipes import Reference
from affectscope.engine.learning.slots import IntArray, Slots
from affectscope.engine.recording import FloatArray

Runner = Callable[[FloatArray], FloatArray]
"""From rows of a network's inputs to rows of logits, in TensorFlow or in LiteRT."""


@dataclass(frozen=True, eq=False)
class Network:
    """`weights` are in Keras's order, and empty before training."""

    design: Design
    slots: Slots
    weights: tuple[FloatArray, ...] = ()


@dataclass(frozen=True, eq=False)
class Predictor:
    """The logits are the sum of the parts that it has. `prior` rules out classes never seen."""

    reference: Reference
    prior: FloatArray
    linear: LinearPath | None
    network: Network | None

    @property
    def steps(self) -> int:
        return self.network.design.shape[0] if self.network else 1

    @property
    def parameters(self) -> int:
        in_path = int(np.count_nonzero(self.linear.weights)) if self.linear else 0
        return in_path + (sum(each.size for each in self.network.weights) if self.network else 0)

    @property
    def used(self) -> IntArray:
        parts = (self.linear, self.network and self.network.slots)
        return np.unique(np.concatenate([part.used for part in parts if part]))

    def with_features(self, columns: IntArray) -> "Predictor":
        """The same predictor, for values that hold only these features."""
        network = self.network and replace(self.network, slots=self.network.slots.among(columns))
        return replace(
            self, linear=self.linear and self.linear.with_features(columns), network=network
        )

    def log_probabilities(self, related: FloatArray, runner: Runner | None) -> FloatArray:
        """From rows by time steps by features, already compared with the reference."""
        logits = np.zeros((len(related), len(self.prior)))
        if self.linear:
            logits += self.linear.logits(related[:, -1])
        if self.network and runner:
            inputs = self.network.slots.arrange(related)
            # That a window has nothing to say must not count as evidence.
            logits += runner(inputs) * inputs[:, -1].any(axis=(1, 2), keepdims=True).reshape(-1, 1)
        return log_softmax(logits + self.prior)

    def keras_runner(self) -> Runner | None:
        """Valid until the next fit of the same design, with which it shares its graph."""
        if self.network is None:
            return None
        from affectscope.engine.learning.trainer import trainer_with

        return trainer_with(self.network).logits
