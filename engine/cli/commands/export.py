from pathlib import Path
from typing import Annotated, Literal

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_json, print_notices, progress_bar
from affectscope.engine.errors import InputError

FormatName = Literal["edf", "bdf", "fif", "bids", "csv", "h5"]


def run(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Recordings, folders or trial tables.")
    ],
    out: Annotated[
        Path, typer.Option("--out", help="A file; for BIDS, trials or many recordings, a folder.")
    ],
    format: Annotated[
        FormatName | None, typer.Option("--format", help="[default: from the suffix of --out]")
    ] = None,
    start_s: Annotated[
        float | None, typer.Option("--start", metavar="S", help="From here.")
    ] = None,
    stop_s: Annotated[float | None, typer.Option("--stop", metavar="S", help="Up to here.")] = None,
    by_trial: Annotated[bool, typer.Option("--by-trial", help="A file for each trial.")] = False,
    anonymize: Annotated[
        bool, typer.Option("--anonymize", help="Remove dates, hosts, serials, paths and notes.")
    ] = False,
    subject: Annotated[str, typer.Option("--subject", help="BIDS: the subject's label.")] = "",
    session: Annotated[str, typer.Option("--session", help="BIDS: the session's label.")] = "",
    task: Annotated[str, typer.Option("--task", help="BIDS: the task's label.")] = "affect",
    first_run: Annotated[int, typer.Option("--run", min=1, help="BIDS: the first run.")] = 1,
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    participant: options.Participant = None,
    threshold: options.Threshold = None,
    ties: options.TieRule = "low",
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
) -> None:
    """Export signals with their markers, trials, ratings, annotations and estimates."""
    from dataclasses import asdict

    from affectscope.engine.exporters.options import BidsNames, ExportOptions, Format
    from affectscope.engine.exporters.signals import export_files

    name = format or out.suffix.lower().removeprefix(".")
    if name not in tuple(Format):
        raise InputError(f"{out} does not say what to write. Pass --format {'|'.join(Format)}.")
    rule, names = options.rating_rule(threshold, ties), BidsNames(subject, session, task, first_run)
    chosen = ExportOptions(
        Format(name), start_s, stop_s, by_trial, anonymize, overwrite, rule, names
    )
    reading = options.read_options(channels, rate_hz, participant)
    with progress_bar() as progress:
        result = export_files(paths, out, chosen, read_options=reading, progress=progress)
    print_notices([*result.skipped, *result.changes])
    if as_json:
        print_json(asdict(result) | {"paths": list(map(str, result.paths))})
    else:
        count = len(result.paths)
        print(f"Wrote and read back {result.paths[0] if count == 1 else f'{count} files: {out}'}")
    if result.failures:
        raise InputError("\n".join(["Some recordings were not exported:", *result.failures]))
