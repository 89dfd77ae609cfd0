"""Finds the window's entry points, since the engine may not import the window."""

from collections.abc import Callable


def window_entry(name: str) -> Callable[..., int]:
    """A function that runs the window and returns its exit status."""
    from importlib.metadata import distribution

    entries = distribution("affectscope").entry_points.select(group="affectscope.window")
    entry: Callable[..., int] = entries[name].load()
    return entry
