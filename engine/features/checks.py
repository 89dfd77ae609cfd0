"""Faults that any signal can have, judged on the samples as they were recorded."""

import numpy as np

from affectscope.engine.features import dsp
from affectscope.engine.features.contract import GOOD, BoolArray, Level, Verdict
from affectscope.engine.recording import FloatArray

NO_DATA = Verdict(Level.BAD, "No data: check that the device is sending")
NO_RESISTANCE = Verdict(Level.BAD, "No resistance above zero: check the device, and the unit")
FLAT = Verdict(Level.BAD, "Flat: check that the sensor is plugged in and switched on")
MARKED_BAD = Verdict(Level.BAD, "Marked bad")
CLIPPED = Verdict(Level.BAD, "Clipped: lower the gain, or reattach the sensor")
PARTLY_CLIPPED = Verdict(Level.WARNING, "Clipped at times: lower the gain, or loosen the sensor")
HUM = Verdict(Level.WARNING, "Mains hum: improve the contact, and move cables away from power")

_PARTLY_CLIPPED_SHARE, _CLIPPED_SHARE = 0.02, 0.25
# A coarse converter also repeats its highest value, but then that is one of few values.
_LEAST_STEPS = 20
_HUM_SECONDS = 4


def check_range(trace: FloatArray, plausible: tuple[float, float], unit: str) -> Verdict:
    """Bad where a trace's median is not a value that a body gives."""
    level = dsp.quantile(trace)
    if plausible[0] <= level <= plausible[1]:
        return GOOD
    return implausible(f"{level:.3g} {unit}")


def implausible(amount: str) -> Verdict:
    return Verdict(Level.BAD, f"Implausible unit: {amount} is not physiological; check the unit")


def held_still(samples: FloatArray, least: int) -> BoolArray:
    """Runs of at least `least` equal samples, as a loose lead or a stalled device gives."""
    still = np.zeros(len(samples), dtype=bool)
    starts, stops = dsp.runs(samples[1:] == samples[:-1])
    long = stops - starts >= least - 1
    for start, stop in zip(starts[long], stops[long], strict=True):
        still[start : stop + 1] = True
    return still


def check_clipping(samples: FloatArray, *, slow: bool) -> Verdict:
    """A slow signal may rest on its lowest value, so only its ceiling counts."""
    lowest, highest = samples.min(), samples.max()
    railed = 0
    for rail in (highest,) if slow else (lowest, highest):
        at_rail = samples == rail
        count = int(np.count_nonzero(at_rail[1:] & at_rail[:-1]))
        if count < _PARTLY_CLIPPED_SHARE / 2 * len(samples) or at_rail.all():
            continue
        steps = np.abs(samples[~at_rail] - rail)
        fine = steps.min() * _LEAST_STEPS < highest - lowest
        piled_up = count > 3 * np.count_nonzero(steps == steps.min())
        if (fine and piled_up) or (not slow and count > _CLIPPED_SHARE * len(samples)):
            railed += count
    share = railed / len(samples)
    if share >= _CLIPPED_SHARE:
        return CLIPPED
    return PARTLY_CLIPPED if share >= _PARTLY_CLIPPED_SHARE else GOOD


def hum_ratio(samples: FloatArray, rate_hz: float, mains_hz: tuple[float, ...]) -> FloatArray:
    """For each channel, the power of a peak at the mains over all other power above 2 Hz."""
    length, count = round(rate_hz), samples.shape[1]
    audible = [round(hertz) for hertz in mains_hz if hertz + 3 < rate_hz / 2]
    if not audible or count < length:
        return np.zeros(len(samples))
    starts = [step * (count - length) // (_HUM_SECONDS - 1) for step in range(_HUM_SECONDS)]
    pieces = np.stack([samples[:, start : start + length] for start in starts], axis=1)
    power = (np.abs(dsp.fourier(pieces, rate_hz)).astype(float) ** 2).sum(axis=1)
    peak = np.max([power[:, hertz - 1 : hertz + 2].sum(axis=1) for hertz in audible], axis=0)
    rest = power[:, 2:].sum(axis=1) - peak
    ratio: FloatArray = peak / np.maximum(rest, peak * 1e-9 + 1e-300)
    return ratio
