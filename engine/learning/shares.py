"""What drove an estimate: how far the answer moves when each signal is taken away."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from affectscope.engine.learning.predictor import Predictor, Runner
from affectscope.engine.recording import FloatArray


def explain(
    predictor: Predictor,
    runner: Runner | None,
    related: FloatArray,
    members: Mapping[str, NDArray[np.bool_]],
) -> tuple[FloatArray, dict[str, float]]:
    """The probabilities of each row, and the signals' shares over all rows.

    `related` is rows by time steps by features, and `members` marks each signal's features.
    """
    variants = [related, *(np.where(member, np.nan, related) for member in members.values())]
    log_p = predictor.log_probabilities(np.concatenate(variants), runner)
    log_p = log_p.reshape(len(variants), len(related), -1)
    # Logits do not saturate as probabilities do, so a signal that agrees with the rest still shows.
    moved = (log_p[1:] - log_p[0]).std(axis=-1).sum(axis=-1)
    shares = moved / max(moved.sum(), 1e-12)
    return np.exp(log_p[0]), dict(zip(members, shares.tolist(), strict=True))
