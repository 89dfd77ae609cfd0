import sys
from contextlib import suppress
from typing import Annotated

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_notices


def run(
    path: options.RecordingPath,
    speed: Annotated[float, typer.Option("--speed", metavar="X", help="Times real time.")] = 1.0,
    start_s: Annotated[float, typer.Option("--start", metavar="S", help="Where to begin.")] = 0.0,
    wait: Annotated[bool, typer.Option("--wait", help="Begin once there is a consumer.")] = False,
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    participant: options.Participant = None,
) -> None:
    """Play a recording as LSL streams."""
    from affectscope.engine.acquisition.replay import Replay
    from affectscope.engine.readers import read

    recording = read(path, options.read_options(channels, rate_hz, participant))
    print_notices(recording.notices)
    with Replay(recording, speed=speed, start_s=start_s, wait=wait) as replay:
        when = ", once there is a consumer" if wait else ""
        print(f"Playing {replay.stop_s - start_s:.1f} s at {speed:g}×{when}:", file=sys.stderr)
        print(*(f"  {choice}" for choice in replay.choices), sep="\n", file=sys.stderr, flush=True)
        replay.start()
        with suppress(KeyboardInterrupt):
            while not replay.finished.wait(0.2):  # On Windows, only a timed wait hears Ctrl-C.
                continue
    if replay.error:
        raise replay.error
