"""One look for every figure. A Plot is written once, and drawn for a page, a file or the window."""

import io
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from affectscope.engine.outputs import whole_file
from affectscope.engine.palette import LIGHT, Colors

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

PAGE_WIDTH_IN = 9.0
SIMULATED_STAMP = "SIMULATED DATA"

# Matplotlib's settings and fonts are global, and the window draws in threads.
_DRAWING = threading.RLock()


@dataclass(frozen=True)
class Spots:
    """Points that the window explains on hover and reports on a click, as `kind` and a key."""

    axes: Any
    x: "ArrayLike"
    y: "ArrayLike"
    kind: str
    keys: Sequence[Any]
    tip: Callable[[int], str]


@dataclass
class Sheet:
    """What a Plot draws on."""

    figure: Any
    colors: Colors
    spots: list[Spots] = field(default_factory=list)

    def panels(self, rows: int = 1, columns: int = 1, **options: Any) -> list[Any]:
        """A grid of axes in reading order; `options` are those of Figure.subplots."""
        return list(self.figure.subplots(rows, columns, squeeze=False, **options).flat)

    def say(self, axes: Any, text: str) -> None:
        """Give the reason why a panel is empty."""
        import textwrap

        axes.set_axis_off()
        wrapped = textwrap.fill(text, 40)
        place = {"ha": "center", "va": "center", "transform": axes.transAxes}
        axes.text(0.5, 0.5, wrapped, color=self.colors.muted, **place)


@dataclass(frozen=True)
class Plot:
    """`name` is a file stem. Nothing is drawn, and Matplotlib is not loaded, until it is shown."""

    name: str
    title: str
    caption: str
    draw: Callable[[Sheet], object]
    height_in: float = 3.6
    simulated: bool = False


@contextmanager
def styled(colors: Colors = LIGHT) -> Iterator[None]:
    """Build and render figures inside this block: ticks take their look when they are drawn."""
    import matplotlib

    settings: Any = _settings(colors)
    with _DRAWING, matplotlib.rc_context(settings):
        yield


def draw_plot(
    plot: Plot, colors: Colors = LIGHT, size_in: tuple[float, float] | None = None, dpi: float = 100
) -> Sheet:
    from matplotlib.figure import Figure

    with styled(colors):
        size_in = size_in or (PAGE_WIDTH_IN, plot.height_in)
        sheet = Sheet(Figure(size_in, dpi, layout="constrained"), colors)
        plot.draw(sheet)
        if plot.simulated:
            # The stamp travels with a figure that is copied out of its page.
            stamp = {"size": 7, "weight": "bold", "color": colors.warning}
            sheet.figure.suptitle(SIMULATED_STAMP, x=0.995, ha="right", **stamp)
        return sheet


def plot_bytes(plot: Plot, file_format: str = "svg") -> bytes:
    """The figure on white, as `svg`, `pdf` or `png`."""
    image = io.BytesIO()
    with styled():
        figure = draw_plot(plot).figure
        undated = {"Date": None} if file_format == "svg" else None
        figure.savefig(image, format=file_format, metadata=undated)
    return image.getvalue()


def save_plot(plot: Plot, path: Path, *, overwrite: bool = False) -> None:
    """Write the figure in the format that the path's suffix names."""
    with whole_file(path, overwrite=overwrite) as draft:
        draft.write_bytes(plot_bytes(plot, path.suffix.removeprefix(".").lower()))


def _settings(colors: Colors) -> dict[str, object]:
    ticks = {
        f"{axis}tick.{name}": value
        for axis in "xy"
        for name, value in (
            ("color", colors.muted),
            ("labelcolor", colors.text),
            ("labelsize", 8),
            ("major.size", 3),
            ("major.width", 0.7),
        )
    }
    return ticks | {
        "font.family": "DejaVu Sans",
        "font.size": 8.5,
        "text.color": colors.text,
        # A dollar sign in a user's label is not the start of a formula.
        "text.parse_math": False,
        "figure.facecolor": colors.panel,
        "figure.constrained_layout.h_pad": 0.06,
        "figure.constrained_layout.w_pad": 0.06,
        "axes.facecolor": colors.panel,
        "axes.edgecolor": colors.muted,
        "axes.labelcolor": colors.text,
        "axes.linewidth": 0.7,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 9.5,
        "axes.titleweight": "bold",
        # A fixed place spares Matplotlib measuring every tick label to find one.
        "axes.titley": 1.0,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-4, 6),
        "grid.color": colors.raised,
        "lines.linewidth": 1.4,
        "lines.markersize": 4,
        "legend.frameon": False,
        "legend.fontsize": 8,
        "legend.handletextpad": 0.4,
        "legend.columnspacing": 1.2,
        "savefig.dpi": 250,
        "savefig.facecolor": colors.panel,
        "svg.hashsalt": "affectscope",
        "pdf.fonttype": 42,
    }
