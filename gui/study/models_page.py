"""Train and evaluate on the open data set, compare runs, and keep a library of models."""

from queue import SimpleQueue
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStackedWidget, QTabWidget, QWidget

from affectscope.engine.errors import InputError
from affectscope.engine.learning.results import Epoch
from affectscope.engine.learning.run_log import Run, logged_runs
from affectscope.engine.progress import Progress
from affectscope.gui.context import Context
from affectscope.gui.study.models_curves import LiveCurves
from affectscope.gui.study.models_form import TrainingForm
from affectscope.gui.study.models_jobs import carry_out
from affectscope.gui.study.models_library import LibraryView
from affectscope.gui.study.models_runs import RunsView
from affectscope.gui.widgets.parts import button, card, column, label, row
from affectscope.gui.widgets.tasks import TaskBar

if TYPE_CHECKING:
    from affectscope.engine.features.table import FeatureTable

_CURVE_MS = 200


class ModelsPage(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._table: FeatureTable | None = None
        self._epochs: SimpleQueue[Epoch] = SimpleQueue()
        self.form = TrainingForm()
        self.start = button("Start", self._start, "primary")
        self.advice = label(role="muted", wrap=True)
        self.problem = label(role="danger", wrap=True)
        self.tasks = TaskBar(self)
        self.tasks.busy_changed.connect(self._show_state)
        self.curves = LiveCurves()
        self.runs = RunsView()
        self.library = LibraryView(context)
        self.library.listed.connect(self.form.offer_models)
        self._results = QStackedWidget()
        self._results.addWidget(self.runs)
        self._results.addWidget(self.curves)
        self.tabs = QTabWidget()
        self.tabs.addTab(self._results, "Runs")
        self.tabs.addTab(self.library, "Library")
        self._timer = QTimer(self, interval=_CURVE_MS)
        self._timer.timeout.connect(self._draw_epochs)
        side = card("New run", self.form, self.start, self.advice, self.problem, None)
        side.setFixedWidth(260)
        self.setLayout(row(side, (column((self.tabs, 1), self.tasks), 1)))
        self._log_reader = TaskBar(self, silent=True)
        self._log_reader.start("Reading runs", lambda _: logged_runs(), self.runs.set_runs)
        self.library.refresh()
        self._show_state()

    def set_table(self, table: "FeatureTable | None") -> None:
        self._table = table
        self._show_state()

    def shut_down(self) -> None:
        self.tasks.cancel()

    def _start(self) -> None:
        self.problem.clear()
        try:
            request = self.form.request()
        except InputError as error:
            self.problem.setText(str(error))
            return
        table, self._epochs = self._table, SimpleQueue()
        report_epoch = self._epochs.put
        assert table is not None

        def work(progress: Progress) -> tuple[int, list[Run]]:
            return carry_out(request, table, progress, report_epoch), logged_runs()

        def finish(outcome: tuple[int, list[Run]]) -> None:
            self.runs.set_runs(outcome[1], select=outcome[0])
            if request.job.makes_model:
                self.library.refresh(request.name)
                self._context.status.emit(f"{request.name} is in the library.")

        self.curves.restart()
        self.tabs.setCurrentWidget(self._results)
        self.tasks.start("Starting", work, finish, lambda error: self.problem.setText(str(error)))

    def _show_state(self) -> None:
        busy = self.tasks.busy
        self.form.setDisabled(busy)
        self.start.setEnabled(self._table is not None and not busy)
        self.advice.setText("Open a data set to train on." if self._table is None else "")
        self.advice.setVisible(self._table is None)
        self._results.setCurrentWidget(self.curves if busy else self.runs)
        if busy:
            self._timer.start()
        else:
            self._timer.stop()

    def _draw_epochs(self) -> None:
        while not self._epochs.empty():
            self.curves.add_epoch(self._epochs.get())
