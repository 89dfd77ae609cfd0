"""The inspector's pages about the selected span: spectra with the scalp map, and features."""

import math
from functools import cached_property

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QLabel, QLineEdit, QStackedWidget, QWidget

from affectscope.gui.review.document import Document
from affectscope.gui.review.line import Line
from affectscope.gui.review.rows import Column, RowTable
from affectscope.gui.review.span_analysis import ChannelSpectra, Measured
from affectscope.gui.review.spectra_plots import SpectrogramPlot, SpectrumPlot
from affectscope.gui.widgets.head_map import HeadMap
from affectscope.gui.widgets.parts import column, label, panel, row

_PATIENCE_MS = 250


class _OrReason(QStackedWidget):
    """A view or, where there is nothing to show in it, the reason."""

    def __init__(self, view: QWidget) -> None:
        super().__init__()
        self.reason: QLabel = label(role="muted", wrap=True)
        self.reason.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.addWidget(self.reason)
        self.addWidget(view)
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._patience.timeout.connect(lambda: self.explain("Measuring…"))

    def outdate(self) -> None:
        """Take the view down unless its next contents come at once."""
        if not self._patience.isActive():
            self._patience.start()

    def explain(self, reason: str) -> None:
        self._patience.stop()
        self.reason.setText(reason)
        self.setCurrentIndex(0 if reason else 1)


class SpectraPage(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._measured = Measured()
        self.title = Line("muted")
        self._stack = column(self.title, spacing=2)
        self.plots = _OrReason(panel(self._stack))
        self.measure = QComboBox()
        self.measure.setAccessibleName("What the scalp map shows")
        self.head = HeadMap()
        self.head.setAccessibleName("Scalp map")
        self.map = _OrReason(self.head)
        heading = row(label("SCALP", "heading"), (self.measure, 1), spacing=14)
        self._scalp = panel(column(heading, (self.map, 1), spacing=2))
        self.setLayout(column((self.plots, 3), (self._scalp, 2), spacing=6))
        self.measure.currentIndexChanged.connect(self._draw_map)
        self.head.electrode_clicked.connect(self._focus_on)

    # The plots take a moment to build, so they wait until there is something to draw.
    @cached_property
    def spectrum(self) -> SpectrumPlot:
        self._stack.addWidget(plot := SpectrumPlot())
        return plot

    @cached_property
    def spectrogram(self) -> SpectrogramPlot:
        self._stack.addWidget(plot := SpectrogramPlot())
        return plot

    def clear(self, reason: str) -> None:
        self._scalp.setVisible("eeg" in self._document.recording.signals)
        self.plots.explain(reason)
        self.map.explain(reason)

    def show_spectra(self, found: ChannelSpectra) -> None:
        spectra, state = found.spectra, "cleaned" if found.cleaned else "raw"
        self.title.setText(
            f"{found.channel.label}, {state}: {spectra.segments:,} segments "
            f"of {spectra.segment_s:.3g} s"
        )
        self.spectrum.show_spectra(found)
        self.spectrogram.show_spectra(found)
        self.plots.explain("")

    def show_measured(self, measured: Measured) -> None:
        self._measured = measured
        names = list(measured.scalp)
        if names and names != [self.measure.itemData(i) for i in range(self.measure.count())]:
            self.measure.clear()
            for name in names:
                self.measure.addItem(name.replace("_relative", " share").replace("_", " "), name)
            self.measure.setCurrentIndex(max(self.measure.findData("alpha_power"), 0))
        self._draw_map()

    def _draw_map(self) -> None:
        unit, values = self._measured.scalp.get(self.measure.currentData(), ("", {}))
        if any(map(math.isfinite, values.values())):
            self.head.show_values(values, f"{unit}, cleaned")
            self.map.explain("")
        else:
            self.map.explain("This band was not measured in this span. The Features page says why.")

    def _focus_on(self, name: str) -> None:
        for ref, _ in self._document.recording.channels("eeg"):
            if ref.label == name:
                self._document.set_focus(ref)
                return


class FeaturesPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._measured = Measured()
        self.search = QLineEdit(placeholderText="Find, such as “gsr” or “Fz alpha”")
        self.search.setClearButtonEnabled(True)
        self.table = RowTable(
            Column("Feature"), Column("Value", 74, numeric=True), Column("Unit", 60)
        )
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._remark, self._detail = (
            label(role="warning", wrap=True),
            label(role="muted", wrap=True),
        )
        parts = self.search, self._remark, (self.table, 1), self._detail
        self.view = _OrReason(panel(column(*parts, spacing=6)))
        self.setLayout(column(self.view))
        self.search.textChanged.connect(self._fill)
        self.table.chosen.connect(self._describe)

    def show_measured(self, measured: Measured) -> None:
        self._measured = measured
        self._remark.setText(measured.remark)
        self._remark.setVisible(bool(measured.remark))
        self._fill()
        self.view.explain("")

    def _fill(self) -> None:
        words = self.search.text().casefold().split()
        rows = [r for r in self._measured.rows if all(w in r.item.casefold() for w in words)]
        # EEG has a thousand features, which would bury the other signals' few.
        rows.sort(key=lambda shown: shown.item.startswith(("eeg.", "cross.")))
        self.table.set_rows(rows)
        missing = sum(shown.faded for shown in rows)
        self._detail.setText(f"{len(rows):,} features, {missing:,} missing. Click one for details.")

    def _describe(self, name: str) -> None:
        self._detail.setText(next(shown.tip for shown in self.table.rows if shown.item == name))
