"""The features that a model reads."""

from collections.abc import Sequence

import numpy as np

from affectscope.engine.learning.results import Record


class ModelFeature(Record):
    """One feature that a model reads. `low` and `high` bound it in training, after any logarithm.

    `signals` are those that it came from.
    """

    name: str
    signals: tuple[str, ...]
    logarithmic: bool
    in_signal_unit: bool
    low: float
    high: float


class Columns:
    """The same facts as arrays. `of_one_signal` leaves out the cross-modal features."""

    def __init__(self, features: Sequence[ModelFeature]) -> None:
        self.names = [feature.name for feature in features]
        self.logarithmic = np.flatnonzero([feature.logarithmic for feature in features])
        self.in_signal_unit = np.array([feature.in_signal_unit for feature in features])
        self.low = np.array([feature.low for feature in features])
        self.high = np.array([feature.high for feature in features])
        signals = dict.fromkeys(signal for feature in features for signal in feature.signals)
        self.of_signal = {
            signal: np.array([signal in feature.signals for feature in features])
            for signal in signals
        }
        alone = np.array([len(feature.signals) == 1 for feature in features])
        self.of_one_signal = {signal: own & alone for signal, own in self.of_signal.items()}
