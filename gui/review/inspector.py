"""The panel beside the traces. It analyses the selection or, without one, what is in view."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from affectscope.engine.recording import ChannelRef, Trial
from affectscope.gui.review import span_analysis
from affectscope.gui.review.document import Document
from affectscope.gui.review.editing import Editing
from affectscope.gui.review.line import Line
from affectscope.gui.review.mark_pages import AnnotationsPage, LogPage
from affectscope.gui.review.span_analysis import Measured, Request
from affectscope.gui.review.span_pages import FeaturesPage, SpectraPage
from affectscope.gui.widgets.parts import column
from affectscope.gui.widgets.tasks import TaskBar
from affectscope.gui.widgets.traces_axis import clock_text

_SETTLE_MS = 200
# A wider view is for finding one's way, and is measured only when it is selected.
_MOST_VALUES_IN_VIEW = 3_000_000


class Inspector(QWidget):
    """The caption names the span that the numbers describe, which may lag behind the view."""

    def __init__(self, document: Document, editing: Editing) -> None:
        super().__init__()
        self._document = document
        self.spectra, self.features = SpectraPage(document), FeaturesPage()
        self.annotations, self.log = AnnotationsPage(document, editing), LogPage(document)
        self.tabs, self._pages = QTabBar(usesScrollButtons=False), QStackedWidget()
        pages = (self.spectra, self.features, self.annotations, self.log)
        for title, page in zip(("Spectra", "Features", "Notes", "Log"), pages, strict=True):
            self.tabs.addTab(title)
            self._pages.addWidget(page)
        self.caption = Line("heading")
        self._spectra_task = TaskBar(self, silent=True)
        self._features_task = TaskBar(self, silent=True)
        self._spectra_for: tuple[object, ...] | None = None
        self._features_for: Request | None = None
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(self._analyse)
        parts = self.tabs, self.caption, (self._pages, 1)
        self.setLayout(column(*parts, spacing=6))
        self.tabs.currentChanged.connect(self._turn_to)
        document.opened.connect(self._reset)
        document.context.processing_changed.connect(self._reset)
        for signal in (
            document.edited,
            document.view_changed,
            document.selection_changed,
            document.focus_changed,
            document.display_changed,
        ):
            signal.connect(self._timer.start)
        self._reset()

    @property
    def busy(self) -> bool:
        return self._timer.isActive() or self._spectra_task.busy or self._features_task.busy

    def stop(self) -> None:
        self._timer.stop()
        self._spectra_task.cancel()
        self._features_task.cancel()

    def _reset(self) -> None:
        self._clear("Measuring…")
        self.caption.clear()
        self._timer.start()

    def _clear(self, reason: str) -> None:
        self.stop()
        self._spectra_for = self._features_for = None
        self.spectra.clear(reason)
        self.features.view.explain(reason)

    def _turn_to(self, index: int) -> None:
        self._pages.setCurrentIndex(index)
        self.caption.setVisible(self._pages.currentWidget() in (self.spectra, self.features))
        self._analyse()

    def _analyse(self) -> None:
        document, page = self._document, self._pages.currentWidget()
        if page not in (self.spectra, self.features):
            return
        if document.focus is None:
            self._clear("This recording has no signals.")
            return
        mark, (start_s, stop_s) = document.mark, document.analysed_span
        is_trial = isinstance(mark, Trial) and not mark.is_baseline
        request = Request(document.recording, start_s, stop_s, is_trial)
        kind = "TRIAL" if is_trial else "SELECTION" if document.selection else "IN VIEW"
        decimals = 1 if stop_s - start_s >= 1 else 3
        self.caption.setText(
            f"{kind}  {clock_text(start_s, decimals)} TO {clock_text(stop_s, decimals)}"
        )
        values = span_analysis.values_per_second(document.recording) * document.span_s
        if not document.selection and values > _MOST_VALUES_IN_VIEW:
            self._clear("Select a span, or zoom in, to measure it.")
            return
        if page is self.spectra:
            self._start_spectra(request, document.focus, document.cleaned)
        if page is self.features or "eeg" in document.recording.signals:
            self._start_features(request)

    def _start_spectra(self, request: Request, channel: ChannelRef, cleaned: bool) -> None:
        if self._spectra_for != (request, channel, cleaned):
            self._spectra_for = request, channel, cleaned
            self.spectra.plots.outdate()
            self._spectra_task.start(
                "",
                lambda progress: span_analysis.channel_spectra(request, channel, cleaned, progress),
                self.spectra.show_spectra,
                lambda error: self.spectra.plots.explain(str(error)),
            )

    def _start_features(self, request: Request) -> None:
        if self._features_for != request:
            self._features_for = request
            self.features.view.outdate()
            self.spectra.map.outdate()
            self._features_task.start(
                "", lambda _: span_analysis.measure(request), self._show, self._refuse
            )

    def _show(self, measured: Measured) -> None:
        self.features.show_measured(measured)
        self.spectra.show_measured(measured)

    def _refuse(self, error: Exception) -> None:
        self.spectra.show_measured(Measured())
        self.features.view.explain(str(error))
        self.spectra.map.explain(str(error))
