"""Past runs in a table, with the verdict and figures of those selected."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QTabBar, QTreeWidget, QTreeWidgetItem

from affectscope.engine.analysis import model_figures
from affectscope.engine.learning.results import Evaluation
from affectscope.engine.learning.run_log import Run, forget_run
from affectscope.engine.learning.verdict import BASELINE_TITLES
from affectscope.engine.recording.channel import unique_names
from affectscope.gui.theme import set_role
from affectscope.gui.widgets.figure_view import FigureView
from affectscope.gui.widgets.parts import button, card, label, row

_HEADINGS = ("Run", "Balanced accuracy (95%)", "Verdict", "Tested on", "Recipe", "Data", "When")
_OF_ONE = {
    "Baselines": model_figures.score_against_baselines,
    "Confusion": model_figures.confusion,
    "Calibration": model_figures.calibration,
    "Learning curves": model_figures.learning_curves,
}
_OF_SEVERAL = {
    "Scores and size": model_figures.size_and_speed,
    "Confusion": model_figures.confusions,
}
_MOST_COMPARED = 15


def _standing(scored: Evaluation) -> tuple[str, str]:
    """A verdict in a few words, and its look."""
    if not scored.valid:
        return "Invalid", "danger"
    if not scored.above_chance:
        return "No better than chance", "warning"
    if scored.confounds:
        return f"No better than {BASELINE_TITLES[scored.confounds[0]]}", "warning"
    return "Above chance", ""


class RunsView(QSplitter):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self.setObjectName("model_runs")
        self.runs: list[Run] = []
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setHeaderLabels(_HEADINGS)
        self.table.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.table.itemSelectionChanged.connect(self._offer_figures)
        self.kinds = QTabBar(expanding=False)
        self.kinds.currentChanged.connect(self._show_figure)
        self.verdict = label(wrap=True)
        self.figure = FigureView()
        self._forget = button("Forget selected", self._forget_selected)
        self.addWidget(self.table)
        self.addWidget(
            card("", row(self.kinds, None, self._forget), self.verdict, (self.figure, 1))
        )
        self.setSizes([150, 450])
        self._offer_figures()

    @property
    def selected(self) -> list[Run]:
        return [self.runs[index.row()] for index in self.table.selectionModel().selectedRows()]

    def set_runs(self, runs: Sequence[Run], *, select: int = 1) -> None:
        """The first `select` runs are selected."""
        self.table.clear()
        self.runs = list(runs)
        self.table.blockSignals(True)
        for place, run in enumerate(runs):
            scored = run.evaluation
            low, high = scored.balanced_accuracy_interval
            score = f"{scored.balanced_accuracy:.2f} ({low:.2f} to {high:.2f})"
            about = [scored.tested_on, scored.recipe.title, run.data]
            cells = [
                run.title,
                score,
                _standing(scored)[0],
                *about,
                f"{run.finished_at:%d %b %H:%M}",
            ]
            QTreeWidgetItem(self.table, cells).setSelected(place < select)
        self.table.blockSignals(False)
        for column in range(len(_HEADINGS)):
            self.table.resizeColumnToContents(column)
            self.table.setColumnWidth(column, self.table.columnWidth(column) + 16)
        self._offer_figures()

    def _forget_selected(self) -> None:
        gone = self.selected
        for run in gone:
            forget_run(run)
        self.set_runs([run for run in self.runs if run not in gone])

    def _offer_figures(self) -> None:
        count, shown = len(self.selected), self.kinds.tabText(self.kinds.currentIndex())
        titles = list(_OF_ONE if count == 1 else _OF_SEVERAL) if count else []
        self._forget.setVisible(count > 0)
        self.kinds.blockSignals(True)
        while self.kinds.count():
            self.kinds.removeTab(0)
        for title in titles:
            self.kinds.addTab(title)
        self.kinds.setCurrentIndex(titles.index(shown) if shown in titles else 0)
        self.kinds.blockSignals(False)
        self._show_figure()

    def _show_figure(self) -> None:
        runs, kind = self.selected, self.kinds.tabText(self.kinds.currentIndex())
        text, role = "", ""
        if len(runs) == 1:
            scored = runs[0].evaluation
            text, role = " ".join([scored.verdict, *scored.notes]), _standing(scored)[1]
            self.figure.show_plot(_OF_ONE[kind](scored))
        elif 1 < len(runs) <= _MOST_COMPARED:
            titles = unique_names(run.title for run in runs)
            compared = {title: run.evaluation for title, run in zip(titles, runs, strict=True)}
            self.figure.show_plot(_OF_SEVERAL[kind](compared))
            if invalid := [run.evaluation.verdict for run in runs if not run.evaluation.valid]:
                text, role = "\n".join(invalid), "danger"
            elif len({(run.data, run.evaluation.tested_on) for run in runs}) > 1:
                text, role = "These runs differ in their data or their split.", "warning"
        else:
            advice = f"Select a run, or up to {_MOST_COMPARED} to compare them."
            self.figure.show_plot(
                None, advice if self.runs else "No runs yet. Start one on the left."
            )
        self.verdict.setText(text)
        self.verdict.setVisible(bool(text))
        set_role(self.verdict, role)
