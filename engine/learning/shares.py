"""What drove an estimate: how far the answer moves when each signal is taken away."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from affectscope.engine.learning.predictor import Network, Predictor
from affectscope.engine.recording import FloatArray


def explain(
    predictor: Predictor,
    network: Network | None,
    related: FloatArray,
    members: Mapping[str, NDArray[np.bool_]],
) -> tuple[FloatArray, dict[str, float]]:
    """The probabilities of each row, and the signals' shares over all rows.

    `related` is rows by time steps by features, and `members` marks each signal's features.
    """
    whole = predictor.slots.arrange(related)
    masks = [~member[predictor.slots.columns] for member in members.values()]
    variants = np.concatenate([whole, *(whole * mask for mask in masks)])
    log_p = predictor.log_probabilities(variants, network).reshape(len(masks) + 1, len(whole), -1)
    # Logits do not saturate as probabilities do, so a signal that agrees with the rest still shows.
    moved = (log_p[1:] - log_p[0]).std(axis=-1).sum(axis=-1)
    shares = moved / max(moved.sum(), 1e-12)
    return np.exp(log_p[0]), dict(zip(members, shares.tolist(), strict=True))
