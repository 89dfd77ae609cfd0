"""Intervals and tests that count people and trials, never windows.

Cross-validated predictions are not independent: each trial helps to predict the others. Without
a real effect that can double the variance of a score, so the variance between trials is counted
a second time. A plain binomial or t test passes noise about twice as often as it claims.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from affectscope.engine.learning.metrics import balanced_weights
from affectscope.engine.learning.results import Score
from affectscope.engine.learning.slots import IntArray
from affectscope.engine.recording import FloatArray

ALPHA = 0.05
LEAST_PEOPLE = 6
"""With fewer, no test over people has any power, and the test is over trials."""


@dataclass(frozen=True, eq=False)
class Judge:
    """Scores any predictions for one set of test rows.

    Within each of the `strata`, such as a person or a stretch of time, the classes count equally
    and every class must occur. Nothing that is constant in a stratum can then beat chance.
    """

    labels: IntArray
    person: IntArray
    trial: IntArray
    cross_validated: bool
    strata: IntArray | None = None

    @property
    def over_people(self) -> bool:
        return len(np.unique(self.person)) >= LEAST_PEOPLE

    @property
    def chance(self) -> float:
        return 1 / len(np.unique(self.labels))

    def score(self, predicted: IntArray) -> Score:
        weights, right = self._weights(), predicted == self.labels
        value = float(np.clip(weights @ right, 0, 1))
        residuals = self._residuals(right.astype(float), weights)
        # With every answer right the residuals vanish, so the test also asks what luck can do.
        luck = max(
            self._variance_by_luck(predicted, weights, by) for by in (self.trial, self._units)
        )
        spread = max(self._variance(residuals, self._units), luck) + self.cross_validated * luck
        p_value = self._p_value(value - self.chance, spread)
        return Score(
            value=value,
            interval=self._interval(value, self._full_variance(residuals)),
            p_value=p_value,
            above_chance=p_value < ALPHA,
            rows=len(predicted),
        )

    def beats(self, predicted: IntArray, rival: IntArray) -> bool:
        """A paired one-sided test."""
        weights = self._weights()
        gain = (predicted == self.labels).astype(float) - (rival == self.labels)
        variance = self._full_variance(self._residuals(gain, weights))
        return self._p_value(float(weights @ gain), variance) < ALPHA

    def beats_within_people(self, predicted: IntArray) -> float:
        """The p-value against predictions that know only who the person is."""
        weights, person = self._weights(), _numbered(self.person)
        said = np.zeros((person.max() + 1, max(predicted.max(), self.labels.max()) + 1))
        np.add.at(said, (person, predicted), 1)
        expected = (said / said.sum(axis=1, keepdims=True))[person, self.labels]
        gain = (predicted == self.labels) - expected
        variance = self._full_variance(self._residuals(gain, weights))
        return self._p_value(float(weights @ gain), variance)

    @property
    def _units(self) -> IntArray:
        return self.person if self.over_people else self.trial

    @property
    def _freedom(self) -> int:
        return max(len(np.unique(self._units)) - 1, 1)

    def _weights(self) -> FloatArray:
        if self.strata is None:
            return balanced_weights(self.labels)
        stratum, label = _numbered(self.strata), _numbered(self.labels)
        counts = np.zeros((stratum.max() + 1, label.max() + 1))
        np.add.at(counts, (stratum, label), 1)
        weights = counts.min(axis=1)[stratum] / counts[stratum, label]
        return np.asarray(weights / weights.sum())

    def _residuals(self, outcome: FloatArray, weights: FloatArray) -> FloatArray:
        """Each row's weighted distance from the mean outcome of its class."""
        label = _numbered(self.labels)
        means = np.bincount(label, weights * outcome) / np.bincount(label, weights)
        return np.asarray(weights * (outcome - means[label]))

    def _full_variance(self, residuals: FloatArray) -> float:
        between_trials = self._variance(residuals, self.trial)
        between_units = max(self._variance(residuals, self._units), between_trials)
        return between_units + self.cross_validated * between_trials

    @staticmethod
    def _variance(residuals: FloatArray, units: IntArray) -> float:
        sums = np.bincount(_numbered(units), residuals)
        return float(sums @ sums * len(sums) / max(len(sums) - 1, 1))

    def _variance_by_luck(self, predicted: IntArray, weights: FloatArray, units: IntArray) -> float:
        """The score's variance if the units' predictions were dealt out at random."""
        unit = _numbered(units)
        shape = (unit.max() + 1, max(predicted.max(), self.labels.max()) + 1)
        said, worth = np.zeros(shape), np.zeros(shape)
        np.add.at(said, (unit, predicted), 1)
        np.add.at(worth, (unit, self.labels), weights)
        said /= said.sum(axis=1, keepdims=True)
        said, worth = said - said.mean(axis=0), worth - worth.mean(axis=0)
        return float(np.sum((said.T @ said) * (worth.T @ worth)) / max(shape[0] - 1, 1))

    def _p_value(self, gain: float, variance: float) -> float:
        if variance < 1e-15:
            return 0.0 if gain > 1e-9 else 1.0
        return float(special.stdtr(self._freedom, -gain / np.sqrt(variance)))

    def _interval(self, value: float, variance: float) -> tuple[float, float]:
        """Wilson's interval at the effective sample size, so a perfect score still has one."""
        size = float(len(np.unique(self.trial)))
        if variance > 1e-15:
            size = min(size, value * (1 - value) / variance)
        reach = special.stdtrit(self._freedom, 1 - ALPHA / 2) ** 2 / size
        half = np.sqrt(reach * value * (1 - value) + reach**2 / 4)
        low, high = ((value + reach / 2 + side * half) / (1 + reach) for side in (-1, 1))
        return float(np.clip(low, 0, value)), float(np.clip(high, value, 1))


def _numbered(values: IntArray) -> IntArray:
    return np.unique(values, return_inverse=True)[1]
