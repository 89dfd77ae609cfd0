"""From training rows to a predictor. Nothing here sees any other row."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from affectscope.engine.learning import linear
from affectscope.engine.learning.design import Design
from affectscope.engine.learning.epochs import Lesson, run_epochs
from affectscope.engine.learning.linear import Blend, LinearPath
from affectscope.engine.learning.predictor import Predictor
from affectscope.engine.learning.recipes import Architecture, Layout, Recipe, Reference
from affectscope.engine.learning.results import Curve, OnEpoch
from affectscope.engine.learning.samples import Samples
from affectscope.engine.learning.slots import GRID, IntArray, Scaling, Slots, anova_f, best_columns
from affectscope.engine.learning.splits import assign_folds
from affectscope.engine.recording import FloatArray

_INNER_FOLDS = 5
_LEAST_PEOPLE_FOR_INNER_FOLDS = 3
_MOST_PLACES = 96
_LARGE_STUDY_ROWS = 500


@dataclass(frozen=True)
class Task:
    """`new_people` says that the model is meant for people whom it has not seen. `start` is a
    predictor to fine-tune, on samples that hold exactly its features.
    """

    recipe: Recipe
    new_people: bool
    start: Predictor | None = None


class Fit(NamedTuple):
    predictor: Predictor
    curve: Curve
    seconds_per_epoch: float


def fit(
    samples: Samples, rows: IntArray, task: Task, run: str = "", on_epoch: OnEpoch | None = None
) -> Fit:
    recipe, labels = task.recipe, samples.labels[rows]
    people = len(np.unique(samples.person[rows]))
    by_person = task.new_people and people >= _LEAST_PEOPLE_FOR_INNER_FOLDS
    groups = (samples.person if by_person else samples.trial)[rows]
    folds = assign_folds(groups, labels, _INNER_FOLDS, recipe.seed)
    if task.start is None:
        predictor, evidence = _fit_linear_part(samples, rows, folds, task)
    else:
        predictor = task.start
        evidence = predictor.linear.evidence(predictor.inputs(samples, rows)[:, -1])
    if predictor.design is None:
        return Fit(predictor, Curve(), 0.0)
    lesson = Lesson(
        predictor.inputs(samples, rows), evidence, predictor.linear.prior, labels, groups
    )
    weights, curve, seconds = run_epochs(predictor, lesson, folds == 0, recipe, run, on_epoch)
    return Fit(replace(predictor, weights=weights), curve, seconds)


class _Candidate(NamedTuple):
    reference: Reference
    slots: Slots
    blend: Blend | None


def _fit_linear_part(
    samples: Samples, rows: IntArray, folds: IntArray, task: Task
) -> tuple[Predictor, FloatArray]:
    """The predictor without its network's weights, and each token's held-out evidence."""
    recipe, labels, classes = task.recipe, samples.labels[rows], len(samples.classes)
    references = samples.references if recipe.reference is None else [recipe.reference]
    candidates = [_try_reference(samples, rows, folds, recipe, each) for each in references]
    reference, slots, blend = min(candidates, key=lambda each: each.blend.loss if each.blend else 0)
    if blend is None:
        path = LinearPath.silent(slots.columns.shape, labels, classes)
        evidence = np.zeros((len(rows), len(slots.columns), classes))
    else:
        path = blend.fit(slots.arrange(samples.related(reference, rows)), labels)
        evidence = blend.evidence
    design = _design(samples, slots, task, len(rows))
    return Predictor(reference, slots, path, design), evidence


def _try_reference(
    samples: Samples, rows: IntArray, folds: IntArray, recipe: Recipe, reference: Reference
) -> _Candidate:
    labels, values = samples.labels[rows], samples.related(reference, rows)
    scaling = Scaling.fit(values, robust=recipe.layout is Layout.TOKENS)
    scaled = scaling.apply(values)
    select = _selector(samples, scaled, labels, recipe)
    # Early stopping must judge on rows that had no say in the selection.
    learning = np.flatnonzero(folds != 0) if folds.any() else np.arange(len(rows))
    slots = Slots.choose(select(learning), scaling)
    if recipe.layout is Layout.GRID and recipe.architecture is not Architecture.LINEAR:
        return _Candidate(reference, slots, None)
    padded = np.pad(scaled, ((0, 0), (0, 1)))  # EMPTY then points at zeros.
    blend = linear.cross_validate(
        lambda chosen: padded[:, select(chosen)],
        labels,
        samples.trial[rows],
        folds,
        len(samples.classes),
    )
    return _Candidate(reference, slots, blend)


def _selector(
    samples: Samples, scaled: FloatArray, labels: IntArray, recipe: Recipe
) -> Callable[[IntArray], IntArray]:
    """A function that picks the columns with the highest ANOVA F on the rows given to it."""
    if recipe.layout is Layout.TOKENS:
        pools = list(samples.modalities.values())
        shape = (len(pools), min(_MOST_PLACES, max(map(len, pools))))
    else:
        pools = [np.arange(len(samples.features))]
        shape = (1, math.prod(GRID)) if recipe.architecture is Architecture.LINEAR else GRID

    def select(rows: IntArray) -> IntArray:
        scores = anova_f(scaled[rows], labels[rows])
        places = math.prod(shape) // len(pools)
        return np.reshape([best_columns(scores, pool, places) for pool in pools], shape)

    return select


def _design(samples: Samples, slots: Slots, task: Task, rows: int) -> Design | None:
    recipe = task.recipe
    if recipe.architecture is Architecture.LINEAR:
        return None
    # A trial's first steps lie in the trial before, so they need whole people to be held out.
    in_time = recipe.layout is Layout.TOKENS and task.new_people
    large = rows >= _LARGE_STUDY_ROWS
    return Design(
        architecture=recipe.architecture,
        layout=recipe.layout,
        shape=(samples.steps.shape[1] if in_time else 1, *slots.columns.shape),
        classes=len(samples.classes),
        width=32 if large else 16,
        batch_rows=64 if large else 32,
        dropout=recipe.dropout,
        l2=recipe.l2,
        seed=recipe.seed,
    )
