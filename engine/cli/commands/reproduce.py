from pathlib import Path
from typing import Annotated

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.output import progress_bar

# Each training process holds about a gigabyte.
_MOST_USUAL_JOBS = 4


def run(
    deap: Annotated[Path, typer.Argument(metavar="DEAP_DIR", help="The folder of DEAP's files.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the pages.")],
    dreamer: Annotated[Path | None, typer.Option(metavar="F", help="DREAMER.mat.")] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Check the set-up on a few people and epochs.")
    ] = False,
    threshold: options.Threshold = None,
    ties: options.TieRule = "low",
    seed: options.Seed = 0,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="How many processes.  [default: the cores, up to 4]")
    ] = None,
    cluster: options.Cluster = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Run every table and figure of the paper. Give the same command again to resume."""
    import joblib

    from affectscope.engine.analysis.reproduction.run import reproduce
    from affectscope.engine.parallel import on_cluster

    with on_cluster(cluster), progress_bar() as progress:
        index = reproduce(
            deap,
            out,
            dreamer=dreamer,
            quick=quick,
            rule=options.rating_rule(threshold, ties),
            seed=seed,
            jobs=jobs or min(joblib.cpu_count(), _MOST_USUAL_JOBS),
            overwrite=overwrite,
            progress=progress,
        )
    print(f"Wrote {index}")
