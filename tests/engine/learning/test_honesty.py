"""Noise scores chance, effects are found, and confounds are named."""

from dataclasses import replace

import numpy as np
import pytest

from affectscope.engine.features.extract import load_features
from affectscope.engine.learning import comparisons
from affectscope.engine.learning.evaluation import evaluate
from affectscope.engine.learning.fitting import Task, fit
from affectscope.engine.learning.from_table import samples_from
from affectscope.engine.learning.recipes import DEFAULT, PAPER
from affectscope.engine.learning.results import Split
from tests.engine.learning.tables import drift_table, make_table

LINEAR = DEFAULT.but(architecture="linear")
PAPER_LINEAR = PAPER.but(architecture="linear")


@pytest.mark.parametrize("split", list(Split))
def test_noise_is_seldom_above_chance(split):
    tables = [
        make_table(people=2, trials=20, windows=1 + seed % 3, seed=seed) for seed in range(40)
    ]
    scores = [evaluate(table, LINEAR, split=split, folds=3, baselines=False) for table in tables]
    assert sum(score.above_chance for score in scores) <= 2
    assert np.mean([score.balanced_accuracy - score.chance for score in scores]) < 0.04


@pytest.mark.parametrize("recipe", [DEFAULT, PAPER], ids=lambda recipe: recipe.name)
def test_a_hybrid_finds_a_planted_effect_and_nothing_in_noise(recipe):
    recipe = recipe.but(max_epochs=12)
    noise, planted = (
        evaluate(make_table(trials=20, effect=effect), recipe, folds=2, baselines=False)
        for effect in (0, 1.5)
    )
    assert not noise.above_chance
    assert noise.verdict.startswith("No better than chance")
    assert planted.above_chance
    assert planted.balanced_accuracy > 0.45


def test_the_default_keeps_up_with_the_linear_baseline_and_is_calibrated():
    score = evaluate(make_table(trials=20, effect=0.6), DEFAULT, folds=4)
    assert score.balanced_accuracy > score.baselines["linear"] - 0.02
    assert score.calibration_error < 0.12
    assert score.baselines["majority"] == pytest.approx(0.25, abs=0.08)


def test_knowing_who_gives_which_class_is_not_a_finding():
    score = evaluate(make_table(trials=30, taste=1.5), LINEAR, split=Split.TRIAL)
    assert score.balanced_accuracy > 0.35
    assert not score.above_chance
    assert "participant" in score.confounds


def test_drift_on_a_fixed_schedule_is_reported_as_a_confound(data):
    score = evaluate(drift_table(data / "stress-predict" / "trials.csv"), LINEAR)
    assert score.baselines["drift"] > 0.75
    assert {"drift", "elapsed_time"} <= set(score.confounds)
    assert not score.time_matched.above_chance
    assert "no better than a confound" in score.verdict


def test_a_stimulus_that_gives_the_class_away_is_reported():
    table = make_table(effect=0.5)
    score = evaluate(
        replace(table, frame=table.frame.assign(stimulus=table.frame["label"])), LINEAR
    )
    assert score.baselines["stimulus"] == 1
    assert score.confounds == ("stimulus",)


def test_a_trial_length_that_gives_the_class_away_is_reported():
    table = make_table(effect=0.5)
    lengths_s = 5.0 + table.frame["label"].factorize()[0]
    score = evaluate(replace(table, frame=table.frame.assign(duration_s=lengths_s)), LINEAR)
    assert score.confounds == ("duration",)


def test_the_audit_shows_what_leaks_would_score_and_marks_it_invalid():
    table = make_table(people=1, trials=40, windows=3, features=1307)
    audit = comparisons.leakage_audit(table, PAPER_LINEAR, baselines=False)
    assert not audit[comparisons.HONEST].above_chance
    for title in (comparisons.SELECTION_FIRST, comparisons.SHUFFLED_WINDOWS):
        assert audit[title].balanced_accuracy > 0.8
        assert not audit[title].valid
        assert not audit[title].above_chance
        assert audit[title].verdict.startswith("Invalid")


@pytest.mark.parametrize("recipe", [DEFAULT, PAPER_LINEAR], ids=lambda recipe: recipe.name)
def test_a_fit_is_the_same_whatever_the_test_rows_hold(recipe):
    samples = samples_from(make_table(effect=1), recipe)
    rows = np.flatnonzero(samples.person < 6)
    held_out = samples.person >= 6
    changed = replace(
        samples,
        windows=np.where(held_out[:, None], 1000 * samples.windows, samples.windows),
        labels=np.where(held_out, 0, samples.labels),
    )
    one, other = (fit(each, rows, Task(recipe, True)).predictor for each in (samples, changed))
    related = samples.sequences(one.reference, rows, one.steps)
    np.testing.assert_array_equal(
        one.log_probabilities(related, one.keras_runner()),
        other.log_probabilities(related, other.keras_runner()),
    )


def test_a_class_that_shares_its_file_with_the_baseline_is_reported(data):
    table = load_features([data / "eegmat" / "trials.csv"], window_s=12)
    score = evaluate(table, LINEAR, folds=3)
    assert score.balanced_accuracy > 0.8
    assert "baseline_file" in score.confounds
