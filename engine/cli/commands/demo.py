from pathlib import Path
from typing import Annotated

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.window import window_entry
from affectscope.engine.errors import InputError


def run(
    seconds: Annotated[
        float | None,
        typer.Option("--seconds", metavar="N", help="Record this long, save and quit."),
    ] = None,
    out: Annotated[Path | None, typer.Option("--out", help="Record to this session file.")] = None,
    screenshot: Annotated[
        Path | None, typer.Option("--screenshot", help="Save a picture of the window at the end.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Open the Bench on a simulated participant, over LSL on this machine only."""
    if seconds is not None and not 1 <= seconds <= 36_000:
        raise InputError(f"--seconds must be from 1 to 36000, not {seconds:g}.")
    raise typer.Exit(window_entry("demo")(seconds, out, screenshot, overwrite))
