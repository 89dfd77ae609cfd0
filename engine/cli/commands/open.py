from pathlib import Path
from typing import Annotated

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.window import window_entry
from affectscope.engine.errors import InputError


def run(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A recording or a folder.")],
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    participant: options.Participant = None,
) -> None:
    """Open a file or folder in Review."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    raise typer.Exit(
        window_entry("open")(path, options.read_options(channels, rate_hz, participant))
    )
