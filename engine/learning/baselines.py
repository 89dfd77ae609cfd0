"""What a score must be compared with: simple models, and things that are not physiology."""

from typing import Any

import numpy as np

from affectscope.engine.learning.recipes import Reference
from affectscope.engine.learning.reference import recent_levels
from affectscope.engine.learning.samples import Samples
from affectscope.engine.learning.slots import IntArray, Scaling
from affectscope.engine.learning.splits import Fold
from affectscope.engine.recording import FloatArray

_WARM_UP_TIMES_S = np.array([120.0, 600.0, 1800.0])
_MOST_ROWS_IN_A_TREE = 1500
_STRETCHES = 60


def predict_baselines(
    samples: Samples, fold: Fold, reference: Reference, seed: int
) -> dict[str, IntArray]:
    """Each baseline's classes for the test rows. The models get the recipe's own reference."""
    train, test = fold.train, fold.test
    labels, random = samples.labels[train], np.random.default_rng([seed, test[0]])
    values = samples.related(reference, train)
    scaling = Scaling.fit(values, robust=True)
    known, new = scaling.apply(values), scaling.apply(samples.related(reference, test))
    _, first, trial = np.unique(samples.trial[train], return_index=True, return_inverse=True)
    predicted = {
        "majority": np.full(len(test), np.bincount(labels).argmax()),
        "shuffled": _linear(known, random.permutation(labels[first])[trial], new),
        "linear": _linear(known, labels, new),
        "forest": _forest(known, labels, new, seed, trees=100, leaf=2),
    }

    def forest_on(column: FloatArray) -> IntArray:
        return _forest(column[train, None], labels, column[test, None], seed, trees=20, leaf=3)

    if np.ptp(samples.duration_s) > 0.1 * samples.window_s:
        predicted["duration"] = forest_on(samples.duration_s)
    if (elapsed_s := samples.elapsed_s) is not None:
        predicted["elapsed_time"] = forest_on(elapsed_s)
        drift = _drift(elapsed_s, samples.window_s)
        drift = Scaling.fit(drift[train], robust=True).apply(drift)
        predicted["drift"] = _linear(drift[train], labels, drift[test], strength=100.0)
    if _repeats(samples.stimulus, samples.trial):
        predicted["stimulus"] = _commonest_by(samples.stimulus, samples.labels, fold)
    if len(samples.people) > 1 and np.isin(samples.person[test], samples.person[train]).all():
        predicted["participant"] = _commonest_by(samples.person, samples.labels, fold)
    if Reference.BASELINE in samples.levels and np.ptp(samples.beside_baseline):
        predicted["baseline_file"] = _commonest_by(samples.beside_baseline, samples.labels, fold)
    return predicted


def time_stretches(samples: Samples, rows: IntArray) -> IntArray:
    """Each row's short stretch of elapsed time, or -1 where the stretch lacks a class."""
    if samples.elapsed_s is None:
        return np.full(len(rows), -1)
    elapsed_s, labels = samples.elapsed_s[rows], samples.labels[rows]
    width_s = max(samples.window_s, float(np.ptp(elapsed_s)) / _STRETCHES)
    stretch = ((elapsed_s - elapsed_s.min()) // width_s).astype(np.intp)
    holds = np.zeros((stretch.max() + 1, labels.max() + 1), dtype=bool)
    holds[stretch, labels] = True
    return np.where(holds[stretch][:, np.unique(labels)].all(axis=1), stretch, -1)


def _drift(elapsed_s: FloatArray, window_s: float) -> FloatArray:
    """Made-up sensors that only warm up, as measured and against their last ten minutes."""
    place = (np.maximum(elapsed_s, 0) // window_s).astype(np.intp)
    stops_s = (np.arange(place.max() + 1) + 1) * window_s
    curves = 1 - np.exp(-stops_s[:, None] / _WARM_UP_TIMES_S)
    return np.hstack([curves, recent_levels(curves, stops_s, window_s).relate(curves)])[place]


def _linear(
    known: FloatArray, labels: IntArray, new: FloatArray, strength: float = 0.1
) -> IntArray:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=strength, class_weight="balanced", tol=1e-3, max_iter=1000)
    return _fit_and_predict(model, known, labels, new)


def _forest(
    known: FloatArray, labels: IntArray, new: FloatArray, seed: int, trees: int, leaf: int
) -> IntArray:
    from sklearn.ensemble import RandomForestClassifier

    drawn = min(len(known), _MOST_ROWS_IN_A_TREE)
    model = RandomForestClassifier(
        trees, class_weight="balanced", max_samples=drawn, min_samples_leaf=leaf, random_state=seed
    )
    return _fit_and_predict(model, known, labels, new)


def _fit_and_predict(model: Any, known: FloatArray, labels: IntArray, new: FloatArray) -> IntArray:
    if len(np.unique(labels)) == 1:
        return np.full(len(new), labels[0])
    return np.asarray(model.fit(known, labels).predict(new))


def _repeats(stimulus: IntArray, trial: IntArray) -> bool:
    shown = stimulus[np.unique(trial, return_index=True)[1]]
    return len(np.unique(shown[shown >= 0])) < len(shown[shown >= 0])


def _commonest_by(key: IntArray, labels: IntArray, fold: Fold) -> IntArray:
    """The class most typical of each key in the training rows, with classes counting equally."""
    counts = np.zeros((key.max() + 2, labels.max() + 1))
    np.add.at(counts, (key[fold.train], labels[fold.train]), 1)
    return np.asarray((counts / np.maximum(counts.sum(axis=0), 1)).argmax(axis=1)[key[fold.test]])
