from typing import Annotated, Literal

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_notices, progress_bar


def run(
    inputs: options.Inputs,
    out: options.Out,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="What makes a class: label, valence, arousal, condition or a column of your own.",
        ),
    ] = None,
    classes: Annotated[
        tuple[str, str] | None, typer.Option(metavar="A B", help="The two classes to compare.")
    ] = None,
    tests: Annotated[
        Literal["default", "pooled"],
        typer.Option(help="Pooled tests are the paper's: they take every row as independent."),
    ] = "default",
    correction: Annotated[
        Literal["fdr", "bonferroni", "none"],
        typer.Option(help="Which p-values decide. The tables hold all three."),
    ] = "fdr",
    values: Annotated[
        Literal["raw", "corrected"], typer.Option(help="Corrected values are less the baseline.")
    ] = "raw",
    features: Annotated[
        list[str] | None,
        typer.Option("--feature", metavar="NAME", help="Draw this over trials and by class."),
    ] = None,
    participant: options.Participant = None,
    window_s: options.WindowSeconds = None,
    threshold: options.Threshold = None,
    ties: options.TieRule = "low",
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    jobs: options.Jobs = 1,
    overwrite: options.Overwrite = False,
) -> None:
    """Write the feature statistics as one HTML report, with its tables as CSV beside it."""
    from affectscope.engine.analysis.choices import Choices
    from affectscope.engine.analysis.comparison import Correction
    from affectscope.engine.analysis.report import parts_folder, write_report
    from affectscope.engine.analysis.study import Analysis
    from affectscope.engine.errors import InputError
    from affectscope.engine.features.extract import load_features
    from affectscope.engine.outputs import refuse_existing

    for path in (out, parts_folder(out)):
        refuse_existing(path, overwrite=overwrite)
    choices = Choices(
        by=by,
        classes=classes,
        pooled=tests == "pooled",
        correction=Correction(correction),
        corrected=values == "corrected",
        participant=participant,
        features=tuple(features or ()),
    )
    with progress_bar() as progress:
        table = load_features(
            inputs,
            window_s=window_s,
            rule=options.rating_rule(threshold, ties),
            options=options.read_options(channels, rate_hz, participant),
            jobs=jobs,
            progress=progress,
        )
        print_notices((*table.problems, *table.notices))
        try:
            analysis = Analysis(table, choices)
        except InputError as error:
            raise InputError(f"{', '.join(map(str, inputs))}: {error}") from error
        write_report(analysis, out, overwrite=overwrite, progress=progress)
    print(f"Wrote {out}, and its tables and figures in {parts_folder(out)}")
