"""EOG: blinks, which are brief peaks that come back, and eye movements, which are steps."""

import re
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

_BAND_HZ = (0.1, 12.0)
_REACH_S = 0.3
_WIDTH_S = (0.05, 0.45)
_EYE_SD_UV = (0.2, 20_000.0)
_MOVEMENT_SD = 6.0
_DIRECTIONS = {
    "vertical": re.compile(r"vert|v[\W_]*eog|eog[\W_]*v", re.IGNORECASE),
    "horizontal": re.compile(r"hori|h[\W_]*eog|eog[\W_]*h", re.IGNORECASE),
}
_BLINK_FEATURES = ("blink_rate", "blink_amplitude", "blink_duration", "blink_interval_cv")


def _feature(name: str, unit: str, definition: str, log: bool = False) -> Feature:
    return Feature(name, unit, definition, "channel", log)


class EogProcessor(Processor):
    signal = Signal.EOG
    unit = "µV"
    working_rate_hz = 64.0
    lowest_rate_hz = 25.0
    shortest_s = 1.0
    channel_use = ChannelUse.EACH
    event_kinds = ("blink",)
    readouts = (Readout("blink_rate", "Blinks", 0, without=("horizontal",)),)
    features = (
        _feature("blink_rate", "1/min", "Blinks per usable minute"),
        _feature("blink_amplitude", "{unit}", "Mean height of a blink", True),
        _feature("blink_duration", "s", "Mean width of a blink at half its height"),
        _feature("blink_interval_cv", "ratio", "SD of the times between blinks over their mean"),
        _feature("movement_rate", "1/min", "Fast eye movements, blinks apart, per usable minute"),
        _feature("speed_mean", "{unit}/s", "Mean size of the gradient, blinks apart", True),
        _feature("speed_max", "{unit}/s", "Its largest size, blinks apart", True),
        _feature("sd", "{unit}", "SD of the filtered signal", True),
        _feature("range", "{unit}", "Its highest less its lowest value", True),
    )

    blink_uv: float = Field(40.0, gt=0, title="Least blink (µV)")
    blink_sd: float = Field(
        6.0, ge=2, title="Least blink (SD)", description="In SDs of the signal between blinks."
    )

    def sites(self, channels: Sequence[Channel]) -> Mapping[str, Sequence[str]]:
        return {"channel": [_direction(channel.label) for channel in channels]}

    def detect(self, window: Window) -> Detections:
        cleaned = dsp.bandpass(window.samples[0], window.rate_hz, *_BAND_HZ)
        spread, quality = float(cleaned[window.valid[0]].std()), GOOD
        if window.unit == self.unit and not _EYE_SD_UV[0] < spread < _EYE_SD_UV[1]:
            quality = checks.implausible(f"{spread:.3g} µV")
        if _direction(window.channels[0].label) == "horizontal":
            return Detections(traces={"cleaned": cleaned}, quality=quality)
        # Which way blinks point depends on how the leads were plugged in.
        (up, up_score), (down, down_score) = (self._blinks(s * cleaned, window) for s in (1, -1))
        sign, peaks = (-1, down) if down_score > up_score else (1, up)
        blinks_s = dsp.peak_times_s(cleaned, peaks, window.rate_hz, sign)
        return Detections({"blink": blinks_s}, {"cleaned": cleaned}, quality)

    def measure(self, window: Window, found: Detections) -> Features:
        cleaned, blinks_s = found.traces["cleaned"], found.events.get("blink", np.empty(0))
        blinking = np.zeros(len(cleaned), dtype=bool)
        blinking[window.index_of(blinks_s)] = True
        open_eyes = window.kept(~dsp.widen(blinking, window.rate_hz, _REACH_S)).astype(bool)
        speed = window.kept(np.abs(np.gradient(cleaned)) * window.rate_hz)
        fast = dsp.widen(
            open_eyes & (speed > _MOVEMENT_SD * 1.5 * dsp.quantile(speed)), window.rate_hz, 0.05
        )
        kept, shut = window.kept(cleaned), Missing("Blinks throughout")
        return self._blink_features(window, found) | {
            "movement_rate": 60 * len(dsp.runs(fast)[0]) / window.usable_s,
            "speed_mean": speed[open_eyes].mean() if open_eyes.any() else shut,
            "speed_max": speed[open_eyes].max() if open_eyes.any() else shut,
            "sd": kept.std(),
            "range": np.ptp(kept),
        }

    def describe_events(
        self, window: Window, found: Detections, kind: str
    ) -> Mapping[str, FloatArray]:
        cleaned, peaks = found.traces["cleaned"], window.index_of(found.events["blink"])
        up, down = (_shapes(sign * cleaned, peaks, window.rate_hz) for sign in (1, -1))
        heights, widths_s, _ = down if down[0].sum() > up[0].sum() else up
        return {"amplitude": heights, "duration_s": widths_s}

    def _blinks(self, upright: FloatArray, window: Window) -> tuple[IndexArray, float]:
        """The peaks that look like blinks, and a score in which one huge artefact counts little."""
        rate_hz, peaks = window.rate_hz, dsp.local_maxima(upright)
        peaks = peaks[upright[peaks] >= dsp.moving_max(upright, rate_hz, _REACH_S)[peaks]]
        lag = round(0.1 * rate_hz)
        change = np.abs(upright[lag:] - upright[:-lag])[window.valid[0, lag:]]
        # The median change in 0.1 s is about one SD of the background.
        least = self.blink_sd * dsp.quantile(change) + 1e-30
        least = max(least, self.blink_uv) if window.unit == self.unit else least
        lowest = -dsp.moving_max(-upright, rate_hz, 2 * _REACH_S)[peaks]
        peaks = peaks[upright[peaks] - lowest > least]
        if not len(peaks):
            return peaks, 0.0
        heights, widths_s, balance = _shapes(upright, peaks, rate_hz)
        blinks = (heights > least) & (balance > 0.4) & window.valid[0, peaks]
        blinks &= (widths_s > _WIDTH_S[0]) & (widths_s < _WIDTH_S[1])
        if np.count_nonzero(blinks) > 2:
            blinks &= heights > 0.25 * np.sort(heights[blinks])[-max(2, int(blinks.sum()) // 4)]
        return peaks[blinks], float(np.log1p(heights[blinks] / least).sum())

    def _blink_features(self, window: Window, found: Detections) -> Features:
        if "blink" not in found.events:
            return dict.fromkeys(_BLINK_FEATURES, Missing("A horizontal lead shows no blinks"))
        inside = window.holds(found.events["blink"])
        features: Features = dict.fromkeys(_BLINK_FEATURES, Missing("Too few blinks"))
        features["blink_rate"] = 60 * np.count_nonzero(inside) / window.usable_s
        if inside.any():
            blinks = self.describe_events(window, found, "blink")
            features["blink_amplitude"] = blinks["amplitude"][inside].mean()
            features["blink_duration"] = blinks["duration_s"][inside].mean()
        blinks_s = found.events["blink"][inside]
        peaks = window.index_of(blinks_s)
        intervals_s = np.diff(blinks_s)[dsp.unbroken(window.valid[0], peaks[:-1], peaks[1:])]
        if len(intervals_s) > 2:
            features["blink_interval_cv"] = intervals_s.std(ddof=1) / intervals_s.mean()
        return features


def _shapes(
    upright: FloatArray, peaks: IndexArray, rate_hz: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each peak's height, its width at half of it, and its lesser side over its greater."""
    reach = round(_REACH_S * rate_hz)
    drops = upright[peaks, None] - dsp.around(upright, peaks, reach, reach)
    sides = np.stack([drops[:, reach::-1], drops[:, reach:]])
    depths = sides.max(axis=2)
    heights = depths.min(axis=0)
    past = np.maximum(np.argmax(sides >= heights[:, None] / 2, axis=2), 1)[..., None]
    outer, inner = (np.take_along_axis(sides, past - step, axis=2)[..., 0] for step in (0, 1))
    halves = past[..., 0] - np.clip((outer - heights / 2) / (np.abs(outer - inner) + 1e-30), 0, 1)
    return heights, halves.sum(axis=0) / rate_hz, heights / (depths.max(axis=0) + 1e-30)


def _direction(label: str) -> str:
    return next(
        (name for name, hint in _DIRECTIONS.items() if hint.search(label)), site_name(label)
    )
