"""All that fixes a network's graph, without loading TensorFlow."""

import numpy as np

from affectscope.engine.learning.recipes import Architecture, Layout
from affectscope.engine.learning.results import Record
from affectscope.engine.recording import FloatArray


class Design(Record):
    """`shape` is time steps, tokens and features per token. `width` is that of a token."""

    architecture: Architecture
    layout: Layout
    shape: tuple[int, int, int]
    classes: int
    width: int
    batch_rows: int
    dropout: float
    l2: float
    seed: int


def position_encoding(positions: int, width: int) -> FloatArray:
    """The paper's Equation 10."""
    column = np.arange(width)
    angles = np.arange(positions)[:, None] / 10_000 ** (2 * (column // 2) / width)
    return np.where(column % 2, np.cos(angles), np.sin(angles)).astype(np.float32)
