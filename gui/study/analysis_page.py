"""The views of the open data set: a list on the left, and a figure or table on the right."""

from dataclasses import replace

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStackedWidget, QTabBar, QWidget

from affectscope.engine.analysis.choices import Choices
from affectscope.engine.analysis.figure_style import Plot
from affectscope.engine.analysis.pages import Block, Facts, Notice, Table, format_value
from affectscope.engine.analysis.study import Analysis, closest_analysis
from affectscope.engine.analysis.views.listing import DISTRIBUTIONS, OVER_TRIALS, VIEWS, View
from affectscope.engine.analysis.views.points import TRIAL
from affectscope.engine.features.table import FeatureTable
from affectscope.engine.palette import signal_color
from affectscope.engine.progress import Progress
from affectscope.gui.study.choices_bar import ChoicesBar, FeatureMenu
from affectscope.gui.study.frame_view import FrameView
from affectscope.gui.widgets.figure_view import FigureView
from affectscope.gui.widgets.parts import card, column, label, row
from affectscope.gui.widgets.tasks import TaskBar

_ROW_PX = 19


class AnalysisPage(QWidget):
    # A row of the feature table, as a Series.
    trial_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.analysis: Analysis | None = None
        self._table: FeatureTable | None = None
        self._choices = Choices()
        self._views: dict[int, View] = {}
        self._built: dict[View, list[Block]] = {}
        self._parts: list[Plot | Table] = []
        self.tasks = TaskBar(self)
        self.list = self._list_views()
        self.choices = ChoicesBar()
        self.features = FeatureMenu()
        self.tabs = QTabBar(expanding=False)
        self.finding, self.caption = label(wrap=True), label(role="muted", wrap=True)
        self.warning = label(role="warning", wrap=True)
        self.figure, self.table = FigureView(), FrameView()
        self._stack = QStackedWidget()
        for part in (self.figure, self.table):
            self._stack.addWidget(part)
            part.picked.connect(self._open)
        self.list.currentRowChanged.connect(self._refresh)
        self.choices.changed.connect(
            lambda new: self.choose(replace(new, features=self._choices.features))
        )
        self.features.chosen.connect(
            lambda names: self.choose(replace(self._choices, features=names))
        )
        self.tabs.currentChanged.connect(self._show_part)
        top = row((self.tabs, 1), self.features)
        content = card(
            "", top, self.finding, self.warning, (self._stack, 1), self.caption, self.tasks
        )
        self.setLayout(row(self.list, (column(self.choices, (content, 1)), 1)))

    @property
    def busy(self) -> bool:
        return self.tasks.busy or self.figure.busy

    @property
    def view(self) -> View:
        return self._views[self.list.currentRow()]

    def set_table(self, table: FeatureTable) -> None:
        """The choices stay, as far as the new table allows."""
        self._table = table
        self.choose(self._choices)

    def choose(self, choices: Choices) -> None:
        self._choices, self.analysis, self._built = choices, None, {}
        self._refresh()

    def show_view(self, title: str) -> None:
        self.list.setCurrentRow(next(at for at, view in self._views.items() if view.title == title))

    def _list_views(self) -> QListWidget:
        made = QListWidget()
        made.setAccessibleName("Views")
        made.setFixedWidth(216)
        made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for section, views in VIEWS.items():
            heading = QListWidgetItem(section.upper(), made)
            heading.setFlags(Qt.ItemFlag.NoItemFlags)
            font = heading.font()
            font.setBold(True)
            font.setPixelSize(10)
            heading.setFont(font)
            heading.setForeground(QColor(signal_color("other")))
            for view in views:
                self._views[made.count()] = view
                made.addItem(f"  {view.title}")
        for place in range(made.count()):
            made.item(place).setSizeHint(QSize(0, _ROW_PX))
        made.setCurrentRow(min(self._views))
        return made

    def _refresh(self) -> None:
        table, choices, known = self._table, self._choices, self.analysis
        if table is None or self.list.currentRow() not in self._views:
            return
        view = self.view
        if view in self._built:
            self.tasks.cancel()
            self._show(self._built[view])
            return

        def work(progress: Progress) -> tuple[Analysis, list[Block]]:
            analysis = known or closest_analysis(table, choices)
            return analysis, view.blocks(analysis)

        def finish(outcome: tuple[Analysis, list[Block]]) -> None:
            self.analysis, self._built[view] = outcome
            if known is None:
                self._choices = outcome[0].choices
                self.choices.show_choices(outcome[0])
                self.features.show_features(table.feature_names, self._choices.features)
            self._show(outcome[1])

        # What is on screen belongs to other data or choices, and must not be read as the result.
        self._show([], "Computing…")
        self.tasks.start(view.title, work, finish, lambda error: self._show([], str(error)))

    def _show(self, blocks: list[Block], message: str = "") -> None:
        self._parts = [block for block in blocks if isinstance(block, Plot | Table)]
        texts = [block for block in blocks if isinstance(block, str)]
        for facts in (block for block in blocks if isinstance(block, Facts)):
            texts += [f"{name}: {format_value(value)}." for name, value in facts.items]
        notices = " ".join(block.text for block in blocks if isinstance(block, Notice))
        for line, text in ((self.finding, " ".join(texts)), (self.warning, notices)):
            line.setText(text)
            line.setVisible(bool(text and self._parts))
        self.features.setVisible(self.view in (DISTRIBUTIONS, OVER_TRIALS))
        self.tabs.blockSignals(True)
        while self.tabs.count():
            self.tabs.removeTab(0)
        for place, part in enumerate(self._parts):
            title = f"Table: {part.title}" if place else part.title
            self.tabs.addTab(title.replace("&", "&&"))
        if not self._parts:
            self.tabs.addTab(self.view.title)
        self.tabs.blockSignals(False)
        plots = [part for part in self._parts if isinstance(part, Plot)]
        self.figure.show_plot(next(iter(plots), None), message or notices)
        self._show_part(0)

    def _show_part(self, place: int) -> None:
        part = self._parts[place] if self._parts else None
        self.caption.setText(part.caption if part else "")
        self.caption.setVisible(bool(self.caption.text()))
        if isinstance(part, Table):
            self.table.show_table(part)
        self._stack.setCurrentWidget(self.table if isinstance(part, Table) else self.figure)

    def _open(self, kind: str, key: object) -> None:
        if kind == TRIAL and self._table is not None:
            self.trial_chosen.emit(self._table.frame.iloc[key])
        else:
            self._choices, self.analysis, self._built = (
                replace(self._choices, features=(str(key),)),
                None,
                {},
            )
            self.list.blockSignals(True)
            self.show_view(DISTRIBUTIONS.title)
            self.list.blockSignals(False)
            self._refresh()
