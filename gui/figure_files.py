"""Any view on the screen as a PNG, SVG or PDF file."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMarginsF, QPoint, QRect, QRectF, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsView, QWidget

from affectscope.engine.errors import InputError
from affectscope.engine.outputs import whole_file
from affectscope.gui.widgets.figure_view import FigureView
from affectscope.gui.widgets.painted import Align, PaintedView, write
from affectscope.gui.widgets.traces import TraceView

FILE_KINDS = "PNG picture (*.png);;SVG drawing (*.svg);;PDF document (*.pdf)"

_SCREEN_DPI = 96
_PNG_SCALE = 3
_FOOTNOTE_HEIGHT = 28

Paint = Callable[[QPaintDevice], None]


def figures_in(workspace: QWidget) -> Iterator[tuple[str, QWidget]]:
    """The views on show, each with a name for a menu."""
    for view in workspace.findChildren(QWidget):
        if not view.isVisible():
            continue
        if isinstance(view, FigureView):
            if view.plot is not None:
                yield view.plot.title, view
        elif isinstance(view, PaintedView | TraceView | QGraphicsView) and view.accessibleName():
            yield view.accessibleName(), view
    yield "Whole workspace", workspace


def save_figure(view: QWidget, path: Path, footnote: str = "") -> None:
    """Replaces an existing file: the file dialog has asked by then.

    The `footnote` goes under a view that, unlike the engine's figures, does not describe itself.
    """
    writers = {".png": _write_png, ".svg": _write_svg, ".pdf": _write_pdf}
    if path.suffix.lower() not in writers:
        raise InputError(f"{path} must end in .png, .svg or .pdf.")
    if isinstance(view, FigureView):
        view.save(path)
        return
    page = view.rect().adjusted(0, 0, 0, _FOOTNOTE_HEIGHT if footnote else 0)
    with whole_file(path, overwrite=True) as draft:
        writers[path.suffix.lower()](page, partial(_paint, view, page, footnote), draft)


def _write_png(page: QRect, paint: Paint, path: Path) -> None:
    image = QImage(page.size() * _PNG_SCALE, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(_PNG_SCALE)
    paint(image)
    if not image.save(str(path)):
        raise OSError(f"{path.name} could not be written.")


def _write_svg(page: QRect, paint: Paint, path: Path) -> None:
    drawing = QSvgGenerator()
    drawing.setFileName(str(path))
    drawing.setResolution(_SCREEN_DPI)
    drawing.setSize(page.size())
    drawing.setViewBox(page)
    paint(drawing)


def _write_pdf(page: QRect, paint: Paint, path: Path) -> None:
    document = QPdfWriter(str(path))
    document.setResolution(_SCREEN_DPI)
    inches = QSizeF(page.size()) / _SCREEN_DPI
    document.setPageSize(
        QPageSize(inches, QPageSize.Unit.Inch, "", QPageSize.SizeMatchPolicy.ExactMatch)
    )
    document.setPageMargins(QMarginsF())
    paint(document)


def _paint(view: QWidget, page: QRect, footnote: str, device: QPaintDevice) -> None:
    with QPainter(device) as painter:
        painter.fillRect(page, view.palette().base())
        below = QRectF(page).adjusted(4, view.height(), -4, 0)
        write(painter, below, footnote, size=10, align=Align.AlignLeft | Align.AlignTop)
        if isinstance(view, QGraphicsView):
            # The default target is the device in pixels, which a scaled image would crop.
            view.render(painter, QRectF(view.rect()))
        else:
            view.render(painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
