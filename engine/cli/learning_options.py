"""Options that `train` and `evaluate` share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from affectscope.engine.cli.output import print_notices
from affectscope.engine.errors import InputError

if TYPE_CHECKING:
    from affectscope.engine.features.table import FeatureTable
    from affectscope.engine.learning.recipes import Recipe

RecipeName = Annotated[str, typer.Option("--recipe", metavar="R", help="default or paper.")]
SplitName = Annotated[
    Literal["participant", "trial", "within", "paper"] | None,
    typer.Option(
        "--split",
        help="Hold out people; trials; trials with a model for each person; or 20% of trials, "
        "with folds in the rest.  [default: participant; for one person, trial]",
    ),
]
Folds = Annotated[
    int, typer.Option("--folds", min=2, help="As many folds as people leaves one out.")
]
ArchitectureName = Annotated[
    Literal[
        "hybrid", "cnn", "cnn-lstm", "cnn-transformer", "lstm-transformer", "wide-cnn", "linear"
    ]
    | None,
    typer.Option("--architecture", help="The network.  [default: hybrid]"),
]
ReferenceName = Annotated[
    Literal["none", "baseline", "recent"] | None,
    typer.Option(
        "--reference",
        help="Compare features with nothing, the person's baseline, or their last ten minutes.  "
        "[default: the recipe's]",
    ),
]
Modalities = Annotated[
    list[str] | None,
    typer.Option("--modality", help="Use only this modality, such as eeg or cardiac. Repeatable."),
]
Epochs = Annotated[int | None, typer.Option("--epochs", min=1, help="The most epochs to train.")]
Gamma = Annotated[float | None, typer.Option("--gamma", help="The focal loss's gamma.")]
FoldJobs = Annotated[
    int | None,
    typer.Option("--jobs", min=1, help="How many processes to use.  [default: up to 4]"),
]


def recipe_from(name: str, modalities: Sequence[str] | None, **changes: Any) -> "Recipe":
    from affectscope.engine.learning.recipes import recipe_named

    return recipe_named(name).but(modalities=modalities or None, **changes)


def load_table(inputs: Sequence[Path], **options: Any) -> "FeatureTable":
    """The inputs' features, with any file that could not be used named on standard error."""
    from affectscope.engine.features.extract import load_features

    table = load_features(inputs, **options)
    print_notices([*table.notices, *table.problems])
    return table


@contextmanager
def naming(inputs: Sequence[Path]) -> Iterator[None]:
    """A table does not know which paths the user typed, so put them before its faults."""
    try:
        yield
    except InputError as error:
        more = f" and {len(inputs) - 1} more" if len(inputs) > 1 else ""
        raise InputError(f"{inputs[0]}{more}: {error}") from error
