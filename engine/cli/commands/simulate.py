from typing import Annotated, Literal

import typer
from typer import Option

from affectscope.engine.cli import options
from affectscope.engine.cli.output import progress_bar


def run(
    out: options.Out,
    layout: Annotated[
        Literal["session", "deap", "deap-mat", "deap-bdf", "dreamer"],
        Option(help="Which kind of files."),
    ] = "session",
    people: Annotated[int, Option(min=1, help="How many people.")] = 4,
    effect: Annotated[
        float, Option(min=0, max=10, help="How strongly signals follow ratings; 0 is not at all.")
    ] = 1.0,
    seed: options.Seed = 0,
    first: Annotated[
        int, Option(min=1, help="The first person's number. DEAP's oddities start at 23.")
    ] = 1,
    trials: Annotated[int, Option(min=1, max=500, help="Trials in a session.")] = 16,
    trial_seconds: Annotated[float, Option(min=1, max=120, help="A session's trial length.")] = 20,
    wrong_labels: Annotated[
        bool, Option("--wrong-labels", help="Give DEAP the faulty labels of a widespread copy.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write simulated sessions, or files laid out like DEAP or DREAMER."""
    from affectscope.engine.simulation.layouts import write_layout

    with progress_bar() as progress:
        write_layout(
            layout,
            out,
            people=people,
            effect=effect,
            seed=seed,
            first=first,
            trials=trials,
            trial_s=trial_seconds,
            wrong_labels=wrong_labels,
            overwrite=overwrite,
            progress=progress,
        )
    typer.echo(f"Wrote {people} simulated {'person' if people == 1 else 'people'} to {out}")
