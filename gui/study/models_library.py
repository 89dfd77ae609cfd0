"""The bundled models and the user's own, each with its card."""

import html
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QListWidget, QMessageBox, QTextBrowser, QWidget

from affectscope.engine.outputs import whole_file
from affectscope.gui.context import Context
from affectscope.gui.widgets.parts import button, column, row
from affectscope.gui.widgets.tasks import TaskBar

if TYPE_CHECKING:
    from affectscope.engine.learning.card import ModelCard
    from affectscope.engine.learning.library import LibraryEntry

_FILE_KINDS = "Affectscope models (*.model);;All files (*)"


def _card_page(card: "ModelCard") -> str:
    def text(words: str) -> str:
        return html.escape(words).replace("\n", "<br>")

    rows = "".join(
        f"<tr><td width='150'><b>{text(heading)}</b></td><td>{text(words)}</td></tr>"
        for heading, words in card.details()
    )
    head = f"<h2>{text(card.name)}</h2><p>{text(card.summary())}</p>"
    return f"{head}<table cellspacing='8'>{rows}</table>"


class LibraryView(QWidget):
    listed = Signal(list)

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self.entries: list[LibraryEntry] = []
        self.tasks = TaskBar(self)
        self.names = QListWidget()
        self.names.setMaximumWidth(230)
        self.names.currentRowChanged.connect(self._show_card)
        self.card = QTextBrowser(openLinks=False)
        self.card.document().setDocumentMargin(14)
        self.use = button("Use at the bench", self._use, "primary")
        self._copy = button("Save a copy…", self._choose_copy)
        self._remove = button("Remove…", self._confirm_removal)
        add = button("Add a model file…", self._choose_file)
        actions = row(add, None, self._remove, self._copy, self.use)
        self.setLayout(column((row(self.names, (self.card, 1)), 1), self.tasks, actions))
        self._show_card()

    @property
    def chosen(self) -> "LibraryEntry | None":
        return self.entries[self.names.currentRow()] if self.names.currentRow() >= 0 else None

    def refresh(self, select: str = "", *, add: Path | None = None) -> None:
        """List the library again, after adding the file `add` if given."""

        def load(_: object) -> "tuple[list[LibraryEntry], str]":
            from affectscope.engine.learning.library import add_model, list_models

            name = add_model(add).name if add else select
            return list_models(), name

        self.tasks.start("Reading the library", load, lambda loaded: self._list(*loaded))

    def _list(self, entries: "list[LibraryEntry]", select: str) -> None:
        self.names.clear()
        self.entries = entries
        self.names.addItems([f"{e.name} (bundled)" if e.bundled else e.name for e in entries])
        places = (place for place, e in enumerate(entries) if select in (e.name, e.card.name))
        self.names.setCurrentRow(next(places, 0))
        self.listed.emit([entry.name for entry in entries])

    def _show_card(self) -> None:
        entry = self.chosen
        self.card.setHtml(_card_page(entry.card) if entry else "")
        self.use.setEnabled(entry is not None)
        self._copy.setEnabled(entry is not None)
        self._remove.setEnabled(entry is not None and not entry.bundled)

    def _use(self) -> None:
        if self.chosen:
            self._context.model_chosen.emit(self.chosen.name)

    def _choose_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Add a model file", "", _FILE_KINDS)
        if path:
            self.refresh(add=Path(path))

    def _choose_copy(self) -> None:
        if entry := self.chosen:
            path, _ = QFileDialog.getSaveFileName(self, "Save a copy", entry.path.name, _FILE_KINDS)
            if path:
                with whole_file(Path(path), overwrite=True) as draft:
                    shutil.copyfile(entry.path, draft)
                self._context.status.emit(f"Saved {path}")

    def _confirm_removal(self) -> None:
        from affectscope.engine.learning.library import remove_model

        if entry := self.chosen:
            question = (
                f"Remove {entry.name}? Sessions keep its estimates, but without the model they "
                "cannot be computed again."
            )
            if (
                QMessageBox.question(self, "Remove a model", question)
                == QMessageBox.StandardButton.Yes
            ):
                remove_model(entry.name)
                self.refresh()
