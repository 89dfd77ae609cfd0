"""Made-up feature tables whose truth is known."""

import numpy as np
import pandas as pd

from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.table import FeatureTable
from affectscope.engine.recording import QUADRANTS

MODALITIES = ("eeg", "gsr", "cardiac")


def make_table(
    *, people=8, trials=12, windows=1, features=30, effect=0.0, seed=0, classes=QUADRANTS, taste=0.0
):
    """Each person and each trial has a signature. `taste` makes people favour a class."""
    random = np.random.default_rng(seed)
    patterns = random.normal(size=(len(classes), features)) * (np.arange(features) < 12)
    spans, values = [], []
    for person in range(people):
        odds = np.exp(taste * random.normal(size=len(classes)))
        labels = random.choice(len(classes), trials, p=odds / odds.sum())
        own = random.normal(size=features)
        for trial, label in enumerate(labels):
            signature = own + random.normal(size=features) + effect * patterns[label]
            for window in range(windows):
                onset_s = 10.0 * (trial * windows + window)
                spans.append((f"p{person:02}", trial, onset_s, classes[label]))
                values.append(signature + 0.3 * random.normal(size=features))
    return table_of(spans, np.array(values), 10.0, windowed=windows > 1)


def table_of(spans, values, duration_s, *, windowed=True):
    """From (participant, trial, onset, label) for each row of `values`. Baselines are only past."""
    names = [f"{MODALITIES[at % 3]}.made_up_{at}" for at in range(values.shape[1])]
    frame = pd.DataFrame(spans, columns=["participant", "trial", "onset_s", "label"]).assign(
        file=lambda rows: rows["participant"] + ".h5",
        duration_s=duration_s,
        stimulus="",
        exclusion="",
        baseline="",
        time_known=True,
        simulated=True,
    )
    frame = pd.concat([frame, pd.DataFrame(values, columns=names)], axis=1)
    return FeatureTable(
        frame=frame[frame["label"] != "baseline"].reset_index(drop=True),
        feature_names=names,
        baseline_windows=frame[:0],
        history=frame if windowed else frame[:0],
        settings=ProcessingSettings(),
        window_s=duration_s if windowed else None,
    )


def drift_table(schedule_path, seed=0):
    """Sensors that only warm up, on the schedule of a trial table."""
    random = np.random.default_rng(seed)
    spans, values = [], []
    for person, trials in pd.read_csv(schedule_path).groupby("participant"):
        times_s, sizes = random.uniform(300, 1500, 6), random.uniform(0.5, 2, 6)
        for number, trial in enumerate(trials.itertuples()):
            for onset_s in trial.onset_s + 60.0 * np.arange(trial.duration_s // 60):
                spans.append((person, number, onset_s, trial.label))
                values.append(sizes * (1 - np.exp(-onset_s / times_s)) + random.normal(0, 0.003, 6))
    return table_of(spans, np.array(values), 60.0)
