"""ECG: QRS complexes from the energy of the 8 to 22 Hz band, timed at the lead's main wave."""

import numpy as np

from affectscope.engine.features import checks, dsp
from affectscope.engine.features.contract import GOOD, Detections, Level, Verdict, Window
from affectscope.engine.recording import Signal
from affectscope.plugins.cardiac import (
    CARDIAC_FEATURES,
    CardiacProcessor,
    likeness,
    pick_beats,
    relative_strength,
    trusted_samples,
)

_CLEAN_HZ, _QRS_HZ = (0.5, 40.0), (8.0, 25.0)
_QRS_S, _REFRACTORY_S = 0.08, 0.25
_SURE, _NOISE, _NQ = 0.15, 1.0, 8
_ALIKE = 0.7
_QRS_MV = (0.01, 50.0)
_NO_BEAT = Verdict(Level.BAD, "No heartbeat: check the electrodes and their leads")
_NOISY = Verdict(Level.WARNING, "Noisy: many beats look unlike the others; check the electrodes")


class EcgProcessor(CardiacProcessor):
    signal = Signal.ECG
    unit = "mV"
    working_rate_hz = 256.0
    lowest_rate_hz = 50.0
    single_precision = True
    priority = 1
    features = CARDIAC_FEATURES

    def detect(self, window: Window) -> Detections:
        signal, rate_hz = window.samples[0], window.rate_hz
        cleaned = dsp.bandpass(signal, rate_hz, *_CLEAN_HZ, notch_hz=window.mains_hz)
        sharp = dsp.bandpass(cleaned, rate_hz, *_QRS_HZ)
        energy = np.sqrt(np.maximum(dsp.moving_mean(sharp * sharp, rate_hz, _QRS_S), 0))
        places = dsp.local_maxima(energy)
        tallest = energy[places] >= dsp.moving_max(energy, rate_hz, 2 * _QRS_S)[places]
        places = places[tallest & window.valid[0, places] & (energy[places] > 0)]
        if len(places):
            strength = relative_strength(places, energy[places], window)
            step = round(rate_hz / 32)
            nearby = np.sort(dsp.around(energy[::step], places // step, 16, 16))
            noise = nearby[:, _NQ] * strength / energy[places]
            least = _SURE + _NOISE * np.minimum(noise, 0.4)
            places = places[pick_beats(places / rate_hz, strength, least, _REFRACTORY_S)]
        none = Detections({"beat": np.empty(0)}, {"cleaned": cleaned}, _NO_BEAT)
        if len(places) < 2:
            return none
        reach = round(0.08 * rate_hz)
        complexes = dsp.around(cleaned, places, reach, reach)
        level = (complexes[:, :1] + complexes[:, -1:]) / 2
        ups, downs = ((sign * (complexes - level)).max(axis=1) for sign in (1, -1))
        up, down = dsp.quantile(ups), dsp.quantile(downs)
        upright = ups > 0.3 * downs if up > 0.7 * down else 0.3 * ups > downs
        tips = np.where(upright, complexes.argmax(axis=1), complexes.argmin(axis=1))
        beats = np.clip(places - reach + tips, 0, len(signal) - 1)
        alike = likeness(dsp.around(cleaned, beats, round(0.12 * rate_hz), round(0.12 * rate_hz)))
        contrast = dsp.quantile(energy[places]) / (
            dsp.quantile(energy[window.valid[0]], 0.25) + 1e-30
        )
        if contrast < 3:
            return none
        quality = _NOISY if (alike < _ALIKE).mean() > 0.25 else GOOD
        if window.unit == self.unit and not _QRS_MV[0] < max(up, down) < _QRS_MV[1]:
            quality = checks.implausible(f"a QRS of {max(up, down):.3g} mV")
        return Detections(
            events={
                "beat": np.where(
                    upright, *(dsp.peak_times_s(s * cleaned, beats, rate_hz) for s in (1, -1))
                )
            },
            traces={"cleaned": cleaned},
            quality=quality,
            valid=trusted_samples(window, beats, alike >= _ALIKE),
            method="ecg",
        )
