"""The fields of a trial rule."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QHeaderView,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from affectscope.engine.errors import InputError
from affectscope.engine.readers.formats import stem_of
from affectscope.engine.readers.rule_trials import sheet_columns
from affectscope.engine.readers.trial_rule import TrialRule, make_rule, participant_by
from affectscope.engine.recording import AnnotationKind, Recording
from affectscope.gui.widgets.parts import button, label, panel, row
from affectscope.gui.widgets.tasks import TaskBar

_LISTED_MARKERS = 200
_NAMINGS = {"name": "file name", "prefix": "name up to the first _", "folder": "folder name"}
_MAPPED = ("valence", "arousal", "label", "stimulus")


def _number(blank: str = "", suffix: str = " s", least: float = 0.0) -> QDoubleSpinBox:
    box = QDoubleSpinBox(decimals=3, minimum=least, maximum=1e6, suffix=suffix)
    box.setSpecialValueText(blank)
    return box


def _choice(texts: Iterable[str] = (), blank: str = "") -> QComboBox:
    box = QComboBox(editable=True)
    box.addItems(["", *texts])
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    editor = box.lineEdit()
    assert editor is not None
    editor.setPlaceholderText(blank)
    return box


class TrialRuleForm(QWidget):
    changed = Signal()

    def __init__(self, recording: Recording, folder: Path, files: str) -> None:
        super().__init__()
        self._recording, self._folder = recording, folder
        # Fields of a saved rule that have no widget pass through unchanged.
        self._kept: dict[str, object] = {}
        self._columns: dict[str, str] = {}
        marks = (a.label for a in recording.annotations if a.kind == AnnotationKind.MARKER)
        counts = dict(sorted(Counter(marks).most_common(_LISTED_MARKERS)))
        self.origin = QComboBox()
        self.origin.addItem("at markers", "")
        for ref, _ in recording.channels():
            name = ref.label if len(recording.regular_streams) == 1 else "/".join(ref)
            self.origin.addItem(f"while {name} is…", name)
        self.markers = QTableWidget(0, 3)
        self.markers.setHorizontalHeaderLabels(("Marker", "Count", "Class"))
        self.markers.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.markers.verticalHeader().hide()
        self.markers.verticalHeader().setDefaultSectionSize(24)
        for text, count in counts.items():
            self._add_marker(text, str(count))
        self.pattern = QLineEdit(placeholderText="such as video_*")
        self.side = QComboBox()
        self.side.addItems(("above", "below"))
        self.level = _number("midway", "", -1e6)
        self.level.setValue(self.level.minimum())
        self.stop, self.duration = _choice(counts, "marker"), _number("its own length")
        self.offset, self.expected = _number(least=-1e6), _number("any number", " trials")
        self.expected.setDecimals(0)
        self.baseline, self.baseline_length = _choice(counts, "before each trial"), _number("none")
        self.sheet = QLineEdit(placeholderText="such as {participant}_*.csv")
        self.key = _choice(blank="in order")
        self.columns = {name: _choice(blank=name) for name in _MAPPED}
        self.low, self.high = _number(suffix="", least=-1e6), _number("usually 9", "", -1e6)
        self.low.setValue(1)
        self.high.setValue(self.high.minimum())
        self.files, self.naming = QLineEdit(files), QComboBox()
        for value, text in _NAMINGS.items():
            self.naming.addItem(text, value)
        self._reading = TaskBar(silent=True)
        self._lay_out()
        self._connect()

    def rule(self) -> TrialRule:
        channel, ticked = self.origin.currentData(), self._ticked()
        start = () if channel else (*ticked, *filter(None, [self.pattern.text().strip()]))
        if not start and not channel:
            raise InputError("Tick the markers that start a trial, or choose a channel.")
        mapped = {name: box.currentText().strip() for name, box in self.columns.items()}
        return make_rule(
            {
                **self._kept,
                "files": self.files.text().strip() or "*",
                "participant_from": self.naming.currentData(),
                "start": start,
                "labels": {} if channel else {text: name for text, name in ticked.items() if name},
                "channel": channel,
                "threshold": None
                if self.level.value() == self.level.minimum()
                else self.level.value(),
                "below": self.side.currentText() == "below",
                "stop": self.stop.currentText().strip(),
                "duration_s": self.duration.value() or None,
                "offset_s": self.offset.value(),
                "expected": int(self.expected.value()) or None,
                "baseline": self.baseline.currentText().strip(),
                "baseline_s": self.baseline_length.value() or None,
                "sheet": self.sheet.text().strip(),
                "key": self.key.currentText().strip(),
                "columns": {n: c for n, c in (self._columns | mapped).items() if c},
                "scale": self._scale(),
            }
        )

    def set_rule(self, rule: TrialRule) -> None:
        self._kept, self._columns = {"debounce_s": rule.debounce_s}, rule.columns
        if self.origin.findData(rule.channel) < 0:
            self.origin.addItem(f"while {rule.channel} is…", rule.channel)
        self.origin.setCurrentIndex(self.origin.findData(rule.channel))
        for text in (*rule.start, *rule.labels):
            self.tick(text, rule.labels.get(text, ""))
        self.side.setCurrentIndex(rule.below)
        self.naming.setCurrentIndex(self.naming.findData(rule.participant_from))
        self.files.setText(rule.files)
        self.sheet.setText(rule.sheet)
        texts = [(self.stop, rule.stop), (self.baseline, rule.baseline), (self.key, rule.key)]
        for box, text in texts + [(b, rule.columns.get(n, "")) for n, b in self.columns.items()]:
            box.setCurrentText(text)
        for spin, value in (
            (self.level, rule.threshold),
            (self.duration, rule.duration_s),
            (self.offset, rule.offset_s),
            (self.expected, rule.expected),
            (self.baseline_length, rule.baseline_s),
            *zip((self.low, self.high), rule.scale or (1, None), strict=True),
        ):
            spin.setValue(spin.minimum() if value is None else value)

    def tick(self, marker: str, class_name: str = "") -> None:
        rows = [r for r in range(self.markers.rowCount()) if self._item(r, 0).text() == marker]
        place = rows[0] if rows else self._add_marker(marker, "")
        self._item(place, 0).setCheckState(Qt.CheckState.Checked)
        self._item(place, 2).setText(class_name)

    def recording_as_named(self) -> Recording:
        """A sheet is found by the participant, whose name depends on a field."""
        path = self._recording.path
        assert path is not None
        names = {naming: participant_by(naming, path) for naming in _NAMINGS}
        if self._recording.participant not in names.values():
            return self._recording
        return replace(self._recording, participant=names[self.naming.currentData()])

    def _lay_out(self) -> None:
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._threshold = panel(row((self.side, 1), (self.level, 1)))
        valence, arousal, class_name, stimulus = ((box, 1) for box in self.columns.values())
        self._rows.addRow("Trials start", self.origin)
        self._rows.addRow(self.markers)
        self._rows.addRow("Also any like", self.pattern)
        self._rows.addRow("Threshold", self._threshold)
        for title, parts in {
            "End at": ((self.stop, 1), label("or last"), (self.duration, 1)),
            "Begin after": ((self.offset, 1), label("expect"), (self.expected, 1)),
            "Baseline": ((self.baseline, 1), label("lasting"), (self.baseline_length, 1)),
            "Ratings sheet": ((self.sheet, 1), button("Choose…", self._choose_sheet)),
            "Joined by": (
                (self.key, 2),
                label("scale"),
                (self.low, 1),
                label("to"),
                (self.high, 1),
            ),
            "Rating columns": (valence, arousal),
            "Other columns": (class_name, stimulus),
            "Files": ((self.files, 1), label("participant is the"), (self.naming, 1)),
        }.items():
            self._rows.addRow(title, row(*parts))
        self.setFixedWidth(540)
        self._show_origin()

    def _scale(self) -> tuple[float, float] | None:
        low, high = self.low.value(), self.high.value()
        if high == self.high.minimum():
            return None if low == 1 else (low, 9)
        return low, high

    def _connect(self) -> None:
        for box in self.findChildren(QComboBox):
            box.currentTextChanged.connect(self.changed)
        for spin in self.findChildren(QDoubleSpinBox):
            spin.valueChanged.connect(self.changed)
        for line in (self.pattern, self.sheet, self.files):
            line.textChanged.connect(self.changed)
        self.markers.itemChanged.connect(self.changed)
        self.origin.currentIndexChanged.connect(self._show_origin)
        self.sheet.textChanged.connect(self._read_columns)
        self.naming.currentIndexChanged.connect(self._read_columns)

    def _show_origin(self) -> None:
        by_channel = bool(self.origin.currentData())
        self._rows.setRowVisible(self._threshold, by_channel)
        for widget in (self.markers, self.pattern):
            self._rows.setRowVisible(widget, not by_channel)

    def _choose_sheet(self) -> None:
        kinds = "Sheets (*.csv *.tsv *.txt *.xlsx *.xls *.ods)"
        chosen, _ = QFileDialog.getOpenFileName(self, "Ratings sheet", str(self._folder), kinds)
        if not chosen:
            return
        same_drive = Path(chosen).drive == self._folder.absolute().drive
        name = Path(os.path.relpath(chosen, self._folder) if same_drive else chosen).as_posix()
        recording = self.recording_as_named()
        assert recording.path is not None
        name = name.replace(recording.participant, "{participant}")
        self.sheet.setText(name.replace(stem_of(recording.path), "{name}"))

    def _read_columns(self) -> None:
        recording, pattern, folder = self.recording_as_named(), self.sheet.text(), self._folder
        self._reading.start(
            "", lambda _: sheet_columns(recording, pattern, folder), self._offer, lambda _: None
        )

    def _offer(self, names: list[str]) -> None:
        for box in (self.key, *self.columns.values()):
            text = box.currentText()
            box.clear()
            box.addItems(["", *names])
            box.setCurrentText(text)

    def _add_marker(self, text: str, count: str) -> int:
        place = self.markers.rowCount()
        self.markers.insertRow(place)
        for column, cell in enumerate((text, count, "")):
            item = QTableWidgetItem(cell)
            if column == 0:
                item.setCheckState(Qt.CheckState.Unchecked)
            if column < 2:
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
            self.markers.setItem(place, column, item)
        return place

    def _ticked(self) -> dict[str, str]:
        return {
            self._item(place, 0).text(): self._item(place, 2).text().strip()
            for place in range(self.markers.rowCount())
            if self._item(place, 0).checkState() == Qt.CheckState.Checked
        }

    def _item(self, place: int, column: int) -> QTableWidgetItem:
        item = self.markers.item(place, column)
        assert item is not None
        return item
