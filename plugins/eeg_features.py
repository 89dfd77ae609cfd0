"""The EEG features: for each channel, each mirror pair and each region."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from affectscope.engine.features import dsp
from affectscope.engine.features.contract import (
    BoolArray,
    Detections,
    Feature,
    Features,
    Level,
    Missing,
    Verdict,
    Window,
)
from affectscope.engine.features.cross import EEG_BANDS_HZ
from affectscope.engine.recording import FloatArray
from affectscope.plugins.eeg_spectra import Spectra
from affectscope.plugins.montage import Montage, montage_of

_LEAST_SEGMENTS = 4

_Columns = dict[str, FloatArray | Missing]


def _by_band(name: str, unit: str, definition: str, scope: str, log: bool = False) -> list[Feature]:
    return [
        Feature(f"{band}_{name}", unit, definition.format(f"{low:g}–{high:g} Hz"), scope, log)
        for band, (low, high) in EEG_BANDS_HZ.items()
    ]


def _of_channel(name: str, unit: str, definition: str, log: bool = False) -> Feature:
    return Feature(name, unit, definition, "channel", log)


FEATURES = (
    *_by_band("power", "{unit}²", "Power at {}; for a region, its channels' mean", "channel", True),
    *_by_band("relative", "share", "Power at {} over that of all bands present", "channel"),
    *_by_band(
        "entropy", "ln {unit}", "Differential entropy at {}, averaged over segments", "channel"
    ),
    *_by_band("variability", "ln", "SD over segments of log power at {}", "channel"),
    _of_channel("theta_beta_ratio", "ratio", "Theta power over beta power", True),
    _of_channel("engagement", "ratio", "Beta power over the sum of theta and alpha power", True),
    _of_channel("mean_absolute", "{unit}", "Mean absolute amplitude", True),
    _of_channel("range", "{unit}", "Highest less lowest clean sample", True),
    _of_channel("skewness", "ratio", "Third standardised moment"),
    _of_channel("kurtosis", "ratio", "Fourth standardised moment, less 3"),
    _of_channel("line_length", "{unit}/s", "Distance that the trace travels in a second", True),
    _of_channel("zero_crossings", "Hz", "Changes of sign in a second"),
    _of_channel("activity", "{unit}²", "Hjorth activity: the variance", True),
    _of_channel("mobility", "1/s", "Hjorth mobility: SD of the derivative over SD of the signal"),
    _of_channel(
        "complexity", "ratio", "Hjorth complexity: the derivative's mobility over the signal's"
    ),
    _of_channel("centroid", "Hz", "Power-weighted mean frequency"),
    _of_channel("spread", "Hz", "Power-weighted SD of frequency"),
    _of_channel("median_frequency", "Hz", "Frequency below which half of the power lies"),
    _of_channel("edge_frequency", "Hz", "Frequency below which 95% of the power lies"),
    _of_channel("alpha_frequency", "Hz", "Power-weighted mean frequency within the alpha band"),
    _of_channel("spectral_entropy", "share", "Shannon entropy of the spectrum over its maximum"),
    _of_channel("flatness", "ratio", "Geometric over arithmetic mean of the spectrum"),
    _of_channel("spectral_slope", "ratio", "Slope of log power against log frequency"),
    *_by_band("asymmetry", "ln", "Log power at {} on the right less that on the left", "pair"),
    *_by_band("coherence", "share", "Magnitude-squared coherence of the two at {}", "pair"),
    *_by_band("power", "{unit}²", "Power at {}; for a region, its channels' mean", "region", True),
    *_by_band("relative", "share", "Power at {} over that of all bands present", "region"),
)


def measure_eeg(window: Window, found: Detections) -> Features:
    assert found.valid is not None and not isinstance(found.quality, Verdict)
    cleaned, valid = found.traces["cleaned"][:, window.span], found.valid[:, window.span]
    montage = montage_of(tuple(channel.label for channel in window.channels))
    with np.errstate(divide="ignore", invalid="ignore"):
        spectra: Spectra = found.derived["spectra"]
        measured = spectra.clean.sum(axis=1).tolist()
        lost = {
            row: Missing(verdict.reason if verdict.level is Level.BAD else "Artefacts throughout")
            for row, verdict in enumerate(found.quality)
            if not measured[row]
        }
        columns = _bands(spectra) | _waveform(cleaned, valid, window.rate_hz) | _shape(spectra)
        features = _named(montage.channels, columns, lost)
        features.update(_pairs(spectra, montage, lost))
        features.update(_regions(spectra, montage))
    return features


@lru_cache(maxsize=16)
def _keys(sites: tuple[str, ...], names: tuple[str, ...]) -> list[str]:
    return [f"{site}.{name}" for name in names for site in sites]


def _named(sites: Iterable[str], columns: _Columns, lost: Mapping[int, Missing]) -> Features:
    sites = tuple(sites)
    values: list[float | Missing] = []
    for column in columns.values():
        values += [column] * len(sites) if isinstance(column, Missing) else column.tolist()
    for row, why in lost.items():
        values[row :: len(sites)] = [why] * len(columns)
    return dict(zip(_keys(sites, tuple(columns)), values, strict=True))


def _per_band(spectra: Spectra, **measures: FloatArray) -> _Columns:
    return {
        f"{band}_{name}": spectra.absent.get(band) or values[:, place]
        for name, values in measures.items()
        for place, band in enumerate(EEG_BANDS_HZ)
    }


def _bands(spectra: Spectra) -> _Columns:
    power, counts = spectra.power, spectra.clean.sum(axis=1)[:, None]
    logs = spectra.log_power
    mean = (spectra.clean[:, None] @ logs)[:, 0] / counts
    variance = (spectra.clean[:, None] @ (logs - mean[:, None]) ** 2)[:, 0] / (counts - 1)
    columns = _per_band(
        spectra,
        power=power,
        relative=power / power.sum(axis=1, keepdims=True),
        entropy=0.5 * (np.log(2 * np.pi * np.e) + mean),
        variability=np.sqrt(variance),
    )
    if spectra.clean.shape[1] < 2:
        columns |= {f"{band}_variability": Missing("Needs 3 s") for band in EEG_BANDS_HZ}
    _, theta, alpha, beta, _ = power.T
    lacking = spectra.absent.get("theta") or spectra.absent.get("beta")
    return columns | {
        "theta_beta_ratio": lacking or theta / beta,
        "engagement": lacking or beta / (theta + alpha),
    }


def _waveform(cleaned: FloatArray, valid: BoolArray, rate_hz: float) -> _Columns:
    """Moments of the clean samples about zero, since the high-pass has removed the mean."""
    signal, first = cleaned.copy(), cleaned[:, 1:] - cleaned[:, :-1]
    second = first[:, 1:] - first[:, :-1]
    negative = signal < 0
    crossings = negative[:, 1:] ^ negative[:, :-1]
    count = np.full(len(signal), float(signal.shape[1]))
    for row in np.flatnonzero(~valid.all(axis=1)):
        for series in (signal, first, second, crossings):
            series[row] *= valid[row, : series.shape[1]]
        count[row] = np.count_nonzero(valid[row])
    variance, slope, bend = (
        np.vecdot(series, series) / (count - lost)
        for lost, series in enumerate((signal, first, second))
    )
    columns: _Columns = {
        "range": signal.max(axis=1) - signal.min(axis=1),
        "line_length": np.abs(first, out=first).sum(axis=1) * rate_hz / (count - 1),
        "zero_crossings": np.array([np.count_nonzero(row) for row in crossings])
        * rate_hz
        / (count - 1),
        "activity": variance,
        "mobility": np.sqrt(slope / variance) * rate_hz,
        "complexity": np.sqrt(bend * variance) / slope,
    }
    # Standardised first: the fourth power of volts is too small for single precision.
    signal *= (variance**-0.5).astype(np.float32)[:, None]
    squares = signal * signal
    return columns | {
        "skewness": np.vecdot(squares, signal) / count,
        "kurtosis": np.vecdot(squares, squares) / count - 3,
        "mean_absolute": np.abs(signal, out=signal).sum(axis=1) / count * np.sqrt(variance),
    }


def _shape(spectra: Spectra) -> _Columns:
    hertz, density = spectra.hertz, spectra.density
    shares = density / density.sum(axis=1, keepdims=True)
    logs, log_hertz = np.log(shares), np.log(hertz) - np.log(hertz).mean()
    centroid, alpha = (
        shares @ hertz,
        density * spectra.weights[:, list(EEG_BANDS_HZ).index("alpha")],
    )
    return {
        "centroid": centroid,
        "spread": np.sqrt(shares @ hertz**2 - centroid**2),
        "median_frequency": dsp.frequency_below(hertz, shares, 0.5),
        "edge_frequency": dsp.frequency_below(hertz, shares, 0.95),
        "alpha_frequency": spectra.absent.get("alpha") or alpha @ hertz / alpha.sum(axis=1),
        "spectral_entropy": -(shares * logs).sum(axis=1) / np.log(len(hertz)),
        "flatness": np.exp(logs.mean(axis=1)) * len(hertz),
        "spectral_slope": logs @ log_hertz / (log_hertz @ log_hertz),
    }


def _pairs(spectra: Spectra, montage: Montage, lost: Mapping[int, Missing]) -> Features:
    if not montage.pairs:
        return {}
    left, right = np.array(list(montage.pairs.values())).T
    both = spectra.clean[left] * spectra.clean[right]
    # Both sides are taken from the same segments, or a blink dropped on one would tilt them.
    power = [(both[:, None] @ spectra.segment_power[side])[:, 0] for side in (left, right)]
    products = spectra.coefficients[left] * spectra.coefficients[right].conj()
    cross = np.abs(both[:, None] @ products)[:, 0].astype(float) ** 2
    own = [(both[:, None] @ spectra.squares[side])[:, 0].astype(float) for side in (left, right)]
    coherence = cross / (own[0] * own[1]) @ spectra.weights / spectra.weights.sum(axis=0)
    columns = _per_band(spectra, asymmetry=np.log(power[1] / power[0]), coherence=coherence)
    broken = {
        place: why
        for place, rows in enumerate(montage.pairs.values())
        if (why := lost.get(rows[0]) or lost.get(rows[1]))
    }
    features = _named(montage.pairs, columns, broken)
    few = Missing(f"Coherence needs {_LEAST_SEGMENTS} clean segments")
    for place, (pair, count) in enumerate(
        zip(montage.pairs, both.sum(axis=1).tolist(), strict=True)
    ):
        if count < _LEAST_SEGMENTS and place not in broken:
            features |= {f"{pair}.{band}_coherence": few for band in EEG_BANDS_HZ}
    return features


def _regions(spectra: Spectra, montage: Montage) -> Features:
    members = np.array(list(montage.regions.values())) & spectra.clean.any(axis=1)
    power = members @ np.nan_to_num(spectra.power) / members.sum(axis=1, keepdims=True)
    columns = _per_band(spectra, power=power, relative=power / power.sum(axis=1, keepdims=True))
    empty = np.flatnonzero(~members.any(axis=1)).tolist()
    lost = dict.fromkeys(empty, Missing("No channel of the region is usable"))
    return _named(montage.regions, columns, lost)
