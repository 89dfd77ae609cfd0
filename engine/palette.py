"""The colours and symbols that signals and classes have in every view and figure."""

import tomllib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

_THEME = tomllib.loads(files("affectscope.resources").joinpath("theme.toml").read_text("utf-8"))
_SIGNALS: dict[str, str] = _THEME["signals"]
_QUADRANTS: dict[str, str] = _THEME["quadrants"]
_CLASS_COLORS = ("#3b8fd4", "#e0602a", "#12a37f", "#b46cc4", "#d99400", "#2fb0c9", "#9a9a2e")
_CLASS_MARKERS = ("o", "s", "^", "D", "v", "P", "*")


@dataclass(frozen=True)
class Colors:
    window: str
    panel: str
    raised: str
    border: str
    text: str
    muted: str
    accent: str
    on_accent: str
    good: str
    warning: str
    danger: str


LIGHT = Colors(**_THEME["light"])
DARK = Colors(**_THEME["dark"])


def signal_color(signal: str) -> str:
    """A plugin's own signal type gets a colour that follows from its name."""
    if signal in ("motion", "marker"):
        signal = "other"
    return _SIGNALS.get(signal) or _CLASS_COLORS[zlib.crc32(signal.encode()) % len(_CLASS_COLORS)]


def class_color(label: str, classes: Sequence[str] = ()) -> str:
    """A quadrant's fixed colour, or a colour by the label's sorted place among `classes`."""
    return _QUADRANTS.get(label) or _CLASS_COLORS[_place(label, classes) % len(_CLASS_COLORS)]


def class_marker(label: str, classes: Sequence[str] = ()) -> str:
    """A Matplotlib marker, so that colour is never the only cue."""
    return _CLASS_MARKERS[_place(label, classes) % len(_CLASS_MARKERS)]


def _place(label: str, classes: Sequence[str]) -> int:
    return sorted(_QUADRANTS if label in _QUADRANTS else {*classes, label}).index(label)
