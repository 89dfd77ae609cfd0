"""Whole simulated recordings, with the truth that they were made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from affectscope.engine.recording import (
    BASELINE_LABEL,
    Annotation,
    Channel,
    Recording,
    Signal,
    Stream,
    Trial,
)
from affectscope.engine.recording.channel import signal_title
from affectscope.engine.simulation.affect import Drive, State
from affectscope.engine.simulation.body import MUSCLES, Body, Person, Truth
from affectscope.engine.simulation.brain import eeg

__all__ = ["Simulation", "State", "demo_simulation", "simulate", "simulate_session"]

ELECTRODES = ("Fp1", "Fp2", "F3", "F4", "C3", "C4", "O1", "O2")
RATES_HZ: Mapping[str, float] = {
    Signal.EEG: 256.0,
    Signal.GSR: 32.0,
    Signal.BVP: 64.0,
    Signal.RESPIRATION: 32.0,
    Signal.TEMPERATURE: 4.0,
    Signal.EMG: 512.0,
    Signal.ECG: 256.0,
    Signal.EOG: 128.0,
}
_SENSORS: Mapping[str, tuple[tuple[str, ...], str]] = {
    Signal.GSR: (("GSR",), "µS"),
    Signal.BVP: (("Pulse",), "a.u."),
    Signal.RESPIRATION: (("Respiration",), "a.u."),
    Signal.TEMPERATURE: (("Temperature",), "°C"),
    Signal.EMG: (MUSCLES, "µV"),
    Signal.ECG: (("ECG",), "mV"),
    Signal.EOG: (("hEOG", "vEOG"), "µV"),
}
_QUADRANT_SIGNS = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
_PAUSE_S = 5.0


@dataclass(frozen=True, eq=False)
class Simulation:
    recording: Recording
    truth: Truth
    states: tuple[State, ...]

    def state_at(self, time_s: float) -> State:
        return next((s for s in reversed(self.states) if s.onset_s <= time_s), State(0.0))


def simulate(
    states: Sequence[State],
    duration_s: float,
    *,
    seed: int | Sequence[int] = 0,
    participant: str = "sim-01",
    effect: float = 1.0,
    electrodes: Sequence[str] = ELECTRODES,
    rates_hz: Mapping[str, float] = RATES_HZ,
) -> Simulation:
    """One person, drawn by `seed`, going through `states`. `rates_hz` also chooses the signals.

    `effect` scales how much the body follows the states.
    """
    person_rng, drive_rng, body_rng, *sensor_rngs = np.random.default_rng(seed).spawn(11)
    body = Body(Person.draw(person_rng), Drive(states, duration_s, effect, drive_rng), body_rng)
    rngs = dict(zip(RATES_HZ, sensor_rngs, strict=True))
    streams = []
    for signal, rate_hz in rates_hz.items():
        if signal == Signal.EEG:
            labels, unit = tuple(electrodes), "µV"
            samples = eeg(body, electrodes, rate_hz, rngs[signal])
        else:
            labels, unit = _SENSORS[signal]
            samples = getattr(body, signal)(rate_hz, rngs[signal]).astype(np.float32)
        channels = [Channel(label, signal, unit) for label in labels]
        name = f"Simulated {signal.upper() if len(signal) == 3 else signal_title(signal).lower()}"
        streams.append(Stream.from_array(name, rate_hz, channels, samples))
    recording = Recording(
        tuple(streams), participant=participant, simulated=True, format="simulation"
    )
    return Simulation(recording, body.truth, tuple(sorted(states, key=lambda s: s.onset_s)))


def simulate_session(
    *,
    seed: int | Sequence[int] = 0,
    participant: str = "sim-01",
    trials: int = 8,
    trial_s: float = 30.0,
    baseline_s: float = 30.0,
    effect: float = 1.0,
    electrodes: Sequence[str] = ELECTRODES,
    rates_hz: Mapping[str, float] = RATES_HZ,
) -> Simulation:
    """A baseline, then rated trials that cover the quadrants evenly, in an order of their own."""
    rng = np.random.default_rng([*np.atleast_1d(seed), trials])
    rated = [Trial(participant, 0.0, baseline_s, BASELINE_LABEL)] if baseline_s else []
    states, markers = [], []
    # People disagree about half of the stimuli, so a stimulus does not give its quadrant away.
    quadrants, disputed = np.arange(trials) % 4, rng.permutation(trials)[: trials // 2]
    quadrants[disputed] = rng.permutation(quadrants[disputed])
    for position, stimulus in enumerate(rng.permutation(trials)):
        onset_s = baseline_s + _PAUSE_S + position * (trial_s + _PAUSE_S)
        ratings = 5 + _QUADRANT_SIGNS[quadrants[stimulus]] * rng.uniform(1, 4, 2)
        valence, arousal = ratings.round(1).tolist()
        name = f"stimulus {stimulus + 1}"
        states += [State(onset_s, valence, arousal), State(onset_s + trial_s)]
        rated.append(Trial(participant, onset_s, trial_s, "", valence, arousal, stimulus=name))
        markers.append(Annotation(onset_s, label=name))
    made = simulate(
        states,
        baseline_s + _PAUSE_S + trials * (trial_s + _PAUSE_S),
        seed=seed,
        participant=participant,
        effect=effect,
        electrodes=electrodes,
        rates_hz=rates_hz,
    )
    recording = replace(made.recording, trials=tuple(rated), annotations=tuple(markers))
    return replace(made, recording=recording)


def demo_simulation(duration_s: float = 900.0, dwell_s: float = 15.0) -> Simulation:
    """A person whom no bundled model has seen, who goes round the quadrants."""
    onsets_s = np.arange(0, duration_s, dwell_s).tolist()
    states = [
        State(onset_s, *(5 + 3.0 * _QUADRANT_SIGNS[turn % 4]).tolist())
        for turn, onset_s in enumerate(onsets_s)
    ]
    return simulate(states, duration_s, seed=2027, participant="demo")
