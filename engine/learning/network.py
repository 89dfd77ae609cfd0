"""The CNN-LSTM-Transformer and its ablations. Importing this loads TensorFlow.

A network takes (rows, time steps, tokens, features per token) and gives a logit per class. The
paper's grid is one time step of 15 tokens.
"""

from itertools import count
from typing import Any

import keras
from keras import layers, ops

from affectscope.engine.learning.design import Design, position_encoding
from affectscope.engine.learning.recipes import Architecture, Layout

_HEADS = 4
# These widths give the paper's parameter counts.
_FILTERS = (64, 128)
_WIDE_FILTERS = (256, 364)
_LSTM_UNITS = 76
_LSTM_UNITS_WITHOUT_CNN = 50
_DENSE_UNITS = (96, 64)


def build_network(design: Design) -> Any:
    """A new Keras model, whose weights and dropout follow from the design's seed alone."""
    blocks = _Blocks(design)
    inputs = keras.Input(design.shape)
    body = blocks.grid_body if design.layout is Layout.GRID else blocks.token_body
    # Starting silent, it begins as good as the linear path, or without one at even odds.
    output = layers.Dense(design.classes, kernel_initializer="zeros")
    return keras.Model(inputs, output(body(inputs)))


class _Blocks:
    def __init__(self, design: Design) -> None:
        self._design = design
        self._has = design.architecture.has
        self._seeds = count(design.seed)

    def grid_body(self, inputs: Any) -> Any:
        """The paper's Figure 3: the grid's rows are the sequence for all three blocks."""
        grid = self._design.shape[1:]
        x = layers.Reshape(grid)(inputs) + position_encoding(*grid)
        if self._has("cnn"):
            wide = self._design.architecture is Architecture.WIDE_CNN
            for filters in _WIDE_FILTERS if wide else _FILTERS:
                # The usual momentum of 0.99 needs more batches than a small study has.
                x = layers.BatchNormalization(momentum=0.9)(self._convolve(x, filters, "same"))
                x = layers.ReLU()(x)
            x = layers.MaxPooling1D(2)(x)
        if self._has("lstm"):
            units = _LSTM_UNITS if self._has("cnn") else _LSTM_UNITS_WITHOUT_CNN
            backward = self._lstm(units, return_sequences=True, go_backwards=True)
            forward = self._lstm(units, return_sequences=True)
            x = layers.Bidirectional(forward, backward_layer=backward)(x)
        if self._has("transformer"):
            x = self._encode(x, expansion=4)
        return self._head(x, _DENSE_UNITS)

    def token_body(self, inputs: Any) -> Any:
        """The CNN and the LSTM follow each modality through time, and attention joins them.

        With a single time step, they run along the modalities instead.
        """
        steps, tokens, _ = self._design.shape
        width = self._design.width * (
            3 if self._design.architecture is Architecture.WIDE_CNN else 1
        )
        x = layers.EinsumDense(
            "btmk,mke->btme",
            (steps, tokens, width),
            bias_axes="me",
            activation="relu",
            kernel_initializer=self._initializer(),
            kernel_regularizer=keras.regularizers.L2(self._design.l2),
        )(self._dropout(inputs))
        if steps > 1:
            x = ops.transpose(x, (0, 2, 1, 3))
        x = ops.reshape(x, (-1, steps if steps > 1 else tokens, width))
        if self._has("cnn"):
            x = x + layers.ReLU()(self._convolve(x, width, "causal"))
        if self._has("lstm"):
            x = x + self._lstm(width, return_sequences=True)(x)
        if steps > 1:
            x = ops.reshape(x[:, -1], (-1, tokens, width))
        if self._has("transformer"):
            x = self._encode(x, expansion=2)
        return self._head(x, (width,))

    def _initializer(self) -> Any:
        return keras.initializers.GlorotUniform(next(self._seeds))

    def _convolve(self, x: Any, filters: int, padding: str) -> Any:
        size = min(3, x.shape[1])
        start = self._initializer()
        return layers.Conv1D(filters, size, padding=padding, kernel_initializer=start)(x)

    def _lstm(self, units: int, **options: bool) -> Any:
        # Unrolled, it trains faster and converts to LiteRT's built-in operations.
        return layers.LSTM(
            units,
            unroll=True,
            kernel_initializer=self._initializer(),
            recurrent_initializer=keras.initializers.Orthogonal(seed=next(self._seeds)),
            seed=next(self._seeds),
            **options,
        )

    def _encode(self, x: Any, expansion: int) -> Any:
        """One Transformer encoder layer."""
        width = x.shape[-1]
        attention = layers.MultiHeadAttention(
            _HEADS, width // _HEADS, kernel_initializer=self._initializer()
        )
        x = layers.LayerNormalization()(x + attention(x, x))
        return layers.LayerNormalization()(
            x + self._dense(width)(self._dense(expansion * width, activation="relu")(x))
        )

    def _head(self, x: Any, sizes: tuple[int, ...]) -> Any:
        x = layers.Flatten()(x)
        penalty = keras.regularizers.L2(self._design.l2)
        for units in sizes:
            x = self._dropout(self._dense(units, activation="relu", kernel_regularizer=penalty)(x))
        return x

    def _dense(self, units: int, **options: Any) -> Any:
        return layers.Dense(units, kernel_initializer=self._initializer(), **options)

    def _dropout(self, x: Any) -> Any:
        return layers.Dropout(self._design.dropout, seed=next(self._seeds))(x)
