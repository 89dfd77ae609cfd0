"""The streams on the network: which are ticked, how each is flowing, and which are missing."""

import socket
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QFrame,
    QListWidget,
    QListWidgetItem,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from affectscope.engine.acquisition.status import Flow, Status, StreamStatus
from affectscope.engine.protocol.set_up import DiskForecast
from affectscope.engine.recording import Basis, Recording
from affectscope.engine.sessions.header import StreamHeader
from affectscope.gui.bench.readouts import write_line
from affectscope.gui.theme import set_role, theme
from affectscope.gui.widgets.painted import Align, tinted, write
from affectscope.gui.widgets.parts import button, column, label, plain_tip, row

_ROW = Qt.ItemDataRole.UserRole
_THIS_HOST = socket.gethostname()
_Index = QModelIndex | QPersistentModelIndex


@dataclass(frozen=True)
class StreamRow:
    """`tone` names a colour of the theme."""

    choice: str
    name: str
    state: str
    facts: str
    tone: str
    ticked: bool
    story: str = ""


def stream_rows(
    headers: Sequence[StreamHeader], status: Status, chosen: Sequence[str], recording: Recording
) -> list[StreamRow]:
    """Missing streams first. A stream that went away keeps its row for as long as it is ticked."""
    rows = [
        StreamRow(c, c.partition(":")[0], "Missing", "Start its program", "danger", True, c)
        for c in status.missing
    ]
    connected = {stream.choice: stream for stream in status.streams}
    untyped = {
        s.name
        for s in recording.regular_streams
        if all(c.basis is Basis.UNKNOWN for c in s.channels)
    }
    found = {header.choice: header for header in headers}
    for choice in sorted({*connected, *found}, key=str.casefold):
        header, stream = found.get(choice), connected.get(choice)
        story = _story(header) if header else choice
        if stream:
            rows.append(
                StreamRow(
                    choice, stream.name, *_flow(stream, untyped=stream.name in untyped), True, story
                )
            )
        elif header:
            rate = f"{header.rate_hz:g} Hz" if header.rate_hz else "events"
            facts = f"{header.channel_count} ch · {rate} · {_place(header.host)}"
            rows.append(
                StreamRow(
                    choice,
                    header.name,
                    "",
                    facts,
                    "muted",
                    any(map(header.answers_to, chosen)),
                    story,
                )
            )
    return rows


def _flow(stream: StreamStatus, *, untyped: bool) -> tuple[str, str, str]:
    rate = f"{stream.measured_rate_hz:.1f} Hz" if stream.measured_rate_hz else ""
    if not stream.nominal_rate_hz:
        rate = "1 event" if stream.samples == 1 else f"{stream.samples} events"
    age = "" if stream.age_s is None else f"{stream.age_s:.{int(stream.age_s < 10)}f} s ago"
    facts = " · ".join(filter(None, [rate, age, _place(stream.host)]))
    if stream.flow is Flow.FLOWING:
        return ("Set channels", facts, "warning") if untyped else ("●", facts, "good")
    return stream.flow.capitalize(), facts, "danger" if stream.stalled else "muted"


def _place(host: str) -> str:
    return "local" if host == _THIS_HOST else host


def _story(header: StreamHeader) -> str:
    rate = f"{header.rate_hz:g} Hz declared" if header.rate_hz else "irregular"
    lines = [header.choice, header.device, f"{header.channel_count} channels, {rate}"]
    return "\n".join(filter(None, [*lines, "Simulated" * header.simulated, *header.notices]))


class _TwoLines(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return QSize(100, 37)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        painter.save()
        stream: StreamRow = index.data(_ROW)
        box, colors = QRectF(option.rect), theme.colors
        tone, alarming = getattr(colors, stream.tone), stream.tone == "danger"
        if alarming:
            painter.fillRect(box.adjusted(0, 1, 0, -1), tinted(tone, 0.18))
        super().paint(painter, option, index)
        top = QRectF(box.left() + 25, box.top() + 3, box.width() - 30, 17)
        write(
            painter,
            top,
            stream.state,
            color=tone,
            bold=True,
            align=Align.AlignRight | Align.AlignVCenter,
        )
        room = painter.fontMetrics().horizontalAdvance(stream.state) + 4
        write_line(
            painter, top.adjusted(0, 0, -room, 0), stream.name, colors.text, 13, bold=alarming
        )
        write_line(painter, top.translated(0, 15), stream.facts, colors.muted, 11)
        painter.restore()


class StreamList(QFrame):
    ticked = Signal(str, bool)
    all_wanted = Signal()
    channels_wanted = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        set_role(self, "card")
        self.rows: list[StreamRow] = []
        self.list = QListWidget()
        self.list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.list.setAccessibleName("Streams")
        self.list.setStyleSheet("QListWidget { border: none }")
        self.list.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.list.setItemDelegate(_TwoLines(self.list))
        self.list.itemChanged.connect(self._item_changed)
        self.list.itemDoubleClicked.connect(
            lambda item: self.channels_wanted.emit(item.data(_ROW).choice)
        )
        self._empty = label(
            "None yet. Start your device's LSL program, and it appears here.", "muted", wrap=True
        )
        self.all = button("Tick all", self.all_wanted.emit)
        self.channels = button("Channels…", lambda: self.channels_wanted.emit(""))
        self.disk = label(role="muted", wrap=True)
        self.disk.setStyleSheet("font-size: 11px")
        buttons = row(self.all, self.channels, spacing=4)
        self.setLayout(
            column(
                label("STREAMS", "heading"),
                self._empty,
                (self.list, 1),
                buttons,
                self.disk,
                margin=10,
                spacing=6,
            )
        )

    def show_rows(self, rows: list[StreamRow]) -> None:
        self.rows = rows
        self.list.blockSignals(True)
        while self.list.count() > len(rows):
            self.list.takeItem(len(rows))
        while self.list.count() < len(rows):
            self.list.addItem(QListWidgetItem())
        for place, stream in enumerate(rows):
            item = self.list.item(place)
            item.setData(_ROW, stream)
            item.setData(Qt.ItemDataRole.AccessibleTextRole, f"{stream.name} {stream.state}")
            item.setCheckState(Qt.CheckState.Checked if stream.ticked else Qt.CheckState.Unchecked)
            item.setToolTip(plain_tip(stream.story))
        self.list.blockSignals(False)
        self._empty.setVisible(not rows)
        self.all.setEnabled(not all(stream.ticked for stream in rows))
        self.channels.setEnabled(any(stream.ticked for stream in rows))

    def show_disk(self, disk: DiskForecast) -> None:
        self.disk.setText(disk.describe() if disk.enough else f"Too little room: {disk.describe()}")
        set_role(self.disk, "muted" if disk.enough else "danger")

    def _item_changed(self, item: QListWidgetItem) -> None:
        self.ticked.emit(item.data(_ROW).choice, item.checkState() == Qt.CheckState.Checked)
