"""Review's traces: TraceView following the document, with a cursor and a selection."""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QPen, QResizeEvent

from affectscope.engine.errors import InputError
from affectscope.engine.palette import signal_color
from affectscope.engine.recording import ChannelRef, FloatArray, Recording
from affectscope.gui.review.detections import Detections
from affectscope.gui.review.document import Document
from affectscope.gui.review.envelopes import BackgroundEnvelopes
from affectscope.gui.review.lanes import review_lanes
from affectscope.gui.theme import theme
from affectscope.gui.widgets.painted import tinted, write
from affectscope.gui.widgets.traces import Frame, TraceView
from affectscope.gui.widgets.traces_axis import GUTTER, TimeAxis
from affectscope.gui.widgets.traces_lanes import Lane
from affectscope.gui.widgets.traces_marks import paint_line

_DOT_SPACING = 10
_POLL_MS = 60


class Sample(NamedTuple):
    number: int
    time_s: float
    value: float


class PickedEvent(NamedTuple):
    channel: ChannelRef
    kind: str
    time_s: float


class Canvas(TraceView):
    # More of a long recording has been read.
    summarized = Signal()
    resized = Signal()

    def __init__(self, document: Document) -> None:
        self.envelopes = BackgroundEnvelopes()
        super().__init__(least_lane_height=6.0, envelopes=self.envelopes)
        self.document = document
        self.detections = Detections(document, self)
        self.picked: PickedEvent | None = None
        self.hover_s: float | None = None
        self._revision = 0
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(self._take_summaries)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        document.opened.connect(self._open)
        document.edited.connect(self._take_edits)
        document.view_changed.connect(self._move)
        document.display_changed.connect(self._lay_out)
        self.detections.changed.connect(self._lay_out)
        for signal in (document.selection_changed, document.cursor_changed, document.focus_changed):
            signal.connect(self.redraw)
        document.context.rating_rule_changed.connect(self._take_rule)
        self._take_rule()

    def stop(self) -> None:
        self._poll.stop()
        self.detections.stop()
        self.envelopes.load(Recording(()))

    def sample_at(self, lane: Lane, time_s: float) -> Sample | None:
        """The sample of a lane's trace that is nearest to a time. In a gap there is none."""
        stream = self.stream_of(lane.curves[0])
        reach_s = 1 / stream.rate_hz
        times_s, values, numbers = self.samples_of(lane, time_s - reach_s, time_s + reach_s)
        if not len(times_s):
            return None
        nearest = np.abs(times_s - time_s).argmin()
        return Sample(int(numbers[nearest]), float(times_s[nearest]), float(values[nearest]))

    def samples_of(self, lane: Lane, start_s: float, stop_s: float) -> list[FloatArray]:
        """The times, values and numbers of a lane's samples in a short span."""
        stream = self.stream_of(lane.curves[0])
        row, runs = stream.row_of(lane.curves[0].label), [np.empty((3, 0))]
        for piece in [] if self.envelopes.problem else stream.pieces(start_s, stop_s):
            steps = np.arange(piece.count)
            try:
                values = stream.read(piece.first, piece.first + piece.count, [row])[0]
            except (InputError, OSError) as error:
                self.envelopes.problem = str(error)
                break
            runs.append(
                np.stack([piece.start_s + steps / piece.rate_hz, values, piece.first + steps])
            )
        return list(np.concatenate(runs, axis=1))

    def paint_frame(self, painter: QPainter) -> None:
        super().paint_frame(painter)
        if self.frame is None:
            return
        axis, colors = self.frame.axis, theme.colors
        self._paint_selection(painter, axis)
        if self.hover_s is not None:
            paint_line(painter, axis, self.hover_s, QPen(tinted(colors.text, 0.25)))
        paint_line(painter, axis, self.document.cursor_s, QPen(QColor(colors.accent), 1.5))
        painter.setClipRect(axis.area.adjusted(-GUTTER, 0, 4, 0))
        for lane, top, height in self.frame.placed:
            if lane.channel == self.document.focus:
                painter.fillRect(QRectF(3, top, GUTTER - 3, height), tinted(colors.accent, 0.14))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._paint_samples(painter, self.frame)
        self._paint_picked(painter, self.frame)
        if message := self._message():
            write(painter, axis.area.adjusted(40, 0, -40, 0), message, size=13, color=colors.text)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.resized.emit()

    def _message(self) -> str:
        if self.envelopes.problem:
            return f"The samples can no longer be read. {self.envelopes.problem}"
        if self.lanes:
            return ""
        if self.recording.regular_streams:
            return "No channel is shown. Choose some under Show."
        return "This recording holds annotations but no signals."

    def _paint_selection(self, painter: QPainter, axis: TimeAxis) -> None:
        selection = self.document.selection
        if selection is None or selection[1] < axis.start_s or selection[0] > axis.stop_s:
            return
        accent = theme.colors.accent
        box = axis.band(*selection, axis.area.top(), axis.area.height())
        painter.fillRect(box, tinted(accent, 0.07))
        painter.fillRect(QRectF(box.left(), box.bottom() - 1, box.width(), 3), QColor(accent))
        for end_s in selection:
            paint_line(painter, axis, end_s, QPen(tinted(accent, 0.7)))

    def _paint_samples(self, painter: QPainter, frame: Frame) -> None:
        """A dot on each sample, once they are far enough apart to tell."""
        axis = frame.axis
        for (lane, top, height), scale in zip(frame.placed, frame.scales, strict=True):
            in_view = axis.span_s * self.stream_of(lane.curves[0]).rate_hz
            if in_view * _DOT_SPACING > axis.area.width():
                continue
            times_s, values, _ = self.samples_of(lane, axis.start_s, axis.stop_s)
            rises = (values - scale.middle) / scale.span
            drawn = np.abs(rises) <= (2.5 if lane.stacked else 0.5)
            painter.setPen(QPen(QColor(signal_color(lane.signal)), 3.5, c=Qt.PenCapStyle.RoundCap))
            painter.drawPoints(
                [
                    QPointF(axis.x(time_s), top + height * (0.5 - rise))
                    for time_s, rise in zip(times_s[drawn], rises[drawn], strict=True)
                ]
            )

    def _paint_picked(self, painter: QPainter, frame: Frame) -> None:
        axis, picked = frame.axis, self.picked
        if picked is None or not axis.start_s <= picked.time_s < axis.stop_s:
            return
        painter.setPen(QPen(QColor(theme.colors.accent), 2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for placed, peaks in zip(frame.placed, frame.peaks, strict=True):
            y = float(peaks[int((picked.time_s - axis.start_s) / axis.span_s * len(peaks))])
            if placed.lane.channel == picked.channel and math.isfinite(y):
                painter.drawEllipse(QPointF(axis.x(picked.time_s), y), 7, 7)

    def _open(self) -> None:
        self.picked = None
        self.envelopes.load(self.document.recording)
        self.set_recording(self.document.recording)
        self.verticalScrollBar().setValue(0)
        self._lay_out()
        self._move()
        self._poll.start()

    def _take_edits(self) -> None:
        self.picked = None
        self.update_recording(self.document.recording)
        self._lay_out()

    def _take_rule(self) -> None:
        self.set_rating_rule(self.document.context.rating_rule)

    def _move(self) -> None:
        self.set_span(self.document.start_s, self.document.span_s)

    def _lay_out(self) -> None:
        found = self.detections.found
        self.set_lanes(review_lanes(self.document, found), found.streams)
        self.set_events(found.events if self.document.detections else {})

    def _take_summaries(self) -> None:
        self.envelopes.resume()
        if self._revision != self.envelopes.revision:
            self._revision = self.envelopes.revision
            self.redraw()
            self.summarized.emit()
