"""The time axis and the lane titles of a TraceView."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen

from affectscope.engine.palette import signal_color
from affectscope.gui.theme import theme
from affectscope.gui.widgets.painted import tinted
from affectscope.gui.widgets.traces_lanes import Placed, Scale, round_up

GUTTER = 124
AXIS_HEIGHT = 20
RIGHT_MARGIN = 6

_TICK_SPACING = 85
_CLOCK_STEPS_S = (15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)
_TITLE_HEIGHT = 10.5
_TWO_LINES, _THREE_LINES = 21, 44
_LEFT = int(Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine | Qt.TextFlag.TextDontClip)
_RIGHT = _LEFT | int(Qt.AlignmentFlag.AlignRight)


@dataclass(frozen=True)
class TimeAxis:
    """Maps seconds to the x of a plot area, and back."""

    area: QRectF
    start_s: float
    span_s: float

    @property
    def stop_s(self) -> float:
        return self.start_s + self.span_s

    def x(self, time_s: float) -> float:
        return self.area.left() + (time_s - self.start_s) / self.span_s * self.area.width()

    def time_s(self, x: float) -> float:
        return self.start_s + (x - self.area.left()) / self.area.width() * self.span_s

    def band(self, start_s: float, stop_s: float, top: float, height: float) -> QRectF:
        """The visible part of a span, at least a pixel wide."""
        left, right = self.x(max(start_s, self.start_s)), self.x(min(stop_s, self.stop_s))
        return QRectF(left, top, max(right - left, 1.0), height)


def clock_text(time_s: float, decimals: int = 0) -> str:
    """Such as 1:05.250, or 2:01:05 from the first hour on."""
    minutes, seconds = divmod(round(abs(time_s), decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    tail = f"{seconds:0{decimals + 3 if decimals else 2}.{decimals}f}"
    sign = "-" if round(time_s, decimals) < 0 else ""
    return f"{sign}{hours}:{minutes:02}:{tail}" if hours else f"{sign}{minutes}:{tail}"


def use_font(painter: QPainter, pixels: int, *, bold: bool = False) -> None:
    font = painter.font()
    font.setPixelSize(pixels)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    painter.setFont(font)


def draw_text(painter: QPainter, box: QRectF, text: str, *, right: bool = False) -> None:
    """One line, shortened to fit its box."""
    fitted = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.drawText(box, _RIGHT if right else _LEFT, fitted)


def paint_time_axis(painter: QPainter, axis: TimeAxis) -> None:
    """Grid lines through the plot area, and their times under it."""
    area, colors = axis.area, theme.colors
    least_s = axis.span_s * _TICK_SPACING / area.width()
    step_s = round_up(least_s)
    if least_s > 10:
        step_s = next((step for step in _CLOCK_STEPS_S if step >= least_s), step_s)
    decimals = max(0, -math.floor(math.log10(step_s) + 1e-9))
    first = math.ceil(max(axis.start_s, 0) / step_s)
    ticks_s = [k * step_s for k in range(first, math.floor(axis.stop_s / step_s) + 1)]
    places = [round(axis.x(tick_s)) for tick_s in ticks_s]
    painter.setPen(QColor(colors.raised))
    painter.drawLines([QLineF(x, area.top(), x, area.bottom()) for x in places])
    painter.setPen(QColor(colors.border))
    painter.drawLine(QLineF(0, area.bottom(), area.right(), area.bottom()))
    painter.drawLines([QLineF(x, area.bottom(), x, area.bottom() + 3) for x in places])
    use_font(painter, 11)
    painter.setPen(QColor(colors.muted))
    for tick_s, x in zip(ticks_s, places, strict=True):
        text = clock_text(tick_s, decimals)
        half = painter.fontMetrics().horizontalAdvance(text) / 2
        if x + half <= area.right() + 4:
            painter.drawText(QPointF(x - half, area.bottom() + 15), text)
    unit = "h:min:s" if axis.stop_s > 3600 else "min:s"
    painter.drawText(QPointF(10, area.bottom() + 15), f"Time ({unit})")


def paint_titles(
    painter: QPainter, placed: Sequence[Placed], scales: Sequence[Scale], area: QRectF
) -> None:
    """Each lane's name, colour and unit, with the values at its edges where there is room."""
    colors = theme.colors
    for index, ((lane, top, height), scale) in enumerate(zip(placed, scales, strict=True)):
        inset = 0 if lane.stacked else 2
        stripe = QRectF(0, top + inset, 3, height - 2 * inset)
        painter.fillRect(stripe, QColor(colors.muted if lane.bad else signal_color(lane.signal)))
        if index and not (lane.stacked and placed[index - 1].lane.stacked):
            painter.setPen(QColor(colors.raised))
            painter.drawLine(QLineF(4, top, area.right(), top))
        if lane.stacked:
            _paint_stacked_title(painter, placed[index], index)
        else:
            _paint_title(painter, placed[index], scale)


def _paint_stacked_title(painter: QPainter, placed: Placed, index: int) -> None:
    """Where lanes are lower than a line of text, their names are staggered, and then thinned."""
    (lane, top, height), colors = placed, theme.colors
    per_line = math.ceil(_TITLE_HEIGHT / height)
    columns = min(per_line, 3)
    column, skipped = divmod(index % per_line * columns, per_line)
    if skipped >= columns:
        return
    width = (GUTTER - 12) / columns
    box = QRectF(10 + column * width, top + height / 2 - 6, width - 2, 12)
    use_font(painter, 11 if height >= 13 else 10)
    painter.setPen(QColor(colors.danger if lane.bad else colors.text))
    remark = "bad" if lane.bad else lane.note
    draw_text(painter, box, f"{lane.title} · {remark}" if remark else lane.title)


def _paint_title(painter: QPainter, placed: Placed, scale: Scale) -> None:
    (lane, top, height), colors = placed, theme.colors
    middle, width = top + height / 2, GUTTER - 13.0
    remark = "bad" if lane.bad else lane.note
    use_font(painter, 10 if height >= 26 else 9)
    painter.setPen(QColor(colors.muted))
    below = f"↕ {_span_text(scale.span)} {lane.unit_text}"
    if height >= _THREE_LINES:
        below = lane.unit_text
        for sign, y in ((1, top + 1), (-1, top + height - 12)):
            text = _level_text(scale.middle + sign * scale.span / 2, scale.span)
            draw_text(painter, QRectF(10, y, width, 11), text, right=True)
    if height >= _TWO_LINES:
        draw_text(
            painter, QRectF(10, middle - 1, width, 12), " · ".join(filter(None, (below, remark)))
        )
        middle -= min(6.5, height / 4)
    else:
        after = "bad" if lane.bad else below
        taken = min(painter.fontMetrics().horizontalAdvance(after) + 2, width * 0.62)
        draw_text(painter, QRectF(10 + width - taken, middle - 6, taken, 12), after, right=True)
        width -= taken
    use_font(painter, 11 if height >= 26 else 10, bold=height >= _TWO_LINES)
    painter.setPen(QColor(colors.danger if lane.bad else colors.text))
    draw_text(painter, QRectF(10, middle - 6, width, 12), lane.title)


def _span_text(span: float) -> str:
    return f"{float(f'{span:.3g}'):g}"


def _level_text(value: float, span: float) -> str:
    return f"{round(value, 2 - math.floor(math.log10(span))):z.10g}"


def paint_scale_bars(
    painter: QPainter, placed: Sequence[Placed], scales: Sequence[Scale], area: QRectF
) -> None:
    """One bar for each set of lanes that share a scale."""
    shown = set()
    use_font(painter, 10)
    for (lane, top, height), scale in zip(placed, scales, strict=True):
        if not lane.stacked or lane.unit in shown or top < area.top() - 1:
            continue
        shown.add(lane.unit)
        value = round_up(scale.span * 14 / height)
        length, text = value / scale.span * height, f"{value:g} {lane.unit_text}"
        width = painter.fontMetrics().horizontalAdvance(text) + 17
        box = QRectF(area.right() - width - 2, top + 3, width, length + 6)
        painter.fillRect(box, tinted(theme.colors.panel, 0.88))
        painter.setPen(QPen(QColor(theme.colors.text), 2))
        painter.drawLine(QLineF(box.right() - 5, top + 7, box.right() - 5, top + 5 + length))
        draw_text(painter, box.adjusted(4, 0, 0, 0), text)
