"""The pictorial rating scales that a participant answers."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

# The participant's screen keeps one brightness, whatever the operator's theme.
PAPER, INK, FAINT, CHOSEN = map(QColor, ("#2b2e33", "#f2f3f5", "#a9afb8", "#8cc4ff"))
# An answer stays lit this long, which also keeps a double click from answering the next scale.
_CONFIRM_MS = 300


def _face(painter: QPainter, level: float) -> None:
    painter.drawEllipse(QPointF(), 0.8, 0.8)
    for side in (-0.28, 0.28):
        painter.drawEllipse(QPointF(side, -0.2), 0.035, 0.06)
    bend = level - 0.5
    mouth = QPainterPath(QPointF(-0.4, 0.34 - 0.3 * bend))
    mouth.quadTo(0, 0.34 + 0.75 * bend, 0.4, 0.34 - 0.3 * bend)
    painter.drawPath(mouth)


def _wave(painter: QPainter, level: float) -> None:
    painter.drawEllipse(QPointF(), 0.8, 0.8)
    places = [step / 40 - 1 for step in range(81)]
    height, turns = 0.05 + 0.55 * level, 1 + 2.6 * level
    heights = (height * math.sin(math.pi * turns * x) * math.cos(x * 1.3) for x in places)
    painter.drawPolyline([QPointF(0.62 * x, y) for x, y in zip(places, heights, strict=True)])


def _figure(painter: QPainter, level: float) -> None:
    size = 0.25 + 0.6 * level
    painter.drawEllipse(QPointF(0, 0.8 - 1.5 * size), 0.4 * size, 0.4 * size)
    painter.drawChord(QRectF(-0.8 * size, 0.8 - size, 1.6 * size, 2 * size), 0, 180 * 16)


def _heart(painter: QPainter, level: float) -> None:
    heart = QPainterPath(QPointF(0, 0.75))
    heart.cubicTo(-1.4, -0.2, -0.45, -1.15, 0, -0.35)
    heart.cubicTo(0.45, -1.15, 1.4, -0.2, 0, 0.75)
    filled = QPainterPath()
    filled.addRect(QRectF(-1, 0.75 - 1.42 * level, 2, 2))
    painter.fillPath(heart.intersected(filled), painter.pen().color())
    painter.drawPath(heart)


@dataclass(frozen=True)
class _Scale:
    question: str
    low: str
    high: str
    draw: Callable[[QPainter, float], None]


_SCALES = {
    "valence": _Scale("How pleasant did you feel?", "Very unpleasant", "Very pleasant", _face),
    "arousal": _Scale("How stirred up did you feel?", "Very calm", "Very stirred up", _wave),
    "dominance": _Scale("How much in control did you feel?", "Helpless", "In control", _figure),
    "liking": _Scale("How much did you like it?", "Not at all", "Very much", _heart),
}


class RatingScale(QWidget):
    """Nothing is chosen at first, so that no answer is suggested."""

    answered = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self._name, self._points = "valence", 9
        self._pointed: int | None = None
        self._hovered: int | None = None
        self._confirming: tuple[str, int] | None = None
        self._confirmation = QTimer(self, singleShot=True, interval=_CONFIRM_MS)
        self._confirmation.timeout.connect(self._end_confirmation)

    @property
    def accepting(self) -> bool:
        return self.isVisible() and self._confirming is None

    def ask(self, name: str, points: int) -> None:
        self._name, self._points, self._pointed, self._hovered = name, points, None, None
        self.update()

    def answer(self, value: int | None) -> None:
        if self.accepting and value is not None and 1 <= value <= self._points:
            self._confirming = (self._name, value)
            self._confirmation.start()
            self.update()
            self.answered.emit(value)

    def point(self, step: int) -> None:
        middle = (self._points + 1) // 2
        moved = middle if self._pointed is None else self._pointed + step
        self._pointed = min(max(moved, 1), self._points)
        self.update()

    def answer_pointed(self) -> None:
        self.answer(self._pointed)

    def cell(self, value: int) -> QRectF:
        """Where the picture and the number of one answer lie."""
        width = min(self.width() * 0.9 / self._points, self.height() * 0.24)
        left = (self.width() - width * self._points) / 2 + (value - 1) * width
        return QRectF(left, self.height() * 0.52 - 0.75 * width, width, 1.5 * width)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hovered, self._pointed = self._value_at(event.position()), None
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.answer(self._value_at(event.position()))

    def paintEvent(self, event: QPaintEvent) -> None:
        name, lit = self._confirming or (self._name, self._pointed or self._hovered)
        scale, height = _SCALES[name], self.height()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for value in range(1, self._points + 1):
                self._paint_answer(painter, scale, value, CHOSEN if value == lit else INK)
            whole = self.cell(1).united(self.cell(self._points))
            ends = QRectF(whole.left() + 8, whole.bottom(), whole.width() - 16, height * 0.09)
            hint = f"Click a picture, or press a key from 1 to {self._points}."
            top, bottom = (QRectF(0, height * y, self.width(), height * 0.12) for y in (0.16, 0.84))
            align = Qt.AlignmentFlag
            _write(painter, top, scale.question, height * 0.052, INK, align.AlignHCenter)
            _write(painter, ends, scale.low, height * 0.032, INK, align.AlignLeft)
            _write(painter, ends, scale.high, height * 0.032, INK, align.AlignRight)
            _write(painter, bottom, hint, height * 0.025, FAINT, align.AlignHCenter)

    def _paint_answer(self, painter: QPainter, scale: _Scale, value: int, color: QColor) -> None:
        cell = self.cell(value)
        if color == CHOSEN:
            painter.setPen(QPen(CHOSEN, 2))
            painter.drawRoundedRect(cell.adjusted(2, 0, -2, 0), 10, 10)
        below = cell.adjusted(0, cell.width(), 0, 0)
        _write(
            painter, below, str(value), cell.width() * 0.24, color, Qt.AlignmentFlag.AlignHCenter
        )
        painter.save()
        painter.translate(cell.center().x(), cell.top() + 0.56 * cell.width())
        painter.scale(cell.width() * 0.48, cell.width() * 0.48)
        painter.setPen(QPen(color, 0.055, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
        scale.draw(painter, (value - 1) / (self._points - 1))
        painter.restore()

    def _value_at(self, position: QPointF) -> int | None:
        values = range(1, self._points + 1)
        return next((value for value in values if self.cell(value).contains(position)), None)

    def _end_confirmation(self) -> None:
        self._confirming = None
        self.update()


def _write(
    painter: QPainter, box: QRectF, text: str, size: float, color: QColor, side: Qt.AlignmentFlag
) -> None:
    font = painter.font()
    font.setPixelSize(max(8, round(size)))
    painter.setFont(font)
    painter.setPen(color)
    painter.drawText(box, side | Qt.AlignmentFlag.AlignVCenter, text)
