"""A simulated DEAP experiment: who saw which video when, and how they rated it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from affectscope.engine.outputs import write_csv
from affectscope.engine.recording import FloatArray, Recording, Signal
from affectscope.engine.simulation.participant import State, simulate

GENEVA_ORDER = (
    "Fp1 AF3 F3 F7 FC5 FC1 C3 T7 CP5 CP1 P3 P7 PO3 O1 Oz Pz "
    "Fp2 AF4 Fz F4 F8 FC6 FC2 Cz C4 T8 CP6 CP2 P4 P8 PO4 O2"
)
VIDEOS = 40
VIDEO_S = 60.0
_FIRST_VIDEO_S = 150.0
_WITHOUT_FAMILIARITY = (2, 15, 23)


@dataclass(frozen=True, eq=False)
class Sitting:
    """One person's hour. Arrays are in playing order; `videos` counts from 0."""

    number: int
    seed: int
    videos: NDArray[np.int64]
    onsets_s: FloatArray
    ratings: FloatArray

    @classmethod
    def draw(cls, number: int, seed: int) -> "Sitting":
        # People agree in part about a video, which is what the stimulus-alone baseline measures.
        consensus = np.random.default_rng([seed, 0]).normal(5.3, 1.4, (VIDEOS, 4))
        rng = np.random.default_rng([seed, number, 1])
        videos = rng.permutation(VIDEOS)
        ratings = consensus[videos] + rng.normal(0, 0.4, 4) + rng.normal(0, 1.4, (VIDEOS, 4))
        ratings = np.clip(ratings, 1, 9).round(2)
        ratings[rng.random(ratings.shape) < 0.013] = 5.0
        onsets_s = _FIRST_VIDEO_S + np.r_[0, np.cumsum(rng.uniform(76, 86, VIDEOS - 1))]
        return cls(number, seed, videos, np.round(onsets_s * 128) / 128, ratings)

    @property
    def duration_s(self) -> float:
        return float(np.ceil(self.onsets_s[-1] + VIDEO_S + 25))

    def record(self, rate_hz: float, effect: float) -> Recording:
        states = []
        for onset_s, (valence, arousal, *_) in zip(self.onsets_s, self.ratings, strict=True):
            states += [State(onset_s, valence, arousal), State(onset_s + VIDEO_S)]
        signals = "eeg eog emg gsr respiration bvp temperature"
        return simulate(
            states,
            self.duration_s,
            seed=[self.seed, self.number],
            effect=effect,
            electrodes=GENEVA_ORDER.split(),
            rates_hz={Signal(name): rate_hz for name in signals.split()},
        ).recording


def metadata_paths(folder: Path) -> list[Path]:
    return [
        folder / "metadata_csv" / f"{name}.csv" for name in ("participant_ratings", "video_list")
    ]


def write_metadata(folder: Path, sittings: Sequence[Sitting]) -> None:
    ratings = pd.concat(
        pd.DataFrame(
            {
                "Participant_id": sitting.number,
                "Trial": np.arange(1, VIDEOS + 1),
                "Experiment_id": sitting.videos + 1,
                # The stimulus computer's clock starts at its own moment and counts 0.1 ms.
                "Start_time": np.round((sitting.onsets_s + 19.5918) * 1e4).astype(int),
                **dict(
                    zip(
                        ("Valence", "Arousal", "Dominance", "Liking"),
                        sitting.ratings.T,
                        strict=True,
                    )
                ),
                "Familiarity": ""
                if sitting.number in _WITHOUT_FAMILIARITY
                else sitting.videos % 5 + 1,
            }
        )
        for sitting in sittings
    )
    numbers = range(1, VIDEOS + 1)
    videos = pd.DataFrame(
        {"Experiment_id": numbers, "Artist": "Simulated", "Title": [f"Video {n}" for n in numbers]}
    )
    for table, path in zip((ratings, videos), metadata_paths(folder), strict=True):
        write_csv(table, path, overwrite=True)
