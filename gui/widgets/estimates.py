"""Estimates as bars for one moment, and as a timeline."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFontMetricsF, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QWidget

from affectscope.engine.palette import class_color, signal_color
from affectscope.engine.recording import Estimate
from affectscope.engine.recording.channel import signal_title
from affectscope.engine.recording.marks import percent
from affectscope.gui.theme import theme
from affectscope.gui.widgets.painted import Align, PaintedView, tinted, write

_LEFT = Align.AlignLeft | Align.AlignVCenter
_RIGHT = Align.AlignRight | Align.AlignVCenter
_AXIS_HEIGHT = 16
_TICK_STEPS_S = (0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 86400)


class ProbabilityBars(PaintedView):
    """Shares of a whole: a model's classes, or the modalities that drove its estimate."""

    def __init__(self, parent: QWidget | None = None, *, row_height: int = 22) -> None:
        super().__init__(parent)
        self._row_height = row_height
        self.setMinimumWidth(180)
        self.rows: list[tuple[str, float, str]] = []
        self.message = ""

    def show_probabilities(self, probabilities: Mapping[str, float]) -> None:
        classes = list(probabilities)
        self._show([(name, p, class_color(name, classes)) for name, p in probabilities.items()])

    def show_shares(self, shares: Mapping[str, float]) -> None:
        def color(modality: str) -> str:
            return signal_color({"cardiac": "bvp", "cross": "other"}.get(modality, modality))

        titles = {"cross": "Cross-modal"}
        self._show([(titles.get(m) or signal_title(m), s, color(m)) for m, s in shares.items()])

    def show_reason(self, message: str) -> None:
        self.rows, self.message = [], message
        self.update()

    def draw(self, painter: QPainter) -> None:
        write(painter, QRectF(self.rect()), self.message, color=theme.colors.text, size=13)
        height, size = self._row_height, min(13, self._row_height - 4)
        largest = max((share for _, share, _ in self.rows), default=0.0)
        font = painter.font()
        font.setPixelSize(size)
        font.setBold(True)
        widths = (QFontMetricsF(font).horizontalAdvance(name) + 6 for name, _, _ in self.rows)
        name_width = min(max([0.42 * self.width(), *widths]), 0.6 * self.width())
        for place, (name, share, color) in enumerate(self.rows):
            line = QRectF(0, place * height, self.width(), height)
            for text, align in ((name, _LEFT), (percent(share), _RIGHT)):
                ink, bold = theme.colors.text, share == largest
                write(painter, line, text, color=ink, size=size, bold=bold, align=align)
            track = line.adjusted(name_width, 0.27 * height, -42, -0.27 * height)
            painter.fillRect(track, QColor(theme.colors.raised))
            track.setWidth(track.width() * share)
            painter.fillRect(track, QColor(color))

    def _show(self, rows: list[tuple[str, float, str]]) -> None:
        self.rows, self.message = rows, ""
        self.setMinimumHeight(len(rows) * self._row_height)
        self.update()


@dataclass(frozen=True)
class LabelledSpan:
    """What the person rated, or the simulator's true state, for comparison with the estimates."""

    onset_s: float
    stop_s: float
    label: str


class EstimateTimeline(PaintedView):
    """A row for each class, filled to its probability. Times without an estimate stay empty.

    Set `left_margin` and `right_margin` to line it up with the traces above it.
    """

    time_clicked = Signal(float)

    def __init__(self, parent: QWidget | None = None, *, time_axis: bool = True) -> None:
        super().__init__(parent)
        self.left_margin, self.right_margin = 64.0, 4.0
        self.estimates: Sequence[Estimate] = ()
        self._axis_height = _AXIS_HEIGHT if time_axis else 0
        self._classes: list[str] = []
        self._spans: Sequence[LabelledSpan] = ()
        self._span_title = ""
        self._start_s, self._stop_s = 0.0, 60.0
        self._cursor_s: float | None = None
        self.setMinimumHeight(64 + self._axis_height)
        self.setAccessibleName("Estimates over time")

    def sizeHint(self) -> QSize:
        return QSize(400, 84 + self._axis_height)

    def set_estimates(self, estimates: Sequence[Estimate], classes: Sequence[str] = ()) -> None:
        """Estimates in time order. Only those in view are read, so a long list costs nothing."""
        self.estimates = estimates
        answered = (list(e.probabilities) for e in reversed(estimates) if e.probabilities)
        self._classes = list(classes) or next(answered, [])
        self.update()

    def set_spans(self, title: str, spans: Sequence[LabelledSpan]) -> None:
        self._span_title, self._spans = title, spans
        self.update()

    def set_range(self, start_s: float, stop_s: float) -> None:
        self._start_s, self._stop_s = start_s, max(stop_s, start_s + 1e-6)
        self.update()

    def set_cursor(self, time_s: float | None) -> None:
        self._cursor_s = time_s
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        area = self._area()
        across = (event.position().x() - area.left()) / area.width()
        if 0 <= across <= 1:
            self.time_clicked.emit(self._start_s + across * (self._stop_s - self._start_s))

    def draw(self, painter: QPainter) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        area = self._area()
        titles = [*([self._span_title] if self._spans else []), *self._classes]
        if not titles:
            write(painter, area, "No estimates", size=12)
            return
        height = area.height() / len(titles)
        for place, title in enumerate(titles):
            lane = QRectF(area.left(), place * height, area.width(), height - 2)
            painter.fillRect(lane, tinted(theme.colors.raised, 0.55))
            write(painter, QRectF(0, lane.top(), area.left() - 6, height), title, align=_RIGHT)
            draw_lane: Callable[[QPainter, QRectF, str], None] = self._draw_class
            if self._spans and place == 0:
                draw_lane = self._draw_spans
            draw_lane(painter, lane, title)
        if self._axis_height:
            self._draw_ticks(painter, area)
        if self._cursor_s is not None and self._start_s <= self._cursor_s <= self._stop_s:
            painter.setPen(QPen(QColor(theme.colors.text), 1))
            x = self._x(self._cursor_s)
            painter.drawLine(QLineF(x, 0, x, area.bottom()))

    def _area(self) -> QRectF:
        margins = (self.left_margin, 0, -self.right_margin, -self._axis_height)
        return QRectF(self.rect()).adjusted(*margins)

    def _x(self, time_s: float) -> float:
        area = self._area()
        across = (time_s - self._start_s) / (self._stop_s - self._start_s)
        return area.left() + area.width() * min(max(across, 0.0), 1.0)

    def _draw_class(self, painter: QPainter, lane: QRectF, name: str) -> None:
        first = bisect_left(self.estimates, self._start_s, key=lambda e: e.time_s)
        stop = bisect_right(self.estimates, self._stop_s, key=lambda e: e.time_s) + 1
        shown = self.estimates[first:stop]
        if not shown:
            return
        times_s = np.array([estimate.time_s for estimate in shown])
        values = np.array([estimate.probabilities.get(name, np.nan) for estimate in shown])
        step_s = float(np.median(np.diff(times_s))) if len(shown) > 1 else 1.0
        times_s, values = times_s[np.isfinite(values)], values[np.isfinite(values)]
        # Where estimates outnumber pixels, a bar is the mean of those that it covers.
        bar_s = max(step_s, 2 * (self._stop_s - self._start_s) / lane.width())
        starts = np.unique(np.round(times_s / bar_s), return_index=True)[1]
        bars = []
        for begin, end in zip(starts, [*starts[1:], len(times_s)], strict=False):
            left, right = self._x(times_s[begin] - step_s), self._x(times_s[end - 1])
            tall = lane.height() * float(values[begin:end].mean())
            bars.append(QRectF(round(left), lane.bottom() - tall, round(right) - round(left), tall))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(class_color(name, self._classes)))
        painter.drawRects(bars)

    def _draw_spans(self, painter: QPainter, lane: QRectF, _title: str) -> None:
        classes = self._classes or sorted({span.label for span in self._spans})
        for span in self._spans:
            left, right = self._x(span.onset_s), self._x(span.stop_s)
            if right > left:
                box = QRectF(left, lane.top(), right - left, lane.height())
                color = class_color(span.label, classes) if span.label in classes else "#8590a0"
                painter.fillRect(box, tinted(color, 0.45))
                if box.width() > 8 * len(span.label):
                    write(painter, box, span.label, color=theme.colors.text, size=10)

    def _draw_ticks(self, painter: QPainter, area: QRectF) -> None:
        wanted_s = (self._stop_s - self._start_s) * 70 / area.width()
        step_s = next((step for step in _TICK_STEPS_S if step >= wanted_s), wanted_s)
        for time_s in np.arange(
            np.ceil(max(self._start_s, 0) / step_s) * step_s, self._stop_s, step_s
        ):
            box = QRectF(self._x(time_s) - 35, area.bottom(), 70, _AXIS_HEIGHT)
            write(painter, box, f"{time_s:g} s", size=10)
