import numpy as np
import pytest
from scipy import stats

from affectscope.engine.features.contract import Level
from affectscope.engine.readers import read
from affectscope.engine.recording import Channel, Recording, Stream
from tests.plugins.references import band_power_ratios
from tests.plugins.scoring import analyse

LABELS = ("Fp1", "Fp2", "F3", "F4", "C3", "C4", "O1", "O2")
RECORDED = {"eeg": {"reference": "recorded"}}


def cap(samples, labels=LABELS, rate_hz=256, **channel):
    channels = [Channel(label, "eeg", **{"unit": "µV"} | channel) for label in labels]
    return Recording((Stream.from_array("EEG", rate_hz, channels, samples),))


def noise(channels=8, rate_hz=256, seed=0):
    return np.random.default_rng(seed).normal(0, 10, (channels, round(30 * rate_hz)))


def wave(hertz, amplitude, rate_hz=256):
    return amplitude * np.sin(2 * np.pi * hertz * np.arange(round(30 * rate_hz)) / rate_hz)


def faults(result):
    return {ref.label: v.reason.partition(":")[0] for ref, v in result.verdicts.items() if v.reason}


@pytest.mark.parametrize("rate_hz", [128, 250, 500, 2048])
def test_a_sine_has_its_power_in_its_band_at_any_rate_and_offset(rate_hz):
    samples = wave(10, 20, rate_hz) + wave(40, 4, rate_hz) + wave(50, 30, rate_hz) + 250_000
    features = analyse(cap(samples, ["Oz"], rate_hz)).features
    assert features["eeg.Oz.alpha_power"] == pytest.approx(200, rel=0.01)
    assert features["eeg.Oz.gamma_power"] == pytest.approx(8, rel=0.02)
    assert features["eeg.Oz.beta_power"] < 0.05
    assert features["eeg.Oz.alpha_entropy"] == pytest.approx(
        0.5 * np.log(2 * np.pi * np.e * 200), abs=0.01
    )
    assert features["eeg.Oz.alpha_frequency"] == pytest.approx(10, abs=0.01)
    assert features["eeg.Oz.zero_crossings"] == pytest.approx(20, abs=0.2)


def test_statistics_are_those_of_the_cleaned_trace():
    result = analyse(cap(noise()))
    trace = result.traces[2].samples.astype(float)
    first, second = np.diff(trace), np.diff(trace, 2)
    expected = {
        "activity": trace.var(),
        "skewness": stats.skew(trace),
        "kurtosis": stats.kurtosis(trace),
        "mobility": 128 * first.std() / trace.std(),
        "complexity": second.std() * trace.std() / first.var(),
        "line_length": 128 * np.abs(first).mean(),
        "mean_absolute": np.abs(trace).mean(),
        "range": np.ptp(trace),
    }
    found = {name: result.features[f"eeg.F3.{name}"] for name in expected}
    assert found == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_band_powers_agree_with_mne_on_real_eeg(data):
    ratios = band_power_ratios(read(min(data.glob("eegmat/*_2.edf")))).reshape(-1, 5)
    assert np.abs(ratios[:, 1:] - 1).max() < 0.01
    assert np.median(np.abs(ratios[:, 0] - 1)) < 0.1


def test_asymmetry_is_right_over_left_and_coherence_follows_a_shared_rhythm():
    samples = noise() / 10
    samples[2] += wave(10, 10)
    samples[3] += wave(10, 20)
    features = analyse(cap(samples), processors=RECORDED).features
    assert features["eeg.F3-F4.alpha_asymmetry"] == pytest.approx(np.log(4), abs=0.02)
    assert features["eeg.F3-F4.alpha_coherence"] > 3 * features["eeg.C3-C4.alpha_coherence"]
    assert features["eeg.frontal.alpha_power"] == pytest.approx((50 + 200) / 4, rel=0.02)


def test_the_average_reference_removes_what_all_channels_share():
    plain, shared = (analyse(cap(noise() + wave(6, size))).features for size in (0, 20))
    assert shared["eeg.C3.theta_power"] == pytest.approx(plain["eeg.C3.theta_power"], rel=1e-3)


def test_old_names_and_prefixes_give_the_same_names():
    old = analyse(cap(noise(4), ["EEG T3", "EEG T4-REF", "t5", "T6"])).features
    np.testing.assert_equal(old, analyse(cap(noise(4), ["T7", "T8", "P7", "P8"])).features)


def test_a_socket_of_a_dense_cap_is_not_taken_for_an_electrode():
    labels = [f"{bank}{number}" for bank in "ABCD" for number in range(1, 6)]
    names = analyse(cap(noise(20), labels)).features
    assert "eeg.ch_C3.alpha_power" in names
    assert not [name for name in names if name.startswith(("eeg.C3", "eeg.central"))]


def test_a_bipolar_lead_keeps_its_own_reference():
    samples = noise(9)
    together = analyse(cap(samples, [*LABELS, "EEG A2-A1"])).features
    alone = analyse(cap(samples[8], ["A2-A1"])).features
    assert together["eeg.A2-A1.activity"] == pytest.approx(alone["eeg.A2-A1.activity"], rel=1e-4)


def test_a_band_that_the_source_filtered_out_is_missing():
    result = analyse(cap(noise(), highpass_hz=4.0, lowpass_hz=30.0))
    for band in ("delta", "gamma"):
        assert "4 to 30 Hz" in result.reasons[f"eeg.O1.{band}_power"]
    kept = [result.features[f"eeg.O1.{band}_relative"] for band in ("theta", "alpha", "beta")]
    assert sum(kept) == pytest.approx(1)


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda row: 0 * row, "Flat"),
        (lambda row: 10 * row, "Noisy"),
        (lambda row: 200 * row, "Electrode off"),
        (lambda row: row / 100, "Almost flat"),
        (lambda row: np.clip(row, -3, 3), "Clipped"),
        (lambda row: row + wave(60, 500), "Mains hum"),
        (lambda row: row * np.where(np.arange(len(row)) < 0.4 * len(row), 40, 1), "Artefacts"),
    ],
)
def test_a_bad_channel_is_named_and_does_not_reach_the_others(spoil, fault):
    samples = noise()
    without = analyse(cap(samples[1:], LABELS[1:])).features
    samples[0] = spoil(samples[0])
    result = analyse(cap(samples))
    assert faults(result) == {"Fp1": fault}
    assert fault in result.reasons["eeg.Fp1.alpha_power"]
    assert fault in result.reasons["eeg.Fp1-Fp2.alpha_asymmetry"]
    assert result.features["eeg.O1.activity"] == pytest.approx(without["eeg.O1.activity"], rel=1e-3)


def test_hum_on_every_channel_is_a_warning_and_is_notched_out():
    result = analyse(cap(noise() + wave(50, 100) * np.arange(4, 12)[:, None] / 8))
    assert {verdict.level for verdict in result.verdicts.values()} == {Level.WARNING}
    clean = analyse(cap(noise())).features["eeg.O1.gamma_power"]
    assert result.features["eeg.O1.gamma_power"] == pytest.approx(clean, rel=0.05)


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_volts_declared_as_microvolts_and_the_reverse_are_implausible(factor):
    assert set(faults(analyse(cap(noise() * factor))).values()) == {"Implausible unit"}


def test_a_brief_artefact_is_masked():
    samples = noise()
    clean = analyse(cap(samples)).features
    samples[0, 2560:2600] += 2000
    result = analyse(cap(samples))
    assert not faults(result)
    for name in ("eeg.Fp1.delta_power", "eeg.Fp1.alpha_power", "eeg.O1.theta_power"):
        assert result.features[name] == pytest.approx(clean[name], rel=0.2)
    assert 0.9 < result.usable["eeg"] < 1
