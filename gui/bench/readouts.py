"""The row of live read-outs: heart rate, skin conductance, band powers and a plugin's own."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QPainter
from PySide6.QtWidgets import QToolTip

from affectscope.engine.palette import signal_color
from affectscope.gui.theme import theme
from affectscope.gui.widgets.painted import Align, PaintedView
from affectscope.gui.widgets.parts import plain_tip

if TYPE_CHECKING:
    from affectscope.engine.features.result import Reading

_ROW_HEIGHT, _GAP, _LEAST_WIDTH, _MOST_WIDTH = 62, 6, 104, 190
# This many read-outs of one signal in one unit, such as EEG's bands, share a tile.
_LEAST_TO_SHARE = 4
_SHARED_WEIGHT = 0.5
_OVER = ", averaged over the last seconds"


def write_line(
    painter: QPainter, box: QRectF, text: str, color: str, size: int, *, bold: bool = False
) -> float:
    """One line, cut to fit. Returns its width."""
    font = painter.font()
    font.setPixelSize(size)
    font.setBold(bold)
    painter.setFont(font)
    painter.setPen(QColor(color))
    fitted = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.drawText(box, Align.AlignLeft | Align.AlignVCenter, fitted)
    return painter.fontMetrics().horizontalAdvance(fitted)


class ExplainedView(PaintedView):
    """A painted view whose boxes tell their whole story in a tooltip."""

    def __init__(self) -> None:
        super().__init__()
        self.explanations: list[tuple[QRectF, str]] = []

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            text = next((text for box, text in self.explanations if box.contains(event.pos())), "")
            QToolTip.showText(event.globalPos(), plain_tip(text), self)
            return True
        return super().event(event)


class Readouts(ExplainedView):
    def __init__(self) -> None:
        super().__init__()
        self.readings: Sequence[Reading] = ()
        self._tiles: list[list[Reading]] = []
        self.setAccessibleName("Read-outs")
        self.setFixedHeight(_ROW_HEIGHT)

    def show_readings(self, readings: Sequence["Reading"]) -> None:
        self.readings, self._tiles = readings, []
        for _, run in groupby(readings, key=lambda reading: (reading.signal, reading.unit)):
            alike = list(run)
            self._tiles += [alike] if len(alike) >= _LEAST_TO_SHARE else [[one] for one in alike]
        self._tiles.sort(key=len)
        self.setFixedHeight(max(len(self._rows()), 1) * (_ROW_HEIGHT + _GAP) - _GAP)
        self.update()

    def draw(self, painter: QPainter) -> None:
        self.explanations = []
        if not self._tiles:
            box = QRectF(self.rect())
            _draw_card(painter, box)
            advice = "Heart rate and other read-outs appear a few seconds after their signals."
            write_line(painter, box.adjusted(14, 0, 0, 0), advice, theme.colors.muted, 13)
        for line, tiles in enumerate(self._rows()):
            unit = min((self.width() + _GAP) / sum(map(_weight, tiles)), _MOST_WIDTH)
            left = 0.0
            for tile in tiles:
                width = unit * _weight(tile)
                box = QRectF(left, line * (_ROW_HEIGHT + _GAP), width - _GAP, _ROW_HEIGHT)
                self._draw_tile(painter, box, tile)
                left += width

    def _rows(self) -> list[list[list["Reading"]]]:
        rows: list[list[list[Reading]]] = []
        for tile in self._tiles:
            if not rows or sum(map(_weight, [*rows[-1], tile])) * _LEAST_WIDTH > self.width():
                rows.append([])
            rows[-1].append(tile)
        return rows

    def _draw_tile(self, painter: QPainter, box: QRectF, tile: list["Reading"]) -> None:
        _draw_card(painter, box)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(signal_color(tile[0].signal)))
        painter.drawRoundedRect(QRectF(box.left() + 7, box.top() + 10, 3, box.height() - 20), 1, 1)
        width = (box.width() - 20) / len(tile)
        for place, reading in enumerate(tile):
            cell = QRectF(box.left() + 17 + place * width, box.top() + 6, width, 16)
            story = f"{reading.title}: {reading.reason or reading.text + _OVER}"
            self.explanations.append((cell.adjusted(0, -6, 0, 40), story))
            _draw_reading(painter, cell, reading, small=len(tile) > 1)


def _weight(tile: list["Reading"]) -> float:
    return (
        _SHARED_WEIGHT * len(tile)
        if len(tile) > 1
        else min(max(len(tile[0].title) / 15, 0.92), 1.5)
    )


def _draw_card(painter: QPainter, box: QRectF) -> None:
    painter.setPen(QColor(theme.colors.border))
    painter.setBrush(QColor(theme.colors.panel))
    painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)


def _draw_reading(painter: QPainter, top: QRectF, reading: "Reading", *, small: bool) -> None:
    colors, missing = theme.colors, math.isnan(reading.value)
    write_line(painter, top, reading.title, colors.muted, 11)
    decimals = reading.decimals if abs(reading.value) < 100 else 0
    number = "–" if missing else f"{reading.value:.{decimals}f}"
    ink = colors.muted if missing else colors.text
    if small or missing:
        write_line(painter, top.translated(0, 17), number, ink, 15, bold=True)
        foot = reading.unit if small else reading.reason
        write_line(painter, top.translated(0, 34), foot, colors.muted, 10)
    else:
        line = top.adjusted(0, 18, 0, 32)
        used = write_line(painter, line, number, ink, 22, bold=True)
        write_line(painter, line.adjusted(used + 4, 7, 0, 0), reading.unit, colors.muted, 11)
