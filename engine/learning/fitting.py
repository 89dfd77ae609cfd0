"""From training rows to a predictor. Nothing here sees any other row."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from affectscope.engine.learning.design import Design
from affectscope.engine.learning.epochs import Lesson, run_epochs
from affectscope.engine.learning.linear import LinearFit, Pools, fit_linear
from affectscope.engine.learning.metrics import surely_lower
from affectscope.engine.learning.predictor import Network, Predictor
from affectscope.engine.learning.recipes import Architecture, Layout, Recipe, Reference
from affectscope.engine.learning.results import Curve, OnEpoch
from affectscope.engine.learning.samples import Samples
from affectscope.engine.learning.slots import GRID, IntArray, Scaling, Slots, anova_f, best_columns
from affectscope.engine.learning.splits import assign_folds
from affectscope.engine.recording import FloatArray

_INNER_FOLDS = 5
_LEAST_PEOPLE_FOR_INNER_FOLDS = 3
_LINEAR_PLACES = 256
_TOKEN_PLACES = 32
_LARGE_STUDY_ROWS = 500
_UNSEEN_CLASS_LOGIT = -20.0
_PREFERENCE = (Reference.RECENT, Reference.BASELINE, Reference.NONE)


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


class _Training(NamedTuple):
    """The training rows, in `groups` that stay whole in the inner `folds`."""

    samples: Samples
    rows: IntArray
    labels: IntArray
    groups: IntArray
    folds: IntArray


def fit(
    samples: Samples, rows: IntArray, task: Task, run: str = "", on_epoch: OnEpoch | None = None
) -> Fit:
    recipe, labels = task.recipe, samples.labels[rows]
    people = len(np.unique(samples.person[rows]))
    by_person = task.new_people and people >= _LEAST_PEOPLE_FOR_INNER_FOLDS
    groups = (samples.person if by_person else samples.trial)[rows]
    folds = assign_folds(groups, labels, _INNER_FOLDS, recipe.seed)
    training = _Training(samples, rows, labels, groups, folds)
    predictor, evidence = (task.start, None) if task.start else _prepare(training, task)
    if predictor.network is None:
        return Fit(predictor, Curve(), 0.0)
    related = samples.sequences(predictor.reference, rows, predictor.steps)
    inputs = predictor.network.slots.arrange(related)
    if evidence is None:
        evidence = np.zeros((len(rows), 1, len(samples.classes)))
        evidence[:, 0] = predictor.linear.logits(related[:, -1]) if predictor.linear else 0
    lesson = Lesson(inputs, evidence, predictor.prior, labels, folds == 0)
    network, curve, seconds = run_epochs(predictor.network, lesson, recipe, run, on_epoch)
    return Fit(replace(predictor, network=network), curve, seconds)


def _prepare(training: _Training, task: Task) -> tuple[Predictor, FloatArray | None]:
    """All but the network's weights, and the linear path's held-out evidence."""
    recipe, classes = task.recipe, len(training.samples.classes)
    seen = np.bincount(training.labels, minlength=classes) > 0
    prior = np.where(seen, 0.0, _UNSEEN_CLASS_LOGIT)
    is_linear = recipe.architecture is Architecture.LINEAR
    if recipe.layout is Layout.GRID and not is_linear:
        reference = recipe.reference or Reference.NONE
        return Predictor(reference, prior, None, _new_network(training, reference, task)), None
    reference, linear = _best_linear_fit(training, recipe)
    network = None if is_linear else _new_network(training, reference, task)
    return Predictor(reference, prior, linear.path, network), linear.evidence


def _best_linear_fit(training: _Training, recipe: Recipe) -> tuple[Reference, LinearFit]:
    """Choosing among near equals only adds noise, so a later reference must be clearly better."""
    offered = [recipe.reference] if recipe.reference else training.samples.references
    first, *others = (each for each in _PREFERENCE if each in offered)
    best = first, _linear_fit(training, recipe, first)
    for reference in others:
        fitted = _linear_fit(training, recipe, reference)
        if surely_lower(fitted.losses, best[1].losses, training.labels, training.groups):
            best = reference, fitted
    return best


def _linear_fit(training: _Training, recipe: Recipe, reference: Reference) -> LinearFit:
    samples, rows = training.samples, training.rows
    if recipe.layout is Layout.GRID:
        pools = Pools([np.arange(len(samples.features))], math.prod(GRID), views=1)
    else:
        views = 1 if reference is Reference.NONE else 2
        pools = Pools(list(samples.modalities.values()), _LINEAR_PLACES, views)
    values, trials = samples.related(reference, rows), len(np.unique(samples.trial[rows]))
    return fit_linear(values, training.labels, training.folds, pools, len(samples.classes), trials)


def _new_network(training: _Training, reference: Reference, task: Task) -> Network:
    recipe, samples = task.recipe, training.samples
    slots = _select(training, reference, recipe.layout)
    # A trial's first steps lie in the trial before, so they need whole people to be held out.
    in_time = recipe.layout is Layout.TOKENS and task.new_people
    large = len(training.rows) >= _LARGE_STUDY_ROWS
    design = Design(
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
    return Network(design, slots)


def _select(training: _Training, reference: Reference, layout: Layout) -> Slots:
    """The features with the highest ANOVA F. The rows kept for early stopping have no say."""
    samples = training.samples
    learning = training.folds != 0 if training.folds.any() else training.folds == 0
    values = samples.related(reference, training.rows[learning])
    scaling = Scaling.fit(values, robust=layout is Layout.TOKENS)
    scores = anova_f(scaling.apply(values), training.labels[learning])
    if layout is Layout.GRID:
        columns = best_columns(scores, np.arange(len(scores)), math.prod(GRID)).reshape(GRID)
    else:
        pools = samples.modalities.values()
        columns = np.array([best_columns(scores, pool, _TOKEN_PLACES) for pool in pools])
    return Slots.choose(columns, scaling)
