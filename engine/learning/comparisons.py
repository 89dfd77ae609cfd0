"""Several evaluations of one table, side by side. Each function gives them by title."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypedDict, Unpack

import numpy as np

from affectscope.engine.learning.evaluation import cross_validate
from affectscope.engine.learning.folds import Running
from affectscope.engine.learning.from_table import samples_from
from affectscope.engine.learning.recipes import DEFAULT, PAPER, Architecture, Recipe, Reference
from affectscope.engine.learning.results import Evaluation, OnEpoch, Split
from affectscope.engine.learning.samples import Samples
from affectscope.engine.learning.slots import EMPTY, GRID, Scaling, anova_f, best_columns
from affectscope.engine.progress import Progress, no_progress

if TYPE_CHECKING:
    from affectscope.engine.features.table import FeatureTable

GAMMAS = (0.5, 1.0, 2.0, 3.0, 5.0)
HONEST = "Honest"
SELECTION_FIRST = "Selection before the split (invalid)"
SHUFFLED_WINDOWS = "Shuffled windows (invalid)"


class Options(TypedDict, total=False):
    """As for `evaluate`. The baselines are the same for every entry, so only the first has them."""

    split: Split | None
    folds: int
    baselines: bool
    jobs: int
    progress: Progress
    on_epoch: OnEpoch | None


def ablations(
    table: "FeatureTable",
    recipe: Recipe = PAPER,
    architectures: Iterable[Architecture] = tuple(Architecture),
    **options: Unpack[Options],
) -> dict[str, Evaluation]:
    """The hybrid, its four ablations, the capacity-matched CNN and a linear model."""
    samples = samples_from(table, recipe)
    runs = {each.title_text: (samples, recipe.but(architecture=each)) for each in architectures}
    return _compare(runs.items(), options)


def gamma_sweep(
    table: "FeatureTable",
    recipe: Recipe = PAPER,
    gammas: Iterable[float] = GAMMAS,
    **options: Unpack[Options],
) -> dict[str, Evaluation]:
    samples = samples_from(table, recipe)
    runs = {f"gamma {gamma:g}": (samples, recipe.but(focal_gamma=gamma)) for gamma in gammas}
    return _compare(runs.items(), options)


def modality_scores(
    table: "FeatureTable",
    recipe: Recipe = DEFAULT,
    subsets: Mapping[str, Sequence[str]] | None = None,
    **options: Unpack[Options],
) -> dict[str, Evaluation]:
    """All modalities, then each alone and each left out; or the `subsets` of them, by title.

    A cross-modal feature goes when any of its signals goes.
    """
    present = list(samples_from(table, recipe).modalities)
    if subsets is None:
        single = [name for name in present if name != "cross"]
        subsets = {"All": present}
        if len(single) > 1:
            subsets |= {f"Only {name}": [name] for name in single}
        if len(single) > 2:
            subsets |= {f"Without {name}": [m for m in present if m != name] for name in single}
    recipes = {title: recipe.but(modalities=tuple(chosen)) for title, chosen in subsets.items()}
    runs = ((title, (samples_from(table, each), each)) for title, each in recipes.items())
    return _compare(runs, options)


def leakage_audit(
    table: "FeatureTable", recipe: Recipe = PAPER, **options: Unpack[Options]
) -> dict[str, Evaluation]:
    """The honest score, and those that two common mistakes would give on the same data.

    Shuffling needs a table with several windows to a trial, and is left out otherwise.
    """
    samples = samples_from(table, recipe)
    runs = {HONEST: (samples, recipe), SELECTION_FIRST: (_preselected(samples, recipe), recipe)}
    audit = _compare(runs.items(), options)
    mistakes = {SELECTION_FIRST: "the features were chosen with the test rows' labels in view"}
    rows = np.arange(len(samples.labels))
    if len(np.unique(samples.trial)) < len(rows):
        by_row = {SHUFFLED_WINDOWS: (replace(samples, trial=rows), recipe)}
        audit |= _compare(by_row.items(), options | {"split": Split.TRIAL, "baselines": False})
        mistakes[SHUFFLED_WINDOWS] = "windows of one trial lay on both sides of the split"
    for title, mistake in mistakes.items():
        verdict = (
            f"Invalid, do not report: {mistake}. That gives {audit[title].balanced_accuracy:.2f} "
            f"where the honest score is {audit[HONEST].balanced_accuracy:.2f}."
        )
        marks = {"valid": False, "above_chance": False, "p_value": 1.0, "verdict": verdict}
        audit[title] = audit[title].model_copy(update=marks)
    return audit


COMPARISONS: dict[str, Callable[..., dict[str, Evaluation]]] = {
    "ablations": ablations,
    "modalities": modality_scores,
    "gamma": gamma_sweep,
    "leakage": leakage_audit,
}


def _preselected(samples: Samples, recipe: Recipe) -> Samples:
    """Keep the best features of all rows, as many as the paper does."""
    values = samples.related(recipe.reference or Reference.NONE, np.arange(len(samples.labels)))
    scores = anova_f(Scaling.fit(values, robust=False).apply(values), samples.labels)
    best = best_columns(scores, np.arange(len(scores)), GRID[0] * GRID[1])
    return samples.with_features(best[best != EMPTY])


def _compare(
    runs: Iterable[tuple[str, tuple[Samples, Recipe]]], options: Options
) -> dict[str, Evaluation]:
    running = Running(
        options.get("jobs", 1), options.get("progress", no_progress), options.get("on_epoch")
    )
    split, folds = options.get("split"), options.get("folds", 5)
    compared: dict[str, Evaluation] = {}
    for title, (samples, recipe) in runs:
        baselines = options.get("baselines", True) and not compared
        compared[title] = cross_validate(
            samples, recipe, split, folds, running, baselines=baselines, title=title
        )
    return compared
