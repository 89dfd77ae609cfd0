"""Trials that lie far from a person's others. They are pointed out, and never removed unasked."""

import numpy as np
import pandas as pd

from affectscope.engine.analysis.sample import Codes, rows_of_each
from affectscope.engine.analysis.statistics import Moments, Values, ratio

OUTLYING_Z = 3.5
LEAST_TRIALS = 8

_MAD_TO_SD = 1.4826
# One wild feature should not make a whole modality look wild.
_WILDEST_Z = 20.0


def outlier_scores(values: Values, person: Codes, modalities: pd.Series) -> pd.DataFrame:
    """Trials by modalities: how unusual the trial's distance from the typical trial is, as z.

    The typical trial is the person's own, if they have enough trials, and otherwise everyone's.
    """
    z = _robust_z(values) if np.bincount(person).min() < LEAST_TRIALS else np.empty_like(values)
    for rows in rows_of_each(person):
        if len(rows) >= LEAST_TRIALS:
            z[rows] = _robust_z(values[rows])
    squares = np.minimum(np.abs(z), _WILDEST_Z) ** 2
    names = list(modalities.unique())
    means = [Moments.of(squares[:, (modalities == name).to_numpy()].T).mean for name in names]
    # A mean of squares is skewed, and its logarithm nearly symmetric.
    return pd.DataFrame(_robust_z(np.log(np.maximum(np.array(means).T, 1e-3))), columns=names)


def _robust_z(values: Values) -> Values:
    distances = values - _medians(values)
    return ratio(distances, _MAD_TO_SD * _medians(np.abs(distances)))


def _medians(values: Values) -> Values:
    """NumPy's nanmedian loops over columns, and warns of empty ones."""
    count = (~np.isnan(values)).sum(0)
    middle = np.array([np.maximum(count - 1, 0) // 2, count // 2])
    return np.asarray(np.take_along_axis(np.sort(values, 0), middle, 0).mean(0))
