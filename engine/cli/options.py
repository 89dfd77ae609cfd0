"""Arguments and options that several commands share. Nothing heavy is imported for --help."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from affectscope.engine.readers import ReadOptions
    from affectscope.engine.recording import RatingRule

RecordingPath = Annotated[Path, typer.Argument(metavar="PATH", help="A recording.")]
Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT...", help="Recordings, folders, trial tables or feature tables."),
]
Out = Annotated[Path, typer.Option("--out", help="Where to write.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Channels = Annotated[
    list[str] | None,
    typer.Option(
        "--channel",
        metavar="LABEL=signal[:unit]",
        help="Say what a channel holds, by label or by number from 1; LABEL=ignore leaves it out.",
    ),
]
Rate = Annotated[
    float | None,
    typer.Option("--rate", metavar="HZ", help="The sampling rate, where it is missing or wrong."),
]
Participant = Annotated[
    str | None, typer.Option("--participant", help="Whose data, where a file holds several people.")
]
WindowSeconds = Annotated[
    float | None,
    typer.Option("--window", metavar="S", help="Cut trials into windows of S seconds."),
]
Jobs = Annotated[int, typer.Option("--jobs", min=1, help="How many processes to use.")]
Cluster = Annotated[
    str | None, typer.Option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]
Threshold = Annotated[
    float | None,
    typer.Option("--threshold", help="Where ratings turn high.  [default: the scale's middle]"),
]
TieRule = Annotated[
    Literal["low", "high", "exclude"],
    typer.Option("--ties", help="Where a rating on the threshold goes."),
]


def read_options(
    channels: list[str] | None, rate_hz: float | None, participant: str | None = None
) -> "ReadOptions":
    from affectscope.engine.readers import ReadOptions
    from affectscope.engine.recording.mapping import ChannelRole

    roles = tuple(ChannelRole.parse(text) for text in channels or ())
    return ReadOptions(roles=roles, rate_hz=rate_hz, participant=participant, remember=True)


def rating_rule(threshold: float | None, ties: str) -> "RatingRule":
    from affectscope.engine.recording import RatingRule, Ties

    return RatingRule(threshold, Ties(ties))
