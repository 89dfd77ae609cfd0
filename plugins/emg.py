"""Muscle activity: a rectified and smoothed envelope, its bursts, and the spectrum."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field

from affectscope.engine.features import checks, dsp
from affectscope.engine.features.contract import (
    GOOD,
    ChannelUse,
    Detections,
    Feature,
    Features,
    IndexArray,
    Missing,
    Processor,
    Readout,
    Window,
    site_name,
)
from affectscope.engine.recording import Channel, FloatArray, Signal

_MUSCLES = {"zygomaticus": ("zyg", "zemg"), "trapezius": ("trap", "temg"), "corrugator": ("corr",)}
_LOWPASS_HZ = 450.0
_MUSCLE_UV = (0.02, 10_000.0)
_REST_QUANTILE = 0.2
_SHORTEST_BURST_S, _SHORTEST_PAUSE_S = 0.1, 0.2
_BURST_MEAN_S, _ONSET_SHARE = 0.2, 0.1
_SEGMENT_S = 0.5
_TONE_HZ, _TONE_S, _MOST_TONE = 16.0, 4.0, 2.5


def _feature(name: str, unit: str, definition: str, log: bool = False) -> Feature:
    return Feature(name, unit, definition, "channel", log)


class EmgProcessor(Processor):
    signal = Signal.EMG
    unit = "µV"
    working_rate_hz = 2048.0
    lowest_rate_hz = 90.0
    shortest_s = 1.0
    flat_s = 1.0
    single_precision = True
    channel_use = ChannelUse.EACH
    event_kinds = ("burst",)
    readouts = (Readout("envelope_mean", "Muscle"),)
    features = (
        _feature("rms", "{unit}", "Root mean square of the filtered signal", True),
        _feature("kurtosis", "ratio", "Its fourth standardised moment, less 3"),
        _feature("envelope_mean", "{unit}", "Mean of the envelope", True),
        _feature("envelope_sd", "{unit}", "SD of the envelope", True),
        _feature("envelope_max", "{unit}", "Highest value of the envelope", True),
        _feature("envelope_rest", "{unit}", "The resting level: its 20th percentile", True),
        _feature("envelope_slope", "{unit}/min", "Its least-squares slope"),
        _feature("gradient_mean", "{unit}/s", "Mean size of the envelope's gradient", True),
        _feature("gradient_max", "{unit}/s", "The envelope's fastest rise", True),
        _feature("burst_rate", "1/min", "Bursts that begin in the window, per usable minute"),
        _feature("active_share", "share", "Share of the usable time spent in bursts"),
        _feature("burst_duration", "s", "Mean length of a burst", True),
        _feature("burst_amplitude", "{unit}", "Mean of the bursts' highest envelope values", True),
        _feature("mean_frequency", "Hz", "Power-weighted mean frequency"),
        _feature("median_frequency", "Hz", "Frequency below which half of the power lies"),
        _feature("spectral_entropy", "share", "Shannon entropy of the spectrum over its maximum"),
    )

    highpass_hz: float = Field(20.0, ge=1, le=40, title="High-pass (Hz)")
    envelope_hz: float = Field(3.0, ge=0.5, le=20, title="Envelope smoothing (Hz)")
    burst_ratio: float = Field(
        3.0, ge=1.2, title="Burst threshold", description="In multiples of the muscle's tone."
    )

    def sites(self, channels: Sequence[Channel]) -> Mapping[str, Sequence[str]]:
        return {"channel": [_muscle(channel.label) for channel in channels]}

    def detect(self, window: Window) -> Detections:
        rate_hz = window.rate_hz
        cleaned = dsp.bandpass(
            window.samples[0], rate_hz, self.highpass_hz, _LOWPASS_HZ, notch_hz=window.mains_hz
        )
        rectified = np.abs(cleaned)
        envelope = np.maximum(dsp.bandpass(rectified, rate_hz, None, self.envelope_hz), 0)
        quality = GOOD
        if window.unit == self.unit:
            quality = checks.check_range(envelope[window.valid[0]], _MUSCLE_UV, self.unit)
        # A plain mean does not ring, as the envelope's filter does before a sharp burst.
        size = dsp.moving_mean(rectified, rate_hz, _BURST_MEAN_S)
        tone = _tone(size, window)
        starts, stops = self._active(size, tone, window)
        strong = np.flatnonzero((size > self.burst_ratio * tone) & window.valid[0])
        bursts = np.searchsorted(strong, starts) < np.searchsorted(strong, stops)
        bursts &= stops - starts >= _SHORTEST_BURST_S * rate_hz
        traces = {"cleaned": cleaned, "envelope": envelope}
        # Filters ring ahead of a very large burst, so its onset is where it has truly begun.
        onsets = [
            start + np.argmax(size[start:stop] > _ONSET_SHARE * size[start:stop].max())
            for start, stop in zip(starts[bursts], stops[bursts], strict=True)
        ]
        events = {"burst": np.array(onsets) / rate_hz}
        return Detections(events, traces, quality, derived={"ends": stops})

    def measure(self, window: Window, found: Detections) -> Features:
        rate_hz, whole = window.rate_hz, found.traces["envelope"]
        squares = np.square(window.kept(found.traces["cleaned"]), dtype=float)
        envelope, gradient = window.kept(whole), window.kept(np.gradient(whole)) * rate_hz
        features: Features = {
            "rms": np.sqrt(squares.mean()),
            "kurtosis": (squares * squares).mean() / squares.mean() ** 2 - 3,
            "envelope_mean": envelope.mean(),
            "envelope_sd": envelope.std(),
            "envelope_max": envelope.max(),
            "envelope_rest": dsp.quantile(envelope, _REST_QUANTILE),
            "envelope_slope": dsp.slope(
                window.kept(np.arange(len(whole)) / (60 * rate_hz)), envelope
            ),
            "gradient_mean": np.abs(gradient).mean(),
            "gradient_max": gradient.max(),
        }
        return features | self._burst_features(window, found) | self._spectrum(window, found)

    def describe_events(
        self, window: Window, found: Detections, kind: str
    ) -> Mapping[str, FloatArray]:
        """A burst lasts until the activity in which it lies ends, or the next burst begins."""
        envelope, onsets = found.traces["envelope"], window.index_of(found.events["burst"])
        ends = np.append(found.derived["ends"], len(envelope))
        stops = ends[np.searchsorted(ends, onsets, "right")]
        stops = np.maximum(np.minimum(stops, np.append(onsets[1:], len(envelope))), onsets + 1)
        peaks = [envelope[onset:stop].max() for onset, stop in zip(onsets, stops, strict=True)]
        return {"amplitude": np.array(peaks), "duration_s": (stops - onsets) / window.rate_hz}

    def _active(
        self, envelope: FloatArray, tone: FloatArray, window: Window
    ) -> tuple[IndexArray, IndexArray]:
        """Where the envelope is most of the way to the threshold, with brief pauses closed."""
        limit = (0.4 + 0.6 * self.burst_ratio) * tone
        starts, stops = dsp.runs((envelope > limit) & window.valid[0])
        apart = np.flatnonzero(starts[1:] - stops[:-1] >= _SHORTEST_PAUSE_S * window.rate_hz)
        return np.append(starts[:1], starts[apart + 1]), np.append(stops[apart], stops[-1:])

    def _burst_features(self, window: Window, found: Detections) -> Features:
        onsets_s, bursts = found.events["burst"], self.describe_events(window, found, "burst")
        inside = window.holds(onsets_s)
        active_s = np.clip(onsets_s + bursts["duration_s"], *window.span_s) - np.clip(
            onsets_s, *window.span_s
        )
        none = Missing("No burst")
        return {
            "burst_rate": 60 * np.count_nonzero(inside) / window.usable_s,
            "active_share": min(1.0, active_s.sum() / window.usable_s),
            "burst_duration": bursts["duration_s"][inside].mean() if inside.any() else none,
            "burst_amplitude": bursts["amplitude"][inside].mean() if inside.any() else none,
        }

    def _spectrum(self, window: Window, found: Detections) -> Features:
        cleaned = found.traces["cleaned"][window.span]
        length = min(round(_SEGMENT_S * window.rate_hz), len(cleaned))
        hertz = np.fft.rfftfreq(length, 1 / window.rate_hz)
        band = (hertz >= self.highpass_hz) & (hertz <= _LOWPASS_HZ)
        power = (np.abs(dsp.fourier(dsp.segments(cleaned, length), window.rate_hz)) ** 2).sum(
            axis=0
        )
        shares = power[band].astype(float) + 1e-60
        shares /= shares.sum()
        return {
            "mean_frequency": shares @ hertz[band],
            "median_frequency": dsp.frequency_below(hertz[band], shares[None], 0.5)[0],
            "spectral_entropy": -(shares @ np.log(shares)) / np.log(len(shares)),
        }


def _tone(envelope: FloatArray, window: Window) -> FloatArray:
    """The level that the muscle holds for seconds. A strong, long contraction is not tone."""
    step = round(window.rate_hz / _TONE_HZ)
    rest = dsp.quantile(envelope[window.valid[0]], _REST_QUANTILE)
    steady = dsp.moving_mean(envelope[::step], _TONE_HZ, 0.5)
    held = dsp.moving_max(-dsp.moving_max(-steady, _TONE_HZ, _TONE_S), _TONE_HZ, _TONE_S)
    return np.repeat(np.clip(held, rest, _MOST_TONE * rest), step)[: len(envelope)]


def _muscle(label: str) -> str:
    """The muscles of emotion research get one name, however a file spells them."""
    known = (name for name, hints in _MUSCLES.items() if any(h in label.lower() for h in hints))
    return next(known, site_name(label))
