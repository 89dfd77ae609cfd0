"""Skin temperature: its level, its trend, and its gradient by central differences."""

import numpy as np
from pydantic import Field

from affectscope.engine.features import checks, dsp
from affectscope.engine.features.contract import (
    GOOD,
    Detections,
    Feature,
    Features,
    Level,
    Processor,
    Readout,
    Verdict,
    Window,
)
from affectscope.engine.recording import Signal

_SKIN_CELSIUS = (15.0, 45.0)
_ROOM_BELOW_CELSIUS = 24.0
_COLD = Verdict(Level.WARNING, "As cold as the room: check that the sensor is on the skin")


class TemperatureProcessor(Processor):
    signal = Signal.TEMPERATURE
    unit = "°C"
    working_rate_hz = 4.0
    lowest_rate_hz = 0.1
    slow = True
    flat_s = 30.0
    possible = (1.0, 60.0)
    readouts = (Readout("level", "Temperature", 2),)
    features = (
        Feature("level", "{unit}", "Mean of the smoothed temperature"),
        Feature("sd", "{unit}", "Its SD", logarithmic=True),
        Feature("range", "{unit}", "Its highest less its lowest value", logarithmic=True),
        Feature("slope", "{unit}/min", "Its least-squares slope"),
        Feature("gradient_mean", "{unit}/min", "Mean of its central differences"),
        Feature("gradient_sd", "{unit}/min", "SD of its central differences", logarithmic=True),
        Feature("gradient_max", "{unit}/min", "The fastest warming"),
        Feature("gradient_min", "{unit}/min", "The fastest cooling"),
    )

    cutoff_hz: float = Field(0.1, ge=0.005, le=2, title="Smoothing (Hz)")

    def detect(self, window: Window) -> Detections:
        smooth = dsp.lowpass(window.samples[0], window.rate_hz, self.cutoff_hz)
        quality = GOOD
        if window.unit == self.unit:
            cold = dsp.quantile(smooth) < _ROOM_BELOW_CELSIUS
            quality = checks.check_range(smooth, _SKIN_CELSIUS, self.unit).or_worse(
                _COLD if cold else GOOD
            )
        return Detections(traces={"cleaned": smooth}, quality=quality)

    def measure(self, window: Window, found: Detections) -> Features:
        smooth = found.traces["cleaned"]
        minutes = np.arange(len(smooth)) / window.rate_hz / 60
        level, gradient = window.kept(smooth), window.kept(np.gradient(smooth, minutes[1]))
        return {
            "level": level.mean(),
            "sd": level.std(),
            "range": np.ptp(level),
            "slope": dsp.slope(window.kept(minutes), level),
            "gradient_mean": gradient.mean(),
            "gradient_sd": gradient.std(),
            "gradient_max": gradient.max(),
            "gradient_min": gradient.min(),
        }
