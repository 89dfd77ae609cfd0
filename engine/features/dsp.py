"""Filters and spectra for processors. Arrays have time on their last axis.

Filters weight the cosine transform by a Butterworth filter's squared gain. That is forward-backward
filtering of the mirrored signal, several times faster than `sosfiltfilt`, and it spares a live
session the import of `scipy.signal`, which takes most of a second.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from affectscope.engine.features.contract import BoolArray, IndexArray
from affectscope.engine.recording import FloatArray, SampleArray

_NOTCH_HALF_WIDTH_HZ = 1.5
# Resampling leaves everything below this share of the new Nyquist frequency as it is.
_FLAT_SHARE = 0.75
# For each order, the cycles of its slowest edge in which a filter settles to single precision.
_SETTLING_CYCLES = 1.8


def _padded(samples: FloatArray) -> FloatArray:
    """Mirrored at the end, to a length that transforms quickly."""
    from scipy import fft

    count = samples.shape[-1]
    if extra := fft.next_fast_len(count, real=True) - count:
        return np.concatenate([samples, samples[..., : -extra - 1 : -1]], axis=-1)
    return samples


def _to_cosines(samples: FloatArray) -> FloatArray:
    from scipy import fft

    cosines: FloatArray = fft.dct(_padded(samples), norm="forward")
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

    def filtered(rows: FloatArray) -> FloatArray:
        cosines = _to_cosines(rows)
        cosines *= _gain(cosines.shape[-1], rate_hz, (low_hz, high_hz), order, notch_hz)
        return _from_cosines(cosines, rows.shape[-1])

    single = samples.ndim == 1 and samples.dtype == np.float32
    if single and low_hz and high_hz and high_hz < _FLAT_SHARE * rate_hz / 2:
        slowest_hz = min(low_hz, _NOTCH_HALF_WIDTH_HZ) if notch_hz else low_hz
        margin = round(_SETTLING_CYCLES * order * rate_hz / slowest_hz)
        if len(samples) > 16 * margin:
            return _in_quarters(filtered, _padded(samples), margin)[: len(samples)]
    return filtered(samples)


def _in_quarters(
    filtered: Callable[[FloatArray], FloatArray], samples: FloatArray, margin: int
) -> FloatArray:
    """Four overlapping rows go through the CPU's vector lanes together, in half the time of one."""
    from scipy import fft

    length = fft.next_fast_len((len(samples) + 6 * margin) // 4 + 1, real=True)
    starts = [step * (len(samples) - length) // 3 for step in range(4)]
    rows = filtered(np.array([samples[start : start + length] for start in starts]))
    seams = [0, *(start + margin for start in starts[1:]), len(samples)]
    return np.concatenate(
        [rows[n, seams[n] - start : seams[n + 1] - start] for n, start in enumerate(starts)]
    )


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
    count = max(1, round(samples.shape[-1] * ratio))
    taper = _taper(kept).astype(cosines.dtype)
    return _from_cosines(cosines[..., :kept] * taper, count), rate_hz * ratio


@lru_cache(maxsize=16)
def _taper(count: int) -> FloatArray:
    fade = np.clip((np.arange(count) / count - _FLAT_SHARE) / (1 - _FLAT_SHARE), 0, 1)
    return 0.5 + 0.5 * np.cos(np.pi * fade)


def _slide(combine: np.ufunc, samples: SampleArray, reach: int) -> SampleArray:
    """Each sample combined with `reach` on either side, mirrored at the ends.

    Runs double in length at each step, so a few whole-array operations do it.
    """
    count = samples.shape[-1]
    if reach > count:
        run = np.pad(samples, [(0, 0)] * (samples.ndim - 1) + [(reach, reach)], "symmetric")
    else:
        mirror = samples[..., ::-1]
        run = np.concatenate([mirror[..., count - reach :], samples, mirror[..., :reach]], axis=-1)
    total, covered = run[..., :count], 1
    for bit in range(reach.bit_length()):
        half = 1 << bit
        run = combine(run[..., :-half], run[..., half:])
        if reach & half:
            total = combine(total, run[..., covered : covered + count])
            covered += 2 * half
    return total


def moving_mean(samples: FloatArray, rate_hz: float, width_s: float) -> FloatArray:
    reach = int(width_s * rate_hz / 2)
    return _slide(np.add, samples, reach) / (2 * reach + 1)


def moving_max(samples: FloatArray, rate_hz: float, width_s: float) -> FloatArray:
    return _slide(np.maximum, samples, int(width_s * rate_hz / 2))


def moving_quantile(values: FloatArray, count: int, share: float = 0.5) -> FloatArray:
    """A quantile of each value's `count` nearest neighbours, itself included."""
    if len(values) <= count:
        return np.full(len(values), quantile(values, share) if len(values) else 0.0)
    ranked = np.sort(_stretches(values, count, 1))[:, round(share * (count - 1))]
    return ranked.take(np.arange(-(count // 2), len(values) - count // 2), mode="clip")


def quantile(values: FloatArray, share: float = 0.5) -> float:
    """The nearest-rank quantile, which on short arrays is many times faster than NumPy's."""
    rank = round(share * (len(values) - 1))
    ranked = values.copy()
    ranked.partition(rank)
    return float(ranked[rank])


def widen(mask: BoolArray, rate_hz: float, margin_s: float) -> BoolArray:
    """Extend each run of True by a margin on both sides."""
    return _slide(np.logical_or, mask, round(margin_s * rate_hz))


def runs(mask: BoolArray) -> tuple[IndexArray, IndexArray]:
    """Where each run of True starts, and where it has stopped."""
    padded = np.concatenate(([False], mask, [False]))
    edges = (padded[1:] != padded[:-1]).nonzero()[0]
    return edges[::2], edges[1::2]


def local_maxima(samples: FloatArray) -> IndexArray:
    middle = samples[1:-1]
    return ((middle > samples[:-2]) & (middle >= samples[2:])).nonzero()[0] + 1


def peak_times_s(
    samples: FloatArray, peaks: IndexArray, rate_hz: float, sign: IndexArray | int = 1
) -> FloatArray:
    """Peaks timed between samples, by a parabola. Where `sign` is -1, they are troughs."""
    before, after = samples.take(peaks - 1, mode="clip"), samples.take(peaks + 1, mode="clip")
    bend = before + after - 2 * samples[peaks]
    shift = np.divide(before - after, 2 * bend, out=np.zeros(len(peaks)), where=sign * bend < 0)
    times_s: FloatArray = (peaks + np.minimum(np.maximum(shift, -0.5), 0.5)) / rate_hz
    return times_s


def around(samples: FloatArray, centres: IndexArray, before: int, after: int) -> FloatArray:
    """A row of samples for each centre. Past the ends, the end sample repeats."""
    padded = np.concatenate([samples[:1].repeat(before), samples, samples[-1:].repeat(after)])
    return _stretches(padded, before + 1 + after, 1)[centres]


def unbroken(valid: BoolArray, starts: IndexArray, stops: IndexArray) -> BoolArray:
    """Whether every sample from each start to its stop is valid."""
    lost = (~valid).nonzero()[0]
    whole: BoolArray = lost.searchsorted(starts) == lost.searchsorted(stops, "right")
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
    return _stretches(samples, length, length - length // 2)


def _stretches(samples: SampleArray, length: int, step: int) -> SampleArray:
    """NumPy's `sliding_window_view` without its checks, which take longer than most of our sums."""
    samples = np.ascontiguousarray(samples)
    shape = (*samples.shape[:-1], (samples.shape[-1] - length) // step + 1, length)
    strides = (*samples.strides[:-1], step * samples.itemsize, samples.itemsize)
    return np.ndarray(shape, samples.dtype, samples.data.toreadonly(), strides=strides)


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
