from functools import partial
from typing import Annotated

import typer

from affectscope.engine.cli import learning_options as learning
from affectscope.engine.cli import options
from affectscope.engine.cli.output import progress_bar


def run(
    inputs: options.Inputs,
    out: options.Out,
    window_s: options.WindowSeconds = None,
    recipe_name: learning.RecipeName = "default",
    name: Annotated[
        str | None, typer.Option(help="The model's name.  [default: the file's]")
    ] = None,
    description: Annotated[str, typer.Option(help="Text for the card: credit, limits.")] = "",
    split: learning.SplitName = None,
    folds: learning.Folds = 5,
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
    overwrite: options.Overwrite = False,
) -> None:
    """Cross-validate a recipe, train it on all the data, and write the model file."""
    from affectscope.engine.learning.folds import usual_jobs
    from affectscope.engine.learning.report import card_text
    from affectscope.engine.learning.results import Split
    from affectscope.engine.learning.training import live_window_s, train
    from affectscope.engine.outputs import refuse_existing
    from affectscope.engine.parallel import on_cluster

    refuse_existing(out, overwrite=overwrite)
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
        load = partial(
            learning.load_table,
            inputs,
            rule=options.rating_rule(threshold, ties),
            options=options.read_options(channels, rate_hz),
            jobs=jobs or 1,
            progress=progress,
        )
        table = load(window_s=window_s)
        if window_s := live_window_s(table):
            table = load(window_s=window_s)
        with learning.naming(inputs):
            model = train(
                table,
                recipe,
                name=name or out.stem,
                description=description,
                split=Split(split) if split else None,
                folds=folds,
                jobs=jobs or usual_jobs(recipe, len(table.frame), folds),
                progress=progress,
            )
    model.save(out, overwrite=overwrite)
    print(card_text(model.card))
