from pathlib import Path
from typing import Annotated

import typer

from affectscope.engine.cli import learning_options as learning
from affectscope.engine.cli import options
from affectscope.engine.cli.output import progress_bar


def run(
    inputs: options.Inputs,
    name: Annotated[str | None, typer.Option(help="Keep it in the library by this name.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write it to this file instead.")] = None,
    base: Annotated[
        str | None, typer.Option("--from", metavar="M", help="Fine-tune this model.")
    ] = None,
    window_s: options.WindowSeconds = None,
    participant: options.Participant = None,
    threshold: options.Threshold = None,
    ties: options.TieRule = "low",
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Make a personal model from one person's rated trials, with a cross-validated score."""
    from affectscope.engine.errors import InputError
    from affectscope.engine.learning import library
    from affectscope.engine.learning.calibration import calibrate_files
    from affectscope.engine.learning.model_file import load_model
    from affectscope.engine.learning.report import card_text
    from affectscope.engine.outputs import refuse_existing

    if out:
        refuse_existing(out, overwrite=overwrite)
        name = name or out.stem
    elif name:
        library.check_free(name, overwrite=overwrite)
    else:
        raise InputError("Give --name to keep the model in the library, or --out for a file.")
    start = load_model(base) if base else None
    with progress_bar() as progress, learning.naming(inputs):
        model = calibrate_files(
            inputs,
            name=name,
            base=start,
            window_s=window_s,
            rule=options.rating_rule(threshold, ties),
            options=options.read_options(channels, rate_hz, participant),
            progress=progress,
        )
    if out:
        model.save(out, overwrite=overwrite)
    else:
        library.add_model(model, overwrite=overwrite)
    print(card_text(model.card))
