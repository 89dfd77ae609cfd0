"""The kinds of panel that several figures share."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from affectscope.engine.analysis.figure_style import Sheet
from affectscope.engine.palette import class_color, class_marker

# More points than this go into a vector file as one picture.
_MOST_VECTOR_POINTS = 500
_MOST_NUMBERED_CELLS = 260


def short(text: object, most: int = 38) -> str:
    """Cut the middle out of a name that would crowd its figure."""
    name = str(text)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def wrapped(text: str, width: int = 34) -> str:
    return textwrap.fill(short(text, 2 * width), width)


def lettered(panels: Sequence[Any], titles: Sequence[str]) -> None:
    for letter, axes, title in zip("abcdefghijklmnop", panels, titles, strict=False):
        axes.set_title(f"{letter}  {title}")


def point_style(count: int) -> dict[str, Any]:
    """Smaller and fainter as points crowd."""
    return {
        "s": float(np.clip(260 / np.sqrt(max(count, 1)), 5, 28)),
        "alpha": 0.9 if count < 200 else 0.65,
        "linewidths": 0,
        "rasterized": count > _MOST_VECTOR_POINTS,
    }


def class_points(
    axes: Any, x: ArrayLike, y: ArrayLike, labels: ArrayLike, classes: Sequence[str]
) -> None:
    """Points in their class's colour and symbol."""
    x, y, labels = np.asarray(x), np.asarray(y), np.asarray(labels)
    for name in classes:
        look = {"color": class_color(name, classes), "marker": class_marker(name, classes)}
        axes.scatter(x[labels == name], y[labels == name], **look, **point_style(len(x)))


def legend_below(sheet: Sheet, entries: dict[str, tuple[str, str]]) -> None:
    """A key under the whole figure, from each name's colour and symbol."""
    from matplotlib.lines import Line2D

    handles = [
        Line2D([], [], color=color, marker=marker, linestyle="", markersize=6)
        for color, marker in entries.values()
    ]
    names = [short(name, 44) for name in entries]
    columns = max(1, 110 // (max(map(len, names), default=0) + 6))
    sheet.figure.legend(handles, names, loc="outside lower center", ncols=columns)


def class_legend(sheet: Sheet, classes: Sequence[str]) -> None:
    legend_below(
        sheet, {name: (class_color(name, classes), class_marker(name, classes)) for name in classes}
    )


def bars(
    axes: Any, names: Sequence[str], values: ArrayLike, colors: str | Sequence[str], form: str = ""
) -> None:
    """Horizontal bars from the top down, each with its value where `form` is given."""
    places = np.arange(len(names))
    drawn = axes.barh(places, values, color=colors, height=0.68)
    name_rows(axes, names)
    if form:
        axes.bar_label(drawn, fmt=form, padding=3, size=8)
        axes.margins(x=0.22 if (np.asarray(values) < 0).any() else 0.16)


def name_rows(axes: Any, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [short(name) for name in names])
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def heat_map(
    sheet: Sheet,
    axes: Any,
    values: ArrayLike,
    rows: Sequence[str],
    columns: Sequence[str],
    *,
    limits: tuple[float, float],
    scale: str = "",
    form: str = "{:.2f}",
) -> Any:
    """A matrix with its numbers, diverging where `limits` go below zero. `scale` names the key."""
    values = np.asarray(values, float)
    colors = "RdBu_r" if limits[0] < 0 else "Blues"
    look = {"cmap": colors, "vmin": limits[0], "vmax": limits[1], "interpolation": "none"}
    image = axes.imshow(values, aspect="auto", **look)
    axes.set_yticks(range(len(rows)), [short(name) for name in rows])
    slanted = sum(map(len, columns)) > 34
    turn = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(columns)), [short(name, 30) for name in columns], **turn)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if form and values.size <= _MOST_NUMBERED_CELLS:
        dark = image.to_rgba(values)[..., :3] @ (0.3, 0.59, 0.11) < 0.5
        place = {"ha": "center", "va": "center", "size": 7 if len(columns) > 6 else 8}
        for row, column in np.argwhere(np.isfinite(values)):
            text = form.replace(":", ":z").format(values[row, column]).replace("-", "−")
            ink = "white" if dark[row, column] else "#1a2230"
            axes.text(column, row, text, color=ink, in_layout=False, **place)
    if scale:
        color_key(sheet, image, axes, scale)
    return image


def color_key(sheet: Sheet, image: Any, axes: Any, scale: str, **options: Any) -> None:
    options = {"aspect": 28, "pad": 0.02, **options}
    key = sheet.figure.colorbar(image, ax=axes, label=scale, **options)
    key.outline.set_visible(False)
    key.solids.set_alpha(1)


def guide(sheet: Sheet, **more: Any) -> dict[str, Any]:
    """The look of a reference line."""
    return {"color": sheet.colors.muted, "linewidth": 0.8, "linestyle": "--"} | more
