from pathlib import Path
from typing import Annotated

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_notices, progress_bar


def run(
    path: options.RecordingPath,
    model_name: Annotated[
        str, typer.Option("--model", metavar="M", help="A model file, or a model's name.")
    ],
    out: options.Out,
    baseline: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The file with the person's baseline.")
    ] = None,
    step_s: Annotated[
        float, typer.Option("--step", metavar="S", help="Seconds between estimates.")
    ] = 1.0,
    show_anyway: Annotated[
        bool, typer.Option("--show-anyway", help="Estimate though the model did not beat chance.")
    ] = False,
    participant: options.Participant = None,
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a model's estimates for a recording, as a live session would have shown them."""
    from affectscope.engine.learning.estimate_table import estimate_table
    from affectscope.engine.learning.estimator import estimate_recording, mismatches
    from affectscope.engine.learning.model_file import load_model
    from affectscope.engine.learning.reading import baseline_in
    from affectscope.engine.outputs import refuse_existing, write_csv
    from affectscope.engine.readers import read

    refuse_existing(out, overwrite=overwrite)
    model = load_model(model_name)
    reading = options.read_options(channels, rate_hz, participant)
    recording = read(path, reading)
    span = baseline_in(baseline, reading) if baseline else None
    print_notices([*recording.notices, model.card.summary(), *mismatches(model, recording)])
    with progress_bar() as progress:
        estimates = estimate_recording(
            recording,
            model,
            baseline=span,
            baseline_options=reading,
            step_s=step_s,
            show_anyway=show_anyway,
            progress=progress,
        )
    write_csv(estimate_table(estimates, model.card, recording), out, overwrite=overwrite)
