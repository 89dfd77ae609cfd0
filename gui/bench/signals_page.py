"""The live traces, their display filters, and the timeline of estimates."""

from collections.abc import Sequence
from importlib import import_module

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QMenu, QPushButton, QStackedLayout, QToolButton, QWidget

from affectscope.engine.recording import Estimate, Recording
from affectscope.gui.bench.display_filter import DisplayFilter, FilteredView
from affectscope.gui.theme import icon
from affectscope.gui.widgets.estimates import EstimateTimeline
from affectscope.gui.widgets.parts import column, panel, row
from affectscope.gui.widgets.tasks import TaskBar
from affectscope.gui.widgets.traces import GAIN_STEP, TraceView
from affectscope.gui.widgets.traces_axis import GUTTER

_SPANS_S = (5, 10, 20, 30, 60)
_TIMELINE_S = (60.0, 300.0)


class SignalsPage(QWidget):
    """`tools` goes beside the tabs. `empty` stands in while there are no signals."""

    def __init__(self, empty: QWidget) -> None:
        super().__init__()
        self.traces, self.timeline = TraceView(), EstimateTimeline()
        self.traces.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.timeline.setAccessibleName("Estimates over time")
        self.timeline.left_margin, self.timeline.right_margin = GUTTER, 6
        self.timeline.setFixedHeight(96)
        self.mains_hz: int | None = None
        self._view = FilteredView(DisplayFilter())
        self._journal: object = None
        self._tasks = TaskBar(self, silent=True)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(empty)
        self._pages.addWidget(panel(column((self.traces, 1), self.timeline, spacing=4)))
        self.tools = self._make_tools()

    def follow(self, recording: Recording, now_s: float) -> None:
        self._pages.setCurrentIndex(int(bool(recording.regular_streams)))
        if recording.path != self._journal:
            self._journal, self._view = recording.path, FilteredView(self._chosen_filter())
            self.traces.set_recording(self._view.of(recording))
        self.traces.follow(self._view.of(recording), now_s)

    def show_estimates(
        self, estimates: Sequence[Estimate], classes: Sequence[str], now_s: float
    ) -> None:
        least_s, most_s = _TIMELINE_S
        stop_s = max(now_s, least_s)
        self.timeline.set_estimates(estimates, classes)
        self.timeline.set_range(max(0.0, stop_s - most_s), stop_s)

    def _chosen_filter(self) -> DisplayFilter:
        drift, fast, hum = (action.isChecked() for action in self.filters)
        mains = (self.mains_hz,) if self.mains_hz else (50, 60)
        return DisplayFilter(1.0 if drift else None, 40.0 if fast else None, mains if hum else ())

    def _filters_changed(self) -> None:
        def loaded(_: object) -> None:
            self._journal = object()  # The next frame starts afresh.

        on = any(action.isChecked() for action in self.filters)
        self._filter_button.setText("Filtered view " if on else "Unfiltered ")
        self._tasks.start("Loading filters", lambda _: import_module("scipy.signal"), loaded)

    def _make_tools(self) -> QWidget:
        menu = QMenu(self)
        self.filters: list[QAction] = []
        for text in ("Hide drift below 1 Hz", "Hide activity above 40 Hz", "Hide mains hum"):
            self.filters.append(menu.addAction(text))
            self.filters[-1].setCheckable(True)
            self.filters[-1].toggled.connect(self._filters_changed)
        self._filter_button = QPushButton("Unfiltered ")
        self._filter_button.setToolTip(
            "For EEG, EOG, EMG and ECG on screen. What is stored stays raw."
        )
        self._filter_button.setMenu(menu)
        self._filter_button.setStyleSheet("QPushButton { padding: 3px 12px }")
        span = QComboBox()
        span.setToolTip("The time in view")
        span.setStyleSheet("QComboBox { padding-top: 2px; padding-bottom: 2px }")
        span.addItems([f"{seconds} s" for seconds in _SPANS_S])
        span.setCurrentIndex(1)
        span.activated.connect(
            lambda index: self.traces.set_span(self.traces.start_s, _SPANS_S[index])
        )
        parts: list[QWidget] = [self._filter_button, span]
        for name, tip, action in (
            (
                "magnify-minus-outline",
                "Smaller traces (−)",
                lambda: self.traces.change_gain(1 / GAIN_STEP),
            ),
            (
                "magnify-plus-outline",
                "Larger traces (+)",
                lambda: self.traces.change_gain(GAIN_STEP),
            ),
            ("arrow-expand-vertical", "Fit the traces (0)", self.traces.reset_gain),
        ):
            tool = QToolButton()
            tool.setToolTip(tip)
            tool.setIcon(icon(name))
            tool.clicked.connect(action)
            parts.append(tool)
        return panel(row(*parts, spacing=4))
