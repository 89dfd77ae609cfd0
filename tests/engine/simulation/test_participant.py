import numpy as np
import pytest
from scipy import signal

from affectscope.engine.simulation.participant import State, simulate, simulate_session


def samples(simulation, kind):
    return next(s for s in simulation.recording.streams if s.rows_of(kind))


def alpha_power(simulation, label):
    stream = samples(simulation, "eeg")
    hz, power = signal.welch(stream.read()[stream.row_of(label)], stream.rate_hz, nperseg=512)
    return power[(hz >= 8) & (hz < 13)].sum()


def test_all_eight_signals_are_there_and_called_simulated():
    recording = simulate_session(trials=4, trial_s=5).recording
    assert recording.simulated
    assert set(recording.signals) == {
        "eeg",
        "gsr",
        "bvp",
        "respiration",
        "temperature",
        "emg",
        "ecg",
        "eog",
    }


def test_arousal_speeds_heart_breath_and_sweat():
    calm, excited = (simulate([State(0, 5, arousal)], 180).truth for arousal in (2, 8))
    for events in ("beats_s", "breaths_s", "scr_onsets_s"):
        assert len(getattr(excited, events)) > 1.2 * len(getattr(calm, events))


def test_valence_moves_frontal_alpha_to_the_right():
    sad, glad = (simulate([State(0, valence, 5)], 60) for valence in (2, 8))
    assert alpha_power(glad, "F4") > alpha_power(glad, "F3")
    assert alpha_power(sad, "F4") < alpha_power(sad, "F3")


def test_without_an_effect_no_sample_depends_on_the_state():
    one, other = (simulate([State(0, level, level)], 20, effect=0).recording for level in (1, 9))
    for first, second in zip(one.streams, other.streams, strict=True):
        np.testing.assert_array_equal(first.read(), second.read())


def test_people_differ():
    assert len({len(simulate([], 60, seed=seed).truth.beats_s) for seed in range(5)}) > 3


@pytest.mark.parametrize(
    ("kind", "events", "height", "within_s"),
    [
        ("ecg", "beats_s", 0.7, 0.005),
        ("bvp", "pulse_peaks_s", 60, 0.04),
        ("respiration", "breaths_s", 60, 0.3),
    ],
)
def test_the_truth_lies_on_the_signals_peaks(kind, events, height, within_s):
    simulation = simulate([], 60, seed=3)
    stream = samples(simulation, kind)
    found_s = signal.find_peaks(stream.read()[0], prominence=height)[0] / stream.rate_hz
    true_s = getattr(simulation.truth, events)[1:-1]
    assert np.abs(true_s[:, None] - found_s).min(axis=1).max() < within_s
