"""The valence-arousal plane: a model's four probabilities with their trail, or rated trials."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QWidget

from affectscope.engine.palette import class_color, class_marker
from affectscope.engine.recording import QUADRANTS
from affectscope.engine.recording.marks import percent
from affectscope.gui.theme import theme
from affectscope.gui.widgets.painted import Align, PaintedView, box_around, tinted, write

_TRAIL_LENGTH = 12
_AXIS_ROOM = 20
_PICK_DISTANCE = 10
# Corners of Matplotlib's markers. Any other is a circle.
_CORNERS = {
    "s": ((-0.45, -0.45), (0.45, -0.45), (0.45, 0.45), (-0.45, 0.45)),
    "^": ((-0.55, 0.45), (0, -0.55), (0.55, 0.45)),
    "D": ((0, -0.6), (0.5, 0), (0, 0.6), (-0.5, 0)),
}


@dataclass(frozen=True)
class RatedPoint:
    """`label` is the quadrant, or empty for a tie that has none."""

    valence: float
    arousal: float
    label: str


class AffectPlane(PaintedView):
    """An estimate's dot lies at the probabilities of high valence and high arousal: it shows how
    sure the model is, not how strong the feeling.
    """

    point_clicked = Signal(int)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.probabilities: Mapping[str, float] = {}
        self.message = ""
        self._trail: deque[tuple[float, float]] = deque(maxlen=_TRAIL_LENGTH)
        self._points: Sequence[RatedPoint] = ()
        self._scale: tuple[float, float] | None = None
        self._split = 0.5
        self._selected: int | None = None
        self.setMinimumSize(170, 170)
        self.setAccessibleName("Valence-arousal plane")

    def sizeHint(self) -> QSize:
        return QSize(270, 270)

    def show_probabilities(self, probabilities: Mapping[str, float]) -> None:
        """Show the next estimate, and leave the last one as trail."""
        self.probabilities, self.message = probabilities, ""
        share = {quadrant: probabilities.get(quadrant, 0.0) for quadrant in QUADRANTS}
        self._trail.append((share["HVHA"] + share["HVLA"], share["HVHA"] + share["LVHA"]))
        self.update()

    def show_reason(self, message: str) -> None:
        """Say why there is no estimate, in place of one."""
        self.probabilities, self.message = {}, message
        self._trail.clear()
        self.update()

    def show_ratings(
        self, points: Sequence[RatedPoint], scale: tuple[float, float], threshold: float
    ) -> None:
        self._points, self._scale, self._selected = points, scale, None
        self._split = min(max(self._along(threshold), 0.0), 1.0)
        self.update()

    def select(self, index: int | None) -> None:
        self._selected = index
        self.update()

    def point_position(self, index: int) -> QPointF:
        point = self._points[index]
        return self._at(self._along(point.valence), self._along(point.arousal))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        distances = [
            (self.point_position(index) - event.position()).manhattanLength()
            for index in range(len(self._points))
        ]
        if distances and min(distances) <= _PICK_DISTANCE:
            self.point_clicked.emit(distances.index(min(distances)))

    def draw(self, painter: QPainter) -> None:
        self._draw_quadrants(painter)
        self._draw_axes(painter)
        for index in range(len(self._points)):
            self._draw_point(painter, index)
        self._draw_trail(painter)
        if self.message:
            area = self._area()
            note = box_around(area.center(), area.width(), max(area.height() - 64, 60))
            painter.fillRect(note, tinted(theme.colors.panel, 0.8))
            write(
                painter, note.adjusted(8, 0, -8, 0), self.message, color=theme.colors.text, size=13
            )

    def _area(self) -> QRectF:
        side = min(self.width(), self.height()) - _AXIS_ROOM - 2
        left = (self.width() - side + _AXIS_ROOM) / 2
        return QRectF(left, (self.height() - side - _AXIS_ROOM) / 2, side, side)

    def _along(self, rating: float) -> float:
        low, high = self._scale or (0.0, 1.0)
        return (rating - low) / (high - low)

    def _at(self, x: float, y: float) -> QPointF:
        area = self._area().adjusted(8, 8, -8, -8)
        return QPointF(area.left() + x * area.width(), area.bottom() - y * area.height())

    def _draw_quadrants(self, painter: QPainter) -> None:
        area, centre = self._area(), self._at(self._split, self._split)
        best = max(self.probabilities, key=self.probabilities.__getitem__, default="")
        for quadrant in QUADRANTS:
            right, top = quadrant[0] == "H", quadrant[2] == "H"
            corner = QPointF(
                area.right() if right else area.left(), area.top() if top else area.bottom()
            )
            box = QRectF(centre, corner).normalized().adjusted(1, 1, -1, -1)
            probability = self.probabilities.get(quadrant)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(tinted(class_color(quadrant), 0.1 + 0.45 * (probability or 0)))
            painter.drawRoundedRect(box, 4, 4)
            align = (Align.AlignRight if right else Align.AlignLeft) | (
                Align.AlignTop if top else Align.AlignBottom
            )
            text = quadrant if probability is None else f"{quadrant} {percent(probability)}"
            color = theme.colors.text if self.probabilities else theme.colors.muted
            inside = box.adjusted(6, 4, -6, -4)
            write(painter, inside, text, color=color, size=12, bold=quadrant == best, align=align)

    def _draw_axes(self, painter: QPainter) -> None:
        area = self._area()
        low, high = (f"{end:g}" for end in self._scale) if self._scale else ("low", "high")
        for title, origin, angle in (
            ("Valence", area.bottomLeft(), 0),
            ("Arousal", area.bottomLeft() - QPointF(_AXIS_ROOM, 0), -90),
        ):
            painter.save()
            painter.translate(origin)
            painter.rotate(angle)
            strip = QRectF(5, 0, area.width() - 10, _AXIS_ROOM)
            write(painter, strip, title, bold=True)
            write(painter, strip, low, align=Align.AlignLeft | Align.AlignVCenter)
            write(painter, strip, high, align=Align.AlignRight | Align.AlignVCenter)
            painter.restore()

    def _draw_point(self, painter: QPainter, index: int) -> None:
        label, place = self._points[index].label, self.point_position(index)
        known = label in QUADRANTS
        size = 9 if len(self._points) < 200 else 5
        color = tinted(class_color(label) if known else theme.colors.muted, 0.9)
        painter.setPen(Qt.PenStyle.NoPen if known else QPen(color, 1.5))
        painter.setBrush(color if known else Qt.BrushStyle.NoBrush)
        if known and (corners := _CORNERS.get(class_marker(label))):
            painter.drawPolygon([place + QPointF(x, y) * size for x, y in corners])
        else:
            painter.drawEllipse(place, size / 2, size / 2)
        if index == self._selected:
            painter.setPen(QPen(QColor(theme.colors.text), 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(place, 8, 8)

    def _draw_trail(self, painter: QPainter) -> None:
        # The dot keeps clear of the corners, where the probabilities are written.
        places = [self._at(0.12 + 0.76 * x, 0.12 + 0.76 * y) for x, y in self._trail]
        for age, (start, end) in enumerate(pairwise(places), 1):
            color = tinted(theme.colors.text, 0.55 * age / len(places))
            painter.setPen(QPen(color, 1.5))
            painter.setBrush(color)
            painter.drawLine(start, end)
            painter.drawEllipse(start, 1.8, 1.8)
        if places:
            painter.setPen(QPen(QColor(theme.colors.panel), 2))
            painter.setBrush(QColor(theme.colors.text))
            painter.drawEllipse(places[-1], 7, 7)
