"""A simulated file in the layout of DREAMER.mat."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import io

from affectscope.engine.progress import Progress
from affectscope.engine.recording import Signal
from affectscope.engine.simulation.participant import State, simulate

_ELECTRODES = "AF3 F7 F3 FC5 T7 P7 O1 O2 P8 T8 FC6 F4 F8 AF4"
_RATES_HZ = {"EEG": 128, "ECG": 256}
_CLIPS_S = (199, 131, 348, 166, 136, 190, 192, 394, 145, 67, 96, 181, 368, 170, 308, 195, 256, 186)
_BASELINE_S = 61
_HEADSET_STEP_UV = 0.51


def write_dreamer(
    path: Path, numbers: Sequence[int], effect: float, seed: int, progress: Progress
) -> None:
    people = []
    for done, number in enumerate(numbers):
        progress(done, len(numbers), "Simulating people")
        people.append(_person(number, effect, seed))
    progress(0, 1, "Compressing the file")
    dreamer = {
        "Data": _cells(people).T,
        "EEG_SamplingRate": float(_RATES_HZ["EEG"]),
        "ECG_SamplingRate": float(_RATES_HZ["ECG"]),
        "EEG_Electrodes": _cells(_ELECTRODES.split()).T,
        "noOfSubjects": float(len(people)),
        "noOfVideoSequences": float(len(_CLIPS_S)),
        "Disclaimer": "Simulated signals. No person was recorded.",
        "Provider": "Affectscope simulation",
        "Version": "1.0.2",
        "Acknowledgement": "The layout follows DREAMER, by Katsigiannis and Ramzan.",
    }
    io.savemat(path, {"DREAMER": dreamer}, do_compression=True)


def _person(number: int, effect: float, seed: int) -> dict[str, Any]:
    consensus = np.random.default_rng([seed, 0, 4]).normal(3.3, 0.9, (len(_CLIPS_S), 3))
    rng = np.random.default_rng([seed, number, 4])
    scores = np.clip(np.round(consensus + rng.normal(0, 0.8, consensus.shape)), 1, 5)
    stops_s = np.cumsum(np.add(_CLIPS_S, _BASELINE_S))
    onsets_s = stops_s - _CLIPS_S
    states = [State(stop_s) for stop_s in stops_s.tolist()]
    states += [State(t, *(2 * score[:2] - 1)) for t, score in zip(onsets_s, scores, strict=True)]
    eeg, ecg = simulate(
        states,
        float(stops_s[-1]),
        seed=[seed, number, 5],
        effect=effect,
        electrodes=_ELECTRODES.split(),
        rates_hz={Signal(name.lower()): rate_hz for name, rate_hz in _RATES_HZ.items()},
    ).recording.streams
    offsets_uv = rng.uniform(4000, 4500, len(eeg.channels))
    samples = {
        "EEG": np.round((eeg.read().T + offsets_uv) / _HEADSET_STEP_UV) * _HEADSET_STEP_UV,
        "ECG": np.round(2048 + ecg.read().T * np.array([240.0, 130.0])),
    }

    def cut(name: str, starts_s: NDArray[Any], ends_s: NDArray[Any]) -> NDArray[Any]:
        spans = np.column_stack([starts_s, ends_s]) * _RATES_HZ[name]
        return _cells([samples[name][first:stop] for first, stop in spans])

    signals = {
        name: {
            "baseline": cut(name, onsets_s - _BASELINE_S, onsets_s),
            "stimuli": cut(name, onsets_s, stops_s),
        }
        for name in samples
    }
    names = ("ScoreValence", "ScoreArousal", "ScoreDominance")
    rated = {name: scores[:, [column]].astype(np.uint8) for column, name in enumerate(names)}
    return (
        {"Age": str(22 + number % 12), "Gender": ("male", "female")[number % 2]} | signals | rated
    )


def _cells(items: Sequence[Any]) -> NDArray[Any]:
    column = np.empty((len(items), 1), object)
    for row, item in enumerate(items):
        column[row, 0] = item
    return column
