from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference
from sklearn.feature_selection import f_classif

from affectscope.engine.errors import InputError
from affectscope.engine.learning import comparisons, metrics
from affectscope.engine.learning.evaluation import evaluate
from affectscope.engine.learning.from_table import samples_from
from affectscope.engine.learning.recipes import DEFAULT, PAPER, Reference
from affectscope.engine.learning.reference import recent_levels
from affectscope.engine.learning.results import Evaluation, Split
from affectscope.engine.learning.significance import Judge
from affectscope.engine.learning.slots import anova_f
from affectscope.engine.learning.splits import make_folds
from tests.engine.learning.tables import make_table

LINEAR = DEFAULT.but(architecture="linear")


def with_frame(table, **columns):
    return replace(table, frame=table.frame.assign(**columns))


@pytest.mark.parametrize("split", list(Split))
def test_no_split_parts_a_trial(split):
    samples = samples_from(make_table(windows=3), LINEAR)
    folds = make_folds(samples, split, 4, seed=0)
    for fold in folds:
        assert not set(samples.trial[fold.train]) & set(samples.trial[fold.test])
        people = set(samples.person[fold.train]), set(samples.person[fold.test])
        assert (split is Split.PARTICIPANT) == people[0].isdisjoint(people[1])
        assert (split is Split.WITHIN) == (len(people[0] | people[1]) == 1)
    tested = np.concatenate([fold.test for fold in folds if fold.scored])
    share = 0.2 if split is Split.PAPER else 1
    assert len(set(tested)) == len(tested) == pytest.approx(share * len(samples.labels), abs=3)


def test_as_many_folds_as_people_leaves_one_out():
    samples = samples_from(make_table(), LINEAR)
    folds = make_folds(samples, Split.PARTICIPANT, 8, seed=0)
    assert sorted(tuple(set(samples.person[fold.test])) for fold in folds) == [
        (p,) for p in range(8)
    ]


def test_trials_that_overlap_count_as_one():
    table = make_table(people=1, trials=12)
    onsets_s = np.arange(12) // 3 * 100.0 + np.arange(12) % 3 * 5
    samples = samples_from(with_frame(table, onset_s=onsets_s), LINEAR)
    assert samples.trial.tolist() == (np.arange(12) // 3).tolist()


def test_one_person_is_split_by_trial():
    assert evaluate(make_table(people=1, trials=20), LINEAR, baselines=False).split is Split.TRIAL


def test_measures_equal_scikit_learns():
    random = np.random.default_rng(0)
    labels, predicted, values = *random.integers(4, size=(2, 90)), random.normal(size=(90, 5))
    counts = metrics.confusion(labels, predicted, 4)
    assert counts.tolist() == reference.confusion_matrix(labels, predicted).tolist()
    assert metrics.macro_f1(counts) == pytest.approx(
        reference.f1_score(labels, predicted, average="macro")
    )
    assert metrics.balanced_accuracy(labels, predicted) == pytest.approx(
        reference.balanced_accuracy_score(labels, predicted)
    )
    np.testing.assert_allclose(anova_f(values, labels), f_classif(values, labels)[0])


def test_more_windows_of_the_same_trials_do_not_narrow_the_interval():
    random = np.random.default_rng(0)
    parts = (random.integers(2, size=30), np.zeros(30, int), np.arange(30))
    predicted = random.integers(2, size=30)
    once = Judge(*parts, True).score(predicted)
    often = Judge(*(part.repeat(10) for part in parts), True).score(predicted.repeat(10))
    assert often.interval == pytest.approx(once.interval)
    assert often.p_value == pytest.approx(once.p_value)


def test_four_right_answers_are_not_yet_above_chance():
    labels = np.array([0, 1, 0, 1])
    score = Judge(labels, np.zeros(4, int), np.arange(4), True).score(labels)
    assert not score.above_chance
    assert score.interval[0] < 0.5


def test_the_recent_level_is_of_the_ten_minutes_before_and_nothing_later():
    values = np.random.default_rng(0).normal(1e4, 1, (30, 2))
    level = recent_levels(values, 60.0 * np.arange(1, 31), 60.0)
    np.testing.assert_allclose(level.centre[20], values[10:20].mean(axis=0), rtol=1e-7)
    np.testing.assert_allclose(level.spread[20], values[10:21].std(axis=0), rtol=1e-5)
    assert np.isnan(level.centre[:2]).all()


def test_a_baseline_that_comes_after_the_trials_is_not_used(study):
    assert Reference.BASELINE in samples_from(study, DEFAULT).references
    late = replace(study, baseline_windows=study.baseline_windows.assign(onset_s=1e4))
    assert Reference.BASELINE not in samples_from(late, DEFAULT).references


def test_a_run_repeats_exactly_and_survives_json():
    table = make_table(effect=0.5)
    one, two = (evaluate(table, DEFAULT, folds=2, baselines=False) for _ in range(2))
    assert (one.mse, one.curves) == (two.mse, two.curves)
    assert Evaluation.model_validate_json(one.model_dump_json()) == one


@pytest.mark.parametrize("recipe", [DEFAULT, PAPER.but(max_epochs=2)], ids=lambda r: r.name)
def test_a_class_with_one_trial_is_scored_and_noted(recipe):
    table = make_table(trials=20, effect=1, classes=("HVHA", "HVLA", "LVHA"))
    rare = with_frame(table, label=["LVLA", *table.frame["label"][1:]])
    score = evaluate(rare, recipe, folds=2, baselines=False)
    assert score.recall["LVLA"] == 0
    assert any("LVLA was tested on 1" in note for note in score.notes)


def test_excluded_unrated_and_empty_rows_are_left_out_and_counted():
    table = make_table()
    frame = table.frame.copy()
    frame.loc[0, "exclusion"], frame.loc[1:2, "label"] = "sneezed", ""
    frame.loc[3, table.feature_names] = np.nan
    score = evaluate(replace(table, frame=frame), LINEAR, baselines=False)
    assert score.rows == len(frame) - 4
    assert "no class: 2" in score.notes[0]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"label": "rest"}, {}, "two or more"),
        ({"label": ""}, {}, "needs a label"),
        ({"label": pd.Series(range(96)).astype(str)}, {}, "96 different labels"),
        ({"participant": "one"}, {"split": Split.PARTICIPANT}, "two people"),
        ({}, {"folds": 1}, "at least 2 folds"),
    ],
)
def test_data_that_cannot_be_scored_is_refused(columns, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(with_frame(make_table(), **columns), LINEAR, **options)


def test_each_modality_is_scored_alone_and_left_out():
    table = make_table(trials=20)
    hint = table.frame["label"].factorize()[0] * 8.0
    table = with_frame(table, **{"gsr.made_up_1": table.frame["gsr.made_up_1"] + hint})
    scores = comparisons.modality_scores(table, LINEAR, baselines=False)
    found = {title for title, score in scores.items() if score.above_chance}
    assert found == {"All", "Only gsr", "Without eeg", "Without cardiac"}
    assert len(scores) == 7


def test_leaving_a_modality_out_takes_its_cross_modal_features_too():
    extra = {"respiration.rate": np.arange(96.0), "cross.rsa": np.arange(1.0, 97)}
    table = with_frame(make_table(), **extra)
    table = replace(table, feature_names=[*table.feature_names, *extra])
    both, one = (
        samples_from(table, PAPER.but(modalities=("cross", "cardiac", other))).features
        for other in ("respiration", "gsr")
    )
    assert "cross.rsa" in both
    assert "cross.rsa" not in one


def test_the_gamma_sweep_changes_the_loss():
    sweep = comparisons.gamma_sweep(
        make_table(), PAPER.but(max_epochs=1, l2=0), (0.5, 5), folds=2, baselines=False
    )
    low, high = (sweep[title].curves[0].epochs[0].loss for title in ("gamma 0.5", "gamma 5"))
    assert low > 2 * high > 0
