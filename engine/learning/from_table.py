"""Turns a feature table into Samples."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.features.catalogue import describe_feature
from affectscope.engine.features.registry import processors
from affectscope.engine.learning.recipes import Layout, Recipe, Reference
from affectscope.engine.learning.reference import Level, recent_levels
from affectscope.engine.learning.samples import TIME_STEPS, Samples, modality_of, on_model_scale
from affectscope.engine.learning.slots import IntArray
from affectscope.engine.recording import BASELINE_LABEL, FloatArray

if TYPE_CHECKING:
    import pandas as pd

    from affectscope.engine.features.table import FeatureTable

MOST_CLASSES = 50
# A reference that many rows lack would say more about where a row lies than about the person.
_LEAST_COVERAGE = 0.9
_LEAST_PAST_S = 120.0


def logarithmic(features: Sequence[str]) -> IntArray:
    """The numbers of the skewed, positive features, such as powers."""
    return np.flatnonzero([describe_feature(name).logarithmic for name in features])


def samples_from(
    table: "FeatureTable", recipe: Recipe, features: Sequence[str] | None = None
) -> Samples:
    """The labelled rows that are not excluded. `features` fixes the columns, present or not."""
    features = tuple(_wanted_features(table, recipe) if features is None else features)
    logs = logarithmic(features)

    def measured(frame: "pd.DataFrame") -> FloatArray:
        return on_model_scale(frame.reindex(columns=features).to_numpy(np.float32), logs)

    values = measured(table.frame)
    kept, notes = _usable_rows(table.frame, values)
    frame, values = table.frame[kept], values[kept]
    levels = {}
    steps = np.arange(len(frame))[:, None]
    baseline_onsets_s = _own_baseline_onsets_s(table)[kept]
    if recipe.reference in (None, Reference.BASELINE):
        baseline = measured(table.baseline)[kept]
        # A live session would not have had a baseline that comes later.
        baseline[((baseline_onsets_s > frame["onset_s"]) & frame["time_known"]).to_numpy()] = np.nan
        levels[Reference.BASELINE] = Level(baseline, np.ones_like(values))
    if recipe.layout is Layout.TOKENS and table.window_s and frame["time_known"].all():
        history = measured(table.history)
        recent, earlier = _recent_past(frame, table.history, history, table.window_s)
        if _past_is_long(frame, table.window_s) and _covers(recent, values):
            levels[Reference.RECENT] = recent
            steps = np.hstack([np.where(earlier < 0, steps, earlier + len(values)), steps])
            values = np.vstack([values, history])
    own = values[: len(frame)]
    levels = {name: level for name, level in levels.items() if _covers(level, own)}
    if recipe.reference and recipe.reference not in (Reference.NONE, *levels):
        raise InputError(f"Too few rows can be measured {recipe.reference.title_text}.")
    classes = _classes(frame["label"])
    person, people = frame["participant"].astype(str).factorize(sort=True)
    return Samples(
        features=features,
        classes=classes,
        people=tuple(people),
        windows=values,
        steps=steps,
        levels=levels,
        labels=frame["label"].map(classes.index).to_numpy(np.intp),
        person=person,
        trial=_inseparable_trials(frame),
        stimulus=frame["stimulus"].where(frame["stimulus"] != "").factorize()[0],
        beside_baseline=np.isfinite(baseline_onsets_s).astype(np.intp),
        duration_s=frame["duration_s"].to_numpy(float),
        elapsed_s=frame["onset_s"].to_numpy(float) if frame["time_known"].all() else None,
        window_s=table.window_s or float(frame["duration_s"].median()),
        simulated=table.simulated,
        notes=tuple(notes),
    )


def _wanted_features(table: "FeatureTable", recipe: Recipe) -> list[str]:
    names = list(table.feature_names)
    names = [name for name, any_ in table.frame[names].notna().any().items() if any_]
    present = list(dict.fromkeys(map(modality_of, names)))
    if lacking := [modality for modality in recipe.modalities if modality not in present]:
        raise InputError(
            f"The data has no {lacking[0]!r} features. It has: {', '.join(present) or 'none'}."
        )
    if not recipe.modalities:
        return names
    modality = {str(each.signal): each.modality for each in processors().values()}

    def needs(name: str) -> set[str]:
        return {modality_of(name), *(modality.get(s, s) for s in describe_feature(name).signals)}

    return [name for name in names if needs(name) <= set(recipe.modalities)]


def _usable_rows(frame: "pd.DataFrame", values: FloatArray) -> tuple[np.ndarray, list[str]]:
    faults = {
        "no class": frame["label"].isin(["", BASELINE_LABEL]).to_numpy(),
        "excluded": (frame["exclusion"] != "").to_numpy(),
        "no usable signal": ~np.isfinite(values).any(axis=1),
    }
    kept, counts = np.ones(len(frame), dtype=bool), []
    for fault, rows in faults.items():
        if count := np.count_nonzero(rows & kept):
            counts.append(f"{fault}: {count}")
        kept &= ~rows
    note = (
        f"Left out {np.count_nonzero(~kept)} of {len(frame)} rows ({'; '.join(counts)})."
        if counts
        else ""
    )
    if not kept.any():
        if reason := next(filter(None, frame["exclusion"]), ""):
            note += f" The first exclusion says: {reason.rstrip('.')}."
        raise InputError(
            f"There is nothing to learn from. {note or 'There are no rows.'} "
            "Each trial needs a label, or valence and arousal ratings."
        )
    return kept, [note] if counts else []


def _classes(labels: "pd.Series") -> tuple[str, ...]:
    classes = tuple(sorted(set(labels)))
    if len(classes) < 2:
        raise InputError(f"Every trial has the class {classes[0]!r}. A model needs two or more.")
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The trials have {len(classes)} different labels, and the limit is {MOST_CLASSES}. "
            "A label should name a class, not a trial."
        )
    return classes


def _inseparable_trials(frame: "pd.DataFrame") -> IntArray:
    """Number the trials. Those that share samples, such as windows listed as trials, get one."""
    keys = ["participant", "file", "trial"]
    spans = (
        frame[[*keys, "onset_s"]]
        .assign(stop_s=frame["onset_s"] + frame["duration_s"])
        .groupby(keys)
        .agg(onset_s=("onset_s", "min"), stop_s=("stop_s", "max"))
        .sort_values(["participant", "file", "onset_s"])
    )
    reached_s = spans["stop_s"].groupby(keys[:2]).cummax().groupby(keys[:2]).shift()
    numbers = (~(spans["onset_s"] < reached_s - 0.05)).cumsum().rename("number") - 1
    return np.asarray(frame[keys].join(numbers, on=keys)["number"], dtype=np.intp)


def _own_baseline_onsets_s(table: "FeatureTable") -> FloatArray:
    """Where the last window of each row's baseline begins; NaN unless it is in the row's file."""
    keys = ["baseline", "file"]
    last_onsets_s = table.baseline_windows.groupby(keys)["onset_s"].max().rename("last_s")
    return np.asarray(table.frame[keys].join(last_onsets_s, on=keys)["last_s"], dtype=float)


def _covers(level: Level, values: FloatArray) -> bool:
    return bool(np.isfinite(level.relate(values)).any(axis=1).mean() >= _LEAST_COVERAGE)


def _past_is_long(frame: "pd.DataFrame", window_s: float) -> bool:
    return bool(frame["onset_s"].median() >= max(_LEAST_PAST_S, TIME_STEPS * window_s))


def _recent_past(
    frame: "pd.DataFrame", history: "pd.DataFrame", values: FloatArray, window_s: float
) -> tuple[Level, IntArray]:
    """Each row's recent level, and its preceding windows' places in the history, or -1."""
    level = Level(*np.full((2, len(frame), values.shape[1]), np.nan, dtype=np.float32))
    earlier = np.full((len(frame), TIME_STEPS - 1), -1)
    keys = ["participant", "file"]
    runs = history.groupby(keys).indices
    row_onsets_s, onsets_s = frame["onset_s"].to_numpy(), history["onset_s"].to_numpy()
    for key, rows in frame.groupby(keys).indices.items():
        if key not in runs:
            continue
        run = runs[key][np.argsort(onsets_s[runs[key]], kind="stable")]
        place = np.searchsorted(onsets_s[run], row_onsets_s[rows] - 1e-6).clip(max=len(run) - 1)
        listed = np.isclose(onsets_s[run][place], row_onsets_s[rows], rtol=0, atol=1e-6)
        rows, place = rows[listed], place[listed]
        found = recent_levels(values[run], onsets_s[run] + window_s, window_s)
        level.centre[rows], level.spread[rows] = found.centre[place], found.spread[place]
        earlier[rows] = run[np.maximum(place[:, None] - np.arange(TIME_STEPS - 1, 0, -1), 0)]
    return level, earlier
