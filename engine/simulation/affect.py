"""The emotional state that drives a simulated body, and the noise that all signals are made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from affectscope.engine.recording import FloatArray, RatingRule

_GRID_HZ = 4.0
_SETTLING_S = 1.0


@dataclass(frozen=True)
class State:
    """How the person feels from `onset_s` on, on scales from 1 to 9."""

    onset_s: float
    valence: float = 5.0
    arousal: float = 5.0

    @property
    def quadrant(self) -> str:
        return RatingRule().quadrant(self.valence, self.arousal)


def shaped_noise(
    rng: np.random.Generator,
    rows: int,
    count: int,
    rate_hz: float,
    amplitude: Callable[[FloatArray], FloatArray],
) -> FloatArray:
    """Rows of unit-variance Gaussian noise whose amplitude spectrum follows `amplitude(hz)`."""
    length = fft.next_fast_len(max(count, round(64 * rate_hz)), real=True)
    weights = amplitude(fft.rfftfreq(length, 1 / rate_hz)).astype(np.float32)
    weights[0] = 0
    weights *= length / (2 * np.sqrt(np.sum(weights**2)))
    spectrum = rng.standard_normal((rows, 2 * len(weights)), np.float32).view(np.complex64)
    noise: FloatArray = fft.irfft(spectrum * weights, length)[:, :count]
    return noise


def band(centre_hz: float, width_hz: float) -> Callable[[FloatArray], FloatArray]:
    return lambda hz: np.exp(-0.5 * ((hz - centre_hz) / width_hz) ** 2)


class Drive:
    """Valence and arousal as the body follows them: about -1 to 1, lagging and wandering.

    The wander owes nothing to the states, so with an `effect` of 0 neither does any signal.
    """

    def __init__(
        self, states: Sequence[State], duration_s: float, effect: float, rng: np.random.Generator
    ) -> None:
        self.duration_s = duration_s
        self.grid_s = np.arange(round(duration_s * _GRID_HZ) + 2) / _GRID_HZ
        ordered = [State(-np.inf), *sorted(states, key=lambda state: state.onset_s)]
        current = np.searchsorted([state.onset_s for state in ordered], self.grid_s, "right") - 1
        levels = (np.array([(s.valence, s.arousal) for s in ordered]).T[:, current] - 5) / 4
        lag = np.exp(-np.arange(5 * _SETTLING_S * _GRID_HZ) / (_SETTLING_S * _GRID_HZ))
        padded = np.pad(levels, ((0, 0), (len(lag) - 1, 0)), "edge")
        followed = np.array([np.convolve(level, lag / lag.sum(), "valid") for level in padded])
        wander = 0.15 * shaped_noise(rng, 2, len(self.grid_s), _GRID_HZ, band(0, 0.02))
        self._valence, self._arousal = np.clip(effect * followed + wander, -2, 2)

    def times_s(self, rate_hz: float) -> FloatArray:
        return np.arange(round(self.duration_s * rate_hz)) / rate_hz

    def valence(self, times_s: FloatArray) -> FloatArray:
        return np.asarray(np.interp(times_s, self.grid_s, self._valence))

    def arousal(self, times_s: FloatArray) -> FloatArray:
        return np.asarray(np.interp(times_s, self.grid_s, self._arousal))

    def events(self, rng: np.random.Generator, per_minute: FloatArray, rest_s: float) -> FloatArray:
        """Random times at a rate given on `grid_s`, at least `rest_s` apart."""
        drawn = self.grid_s[rng.random(len(self.grid_s)) < per_minute / 60 / _GRID_HZ]
        kept = [-np.inf]
        for time_s in drawn + rng.uniform(0, 1 / _GRID_HZ, len(drawn)):
            if time_s - kept[-1] >= rest_s and 0.5 < time_s < self.duration_s - rest_s:
                kept.append(time_s)
        return np.array(kept[1:])


def add_waves(
    signal: FloatArray,
    rate_hz: float,
    onsets_s: FloatArray,
    sizes: FloatArray,
    shape: Callable[[FloatArray], FloatArray],
    extent_s: tuple[float, float],
) -> None:
    """Add `size * shape(time since onset)` over `extent_s` around each onset, between samples."""
    offsets = np.arange(round(extent_s[0] * rate_hz), round(extent_s[1] * rate_hz) + 1)
    places = np.round(onsets_s * rate_hz).astype(int)[:, None] + offsets
    waves = sizes[:, None] * shape(places / rate_hz - onsets_s[:, None])
    inside = (places >= 0) & (places < len(signal))
    signal += np.bincount(places[inside], waves[inside], len(signal))


def bump(times_s: FloatArray, centre_s: float, width_s: float) -> FloatArray:
    return np.asarray(np.exp(-0.5 * ((times_s - centre_s) / width_s) ** 2))
