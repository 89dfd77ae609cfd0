"""Training on one data set and testing on another, such as DEAP and DREAMER."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.features.catalogue import describe_feature
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.learning.fitting import Task
from affectscope.engine.learning.folds import Running, run_folds
from affectscope.engine.learning.from_table import samples_from
from affectscope.engine.learning.matching import banded, same_unit, sentences, table_conflicts
from affectscope.engine.learning.recipes import DEFAULT, Layout, Recipe
from affectscope.engine.learning.reference import Level
from affectscope.engine.learning.results import Evaluation, OnEpoch
from affectscope.engine.learning.samples import Samples
from affectscope.engine.learning.scoring import score_outcomes
from affectscope.engine.learning.slots import Scaling
from affectscope.engine.learning.splits import Fold
from affectscope.engine.progress import Progress, no_progress

if TYPE_CHECKING:
    from affectscope.engine.features.table import FeatureTable

_OFFLINE = (
    "Offline only: each person's features were z-scored over their whole recording, "
    "which a live session cannot do."
)


def settings_like(table: "FeatureTable") -> ProcessingSettings:
    """The settings with which to measure the other data set, so that its bands match."""
    return banded(table.settings, table.inputs).model_copy(update={"channels": {}})


def evaluate_across(
    train_table: "FeatureTable",
    test_table: "FeatureTable",
    recipe: Recipe = DEFAULT,
    *,
    baselines: bool = True,
    progress: Progress = no_progress,
    on_epoch: OnEpoch | None = None,
) -> Evaluation:
    """The paper's recipe aligns the two by its Table 6. Any other learns only what both have."""
    _refuse_shared_trials(train_table, test_table)
    known = samples_from(train_table, recipe)
    by_table_6 = recipe.layout is Layout.GRID
    if by_table_6:
        new = _by_table_6(known, samples_from(test_table, recipe, known.features))
    else:
        known, new = _shared_part(known, train_table, test_table, recipe)
    both = _joined(known, new)
    rows = np.arange(len(both.labels))
    fold = Fold(rows[: len(known.labels)], rows[len(known.labels) :])
    title = f"{recipe.title}, on another data set"
    running = Running(1, progress, on_epoch)
    task = Task(recipe, new_people=True)
    outcomes = list(run_folds(both, [fold], task, title, baselines=baselines, running=running))
    evaluation = score_outcomes(both, outcomes, recipe, None, title)
    if not by_table_6:
        return evaluation
    marks = {"offline_only": True, "verdict": f"{evaluation.verdict} {_OFFLINE}"}
    return evaluation.model_copy(update=marks)


def _refuse_shared_trials(one: "FeatureTable", other: "FeatureTable") -> None:
    """File names can differ between copies, so rows are known by their values."""
    shared = [name for name in one.feature_names if name in set(other.feature_names)][:50]
    if not shared:
        raise InputError("The two data sets have no feature in common.")
    known, new = (
        {row.tobytes() for row in table.frame[shared].dropna(how="all").fillna(0).to_numpy("f4")}
        for table in (one, other)
    )
    if len(known & new) > 1:
        raise InputError("The test data holds trials that are in the training data too.")


def _by_table_6(known: Samples, new: Samples) -> Samples:
    """Absent electrodes get the mean of the others; then z-scores by person; the rest is 0."""
    values = new.windows.copy()
    by_measure: dict[str, list[int]] = {}
    for column, info in enumerate(map(describe_feature, known.features)):
        if info.modality == "eeg" and info.scope == "channel":
            by_measure.setdefault(info.measure, []).append(column)
    for columns in by_measure.values():
        block = values[:, columns]
        with np.errstate(invalid="ignore"):
            mean = np.nansum(block, axis=1) / np.isfinite(block).sum(axis=1)
        values[:, columns] = np.where(np.isnan(block).all(axis=0), mean[:, None], block)
    for own in (new.person == person for person in np.unique(new.person)):
        values[own] = Scaling.fit(values[own], robust=False).apply(values[own])
    # The model standardises with the training data's figures, which gives the z-scores back.
    trained = Scaling.fit(known.windows, robust=False)
    return replace(
        new, windows=np.where(values == 0, np.nan, trained.centre + values * trained.scale)
    )


def _shared_part(
    known: Samples, train_table: "FeatureTable", test_table: "FeatureTable", recipe: Recipe
) -> tuple[Samples, Samples]:
    """The features that mean the same in both. Only which the test data has is looked at."""
    faults = table_conflicts(train_table.inputs, train_table.settings, test_table)
    rescaled = {
        signal
        for signal, info in test_table.inputs.items()
        if signal in train_table.inputs
        and not same_unit(info.unit, train_table.inputs[signal].unit)
    }
    measured = test_table.frame[list(test_table.feature_names)].notna().any()
    columns = [
        column
        for column, info in enumerate(map(describe_feature, known.features))
        if measured.get(info.name, False)
        and not set(info.signals) & (set(faults) | (rescaled if info.in_signal_unit else set()))
    ]
    if not columns:
        raise InputError(
            " ".join(["The two data sets have no feature in common.", *sentences(faults)])
        )
    shared = known.with_features(np.array(columns))
    new = samples_from(test_table, recipe, shared.features)
    note = f"It learnt from the {len(columns)} of {len(known.features)} features that both have."
    return shared, replace(new, notes=(*new.notes, note, *sentences(faults)))


def _joined(known: Samples, new: Samples) -> Samples:
    if unknown := sorted(set(new.classes) - set(known.classes)):
        raise InputError(f"The training data lacks the test data's classes {', '.join(unknown)}.")
    relabel = np.array([known.classes.index(name) for name in new.classes])
    steps = min(known.steps.shape[1], new.steps.shape[1])
    timed = [each.elapsed_s for each in (known, new) if each.elapsed_s is not None]
    return replace(
        new,
        classes=known.classes,
        people=known.people + new.people,
        windows=np.vstack([known.windows, new.windows]),
        steps=np.vstack([known.steps[:, -steps:], new.steps[:, -steps:] + len(known.windows)]),
        levels={
            name: Level(*map(np.vstack, zip(level, new.levels[name], strict=True)))
            for name, level in known.levels.items()
            if name in new.levels
        },
        labels=np.concatenate([known.labels, relabel[new.labels]]),
        person=np.concatenate([known.person, new.person + len(known.people)]),
        trial=np.concatenate([known.trial, new.trial + known.trial.max() + 1]),
        stimulus=np.full(len(known.labels) + len(new.labels), -1),
        beside_baseline=np.concatenate([known.beside_baseline, new.beside_baseline]),
        duration_s=np.concatenate([known.duration_s, new.duration_s]),
        elapsed_s=np.concatenate(timed) if len(timed) == 2 else None,
        simulated=known.simulated or new.simulated,
    )
