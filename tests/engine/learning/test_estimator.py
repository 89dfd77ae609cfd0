import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from affectscope.engine.errors import InputError
from affectscope.engine.features.registry import complete_settings
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.learning.estimator import (
    Estimator,
    estimate_recording,
    fits,
    mismatches,
    recompute,
)
from affectscope.engine.learning.from_table import samples_from
from affectscope.engine.learning.model_file import load_model
from affectscope.engine.learning.reading import baseline_in
from affectscope.engine.readers import ReadOptions, read
from affectscope.engine.recording import ArraySource, RatingRule
from affectscope.engine.sessions.hdf5 import write_session
from affectscope.engine.simulation.participant import ELECTRODES, demo_simulation
from tests.engine.learning.people import RATES_HZ, measured, session

REFERENCES = ["none", "baseline", "recent"]


def altered(recording, signal=None, samples=lambda array, rate_hz: array, **facts):
    streams = [
        replace(
            stream,
            source=ArraySource(samples(stream.read().copy(), stream.rate_hz)),
            channels=tuple(replace(channel, **facts) for channel in stream.channels),
        )
        if signal in (None, stream.channels[0].signal)
        else stream
        for stream in recording.streams
    ]
    return replace(recording, streams=tuple(streams))


def without(recording, *signals):
    kept = (stream for stream in recording.streams if stream.channels[0].signal not in signals)
    return replace(recording, streams=tuple(kept))


def hit_rate(model, recording):
    estimator, trials = Estimator(model), recording.trials[1:]
    labels = [estimator.estimate(recording, trial.stop_s).label for trial in trials]
    return np.mean(
        [label == RatingRule().label(t) for label, t in zip(labels, trials, strict=True)]
    )


@pytest.mark.parametrize("reference", REFERENCES)
def test_live_estimates_equal_those_that_the_score_was_measured_on(models, newcomer, reference):
    model = models[reference]
    samples = samples_from(measured(newcomer), model.card.recipe, model.columns.names)
    predictor = model.predictor
    related = samples.sequences(predictor.reference, np.array([10]), predictor.steps)
    expected = np.exp(predictor.log_probabilities(related, predictor.keras_runner()))
    live = Estimator(model).estimate(newcomer, samples.elapsed_s[10] + 5)
    assert list(live.probabilities.values()) == pytest.approx(expected[0], abs=1e-4)


@pytest.mark.parametrize("reference", REFERENCES)
def test_later_samples_change_no_earlier_estimate(models, newcomer, reference):
    def spoil(array, rate_hz):
        array[:, int(41 * rate_hz) :] *= 1.5
        return array

    before, after = (
        [Estimator(models[reference]).estimate(recording, time_s) for time_s in (41, 44)]
        for recording in (newcomer, altered(newcomer, samples=spoil))
    )
    assert before[0].probabilities
    assert before[0] == after[0]
    assert before[1].probabilities != after[1].probabilities


@pytest.mark.parametrize("reference", REFERENCES)
def test_a_saved_estimate_comes_out_the_same_again(models, newcomer, reference, tmp_path):
    estimator = Estimator(models[reference], settings=ProcessingSettings(mains_hz=50))
    live = [estimator.estimate(newcomer, time_s) for time_s in (31, 32, 47)]
    assert len(json.dumps(live[0].state)) < 10_000
    write_session(replace(newcomer, estimates=tuple(live)), tmp_path / "s.h5")
    saved = read(tmp_path / "s.h5")
    again = [recompute(saved, estimate, models[reference]) for estimate in saved.estimates]
    assert [each.probabilities for each in again] == [each.probabilities for each in live]
    assert all(each.probabilities for each in live)


def test_another_models_estimate_is_not_recomputed(models, newcomer):
    with pytest.raises(InputError, match="another model"):
        recompute(newcomer, Estimator(models["none"]).estimate(newcomer, 30), models["recent"])


def test_there_is_a_reason_until_the_window_the_baseline_and_the_past_are_there(models, newcomer):
    assert "not full yet" in Estimator(models["none"]).estimate(newcomer, 4).reason
    assert "not over yet" in Estimator(models["baseline"]).estimate(newcomer, 14).reason
    assert "recent past" in Estimator(models["recent"]).estimate(newcomer, 14).reason
    unmarked = Estimator(models["baseline"]).estimate(replace(newcomer, trials=()), 60)
    assert "baseline" in unmarked.reason
    assert not unmarked.label
    assert all(Estimator(model).estimate(newcomer, 15).label for model in models.values())


def test_the_baseline_may_lie_in_another_file(models, newcomer, tmp_path):
    write_session(newcomer, tmp_path / "rest.h5")
    estimator = Estimator(models["baseline"], baseline_in(tmp_path / "rest.h5", ReadOptions()))
    expected = Estimator(models["baseline"]).estimate(newcomer, 60)
    assert estimator.estimate(replace(newcomer, trials=()), 60) == expected


def test_a_simulated_model_refuses_real_signals(models, newcomer):
    real = replace(newcomer, simulated=False)
    assert "simulated signals only" in Estimator(models["none"]).estimate(real, 60).reason
    assert not fits(models["none"], real)


def test_a_model_at_chance_shows_its_verdict_unless_asked(models, newcomer):
    card = models["none"].card
    failed = card.validation.model_copy(update={"above_chance": False, "verdict": "No better."})
    model = replace(models["none"], card=card.model_copy(update={"validation": failed}))
    assert Estimator(model).estimate(newcomer, 60).reason == "No better."
    assert Estimator(model, show_anyway=True).estimate(newcomer, 60).label


@pytest.mark.parametrize("signal", list(RATES_HZ))
def test_it_keeps_working_without_any_one_sensor(models, newcomer, signal):
    recording = without(newcomer, signal)
    estimate = Estimator(models["baseline"]).estimate(recording, 75)
    assert "is missing" in estimate.state["notes"][0]
    assert set(estimate.shares) == set(RATES_HZ) - {signal}
    assert sum(estimate.shares.values()) == pytest.approx(1)
    assert hit_rate(models["baseline"], recording) >= 0.5


def test_flat_or_absent_signals_give_a_reason(models, newcomer):
    flat = altered(newcomer, samples=lambda array, rate_hz: array * 0)
    for recording in (flat, without(newcomer, *RATES_HZ)):
        estimate = Estimator(models["none"]).estimate(recording, 60)
        assert not estimate.probabilities
        assert "EEG" in estimate.reason


def test_another_unit_is_converted_and_an_unknown_one_is_left_out(models, newcomer):
    expected = Estimator(models["none"]).estimate(newcomer, 60).probabilities
    in_nano = altered(newcomer, "gsr", lambda array, rate_hz: array * 1000, unit="nS")
    converted = Estimator(models["none"]).estimate(in_nano, 60)
    assert converted.probabilities == pytest.approx(expected, abs=1e-3)
    assert mismatches(models["none"], altered(newcomer, "gsr", unit="unknown")) == [
        "Skin conductance is left out: its unit is unknown, and the model learnt µS."
    ]


def test_a_signal_far_outside_the_training_range_is_left_out(models, newcomer):
    model = models["none"]
    narrow = [
        each.model_copy(update={"low": -1e3, "high": -999.0}) if each.signals == ("gsr",) else each
        for each in model.features
    ]
    estimate = Estimator(replace(model, features=tuple(narrow))).estimate(newcomer, 60)
    assert "far outside" in estimate.state["notes"][0]
    assert "gsr" not in estimate.shares


def test_a_narrower_band_or_too_few_electrodes_leave_eeg_out(models, newcomer):
    assert "8 to 45 Hz" in mismatches(models["none"], altered(newcomer, "eeg", highpass_hz=8))[0]
    headband = session(5, trials=1, electrodes=("TP9", "AF7", "AF8", "TP10"))
    assert "0 of the model's 8 electrodes" in mismatches(models["none"], headband)[0]


def test_other_hardware_is_said_and_ecg_stands_in_for_the_pulse(models):
    rates_hz = {"eeg": 256.0, "gsr": 16.0, "ecg": 256.0, "emg": 256.0}
    other = session(5, trials=1, rates_hz=rates_hz, electrodes=(*ELECTRODES, "Cz"))
    estimate = Estimator(models["none"]).estimate(other, 30)
    assert estimate.state["notes"] == [
        "The model's score was not measured on this set-up (EEG, Pulse)."
    ]
    assert estimate.shares["ecg"] > 0


def test_other_processor_settings_are_said(models, newcomer):
    own = ProcessingSettings(processors={"eeg": {"highpass_hz": 4}})
    assert "own settings for eeg" in mismatches(models["none"], newcomer, own)[0]


def test_the_demo_model_follows_the_demo_person_from_the_first_seconds():
    demo, model = demo_simulation(60), load_model("demo")
    estimates = estimate_recording(demo.recording, model, step_s=2)[1:]
    assert all(estimate.label for estimate in estimates)
    assert np.mean([e.label == demo.state_at(e.time_s - 2).quadrant for e in estimates]) > 0.75


def test_the_wrist_model_reads_a_real_wristband(data):
    model, recording = load_model("wrist-stress"), read(data / "stress-predict" / "S02.zip")
    assert mismatches(model, recording) == []
    assert set(Estimator(model).estimate(recording, 900).probabilities) == {"rest", "stress"}
    for said in ("Iqbal", "valence", "speech", "fixed order"):
        assert said in model.card.description


@pytest.mark.parametrize("name", ["demo", "wrist-stress"])
def test_a_bundled_model_has_todays_default_settings(name):
    assert load_model(name).card.settings == complete_settings(ProcessingSettings())


def test_estimating_loads_no_tensorflow():
    script = (
        "import sys; from affectscope.engine.learning import estimator, model_file;"
        "estimator.Estimator(model_file.load_model('demo'));"
        "sys.exit('tensorflow' in sys.modules or 'pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
