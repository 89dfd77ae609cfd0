from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import welch

from affectscope.engine.analysis import spectra
from affectscope.engine.analysis.spectra import span_spectra
from affectscope.engine.errors import InputError
from affectscope.engine.recording import Channel, Segment, Stream

TIMES_S = np.arange(60 * 256) / 256


def eeg(samples):
    return Stream.from_array("s", 256, [Channel("Cz", "eeg", "µV")], samples)


@pytest.mark.parametrize("block", [1 << 19, 1000])
def test_the_spectrum_is_scipys_welch(block, monkeypatch):
    monkeypatch.setattr(spectra, "_BLOCK_SAMPLES", block)
    samples = np.random.default_rng(0).normal(5000, 10, len(TIMES_S))
    found = span_spectra(eeg(samples), 0, 0, 60)
    frequencies_hz, density = welch(samples, 256, nperseg=512)
    np.testing.assert_allclose(found.frequencies_hz, frequencies_hz)
    np.testing.assert_allclose(found.density, density, rtol=1e-4)
    assert found.segments == 59


def test_the_spectrogram_shows_when_the_rhythm_changes():
    found = span_spectra(
        eeg(np.sin(2 * np.pi * np.where(TIMES_S < 20, 10, 25) * TIMES_S)), 0, 0, 60
    )
    peaks_hz = found.frequencies_hz[found.over_time.argmax(axis=0)]
    assert (found.start_s, found.stop_s) == (0.5, 59.5)
    assert set(peaks_hz[:19]) == {10} and set(peaks_hz[20:]) == {25}


def test_bad_spans_missing_samples_and_gaps_add_no_power():
    samples = 4 * np.sin(2 * np.pi * 10 * TIMES_S)
    samples[2560:2600], samples[5000] = 1e6, np.nan
    samples[7680:] += 1e4
    stream = replace(
        eeg(samples), segments=(Segment(0, 7680, 0, 256), Segment(7680, 7680, 40, 256))
    )
    found = span_spectra(stream, 0, 0, 70, left_out=[(10, 10.2)])
    assert found.density.sum() * found.frequencies_hz[1] == pytest.approx(8, rel=1e-3)
    assert np.isnan(found.over_time[:, 30:39]).all()


def test_too_few_usable_samples_give_a_reason():
    with pytest.raises(InputError, match="needs 32 samples"):
        span_spectra(eeg(TIMES_S), 0, 1, 1.1)
    with pytest.raises(InputError, match="marked bad"):
        span_spectra(eeg(TIMES_S), 0, 0, 10, left_out=[(0, 10)])
