"""ECG: QRS complexes from the energy of the 8 to 25 Hz band, timed at the lead's main wave."""

import numpy as np

from affectscope.engine.features import checks, dsp
from affectscope.engine.features.contract import (
    GOOD,
    Detections,
    IndexArray,
    Level,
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

_CLEAN_HZ, _QRS_HZ = (0.5, 40.0), (8.0, 25.0)
_QRS_S, _REFRACTORY_S = 0.08, 0.25
# A beat's least strength is this, plus the noise around it up to a limit.
_SURE, _MOST_NOISE = 0.15, 0.4
_LEAST_CONTRAST = 3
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
        rate_hz = window.rate_hz
        cleaned = dsp.bandpass(window.samples[0], rate_hz, *_CLEAN_HZ, notch_hz=window.mains_hz)
        traces, places = {"cleaned": cleaned}, _complexes(cleaned, window)
        if len(places) < 2:
            return Detections({"beat": np.empty(0)}, traces, _NO_BEAT)
        beats, signs, size = _main_waves(cleaned, places, round(0.08 * rate_hz))
        events, quality = {"beat": dsp.peak_times_s(cleaned, beats, rate_hz, signs)}, GOOD
        if window.unit == self.unit and not _QRS_MV[0] < size < _QRS_MV[1]:
            quality = checks.implausible(f"a QRS of {size:.3g} mV")
        if window.events_only:
            return Detections(events, traces, quality)
        reach = round(0.12 * rate_hz)
        alike = likeness(dsp.around(cleaned, beats, reach, reach)) >= _ALIKE
        quality = quality.or_worse(_NOISY if (~alike).mean() > 0.25 else GOOD)
        return Detections(events, traces, quality, trusted_samples(window, beats, alike), "ecg")


def _complexes(cleaned: FloatArray, window: Window) -> IndexArray:
    """The peaks of energy that are beats: none, unless they stand out from the quietest quarter."""
    rate_hz, valid = window.rate_hz, window.valid[0]
    sharp = dsp.bandpass(cleaned, rate_hz, *_QRS_HZ)
    energy = np.sqrt(dsp.moving_mean(sharp * sharp, rate_hz, _QRS_S))
    tallest = energy >= dsp.moving_max(energy, rate_hz, 2 * _QRS_S)
    places = tallest[1:-1].nonzero()[0] + 1
    places = places[(energy[places] > energy[places - 1]) & valid[places]]
    none = np.empty(0, np.intp)
    if not len(places):
        return none
    strength, step = relative_strength(places, energy[places], window), round(rate_hz / 32)
    # The lower quartile of the second around each.
    noise = np.sort(dsp.around(energy[::step], places // step, 16, 16))[:, 8]
    least = _SURE + np.minimum(noise * strength / energy[places], _MOST_NOISE)
    beats: IndexArray = places[pick_beats(places / rate_hz, strength, least, _REFRACTORY_S)]
    if not len(beats):
        return none
    quiet = np.count_nonzero((energy <= dsp.quantile(energy[beats]) / _LEAST_CONTRAST) & valid)
    return beats if quiet > round((np.count_nonzero(valid) - 1) / 4) else none


def _main_waves(
    cleaned: FloatArray, places: IndexArray, reach: int
) -> tuple[IndexArray, IndexArray, float]:
    """The tip of each complex, 1 or -1 for the way it points, and the usual size."""
    complexes = dsp.around(cleaned, places, reach, reach)
    level = (complexes[:, 0] + complexes[:, -1]) / 2
    each, highest, lowest = np.arange(len(places)), complexes.argmax(1), complexes.argmin(1)
    ups, downs = complexes[each, highest] - level, level - complexes[each, lowest]
    up, down = dsp.quantile(ups), dsp.quantile(downs)
    upright = ups > 0.3 * downs if up > 0.7 * down else 0.3 * ups > downs
    tips = places - reach + np.where(upright, highest, lowest)
    return np.minimum(np.maximum(tips, 0), len(cleaned) - 1), 2 * upright - 1, max(up, down)
