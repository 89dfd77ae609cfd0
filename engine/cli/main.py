"""Gathers the commands, and turns a user's mistake into one message."""

import atexit
import gc
import io
import pkgutil
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from affectscope.engine.cli import commands
from affectscope.engine.cli.window import window_entry
from affectscope.engine.errors import InputError


def _open_window_by_default(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Record, review and model physiological signals. With no command, opens the window."""
    if version:
        from importlib.metadata import version as installed_version

        print(installed_version("affectscope"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        raise typer.Exit(window_entry("open")(None))


def _sparing_inputs(run: Callable[..., None]) -> Callable[..., None]:
    """Not even --overwrite lets a command write over what it was given to read."""

    @wraps(run)
    def guarded(**given: object) -> None:
        others = {name: value for name, value in given.items() if name != "out"}
        named = chain.from_iterable(v if isinstance(v, list) else [v] for v in others.values())
        inputs = [path for path in named if isinstance(path, Path) and path.is_file()]
        out = given.get("out")
        if isinstance(out, Path) and out.is_file() and any(map(out.samefile, inputs)):
            raise InputError(f"{out} is an input of this command. Choose another name.")
        run(**given)

    return guarded


def build_app() -> typer.Typer:
    """Each module of `commands` is one command. A leading underscore keeps it out of the help."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_open_window_by_default)
    for module in pkgutil.iter_modules(commands.__path__):
        run = import_module(f"{commands.__name__}.{module.name}").run
        name = module.name.strip("_").replace("_", "-")
        app.command(name, hidden=module.name.startswith("_"))(_sparing_inputs(run))
    return app


def main(words: list[str] | None = None) -> None:
    if words is None:
        # Collecting the libraries' own objects, while they load and at exit, wastes 0.4 s.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows pipe cannot hold every label.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app()(words, prog_name="affectscope")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(1) from error
