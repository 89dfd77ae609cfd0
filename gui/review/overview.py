"""The whole recording in a strip, with the part in view marked. A click or a drag goes there."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent
from PySide6.QtWidgets import QWidget

from affectscope.engine.palette import signal_color
from affectscope.engine.recording.envelope import Grid
from affectscope.gui.review.canvas import Canvas
from affectscope.gui.theme import theme
from affectscope.gui.widgets import traces_marks as marks
from affectscope.gui.widgets.painted import tinted
from affectscope.gui.widgets.traces_axis import (
    GUTTER,
    RIGHT_MARGIN,
    TimeAxis,
    clock_text,
    draw_text,
    use_font,
)
from affectscope.gui.widgets.traces_raster import Raster

_HEIGHT = 44
_MARK_HEIGHT = 5


class Overview(QWidget):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas, self._document = canvas, canvas.document
        self._backdrop: QPixmap | None = None
        self._grip_s = 0.0
        self.setFixedHeight(_HEIGHT)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Overview of the recording")
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        document = self._document
        for signal in (document.opened, document.edited, document.focus_changed, canvas.summarized):
            signal.connect(self._rebuild)
        document.context.rating_rule_changed.connect(self._rebuild)
        theme.changed.connect(self._rebuild)
        for signal in (document.view_changed, document.cursor_changed):
            signal.connect(self.update)

    def axis(self) -> TimeAxis:
        area = QRectF(GUTTER, 3, max(self.width() - GUTTER - RIGHT_MARGIN, 16), _HEIGHT - 6)
        return TimeAxis(area, 0.0, self._document.duration_s)

    def paintEvent(self, event: QPaintEvent) -> None:
        document, axis, accent = self._document, self.axis(), theme.colors.accent
        self._backdrop = self._backdrop or self._drawn_backdrop(axis)
        view = axis.band(document.start_s, document.stop_s, axis.area.top(), axis.area.height())
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            marks.paint_line(painter, axis, document.cursor_s, QPen(QColor(accent)))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(accent), 1.5))
            painter.setBrush(tinted(accent, 0.16))
            painter.drawRoundedRect(view.adjusted(-1, -1, 1, 1), 2, 2)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._rebuild()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        document, time_s = self._document, self.axis().time_s(event.position().x())
        inside = document.start_s <= time_s <= document.stop_s
        self._grip_s = time_s - document.start_s if inside else document.span_s / 2
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        time_s = self.axis().time_s(event.position().x())
        self._document.show(time_s - self._grip_s, self._document.span_s)
        self._document.seek(time_s)

    def _rebuild(self) -> None:
        self._backdrop = None
        self.update()

    def _drawn_backdrop(self, axis: TimeAxis) -> QPixmap:
        ratio, focus = self.devicePixelRatioF(), self._document.focus
        backdrop = QPixmap(self.size() * ratio)
        backdrop.setDevicePixelRatio(ratio)
        backdrop.fill(QColor(theme.colors.panel))
        with QPainter(backdrop) as painter:
            painter.setFont(self.font())
            painter.fillRect(axis.area, tinted(theme.colors.raised, 0.55))
            self._draw_trace(painter, axis, ratio)
            self._draw_marks(painter, axis)
            use_font(painter, 11, bold=True)
            painter.setPen(QColor(theme.colors.text))
            draw_text(painter, QRectF(10, 8, GUTTER - 14, 13), f"All {clock_text(axis.span_s)}")
            use_font(painter, 10)
            painter.setPen(QColor(theme.colors.muted))
            draw_text(painter, QRectF(10, 22, GUTTER - 14, 13), focus.label if focus else "")
        return backdrop

    def _draw_trace(self, painter: QPainter, axis: TimeAxis, ratio: float) -> None:
        if (focus := self._document.focus) is None:
            return
        area = axis.area.adjusted(0, _MARK_HEIGHT + 1, 0, -_MARK_HEIGHT)
        stream = self._document.recording.stream(focus.stream)
        row, grid = (
            stream.row_of(focus.label),
            Grid.over(0, axis.span_s, round(area.width() * ratio)),
        )
        found = self._canvas.envelopes.summary(stream, [row], grid)
        finite = np.isfinite(found.low) & np.isfinite(found.high)
        if not finite.any():
            return
        # A few artefacts must not flatten the rest.
        bottom, top = np.quantile(found.low[finite], 0.01), np.quantile(found.high[finite], 0.99)
        height = round(area.height() * ratio)
        rises = (np.stack([found.high, found.low]) - (top + bottom) / 2) / ((top - bottom) or 1.0)
        raster = Raster(grid.width, height, ratio)
        y = (0.5 - rises.clip(-0.5, 0.5)) * (height - 2) + 1
        raster.add([signal_color(stream.channels[row].signal)], y[0], y[1])
        painter.setOpacity(0.75)
        raster.draw(painter, area.left(), area.top(), ratio)
        painter.setOpacity(1.0)

    def _draw_marks(self, painter: QPainter, axis: TimeAxis) -> None:
        rule, area = self._document.context.rating_rule, axis.area
        classes = marks.trial_classes(self._document.recording.trials, rule)
        for trial in self._canvas.trials.within(0, axis.span_s):
            box = axis.band(trial.onset_s, trial.stop_s, area.top(), _MARK_HEIGHT)
            painter.fillRect(box, QColor(marks.trial_color(trial, rule, classes)))
        for mark in self._canvas.annotations.within(0, axis.span_s):
            box = axis.band(mark.onset_s, mark.stop_s, area.bottom() - 4, 4)
            painter.fillRect(box, QColor(marks.annotation_color(mark)))
