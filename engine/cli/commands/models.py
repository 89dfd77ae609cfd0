from pathlib import Path
from typing import Annotated

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_json


def run(
    model: Annotated[
        str | None, typer.Argument(metavar="[M]", help="Show this model's card.")
    ] = None,
    add: Annotated[Path | None, typer.Option(help="Copy a model file into the library.")] = None,
    remove: Annotated[str | None, typer.Option(help="Delete a model from the library.")] = None,
    as_json: options.AsJson = False,
    overwrite: options.Overwrite = False,
) -> None:
    """List the bundled models and your library, or show one card."""
    from affectscope.engine.learning import library
    from affectscope.engine.learning.model_file import load_model
    from affectscope.engine.learning.report import card_text

    if add:
        library.add_model(add, overwrite=overwrite)
    if remove:
        library.remove_model(remove)
    if model:
        card = load_model(model).card
        print_json(card.model_dump(mode="json")) if as_json else print(card_text(card))
    elif as_json:
        print_json(
            [
                each.card.model_dump(mode="json")
                | {"name": each.name, "path": str(each.path), "bundled": each.bundled}
                for each in library.list_models()
            ]
        )
    else:
        print("\n".join(each.card.summary() for each in library.list_models()))
