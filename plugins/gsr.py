"""Skin conductance: tonic and phasic parts by cvxEDA, and responses from trough to peak."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field

from affectscope.engine.features import checks, dsp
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
from affectscope.engine.recording.units import DEAP_GSR_UNIT
from affectscope.plugins.cvxeda import NotConvergedError, cvxeda

_SMOOTHING_HZ, _TONIC_HZ = 1.0, 0.05
_SKIN_US = (0.002, 100.0)
_OFF_BELOW_US = 0.02
_RISE_S = (0.45, 6.0)
# Only a knocked electrode changes conductance faster than this.
_FASTEST_US_PER_S = 10.0
# A rise begins and ends where its slope is this share of its steepest.
_FOOT = 0.1
# Two rises are two responses where the slope between them falls to this share of the lesser's.
_VALLEY = 0.6
_NOISE_TIMES = 5.0
_OFF = Verdict(Level.BAD, "Electrode off: next to no conductance; reattach the electrodes")


@dataclass(frozen=True, eq=False)
class _Responses:
    """Seconds from the window's start. A recovery that the next response cuts short is NaN."""

    onset_s: FloatArray
    amplitude: FloatArray
    rise_s: FloatArray
    recovery_s: FloatArray


class GsrProcessor(Processor):
    signal = Signal.GSR
    unit = "µS"
    working_rate_hz = 4.0
    lowest_rate_hz = 2.0
    slow = True
    flat_s = 2.5
    possible = (_OFF_BELOW_US, _SKIN_US[1])
    event_kinds = ("scr",)
    readouts = (Readout("level", "Skin conductance", 2), Readout("scr_rate", "Responses", 0))
    features = (
        Feature("level", "{unit}", "Mean of the smoothed signal"),
        Feature("level_sd", "{unit}", "SD of the smoothed signal", logarithmic=True),
        Feature("level_range", "{unit}", "Its highest less its lowest value", logarithmic=True),
        Feature("level_slope", "{unit}/min", "Its least-squares slope"),
        Feature("rising_share", "share", "Share of the time in which it rises"),
        Feature("rise_sum", "{unit}/min", "Sum of all its rises in a minute", logarithmic=True),
        Feature("tonic_mean", "{unit}", "Mean tonic level"),
        Feature("tonic_sd", "{unit}", "SD of the tonic level", logarithmic=True),
        Feature("tonic_slope", "{unit}/min", "Least-squares slope of the tonic level"),
        Feature("phasic_mean", "{unit}", "Mean of the phasic part"),
        Feature("phasic_sd", "{unit}", "SD of the phasic part", logarithmic=True),
        Feature("phasic_max", "{unit}", "Highest value of the phasic part"),
        Feature("scr_rate", "1/min", "Responses that begin in the window, per usable minute"),
        Feature("scr_magnitude", "{unit}", "Amplitude of the largest response; 0 without one"),
        Feature("scr_sum", "{unit}/min", "Summed amplitudes per usable minute; 0 without any"),
        Feature("scr_amplitude", "{unit}", "Mean rise from onset to peak", logarithmic=True),
        Feature("scr_amplitude_sd", "{unit}", "SD of the amplitudes", logarithmic=True),
        Feature("scr_latency", "s", "From the trial's or window's onset to the first response's"),
        Feature("scr_rise_time", "s", "Mean time from onset to peak"),
        Feature("scr_recovery_time", "s", "Mean time from the peak until half the rise is gone"),
    )

    threshold_us: float = Field(
        0.02, gt=0, le=10, title="Response threshold (µS)", description="The least amplitude."
    )
    threshold_share: float = Field(
        0.1,
        gt=0,
        le=1,
        title="Threshold without a unit",
        description="For a signal that is not in µS: a share of the window's larger responses.",
    )
    decomposition: Literal["cvxEDA", "filter"] = Field(
        "cvxEDA", description="The filter pair at 0.05 Hz also runs where cvxEDA fails."
    )

    def detect(self, window: Window) -> Detections:
        # DEAP's form is a resistance without its offset: responses are dips, and 1/x is nonsense.
        signal = -window.samples[0] if window.unit == DEAP_GSR_UNIT else window.samples[0]
        cleaned = dsp.lowpass(signal, window.rate_hz, _SMOOTHING_HZ)
        quality = GOOD
        if window.unit == self.unit:
            off = -_OFF_BELOW_US < dsp.quantile(signal) < _OFF_BELOW_US
            quality = _OFF if off else checks.check_range(signal, _SKIN_US, self.unit)
        onsets, peaks = _rises(cleaned)
        peaks = self._sift(onsets, peaks, signal, cleaned, window) if quality is GOOD else peaks[:0]
        events = {"scr": dsp.peak_times_s(cleaned, peaks, window.rate_hz)}
        found = Detections(events, {"cleaned": cleaned}, quality, derived={"onsets": onsets})
        if window.events_only:
            return found
        tonic, phasic, method = self._decompose(signal, cleaned, window)
        error = np.sqrt(((signal - tonic - phasic) ** 2).mean()) if np.ptp(signal) else 0.0
        return replace(
            found,
            traces={"cleaned": cleaned, "tonic": tonic, "phasic": phasic},
            method=method,
            diagnostics={"reconstruction_error": float(error / signal.std()) if error else 0.0},
        )

    def measure(self, window: Window, found: Detections) -> Features:
        level, tonic, phasic = (
            window.kept(found.traces[n]) for n in ("cleaned", "tonic", "phasic")
        )
        minutes = window.kept(np.arange(window.samples.shape[1]) / window.rate_hz / 60)
        change = window.kept(np.gradient(found.traces["cleaned"])) * window.rate_hz * 60
        return {
            "level": level.mean(),
            "level_sd": level.std(),
            "level_range": np.ptp(level),
            "level_slope": dsp.slope(minutes, level),
            "rising_share": (change > 0).mean(),
            "rise_sum": np.maximum(change, 0).mean(),
            "tonic_mean": tonic.mean(),
            "tonic_sd": tonic.std(),
            "tonic_slope": dsp.slope(minutes, tonic),
            "phasic_mean": phasic.mean(),
            "phasic_sd": phasic.std(),
            "phasic_max": phasic.max(),
        } | _response_features(window, _responses(window, found))

    def describe_events(
        self, window: Window, found: Detections, kind: str
    ) -> Mapping[str, FloatArray]:
        each = _responses(window, found)
        return {"amplitude": each.amplitude, "rise_s": each.rise_s, "recovery_s": each.recovery_s}

    def _decompose(
        self, signal: FloatArray, cleaned: FloatArray, window: Window
    ) -> tuple[FloatArray, FloatArray, str]:
        if self.decomposition == "cvxEDA":
            try:
                return *cvxeda(signal, window.rate_hz, window.source_rate_hz), "cvxEDA"
            except NotConvergedError:
                pass
        tonic = dsp.lowpass(cleaned, window.rate_hz, _TONIC_HZ)
        return tonic, cleaned - tonic, "filter"

    def _sift(
        self,
        onsets: IndexArray,
        peaks: IndexArray,
        signal: FloatArray,
        cleaned: FloatArray,
        window: Window,
    ) -> IndexArray:
        """The peaks of those rises that are responses."""
        rise_s = (peaks - onsets) / window.rate_hz
        plausible = (rise_s >= _RISE_S[0]) & (rise_s <= _RISE_S[1])
        valid = window.valid[0].copy()
        if window.unit == self.unit:
            valid[1:] &= np.abs(signal[1:] - signal[:-1]) * window.rate_hz < _FASTEST_US_PER_S
        plausible &= dsp.unbroken(valid, np.maximum(onsets - 1, 0), peaks + 1)
        if not plausible.any():
            return peaks[plausible]
        onsets, peaks = onsets[plausible], peaks[plausible]
        amplitudes = cleaned[peaks] - cleaned[onsets]
        noise = 1.5 * dsp.quantile(np.abs(signal - cleaned)[window.valid[0]])
        clear = amplitudes > _NOISE_TIMES * noise
        # The smoothing rings around a step, where the signal itself does not rise.
        clear &= signal[peaks] - signal[onsets] > amplitudes / 2
        if window.unit == self.unit or not clear.any():
            return peaks[clear & (amplitudes >= self.threshold_us)]
        # The second largest sets the scale, so that one artefact does not hide the rest.
        larger = np.sort(amplitudes[clear])[::-1]
        scale = larger[min(max(1, len(larger) // 10), len(larger) - 1)]
        clear &= amplitudes >= self.threshold_share * scale
        return peaks[np.flatnonzero(clear)]


def _rises(cleaned: FloatArray) -> tuple[IndexArray, IndexArray]:
    """The first and last sample of each rise. One that the window cuts off is not listed."""
    change = cleaned[1:] - cleaned[:-1]
    slopes, rises = change.tolist(), []
    for first, stop in zip(*(edge.tolist() for edge in dsp.runs(change > 0)), strict=True):
        steepest = valley = first
        for index in range(first + 1, stop):
            if (
                slopes[valley] < _VALLEY * slopes[index]
                and slopes[valley] < _VALLEY * slopes[steepest]
            ):
                rises.append(_trimmed(slopes, first, steepest, valley))
                first, steepest, valley = valley, index, index
            elif slopes[index] > slopes[steepest]:
                steepest = valley = index
            elif slopes[index] < slopes[valley]:
                valley = index
        rises.append(_trimmed(slopes, first, steepest, stop))
    whole = [rise for rise in rises if rise[0] > 0 and rise[1] < len(slopes)]
    onsets, peaks = np.array(whole, dtype=np.intp).reshape(-1, 2).T
    return onsets, peaks


def _trimmed(slopes: list[float], first: int, steepest: int, stop: int) -> tuple[int, int]:
    """Without the slow drift that may come before and after a response."""
    foot = _FOOT * slopes[steepest]
    onset, peak = steepest, steepest + 1
    while onset > first and slopes[onset - 1] > foot:
        onset -= 1
    while peak < stop and slopes[peak] > foot / 4:
        peak += 1
    return onset, peak


def _responses(window: Window, found: Detections) -> _Responses:
    """Describe the response at each peak, whether we found it or a user placed it."""
    cleaned, peaks_s = found.traces["cleaned"], found.events["scr"]
    peaks, starts = window.index_of(peaks_s), found.derived["onsets"]
    earliest = np.maximum(peaks - round(_RISE_S[1] * window.rate_hz), 0)
    onsets = np.maximum(np.append(0, starts)[np.searchsorted(starts, peaks)], earliest)
    amplitude = cleaned[peaks] - cleaned[onsets]
    halves, stops = cleaned[peaks] - amplitude / 2, [*onsets[1:].tolist(), len(cleaned)]
    recovered = np.full(len(peaks), np.nan)
    for place, (peak, half, stop) in enumerate(zip(peaks.tolist(), halves, stops, strict=False)):
        below = cleaned[peak : stop + 1] <= half
        at = peak + int(below.argmax()) if len(below) else peak
        if at > peak and window.valid[0, peak : at + 1].all():
            recovered[place] = at - (half - cleaned[at]) / (cleaned[at - 1] - cleaned[at])
    onset_s = onsets / window.rate_hz
    return _Responses(onset_s, amplitude, peaks_s - onset_s, recovered / window.rate_hz - peaks_s)


def _response_features(window: Window, responses: _Responses) -> Features:
    inside = window.holds(responses.onset_s)
    amplitudes, minutes = responses.amplitude[inside], window.usable_s / 60
    features: Features = {
        "scr_rate": len(amplitudes) / minutes,
        "scr_magnitude": amplitudes.max(initial=0.0),
        "scr_sum": amplitudes.sum() / minutes,
    }
    if not len(amplitudes):
        shape = ("amplitude", "amplitude_sd", "latency", "rise_time", "recovery_time")
        return features | {f"scr_{name}": Missing("No response") for name in shape}
    recoveries = responses.recovery_s[inside & np.isfinite(responses.recovery_s)]
    return features | {
        "scr_amplitude": amplitudes.mean(),
        "scr_amplitude_sd": amplitudes.std(ddof=1)
        if len(amplitudes) > 1
        else Missing("One response"),
        "scr_latency": responses.onset_s[inside][0] - window.onset_s,
        "scr_rise_time": responses.rise_s[inside].mean(),
        "scr_recovery_time": recoveries.mean() if len(recoveries) else Missing("None recovered"),
    }
