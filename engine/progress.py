"""How long work reports to whoever started it."""

from collections.abc import Callable

Progress = Callable[[int, int, str], None]
"""Called with steps done, steps in all, and what is being done. It may raise CancelledError."""


def no_progress(done: int, total: int, activity: str) -> None:
    """The default for callers who do not watch."""
