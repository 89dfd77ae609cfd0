"""The features taken together: principal components, and importance to a forest."""

from dataclasses import dataclass

import numpy as np

from affectscope.engine.analysis.comparison import NotTestableError
from affectscope.engine.analysis.sample import Codes
from affectscope.engine.analysis.statistics import Values

COMPONENTS_KEPT = 4
TREES = 200


@dataclass(frozen=True, eq=False)
class Components:
    scores: Values
    """Rows by the first components."""
    loadings: Values
    """Features by the first components: each feature's weight in the unit-length component."""
    explained: Values
    """Every component's share of the variance."""

    def needed_for(self, share: float) -> int:
        return int(np.searchsorted(np.cumsum(self.explained), share - 1e-12)) + 1


def principal_components(scores: Values) -> Components:
    """Of standardised features, in which a missing value stands at the mean."""
    from sklearn.decomposition import PCA

    filled = np.nan_to_num(scores)
    if len(filled) < 3 or np.count_nonzero(filled.any(0)) < 2:
        raise NotTestableError("Principal components need three trials and two features that vary.")
    # The full solver holds the interpreter, and so the window; it gets only very wide tables.
    solver = "covariance_eigh" if 6 * len(filled) > filled.shape[1] else "full"
    fitted = PCA(svd_solver=solver).fit(filled)
    loadings = fitted.components_[:COMPONENTS_KEPT].T
    return Components(
        (filled - fitted.mean_) @ loadings, loadings, fitted.explained_variance_ratio_
    )


def first_component(scores: Values) -> Values:
    """One number for each row that stands for all these features."""
    from sklearn.utils.extmath import randomized_svd

    filled = np.nan_to_num(scores)
    return np.asarray(randomized_svd(filled, 1, random_state=0)[0][:, 0])


def importance(scores: Values, labels: Codes) -> Values:
    """Each feature's share of the impurity that extremely randomised trees remove."""
    from sklearn.ensemble import ExtraTreesClassifier

    leaf = max(1, len(labels) // 200)
    forest = ExtraTreesClassifier(
        TREES, min_samples_leaf=leaf, class_weight="balanced", random_state=0
    )
    return np.asarray(forest.fit(np.nan_to_num(scores), labels).feature_importances_)
