"""Edits a study file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QFileDialog,
    QHeaderView,
    QLineEdit,
    QPlainTextEdit,
    QTableWidget,
    QTableWidgetItem,
    QTabWidget,
    QWidget,
)

from affectscope.engine.errors import InputError
from affectscope.engine.protocol.study import (
    SUFFIXES,
    Basics,
    Medium,
    Study,
    check_design,
    save_study,
)
from affectscope.engine.recording.channel import unique_names
from affectscope.engine.recording.mapping import ChannelRole
from affectscope.gui.widgets.form_dialog import FormDialog
from affectscope.gui.widgets.parts import button, card, column, label, panel, row
from affectscope.gui.widgets.settings_form import SettingsForm, field_title

_STIMULUS_FIELDS = (
    "name",
    "text",
    "file",
    "duration_s",
    "condition",
    "label",
    "block",
    "repeats",
    "reserve",
)
_ROLE_FIELDS = ("channel", "signal", "unit", "rename", "minus", "reference")
_PICTURE_S = 6


class RowsTable(QTableWidget):
    """A list of records as text. An empty cell means the default, and an empty row nothing."""

    def __init__(
        self, fields: Sequence[str], records: Iterable[Mapping[str, Any]], wide: str
    ) -> None:
        super().__init__(0, len(fields))
        self._fields = fields
        self.setHorizontalHeaderLabels([field_title(name) for name in fields])
        self.horizontalHeader().setDefaultSectionSize(98)
        self.horizontalHeader().setSectionResizeMode(
            fields.index(wide), QHeaderView.ResizeMode.Stretch
        )
        self.verticalHeader().setDefaultSectionSize(26)
        self.setWordWrap(False)
        self.add(records)

    def add(self, records: Iterable[Mapping[str, Any]]) -> None:
        for record in records:
            place = self.rowCount()
            self.insertRow(place)
            for index, name in enumerate(self._fields):
                self.setItem(place, index, QTableWidgetItem(str(record.get(name) or "")))

    def remove_selected(self) -> None:
        for place in sorted({index.row() for index in self.selectedIndexes()}, reverse=True):
            self.removeRow(place)

    def records(self) -> list[dict[str, str]]:
        found = []
        for place in range(self.rowCount()):
            cells = {name: self.item(place, index) for index, name in enumerate(self._fields)}
            texts = {name: cell.text().strip() for name, cell in cells.items() if cell}
            if "duration_s" in texts:
                texts["duration_s"] = texts["duration_s"].replace(",", ".")
            found.append({name: text for name, text in texts.items() if text})
        return [record for record in found if record]

    def with_buttons(self, *more: QWidget) -> QWidget:
        add, remove = (
            button("Add a row", lambda: self.add([{}])),
            button("Remove", self.remove_selected),
        )
        return panel(column(self, row(add, *more, remove, None)))


class StudyEditor(FormDialog):
    """`ticked` and `roles` are the Bench's present set-up, which the study can take over."""

    saved = Signal(object)

    def __init__(
        self, study: Study, ticked: Sequence[str], roles: Sequence[ChannelRole], parent: QWidget
    ) -> None:
        design, self._study, self._set_up = study.design, study, (ticked, roles)
        self.path = QLineEdit(str(study.path or study.locate("study.toml")))
        self.basics = SettingsForm(
            Basics(**{name: getattr(design, name) for name in Basics.model_fields})
        )
        self.procedure, self.ratings = SettingsForm(design.procedure), SettingsForm(design.ratings)
        self.instructions = QPlainTextEdit()
        self.instructions.setPlainText(design.instructions)
        self.streams = RowsTable(
            ["stream"], ({"stream": name} for name in design.streams), "stream"
        )
        self.channels = RowsTable(_ROLE_FIELDS, map(asdict, design.channels), "channel")
        stimuli = (stimulus.model_dump(exclude_defaults=True) for stimulus in design.stimuli)
        self.stimuli = RowsTable(_STIMULUS_FIELDS, stimuli, "text")
        notes = ({"key": f"F{n}", "note": design.notes.get(f"F{n}")} for n in range(1, 9))
        self.notes = RowsTable(["key", "note"], notes, "note")
        self.notes.verticalHeader().hide()
        self.pages = self._lay_out()
        place = row(label("File"), (self.path, 1), button("Browse…", self._choose_path))
        super().__init__("Study", place, self.pages, parent=parent)
        self.resize(1120, 600)

    def apply(self) -> None:
        path = Path(self.path.text().strip()).expanduser()
        if path.suffix.lower() != ".toml" or not path.is_absolute():
            raise InputError("Give the study file a full path that ends in .toml.")
        is_own = path.resolve() == self._study.path
        if path.exists() and not is_own:
            raise InputError(f"{path} already exists. Choose another name.")
        values = dict(self.basics.value()) | {
            "instructions": self.instructions.toPlainText(),
            "procedure": self.procedure.value(),
            "ratings": self.ratings.value(),
            "processing": self._study.design.processing,
            "streams": [record["stream"] for record in self.streams.records()],
            "channels": self.channels.records(),
            "stimuli": [self._relative(record, path.parent) for record in self.stimuli.records()],
            "notes": {r.get("key", ""): r["note"] for r in self.notes.records() if "note" in r},
        }
        self.saved.emit(save_study(check_design(values, path.name), path, overwrite=is_own))

    def add_files(self, paths: Sequence[Path]) -> None:
        taken = [record.get("name", "") for record in self.stimuli.records()]
        names = unique_names([*taken, *(path.stem for path in paths)])[len(taken) :]
        for name, path in zip(names, paths, strict=True):
            is_picture = path.suffix.lower() in SUFFIXES[Medium.PICTURE]
            self.stimuli.add(
                [{"name": name, "file": path, "duration_s": is_picture and _PICTURE_S}]
            )

    def take_set_up(self) -> None:
        ticked, roles = self._set_up
        self.streams.setRowCount(0)
        self.streams.add({"stream": name} for name in ticked)
        self.channels.setRowCount(0)
        self.channels.add(map(asdict, roles))

    def _relative(self, stimulus: dict[str, str], folder: Path) -> dict[str, str]:
        """A file beside the study moves with it; any other keeps pointing at the same place."""
        if "file" not in stimulus:
            return stimulus
        path = (
            self._study.locate(stimulus["file"]) if self._study.path else folder / stimulus["file"]
        )
        path = path.relative_to(folder) if path.is_relative_to(folder) else path
        return stimulus | {"file": path.as_posix()}

    def _lay_out(self) -> QTabWidget:
        general = column(card("Study", self.basics), (card("Instructions", self.instructions), 1))
        trials = row(card("Procedure", self.procedure, None), card("Ratings", self.ratings, None))
        take = button("Take from the Bench", self.take_set_up)
        required = card("Required streams, as NAME[:TYPE][@HOST]", self.streams.with_buttons())
        roles = card("Channel roles and units", self.channels.with_buttons())
        pages = QTabWidget()
        pages.addTab(panel(row((general, 3), (card("One-key notes", self.notes), 2))), "General")
        pages.addTab(panel(column((row((required, 2), (roles, 4)), 1), row(take, None))), "Streams")
        pages.addTab(panel(trials), "Trials")
        pages.addTab(self.stimuli.with_buttons(button("Add files…", self._choose_files)), "Stimuli")
        return pages

    def _choose_path(self) -> None:
        path, _ = QFileDialog.getSaveFileName(
            self, "Study file", self.path.text(), "Study (*.toml)"
        )
        self.path.setText(path or self.path.text())

    def _choose_files(self) -> None:
        kinds = " ".join(f"*{suffix}" for suffixes in SUFFIXES.values() for suffix in suffixes)
        folder = str(Path(self.path.text()).parent)
        paths, _ = QFileDialog.getOpenFileNames(self, "Stimuli", folder, f"Media ({kinds})")
        self.add_files([Path(path) for path in paths])
