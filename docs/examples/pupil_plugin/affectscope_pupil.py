"""Pupil size, with the moments when the eye tracker lost the pupil left out."""

import numpy as np
from pydantic import Field

from affectscope.engine.features import checks, dsp
from affectscope.engine.features.contract import (
    Detections,
    Feature,
    Features,
    Missing,
    Processor,
    Readout,
    Window,
)


class PupilProcessor(Processor):
    signal = "pupil"
    unit = "mm"
    working_rate_hz = 30.0
    slow = True
    features = (
        Feature("diameter", "{unit}", "Mean smoothed diameter"),
        Feature("dilation", "{unit}", "Largest diameter less the mean"),
    )
    readouts = (Readout("diameter", "Pupil", 2),)

    cutoff_hz: float = Field(4.0, gt=0, title="Smoothing (Hz)")

    def detect(self, window: Window) -> Detections:
        diameter = window.samples[0]
        seen = ~dsp.widen(diameter < 0.5 * np.median(diameter), window.rate_hz, 0.1)
        places = np.arange(len(diameter))
        bridged = np.interp(places, places[seen], diameter[seen]) if seen.any() else diameter
        smooth = dsp.lowpass(bridged, window.rate_hz, self.cutoff_hz)
        quality = checks.check_range(smooth, (1.5, 9.0), window.unit)
        return Detections(traces={"cleaned": smooth}, quality=quality, valid=seen[None])

    def measure(self, window: Window, found: Detections) -> Features:
        smooth = window.kept(found.traces["cleaned"])[window.kept(found.valid[0])]
        if not len(smooth):
            return dict.fromkeys(("diameter", "dilation"), Missing("The eye was shut throughout"))
        return {"diameter": smooth.mean(), "dilation": smooth.max() - smooth.mean()}
