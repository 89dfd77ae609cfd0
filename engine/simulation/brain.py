"""Simulated EEG: rhythms from patches of cortex over a 1/f background, with blinks and hum."""

from collections.abc import Sequence

import numpy as np

from affectscope.engine.recording import FloatArray
from affectscope.engine.recording.electrodes import electrode_position
from affectscope.engine.simulation.affect import add_waves, band, shaped_noise
from affectscope.engine.simulation.body import Body

_MAINS_HZ = 50.0
_PATCH_WIDTH = 0.33


def eeg(
    body: Body, electrodes: Sequence[str], rate_hz: float, rng: np.random.Generator
) -> FloatArray:
    """Microvolts. Arousal trades alpha for beta and gamma; valence moves frontal alpha right."""
    person, times_s = body.person, body.drive.times_s(rate_hz)
    valence, arousal = body.drive.valence(times_s), body.drive.arousal(times_s)
    positions = np.array([electrode_position(name) for name in electrodes])

    def spread(site: str) -> FloatArray:
        distances = np.linalg.norm(positions - electrode_position(site), axis=1)
        return np.asarray(np.exp(-0.5 * (distances / _PATCH_WIDTH) ** 2), np.float32)

    alpha, beta, gamma = band(person.alpha_hz, 0.9), band(20, 4), band(37, 5)
    lean = 0.6 * valence + person.asymmetry
    rhythms = (
        ("F3", alpha, 1.1, -0.25 * arousal - lean),
        ("F4", alpha, 1.1, -0.25 * arousal + lean),
        ("PO3", alpha, 1.5, -0.6 * arousal),
        ("PO4", alpha, 1.5, -0.6 * arousal),
        ("Fz", band(6, 1), 0.6, 0.3 * valence),
        ("FC3", beta, 0.6, 0.55 * arousal),
        ("FC4", beta, 0.6, 0.55 * arousal),
        ("C5", gamma, 0.3, 0.4 * arousal + 0.2 * valence),
        ("C6", gamma, 0.3, 0.4 * arousal + 0.2 * valence),
    )
    scalp = np.empty((len(electrodes), len(times_s)), np.float32)
    for channel in scalp:
        channel[:] = shaped_noise(rng, 1, len(times_s), rate_hz, _background)
    sources = np.array(
        [
            size * np.exp(modulation) * shaped_noise(rng, 1, len(times_s), rate_hz, spectrum)[0]
            for _, spectrum, size, modulation in rhythms
        ],
        np.float32,
    )
    intruders = [body.eyelid(rate_hz), np.sin(2 * np.pi * _MAINS_HZ * times_s)]
    reach = [4.5 * spread("Fpz"), rng.uniform(0, 0.1, len(electrodes))]
    weights = np.column_stack([*(spread(site) for site, *_ in rhythms), *reach])
    scalp += weights.astype(np.float32) @ np.vstack([sources, *intruders], dtype=np.float32)
    scalp *= person.eeg_uv

    pops_s = body.truth.artefacts_s
    popped = rng.integers(len(electrodes), size=len(pops_s))
    for row in np.unique(popped):
        own_s = pops_s[popped == row]
        sizes = rng.uniform(150, 300, len(own_s))
        add_waves(scalp[row], rate_hz, own_s, sizes, lambda s: np.exp(-s / 0.08), (0, 0.6))
    return scalp


def _background(hz: FloatArray) -> FloatArray:
    return np.asarray((1 + hz) ** -0.75)
