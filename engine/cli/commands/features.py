from pathlib import Path
from typing import Annotated, Literal

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_notices, progress_bar


def run(
    inputs: options.Inputs,
    out: options.Out,
    window_s: options.WindowSeconds = None,
    values: Annotated[
        Literal["raw", "baseline", "corrected", "all"],
        typer.Option("--values", help="Raw features, their baseline, raw less baseline, or all."),
    ] = "raw",
    study: Annotated[
        Path | None, typer.Option("--study", help="Take the settings from this study file.")
    ] = None,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
    threshold: options.Threshold = None,
    ties: options.TieRule = "low",
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    participant: options.Participant = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a table of features, with a row for each trial or window."""
    from affectscope.engine.errors import InputError
    from affectscope.engine.features.extract import load_features
    from affectscope.engine.features.settings import settings_from
    from affectscope.engine.features.table_file import check_target
    from affectscope.engine.parallel import on_cluster

    check_target(out, overwrite=overwrite)
    with on_cluster(cluster), progress_bar() as progress:
        table = load_features(
            inputs,
            window_s=window_s,
            settings=settings_from(study),
            rule=options.rating_rule(threshold, ties),
            options=options.read_options(channels, rate_hz, participant),
            jobs=jobs,
            progress=progress,
        )
    print_notices([*table.notices, *table.problems])
    if values in ("baseline", "corrected") and table.baseline_windows.empty:
        raise InputError(f"{inputs[0]} has no baseline. Label a span `baseline` in a trial table.")
    table.write(
        out, ("raw", "baseline", "corrected") if values == "all" else (values,), overwrite=overwrite
    )
    simulated = ", from simulated signals" if table.simulated else ""
    print(
        f"Wrote {len(table.frame)} rows of {len(table.feature_names)} features to {out}{simulated}."
    )
