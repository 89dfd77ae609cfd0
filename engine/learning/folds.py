"""Running folds, here or in other processes."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from affectscope.engine.learning.baselines import predict_baselines
from affectscope.engine.learning.fitting import Task, fit
from affectscope.engine.learning.recipes import Layout, Recipe
from affectscope.engine.learning.results import Curve, OnEpoch
from affectscope.engine.learning.samples import Samples
from affectscope.engine.learning.slots import IntArray
from affectscope.engine.learning.splits import Fold
from affectscope.engine.parallel import map_jobs
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.recording import FloatArray

_MOST_USUAL_JOBS = 4


@dataclass(frozen=True)
class Running:
    """How work is run and watched. None of it changes a result."""

    jobs: int = 1
    progress: Progress = no_progress
    on_epoch: OnEpoch | None = None


class Outcome(NamedTuple):
    fold: Fold
    probabilities: FloatArray
    baselines: dict[str, IntArray]
    curve: Curve
    parameters: int
    seconds_per_epoch: float
    rows_per_second: float


def usual_jobs(recipe: Recipe, rows: int, folds: int) -> int:
    """One process for little work, since each further one must load TensorFlow for itself."""
    import joblib

    worth_rows = 1000 if recipe.layout is Layout.GRID else 5000
    return min(int(joblib.cpu_count()), _MOST_USUAL_JOBS) if rows * folds >= worth_rows else 1


def run_folds(
    samples: Samples,
    folds: Sequence[Fold],
    task: Task,
    title: str,
    *,
    baselines: bool,
    running: Running,
) -> Iterator[Outcome]:
    """Epochs are reported as they happen with one job, and after each fold with more."""
    live = running.on_epoch if running.jobs == 1 else None
    work = partial(_run_fold, samples, task, baselines, live)
    named = [(f"{title}, fold {number}", fold) for number, fold in enumerate(folds, 1)]
    activity = f"Testing {title}"
    for outcome in map_jobs(
        work, named, jobs=running.jobs, progress=running.progress, activity=activity
    ):
        if running.on_epoch and not live:
            for epoch in outcome.curve.epochs:
                running.on_epoch(epoch)
        yield outcome


def _run_fold(
    samples: Samples, task: Task, baselines: bool, on_epoch: OnEpoch | None, named: tuple[str, Fold]
) -> Outcome:
    run, fold = named
    # One thread gives the same sums whatever the number of jobs.
    with threadpool_limits(1):
        predictor, curve, seconds_per_epoch = fit(samples, fold.train, task, run, on_epoch)
        related = samples.sequences(predictor.reference, fold.test, predictor.steps)
        runner = predictor.keras_runner()
        started = time.perf_counter()
        probabilities = np.exp(predictor.log_probabilities(related, runner))
        rows_per_second = len(related) / max(time.perf_counter() - started, 1e-9)
        rivals = {}
        if baselines and fold.scored:
            rivals = predict_baselines(samples, fold, predictor.reference, task.recipe.seed)
    return Outcome(
        fold, probabilities, rivals, curve, predictor.parameters, seconds_per_epoch, rows_per_second
    )
