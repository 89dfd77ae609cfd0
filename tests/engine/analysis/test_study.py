import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.metrics import mutual_info_score
from sklearn.preprocessing import scale

from affectscope.engine.analysis import information
from affectscope.engine.analysis.choices import Choices
from affectscope.engine.analysis.comparison import NotTestableError
from affectscope.engine.analysis.sample import Design
from affectscope.engine.analysis.study import Analysis, closest_analysis
from affectscope.engine.analysis.views import wording
from affectscope.engine.errors import InputError
from tests.engine.analysis.tables import NAMES, changed, made_up_table, numbered_names

RATE = "cardiac.rate"
POOLED = Choices(pooled=True)


def as_groups(table):
    """Each person belongs to one class."""
    even = table.frame["participant"].str[1:].astype(int) % 2 == 0
    return changed(table, label=np.where(even, "patient", "control"))


def flagged(comparison):
    return list(comparison.frame.index[comparison.frame["significant"]])


def test_differences_between_people_fool_the_pooled_tests_and_not_the_default():
    alarms = np.zeros(3)
    for seed in range(60):
        table = made_up_table(seed, people=16, windows=3, names=numbered_names(40), skewed=seed % 2)
        default = Analysis(table)
        found = default.comparison, default.anova, default.compare(default.pair, pooled=True)
        alarms += [bool(flagged(one)) for one in found]
    assert alarms[0] <= 5 and alarms[1] <= 5
    assert alarms[2] > 40


def test_planted_effects_are_found_with_their_sign():
    analysis = Analysis(made_up_table(people=20, trials=30, effects={RATE: 1.5, "gsr.level": -1.5}))
    assert set(flagged(analysis.comparison)) == set(flagged(analysis.anova)) == {RATE, "gsr.level"}
    assert np.sign(analysis.comparison.frame["cohens_d"][[RATE, "gsr.level"]]).tolist() == [1, -1]
    for test in analysis.comparison.tests:
        assert analysis.comparison.p(test)[RATE] < 0.05
    assert set(analysis.importance.nlargest(2).index) == {RATE, "gsr.level"}
    assert {NAMES[at] for at in analysis.class_information.excess.argsort()[-2:]} == {
        RATE,
        "gsr.level",
    }


def test_the_default_test_is_scipys_paired_test_of_peoples_means():
    table = made_up_table(windows=2)
    trials = table.frame.groupby(["participant", "trial", "label"])[RATE].mean()
    means = trials.groupby(["participant", "label"]).mean().unstack()[["HVHA", "LVLA"]].dropna()
    found = Analysis(table).comparison
    assert found.design is Design.WITHIN
    assert found.frame["t_p"][RATE] == pytest.approx(stats.ttest_rel(*means.T.values).pvalue)


def test_the_rank_test_is_scipys_wilcoxon_of_peoples_means():
    table = changed(made_up_table(), label=["a", "b"] * 96)
    means = table.frame.groupby(["participant", "label"])[RATE].mean().unstack()
    found = Analysis(table).comparison.frame["w_p"][RATE]
    assert found == pytest.approx(stats.wilcoxon(means["a"], means["b"]).pvalue)


def test_skewed_features_in_unequal_classes_do_not_mislead_the_rank_tests():
    names = numbered_names(300)
    table = made_up_table(people=60, trials=10, names=names)
    skewed = np.exp(2 * np.random.default_rng(0).normal(size=(600, 300)))
    table = changed(table, label=(["a"] * 9 + ["b"]) * 60, **pd.DataFrame(skewed, columns=names))
    found = Analysis(table).comparison.frame
    assert (found[["w_p", "ks_p"]] < 0.05).mean().max() < 0.08


def test_the_pooled_tests_are_scipys_on_the_tables_rows():
    table = made_up_table(windows=2)
    a, b = (table.frame[RATE][table.frame["label"] == name] for name in ("HVHA", "LVLA"))
    found = Analysis(table, POOLED).comparison.frame.loc[RATE]
    assert found["t_p"] == pytest.approx(stats.ttest_ind(a, b, equal_var=False).pvalue)
    assert found["u_p"] == pytest.approx(stats.mannwhitneyu(a, b).pvalue)
    student = stats.ttest_ind(a, b).statistic
    assert found["cohens_d"] == pytest.approx(student * np.sqrt(1 / len(a) + 1 / len(b)))


def test_groups_of_people_are_compared_by_each_persons_mean():
    table = as_groups(made_up_table())
    means = table.frame.groupby(["label", "participant"])[RATE].mean()
    found = Analysis(table).comparison
    expected = stats.ttest_ind(means["patient"], means["control"], equal_var=False)
    assert (found.design, found.classes) == (Design.BETWEEN, ("patient", "control"))
    assert found.frame["t"][RATE] == pytest.approx(expected.statistic)


def test_one_persons_windows_count_as_their_trials():
    found = Analysis(made_up_table(trials=40, windows=5), Choices(participant="p00", by="arousal"))
    assert found.comparison.design is Design.ONE_PERSON
    assert found.comparison.frame.loc[RATE, ["n_1", "n_2"]].sum() == 40


def test_a_class_of_three_trials_raises_no_more_alarms_than_it_should():
    tables = (
        made_up_table(seed, people=1, trials=20, names=numbered_names(500)) for seed in range(20)
    )
    found = [Analysis(changed(table, label=["a"] * 3 + ["b"] * 17)).comparison for table in tables]
    assert sum(bool(flagged(one)) for one in found) <= 1


def test_one_person_in_each_class_cannot_be_tested():
    with pytest.raises(NotTestableError, match="between people"):
        _ = Analysis(as_groups(made_up_table(people=2))).comparison


def test_a_rare_class_is_left_out_of_the_anova_by_name():
    table = made_up_table(trials=40)
    anova = Analysis(changed(table, label=["rare", *table.frame["label"][1:]])).anova
    assert "rare" not in anova.classes
    assert "rare" in anova.units


def test_an_excluded_trial_changes_nothing_whatever_its_values():
    table = made_up_table()
    first = table.frame.index == 0
    spoilt = changed(
        table, exclusion=np.where(first, "moved", ""), **{RATE: table.frame[RATE] + 1e6 * first}
    )
    expected = Analysis(table.select(~first)).comparison.frame
    pd.testing.assert_frame_equal(Analysis(spoilt).comparison.frame, expected)


def test_a_fixed_order_of_classes_is_pointed_out():
    table = made_up_table()
    ordered = changed(table, label=np.where(table.frame["trial"] > 8, "task", "rest"))
    assert "task come later" in wording.cautions(Analysis(ordered))[0].text
    assert not wording.cautions(Analysis(table))


def test_correlations_are_within_people_unless_pooled():
    table = made_up_table(people=30)
    frame = table.frame
    # People who rate higher have a higher rate, but no trial's rating tells anything more.
    table = changed(
        table,
        **{
            RATE: frame["gsr.level"] + 9 * frame.groupby("participant")["arousal"].transform("mean")
        },
    )
    pooled = Analysis(table, POOLED).correlate([RATE, "arousal"])
    expected = stats.pearsonr(table.frame[RATE], frame["arousal"])
    assert (pooled.r[0, 1], pooled.p[0, 1]) == pytest.approx((expected.statistic, expected.pvalue))
    assert pooled.p[0, 1] < 1e-6 < 0.05 < Analysis(table).correlate([RATE, "arousal"]).p[0, 1]


def test_components_equal_scikit_learns():
    table = made_up_table()
    expected = PCA().fit(scale(table.frame[NAMES]))
    found = Analysis(table, POOLED).components
    np.testing.assert_allclose(found.explained, expected.explained_variance_ratio_)
    np.testing.assert_allclose(found.loadings, expected.components_[:4].T, atol=1e-8)


def test_information_equals_scikit_learns_and_synergy_finds_an_exclusive_or():
    rng = np.random.default_rng(0)
    codes = information.quantile_bins(rng.normal(size=(600, 3)), 2)
    target = codes[:, 0] ^ codes[:, 1]
    bits = information.information(codes, target, rng.permutation).bits
    np.testing.assert_allclose(bits, [mutual_info_score(c, target) / np.log(2) for c in codes.T])
    gains = information.synergy(codes, target, rng.permutation)
    assert gains[0, 1] == pytest.approx(1, abs=0.02)
    assert gains[0, 2] == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("shape", [lambda table: table, as_groups], ids=["within", "between"])
def test_noise_holds_no_information_beyond_shuffling(shape):
    found = Analysis(shape(made_up_table(names=numbered_names(300)))).class_information
    assert abs(found.excess.mean()) < 0.25 * found.bits.mean()


def test_a_wild_trial_is_the_outlier_of_its_modality():
    table = made_up_table(trials=30)
    wild = {
        name: table.frame[name] + 12 * (table.frame.index == 40) for name in NAMES if "eeg" in name
    }
    scores = Analysis(changed(table, **wild)).outliers
    assert scores["eeg"].idxmax() == 40
    assert scores["eeg"][40] > 3.5 > scores["gsr"][40]


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        (Choices(classes=("HVHA", "calm")), "'calm'. The classes are: HVHA"),
        (Choices(classes=("HVHA", "HVHA")), "two different"),
        (Choices(by="mood"), "no column 'mood'"),
        (Choices(by=RATE), "At most 50"),
        (Choices(participant="nobody"), "'nobody'"),
        (Choices(features=("eeg.nothing",)), "no feature"),
        (Choices(corrected=True), "baseline"),
    ],
)
def test_a_choice_that_does_not_fit_is_refused_or_given_up(choices, cause):
    table = made_up_table()
    with pytest.raises(InputError, match=cause):
        Analysis(table, choices)
    assert closest_analysis(table, choices).pair == ("HVHA", "LVLA")
