"""Features of two signals together. Each interaction names the detections that it needs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from affectscope.engine.features import dsp
from affectscope.engine.features.contract import Feature, Features, Missing
from affectscope.engine.features.intervals import beat_intervals
from affectscope.engine.features.running import Detected, Outcome
from affectscope.engine.features.selection import Assignment
from affectscope.engine.recording import FloatArray

CROSS_MODALITY = "cross"
EEG_BANDS_HZ = {
    "delta": (1.0, 4.0),
    "theta": (4.0, 8.0),
    "alpha": (8.0, 13.0),
    "beta": (13.0, 30.0),
    "gamma": (30.0, 45.0),
}
_LEAST_SECONDS = 6
_LEAST_BREATHS = 2


@dataclass(frozen=True, eq=False)
class Pair:
    """Two signals' detections, and the features that each has given alone."""

    first: Detected
    second: Detected
    features: Mapping[str, float]
    shared: dict[str, FloatArray]


@dataclass(frozen=True)
class Interaction:
    """With scoped features, it is measured once for each site of the second modality."""

    modalities: tuple[str, str]
    signals: tuple[str, ...]
    features: tuple[Feature, ...]
    measure: Callable[[Pair], Features]


def _seconds(detected: Detected, values: FloatArray, like: Detected, count: int) -> FloatArray:
    """A trace's mean in each second of another's span; NaN where part of it is left out."""
    window = detected.window
    edges = np.rint((like.window.span_s[0] + np.arange(count + 1)) * window.rate_hz).astype(int)
    edges = np.minimum(edges, len(values) - 1)
    sums = np.add.reduceat(np.where(window.valid[0], values, np.nan), edges)[:-1]
    means: FloatArray = sums / np.maximum(np.diff(edges), 1)
    return means


def _band_courses(eeg: Detected) -> FloatArray:
    """Log power in each band, second by second, averaged over clean channels."""
    window, length = eeg.window, round(eeg.window.rate_hz)
    cleaned, valid = eeg.found.traces["cleaned"][:, window.span], eeg.valid[:, window.span]
    count = cleaned.shape[1] // length
    shape = (len(cleaned), count, length)
    clean = valid[:, : count * length].reshape(shape).all(axis=2)
    power = np.abs(dsp.fourier(cleaned[:, : count * length].reshape(shape), window.rate_hz)) ** 2
    hertz = np.arange(power.shape[-1])
    bands = np.array([(hertz >= low) & (hertz < high) for low, high in EEG_BANDS_HZ.values()])
    logs = np.log(power @ bands.T.astype(np.float32) + 1e-30) * clean[..., None]
    # Each channel's own level is removed, or the mean would jump when one drops out.
    levels = logs.sum(axis=1) / np.maximum(clean.sum(axis=1), 1)[:, None]
    channels = clean.sum(axis=0)
    total = logs.sum(axis=0) - clean.T @ levels
    courses: FloatArray = total.T / np.where(channels > 0, channels, np.nan)
    return courses


def _with_eeg(modality: str, trace: str, what: str, scope: str, *, size: bool) -> Interaction:
    def measure(pair: Pair) -> Features:
        if "bands" not in pair.shared:
            pair.shared["bands"] = _band_courses(pair.first)
        courses, values = pair.shared["bands"], pair.second.found.traces[trace]
        other = _seconds(
            pair.second, np.abs(values) if size else values, pair.first, courses.shape[1]
        )
        both = np.isfinite(other) & np.isfinite(courses[0])
        features: Features = {}
        for band, course in zip(EEG_BANDS_HZ, courses, strict=True):
            value: float | Missing
            if math.isnan(pair.features.get(f"eeg.all.{band}_power", math.nan)):
                value = Missing(f"The EEG has no {band} band")
            elif np.count_nonzero(both) < _LEAST_SECONDS:
                value = Missing(f"Needs {_LEAST_SECONDS} s in which both signals are clean")
            else:
                value = dsp.correlation(course[both], other[both])
            features[f"{band}_{modality}_coupling"] = value
        return features

    definition = "Correlation, second by second, of the scalp's log {} power with {}"
    features = tuple(
        Feature(f"{band}_{modality}_coupling", "r", definition.format(band, what), scope)
        for band in EEG_BANDS_HZ
    )
    return Interaction(("eeg", modality), ("eeg", modality), features, measure)


def _heart_and_breath(pair: Pair) -> Features:
    heart, breathing = pair.first, pair.second
    ratio = pair.features.get("cardiac.rate", math.nan) / pair.features.get(
        "respiration.rate", math.nan
    )
    features: Features = {
        "pulse_respiration_ratio": ratio if ratio > 0 else Missing("Needs both rates")
    }
    if math.isnan(pair.features.get("cardiac.rmssd", math.nan)):
        return features | dict.fromkeys(
            ("rsa", "rsa_coupling"), Missing("Needs heart-rate variability")
        )
    intervals = beat_intervals(heart.window, heart.found)
    times_s, lengths_ms = intervals.times_s[intervals.normal], intervals.normal_ms
    window, breaths_s = breathing.window, breathing.found.events["breath"]
    peaks = window.index_of(breaths_s)
    whole = dsp.unbroken(window.valid[0], peaks[:-1], peaks[1:])
    edges = np.searchsorted(times_s, breaths_s).tolist()
    swings = [
        np.ptp(lengths_ms[first:stop])
        for first, stop, kept in zip(edges, edges[1:], whole, strict=False)
        if kept and stop - first >= 2
    ]
    if len(swings) < _LEAST_BREATHS:
        few = Missing(f"Needs {_LEAST_BREATHS} whole breaths")
        return features | dict.fromkeys(("rsa", "rsa_coupling"), few)
    at = window.index_of(times_s - lengths_ms / 2000)
    at, lengths_ms = at[window.valid[0, at]], lengths_ms[window.valid[0, at]]
    volume = breathing.found.traces["cleaned"]
    # Volume and flow together explain a swing at any phase of the breath.
    design = np.column_stack([np.ones(len(at)), volume[at], np.gradient(volume)[at]])
    fitted = design @ np.linalg.lstsq(design, lengths_ms)[0]
    return features | {
        "rsa": float(np.mean(swings)),
        "rsa_coupling": dsp.correlation(fitted, lengths_ms),
    }


INTERACTIONS = (
    _with_eeg("emg", "envelope", "the muscle's envelope", "channel", size=False),
    _with_eeg("eog", "cleaned", "the size of the EOG", "channel", size=True),
    _with_eeg("gsr", "phasic", "phasic skin conductance", "", size=False),
    Interaction(
        ("cardiac", "respiration"),
        ("bvp", "ecg", "respiration"),
        (
            Feature("pulse_respiration_ratio", "ratio", "Heart rate over breathing rate"),
            Feature(
                "rsa",
                "ms",
                "Respiratory sinus arrhythmia: the longest less the shortest beat interval in a "
                "breath, averaged",
                logarithmic=True,
            ),
            Feature(
                "rsa_coupling",
                "r",
                "Multiple correlation of beat intervals with breathing volume and flow",
            ),
        ),
        _heart_and_breath,
    ),
)


def cross_features(
    outcomes: Mapping[Assignment, Outcome], features: Mapping[str, float]
) -> tuple[dict[str, float], dict[str, str]]:
    """Values and reasons for every interaction whose two signals the recording has."""
    values: dict[str, float] = {}
    reasons: dict[str, str] = {}
    shared: dict[str, FloatArray] = {}
    for interaction in INTERACTIONS:
        firsts, seconds = (
            [each for each in outcomes if each.processor.modality == modality]
            for modality in interaction.modalities
        )
        for second in seconds if firsts else ():
            measured = _measure(
                interaction, outcomes[firsts[0]], outcomes[second], features, shared
            )
            for feature in interaction.features:
                name = ".".join(filter(None, (CROSS_MODALITY, second.site, feature.name)))
                value = measured[feature.name]
                values[name] = math.nan if isinstance(value, Missing) else value
                if math.isnan(values[name]):
                    reasons[name] = (
                        value.reason if isinstance(value, Missing) else "A signal is constant"
                    )
    return values, reasons


def _measure(
    interaction: Interaction,
    first: Outcome,
    second: Outcome,
    features: Mapping[str, float],
    shared: dict[str, FloatArray],
) -> Features:
    if first.values and second.values and first.detected and second.detected:
        try:
            return interaction.measure(Pair(first.detected, second.detected, features, shared))
        except KeyError as lacking:
            # A lab's processor may stand in for a built-in one, and derive other things.
            why = Missing(f"Needs the detection {lacking}")
    else:
        why = Missing(first.reason or second.reason)
    return dict.fromkeys((feature.name for feature in interaction.features), why)
