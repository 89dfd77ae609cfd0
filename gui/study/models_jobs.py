"""What the Models page can start, and the engine call behind each."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any

from affectscope.engine.learning.recipes import Recipe
from affectscope.engine.learning.results import OnEpoch, Split
from affectscope.engine.learning.run_log import log_run
from affectscope.engine.progress import Progress

if TYPE_CHECKING:
    from affectscope.engine.features.table import FeatureTable


class Job(Enum):
    """A title, and what the user gets. A comparison has the name that the engine gives it."""

    TRAIN = ("Train a model", "Cross-validates, trains on all rows, and adds it to the library.")
    EVALUATE = ("Evaluate", "Cross-validates beside the baselines, and keeps no model.")
    CALIBRATE = ("Calibrate to one person", "A personal model from one person's rated trials.")
    ABLATIONS = ("Compare networks", "The hybrid, its ablations, a wide CNN and a linear model.")
    MODALITIES = ("Compare signals", "Each modality alone, and each left out.")
    GAMMA = ("Sweep focal gamma", "The same network with five focal losses.")
    LEAKAGE = ("Leakage audit", "The invalid scores that two common mistakes would give here.")

    @property
    def makes_model(self) -> bool:
        return self in (Job.TRAIN, Job.CALIBRATE)


@dataclass(frozen=True)
class Request:
    """`base` names a model to fine-tune in a calibration."""

    job: Job
    recipe: Recipe
    split: Split | None
    folds: int
    name: str
    base: str


def carry_out(
    request: Request, table: "FeatureTable", progress: Progress, on_epoch: OnEpoch
) -> int:
    """Run in a worker process, store the model and the runs, and say how many runs there were."""
    from affectscope.engine.learning import comparisons, library
    from affectscope.engine.learning.calibration import calibrate
    from affectscope.engine.learning.evaluation import evaluate
    from affectscope.engine.learning.model_file import load_model
    from affectscope.engine.learning.training import train
    from affectscope.engine.learning.worker import run_in_worker

    def run(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        return run_in_worker(
            function, table, *arguments, progress=progress, on_epoch=on_epoch, **options
        )

    job, recipe = request.job, request.recipe
    folds = {"split": request.split, "folds": request.folds}
    if job.makes_model:
        library.check_free(request.name)
        if job is Job.TRAIN:
            model = run(train, recipe, name=request.name, **folds)
        else:
            base = load_model(request.base) if request.base else None
            model = run(calibrate, name=request.name, base=base)
        library.add_model(model)
        scored = {request.name: model.evaluation}
    elif job is Job.EVALUATE:
        scored = {recipe.title: run(evaluate, recipe, **folds)}
    else:
        scored = run(comparisons.COMPARISONS[job.name.lower()], recipe, **folds)
    for title, evaluation in reversed(scored.items()):
        log_run(title, evaluation, table.window_s)
    return len(scored)
