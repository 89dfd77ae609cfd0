from pathlib import Path
from typing import Annotated, Literal

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_json, print_notices, progress_bar
from affectscope.engine.errors import InputError


def _option(metavar: str, text: str, *names: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(*names, metavar=metavar, help=text)
    return option


def run(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A recording or a folder of them.")],
    start: Annotated[
        list[str] | None, _option("MARKER", "A marker or code that starts a trial; * is any text.")
    ] = None,
    stop: Annotated[str, _option("MARKER", "The marker that ends it.")] = "",
    sensor: Annotated[str, _option("LABEL", "Or: trials last while this channel is high.")] = "",
    level: Annotated[float | None, _option("X", "Its threshold.  [default: midway]")] = None,
    below: Annotated[bool, typer.Option("--below", help="Trials last while it is low.")] = False,
    debounce: Annotated[float, _option("S", "Ignore its shorter pulses and breaks.")] = 0.1,
    duration: Annotated[float | None, _option("S", "How long each trial lasts.")] = None,
    offset: Annotated[float, _option("S", "Begin this long after the start.")] = 0.0,
    label: Annotated[list[str] | None, _option("MARKER=CLASS", "Name a marker's class.")] = None,
    baseline: Annotated[str, _option("MARKER", "The marker that starts the baseline.")] = "",
    baseline_seconds: Annotated[
        float | None, _option("S", "Its length; with no marker, the time before each trial.")
    ] = None,
    expect: Annotated[int | None, _option("N", "Refuse a file with another number.")] = None,
    sheet: Annotated[
        str, _option("FILE", "Ratings, relative to the folder; may use {participant}, {name}, *.")
    ] = "",
    key: Annotated[str, _option("COLUMN", "Matches the markers.  [default: join in order]")] = "",
    column: Annotated[
        list[str] | None, _option("FIELD=COLUMN", "As in valence=slider.response.")
    ] = None,
    scale: Annotated[
        tuple[float, float] | None, _option("LOW HIGH", "The ratings' scale.  [default: 1 9]")
    ] = None,
    files: Annotated[str, _option("PATTERN", "Which recordings, as in *.bdf.")] = "*",
    participant_from: Annotated[
        Literal["name", "prefix", "folder"],
        typer.Option(help="The file's name, its part before the first _, or its folder."),
    ] = "name",
    save: Annotated[bool, typer.Option("--save", help="Keep the rule in the folder.")] = False,
    out: Annotated[Path | None, _option("F.csv", "Write a trial table.", "--out")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.AsJson = False,
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    threshold: options.Threshold = None,
    ties: options.TieRule = "low",
) -> None:
    """Build trials from markers or a channel, and join their ratings.

    With neither --start nor --sensor, list the trials that the recordings have now.
    """
    from affectscope.engine.readers import rule_check, summary, trial_rule, trial_table

    folder = rule_check.folder_of(path)
    rule = None
    if start or sensor or sheet or save:
        values = {"files": files, "participant_from": participant_from, "start": start or ()}
        rule = trial_rule.make_rule(
            values
            | {"stop": stop, "channel": sensor, "threshold": level, "below": below}
            | {"debounce_s": debounce, "offset_s": offset, "duration_s": duration}
            | {"labels": _pairs(label), "baseline": baseline, "baseline_s": baseline_seconds}
            | {"expected": expect, "sheet": sheet, "key": key, "columns": _pairs(column)}
            | {"scale": scale}
        )
    with progress_bar() as progress:
        check = rule_check.check_rule(path, rule, options.read_options(channels, rate_hz), progress)
    print_notices(check.notices)
    check.require_all()
    if out:
        trial_table.write_trial_table(check.trials, out, overwrite=overwrite)
    if rule and save:
        print_notices([f"Saved as {trial_rule.save_rule(rule, folder, overwrite=overwrite)}."])
    rating_rule = options.rating_rule(threshold, ties)
    rows = [
        {"file": str(file), **summary.summarize_trial(trial, rating_rule)}
        for file, trial in check.trials
    ]
    if as_json:
        print_json(rows)
    else:
        print(*map(summary.trial_line, rows), sep="\n")
        print(f"{len(rows)} trials in {check.files} recordings. {rating_rule.describe()}.")


def _pairs(texts: list[str] | None) -> dict[str, str]:
    if wrong := [text for text in texts or () if "=" not in text]:
        raise InputError(f"{wrong[0]!r} needs an = between its two parts.")
    return {
        name.strip(): value.strip() for name, _, value in (t.rpartition("=") for t in texts or ())
    }
