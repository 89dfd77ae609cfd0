import math
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from affectscope.engine.cli import options
from affectscope.engine.errors import InputError


def run(
    out: options.Out,
    streams: Annotated[
        list[str] | None,
        typer.Option("--stream", metavar="NAME[:TYPE][@HOST]", help="[default: every stream]"),
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option("--seconds", metavar="N", help="Stop this long after the first sample."),
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", help="A model's file or name, for live estimates.")
    ] = None,
    study_path: Annotated[
        Path | None,
        typer.Option("--study", help="Take streams, roles, model and settings from a study file."),
    ] = None,
    baseline_path: Annotated[
        Path | None, typer.Option("--baseline", help="The person's baseline, in another file.")
    ] = None,
    channels: options.Channels = None,
    participant: Annotated[str, typer.Option("--participant", help="A pseudonym.")] = "",
    purpose: Annotated[
        Literal["real", "pilot", "rehearsal"],
        typer.Option("--purpose", help="Analyses take only real sessions by default."),
    ] = "real",
    overwrite: options.Overwrite = False,
) -> None:
    """Record LSL streams without a window. Ctrl-C stops and saves."""
    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError(f"--seconds must be a time above 0, not {seconds:g}.")
    with _stop_requests() as stop:
        from affectscope.engine.acquisition.headless import Job, record
        from affectscope.engine.recording import Purpose
        from affectscope.engine.recording.mapping import ChannelRole

        roles = tuple(map(ChannelRole.parse, channels or ()))
        job = Job(out, tuple(streams or ()), roles, seconds, model, study_path, baseline_path)
        summary = record(job, participant, Purpose(purpose), overwrite, stop, _say)
    print(summary)


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """A second Ctrl-C gives up waiting for the save. The journal is then left to `recover`."""
    stop = threading.Event()

    def ask_to_stop(number: int, frame: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    names = ("SIGINT", "SIGTERM", "SIGBREAK")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    earlier = {number: signal.signal(number, ask_to_stop) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
