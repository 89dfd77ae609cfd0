from pathlib import Path
from typing import Annotated

import typer

from affectscope.engine.cli.output import print_notices, progress_bar


def run(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="[S.h5]", help="The session. Without it, lists unfinished ones."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", help="Save it there instead, such as on another disk.")
    ] = None,
) -> None:
    """Finish a session whose recorder or window died."""
    from affectscope.engine.sessions.recovery import clock_time, recover, unfinished_sessions

    if path is None:
        found = [session.describe() for session in unfinished_sessions()]
        print("\n".join(found) or "No session is unfinished.")
        return
    with progress_bar() as progress:
        recovered = recover(path, out, progress=progress)
    print_notices(recovered.losses)
    print(f"{recovered.path} is saved, up to {clock_time(recovered.saved_up_to_s)}.")
