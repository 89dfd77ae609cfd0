"""Breathing, temperature, muscles and eyes."""

import numpy as np
import pytest

from affectscope.engine.features.events import find_events
from affectscope.engine.simulation.participant import simulate_session
from tests.plugins.scoring import (
    BIDMC_HZ,
    BREATH_LAGS_S,
    analyse,
    bidmc,
    detected,
    f1,
    one_channel,
    simulated_scores,
    times_of,
)


def belt(per_minute, rate_hz=50):
    """Two units deep, breathing in for 40% of each breath."""
    phase = np.arange(60 * rate_hz) / rate_hz * per_minute / 60 % 1
    return -np.cos(np.pi * np.interp(phase, [0, 0.4, 1], [0, 1, 2]))


def test_what_the_simulator_made_is_found():
    simulation = simulate_session(seed=11)
    scores = simulated_scores(simulation, find_events(simulation.recording))
    assert min(scores.values()) > 0.93, scores


@pytest.mark.parametrize("per_minute", [6, 15, 30])
def test_breaths_have_their_rate_depth_and_ratio(per_minute):
    features = analyse(one_channel("respiration", belt(per_minute), 50)).features
    assert features["respiration.rate"] == pytest.approx(per_minute, rel=0.01)
    assert features["respiration.depth"] == pytest.approx(2, rel=0.1)
    assert features["respiration.inspiration_ratio"] == pytest.approx(0.42, abs=0.04)
    assert features["respiration.interval_cv"] < 0.02


def test_a_jolt_does_not_hide_the_breaths_around_it():
    samples = belt(15)
    samples[1500:1525] += 30
    found_s = times_of(analyse(one_channel("respiration", samples, 50)).events)
    assert f1(found_s, np.arange(1.6, 60, 4), 0.5) > 0.9


def test_breaths_match_the_annotator_on_held_out_records(data):
    records = [bidmc(data, number) for number in (6, 22, 30, 38)]
    found = [detected("respiration", signals["RESP"], BIDMC_HZ) for signals, _ in records]
    scores = [
        f1(one, marks[0], 0.5, BREATH_LAGS_S)
        for one, (_, marks) in zip(found, records, strict=True)
    ]
    assert np.mean(scores) > 0.95


@pytest.mark.parametrize("rate_hz", [1, 4, 128])
def test_temperature_has_its_level_and_slope(rate_hz):
    celsius = 33 + 0.3 * np.arange(60 * rate_hz) / rate_hz / 60
    features = analyse(one_channel("temperature", celsius * 1.8 + 32, rate_hz, "°F")).features
    assert features["temperature.level"] == pytest.approx(33.15, abs=0.01)
    for name in ("slope", "gradient_mean", "gradient_max", "gradient_min"):
        assert features[f"temperature.{name}"] == pytest.approx(0.3, rel=0.01)


def test_a_coarse_thermometer_is_neither_flat_nor_clipped():
    for samples in (np.repeat([33.0, 33.1, 33.2], 80), np.full(32, 33.0)):
        assert not analyse(one_channel("temperature", samples, 4, "°C")).reasons


def test_a_thermometers_error_values_are_left_out():
    samples = np.linspace(33, 33.2, 240)
    samples[:4], samples[100] = 382.18, 0
    features = analyse(one_channel("temperature", samples, 4, "°C")).features
    assert features["temperature.level"] == pytest.approx(33.1, abs=0.01)
    assert features["temperature.range"] == pytest.approx(0.2, abs=0.02)


def test_fahrenheit_declared_as_celsius_is_implausible():
    result = analyse(one_channel("temperature", np.linspace(91, 92, 240), 4, "°C"))
    assert result.reasons["temperature.level"].startswith("Implausible unit")


@pytest.mark.parametrize("rate_hz", [128, 512, 2000])
def test_bursts_are_found_at_any_rate_beside_a_large_artefact(rate_hz):
    times_s = np.arange(60 * rate_hz) / rate_hz
    size = np.full(len(times_s), 4.0)
    for onset_s, duration_s, height in ((5, 1, 40), (20, 1, 30), (35, 0.3, 3000), (45, 7, 60)):
        size[(times_s >= onset_s) & (times_s < onset_s + duration_s)] = height
    samples = size * np.random.default_rng(1).normal(size=len(times_s))
    result = analyse(one_channel("emg", samples, rate_hz, "µV", "EMG Zyg"))
    assert times_of(result.events) == pytest.approx([5, 20, 35, 45], abs=0.3)
    assert result.events[3].details["duration_s"] == pytest.approx(7, abs=0.4)
    assert result.features["emg.zygomaticus.burst_rate"] == pytest.approx(4)


def test_real_muscle_bursts_are_found(data):
    samples = np.loadtxt(data / "formats" / "biosppy" / "emg_1.txt")
    assert detected("emg", samples, 1000) == pytest.approx([1.5, 15.5, 25.6, 26.4], abs=0.2)


@pytest.mark.parametrize("sign", [1, -1])
def test_blinks_are_told_from_eye_movements_either_way_up(sign):
    times_s, blinks_s = np.arange(60 * 128) / 128, np.arange(3, 60, 6)
    lid = np.exp(-0.5 * ((times_s[:, None] - blinks_s) / 0.07) ** 2).sum(axis=1)
    gaze = 100 * (times_s // 12 % 2)
    samples = sign * (200 * lid + gaze) + np.random.default_rng(0).normal(0, 3, len(times_s))
    result = analyse(one_channel("eog", samples, 128, "µV", "VEOG"))
    assert times_of(result.events) == pytest.approx(blinks_s, abs=0.03)
    assert result.features["eog.vertical.blink_amplitude"] == pytest.approx(200, rel=0.1)
    assert result.features["eog.vertical.blink_duration"] == pytest.approx(0.165, abs=0.02)
    assert result.features["eog.vertical.movement_rate"] == pytest.approx(4)
