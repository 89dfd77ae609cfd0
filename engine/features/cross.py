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
_LEAST_SEGMENTS = 6
_TOO_BRIEF = Missing(f"Needs {_LEAST_SEGMENTS} segments in which both signals are clean")
_LEAST_BREATHS = 2


@dataclass(frozen=True, eq=False)
class BandCourses:
    """The scalp's log power, bands by half-overlapping segments of the span."""

    segment_s: float
    log_power: FloatArray


@dataclass(frozen=True, eq=False)
class Pair:
    """Two signals' detections, and the features that each has given alone."""

    first: Detected
    second: Detected
    features: Mapping[str, float]


@dataclass(frozen=True)
class Interaction:
    """With scoped features, it is measured once for each site of the second modality."""

    modalities: tuple[str, str]
    signals: tuple[str, ...]
    features: tuple[Feature, ...]
    measure: Callable[[Pair], Features]


def _by_segment(detected: Detected, values: FloatArray, eeg: Detected) -> FloatArray:
    """A trace's mean in each of the EEG's segments; NaN where part of it is left out."""
    window, courses = detected.window, eeg.found.derived["band_courses"]
    halves_s = np.arange(courses.log_power.shape[1] + 2) * courses.segment_s / 2
    edges = window.index_of(eeg.window.span_s[0] + halves_s)
    sums = np.add.reduceat(np.where(window.valid[0], values, np.nan), edges)[:-1]
    means: FloatArray = (sums[1:] + sums[:-1]) / np.maximum(edges[2:] - edges[:-2], 1)
    return means


def _with_eeg(modality: str, trace: str, what: str, scope: str, *, size: bool) -> Interaction:
    def measure(pair: Pair) -> Features:
        courses = pair.first.found.derived["band_courses"].log_power
        values = pair.second.found.traces[trace]
        other = _by_segment(pair.second, np.abs(values) if size else values, pair.first)
        both = np.isfinite(other) & np.isfinite(courses[0])
        couplings: list[float | Missing] = [_TOO_BRIEF] * len(courses)
        if np.count_nonzero(both) >= _LEAST_SEGMENTS:
            couplings = dsp.correlation(courses[:, both], other[both]).tolist()
        return {
            f"{band}_{modality}_coupling": Missing(f"The EEG has no {band} band")
            if math.isnan(pair.features[f"eeg.all.{band}_power"])
            else coupling
            for band, coupling in zip(EEG_BANDS_HZ, couplings, strict=True)
        }

    definition = "Correlation over segments of the scalp's log {} power with {}"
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
        "rsa_coupling": float(dsp.correlation(fitted, lengths_ms)),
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
    for interaction in INTERACTIONS:
        firsts, seconds = (
            [each for each in outcomes if each.processor.modality == modality]
            for modality in interaction.modalities
        )
        for second in seconds if firsts else ():
            measured = _measure(interaction, outcomes[firsts[0]], outcomes[second], features)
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
) -> Features:
    if first.values and second.values and first.detected and second.detected:
        try:
            return interaction.measure(Pair(first.detected, second.detected, features))
        except KeyError as lacking:
            # A lab's processor may stand in for a built-in one, and derive other things.
            why = Missing(f"Needs the detection {lacking}")
    else:
        why = Missing(first.reason or second.reason)
    return dict.fromkeys((feature.name for feature in interaction.features), why)
