from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from affectscope.engine.cli import learning_options as learning
from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_json, progress_bar
from affectscope.engine.errors import InputError

if TYPE_CHECKING:
    from affectscope.engine.learning.results import Evaluation


def run(
    inputs: options.Inputs,
    split: learning.SplitName = None,
    folds: learning.Folds = 5,
    window_s: options.WindowSeconds = None,
    recipe_name: learning.RecipeName = "default",
    as_json: options.AsJson = False,
    compare: Annotated[
        Literal["ablations", "modalities", "gamma", "leakage"] | None,
        typer.Option(
            help="Also score each architecture; each modality alone and left out; five focal "
            "gammas; or the invalid scores that leaks would give."
        ),
    ] = None,
    test_on: Annotated[
        list[Path] | None,
        typer.Option(metavar="INPUT", help="Train on all of INPUT... and test on this data set."),
    ] = None,
    architecture: learning.ArchitectureName = None,
    reference: learning.ReferenceName = None,
    modalities: learning.Modalities = None,
    epochs: learning.Epochs = None,
    gamma: learning.Gamma = None,
    seed: options.Seed = 0,
    threshold: options.Threshold = None,
    ties: options.TieRule = "low",
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    jobs: learning.FoldJobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Cross-validate a recipe, beside its baselines and confounds."""
    from affectscope.engine.learning import comparisons, transfer
    from affectscope.engine.learning.evaluation import evaluate
    from affectscope.engine.learning.folds import usual_jobs
    from affectscope.engine.parallel import on_cluster

    if test_on and (compare or split):
        raise InputError("--test-on makes its own split, so it takes no --split or --compare.")
    recipe = learning.recipe_from(
        recipe_name,
        modalities,
        architecture=architecture,
        reference=reference,
        max_epochs=epochs,
        focal_gamma=gamma,
        seed=seed,
    )
    with on_cluster(cluster), progress_bar() as progress:
        reading: dict[str, Any] = {
            "window_s": window_s,
            "rule": options.rating_rule(threshold, ties),
            "options": options.read_options(channels, rate_hz),
            "jobs": jobs or 1,
            "progress": progress,
        }
        table = learning.load_table(inputs, **reading)
        if test_on:
            other = learning.load_table(test_on, settings=transfer.settings_like(table), **reading)
        jobs = jobs or usual_jobs(recipe, len(table.frame), folds)
        how: dict[str, Any] = {"split": split, "folds": folds, "jobs": jobs, "progress": progress}
        compared: dict[str, Evaluation] = {}
        with learning.naming(inputs):
            if test_on:
                evaluation = transfer.evaluate_across(table, other, recipe, progress=progress)
            elif compare:
                compared = comparisons.COMPARISONS[compare](table, recipe, **how)
                evaluation = next(iter(compared.values()))
            else:
                evaluation = evaluate(table, recipe, **how)
    _show(evaluation, compared, as_json=as_json)


def _show(evaluation: "Evaluation", compared: dict[str, "Evaluation"], *, as_json: bool) -> None:
    from affectscope.engine.learning.report import comparison_text, evaluation_text

    if as_json:
        others = {title: each.model_dump(mode="json") for title, each in compared.items()}
        print_json(evaluation.model_dump(mode="json") | ({"comparison": others} if others else {}))
        return
    print(evaluation_text(evaluation))
    if compared:
        print(f"\n{comparison_text(compared)}")
