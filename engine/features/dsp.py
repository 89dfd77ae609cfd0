"""Filters and spectra for processors. Arrays have time on their last axis.

Filters weight the cosine transform by a Butterworth filter's squared gain. That is forward-backward
filtering of the mirrored signal, several times faster than `sosfiltfilt`, and it spares a live
session the import of `scipy.signal`, which takes most of a second.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affectscope.engine.features.contract import BoolArray, IndexArray
from affectscope.engine.recording import FloatArray, SampleArray

_NOTCH_HALF_WIDTH_HZ = 1.5
# Resampling leaves everything below this share of the new Nyquist frequency as it is.
_FLAT_SHARE = 0.75


def _to_cosines(samples: FloatArray) -> FloatArray:
    from scipy import fft

    count = samples.shape[-1]
    if extra := fft.next_fast_len(count, real=True) - count:
        samples = np.concatenate([samples, samples[..., : -extra - 1 : -1]], axis=-1)
    cosines: FloatArray = fft.dct(samples, norm="forward")
    return cosines


def _from_cosines(cosines: FloatArray, count: int) -> FloatArray:
    from scipy import fft

    samples: FloatArray = fft.idct(cosines, norm="forward", overwrite_x=True)
    return samples[..., :count]


def butterworth_gain(
    hertz: FloatArray, rate_hz: float, band_hz: tuple[float | None, float | None], order: int
) -> FloatArray:
    """What `bandpass` multiplies the amplitude at each frequency by."""
    warped = np.tan(hertz * (np.pi / rate_hz)) + 1e-12
    gain = np.ones(len(hertz))
    low_hz, high_hz = band_hz
    if low_hz:
        gain /= 1 + (np.tan(np.pi * low_hz / rate_hz) / warped) ** (2 * order)
    if high_hz and high_hz < rate_hz / 2:
        gain /= 1 + (warped / np.tan(np.pi * high_hz / rate_hz)) ** (2 * order)
    return gain


@lru_cache(maxsize=32)
def _gain(
    count: int,
    rate_hz: float,
    band_hz: tuple[float | None, float | None],
    order: int,
    notch_hz: tuple[float, ...],
) -> FloatArray:
    frequencies = np.arange(count) * (rate_hz / 2 / count)
    gain = butterworth_gain(frequencies, rate_hz, band_hz, order)
    for centre_hz in notch_hz:
        gain *= 1 - 1 / (1 + np.square((frequencies - centre_hz) / _NOTCH_HALF_WIDTH_HZ) ** 2)
    # Subnormal numbers are slow, and a gain this small is zero to any signal.
    return np.where(gain < 1e-12, 0, gain).astype(np.float32)


def bandpass(
    samples: FloatArray,
    rate_hz: float,
    low_hz: float | None,
    high_hz: float | None,
    *,
    order: int = 2,
    notch_hz: tuple[float, ...] = (),
) -> FloatArray:
    """A zero-phase Butterworth high-pass and low-pass. An edge that is None is left open."""
    cosines = _to_cosines(samples)
    cosines *= _gain(cosines.shape[-1], rate_hz, (low_hz, high_hz), order, notch_hz)
    return _from_cosines(cosines, samples.shape[-1])


def lowpass(samples: FloatArray, rate_hz: float, cutoff_hz: float) -> FloatArray:
    """Smooth one channel. Its trend is set aside meanwhile, or mirroring would bend both ends."""
    ramp = np.arange(len(samples)) - (len(samples) - 1) / 2
    trend = samples.mean() + slope(ramp, samples) * ramp
    smooth: FloatArray = bandpass(samples - trend, rate_hz, None, cutoff_hz) + trend
    return smooth


def downsample(samples: FloatArray, rate_hz: float, target_hz: float) -> tuple[FloatArray, float]:
    """The samples at very nearly `target_hz`, without aliasing, and their exact rate.

    Each new sample lies in the middle of the time that it covers.
    """
    cosines = _to_cosines(samples)
    kept = max(1, round(cosines.shape[-1] * target_hz / rate_hz))
    ratio = kept / cosines.shape[-1]
    fade = np.clip((np.arange(kept) / kept - _FLAT_SHARE) / (1 - _FLAT_SHARE), 0, 1)
    taper = (0.5 + 0.5 * np.cos(np.pi * fade)).astype(cosines.dtype)
    count = max(1, round(samples.shape[-1] * ratio))
    return _from_cosines(cosines[..., :kept] * taper, count), rate_hz * ratio


def moving_mean(samples: FloatArray, rate_hz: float, width_s: float) -> FloatArray:
    from scipy.ndimage import uniform_filter1d

    mean: FloatArray = uniform_filter1d(samples, _odd(width_s * rate_hz))
    return mean


def moving_max(samples: FloatArray, rate_hz: float, width_s: float) -> FloatArray:
    from scipy.ndimage import maximum_filter1d

    highest: FloatArray = maximum_filter1d(samples, _odd(width_s * rate_hz))
    return highest


def moving_quantile(values: FloatArray, count: int, share: float = 0.5) -> FloatArray:
    """A quantile of each value's `count` nearest neighbours, itself included."""
    if len(values) <= count:
        return np.full(len(values), quantile(values, share) if len(values) else 0.0)
    ranked = np.sort(sliding_window_view(values, count))[:, round(share * (count - 1))]
    return ranked[np.clip(np.arange(len(values)) - count // 2, 0, len(ranked) - 1)]


def quantile(values: FloatArray, share: float = 0.5) -> float:
    """The nearest-rank quantile, which on short arrays is many times faster than NumPy's."""
    rank = round(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def widen(mask: BoolArray, rate_hz: float, margin_s: float) -> BoolArray:
    """Extend each run of True by a margin on both sides."""
    from scipy.ndimage import maximum_filter1d

    wider: BoolArray = maximum_filter1d(mask, 2 * round(margin_s * rate_hz) + 1)
    return wider


def _odd(count: float) -> int:
    return 2 * int(count / 2) + 1


def runs(mask: BoolArray) -> tuple[IndexArray, IndexArray]:
    """Where each run of True starts, and where it has stopped."""
    padded = np.concatenate(([False], mask, [False]))
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    return edges[::2], edges[1::2]


def local_maxima(samples: FloatArray) -> IndexArray:
    middle = samples[1:-1]
    return np.flatnonzero((middle > samples[:-2]) & (middle >= samples[2:])) + 1


def peak_times_s(samples: FloatArray, peaks: IndexArray, rate_hz: float) -> FloatArray:
    """Peaks timed between samples, by a parabola through each and its neighbours."""
    before, after = (samples.take(peaks + step, mode="clip") for step in (-1, 1))
    bend = before + after - 2 * samples[peaks]
    shift = np.divide(before - after, 2 * bend, out=np.zeros(len(peaks)), where=bend < 0)
    times_s: FloatArray = (peaks + np.clip(shift, -0.5, 0.5)) / rate_hz
    return times_s


def around(samples: FloatArray, centres: IndexArray, before: int, after: int) -> FloatArray:
    """A row of samples for each centre. Past the ends, the end sample repeats."""
    return samples.take(centres[:, None] + np.arange(-before, after + 1), mode="clip")


def unbroken(valid: BoolArray, starts: IndexArray, stops: IndexArray) -> BoolArray:
    """Whether every sample from each start to its stop is valid."""
    lost = np.flatnonzero(~valid)
    whole: BoolArray = np.searchsorted(lost, starts) == np.searchsorted(lost, stops, "right")
    return whole


def slope(times: FloatArray, values: FloatArray) -> float:
    """The least-squares slope."""
    centred = times - times.mean()
    spread = float((centred * centred).sum())
    return float((centred * (values - values.mean())).sum()) / spread if spread else 0.0


def correlation(rows: FloatArray, other: FloatArray) -> FloatArray:
    """Pearson's r of each row with another series, or NaN where either is constant."""
    rows, other = rows - rows.mean(axis=-1, keepdims=True), other - other.mean()
    spread = np.sqrt((rows * rows).sum(axis=-1) * (other * other).sum())
    return np.asarray((rows * other).sum(axis=-1) / np.where(spread > 0, spread, np.nan))


def segments(samples: SampleArray, length: int) -> SampleArray:
    """A view of half-overlapping segments, on a new axis before the last."""
    every: SampleArray = sliding_window_view(samples, length, axis=-1)
    return every[..., :: length - length // 2, :]


@lru_cache(maxsize=16)
def _hann(length: int, rate_hz: float) -> FloatArray:
    """Scaled so that squared Fourier coefficients are a one-sided density."""
    taper = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(length) / length)
    return np.asarray(taper * np.sqrt(2 / (rate_hz * (taper**2).sum())), np.float32)


def fourier(pieces: FloatArray, rate_hz: float) -> np.ndarray:
    """Hann-windowed coefficients of each piece. Their squared size is a power density."""
    from scipy import fft

    return np.asarray(fft.rfft(pieces * _hann(pieces.shape[-1], rate_hz), overwrite_x=True))


def frequency_below(hertz: FloatArray, shares: FloatArray, share: float) -> FloatArray:
    """For each row of spectra that sum to 1, the frequency under which `share` of it lies."""
    total = np.cumsum(shares, axis=1)
    rows, bins = np.arange(len(shares)), np.argmax(total >= share, axis=1)
    past = (total[rows, bins] - share) / shares[rows, bins]
    found: FloatArray = hertz[bins] + (0.5 - past) * (hertz[1] - hertz[0])
    return found
