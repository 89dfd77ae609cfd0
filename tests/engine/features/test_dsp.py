import numpy as np
import pytest
from scipy import ndimage, signal

from affectscope.engine.features import dsp


@pytest.mark.parametrize(("order", "count"), [(2, 5000), (4, 4999)])
def test_the_filter_is_a_forward_backward_butterworth(order, count):
    samples = np.random.default_rng(0).normal(size=(3, count))
    sections = [
        signal.butter(order, *edge, fs=128, output="sos") for edge in ((4, "high"), (45, "low"))
    ]
    expected = signal.sosfiltfilt(np.vstack(sections), samples)
    found = dsp.bandpass(samples, 128, 4, 45, order=order)
    np.testing.assert_allclose(found[:, 300:-300], expected[:, 300:-300], atol=1e-5)


@pytest.mark.parametrize("rate_hz", [250, 499.83, 2048])
def test_downsampling_keeps_time_and_size_and_does_not_alias(rate_hz):
    times_s = np.arange(int(10.3 * rate_hz)) / rate_hz
    samples = np.sin(2 * np.pi * 10 * times_s) + np.sin(2 * np.pi * 100 * times_s)
    fewer, new_hz = dsp.downsample(samples, rate_hz, 128)
    middles_s = (np.arange(len(fewer)) + 0.5) / new_hz - 0.5 / rate_hz
    assert new_hz == pytest.approx(128, abs=0.06)
    np.testing.assert_allclose(fewer[50:-50], np.sin(2 * np.pi * 10 * middles_s)[50:-50], atol=1e-3)


@pytest.mark.parametrize(
    ("rate_hz", "band_hz", "notch_hz"),
    [
        (256, (0.5, 40), (50, 60)),
        (125, (0.5, 40), (60,)),
        (100, (8, 25), ()),
        (2048, (20, 450), (50,)),
    ],
)
def test_a_long_channel_filtered_in_quarters_has_no_seams(rate_hz, band_hz, notch_hz):
    samples = np.random.default_rng(1).normal(size=int(151.3 * rate_hz))
    samples += np.linspace(0, 5, len(samples))
    whole, quartered = (
        dsp.bandpass(samples.astype(kind), rate_hz, *band_hz, notch_hz=notch_hz)
        for kind in (float, np.float32)
    )
    np.testing.assert_allclose(quartered, whole, atol=1e-5)


@pytest.mark.parametrize("reach", [0, 1, 2, 7, 12, 30, 31, 70])
def test_moving_means_maxima_and_widening_agree_with_scipy(reach):
    samples, size = np.random.default_rng(reach).normal(size=(2, 30)), 2 * reach + 1
    np.testing.assert_allclose(
        dsp.moving_mean(samples, 1, size), ndimage.uniform_filter1d(samples, size)
    )
    highest = ndimage.maximum_filter1d(samples, size)
    np.testing.assert_array_equal(dsp.moving_max(samples, 1, size), highest)
    np.testing.assert_array_equal(dsp.widen(samples > 1.5, 1, reach), highest > 1.5)
