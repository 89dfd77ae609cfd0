from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_notices, progress_bar


def run(
    path: options.RecordingPath,
    out: options.Out,
    study: Annotated[
        Path | None, typer.Option("--study", help="Take the settings from this study file.")
    ] = None,
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    participant: options.Participant = None,
    overwrite: options.Overwrite = False,
) -> None:
    """List the beats, breaths, skin conductance responses, blinks and muscle bursts."""
    from affectscope.engine.features.events import event_table, find_events
    from affectscope.engine.features.settings import settings_from
    from affectscope.engine.outputs import refuse_existing, write_csv
    from affectscope.engine.readers import read

    refuse_existing(out, overwrite=overwrite)
    recording = read(path, options.read_options(channels, rate_hz, participant))
    notices = list(recording.notices)
    with progress_bar() as progress:
        found = find_events(recording, settings_from(study), progress, notices.append)
    print_notices(dict.fromkeys(notices))
    write_csv(event_table(found), out, overwrite=overwrite)
    counts = Counter(event.kind for event in found)
    listed = ", ".join(f"{count} {kind}" for kind, count in counts.items()) or "no"
    print(f"Wrote {listed} events to {out}{', from simulated signals' * recording.simulated}.")
