"""A table in which the user says what each channel holds."""

from collections.abc import Sequence

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QComboBox,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from affectscope.engine import recording
from affectscope.engine.recording import UNKNOWN_UNIT, Basis, Channel
from affectscope.engine.recording.mapping import IGNORE, ChannelRole
from affectscope.gui.theme import theme

CHANNEL, SIGNAL, UNIT, RENAME, MINUS, BASIS = range(6)
_HEADINGS = ("Channel", "Signal", "Unit", "Rename to", "Minus", "Type from")
_UNITS = ("µV", "mV", "V", "µS", "nS", "ohm", "kOhm", "°C", "°F", "g", "a.u.", UNKNOWN_UNIT)
_UNASKED = "choose…"
_BASES = {
    Basis.DECLARED: "source",
    Basis.LABEL: "label",
    Basis.USER: "you",
    Basis.UNKNOWN: "not known",
}

Index = QModelIndex | QPersistentModelIndex


class _Choices(QStyledItemDelegate):
    def __init__(self, table: QTableWidget, *, editable: bool = False) -> None:
        super().__init__(table)
        self.choices: Sequence[str] = ()
        self._editable = editable

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        editor = QComboBox(parent, editable=self._editable)
        editor.addItems(self.choices)
        editor.activated.connect(lambda: self.commitData.emit(editor))
        return editor

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        """The choice goes to every selected row, so that a whole cap is set at once."""
        table = self.parent()
        assert isinstance(editor, QComboBox) and isinstance(table, QTableWidget)
        for row in {index.row(), *(selected.row() for selected in table.selectedIndexes())}:
            model.setData(model.index(row, index.column()), editor.currentText())


class ChannelTable(QTableWidget):
    """`roles` holds what differs from the channels as the source gave them."""

    roles_changed = Signal()

    def __init__(self, signals: Sequence[str] = (), parent: QWidget | None = None) -> None:
        """`signals` adds the plugins' own types to the built-in ones."""
        super().__init__(0, len(_HEADINGS), parent)
        self._channels: dict[str, Channel] = {}
        self._references: dict[str, str] = {}
        self.setHorizontalHeaderLabels(_HEADINGS)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setDefaultSectionSize(26)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setEditTriggers(self.EditTrigger.AllEditTriggers)
        kinds, units, self._others = _Choices(self), _Choices(self, editable=True), _Choices(self)
        kinds.choices = list(dict.fromkeys([*map(str, recording.Signal), *signals, IGNORE]))
        units.choices = _UNITS
        for column, delegate in ((SIGNAL, kinds), (UNIT, units), (MINUS, self._others)):
            self.setItemDelegateForColumn(column, delegate)
        self.itemChanged.connect(self._edited)

    def set_channels(self, channels: dict[str, Channel], roles: Sequence[ChannelRole] = ()) -> None:
        """`channels` is keyed by the name that a role will use: `LABEL` or `STREAM/LABEL`."""
        self._channels, self._references = channels, {}
        self._others.choices = ["", *(channel.label for channel in channels.values())]
        self.blockSignals(True)
        self.setRowCount(len(channels))
        for row, (name, channel) in enumerate(channels.items()):
            signal = _UNASKED if channel.basis == Basis.UNKNOWN else str(channel.signal)
            for column, text in enumerate((name, signal, channel.unit, "", "", "")):
                item = QTableWidgetItem(text)
                if column in (CHANNEL, BASIS):
                    item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                self.setItem(row, column, item)
            self._mark(row)
        self.blockSignals(False)
        self.apply_roles(roles)

    def apply_roles(self, roles: Sequence[ChannelRole]) -> None:
        """Fill in roles, such as a cap map, over what the table holds."""
        rows = {channel.label: row for row, channel in enumerate(self._channels.values())}
        rows |= {name: row for row, name in enumerate(self._channels)}
        self.blockSignals(True)
        for role in (role for role in roles if role.channel in rows):
            row = rows[role.channel]
            self._references[self._cell(row, CHANNEL).text()] = role.reference
            unit = role.unit or self._cell(row, UNIT).text()
            for column, text in enumerate((role.signal, unit, role.rename, role.minus), SIGNAL):
                self._cell(row, column).setText(text)
            self._mark(row)
        self.blockSignals(False)
        self.roles_changed.emit()

    @property
    def roles(self) -> tuple[ChannelRole, ...]:
        return tuple(role for row in range(self.rowCount()) if (role := self._role(row)))

    def _cell(self, row: int, column: int) -> QTableWidgetItem:
        item = self.item(row, column)
        assert item is not None
        return item

    def _role(self, row: int) -> ChannelRole | None:
        name, signal, unit, rename, minus = (self._cell(row, c).text() for c in range(BASIS))
        channel = self._channels[name]
        same = (signal, unit, rename, minus) == (channel.signal, channel.unit, "", "")
        if signal == _UNASKED or (same and channel.basis != Basis.UNKNOWN):
            return None
        unit = "" if unit == channel.unit else unit.strip()
        return ChannelRole(
            name, signal, unit, rename.strip(), minus, self._references.get(name, "")
        )

    def _mark(self, row: int) -> None:
        channel = self._channels[self._cell(row, CHANNEL).text()]
        basis = Basis.USER if self._role(row) else channel.basis
        self._cell(row, BASIS).setText(_BASES[basis])
        self._cell(row, BASIS).setForeground(QColor(theme.colors.muted))
        for column, open_question in ((SIGNAL, _UNASKED), (UNIT, UNKNOWN_UNIT)):
            cell = self._cell(row, column)
            color = theme.colors.warning if cell.text() == open_question else theme.colors.text
            cell.setForeground(QColor(color))

    def _edited(self, item: QTableWidgetItem) -> None:
        self.blockSignals(True)
        self._mark(item.row())
        self.blockSignals(False)
        self.roles_changed.emit()
