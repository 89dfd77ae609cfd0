"""What the mouse does on the traces."""

from collections.abc import Callable
from typing import cast

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent

from affectscope.engine.recording import Annotation, Trial
from affectscope.engine.sessions.edits_steps import change_event
from affectscope.gui.review.canvas import Canvas, PickedEvent
from affectscope.gui.widgets.traces_axis import GUTTER, clock_text
from affectscope.gui.widgets.traces_lanes import Lane
from affectscope.gui.widgets.traces_marks import STRIP_HEIGHT

_REACH = 6
_DRAG_DISTANCE = 3
_Modifier = Qt.KeyboardModifier


class Pointer(QObject):
    """A press chooses what the drag and the release that follow it will do."""

    read_out = Signal(str)
    mark_activated = Signal(object)
    channel_activated = Signal(object)

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.editing_events = False
        self._canvas, self._document = canvas, canvas.document
        self._pressed_at = QPointF()
        self._dragged = False
        self._drag: Callable[[QMouseEvent], object] | None = None
        self._drop: Callable[[], object] | None = None
        canvas.viewport().setMouseTracking(True)
        canvas.viewport().installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        mouse = cast(QMouseEvent, event)
        match event.type():
            case QEvent.Type.MouseButtonPress:
                self._press(mouse)
            case QEvent.Type.MouseMove:
                self._move(mouse)
            case QEvent.Type.MouseButtonRelease:
                self._release()
            case QEvent.Type.MouseButtonDblClick:
                self._double_click(mouse.position())
            case QEvent.Type.Wheel:
                return self._wheel(cast(QWheelEvent, event))
            case QEvent.Type.Leave:
                self._canvas.hover_s = None
                self._canvas.redraw()
                self.read_out.emit("")
        return False

    def mark_at(self, position: QPointF) -> Annotation | Trial | None:
        """What is under the pointer in the strips above the lanes."""
        axis = self._canvas.axis()
        if position.x() < GUTTER or position.y() >= axis.area.top():
            return None
        time_s, reach_s = axis.time_s(position.x()), self._reach_s()
        if position.y() < axis.area.top() - STRIP_HEIGHT:
            trials = self._canvas.trials.within(time_s, time_s)
            return min(trials, key=lambda trial: trial.duration_s, default=None)
        near = self._canvas.annotations.within(time_s - reach_s, time_s + reach_s)
        # A point's label lies to its right.
        near = near or self._canvas.annotations.within(time_s - 8 * reach_s, time_s)[-1:]
        return min(near, key=lambda a: (a.duration_s, abs(a.onset_s - time_s)), default=None)

    def event_at(self, position: QPointF) -> PickedEvent | None:
        lane, time_s = self._canvas.lane_at(position.y()), self._time_s(position)
        if lane is None:
            return None
        near = [
            PickedEvent(lane.channel, kind, float(found_s))
            for kind, times_s in self._canvas.events.get(lane.channel, {}).items()
            for found_s in times_s[np.abs(times_s - time_s) <= self._reach_s()]
        ]
        return min(near, key=lambda event: abs(event.time_s - time_s), default=None)

    def new_event(self, position: QPointF, *, snap: bool = True) -> PickedEvent | None:
        """An event of the lane's kind at the pointer, on the peak beside it if there is one."""
        lane = self._canvas.lane_at(position.y())
        kinds = self._canvas.detections.found.kinds.get(lane.channel) if lane else None
        if lane is None or not kinds:
            return None
        return PickedEvent(
            lane.channel, kinds[0], self._event_time_s(lane, kinds[0], position, snap)
        )

    def _press(self, event: QMouseEvent) -> None:
        position, document = event.position(), self._document
        self._pressed_at, self._dragged, self._drag, self._drop = position, False, None, None
        self._canvas.picked = None
        lane = self._canvas.lane_at(position.y())
        if lane is not None:
            document.set_focus(lane.channel)
        if event.button() == Qt.MouseButton.MiddleButton:
            self._begin_pan()
        elif event.button() != Qt.MouseButton.LeftButton or position.x() < GUTTER:
            return
        elif mark := self.mark_at(position):
            document.select_mark(mark)
            document.seek(max(mark.onset_s, document.start_s))
        elif self.editing_events and lane is not None:
            self._begin_event(event, lane)
        else:
            self._begin_selection(event, lane)

    def _begin_pan(self) -> None:
        document, start_s = self._document, self._document.start_s
        second_per_pixel = document.span_s / self._canvas.axis().area.width()
        self._drag = lambda moved: document.show(
            start_s - (moved.position().x() - self._pressed_at.x()) * second_per_pixel,
            document.span_s,
        )

    def _begin_selection(self, event: QMouseEvent, lane: Lane | None) -> None:
        document, time_s = self._document, self._sample_time_s(lane, event.position())
        anchor_s = self._far_end_s(event.position())
        if anchor_s is None and event.modifiers() & _Modifier.ShiftModifier:
            anchor_s = document.cursor_s
            document.select((anchor_s, time_s))
        elif anchor_s is None:
            anchor_s = time_s
            document.select(None)
            document.seek(time_s)
        self._drag = lambda moved: document.select((anchor_s, self._time_s(moved.position())))

    def _begin_event(self, event: QMouseEvent, lane: Lane) -> None:
        canvas = self._canvas
        old = self.event_at(event.position())
        canvas.picked = old or self.new_event(event.position(), snap=_snaps(event))
        if (picked := canvas.picked) is None:
            self._document.context.status.emit(f"{lane.channel.label} has no events to edit here.")
            return

        def drag(moved: QMouseEvent) -> None:
            time_s = self._event_time_s(lane, picked.kind, moved.position(), _snaps(moved))
            canvas.picked = picked._replace(time_s=time_s)

        def drop() -> None:
            if (new := canvas.picked) is not None and new != old:
                from_s = old.time_s if old else None
                self._document.apply(change_event(new.channel, new.kind, from_s, new.time_s))

        self._drag, self._drop = drag, drop
        canvas.redraw()

    def _move(self, event: QMouseEvent) -> None:
        position, canvas = event.position(), self._canvas
        self._dragged |= abs(position.x() - self._pressed_at.x()) > _DRAG_DISTANCE
        if self._drag is not None and self._dragged:
            self._drag(event)
        over_plot = position.x() >= GUTTER
        canvas.hover_s = self._time_s(position) if over_plot else None
        canvas.viewport().setCursor(
            self._shape(position) if over_plot else Qt.CursorShape.ArrowCursor
        )
        canvas.redraw()
        self.read_out.emit(self._describe(position))

    def _release(self) -> None:
        drop, self._drag, self._drop = self._drop, None, None
        if drop is not None:
            drop()

    def _double_click(self, position: QPointF) -> None:
        lane = self._canvas.lane_at(position.y())
        if mark := self.mark_at(position):
            self.mark_activated.emit(mark)
        elif lane is not None and position.x() < GUTTER:
            self.channel_activated.emit(lane.channel)

    def _wheel(self, event: QWheelEvent) -> bool:
        turns = QPointF(event.angleDelta()) / 120
        lanes_scroll = self._canvas.verticalScrollBar().maximum() > 0
        if event.position().x() < GUTTER:
            return False
        if event.modifiers() & _Modifier.ControlModifier:
            self._document.zoom(0.8 ** turns.y(), self._time_s(event.position()))
        elif abs(turns.x()) > abs(turns.y()):
            self._document.scroll(-turns.x() / 8)
        elif event.modifiers() & _Modifier.ShiftModifier or not lanes_scroll:
            self._document.scroll(-turns.y() / 8)
        else:
            return False
        return True

    def _shape(self, position: QPointF) -> Qt.CursorShape:
        if self.mark_at(position):
            return Qt.CursorShape.PointingHandCursor
        if self.editing_events:
            held = self.event_at(position)
            return Qt.CursorShape.OpenHandCursor if held else Qt.CursorShape.CrossCursor
        on_edge = self._far_end_s(position) is not None
        return Qt.CursorShape.SizeHorCursor if on_edge else Qt.CursorShape.ArrowCursor

    def _describe(self, position: QPointF) -> str:
        lane, time_s = self._canvas.lane_at(position.y()), self._time_s(position)
        if mark := self.mark_at(position):
            name = mark.label or (mark.kind if isinstance(mark, Annotation) else "Trial")
            return f"{name}   {mark.onset_s:.3f} s, for {mark.duration_s:g} s"
        if lane is None:
            return ""
        stream = self._canvas.stream_of(lane.curves[0])
        if position.x() < GUTTER:
            fault = self._canvas.detections.found.faults.get(lane.channel, "")
            return f"{lane.channel.stream}/{lane.channel.label}   {stream.rate_hz:g} Hz   {fault}"
        sample = self._canvas.sample_at(lane, time_s)
        if sample is None or np.isnan(sample.value):
            return f"{clock_text(time_s, 3)}   {lane.title}   no sample"
        number = f"   sample {sample.number:,}" if lane.curves[0] == lane.channel else ""
        value = f"{sample.value:.6g} {'' if lane.unit_text != lane.unit else lane.unit}".strip()
        return f"{clock_text(sample.time_s, 3)}   {lane.title}   {value}{number}"

    def _far_end_s(self, position: QPointF) -> float | None:
        """If the pointer is on one end of the selection, the other end."""
        ends_s, axis = self._document.selection or (), self._canvas.axis()
        for near_s, far_s in zip(ends_s, reversed(ends_s), strict=True):
            if abs(axis.x(near_s) - position.x()) <= _DRAG_DISTANCE:
                return far_s
        return None

    def _event_time_s(self, lane: Lane, kind: str, position: QPointF, snap: bool) -> float:
        time_s, reach_s = self._time_s(position), min(self._reach_s(), 0.5)
        # A burst is timed at its onset, where there is no peak.
        if snap and kind != "burst":
            times_s, values, _ = self._canvas.samples_of(lane, time_s - reach_s, time_s + reach_s)
            if len(values) and 0 < (peak := values.argmax()) < len(values) - 1:
                return float(times_s[peak])
        return time_s

    def _sample_time_s(self, lane: Lane | None, position: QPointF) -> float:
        """A click within reach of a sample means that sample."""
        time_s = self._time_s(position)
        sample = self._canvas.sample_at(lane, time_s) if lane else None
        near = sample is not None and abs(sample.time_s - time_s) <= self._reach_s()
        return sample.time_s if sample and near else time_s

    def _time_s(self, position: QPointF) -> float:
        document = self._document
        return min(max(self._canvas.axis().time_s(position.x()), document.start_s), document.stop_s)

    def _reach_s(self) -> float:
        return _REACH * self._document.span_s / self._canvas.axis().area.width()


def _snaps(event: QMouseEvent) -> bool:
    return not event.modifiers() & _Modifier.ShiftModifier
