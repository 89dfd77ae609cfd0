"""Cross-validation of a recipe on a feature table."""

from typing import TYPE_CHECKING

from affectscope.engine.learning.fitting import Task
from affectscope.engine.learning.folds import Running, run_folds
from affectscope.engine.learning.from_table import samples_from
from affectscope.engine.learning.predictor import Predictor
from affectscope.engine.learning.recipes import DEFAULT, Recipe
from affectscope.engine.learning.results import Evaluation, OnEpoch, Split
from affectscope.engine.learning.samples import Samples
from affectscope.engine.learning.scoring import score_outcomes
from affectscope.engine.learning.splits import make_folds, usual_split
from affectscope.engine.progress import Progress, no_progress

if TYPE_CHECKING:
    from affectscope.engine.features.table import FeatureTable

__all__ = ["Evaluation", "Split", "cross_validate", "evaluate"]


def evaluate(
    table: "FeatureTable",
    recipe: Recipe = DEFAULT,
    *,
    split: Split | None = None,
    folds: int = 5,
    baselines: bool = True,
    jobs: int = 1,
    progress: Progress = no_progress,
    on_epoch: OnEpoch | None = None,
) -> Evaluation:
    """Score the recipe on rows that it has not seen: by participant, or for one person by trial."""
    running = Running(jobs, progress, on_epoch)
    samples = samples_from(table, recipe)
    return cross_validate(samples, recipe, split, folds, running, baselines=baselines)


def cross_validate(
    samples: Samples,
    recipe: Recipe,
    split: Split | None,
    folds: int,
    running: Running,
    *,
    baselines: bool = True,
    title: str = "",
    start: Predictor | None = None,
) -> Evaluation:
    split = Split(split or usual_split(samples))
    title = title or recipe.title
    task = Task(recipe, split is Split.PARTICIPANT, start)
    made = make_folds(samples, split, folds, recipe.seed)
    outcomes = list(run_folds(samples, made, task, title, baselines=baselines, running=running))
    return score_outcomes(samples, outcomes, recipe, split, title)
