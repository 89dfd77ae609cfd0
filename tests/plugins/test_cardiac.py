import numpy as np
import pytest

from affectscope.engine.recording import ChannelRef, EventCorrection, Recording
from tests.plugins.scoring import (
    BIDMC_HZ,
    PULSE_LAGS_S,
    analyse,
    bidmc,
    detected,
    f1,
    heart,
    mitdb,
    one_channel,
    times_of,
    wrist_agreement,
)

either = pytest.mark.parametrize("signal", ["ecg", "bvp"])


def beats(duration_s=60, hf_ms=40, lf_ms=0):
    times_s = [0.5]
    while times_s[-1] < duration_s - 1.3:
        swing_ms = hf_ms * np.sin(0.5 * np.pi * times_s[-1]) + lf_ms * np.sin(
            0.2 * np.pi * times_s[-1]
        )
        times_s.append(times_s[-1] + 0.8 + swing_ms / 1000)
    return np.array(times_s)


def rmssd(beats_s):
    return 1000 * np.sqrt((np.diff(beats_s, 2) ** 2).mean())


@either
@pytest.mark.parametrize("sign", [1, -1])
def test_rate_and_variability_are_those_of_the_beats_either_way_up(signal, sign):
    true_s = beats()
    result = analyse(one_channel(signal, sign * heart(signal, true_s), 250))
    assert times_of(result.events) == pytest.approx(true_s, abs=0.02)
    assert result.features["cardiac.rate"] == pytest.approx(60 / np.diff(true_s).mean(), rel=0.002)
    assert result.features["cardiac.rmssd"] == pytest.approx(rmssd(true_s), rel=0.04)
    assert result.features["cardiac.sdnn"] == pytest.approx(1000 * np.diff(true_s).std(), rel=0.04)


@either
@pytest.mark.parametrize("bpm", [40, 170])
def test_slow_and_fast_hearts_are_counted_once_a_beat(signal, bpm):
    speed = max(1, bpm / 100)
    samples = heart(signal, np.arange(0.5, 59.5, 60 * speed / bpm))
    rate = analyse(one_channel(signal, samples, 250 * speed)).features["cardiac.rate"]
    assert rate == pytest.approx(bpm, rel=0.01)


@either
def test_missed_false_and_early_beats_do_not_reach_variability(signal):
    true_s = beats()
    spoiled_s = np.append(np.delete(true_s, [10, 50]), [true_s[30] + 0.42, true_s[50] - 0.27])
    features = analyse(one_channel(signal, heart(signal, spoiled_s), 250)).features
    assert features["cardiac.rmssd"] == pytest.approx(rmssd(true_s), rel=0.1)


def test_deep_sinus_arrhythmia_is_not_taken_for_error():
    true_s = beats(hf_ms=150)
    features = analyse(one_channel("ecg", heart("ecg", true_s), 250)).features
    assert features["cardiac.rmssd"] == pytest.approx(rmssd(true_s), rel=0.02)


@either
def test_no_interval_crosses_a_gap_and_low_coverage_withholds_variability(signal):
    samples = heart(signal, beats())
    samples[5000:7500] = np.nan
    assert analyse(one_channel(signal, samples, 250)).features["cardiac.rate_min"] > 70
    samples[5000:10500] = np.nan
    result = analyse(one_channel(signal, samples, 250))
    assert result.features["cardiac.rate"] == pytest.approx(75, abs=1)
    assert "Normal beats cover only" in result.reasons["cardiac.rmssd"]


@either
def test_one_large_artefact_does_not_hide_the_beats_around_it(signal):
    true_s = beats()
    samples = heart(signal, true_s)
    samples[7500:7550] += 50
    found_s = times_of(analyse(one_channel(signal, samples, 250)).events)
    assert f1(found_s, true_s, 0.05) > 0.96


def test_spectral_variability_has_its_power_where_the_window_allows():
    samples = heart("ecg", beats(150, hf_ms=30, lf_ms=40), 150)
    features = analyse(one_channel("ecg", samples, 250)).features
    assert features["cardiac.hf"] == pytest.approx(30**2 / 2, rel=0.1)
    assert features["cardiac.lf"] == pytest.approx(40**2 / 2, rel=0.1)
    reasons = analyse(one_channel("ecg", samples[:7500], 250)).reasons
    assert reasons["cardiac.hf"] == "Needs a window of 60 s"
    assert reasons["cardiac.lf"] == "Needs a window of 120 s"


@pytest.mark.parametrize(("signal", "fault"), [("ecg", "No heartbeat"), ("bvp", "No pulse")])
def test_noise_has_no_beats(signal, fault):
    result = analyse(one_channel(signal, np.random.default_rng(0).normal(size=7680), 128))
    assert result.reasons["cardiac.rate"].startswith(fault)
    assert not result.events


def test_the_ecg_gives_the_features_and_the_pulse_stands_in_when_it_fails():
    ecg, pulse = heart("ecg", beats()), heart("bvp", np.arange(0.5, 60, 1.0))
    for lead, method, rate in ((ecg, "ecg", 75), (0 * ecg, "bvp", 60)):
        streams = one_channel("bvp", pulse, 250).streams + one_channel("ecg", lead, 250).streams
        result = analyse(Recording(streams))
        assert result.methods["cardiac"] == method
        assert result.features["cardiac.rate"] == pytest.approx(rate, abs=0.5)
        assert result.features["cardiac.pulse_amplitude"] == pytest.approx(1.1, abs=0.15)
        assert [(reading.signal, reading.text) for reading in result.readouts] == [
            (method, f"{rate} bpm")
        ]


def test_a_users_corrections_change_the_events_and_the_features():
    true_s = beats()
    lead = ChannelRef("ecg", "ECG")
    moved = (
        EventCorrection(lead, "beat", true_s[20] + 0.06, added=True),
        EventCorrection(lead, "beat", true_s[20] + 0.01, added=False),
        EventCorrection(lead, "beat", true_s[40], added=False),
    )
    result = analyse(one_channel("ecg", heart("ecg", true_s), 250, corrections=moved))
    edited_s = true_s + 0.06 * (np.arange(len(true_s)) == 20)
    assert times_of(result.events) == pytest.approx(np.delete(edited_s, 40), abs=0.002)
    assert result.features["cardiac.rmssd"] > 1.05 * rmssd(true_s)


@pytest.mark.parametrize("number", [106, 208])
def test_ecg_beats_match_the_cardiologists_on_held_out_records(data, number):
    lead, rate_hz, beats_s = mitdb(data, number)
    assert f1(detected("ecg", lead, rate_hz, "mV"), beats_s, 0.15) > 0.994


@pytest.mark.parametrize("number", [6, 22, 46])
def test_pulse_beats_match_the_ecg_on_held_out_records(data, number):
    signals, _ = bidmc(data, number)
    beats_s = detected("ecg", signals["II"], BIDMC_HZ)
    assert f1(detected("bvp", signals["PLETH"], BIDMC_HZ), beats_s, 0.15, PULSE_LAGS_S) > 0.99


def test_wrist_intervals_agree_with_the_devices_own(data):
    errors_ms, matched, ours, its_own = wrist_agreement(data / "stress-predict" / "S08.zip")
    assert np.median(errors_ms) < 12
    assert matched > 0.8
    assert ours > its_own
