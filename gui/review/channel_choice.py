"""Ticks for the channels to show, grouped by signal type."""

from collections import Counter

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from affectscope.engine.recording import ChannelRef
from affectscope.engine.recording.channel import signal_title
from affectscope.gui.review.document import Document
from affectscope.gui.widgets.traces_lanes import lanes_of

_FEW = 6


class ChannelChoice(QTreeWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.ticks: dict[ChannelRef, QTreeWidgetItem] = {}
        self.setHeaderHidden(True)
        self.setFixedSize(250, 400)
        # Ticking a group changes each of its channels in turn.
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._apply)
        self.itemChanged.connect(lambda: self._timer.start())

    def fill(self) -> None:
        recording, groups = self._document.recording, {}
        self.clear()
        self.ticks = {}
        lanes = lanes_of(recording, dict(recording.channels()))
        labels = Counter(lane.title for lane in lanes)
        for lane in lanes:
            if lane.signal not in groups:
                group = groups[lane.signal] = QTreeWidgetItem(self, [signal_title(lane.signal)])
                group.setFlags(group.flags() | Qt.ItemFlag.ItemIsAutoTristate)
                group.setCheckState(0, Qt.CheckState.Unchecked)
            name = lane.title if labels[lane.title] == 1 else "/".join(lane.channel)
            tick = QTreeWidgetItem(groups[lane.signal], [f"{name} (bad)" if lane.bad else name])
            shown = lane.channel in self._document.shown
            tick.setCheckState(0, Qt.CheckState.Checked if shown else Qt.CheckState.Unchecked)
            self.ticks[lane.channel] = tick
        for group in groups.values():
            group.setExpanded(group.childCount() <= _FEW)
        self._timer.stop()

    def _apply(self) -> None:
        checked = Qt.CheckState.Checked
        ticked = (ref for ref, tick in self.ticks.items() if tick.checkState(0) == checked)
        self._document.set_shown(frozenset(ticked))
