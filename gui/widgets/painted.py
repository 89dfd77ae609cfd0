"""The base of widgets that draw themselves, on the screen or into a figure file."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from affectscope.gui.theme import theme

Align = Qt.AlignmentFlag


def tinted(color: str, opacity: float) -> QColor:
    made = QColor(color)
    made.setAlphaF(min(max(opacity, 0.0), 1.0))
    return made


def write(
    painter: QPainter,
    box: QRectF,
    text: str,
    *,
    color: str | None = None,
    size: int = 11,
    bold: bool = False,
    align: Align = Align.AlignCenter,
) -> None:
    font = painter.font()
    font.setPixelSize(size)
    font.setBold(bold)
    painter.setFont(font)
    painter.setPen(QColor(color or theme.colors.muted))
    painter.drawText(box, int(align) | int(Qt.TextFlag.TextWordWrap), text)


def box_around(centre: QPointF, width: float, height: float) -> QRectF:
    return QRectF(centre.x() - width / 2, centre.y() - height / 2, width, height)


class PaintedView(QWidget):
    """Subclasses implement `draw`, which paints the widget's rectangle with any painter."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        theme.changed.connect(self.update)

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.draw(painter)
