"""The inspector's lists: the recording's annotations, and the log of edits."""

import os

from PySide6.QtWidgets import QLineEdit, QWidget

from affectscope.engine.recording import Annotation, AnnotationKind
from affectscope.engine.sessions.edits import Action, Entry
from affectscope.gui.review.document import Document
from affectscope.gui.review.editing import Editing
from affectscope.gui.review.rows import Column, Row, RowTable
from affectscope.gui.theme import theme
from affectscope.gui.widgets.parts import button, column, label, row
from affectscope.gui.widgets.traces_axis import clock_text
from affectscope.gui.widgets.traces_marks import annotation_color

_MOST_LISTED = 1500
_PREFIXES = {Action.EDIT: "", Action.UNDO: "Undo: ", Action.REDO: "Redo: "}


class _ListPage(QWidget):
    """Fills its list only while it is on show."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.note = label(role="muted", wrap=True)
        for signal in (document.opened, document.edited, theme.changed):
            signal.connect(self.refresh)

    def fill(self) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        if self.isVisible():
            self.fill()

    def showEvent(self, event: object) -> None:
        self.fill()


class AnnotationsPage(_ListPage):
    def __init__(self, document: Document, editing: Editing) -> None:
        super().__init__(document)
        self.search = QLineEdit(placeholderText="Find by label, kind or channel")
        self.search.setClearButtonEnabled(True)
        self.table = RowTable(
            Column("Onset", 76, numeric=True),
            Column("Label", swatch=True),
            Column("Length", 66, numeric=True),
        )
        delete = button("Delete", lambda: editing.delete(document.mark))
        self._buttons = button("Change…", editing.change), delete
        buttons = row(button("Add…", editing.annotate), *self._buttons)
        self.setLayout(column(self.search, (self.table, 1), self.note, buttons, spacing=6))
        self.search.textChanged.connect(self.refresh)
        self.table.chosen.connect(document.go_to)
        self.table.opened.connect(editing.change)
        document.selection_changed.connect(self._follow)

    def fill(self) -> None:
        every, words = self.document.recording.annotations, self.search.text().casefold().split()
        found = [a for a in every if not words or all(w in _words(a).casefold() for w in words)]
        self.table.set_rows([_annotation_row(mark) for mark in found[:_MOST_LISTED]])
        if not every:
            self.note.setText(
                "No annotations yet. Click a moment or drag over a span, and press A."
            )
        else:
            self.note.setText(f"{len(self.table.rows):,} of {len(every):,} listed")
        self._follow()

    def _follow(self) -> None:
        self.table.follow(self.document.mark)
        for each in self._buttons:
            each.setEnabled(isinstance(self.document.mark, Annotation))


class LogPage(_ListPage):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.table = RowTable(Column("When", 86), Column("Edit"))
        self.table.setWordWrap(True)
        self.table.verticalHeader().setDefaultSectionSize(50)
        self.setLayout(column((self.table, 1), self.note, spacing=6))
        self.table.chosen.connect(lambda entry: self.note.setText(_entry_row(entry).tip))

    def fill(self) -> None:
        editor = self.document.editor
        entries = editor.log[::-1] if editor else []
        self.table.set_rows([_entry_row(entry) for entry in entries[:_MOST_LISTED]])
        if editor is not None and entries:
            places = " and ".join(map(str, editor.journals))
            # A path has no spaces to wrap at.
            self.note.setText("Saved in " + places.replace(os.sep, f"{os.sep}\u200b"))
        else:
            self.note.setText("Each edit is saved as you make it. The recording is never changed.")


def _words(mark: Annotation) -> str:
    return " ".join([mark.label, mark.kind, *(channel.label for channel in mark.channels)])


def _annotation_row(mark: Annotation) -> Row:
    channels = ", ".join(channel.label for channel in mark.channels)
    name = mark.label or ("bad span" if mark.kind is AnnotationKind.BAD else mark.kind)
    cells = (
        (mark.onset_s, clock_text(mark.onset_s, 2)),
        f"{name} ({channels})" if channels else name,
        (mark.duration_s, f"{mark.duration_s:.4g} s" if mark.duration_s else ""),
    )
    tip = (
        f"{name}\n{mark.kind.capitalize()} at {mark.onset_s:.3f} s, on {channels or 'all channels'}"
    )
    return Row(mark, cells, tip, annotation_color(mark))


def _entry_row(entry: Entry) -> Row:
    when, text = entry.time.astimezone(), _PREFIXES[entry.action] + entry.summary
    cells = ((when.timestamp(), f"{when:%d %b %H:%M}"), text)
    return Row(entry, cells, f"{when:%Y-%m-%d %H:%M:%S}\n{text}", faded=entry.action is Action.UNDO)
