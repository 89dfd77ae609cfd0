"""The electrode check: a verdict and a reason for each channel, to be read from the chair."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QResizeEvent
from PySide6.QtWidgets import QScrollArea, QWidget

from affectscope.engine.recording import ChannelRef, Recording, Signal
from affectscope.gui.bench.readouts import ExplainedView, write_line
from affectscope.gui.theme import set_role, theme
from affectscope.gui.widgets.head_map import HeadMap, Tone
from affectscope.gui.widgets.painted import Align, tinted, write
from affectscope.gui.widgets.parts import column, label, row

if TYPE_CHECKING:
    from affectscope.engine.features.contract import Verdict

_TONES: dict[str, Tone] = {
    "bad": "danger",
    "warning": "warning",
    "unchecked": "muted",
    "good": "good",
}
_MARKS = {"danger": "×", "warning": "!", "muted": "?", "good": "✓"}
_GAP, _FAULT_HEIGHT, _TILE_HEIGHT, _TILE_WIDTH = 6, 84, 52, 150

_Row = tuple[str, Tone, str]


class _Board(ExplainedView):
    """Faults come first, each on a wide line with its reason."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[_Row] = []
        self.setAccessibleName("Verdict per channel")

    def show_rows(self, rows: list[_Row]) -> None:
        self.rows = sorted(rows, key=lambda row: list(_MARKS).index(row[1]))
        self.setMinimumHeight(math.ceil(max((box.bottom() for box in self._boxes()), default=0)))
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_rows(self.rows)

    def draw(self, painter: QPainter) -> None:
        self.explanations = []
        for (name, tone, reason), box in zip(self.rows, self._boxes(), strict=True):
            self.explanations.append((box, f"{name}: {reason or 'good'}"))
            color = getattr(theme.colors, tone)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(tinted(color, 0.16))
            painter.drawRoundedRect(box, 6, 6)
            badge = QRectF(box.left(), box.top(), 0.72 * box.height(), box.height())
            painter.setBrush(QColor(color))
            painter.drawRoundedRect(badge, 6, 6)
            size = round(0.5 * box.height())
            write(painter, badge, _MARKS[tone], color=theme.colors.on_accent, size=size, bold=True)
            text = box.adjusted(badge.width() + 9, 0, -4, 0)
            if box.height() == _TILE_HEIGHT:
                write_line(
                    painter, text, name, theme.colors.text, 24 if len(name) < 7 else 14, bold=True
                )
                continue
            fault, _, advice = reason.partition(": ")
            head = text.adjusted(0, 4, 0, -38)
            write_line(
                painter,
                head,
                f"{name}: {fault}",
                theme.colors.text,
                28 if len(name + fault) < 28 else 21,
                bold=True,
            )
            below, side = text.adjusted(0, 46, 0, 0), Align.AlignLeft | Align.AlignTop
            write(
                painter,
                below,
                advice[:1].upper() + advice[1:],
                color=theme.colors.text,
                size=18 if len(advice) * 9.5 < text.width() else 14,
                align=side,
            )

    def _boxes(self) -> list[QRectF]:
        faults = sum(tone in ("danger", "warning") for _, tone, _ in self.rows)
        step = _FAULT_HEIGHT + _GAP
        boxes = [QRectF(0, place * step, self.width(), _FAULT_HEIGHT) for place in range(faults)]
        across = max(1, self.width() // _TILE_WIDTH)
        width = (self.width() + _GAP) / across
        for place in range(len(self.rows) - faults):
            top = faults * step + place // across * (_TILE_HEIGHT + _GAP)
            boxes.append(QRectF(place % across * width, top, width - _GAP, _TILE_HEIGHT))
        return boxes


class ElectrodeCheck(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.headline, self.board, self.head = label(), _Board(), HeadMap()
        self.headline.setStyleSheet("font-size: 36px")
        scroll = QScrollArea(widgetResizable=True)
        scroll.setWidget(self.board)
        scroll.viewport().setAutoFillBackground(False)
        self.board.setAutoFillBackground(False)
        foot = label(
            "The check as it stands when you press Record is saved with the session.", "muted"
        )
        self.setLayout(column(self.headline, (row((self.head, 4), (scroll, 6)), 1), foot, margin=6))
        self.show_verdicts(Recording(()), {})

    def show_verdicts(self, recording: Recording, verdicts: Mapping[ChannelRef, "Verdict"]) -> None:
        rows: list[_Row] = []
        scalp: dict[str, Tone] = {}
        # The head map shows the good EEG channels anyway, so the other sensors come first.
        for ref, channel in sorted(recording.channels(), key=lambda c: c[1].signal == Signal.EEG):
            if (verdict := verdicts.get(ref)) is None and channel.signal in (
                Signal.MARKER,
                Signal.MOTION,
            ):
                continue
            tone = _TONES[verdict.level if verdict else "unchecked"]
            rows.append((ref.label, tone, verdict.reason if verdict else "not checked"))
            if channel.signal == Signal.EEG:
                scalp[ref.label] = tone
        self.board.show_rows(rows)
        self.head.show_verdicts(scalp)
        self.head.setVisible(bool(scalp))
        tones = [tone for _, tone, _ in rows if tone != "muted"]
        self.faults = faults = len(tones) - tones.count("good")
        if not tones:
            self.headline.setText("Waiting for signals")
        elif faults:
            self.headline.setText(f"Needs attention: {faults} of {len(tones)}")
        else:
            self.headline.setText(f"All good: {len(tones)} of {len(tones)}")
        set_role(self.headline, min(tones, key=list(_MARKS).index, default="muted"))
