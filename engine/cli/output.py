"""Results go to standard output; progress and notices go to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from affectscope.engine.progress import Progress


def print_json(value: object) -> None:
    """Print strict JSON, in which a number that could not be computed is null."""
    strict = json.loads(json.dumps(value), parse_constant=lambda _: None)
    print(json.dumps(strict, indent=2))


def print_notices(notices: Iterable[str]) -> None:
    for notice in notices:
        print(f"Note: {notice}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar in a terminal; in a log, a line for each tenth of each activity."""
    if not sys.stderr.isatty():
        shown: set[tuple[str, int]] = set()

        def log(done: int, total: int, activity: str) -> None:
            if (step := (activity, 10 * done // max(total, 1))) not in shown:
                shown.add(step)
                print(f"{activity}: {done} of {total}", file=sys.stderr)

        yield log
        return

    from rich import console, markup, progress

    terminal = console.Console(stderr=True)
    with progress.Progress(console=terminal, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, activity: bar.update(
            task, completed=done, total=total, description=markup.escape(activity)
        )
