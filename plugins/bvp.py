"""The blood volume pulse: beats from its steep upstrokes, judged by how alike they look."""

import numpy as np

from affectscope.engine.features import dsp
from affectscope.engine.features.contract import (
    GOOD,
    Detections,
    Feature,
    Features,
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
_SURE, _FAINT = 0.45, 0.1
_ALIKE = 0.85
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
        slope = np.diff(cleaned)
        feet, peaks = dsp.runs(slope > 0)
        none = Detections({"beat": np.empty(0)}, {"cleaned": cleaned}, _NO_PULSE)
        if len(feet) < 2:
            return none
        sizes = np.sqrt(np.maximum.reduceat(slope, feet) * (cleaned[peaks] - cleaned[feet]))
        whole = (peaks < len(slope)) & dsp.unbroken(window.valid[0], feet, peaks) & (sizes > 0)
        if np.count_nonzero(whole) < 2:
            return none
        feet, peaks = feet[whole], peaks[whole]
        strength = relative_strength(peaks, sizes[whole], window)
        beats = peaks[pick_beats(peaks / rate_hz, strength, _SURE, _FAINT, _REFRACTORY_S)]
        if len(beats) < 2:
            return none
        period = min(dsp.quantile(np.diff(beats)), 1.5 * rate_hz)
        alike = likeness(dsp.around(cleaned, beats, round(0.4 * period), round(0.5 * period)))
        share = float((alike >= _ALIKE).mean())
        if share < 0.2:
            return none
        return Detections(
            events={"beat": dsp.peak_times_s(cleaned, beats, rate_hz)},
            traces={"cleaned": cleaned},
            quality=_NOISY if share < 0.7 else GOOD,
            valid=trusted_samples(window, beats, alike >= _ALIKE),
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
        amplitudes = cleaned[peaks] - cleaned[feet]
        rises_s = beats_s[kept] - dsp.peak_times_s(-cleaned, feet, window.rate_hz)
        return features | {
            "pulse_amplitude": np.median(amplitudes),
            "pulse_amplitude_cv": amplitudes.std(ddof=1) / amplitudes.mean(),
            "pulse_rise_time": 1000 * rises_s.mean(),
        }


def _upside_down(cleaned: FloatArray, window: Window) -> bool:
    """A pulse rises faster than it falls. Sensors that give raw light have it the other way up."""
    length = round(1.5 * window.rate_hz)
    slope = np.diff(cleaned) * window.valid[0, 1:]
    blocks = slope[: len(slope) // length * length].reshape(-1, length)
    rising, falling = blocks.max(axis=1), -blocks.min(axis=1)
    return bool(np.count_nonzero(falling > 1.2 * rising) > 2 * np.count_nonzero(rising > falling))
