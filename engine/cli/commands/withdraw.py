import sys
from pathlib import Path
from typing import Annotated

import typer

from affectscope.engine.cli import options
from affectscope.engine.cli.output import print_json


def run(
    participant: Annotated[str, typer.Argument(metavar="PSEUDONYM")],
    place: Annotated[
        Path, typer.Argument(metavar="PLACE", help="A sessions folder or a study file.")
    ],
    yes: Annotated[bool, typer.Option("--yes", help="Remove without asking.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Remove the sessions of a person who withdrew consent. It shows them and asks first."""
    from affectscope.engine.protocol.withdrawal import plan_withdrawal

    plan = plan_withdrawal(participant, place)
    exports = [path for export in plan.exports for path in export.paths]
    if not as_json:
        print(plan.describe())
        if not yes and sys.stdin.isatty():
            typed = typer.prompt(
                "This cannot be undone. Type the pseudonym to go on", default="", show_default=False
            )
            yes = typed.strip().casefold() == participant.casefold()
    if yes:
        plan.carry_out()
    if as_json:
        lists = {
            "files": plan.files,
            "exports": exports,
            "models": plan.models,
            "unreadable": plan.unreadable,
        }
        texts = {name: list(map(str, paths)) for name, paths in lists.items()}
        print_json({"participant": plan.participant, "removed": yes, **texts})
    elif yes:
        print(f"Removed. The pseudonym {plan.participant} is retired in {plan.folder}.")
    else:
        print("Nothing was removed. Pass --yes to remove these files.")
