"""A network rearranged to run one row quickly in LiteRT. Importing this loads TensorFlow."""

from typing import Any

import keras
from keras import layers, ops


def for_one_row(network: Any) -> Any:
    """The same function of the weights as they stand now. It cannot be trained."""

    def call(layer: Any, *inputs: Any, **options: Any) -> Any:
        if isinstance(layer, layers.Bidirectional):
            return _both_ways(layer, *inputs)
        return layer(*inputs, **options)

    row = keras.Input(network.input_shape[1:], batch_size=1)
    return keras.models.clone_model(network, row, lambda layer: layer, call)


def _both_ways(layer: Any, sequence: Any) -> Any:
    """A bidirectional LSTM that returns its whole sequence."""
    steps = ops.reshape(sequence, sequence.shape[1:])
    forward = _outputs(layer.forward_layer, steps)
    backward = _outputs(layer.backward_layer, steps)
    in_order = [output for pair in zip(forward, backward, strict=True) for output in pair]
    return ops.reshape(ops.concatenate(in_order, 1), (1, len(forward), -1))


def _outputs(lstm: Any, steps: Any) -> list[Any]:
    """One per step, in the steps' order. All are projected at once, which reads the kernel once."""
    kernel, recurrent_kernel, bias = lstm.get_weights()
    projected = ops.split(ops.matmul(steps, kernel) + bias, steps.shape[0])
    direction = -1 if lstm.go_backwards else 1
    outputs: list[Any] = []
    memory = None
    for step in projected[::direction]:
        gates = step + ops.matmul(outputs[-1], recurrent_kernel) if outputs else step
        admit, keep, candidate, emit = ops.split(gates, 4, 1)
        admitted = ops.sigmoid(admit) * ops.tanh(candidate)
        memory = admitted if memory is None else ops.sigmoid(keep) * memory + admitted
        outputs.append(ops.sigmoid(emit) * ops.tanh(memory))
    return outputs[::direction]
