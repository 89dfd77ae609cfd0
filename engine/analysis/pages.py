"""Reports as one HTML page that needs no other file, no script and no network."""

import base64
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from affectscope.engine.analysis.figure_style import Plot, plot_bytes
from affectscope.engine.outputs import safe_file_name, whole_file, write_csv
from affectscope.engine.palette import LIGHT
from affectscope.engine.progress import Progress, no_progress

if TYPE_CHECKING:
    import jinja2
    import pandas as pd


@dataclass(frozen=True)
class Table:
    """`name` is a file stem. The page may show only some rows and columns; the CSV file has all."""

    name: str
    title: str
    frame: "pd.DataFrame"
    caption: str = ""
    rows_shown: int | None = None
    columns_shown: tuple[str, ...] = ()

    @property
    def shown(self) -> "pd.DataFrame":
        frame = self.frame[list(self.columns_shown)] if self.columns_shown else self.frame
        return frame.iloc[: self.rows_shown]


@dataclass(frozen=True)
class Notice:
    text: str
    level: Literal["muted", "info", "good", "warning", "danger"] = "warning"


@dataclass(frozen=True)
class Facts:
    """Pairs of a name and its value."""

    items: Sequence[tuple[str, object]]


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Links:
    """Pairs of a text and the name of a page in the same folder."""

    items: Sequence[tuple[str, str]]


Block = str | Notice | Facts | Bullets | Links | Table | Plot
"""A string is a paragraph. No block is ever read as markup."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str = ""
    sections: Sequence[Section] = field(default_factory=tuple)
    simulated: bool = False

    def blocks(self) -> Iterator[Block]:
        return (block for section in self.sections for block in section.blocks)


def write_page(
    page: Page,
    path: Path,
    *,
    folder: Path | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> None:
    """Write the page and, into a `folder` beside it, each table as CSV and each figure as SVG."""
    plots = [block for block in page.blocks() if isinstance(block, Plot)]
    images = {}
    for done, plot in enumerate(plots):
        progress(done, len(plots), "Drawing figures")
        images[id(plot)] = plot_bytes(plot)
    text = (
        _templates()
        .get_template("page.html")
        .render(page=page, image=lambda plot: images[id(plot)], folder=folder and folder.name)
    )
    with whole_file(path, overwrite=overwrite) as draft:
        draft.write_text(text, "utf-8")
        if folder is not None:
            _write_parts(page, images, folder, overwrite)


def format_value(value: object) -> str:
    """A cell as people read it: three significant digits, and a dash for what is missing."""
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return "–"
    if type(value).__name__ == "bool":
        return "yes" if value else "no"
    if isinstance(value, Integral) or not isinstance(value, Real):
        return str(value)
    whole = value == 0 or 99.95 <= abs(float(value)) < 1e7
    return f"{value:.0f}" if whole else f"{value:#.3g}"


def _write_parts(page: Page, images: dict[int, bytes], folder: Path, overwrite: bool) -> None:
    for block in page.blocks():
        if isinstance(block, Table):
            frame = block.frame.assign(simulated=True) if page.simulated else block.frame
            write_csv(frame, folder / f"{safe_file_name(block.name)}.csv", overwrite=overwrite)
        elif isinstance(block, Plot):
            target = folder / f"{safe_file_name(block.name)}.svg"
            with whole_file(target, overwrite=overwrite) as draft:
                draft.write_bytes(images[id(block)])


@cache
def _templates() -> "jinja2.Environment":
    import jinja2

    folder = files("affectscope.resources").joinpath("templates")
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: folder.joinpath(name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"colors": LIGHT, "version": version("affectscope")}
    environment.filters |= {
        "cell": format_value,
        "kind": lambda block: type(block).__name__,
        "base64": lambda image: base64.b64encode(image).decode(),
    }
    return environment
