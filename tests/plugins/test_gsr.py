import numpy as np
import pytest

from affectscope.engine.recording.units import DEAP_GSR_UNIT
from affectscope.plugins import cvxeda
from tests.plugins.references import cvxeda_agreement, real_eda
from tests.plugins.scoring import analyse, one_channel, skin, times_of

PEAK_S = 1.13
THREE = {10: 0.5, 25: 0.1, 45: 0.3}


def test_responses_have_their_onset_amplitude_and_times():
    result = analyse(one_channel("gsr", skin(THREE), 32, "µS"))
    assert times_of(result.events) == pytest.approx(np.array(list(THREE)) + PEAK_S, abs=0.2)
    amplitudes = [event.details["amplitude"] for event in result.events]
    assert amplitudes == pytest.approx(list(THREE.values()), rel=0.08)
    features = result.features
    assert features["gsr.scr_rate"] == 3
    assert features["gsr.scr_latency"] == pytest.approx(10, abs=0.5)
    assert features["gsr.scr_rise_time"] == pytest.approx(PEAK_S, abs=0.5)
    assert features["gsr.scr_recovery_time"] == pytest.approx(2.2, abs=0.3)
    assert features["gsr.tonic_mean"] == pytest.approx(5, abs=0.02)
    assert result.methods["gsr"] == "cvxEDA"


def test_the_threshold_is_in_microsiemens_and_can_be_set():
    recording = one_channel("gsr", 1000 * skin(THREE), 32, "nS")
    assert len(analyse(recording, processors={"gsr": {"threshold_us": 0.2}}).events) == 2


@pytest.mark.parametrize(
    ("unit", "form"),
    [
        ("kOhm", lambda us: 1e3 / us),
        (DEAP_GSR_UNIT, lambda us: 1e6 / us - 2e5),
        ("unknown", lambda us: 77 * us),
    ],
)
def test_every_form_gives_responses_the_right_way_up(unit, form):
    found = times_of(analyse(one_channel("gsr", form(skin(THREE)), 32, unit)).events)
    assert found == pytest.approx(np.array(list(THREE)) + PEAK_S, abs=0.2)


def test_no_response_is_a_magnitude_of_zero_and_no_amplitude():
    result = analyse(one_channel("gsr", skin({}) - np.arange(1920) / 32 * 0.01, 32, "µS"))
    assert result.features["gsr.scr_magnitude"] == 0
    assert result.reasons["gsr.scr_amplitude"] == "No response"
    assert result.features["gsr.level_slope"] == pytest.approx(-0.6, rel=0.01)


@pytest.mark.parametrize("unit", ["µS", "unknown"])
def test_one_large_artefact_does_not_hide_small_responses(unit):
    samples = skin({10: 0.08, 20: 0.06, 50: 0.07})
    samples[35 * 32 : 36 * 32] += 8
    found = times_of(analyse(one_channel("gsr", samples, 32, unit)).events)
    assert all(np.abs(found - onset_s - PEAK_S).min() < 0.4 for onset_s in (10, 20, 50))
    assert len(found) <= 4


def test_the_filter_runs_where_cvxeda_fails_and_says_so(monkeypatch):
    monkeypatch.setattr(cvxeda, "_MAX_STEPS", 1)
    result = analyse(one_channel("gsr", skin(THREE), 32, "µS"))
    assert result.methods["gsr"] == "filter"
    assert result.features["gsr.tonic_mean"] == pytest.approx(5.05, abs=0.05)
    assert result.features["gsr.scr_rate"] == 3


@pytest.mark.parametrize(
    ("factor", "fault"), [(0.001, "Electrode off"), (1000, "Implausible unit")]
)
def test_a_level_that_no_skin_has_is_named(factor, fault):
    assert (
        analyse(one_channel("gsr", factor * skin(THREE), 32, "µS"))
        .reasons["gsr.level"]
        .startswith(fault)
    )


def test_a_long_signal_is_split_without_seams():
    samples = skin(dict.fromkeys(range(10, 1500, 25), 0.3), 1500, 4)
    tonic, phasic = cvxeda.cvxeda(samples, 4, 4)
    assert np.abs(tonic - 5).max() < 0.05
    assert np.abs(tonic + phasic - samples).max() < 0.1


def test_the_split_agrees_with_neurokit_at_the_full_rate(data):
    spans = real_eda(data)
    for samples, rate_hz in (
        (spans["finger, 100 Hz"][0][0][1500:4500], 100),
        *spans["wrist, 4 Hz, 60 s"][:5],
    ):
        assert min(cvxeda_agreement(samples, rate_hz)) > 0.995


@pytest.mark.parametrize("lost", [slice(0, 1), slice(1700, 1790)])
def test_a_dropout_is_left_out_and_is_no_response(lost):
    """An Empatica E4 begins every recording with a 0."""
    samples = skin(THREE)
    whole = analyse(one_channel("gsr", samples.copy(), 32, "µS"))
    samples[lost] = 0
    result = analyse(one_channel("gsr", samples, 32, "µS"))
    assert len(result.events) == 3
    assert 0.9 < result.usable["gsr"] < 1
    for name in ("gsr.level_range", "gsr.phasic_max", "gsr.tonic_mean"):
        assert result.features[name] == pytest.approx(whole.features[name], rel=0.03)


@pytest.mark.parametrize("knocked", [slice(1100, 1116), slice(1100, None)])
def test_a_jump_faster_than_skin_is_no_response(knocked):
    samples = skin(THREE)
    samples[knocked] += 30
    features = analyse(one_channel("gsr", samples, 32, "µS")).features
    assert features["gsr.scr_rate"] == 3
    assert features["gsr.scr_magnitude"] == pytest.approx(0.5, rel=0.08)
