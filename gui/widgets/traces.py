"""Signals in lanes on one time axis, live or from a file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPaintEngine, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QWidget

from affectscope.engine.recording import ChannelRef, FloatArray, RatingRule, Recording, Stream
from affectscope.engine.recording.envelope import EnvelopeCache, Grid
from affectscope.gui.theme import theme
from affectscope.gui.widgets import traces_marks as marks
from affectscope.gui.widgets.traces_axis import (
    AXIS_HEIGHT,
    GUTTER,
    RIGHT_MARGIN,
    TimeAxis,
    paint_scale_bars,
    paint_time_axis,
    paint_titles,
)
from affectscope.gui.widgets.traces_lanes import Lane, Placed, Scale, Scaler, lane_heights, lanes_of
from affectscope.gui.widgets.traces_raster import Raster, lane_color, to_pixels

GAIN_STEP = 2**0.5

_GAIN_LIMIT = 2.0**12
_MOST_FIGURE_VALUES = 10_000_000
_LINE_WIDTH = 1.15


@dataclass(frozen=True)
class Frame:
    """Where things were last drawn. `peaks` is the y of each lane's trace in each column."""

    axis: TimeAxis
    placed: list[Placed]
    scales: list[Scale]
    peaks: FloatArray


class TraceView(QAbstractScrollArea):
    """Call `set_recording` and `set_span` for a file, or `follow` once a frame for live data.

    Lanes share the height, and scroll once they would be lower than `least_lane_height`.
    """

    def __init__(
        self,
        parent: QWidget | None = None,
        *,
        least_lane_height: float = 2.0,
        envelopes: EnvelopeCache | None = None,
    ) -> None:
        super().__init__(parent)
        self.recording = Recording(())
        self.lanes: list[Lane] = []
        self.start_s, self.span_s = 0.0, 10.0
        self.frame: Frame | None = None
        self._least_lane_height = least_lane_height
        self._envelopes = envelopes or EnvelopeCache()
        self._scaler = Scaler()
        self._chosen: Collection[ChannelRef] | None = None
        self._derived: dict[str, Stream] = {}
        self._places: dict[ChannelRef, int] = {}
        self._gains: dict[str, float] = {}
        self.events: Mapping[ChannelRef, marks.Events] = {}
        self._rule = RatingRule()
        self._classes: list[str] = []
        self.annotations = marks.MarkIndex(self.recording.annotations)
        self.trials = marks.MarkIndex(self.recording.trials)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("Signal traces")
        theme.changed.connect(self.redraw)

    def set_recording(self, recording: Recording) -> None:
        """Show other signals, forgetting what was drawn before."""
        self._envelopes.clear()
        self._scaler.clear()
        self._derived, self.events = {}, {}
        self.update_recording(recording)
        self.set_channels(self._chosen)

    def update_recording(self, recording: Recording) -> None:
        """Take the same signals with more samples or other marks."""
        before, self.recording = self.recording, recording
        if recording.annotations != before.annotations:
            self.annotations = marks.MarkIndex(recording.annotations)
        if recording.trials != before.trials:
            self.trials = marks.MarkIndex(recording.trials)
            self._classes = marks.trial_classes(recording.trials, self._rule)
        if _layout_of(recording) != _layout_of(before):
            self._envelopes.clear()
            self.set_channels(self._chosen)
        self._fit_scroll_bar()

    def follow(self, recording: Recording, now_s: float) -> None:
        """Show the last `span_s` of a growing recording. Only its new samples are read."""
        self.update_recording(recording)
        self.start_s = now_s - self.span_s

    def set_span(self, start_s: float, span_s: float) -> None:
        self.start_s, self.span_s = start_s, span_s
        self.redraw()

    def set_channels(self, channels: Collection[ChannelRef] | None) -> None:
        """Show only these. None means all but the marker channels."""
        self._chosen = channels
        self.set_lanes(lanes_of(self.recording, channels))

    def set_lanes(self, lanes: Sequence[Lane], derived: Sequence[Stream] = ()) -> None:
        """Lay lanes out by hand. Their curves may name channels of the `derived` streams."""
        for stream in derived:
            if self._derived.get(stream.name) is not stream:
                self._envelopes.forget(stream.name)
        self.lanes, self._derived = list(lanes), {stream.name: stream for stream in derived}
        self._places = {
            ChannelRef(stream.name, channel.label): row
            for stream in (*self.recording.streams, *derived)
            for row, channel in enumerate(stream.channels)
        }
        self._fit_scroll_bar()

    def set_events(self, events: Mapping[ChannelRef, marks.Events]) -> None:
        """Mark beats, breaths and the like on their channels."""
        self.events = events
        self.redraw()

    def set_rating_rule(self, rule: RatingRule) -> None:
        self._rule = rule
        self._classes = marks.trial_classes(self.recording.trials, rule)
        self.redraw()

    def change_gain(self, factor: float, signal: str | None = None) -> None:
        """Magnify the lanes of one signal type, or all."""
        for name in {lane.signal for lane in self.lanes} if signal is None else {signal}:
            gain = self._gains.get(name, 1.0) * factor
            self._gains[name] = min(max(gain, 1 / _GAIN_LIMIT), _GAIN_LIMIT)
        self.redraw()

    def reset_gain(self) -> None:
        """Fit every lane to what is in view."""
        self._gains.clear()
        self._scaler.clear()
        self.redraw()

    def redraw(self) -> None:
        self.viewport().update()

    def stream_of(self, curve: ChannelRef) -> Stream:
        return self._derived.get(curve.stream) or self.recording.stream(curve.stream)

    def lane_at(self, y: float) -> Lane | None:
        area = self.axis().area
        if not area.top() <= y < area.bottom():
            return None
        return next((p.lane for p in self.placed_lanes() if p.top <= y < p.top + p.height), None)

    def axis(self) -> TimeAxis:
        size = self.viewport().size()
        top = marks.STRIP_HEIGHT * (1 + bool(self.recording.trials)) + 1
        width = max(size.width() - GUTTER - RIGHT_MARGIN, 16)
        area = QRectF(GUTTER, top, width, max(size.height() - top - AXIS_HEIGHT, 16))
        return TimeAxis(area, self._grid(area, self.devicePixelRatioF()).start_s, self.span_s)

    def placed_lanes(self) -> list[Placed]:
        """The lanes in view."""
        area = self.axis().area
        heights = lane_heights(self.lanes, area.height(), self._least_lane_height)
        tops = accumulate(heights, initial=area.top() - self.verticalScrollBar().value())
        return [
            Placed(lane, top, height)
            for lane, top, height in zip(self.lanes, tops, heights, strict=False)
            if top + height > area.top() and top < area.bottom()
        ]

    def paint_frame(self, painter: QPainter) -> None:
        axis, placed = self.axis(), self.placed_lanes()
        area, annotations = axis.area, self.annotations.within(axis.start_s, axis.stop_s)
        painter.fillRect(self.viewport().rect(), QColor(theme.colors.panel))
        paint_time_axis(painter, axis)
        if self.recording.trials:
            trials = self.trials.within(axis.start_s, axis.stop_s)
            marks.paint_trials(painter, axis, trials, self._rule, self._classes)
        marks.paint_annotation_labels(painter, axis, annotations)
        painter.save()
        painter.setClipRect(area.adjusted(-GUTTER, -3, 0, 0))
        marks.paint_annotations(painter, axis, annotations, placed)
        ratio = self._pixel_ratio(painter)
        raster, self.frame = self._rasterize(axis, placed, ratio)
        paint_titles(painter, placed, self.frame.scales, area)
        raster.draw(painter, area.left(), area.top(), ratio)
        for (lane, _, _), peaks in zip(placed, self.frame.peaks, strict=True):
            if lane.channel in self.events:
                marks.paint_events(painter, axis, self.events[lane.channel], peaks)
        paint_scale_bars(painter, placed, self.frame.scales, area)
        painter.restore()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            self.paint_frame(painter)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_scroll_bar()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.redraw()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Over a lane's title, the wheel sets the gain of its signal type."""
        lane = self.lane_at(event.position().y())
        if lane is not None and event.position().x() < GUTTER:
            self.change_gain(GAIN_STEP ** (event.angleDelta().y() / 120), lane.signal)
        else:
            super().wheelEvent(event)

    def sizeHint(self) -> QSize:
        return QSize(800, 480)

    def _grid(self, area: QRectF, ratio: float) -> Grid:
        return Grid.over(self.start_s, self.span_s, round(area.width() * ratio))

    def _pixel_ratio(self, painter: QPainter) -> float:
        """Finer than the screen for a saved figure, where its samples can be read at once."""
        is_raster = painter.paintEngine().type() is QPaintEngine.Type.Raster
        wanted, own = painter.deviceTransform().m11() if is_raster else 3, self.devicePixelRatioF()
        if wanted < 1.1 * own:
            return own
        rate_hz = sum(self.stream_of(lane.curves[0]).rate_hz for lane in self.lanes)
        return wanted if rate_hz * self.span_s <= _MOST_FIGURE_VALUES else own

    def _fit_scroll_bar(self) -> None:
        available = self.axis().area.height()
        needed = sum(lane_heights(self.lanes, available, self._least_lane_height))
        bar = self.verticalScrollBar()
        bar.setRange(0, max(0, round(needed - available)))
        bar.setPageStep(int(available))
        bar.setSingleStep(20)
        self.redraw()

    def _envelopes_of(
        self, curves: Sequence[ChannelRef], grid: Grid, envelopes: EnvelopeCache
    ) -> FloatArray:
        """Low and high, by curves, by columns."""
        found = np.empty((2, len(curves), grid.width))
        by_stream: dict[str, list[int]] = {}
        for index, curve in enumerate(curves):
            by_stream.setdefault(curve.stream, []).append(index)
        for indices in by_stream.values():
            rows = [self._places[curves[index]] for index in indices]
            envelope = envelopes.envelope(self.stream_of(curves[indices[0]]), rows, grid)
            found[0, indices], found[1, indices] = envelope.low, envelope.high
        return found

    def _rasterize(
        self, axis: TimeAxis, placed: list[Placed], ratio: float
    ) -> tuple[Raster, Frame]:
        area, grid = axis.area, self._grid(axis.area, ratio)
        envelopes = self._envelopes if ratio == self.devicePixelRatioF() else EnvelopeCache()
        raster = Raster(grid.width, round(area.height() * ratio), _LINE_WIDTH * ratio)
        if not placed:
            return raster, Frame(axis, placed, [], np.empty((0, grid.width)))
        lanes = [place.lane for place in placed]
        overlays = [(index, curve) for index, lane in enumerate(lanes) for curve in lane.curves[1:]]
        owners = [*range(len(lanes)), *(index for index, _ in overlays)]
        curves = [lane.curves[0] for lane in lanes] + [curve for _, curve in overlays]
        bounds = self._envelopes_of(curves, grid, envelopes)
        scales = self._scales(lanes, bounds, owners)
        owned = [(placed[index], scales[index]) for index in owners]
        y, off_scale = to_pixels(bounds, owned, area.top(), ratio)
        colors = [lane_color(lane, self._places[lane.curves[0]]) for lane in lanes]
        raster.add(colors + [theme.colors.text] * len(overlays), y[1], y[0])
        raster.highlight(theme.colors.warning, y, off_scale)
        return raster, Frame(axis, placed, scales, y[1, : len(lanes)] / ratio + area.top())

    def _scales(self, lanes: list[Lane], bounds: FloatArray, owners: list[int]) -> list[Scale]:
        """`bounds` has a curve for each lane and then the overlays; `owners` says whose each is."""
        low, high = bounds[:, : len(lanes)].copy() if len(owners) > len(lanes) else bounds
        for place, owner in enumerate(owners[len(lanes) :], len(lanes)):
            low[owner] = np.fmin(low[owner], bounds[0, place])
            high[owner] = np.fmax(high[owner], bounds[1, place])
        return [
            Scale(scale.middle, scale.span / self._gains.get(lane.signal, 1.0))
            for lane, scale in zip(lanes, self._scaler.fit(lanes, low, high), strict=True)
        ]


def _layout_of(recording: Recording) -> list[object]:
    return [(stream.name, stream.channels) for stream in recording.regular_streams]
