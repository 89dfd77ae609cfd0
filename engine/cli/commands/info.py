from pathlib import Path
from typing import Annotated, Any

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_json, print_notices
from affectscope.engine.errors import InputError


def run(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A recording, a folder or a trial table.")
    ],
    as_json: options.AsJson = False,
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    participant: options.Participant = None,
    threshold: options.Threshold = None,
    ties: options.TieRule = "low",
    remember: Annotated[
        bool,
        typer.Option(
            "--remember", help="Keep --channel and --rate for all files like this in its folder."
        ),
    ] = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="Drop the answers remembered for this file.")
    ] = False,
) -> None:
    """Describe a recording. Of several, describe the first and list the trials of all."""
    from affectscope.engine.readers import answers, find_sources
    from affectscope.engine.readers.summary import summarize, summarize_trial, summary_lines
    from affectscope.engine.recording import Purpose

    chosen = options.read_options(channels, rate_hz, participant)
    rule = options.rating_rule(threshold, ties)
    found = find_sources([path], chosen, purposes=tuple(Purpose))
    opened: list[dict[str, str]] = []
    summary: dict[str, Any] = {}
    failures = []
    for source in found.sources:
        try:
            if forget:
                answers.forget_answer(source.stored())
            if remember:
                stored = source.stored()
                folder = path if path != source.path and path.is_dir() else source.path.parent
                answers.remember_answer(stored, answers.merged_answer(stored, chosen), folder)
            recording = source.open()
        except InputError as error:
            failures.append(error)
            continue
        if not opened:
            summary = summarize(recording, rule) | {"trials": []}
        summary["trials"] += [summarize_trial(trial, rule) for trial in recording.trials]
        summary["notices"] += [n for n in recording.notices if n not in summary["notices"]]
        opened.append({"path": str(source.path), "participant": recording.participant})
    if not opened:
        raise failures[0]
    if len(opened) > 1:
        summary["notices"].append(
            f"{path} holds {len(opened)} recordings. The streams and annotations are the "
            "first one's; choose another with --participant."
        )
    summary["notices"] += [*found.problems, *map(str, failures)]
    if as_json:
        print_json(summary | {"recordings": opened})
    else:
        print("\n".join(summary_lines(summary)))
    asked = [f"{q} Say it with --channel 'LABEL=signal[:unit]'." for q in summary["questions"]]
    print_notices([*summary["notices"], *asked])
