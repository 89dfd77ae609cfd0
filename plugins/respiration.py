"""Breathing: each breath is a peak that stands out against the depth of those around it."""

import numpy as np
from pydantic import Field

from affectscope.engine.features import dsp
from affectscope.engine.features.contract import (
    GOOD,
    Detections,
    Feature,
    Features,
    IndexArray,
    Level,
    Missing,
    Processor,
    Readout,
    Verdict,
    Window,
)
from affectscope.engine.recording import FloatArray, Signal

_BAND_HZ = (0.03, 1.0)
_TIMING_HZ, _TIMING_REACH_S = 2.0, 0.25
_LONGEST_S = 20.0
_NO_BREATHING = Verdict(Level.BAD, "No breathing, only noise: check that the belt is on and snug")


class RespirationProcessor(Processor):
    signal = Signal.RESPIRATION
    working_rate_hz = 16.0
    lowest_rate_hz = 2.0
    flat_s = 8.0
    event_kinds = ("breath",)
    readouts = (Readout("rate", "Breathing", 0),)
    features = (
        Feature("rate", "1/min", "60 s over the mean time between breaths"),
        Feature("interval_sd", "s", "SD of the times between breaths", logarithmic=True),
        Feature("interval_rmssd", "s", "RMS of their successive differences", logarithmic=True),
        Feature("interval_cv", "ratio", "Their SD over their mean", logarithmic=True),
        Feature("depth", "{unit}", "Mean rise from trough to peak", logarithmic=True),
        Feature("depth_cv", "ratio", "SD of the depths over their mean", logarithmic=True),
        Feature("ventilation", "{unit}/min", "Mean depth times rate", logarithmic=True),
        Feature("inspiration_time", "s", "Mean time from trough to peak"),
        Feature("expiration_time", "s", "Mean time from peak to trough, with any pause"),
        Feature("inspiration_ratio", "share", "Inspiration time over the whole breath's"),
        Feature("sd", "{unit}", "SD of the filtered signal", logarithmic=True),
    )

    min_depth: float = Field(
        0.3,
        gt=0,
        lt=1,
        title="Least depth",
        description="A breath is at least this share as deep as those around it.",
    )

    def detect(self, window: Window) -> Detections:
        signal = window.samples[0]
        cleaned = dsp.bandpass(signal, window.rate_hz, *_BAND_HZ)
        jitter = dsp.quantile(np.abs(np.diff(signal - cleaned, 2))[window.valid[0, 1:-1]])
        if jitter > 2 * window.kept(cleaned).std():
            return Detections({"breath": np.empty(0)}, {"cleaned": cleaned}, _NO_BREATHING)
        peaks = self._find_peaks(cleaned, window)
        breaths_s = dsp.peak_times_s(cleaned, peaks, window.rate_hz)
        return Detections({"breath": breaths_s}, {"cleaned": cleaned}, GOOD)

    def measure(self, window: Window, found: Detections) -> Features:
        cleaned, breaths_s = found.traces["cleaned"], found.events["breath"]
        peaks, intervals_s = window.index_of(breaths_s), np.diff(breaths_s)
        whole = dsp.unbroken(window.valid[0], peaks[:-1], peaks[1:]) & (intervals_s < _LONGEST_S)
        whole &= (breaths_s[1:] >= window.span_s[0]) & (breaths_s[:-1] < window.span_s[1])
        few = Missing("Too few whole breaths in the window")
        features: Features = {feature.name: few for feature in self.features}
        features["sd"] = window.kept(cleaned).std()
        if not whole.any():
            return features
        starts, stops, lengths_s = peaks[:-1][whole], peaks[1:][whole], intervals_s[whole]
        # The detector's filter evens out their two halves, so a wider one times them.
        sharp = dsp.bandpass(window.samples[0], window.rate_hz, _BAND_HZ[0], _TIMING_HZ)
        reach = round(_TIMING_REACH_S * window.rate_hz)
        tops = stops - reach + np.argmax(dsp.around(sharp, stops, reach, reach), axis=1)
        tops = np.clip(tops, starts, len(sharp) - 1)
        troughs = np.array(
            [a + np.argmin(sharp[a : b + 1]) for a, b in zip(starts, tops, strict=True)]
        )
        depths = sharp[tops] - sharp[troughs]
        inspiration_s = dsp.peak_times_s(sharp, tops, window.rate_hz) - dsp.peak_times_s(
            sharp, troughs, window.rate_hz, -1
        )
        features |= {
            "rate": 60 / lengths_s.mean(),
            "depth": depths.mean(),
            "ventilation": depths.mean() * 60 / lengths_s.mean(),
            "inspiration_time": inspiration_s.mean(),
            "expiration_time": (lengths_s - inspiration_s).mean(),
            "inspiration_ratio": inspiration_s.sum() / lengths_s.sum(),
        }
        differences_s = np.diff(intervals_s)[whole[1:] & whole[:-1]]
        if len(differences_s) < 2:
            return features
        return features | {
            "interval_sd": lengths_s.std(ddof=1),
            "interval_rmssd": np.sqrt((differences_s**2).mean()),
            "interval_cv": lengths_s.std(ddof=1) / lengths_s.mean(),
            "depth_cv": depths.std(ddof=1) / depths.mean(),
        }

    def _find_peaks(self, cleaned: FloatArray, window: Window) -> IndexArray:
        """Follow the turning points, and count a turn once the signal has come back far enough."""
        turns = np.sort(np.concatenate([dsp.local_maxima(cleaned), dsp.local_maxima(-cleaned)]))
        turns = np.concatenate(([0], turns, [len(cleaned) - 1]))
        least = (self.min_depth * _usual_depth(cleaned, window, turns)).tolist()
        values = cleaned[turns].tolist()
        peaks: list[int] = []
        high = low = 0
        rising = None
        for place, value in enumerate(values):
            high = place if value > values[high] else high
            low = place if value < values[low] else low
            if rising is not False and values[high] - value > least[high]:
                peaks += [high] if rising else []
                rising, low = False, place
            elif rising is not True and value - values[low] > least[low]:
                rising, high = True, place
        # The window may end before the last breath is out.
        if rising and values[high] - values[-1] > least[high] / 3:
            peaks.append(high)
        return turns[peaks]


def _usual_depth(cleaned: FloatArray, window: Window, at: IndexArray) -> FloatArray:
    """The median over half a minute of the range within 5 s, which a sigh does not move."""
    swing = dsp.moving_max(cleaned, window.rate_hz, 5.0) + dsp.moving_max(
        -cleaned, window.rate_hz, 5.0
    )
    seconds = np.arange(0, len(cleaned), round(window.rate_hz))
    seconds = seconds[window.valid[0, seconds]] if window.valid[0, seconds].any() else seconds
    usual = np.maximum(dsp.moving_quantile(swing[seconds], 31), 0.3 * dsp.quantile(swing[seconds]))
    depth: FloatArray = np.interp(at, seconds, usual)
    return depth
