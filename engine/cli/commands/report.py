from pathlib import Path
from typing import Annotated

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_notices, progress_bar
from affectscope.engine.errors import InputError


def run(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Recordings, folders or trial tables.")
    ],
    out: Annotated[Path, typer.Option("--out", help="An .html file; for many, a folder.")],
    study: Annotated[
        Path | None,
        typer.Option("--study", help="Take the settings from this file, not the session's study."),
    ] = None,
    anonymize: Annotated[
        bool, typer.Option("--anonymize", help="Remove dates, hosts, serials, paths and notes.")
    ] = False,
    threshold: options.Threshold = None,
    ties: options.TieRule = "low",
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    participant: options.Participant = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a session's report: figures, quality, trials, notes and methods in one HTML file."""
    from affectscope.engine.analysis.session_report import ReportOptions, write_session_reports
    from affectscope.engine.features.settings import settings_from

    settings = settings_from(study) if study else None
    chosen = ReportOptions(settings, options.rating_rule(threshold, ties), anonymize, overwrite)
    reading = options.read_options(channels, rate_hz, participant)
    with progress_bar() as progress:
        result = write_session_reports(paths, out, chosen, read_options=reading, progress=progress)
    print_notices(result.skipped)
    count = len(result.paths)
    print(f"Wrote {result.paths[0] if count == 1 else f'{count} reports: {out}'}")
    if result.failures:
        raise InputError("\n".join(["Some recordings have no report:", *result.failures]))
