"""A read-only table that sorts by its columns, for trials, annotations, features and the log."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QApplication, QHeaderView, QTableView

from affectscope.engine.outputs import guard_text
from affectscope.gui.theme import theme
from affectscope.gui.widgets.parts import plain_tip

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_ROOT = QModelIndex()


@dataclass(frozen=True)
class Column:
    """Without a width it stretches. `swatch` columns show their row's colour."""

    title: str
    width: int = 0
    numeric: bool = False
    swatch: bool = False


@dataclass(frozen=True, eq=False)
class Row:
    """A cell is text, or a number to sort by together with its text."""

    item: Any
    cells: Sequence[str | tuple[float, str]]
    tip: str = ""
    color: str = ""
    faded: bool = False

    def text(self, column: int) -> str:
        cell = self.cells[column]
        return cell if isinstance(cell, str) else cell[1]

    def key(self, column: int) -> tuple[float, str]:
        cell = self.cells[column]
        return (math.inf, cell.casefold()) if isinstance(cell, str) else cell


class _Model(QAbstractTableModel):
    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__()
        self.columns = columns
        self.rows: list[Row] = []

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return len(self.rows)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> object:
        if orientation is Qt.Orientation.Vertical:
            return None
        if role == _Role.TextAlignmentRole:
            return _alignment(self.columns[section])
        return self.columns[section].title if role == _Role.DisplayRole else None

    def data(self, index: _Index, role: int = 0) -> object:
        row, column = self.rows[index.row()], index.column()
        if role == _Role.DisplayRole:
            return row.text(column)
        if role == _Role.TextAlignmentRole:
            return _alignment(self.columns[column])
        if role == _Role.ForegroundRole and row.faded:
            return QColor(theme.colors.muted)
        if role == _Role.DecorationRole and row.color and self.columns[column].swatch:
            return QColor(row.color)
        return plain_tip(row.tip) if role == _Role.ToolTipRole else None


def _alignment(column: Column) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignRight if column.numeric else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter


class RowTable(QTableView):
    """Emits a row's item when the user moves to it, and when they double-click it."""

    chosen = Signal(object)
    opened = Signal(object)

    def __init__(self, *columns: Column) -> None:
        super().__init__()
        self._model = _Model(columns)
        self._given: Sequence[Row] = ()
        self._current: object = None
        self._following = False
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setStyleSheet("QTableView, QHeaderView { font-size: 12px; }")
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setIconSize(QSize(8, 8))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(20)
        header = self.horizontalHeader()
        header.setMinimumSectionSize(20)
        header.setHighlightSections(False)
        for place, column in enumerate(columns):
            header.resizeSection(place, column.width)
            if not column.width:
                header.setSectionResizeMode(place, QHeaderView.ResizeMode.Stretch)
        header.setSectionsClickable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.sortIndicatorChanged.connect(self._sort)
        self.selectionModel().selectionChanged.connect(self._emit_chosen)
        self.clicked.connect(self._emit_chosen)
        self.doubleClicked.connect(lambda index: self.opened.emit(self.rows[index.row()].item))

    @property
    def rows(self) -> list[Row]:
        """In the order shown."""
        return self._model.rows

    def set_rows(self, rows: Sequence[Row]) -> None:
        self._given = rows
        self._sort()

    def height_for(self, rows: int) -> int:
        header = self.horizontalHeader().sizeHint().height()
        return header + rows * self.verticalHeader().defaultSectionSize() + 2 * self.frameWidth()

    def follow(self, item: object) -> None:
        """Highlight an item's row without emitting anything."""
        self._current, self._following = item, True
        place = next((place for place, row in enumerate(self.rows) if row.item is item), None)
        if place is None or item is None:
            self.clearSelection()
        else:
            self.selectRow(place)
        self._following = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Copying takes the whole table, ready to paste into a spreadsheet."""
        if not event.matches(QKeySequence.StandardKey.Copy):
            super().keyPressEvent(event)
            return
        lines = [[column.title for column in self._model.columns]]
        lines += [[_cell_to_copy(cell) for cell in row.cells] for row in self.rows]
        QApplication.clipboard().setText("\n".join("\t".join(line) for line in lines))

    def _sort(self) -> None:
        header = self.horizontalHeader()
        column, rows = header.sortIndicatorSection(), list(self._given)
        if 0 <= column < self._model.columnCount():
            descending = header.sortIndicatorOrder() is Qt.SortOrder.DescendingOrder
            rows.sort(key=lambda row: row.key(column), reverse=descending)
        scrolled = self.verticalScrollBar().value()
        self._model.beginResetModel()
        self._model.rows = rows
        self._model.endResetModel()
        self.verticalScrollBar().setValue(scrolled)
        self.follow(self._current)

    def _emit_chosen(self) -> None:
        if not self._following and (selected := self.selectionModel().selectedRows()):
            self._current = self.rows[selected[0].row()].item
            self.chosen.emit(self._current)


def _cell_to_copy(cell: str | tuple[float, str]) -> str:
    return guard_text(" ".join(cell.split())) if isinstance(cell, str) else cell[1]
