"""The scalp from above, with a verdict or a value at each electrode."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QLinearGradient, QMouseEvent, QPainter, QPainterPath, QPen
from PySide6.QtWidgets import QWidget

from affectscope.engine.recording.electrodes import electrode_position, electrode_sites
from affectscope.gui.theme import theme
from affectscope.gui.widgets.painted import Align, PaintedView, box_around, write

Tone = Literal["good", "warning", "danger", "muted"]

_MARKS = {"good": "", "warning": "!", "danger": "×", "muted": "?"}
_LEGEND_HEIGHT = 34
_FIELD_PIXELS = 96
# No colour is drawn farther than this from an electrode, since nothing was measured there.
_REACH = 0.42


def _colormap() -> Any:
    from pyqtgraph import colormap  # Not at the top, so that the Bench starts without pyqtgraph.

    return colormap.get("viridis")


class HeadMap(PaintedView):
    """Takes channels by label. Those that name no 10-10 site are counted, not placed."""

    electrode_clicked = Signal(str)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._sites: dict[str, str] = {}
        self._unplaced = 0
        self.tones: Mapping[str, Tone] = {}
        self._field: QImage | None = None
        self._legend = ("", "", "")
        self.setMinimumSize(170, 170)
        self.setAccessibleName("Head map")

    def sizeHint(self) -> QSize:
        return QSize(280, 280)

    def show_verdicts(self, tones: Mapping[str, Tone]) -> None:
        self._place(tones)
        self.tones, self._field = tones, None
        self.update()

    def show_values(self, values: Mapping[str, float], unit: str) -> None:
        """Interpolate between the electrodes. One whose value is NaN is left out."""
        self._place(values)
        self._sites = {name: s for name, s in self._sites.items() if math.isfinite(values[name])}
        self.tones, self._field = {}, None
        if self._sites:
            levels = np.array([values[label] for label in self._sites])
            self._legend = (f"{levels.min():.3g}", unit, f"{levels.max():.3g}")
            self._field = self._interpolated((levels - levels.min()) / (np.ptp(levels) or 1))
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for label, site in self._sites.items():
            if (self._at(*electrode_position(site)) - event.position()).manhattanLength() < 16:
                self.electrode_clicked.emit(label)
                return

    def draw(self, painter: QPainter) -> None:
        head = QRectF(self._at(-1.0, 1.0), self._at(1.0, -1.0))
        if self._field is not None:
            self._draw_field(painter, head, self._field)
        painter.setPen(QPen(QColor(theme.colors.muted), 1.5))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawEllipse(head)
        painter.drawPolyline([self._at(-0.11, 0.994), self._at(0, 1.12), self._at(0.11, 0.994)])
        for side in (-1, 1):
            ear = box_around(self._at(side, 0), 0.07 * head.width(), 0.2 * head.width())
            painter.drawArc(ear, 90 * 16, -side * 180 * 16)
        radius = head.width() * (0.075 if len(self._sites) <= 21 else 0.058)
        radius *= 1 if len(self._sites) <= 34 else 0.68
        for label, site in self._sites.items():
            self._draw_electrode(painter, site, self.tones.get(label), radius)
        if not self._sites:
            write(painter, head.adjusted(20, 0, -20, 0), "No electrode has a 10-10 name", size=12)
        elif self._unplaced:
            corner = Align.AlignLeft | Align.AlignTop
            write(painter, QRectF(self.rect()), f"{self._unplaced} not placed", align=corner)

    def _place(self, labels: Iterable[str]) -> None:
        given = list(labels)
        sites = zip(given, electrode_sites(given), strict=True)
        self._sites = {label: site for label, site in sites if site}
        self._unplaced = len(given) - len(self._sites)

    def _at(self, x: float, y: float) -> QPointF:
        height = self.height() - (0 if self._field is None else _LEGEND_HEIGHT)
        scale = min(self.width(), height) / 2.36
        return QPointF(self.width() / 2 + x * scale, height / 2 - y * scale)

    def _interpolated(self, levels: np.ndarray) -> QImage:
        axis = np.linspace(-1, 1, _FIELD_PIXELS)
        pixels = np.stack(np.meshgrid(axis, -axis), axis=-1)
        positions = np.array([electrode_position(site) for site in self._sites.values()])
        distances = np.linalg.norm(pixels[:, :, None] - positions, axis=-1)
        weights = (distances**2 + 0.01) ** -2.5
        rgba = _colormap().map(weights @ levels / weights.sum(axis=-1))
        rgba[..., 3] = 255 * np.clip((_REACH - distances.min(axis=-1)) / 0.06, 0, 1)
        size = _FIELD_PIXELS
        return QImage(rgba.tobytes(), size, size, QImage.Format.Format_RGBA8888).copy()

    def _draw_field(self, painter: QPainter, head: QRectF, field: QImage) -> None:
        outline = QPainterPath()
        outline.addEllipse(head)
        painter.save()
        painter.setClipPath(outline)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(head, field)
        painter.restore()
        bar = QRectF(head.left(), self.height() - _LEGEND_HEIGHT + 4, head.width(), 8)
        gradient = QLinearGradient(bar.topLeft(), bar.topRight())
        for stop in np.linspace(0, 1, 9).tolist():
            gradient.setColorAt(stop, _colormap().mapToQColor(stop))
        painter.fillRect(bar, gradient)
        aligns = (Align.AlignLeft, Align.AlignHCenter, Align.AlignRight)
        for text, align in zip(self._legend, aligns, strict=True):
            write(painter, bar.adjusted(0, 11, 0, 20), text, align=align)

    def _draw_electrode(
        self, painter: QPainter, site: str, tone: Tone | None, radius: float
    ) -> None:
        centre = self._at(*electrode_position(site))
        if tone is None:
            painter.setPen(QPen(QColor("white"), 0.8))
            painter.setBrush(QColor("black"))
            painter.drawEllipse(centre, 2.2, 2.2)
            return
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(getattr(theme.colors, tone)))
        box = box_around(centre, 2 * radius, 2 * radius)
        # A bad electrode is square as well as red, and carries a mark.
        corner = 0.25 * radius if tone == "danger" else radius
        painter.drawRoundedRect(box, corner, corner)
        text, size = f"{site}\n{_MARKS[tone]}".strip(), max(6, round(0.66 * radius))
        write(
            painter,
            box.adjusted(-6, -6, 6, 6),
            text,
            color=theme.colors.on_accent,
            size=size,
            bold=True,
        )
