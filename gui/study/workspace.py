"""Study: a data set's features, their statistics, and the models trained on them."""

import gc
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QDoubleSpinBox,
    QFileDialog,
    QMessageBox,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
)

from affectscope.engine.progress import Progress
from affectscope.gui.context import Context, Workspace
from affectscope.gui.study.models_page import ModelsPage
from affectscope.gui.widgets.parts import button, column, empty_view, label, row, show_problem
from affectscope.gui.widgets.tasks import TaskBar

if TYPE_CHECKING:
    from affectscope.engine.analysis.data_set import DataSet
    from affectscope.gui.study.analysis_page import AnalysisPage

_ADVICE = (
    "Open a folder of sessions or of DEAP files; or DREAMER.mat, a trial table or a feature table."
)
_SETTLE_MS = 300
_LIBRARIES = ("pandas", "scipy.stats", "matplotlib.figure", "affectscope.engine.analysis.report")


@cache
def _load_libraries() -> None:
    """In a task's thread. Once frozen, their objects no longer make each collection of garbage
    hold the window for a fifth of a second.
    """
    for name in _LIBRARIES:
        import_module(name)
        gc.freeze()


class StudyWorkspace(Workspace):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.data: DataSet | None = None
        self.page: AnalysisPage | None = None
        self._stale = False
        self.tasks, self.writing = TaskBar(self), TaskBar(self)
        self.models = ModelsPage(context)
        opening = button("Open a folder…", self.choose_folder, "primary")
        empty = empty_view(
            "No data set is open", _ADVICE, opening, button("Open files…", self.choose_files)
        )
        self._analysis = QStackedWidget()
        self._analysis.addWidget(empty)
        self.tabs, pages = QTabBar(expanding=False), QStackedWidget()
        for title, page in (("Analysis", self._analysis), ("Models", self.models)):
            self.tabs.addTab(title)
            pages.addWidget(page)
        self.tabs.currentChanged.connect(pages.setCurrentIndex)
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settle.timeout.connect(self.reload)
        self.setLayout(
            column(self._top_row(), self.tasks, self.writing, (pages, 1), margin=8, spacing=6)
        )
        QShortcut(QKeySequence.StandardKey.Refresh, self, self.reload)
        context.recording_edited.connect(self._notice_edit)
        context.rating_rule_changed.connect(self._mark_stale)
        context.processing_changed.connect(self._mark_stale)
        self._show_state()

    @property
    def busy(self) -> bool:
        waiting = self.tasks.busy or self.writing.busy or self._settle.isActive()
        return waiting or (self.page is not None and self.page.busy)

    def open_inputs(self, paths: Sequence[Path]) -> None:
        window_s, rule = self.window_s.value() or None, self.context.rating_rule

        def work(progress: Progress) -> "DataSet":
            _load_libraries()
            from affectscope.engine.analysis.data_set import open_data_set

            return open_data_set(paths, window_s, rule, progress)

        self._settle.stop()
        self.tasks.start("Finding recordings", work, self._show_data)

    def reload(self) -> None:
        if self.data is not None:
            self.open_inputs(self.data.inputs)

    def choose_folder(self) -> None:
        dialog = self._dialog("Open a data set", self.open_inputs)
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.open()

    def choose_files(self) -> None:
        dialog = self._dialog("Open recordings or a table", self.open_inputs)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.open()

    def save_report(self, path: Path) -> None:
        """With the choices on screen. The file dialog has asked about an existing report."""
        from affectscope.engine.analysis.report import write_report

        if self.page is None or (analysis := self.page.analysis) is None:
            show_problem(self, "The analysis is not ready yet.")
            return

        overwrite = path.exists()
        self._write(
            path, lambda step: write_report(analysis, path, overwrite=overwrite, progress=step)
        )

    def save_features(self, path: Path) -> None:
        if self.data is not None:
            table, overwrite = self.data.table, path.exists()
            self._write(path, lambda _: table.write(path, overwrite=overwrite))

    def may_close(self) -> bool:
        if not (self.models.tasks.busy or self.writing.busy):
            return True
        question = "Study is still training or writing. Quit, and lose that work?"
        return QMessageBox.question(self, "Affectscope", question) == QMessageBox.StandardButton.Yes

    def shut_down(self) -> None:
        self._settle.stop()
        for tasks in (self.tasks, self.writing, *([self.page.tasks] if self.page else [])):
            tasks.cancel()
        self.models.shut_down()

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale and not self.tasks.busy:
            self.reload()

    def _write(self, path: Path, work: Callable[[Progress], None]) -> None:
        self.writing.start("Writing", work, lambda _: self.context.status.emit(f"Wrote {path}"))

    def _top_row(self) -> QBoxLayout:
        self.summary = label(role="muted")
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.simulated = label("SIMULATED", "warning")
        self.outdated = button("Out of date: reload", self.reload, "danger")
        self.problems = button("", self._show_problems)
        self.window_s = QDoubleSpinBox(prefix="Windows of ", suffix=" s", decimals=1)
        self.window_s.setSpecialValueText("Whole trials")
        self.window_s.setRange(0, 3600)
        self.window_s.setSingleStep(5)
        self.window_s.setKeyboardTracking(False)
        self.window_s.setToolTip("A row for each trial, or for each window within it")
        self.window_s.valueChanged.connect(self._mark_stale)
        self.report = button("Save report…", partial(self._ask_where, "html", self.save_report))
        self.export = button("Save features…", partial(self._ask_where, "csv", self.save_features))
        self.tasks.busy_changed.connect(self._show_state)
        self.writing.busy_changed.connect(self._show_state)
        opening = (
            button("Open folder…", self.choose_folder),
            button("Open files…", self.choose_files),
        )
        notes = self.simulated, (self.summary, 1), self.outdated, self.problems
        return row(self.tabs, *notes, self.window_s, *opening, self.report, self.export)

    def _dialog(self, title: str, chosen: Callable[[list[Path]], object]) -> QFileDialog:
        dialog = QFileDialog(self, title, str(self.data.inputs[0].parent) if self.data else "")
        dialog.accepted.connect(lambda: chosen([Path(name) for name in dialog.selectedFiles()]))
        dialog.finished.connect(dialog.deleteLater)
        return dialog

    def _ask_where(self, suffix: str, save: Callable[[Path], None]) -> None:
        dialog = self._dialog("Save as", lambda paths: save(paths[0]))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setNameFilter(f"{suffix.upper()} (*.{suffix})")
        dialog.setDefaultSuffix(suffix)
        dialog.open()

    def _show_data(self, data: "DataSet") -> None:
        from affectscope.gui.study.analysis_page import AnalysisPage

        if self.page is None:
            self.page = AnalysisPage()
            self.page.trial_chosen.connect(self._open_trial)
            self._analysis.addWidget(self.page)
            self._analysis.setCurrentWidget(self.page)
        self.data, self._stale = data, False
        self.window_s.blockSignals(True)
        self.window_s.setValue(data.table.window_s or 0)
        self.window_s.blockSignals(False)
        self.page.set_table(data.table)
        self.models.set_table(data.table)
        self._show_state()

    def _show_state(self) -> None:
        data = self.data
        self.summary.setText(data.summary if data else "")
        self.simulated.setVisible(bool(data and data.table.simulated))
        self.outdated.setVisible(self._stale and not (self.tasks.busy or self._settle.isActive()))
        problems, notices = (data.table.problems, data.table.notices) if data else ((), ())
        self.problems.setText(
            f"Problems: {len(problems)}" if problems else f"Notes: {len(notices)}"
        )
        self.problems.setVisible(bool(problems or notices))
        for saving in (self.report, self.export):
            saving.setEnabled(data is not None and not self._stale and not self.writing.busy)

    def _show_problems(self) -> None:
        if self.data is not None:
            problems = (*self.data.table.problems, *self.data.table.notices)
            show_problem(self, "\n\n".join(problems[:5]), "\n".join(problems[5:]))

    def _open_trial(self, row: Any) -> None:
        assert self.data is not None
        if not self.data.reads(Path(row["file"])):
            self.context.status.emit("Edits do not reach a feature table that is already written.")
        self.context.source_requested.emit(self.data.source_of(row), float(row["onset_s"]))

    def _notice_edit(self, path: Path) -> None:
        if self.data is not None and self.data.reads(path):
            self._mark_stale()

    def _mark_stale(self) -> None:
        """A hidden workspace waits until it is shown, so that editing in Review stays quick."""
        if self.data is None:
            return
        self._stale = True
        self.models.set_table(None)
        self.tasks.cancel()
        if self.isVisible():
            self._settle.start()
        self._show_state()
