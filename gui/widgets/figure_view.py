"""Shows one of the engine's figures, drawn in a thread, with hover, click, zoom and pan."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from affectscope.engine.analysis.figure_style import (
    PAGE_WIDTH_IN,
    Plot,
    Spots,
    draw_plot,
    save_plot,
    styled,
)
from affectscope.engine.palette import Colors
from affectscope.gui.theme import theme
from affectscope.gui.widgets.parts import plain_tip
from affectscope.gui.widgets.tasks import TaskBar

_DPI = 100
_REACH_PX = 9
_SETTLE_MS = 60
_ZOOM_PER_NOTCH = 0.8
# With less room than this share of its page size, a figure shrinks so that labels do not collide.
_LEAST_SHARE = 0.8
_LEAST_DPI = 75

Limits = dict[int, tuple[float, float, float, float]]
"""By the axes' place in the figure: left, right, bottom and top, in data units."""


@dataclass(frozen=True)
class _Drawn:
    """All that the window needs of a figure, in its own pixels, so that it never waits for one."""

    image: QImage
    spots: list[tuple[Spots, Any]]
    zoomable: dict[int, QRectF]
    limits: Limits


def _render(
    plot: Plot, colors: Colors, size: tuple[int, int], ratio: float, zoom: Limits
) -> _Drawn:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    def to_widget(points: Any) -> Any:
        return np.asarray(points) * (1 / ratio, -1 / ratio) + (0, size[1])

    fitting_dpi = min(size[0] / PAGE_WIDTH_IN, size[1] / plot.height_in) / _LEAST_SHARE
    dpi = max(min(fitting_dpi, _DPI), _LEAST_DPI)
    with styled(colors):
        sheet = draw_plot(plot, colors, (size[0] / dpi, size[1] / dpi), dpi * ratio)
        panels = sheet.figure.axes
        for place, limits in zoom.items():
            panels[place].axis(limits)
        canvas = FigureCanvasAgg(sheet.figure)
        canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())
    image = QImage(pixels.data, pixels.shape[1], pixels.shape[0], QImage.Format.Format_RGBA8888)
    spots, zoomable, shown = [], {}, {}
    for group in sheet.spots:
        axes = group.axes
        points = axes.transData.transform(np.column_stack([group.x, group.y]).astype(float))
        inside = (points >= axes.bbox.min - 1).all(1) & (points <= axes.bbox.max + 1).all(1)
        spots.append((group, np.where(inside[:, None], to_widget(points), np.inf)))
        place = panels.index(axes)
        low, high = to_widget(axes.bbox.get_points())
        zoomable[place] = QRectF(QPointF(low[0], high[1]), QPointF(high[0], low[1]))
        shown[place] = axes.axis()
    return _Drawn(image.copy(), spots, zoomable, shown)


class FigureView(QWidget):
    """The wheel zooms a panel with points, dragging pans it, and a double click resets it."""

    # The `kind` of the point that was clicked, and its key.
    picked = Signal(str, object)
    drawn = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.plot: Plot | None = None
        self._message = ""
        self._drawn: _Drawn | None = None
        self._zoom: Limits = {}
        self._stale = False
        self._pressed: QPointF | None = None
        self._hovered: QPointF | None = None
        self._tasks = TaskBar(self, silent=True)
        self._settle = QTimer(self, singleShot=True)
        self._settle.timeout.connect(self._draw)
        self.setMouseTracking(True)
        self.setMinimumSize(240, 160)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        theme.changed.connect(self._redraw_soon)

    @property
    def busy(self) -> bool:
        return self._tasks.busy or self._settle.isActive()

    def show_plot(self, plot: Plot | None, message: str = "") -> None:
        """Show the figure; with None, show the message in its place."""
        self.plot, self._message, self._zoom, self._hovered = plot, message, {}, None
        if self._drawn is not None:
            # The old picture stays until the new one is ready, but can no longer be clicked.
            self._drawn = _Drawn(self._drawn.image, [], {}, {}) if plot else None
        self._redraw_soon(0)
        self.update()

    def save(self, path: Path) -> None:
        """Write the figure on white at page size, as PNG, SVG or PDF."""
        if self.plot is not None:
            save_plot(self.plot, path, overwrite=True)

    def position_of(self, kind: str, key: object) -> QPointF | None:
        """Where a point is drawn."""
        for group, points in self._drawn.spots if self._drawn else ():
            if group.kind == kind and key in (keys := list(group.keys)):
                return QPointF(*points[keys.index(key)])
        return None

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._redraw_soon(0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw_soon()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            painter.fillRect(self.rect(), QColor(theme.colors.panel))
            if self._drawn is None:
                painter.setPen(QColor(theme.colors.muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect(), flags, "Drawing…" if self.plot else self._message)
                return
            painter.drawImage(self.rect(), self._drawn.image)
            if self._hovered is not None:
                painter.setPen(QPen(QColor(theme.colors.text), 1.5))
                painter.drawEllipse(self._hovered, 6, 6)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        found = self._spot_at(event.position())
        self._hovered = found[2] if found else None
        self.setCursor(Qt.CursorShape.PointingHandCursor if found else Qt.CursorShape.ArrowCursor)
        tip = plain_tip(found[0].tip(found[1])) if found else ""
        QToolTip.showText(event.globalPosition().toPoint(), tip, self)
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = event.position() if event.button() == Qt.MouseButton.LeftButton else None

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        if pressed is None:
            return
        if (event.position() - pressed).manhattanLength() > _REACH_PX:
            self._move_view(pressed, event.position(), 1.0)
        elif found := self._spot_at(pressed):
            self.picked.emit(found[0].kind, found[0].keys[found[1]])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._zoom:
            self._zoom = {}
            self._redraw_soon(0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        factor = _ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120)
        self._move_view(event.position(), event.position(), factor)

    def _move_view(self, start: QPointF, end: QPointF, factor: float) -> None:
        """Bring what lies under `start` to `end`, and scale the panel's ranges about it."""
        if self._drawn is None:
            return
        for place, box in self._drawn.zoomable.items():
            if box.contains(start):
                left, right, bottom, top = self._zoom.get(place, self._drawn.limits[place])
                across = [(at.x() - box.left()) / box.width() for at in (start, end)]
                up = [(box.bottom() - at.y()) / box.height() for at in (start, end)]
                width, height = right - left, top - bottom
                left += width * (across[0] - across[1] * factor)
                bottom += height * (up[0] - up[1] * factor)
                self._zoom[place] = (left, left + width * factor, bottom, bottom + height * factor)
                self._redraw_soon()

    def _spot_at(self, at: QPointF) -> tuple[Spots, int, QPointF] | None:
        nearest, reach = None, float(_REACH_PX)
        for group, points in self._drawn.spots if self._drawn else ():
            distances = np.hypot(points[:, 0] - at.x(), points[:, 1] - at.y())
            if distances.size and distances.min() < reach:
                index, reach = int(distances.argmin()), distances.min()
                nearest = group, index, QPointF(*points[index])
        return nearest

    def _redraw_soon(self, delay_ms: int = _SETTLE_MS) -> None:
        self._stale = True
        if self.isVisible():
            self._settle.start(delay_ms)

    def _draw(self) -> None:
        """One drawing at a time: what is asked for meanwhile is drawn once, afterwards."""
        if self.plot is None or self._tasks.busy:
            return
        self._stale = False
        size, plot = (self.width(), self.height()), self.plot
        asked = plot, theme.colors, size, self.devicePixelRatioF(), dict(self._zoom)
        self._tasks.start("Drawing", lambda _: _render(*asked), lambda made: self._show(plot, made))

    def _show(self, plot: Plot, drawn: _Drawn) -> None:
        if plot is self.plot:
            self._drawn, self._hovered = drawn, None
            self.update()
        if self._stale:
            self._redraw_soon(0)
        else:
            self.drawn.emit()
