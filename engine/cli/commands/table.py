from pathlib import Path
from typing import Annotated, Literal

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_notices, progress_bar


def run(
    inputs: options.Inputs,
    out: Annotated[Path, typer.Option("--out", help="A .csv, .xlsx or .parquet file.")],
    long: Annotated[
        bool, typer.Option("--long/--wide", help="A row for each feature too, or a column.")
    ] = False,
    values: Annotated[
        Literal["corrected", "raw", "all"],
        typer.Option("--values", help="Features less their baseline, raw, or these and baselines."),
    ] = "corrected",
    features: Annotated[
        list[str] | None,
        typer.Option("--feature", metavar="PATTERN", help="Only these, as in 'gsr.*'."),
    ] = None,
    participants: Annotated[
        Path | None, typer.Option("--participants", help="A sheet with a row for each participant.")
    ] = None,
    model: Annotated[
        str, typer.Option("--model", help="Estimate with this model, not the stored estimates.")
    ] = "",
    study: Annotated[
        Path | None, typer.Option("--study", help="Take the settings from this study file.")
    ] = None,
    anonymize: Annotated[
        bool, typer.Option("--anonymize", help="Remove dates, hosts, serials, paths and notes.")
    ] = False,
    jobs: options.Jobs = 1,
    threshold: options.Threshold = None,
    ties: options.TieRule = "low",
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    participant: options.Participant = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write the table for statistics: a row for each participant and trial."""
    from affectscope.engine.exporters.options import TableOptions
    from affectscope.engine.exporters.statistics import export_table
    from affectscope.engine.features.settings import settings_from

    chosen = TableOptions(
        long=long,
        values=values,
        features=tuple(features or ()),
        participants=participants,
        model=model,
        settings=settings_from(study),
        rule=options.rating_rule(threshold, ties),
        anonymize=anonymize,
        overwrite=overwrite,
        jobs=jobs,
    )
    reading = options.read_options(channels, rate_hz, participant)
    with progress_bar() as progress:
        result = export_table(inputs, out, chosen, read_options=reading, progress=progress)
    print_notices([*result.skipped, *result.changes])
    print(f"Wrote {' and '.join(map(str, result.paths))}")
