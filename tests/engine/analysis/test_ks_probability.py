import numpy as np
import pytest
from scipy import stats

from affectscope.engine.analysis.statistics import rank_tests


@pytest.mark.parametrize(("n1", "n2"), [(9, 14), (4, 300), (300, 4), (331, 308), (1500, 700)])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_many_features_at_once_equal_scipy_down_to_tiny_p(n1, n2, missing):
    random = np.random.default_rng(0)
    first = random.normal(size=(n1, 120)) + np.geomspace(0.01, 2, 120)
    second = random.normal(size=(n2, 120))
    for sample in (first, second):
        sample[:, ::5] = sample[:, ::5].round()
        sample[1:][random.random(sample[1:].shape) < missing] = np.nan
    expected = [
        stats.ks_2samp(a[~np.isnan(a)], b[~np.isnan(b)]).pvalue
        for a, b in zip(first.T, second.T, strict=True)
    ]
    np.testing.assert_allclose(rank_tests(first, second)[1].p, expected, rtol=1e-9)
