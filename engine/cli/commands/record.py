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
    rate_hz: options.Rate = None,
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
    if rate_hz is not None and not (0 < rate_hz < 1e6 and len(streams or ()) == 1):
        raise InputError("--rate takes a rate above 0, and exactly one --stream that it is for.")
    with _stop_requests() as stop:
        from affectscope.engine.acquisition.headless import Job, record
        from affectscope.engine.recording import Purpose
        from affectscope.engine.recording.mapping import ChannelRole

        job = Job(
            out,
            streams=tuple(streams or ()),
            roles=tuple(map(ChannelRole.parse, channels or ())),
            seconds=seconds,
            model=model,
            study=study_path,
            baseline=baseline_path,
            rate_hz=rate_hz,
            participant=participant,
            purpose=Purpose(purpose),
            overwrite=overwrite,
        )
        summary = record(job, stop, _say)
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
