"""Review: opens recordings, and lays out the views of the one that is open."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDialog, QFileDialog, QSplitter, QStackedWidget, QWidget

from affectscope.engine.errors import InputError
from affectscope.engine.progress import Progress
from affectscope.engine.readers import MissingRateError, ReadOptions, Source, Sources, find_sources
from affectscope.engine.readers.answers import open_questions
from affectscope.engine.recording import Purpose
from affectscope.engine.sessions.edits import Editor
from affectscope.gui.context import Context, Workspace
from affectscope.gui.review.document import Document
from affectscope.gui.review.header import Header
from affectscope.gui.review.rows import Column, Row, RowTable
from affectscope.gui.review.trial_list import TrialList
from affectscope.gui.review.viewer import Viewer
from affectscope.gui.widgets.parts import button, card, column, empty_view, panel, show_problem
from affectscope.gui.widgets.tasks import TaskBar

if TYPE_CHECKING:
    from affectscope.gui.review.inspector import Inspector

_PEOPLE_IN_VIEW = 5
_INSPECTOR_DELAY_MS = 30


class ReviewWorkspace(Workspace):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.document = Document(context, self)
        self.source: Source | None = None
        self.inspector: Inspector | None = None
        self._sources = Sources(())
        self.tasks = TaskBar()
        # Built from the outside in: moving a widget to a new parent styles all within it again.
        self._pages = QStackedWidget(self)
        self.setLayout(column((self._pages, 1), self.tasks, margin=6, spacing=4))
        self._pages.addWidget(self._welcome())
        self.header, views = Header(), QSplitter()
        views.setObjectName("review")
        self._pages.addWidget(panel(column(self.header, (views, 1), spacing=6)))
        self.people = RowTable(Column("Participant"), Column("File"))
        self.trials = TrialList(self.document)
        views.addWidget(card("", self.people, (self.trials, 1), margin=8))
        self.viewer = Viewer(self.document, views)
        self._side = card("", margin=8)
        views.addWidget(self._side)
        views.setStretchFactor(1, 1)
        views.setCollapsible(1, False)
        views.setSizes([240, 810, 300])
        self._connect()

    @property
    def busy(self) -> bool:
        """Whether anything is still being opened, read or analysed."""
        canvas, inspector = self.viewer.canvas, self.inspector
        waiting = self.source is not None and (inspector is None or inspector.busy)
        tasks = self.tasks, self.viewer.estimating, canvas.detections, canvas.envelopes
        return waiting or any(task.busy for task in tasks)

    @property
    def shows_simulation(self) -> bool:
        return self.document.recording.simulated

    def open_path(
        self, path: Path, options: ReadOptions | None = None, onset_s: float | None = None
    ) -> None:
        """Open a file, a folder or a trial table, at the trial or the time `onset_s` if given."""

        def find(progress: Progress) -> tuple[Sources, Editor | Exception]:
            given = options or ReadOptions()
            found = find_sources([path], given, purposes=tuple(Purpose), progress=progress)
            if not found.sources:
                raise InputError(" ".join(found.problems) or f"{path} holds no recording.")
            return found, _read(found.sources[0])

        def done(outcome: tuple[Sources, Editor | Exception]) -> None:
            self._take(outcome[0], outcome[0].sources[0], onset_s, outcome[1])

        self.tasks.start(f"Opening {path.name}", find, done)

    def open_source(self, source: Source, onset_s: float | None = None) -> None:
        """Open one person's recording, with the trials that a trial table gave it."""
        self._load(source, Sources((source,)), onset_s)

    def shut_down(self) -> None:
        self.tasks.cancel()
        self.viewer.stop()
        if self.inspector is not None:
            self.inspector.stop()

    def _welcome(self) -> QWidget:
        def choose(dialog: Callable[[], str]) -> None:
            if path := dialog():
                self.context.review_requested.emit(Path(path), None, None)

        file = partial(choose, lambda: QFileDialog.getOpenFileName(self, "Open a recording")[0])
        folder = partial(choose, lambda: QFileDialog.getExistingDirectory(self, "Open a folder"))
        return empty_view(
            "Open a recording, or drop one here",
            "A session, DEAP, DREAMER, EDF, BDF, XDF, BrainVision, FIF, EEGLAB, BIDS, BIOPAC, "
            "Empatica E4 or a table of samples.\nA folder or a trial table lists its participants.",
            button("Open file…", file, "primary"),
            button("Open folder…", folder),
        )

    def _connect(self) -> None:
        self.people.chosen.connect(self._choose_person)
        self.trials.edit_requested.connect(self.viewer.editing.change)
        self.viewer.tools.add_key("Next trial", partial(self.trials.step, 1), "]", "N")
        self.viewer.tools.add_key("Previous trial", partial(self.trials.step, -1), "[", "P")
        self.header.channels_requested.connect(self._ask_about_open_file)
        self.header.trials_requested.connect(self._build_trials)
        self.header.export_requested.connect(self._export)
        self.header.model_chosen.connect(self.viewer.estimates.estimate_with)
        self.document.failed.connect(lambda message: show_problem(self.window(), message))
        self.document.edited.connect(self._show_header)

    def _load(self, source: Source, among: Sources, onset_s: float | None = None) -> None:
        take = partial(self._take, among, source, onset_s)
        self.tasks.start(f"Opening {source.path.name}", lambda _: _read(source), take)

    def _choose_person(self, source: Source) -> None:
        if source is not self.source:
            self._load(source, self._sources)
        else:
            self.tasks.cancel()

    def _take(
        self, among: Sources, source: Source, onset_s: float | None, outcome: Editor | Exception
    ) -> None:
        if isinstance(outcome, Exception):
            self._refuse(among, source, outcome)
            return
        self._list_people(among, source)
        self.document.open(outcome)
        self._show_header()
        self._pages.setCurrentIndex(1)
        if not self.people.hasFocus():
            self.viewer.canvas.setFocus()
        if onset_s is not None:
            self.document.go_to_time(onset_s)
        if self.inspector is None:
            QTimer.singleShot(_INSPECTOR_DELAY_MS, self, self._add_inspector)
        if open_questions(outcome.original):
            self._ask_about_open_file()

    def _refuse(self, among: Sources, source: Source, error: Exception) -> None:
        """One file that cannot be read does not hide the others of its folder."""
        self.people.follow(self.source)
        if isinstance(error, MissingRateError):
            self._ask_about(source, among)
            return
        if among is self._sources or len(among.sources) == 1 or source is not among.sources[0]:
            show_problem(self.window(), str(error))
        else:
            others = Sources(among.sources[1:], (*among.problems, str(error)))
            self._load(others.sources[0], others)

    def _list_people(self, among: Sources, source: Source) -> None:
        if among is not self._sources:
            rows = [Row(s, (s.participant, s.path.name), str(s.path)) for s in among.sources]
            self.people.set_rows(rows)
            self.people.setVisible(len(rows) > 1)
            self.people.setFixedHeight(self.people.height_for(min(len(rows), _PEOPLE_IN_VIEW)))
        self._sources, self.source = among, source
        self.people.follow(source)

    def _show_header(self) -> None:
        recording = self.document.recording
        self.header.show_recording(recording, [*recording.notices, *self._sources.problems])

    def _add_inspector(self) -> None:
        """It takes a moment to build, which the traces need not wait for."""
        from affectscope.gui.review.inspector import Inspector

        if self.inspector is None and (layout := self._side.layout()):
            self.inspector = Inspector(self.document, self.viewer.editing)
            layout.addWidget(self.inspector)

    def _ask_about_open_file(self) -> None:
        if self.source is not None:
            self._ask_about(self.source, self._sources)

    def _ask_about(self, source: Source, among: Sources) -> None:
        from affectscope.gui.review.import_dialog import ImportDialog

        def reopen() -> None:
            sources = tuple(dialog.source if s is source else s for s in among.sources)
            self._load(dialog.source, replace(among, sources=sources))

        dialog = ImportDialog(source, self)
        dialog.accepted.connect(reopen)
        _open_once(dialog)

    def _build_trials(self) -> None:
        from affectscope.gui.review.trial_rule_dialog import TrialRuleDialog

        if self.source is not None and self.document.editor is not None:
            dialog = TrialRuleDialog(self.source, self.document.editor.original, self)
            dialog.accepted.connect(partial(self._load, self.source, self._sources))
            _open_once(dialog)

    def _export(self) -> None:
        from affectscope.gui.review.export_dialog import ExportDialog

        document = self.document
        _open_once(ExportDialog(document.recording, self.context, document.selection, self))


def _open_once(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


def _read(source: Source) -> Editor | Exception:
    try:
        return Editor(source.open(edited=False))
    except (InputError, OSError) as error:
        return error
