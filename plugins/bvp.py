"""The blood volume pulse: beats from its steep upstrokes, judged by how alike they look."""

import numpy as np

from affectscope.engine.features import dsp
from affectscope.engine.features.contract import (
    GOOD,
    BoolArray,
    Detections,
    Feature,
    Features,
    IndexArray,
    Level,
    Missing,
    Verdict,
    Window,
)
from affectscope.engine.recording import FloatArray, Signal
from affectscope.plugins.cardiac import (
    CARDIAC_FEATURES,
    CardiacProcessor,
    likeness,
    pick_beats,
    relative_strength,
    trusted_samples,
)

_BAND_HZ = (0.5, 8.0)
_REFRACTORY_S, _UPSTROKE_S = 0.28, 0.35
_SURE = 0.06
_ALIKE, _STEADY, _LEAST_SHARE = 0.8, 0.25, 0.12
_NO_PULSE = Verdict(Level.BAD, "No pulse: check that the sensor sits snugly on warm, still skin")
_NOISY = Verdict(Level.WARNING, "Noisy pulse: ask the person to keep the hand still")
_PULSE_FEATURES = (
    Feature("pulse_amplitude", "{unit}", "Median rise from foot to peak", logarithmic=True),
    Feature("pulse_amplitude_cv", "ratio", "SD of the pulse amplitudes over their mean"),
    Feature("pulse_rise_time", "ms", "Mean time from foot to peak"),
)


class BvpProcessor(CardiacProcessor):
    signal = Signal.BVP
    working_rate_hz = 64.0
    lowest_rate_hz = 15.0
    features = (*CARDIAC_FEATURES, *_PULSE_FEATURES)

    def detect(self, window: Window) -> Detections:
        rate_hz = window.rate_hz
        cleaned = dsp.bandpass(window.samples[0], rate_hz, *_BAND_HZ)
        if _upside_down(cleaned, window):
            cleaned = -cleaned
        upstrokes, peaks, sizes = _upstrokes(cleaned, window)
        none = Detections({"beat": np.empty(0)}, {"cleaned": cleaned}, _NO_PULSE)
        if len(peaks) < 2:
            return none
        strength = relative_strength(peaks, sizes, window)
        picked = pick_beats(upstrokes / rate_hz, strength, _SURE, _REFRACTORY_S)
        if len(picked) < 2:
            return none
        # A rounded peak wanders, so each beat is its upstroke plus the usual time to the peak.
        places = upstrokes[picked] + dsp.quantile((peaks - upstrokes)[picked])
        places = np.minimum(places, len(cleaned) - 1)
        beats = np.rint(places).astype(np.intp)
        period = min(dsp.quantile(np.diff(places)), 1.5 * rate_hz)
        alike = likeness(dsp.around(cleaned, beats, round(0.5 * period), round(0.4 * period)))
        trusted = _in_steady_runs(places, alike >= _ALIKE)
        share = float(trusted.mean())
        if share < _LEAST_SHARE:
            return none
        return Detections(
            events={"beat": places / rate_hz},
            traces={"cleaned": cleaned},
            quality=_NOISY if share < 0.7 else GOOD,
            valid=None if window.events_only else trusted_samples(window, beats, trusted),
            method="bvp",
        )

    def measure(self, window: Window, found: Detections) -> Features:
        beats_s, cleaned = found.events["beat"], found.traces["cleaned"]
        reach = round(_UPSTROKE_S * window.rate_hz)
        peaks = window.index_of(beats_s)
        kept = window.holds(beats_s) & (peaks >= reach)
        if found.valid is not None:
            kept &= found.valid[0, peaks]
        features = super().measure(window, found)
        if np.count_nonzero(kept) < 2:
            few = Missing("Needs two clean pulses")
            return features | {feature.name: few for feature in _PULSE_FEATURES}
        peaks = peaks[kept]
        feet = peaks - reach + np.argmin(dsp.around(cleaned, peaks, reach, 0), axis=1)
        peaks = feet + np.argmax(dsp.around(cleaned, feet, 0, reach + reach // 3), axis=1)
        amplitudes = cleaned[peaks] - cleaned[feet]
        rises_s = dsp.peak_times_s(cleaned, peaks, window.rate_hz) - dsp.peak_times_s(
            cleaned, feet, window.rate_hz, -1
        )
        return features | {
            "pulse_amplitude": np.median(amplitudes),
            "pulse_amplitude_cv": amplitudes.std(ddof=1) / amplitudes.mean(),
            "pulse_rise_time": 1000 * rises_s.mean(),
        }


def _in_steady_runs(places: FloatArray, alike: BoolArray) -> BoolArray:
    """Noise also has waves that look alike, but seldom four in a row at a steady pace."""
    if len(places) < 4:
        return alike
    steady = np.abs(np.diff(np.log(np.maximum(np.diff(places), 1)))) < _STEADY
    opens_run = steady[1:] & steady[:-1] & alike[:-3] & alike[1:-2] & alike[2:-1] & alike[3:]
    # An irregular heart has no such runs, but its beats are nearly all alike.
    in_run: BoolArray = np.convolve(opens_run, np.ones(4)) > 0
    return alike if alike.mean() > 0.8 else in_run


def _upstrokes(cleaned: FloatArray, window: Window) -> tuple[FloatArray, IndexArray, FloatArray]:
    """For each whole rise: the middle of its steep part, in samples; its peak; and its size."""
    slope = cleaned[1:] - cleaned[:-1]
    rising = slope > 0
    slope *= rising
    feet, peaks = dsp.runs(rising)
    if not len(feet):
        return np.empty(0), peaks, np.empty(0)
    steepest = np.maximum.reduceat(slope, feet)
    weights = slope / steepest.max()
    weights *= weights * weights
    weights += 1e-200 * rising
    moments = np.add.reduceat(weights * np.arange(0.5, len(slope)), feet)
    middles = moments / np.add.reduceat(weights, feet)
    sizes = np.sqrt(steepest * (cleaned[peaks] - cleaned[feet]))
    whole = (
        (feet > 0) & (peaks < len(slope)) & dsp.unbroken(window.valid[0], feet, peaks) & (sizes > 0)
    )
    return middles[whole], peaks[whole], sizes[whole]


def _upside_down(cleaned: FloatArray, window: Window) -> bool:
    """A pulse rises faster than it falls. Sensors that give raw light have it the other way up."""
    length = round(1.5 * window.rate_hz)
    slope = np.diff(cleaned) * window.valid[0, 1:]
    blocks = slope[: len(slope) // length * length].reshape(-1, length)
    rising, falling = blocks.max(axis=1), -blocks.min(axis=1)
    return bool(np.count_nonzero(falling > 1.2 * rising) > 2 * np.count_nonzero(rising > falling))
