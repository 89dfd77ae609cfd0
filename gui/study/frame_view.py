"""A table of the analysis, which can be sorted and searched, and whose rows can be opened."""

from typing import Any

import numpy as np
import pandas as pd
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QAbstractItemView, QLineEdit, QTableView, QWidget

from affectscope.engine.analysis.pages import Table, format_value
from affectscope.engine.analysis.views.points import FEATURE, TRIAL
from affectscope.gui.widgets.parts import column, label, row

Index = QModelIndex | QPersistentModelIndex

_ROOT = QModelIndex()
_HINTS = {
    TRIAL: "Double-click a row to open its trial in Review.",
    FEATURE: "Double-click a row to see that feature's distribution.",
}
_MOST_FITTED_COLUMNS = 30
_FITTED_ROWS = 20
_WIDEST_PX = 420
_ALIGNMENT = Qt.ItemDataRole.TextAlignmentRole.value
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class _FrameModel(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.frame = pd.DataFrame()
        self.rows = np.arange(0)
        self._order = self.rows
        self._search = ""
        self._numeric: list[bool] = []
        self._titles: list[str] = []
        self._columns: dict[int, Any] = {}

    def set_frame(self, frame: pd.DataFrame) -> None:
        self.beginResetModel()
        self.frame, self._columns = frame, {}
        self._titles = list(map(str, frame.columns.tolist()))
        self._numeric = [kind.kind in "iuf" for kind in frame.dtypes.tolist()]
        self._order = np.arange(len(frame))
        self.rows = self._matching()
        self.endResetModel()

    def search(self, text: str) -> None:
        self.beginResetModel()
        self._search = text
        self.rows = self._matching()
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self._titles):
            values = pd.Series(self._column(column))
            values = values if self._numeric[column] else values.astype(str)
            rising = order == Qt.SortOrder.AscendingOrder
            self._order = values.sort_values(ascending=rising, kind="stable").index.to_numpy()
            self.search(self._search)

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self._titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        return self._shown(section, role, self._titles[section] if role == 0 else "")

    def data(self, index: Index, role: int = 0) -> Any:
        text = self.text(index.row(), index.column()) if role == 0 else ""
        return self._shown(index.column(), role, text)

    def text(self, row: int, column: int) -> str:
        return format_value(self._column(column)[self.rows[row]])

    def _shown(self, column: int, role: int, text: str) -> Any:
        if role == _ALIGNMENT:
            return _RIGHT if self._numeric[column] else _LEFT
        return text if role == 0 else None

    def _column(self, column: int) -> Any:
        if column not in self._columns:
            self._columns[column] = self.frame.iloc[:, column].to_numpy()
        return self._columns[column]

    def _matching(self) -> np.ndarray:
        if not self._search:
            return self._order
        found = np.zeros(len(self.frame), bool)
        for place in np.flatnonzero(np.logical_not(self._numeric)):
            texts = self.frame.iloc[:, place].astype(str).str
            found |= texts.contains(self._search, case=False, regex=False, na=False).to_numpy()
        return np.asarray(self._order[found[self._order]])


class FrameView(QWidget):
    # The name of the table's index, which is the kind of its rows, and the row's key.
    picked = Signal(str, object)

    def __init__(self) -> None:
        super().__init__()
        self.model = _FrameModel(self)
        self.grid = QTableView(sortingEnabled=True, wordWrap=False, showGrid=False)
        self.grid.setModel(self.model)
        self.grid.setAlternatingRowColors(True)
        self.grid.setStyleSheet("QTableView::item { padding: 0 4px; }")
        self.grid.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.grid.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.grid.verticalHeader().hide()
        self.grid.verticalHeader().setDefaultSectionSize(22)
        self.grid.horizontalHeader().setDefaultSectionSize(190)
        self.grid.activated.connect(self._open)
        self.search = QLineEdit(placeholderText="Search rows", clearButtonEnabled=True)
        self.search.setFixedWidth(220)
        self.search.textChanged.connect(self.model.search)
        self._hint = label(role="muted")
        self.setLayout(column(row((self._hint, 1), self.search), (self.grid, 1), spacing=6))

    def show_table(self, table: Table) -> None:
        header = self.grid.horizontalHeader()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.model.set_frame(table.frame)
        self._hint.setText(_HINTS.get(str(table.frame.index.name), ""))
        # Qt's own fitting asks the model for every role of every cell.
        measure, rows = (
            self.fontMetrics().horizontalAdvance,
            min(self.model.rowCount(), _FITTED_ROWS),
        )
        for place, title in enumerate(table.frame.columns[:_MOST_FITTED_COLUMNS]):
            widths = [measure(self.model.text(row, place)) + 22 for row in range(rows)]
            widths.append(round(1.12 * measure(str(title))) + 18)
            header.resizeSection(place, min(max(widths), _WIDEST_PX))

    def _open(self, index: QModelIndex) -> None:
        keys = self.model.frame.index
        if keys.name in _HINTS:
            self.picked.emit(keys.name, keys.tolist()[self.model.rows[index.row()]])
