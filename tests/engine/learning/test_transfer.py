from dataclasses import replace

import pytest

from affectscope.engine.errors import InputError
from affectscope.engine.features.extract import load_features
from affectscope.engine.learning.estimator import Estimator
from affectscope.engine.learning.recipes import DEFAULT, PAPER
from affectscope.engine.learning.training import train
from affectscope.engine.learning.transfer import evaluate_across, settings_like
from affectscope.engine.readers import read
from affectscope.engine.recording import RatingRule
from affectscope.engine.simulation.layouts import write_layout
from affectscope.engine.simulation.participant import RATES_HZ
from tests.engine.learning.people import session

LINEAR = DEFAULT.but(architecture="linear")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layouts")
    for layout in ("deap", "dreamer"):
        write_layout(layout, folder / layout, people=2, effect=1.0, seed=3)
    return folder


@pytest.fixture(scope="module")
def deap(folder):
    return load_features([folder / "deap"])


@pytest.fixture(scope="module")
def dreamer(folder, deap):
    return load_features([folder / "dreamer"], settings=settings_like(deap))


@pytest.fixture(scope="module")
def deap_model(deap):
    return train(deap, LINEAR, folds=2)


def test_table_6_carries_an_effect_across_and_is_marked_offline(deap, dreamer):
    score = evaluate_across(deap, dreamer, PAPER.but(architecture="linear"), baselines=False)
    assert score.above_chance
    assert score.offline_only
    assert "Offline only" in score.verdict
    assert score.rows == 36


def test_our_way_learns_only_what_both_have_and_could_run_live(deap, dreamer):
    score = evaluate_across(deap, dreamer, LINEAR, baselines=False)
    assert score.above_chance
    assert not score.offline_only
    assert not any("left out" in note for note in score.notes)


def test_eeg_of_another_band_is_left_out_with_the_reason(deap, dreamer):
    wide = replace(dreamer, settings=deap.settings)
    score = evaluate_across(deap, wide, LINEAR, baselines=False)
    assert any(note.startswith("EEG is left out") for note in score.notes)


def test_testing_on_the_training_data_is_refused(deap):
    with pytest.raises(InputError, match="in the training data too"):
        evaluate_across(deap, deap.select(deap.frame["trial"] < 9), LINEAR)


def test_a_deap_model_runs_on_a_32_channel_session_in_real_units(deap, deap_model):
    electrodes = deap.inputs["eeg"].channels
    live = session(7, trials=4, trial_s=60.0, electrodes=electrodes, rates_hz=RATES_HZ)
    estimates = [Estimator(deap_model).estimate(live, trial.stop_s) for trial in live.trials[1:]]
    notes = " ".join(estimates[0].state["notes"])
    assert "Skin conductance is left out" in notes
    assert "not measured on this set-up" in notes
    assert estimates[0].shares["eeg"] > 0.2
    right = [
        e.label == RatingRule().label(t) for e, t in zip(estimates, live.trials[1:], strict=True)
    ]
    assert sum(right) >= 3


def test_a_window_never_joins_two_stored_trials(folder, deap_model):
    recording = read(next((folder / "deap").rglob("s01.dat")))
    estimator, trial = Estimator(deap_model), recording.trials[1]
    assert "not full" in estimator.estimate(recording, trial.onset_s + 30).reason
    assert estimator.estimate(recording, trial.stop_s).label
