"""Made-up feature tables in which the truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd

from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.table import FeatureTable
from affectscope.engine.recording import RatingRule

NAMES = [
    *(
        f"eeg.{site}.{band}_power"
        for site in ("Fp1", "F4", "Cz", "P3", "O2")
        for band in ("alpha", "beta")
    ),
    "eeg.all.alpha_power",
    *(f"gsr.{measure}" for measure in ("level", "tonic_mean", "scr_rate")),
    *("cardiac.rate", "cardiac.rmssd", "respiration.rate", "respiration.depth"),
    *("cross.rsa", "cross.pulse_respiration_ratio", "cross.alpha_gsr_coupling"),
]


def made_up_table(
    seed=0, *, people=12, trials=16, windows=1, names=NAMES, effects=None, skewed=False
):
    """People differ by 3 SD and in their favourite ratings; a trial's windows are nearly alike.

    `effects` gives features that rise by so many SD in trials of high arousal.
    """
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), trials)
    ratings = (5 + rng.normal(0, 1, (people, 2))[person] + rng.normal(0, 2, (len(person), 2))).clip(
        1, 9
    )
    values = rng.normal(0, 3, (people, len(names)))[person] + rng.normal(
        size=(len(person), len(names))
    )
    for name, size in (effects or {}).items():
        values[:, names.index(name)] += size * (ratings[:, 1] > 5)
    values = np.repeat(values, windows, 0)
    if windows > 1:
        values += rng.normal(0, 0.2, values.shape)
    trial = np.tile(np.arange(trials), people)
    rows = pd.DataFrame(
        {
            "participant": [f"p{number:02}" for number in person],
            "file": [f"p{number:02}.h5" for number in person],
            "trial": trial + 1,
            "onset_s": trial * 60.0,
            "duration_s": 60.0,
            "label": [RatingRule().quadrant(*pair) for pair in ratings],
            "valence": ratings[:, 0],
            "arousal": ratings[:, 1],
        }
    ).assign(
        dominance=np.nan,
        liking=np.nan,
        scale_min=1.0,
        scale_max=9.0,
        time_known=True,
        simulated=True,
        **dict.fromkeys(("stimulus", "condition", "exclusion", "baseline", "missing"), ""),
    )
    rows = rows.loc[rows.index.repeat(windows)].reset_index(drop=True)
    features = pd.DataFrame(np.exp(values / 3) if skewed else values, columns=names)
    frame = pd.concat([rows, features], axis=1)
    window_s = 60 / windows if windows > 1 else None
    return FeatureTable(frame, list(names), frame[:0], frame[:0], ProcessingSettings(), window_s)


def numbered_names(count):
    return [f"eeg.E{number}.alpha_power" for number in range(count)]


def changed(table, **columns):
    return replace(table, frame=table.frame.assign(**columns))
