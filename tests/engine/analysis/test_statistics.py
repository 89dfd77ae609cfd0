import itertools

import numpy as np
import pytest
from scipy import stats

from affectscope.engine.analysis import paired, statistics
from affectscope.engine.analysis.statistics import Moments


def awkward_sample(rng, units, shift=0.0):
    """Plain, skewed, tied, tiny and far-offset features, half of them with missing values."""
    plain = rng.normal(shift, 1, (units, 4))
    kinds = [plain, np.exp(2 * plain), np.round(2 * plain), plain * 1e-12, plain + 1e5]
    whole = np.hstack(kinds)
    holed = np.where(rng.random(whole.shape) < 0.2, np.nan, whole)
    holed[:4] = whole[:4]
    return np.hstack([whole, holed])


def columns(*samples):
    for feature in range(samples[0].shape[1]):
        yield feature, [sample[~np.isnan(sample[:, feature]), feature] for sample in samples]


def assert_equal(found, feature, expected):
    assert found.statistic[feature] == pytest.approx(expected.statistic, rel=1e-7, abs=1e-9)
    assert found.p[feature] == pytest.approx(expected.pvalue, rel=1e-6, abs=0)


@pytest.mark.parametrize("sizes", [(5, 7), (8, 30), (20, 20), (301, 270)])
def test_two_sample_tests_equal_scipy(sizes):
    rng = np.random.default_rng(1)
    first, second = awkward_sample(rng, sizes[0], 0.5), awkward_sample(rng, sizes[1])
    welch = statistics.welch(Moments.of(first), Moments.of(second))
    sd = statistics.pooled_sd(Moments.of(first), Moments.of(second))
    u, ks = statistics.rank_tests(first, second)
    for feature, (a, b) in columns(first, second):
        assert_equal(welch, feature, stats.ttest_ind(a, b, equal_var=False))
        assert_equal(u, feature, stats.mannwhitneyu(a, b))
        assert_equal(ks, feature, stats.ks_2samp(a, b))
        student = stats.ttest_ind(a, b).statistic
        assert (a.mean() - b.mean()) / sd[feature] == pytest.approx(
            student * np.sqrt(1 / len(a) + 1 / len(b))
        )


def test_samples_too_large_for_an_exact_ks_equal_scipy():
    rng = np.random.default_rng(2)
    first, second = rng.normal(size=(10_001, 1)), rng.normal(size=(400, 1))
    assert_equal(
        statistics.rank_tests(first, second)[1], 0, stats.ks_2samp(first.flat, second.flat)
    )


def test_anova_equals_scipy():
    rng = np.random.default_rng(3)
    groups = [awkward_sample(rng, size, shift) for size, shift in ((9, 0), (30, 0.4), (14, 1))]
    found, _ = statistics.anova([Moments.of(group) for group in groups])
    for feature, samples in columns(*groups):
        assert_equal(found, feature, stats.f_oneway(*samples))


@pytest.mark.parametrize("people", [7, 18, 50, 80])
def test_paired_tests_equal_scipy(people):
    differences = awkward_sample(np.random.default_rng(4), people, 0.4)
    t, _ = paired.paired_t(differences)
    w, ks = paired.paired_rank_tests(differences)
    for feature, (values,) in columns(differences):
        assert_equal(t, feature, stats.ttest_1samp(values, 0))
        assert_equal(w, feature, stats.wilcoxon(values))
        mirrored = stats.ks_2samp(values, -values, method="asymp")
        assert ks.statistic[feature] == pytest.approx(mirrored.statistic)


def test_paired_ks_has_the_p_value_of_all_sign_flips():
    flips = np.array(list(itertools.product([-1.0, 1.0], repeat=9))).T
    _, ks = paired.paired_rank_tests(flips * np.arange(1, 10)[:, None])
    assert ks.p == pytest.approx((ks.statistic[None] >= ks.statistic[:, None]).mean(1))


def test_repeated_anova_equals_the_textbook_sums():
    rng = np.random.default_rng(5)
    cells = rng.normal(size=(4, 12, 1)) * np.arange(1, 5)[:, None, None] + rng.normal(size=(12, 1))
    cells[2, 0] = np.nan
    table = cells[:, 1:, 0].T
    error = table - table.mean(0) - table.mean(1, keepdims=True) + table.mean()
    f = (11 * ((table.mean(0) - table.mean()) ** 2).sum() / 3) / ((error**2).sum() / 30)
    spectrum = np.linalg.eigvalsh(np.cov(error.T))
    epsilon = spectrum.sum() ** 2 / (3 * (spectrum**2).sum())
    found, _ = paired.repeated_anova(cells)
    assert found.statistic[0] == pytest.approx(f)
    assert found.p[0] == pytest.approx(stats.f.sf(f, 3 * epsilon, 30 * epsilon))


@pytest.mark.filterwarnings("error")
def test_constant_and_empty_features_are_not_tested():
    first, second = (np.tile([0.1, np.nan], (size, 1)) for size in (7, 11))
    moments = Moments.of(first), Moments.of(second)
    results = [
        statistics.welch(*moments),
        statistics.anova(moments)[0],
        *statistics.rank_tests(first, second),
        paired.paired_t(first - second[:7])[0],
        *paired.paired_rank_tests(first - second[:7]),
        paired.repeated_anova(np.stack([first] * 3))[0],
    ]
    assert np.isnan([result.p for result in results]).all()


def test_corrections_count_only_tested_features():
    p = np.array([0.01, np.nan, 0.04, 0.03])
    np.testing.assert_allclose(statistics.benjamini_hochberg(p), [0.03, np.nan, 0.04, 0.04])
    np.testing.assert_allclose(statistics.bonferroni(p), [0.03, np.nan, 0.12, 0.09])
    assert np.isnan(statistics.benjamini_hochberg(np.array([np.nan]))).all()


def test_size_bands_are_the_papers():
    bands = statistics.size_band(np.array([0.29, -0.3, 0.79, -0.8, np.nan]))
    assert bands.tolist() == ["small", "medium", "medium", "large", ""]
