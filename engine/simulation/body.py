"""A simulated person's peripheral physiology: first its events, then each sensor's view of them."""

from dataclasses import dataclass

import numpy as np

from affectscope.engine.recording import FloatArray
from affectscope.engine.simulation.affect import Drive, add_waves, band, bump, shaped_noise

MUSCLES = ("Zygomaticus", "Trapezius")
_PULSE_DELAY_S = 0.32
_INSPIRATION_SHARE = 0.42
_SWEAT_RISE_S, _SWEAT_DECAY_S = 0.7, 2.0
_SWEAT_PEAK_S = np.log(_SWEAT_DECAY_S / _SWEAT_RISE_S) / (1 / _SWEAT_RISE_S - 1 / _SWEAT_DECAY_S)
# The P, Q, R, S and T waves: millivolts, seconds from the R peak, and width in seconds.
_ECG_WAVES = (
    (0.12, -0.17, 0.025),
    (-0.12, -0.028, 0.009),
    (1.1, 0.0, 0.011),
    (-0.22, 0.03, 0.01),
    (0.28, 0.24, 0.045),
)


@dataclass(frozen=True)
class Person:
    """What differs between people at rest."""

    heart_rate_bpm: float
    breaths_per_minute: float
    conductance_us: float
    response_us: float
    temperature_c: float
    muscle_tone_uv: float
    alpha_hz: float
    eeg_uv: float
    asymmetry: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Person":
        return cls(
            heart_rate_bpm=rng.uniform(60, 80),
            breaths_per_minute=rng.uniform(12, 17),
            conductance_us=rng.uniform(3, 10),
            response_us=rng.uniform(0.2, 0.5),
            temperature_c=rng.uniform(31.5, 34.5),
            muscle_tone_uv=rng.uniform(5, 8),
            alpha_hz=rng.uniform(9.2, 11),
            eeg_uv=rng.uniform(7, 11),
            asymmetry=rng.normal(0, 0.08),
        )


@dataclass(frozen=True, eq=False)
class Truth:
    """What really happened, in seconds. `beats_s` are R peaks and `breaths_s` ends of inspiration.

    Bursts are by muscle, a row of onset and duration each. `artefacts_s` are electrode pops in EEG.
    """

    beats_s: FloatArray
    breaths_s: FloatArray
    scr_onsets_s: FloatArray
    scr_amplitudes_us: FloatArray
    blinks_s: FloatArray
    bursts_s: dict[str, FloatArray]
    artefacts_s: FloatArray

    @property
    def pulse_peaks_s(self) -> FloatArray:
        return self.beats_s + _PULSE_DELAY_S

    @property
    def scr_peaks_s(self) -> FloatArray:
        return np.asarray(self.scr_onsets_s + _SWEAT_PEAK_S)


class Body:
    """Arousal speeds the heart and breath, brings sweat and tenses the shoulders. Valence works
    the smiling muscle and warms the skin. Each sensor method returns channels by samples.
    """

    def __init__(self, person: Person, drive: Drive, rng: np.random.Generator) -> None:
        self.person, self.drive = person, drive
        grid_s = drive.grid_s
        valence, arousal = drive.valence(grid_s), drive.arousal(grid_s)
        step_s = grid_s[1]
        sway = shaped_noise(rng, 2, len(grid_s), 1 / step_s, band(0.08, 0.04))
        breathing_hz = person.breaths_per_minute / 60 * np.exp(0.25 * arousal + 0.07 * sway[0])
        self._breath_cycles = np.cumsum(breathing_hz) * step_s
        sinus_arrhythmia = 0.05 * np.exp(-0.6 * arousal) * np.sin(2 * np.pi * self._breath_cycles)
        swing = 0.17 * arousal + 0.02 * sway[1] + sinus_arrhythmia
        heart_cycles = np.cumsum(person.heart_rate_bpm / 60 * np.exp(swing)) * step_s
        responses_s = drive.events(rng, 5 * np.exp(1.3 * arousal), rest_s=3.0)
        sizes = np.exp(0.5 * drive.arousal(responses_s) + rng.normal(0, 0.35, len(responses_s)))
        bursts_s = [drive.events(rng, 3 * np.exp(1.2 * level), 2.5) for level in (valence, arousal)]
        self.truth = Truth(
            beats_s=self._times_at(heart_cycles, 0.6),
            breaths_s=self._times_at(self._breath_cycles, _INSPIRATION_SHARE),
            scr_onsets_s=responses_s,
            scr_amplitudes_us=person.response_us * sizes,
            blinks_s=drive.events(rng, 14 * np.exp(0.4 * arousal), rest_s=0.9),
            bursts_s={
                muscle: np.column_stack([onsets_s, rng.uniform(0.5, 1.2, len(onsets_s))])
                for muscle, onsets_s in zip(MUSCLES, bursts_s, strict=True)
            },
            artefacts_s=drive.events(rng, np.full(len(grid_s), 0.4), rest_s=5.0),
        )

    def ecg(self, rate_hz: float, rng: np.random.Generator) -> FloatArray:
        def heartbeat(since_s: FloatArray) -> FloatArray:
            return np.asarray(
                np.sum([size * bump(since_s, *wave) for size, *wave in _ECG_WAVES], axis=0)
            )

        beats_s = self.truth.beats_s
        lead = self._noise(rate_hz, rng, white=0.012, wander=0.06)
        add_waves(lead, rate_hz, beats_s, 1 + 0.05 * self._chest(beats_s), heartbeat, (-0.3, 0.45))
        return lead[None]

    def bvp(self, rate_hz: float, rng: np.random.Generator) -> FloatArray:
        def pulse(since_s: FloatArray) -> FloatArray:
            systole = np.where(since_s < 0, bump(since_s, 0, 0.06), bump(since_s, 0, 0.1))
            return np.asarray(systole + 0.3 * bump(since_s, 0.3, 0.09))

        peaks_s = self.truth.pulse_peaks_s
        sizes = 100 * np.exp(-0.25 * self.drive.arousal(peaks_s) + 0.1 * self._chest(peaks_s))
        wave = self._noise(rate_hz, rng, white=1.0, wander=6.0)
        add_waves(wave, rate_hz, peaks_s, sizes, pulse, (-0.3, 0.7))
        return wave[None] - 30

    def respiration(self, rate_hz: float, rng: np.random.Generator) -> FloatArray:
        times_s = self.drive.times_s(rate_hz)
        belt = 100 * np.exp(0.2 * self.drive.arousal(times_s)) * self._chest(times_s)
        return np.atleast_2d(belt + self._noise(rate_hz, rng, white=1.0, wander=4.0))

    def gsr(self, rate_hz: float, rng: np.random.Generator) -> FloatArray:
        def sweat(since_s: FloatArray) -> FloatArray:
            since_s = np.maximum(since_s, 0)
            return np.asarray(np.exp(-since_s / _SWEAT_DECAY_S) - np.exp(-since_s / _SWEAT_RISE_S))

        level = self.person.conductance_us * np.exp(0.06 * self._slowly(rate_hz, "arousal", 30))
        level += self._noise(rate_hz, rng, white=0.001, wander=0.08, wander_hz=0.002)
        sizes = self.truth.scr_amplitudes_us / sweat(np.array(_SWEAT_PEAK_S))
        add_waves(level, rate_hz, self.truth.scr_onsets_s, sizes, sweat, (0, 20))
        return np.atleast_2d(level)

    def temperature(self, rate_hz: float, rng: np.random.Generator) -> FloatArray:
        warmth = self._slowly(rate_hz, "valence", 40) - self._slowly(rate_hz, "arousal", 40)
        noise = self._noise(rate_hz, rng, white=0.003, wander=0.06, wander_hz=0.003)
        return (self.person.temperature_c + 0.15 * warmth + noise)[None]

    def emg(self, rate_hz: float, rng: np.random.Generator) -> FloatArray:
        times_s = self.drive.times_s(rate_hz)
        levels = np.array([self.drive.valence(times_s), self.drive.arousal(times_s)])
        envelope = self.person.muscle_tone_uv * np.exp(0.55 * levels)
        for row, muscle in enumerate(MUSCLES):
            for onset_s, duration_s in self.truth.bursts_s[muscle]:
                first, count = round(onset_s * rate_hz), round(duration_s * rate_hz)
                plateau = np.minimum(1, 4 * np.sin(np.linspace(0, np.pi, count)))
                envelope[row, first : first + count] += rng.uniform(45, 80) * plateau
        fibres = shaped_noise(
            rng, 2, len(times_s), rate_hz, lambda hz: hz**2 / ((hz**2 + 30**2) * (hz**2 + 130**2))
        )
        return np.asarray(envelope * fibres)

    def eog(self, rate_hz: float, rng: np.random.Generator) -> FloatArray:
        times_s = self.drive.times_s(rate_hz)
        saccades_s = self.drive.events(rng, np.full(len(self.drive.grid_s), 35.0), rest_s=0.5)
        gaze = rng.normal(0, ((35,), (8,)), (2, len(saccades_s) + 1))
        corners_s = np.r_[0, (saccades_s[:, None] + (0, 0.04)).ravel(), self.drive.duration_s]
        eyes = np.array([np.interp(times_s, corners_s, np.repeat(axis, 2)) for axis in gaze])
        eyes[1] += 260 * self.eyelid(rate_hz)
        return np.asarray(eyes + rng.normal(0, 3, eyes.shape))

    def eyelid(self, rate_hz: float) -> FloatArray:
        """0 when open and 1 at the height of a blink."""
        lid, blinks_s = np.zeros_like(self.drive.times_s(rate_hz)), self.truth.blinks_s
        add_waves(
            lid, rate_hz, blinks_s, np.ones_like(blinks_s), lambda s: bump(s, 0, 0.06), (-0.3, 0.3)
        )
        return lid

    def _chest(self, times_s: FloatArray) -> FloatArray:
        """-0.5 after breathing out, 0.5 after breathing in."""
        phase = np.interp(times_s, self.drive.grid_s, self._breath_cycles) % 1
        return np.asarray(
            -0.5 * np.cos(np.interp(phase, (0, _INSPIRATION_SHARE, 1), (0, np.pi, 2 * np.pi)))
        )

    def _times_at(self, cycles: FloatArray, phase: float) -> FloatArray:
        times_s = np.interp(np.arange(phase, cycles[-1]), cycles, self.drive.grid_s)
        return np.asarray(times_s[times_s < self.drive.duration_s])

    def _slowly(self, rate_hz: float, dimension: str, lag_s: float) -> FloatArray:
        grid_s = self.drive.grid_s
        level = self.drive.valence(grid_s) if dimension == "valence" else self.drive.arousal(grid_s)
        since_s = np.arange(0, 8 * lag_s, grid_s[1])
        lag = since_s * np.exp(-2 * since_s / lag_s)
        followed = np.convolve(level, lag / lag.sum())[: len(grid_s)]
        return np.interp(self.drive.times_s(rate_hz), grid_s, followed)

    def _noise(
        self,
        rate_hz: float,
        rng: np.random.Generator,
        *,
        white: float,
        wander: float,
        wander_hz: float = 0.1,
    ) -> FloatArray:
        times_s, grid_s = self.drive.times_s(rate_hz), self.drive.grid_s
        count = max(len(grid_s), round(4 / wander_hz / grid_s[1]))
        slow = shaped_noise(rng, 1, count, 1 / grid_s[1], band(0, wander_hz))[0, : len(grid_s)]
        return wander * np.interp(times_s, grid_s, slow) + rng.normal(0, white, len(times_s))
