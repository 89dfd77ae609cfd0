"""The export dialog's three pages. Each turns its entries into work for a thread."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from affectscope.engine.exporters.options import (
    BidsNames,
    ExportOptions,
    ExportResult,
    Format,
    TableOptions,
)
from affectscope.engine.progress import Progress
from affectscope.engine.recording import RatingRule, Recording
from affectscope.gui.widgets.parts import button, label, panel, row

Work = Callable[[Progress], ExportResult]

_FORMATS = {
    Format.EDF: ("EDF+", "Opens nearly anywhere. Each signal keeps its rate, in 16 bits."),
    Format.BDF: ("BDF+", "As EDF+, in 24 bits: for signals with large offsets or spikes."),
    Format.FIF: ("MNE FIF", "For MNE-Python, with types and units. All signals share one rate."),
    Format.BIDS: ("BIDS data set", "For sharing. Choose an existing data set to add to it."),
    Format.CSV: ("CSV", "Every sample at its own time, with files of events and channels."),
    Format.H5: ("Affectscope HDF5", "Holds everything, with your edits. MATLAB and R open it."),
}


@dataclass(frozen=True)
class Request:
    source: Recording | Sequence[Path]
    out: Path
    rule: RatingRule
    anonymize: bool
    overwrite: bool


class ExportPage(QWidget):
    changed = Signal()
    title = ""

    def __init__(self) -> None:
        super().__init__()
        self.form = QFormLayout(self)
        self.form.setContentsMargins(0, 12, 0, 4)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    @property
    def ending(self) -> str:
        """What follows the recording's name in the name of the export."""
        raise NotImplementedError

    @property
    def suffix(self) -> str:
        """Empty where the export is a folder."""
        return Path(f"x{self.ending}").suffix

    def work(self, request: Request) -> Work:
        raise NotImplementedError

    def _choice(self, title: str, choices: Mapping[str, str]) -> QComboBox:
        box = QComboBox()
        for value, text in choices.items():
            box.addItem(text, value)
        box.currentIndexChanged.connect(lambda: self.changed.emit())
        self.form.addRow(title, box)
        return box


class SignalsPage(ExportPage):
    title = "Signals"

    def __init__(
        self, source: Recording | Sequence[Path], span: tuple[float, float] | None
    ) -> None:
        super().__init__()
        self._many = not isinstance(source, Recording)
        self.format = self._choice("Format", {str(k): name for k, (name, _) in _FORMATS.items()})
        self._advice = label(role="muted", wrap=True)
        self.form.addRow("", self._advice)
        parts = {"whole": "Everything", "span": "A span of time"}
        has_trials = not isinstance(source, Recording) or source.trials
        self.part = self._choice(
            "Part", parts | ({"trials": "Each trial apart"} if has_trials else {})
        )
        end_s = source.duration_s if isinstance(source, Recording) else 60.0
        self.start, self.stop = (_seconds(value) for value in span or (0, end_s))
        self._span_row = panel(row(self.start, label("to"), self.stop, None))
        self.form.addRow("From", self._span_row)
        self.subject = QLineEdit(placeholderText="from the participant")
        self.session, self.task = QLineEdit(placeholderText="none"), QLineEdit(BidsNames.task)
        self.run = QSpinBox(minimum=1, maximum=9999)
        names = label("Session"), self.session, label("Task"), self.task, label("Run"), self.run
        self._bids_row = panel(row((self.subject, 1), *names))
        for short in (self.session, self.task):
            short.setMaximumWidth(90)
        self.form.addRow("Subject", self._bids_row)
        self.part.setCurrentIndex(1 if span else 0)
        self.changed.connect(self._show_rows)
        self._show_rows()

    @property
    def ending(self) -> str:
        chosen = Format(self.format.currentData())
        if self.part.currentData() == "trials" and chosen != Format.BIDS:
            return f"-trials-{chosen}"
        if self._many or chosen == Format.BIDS:
            return f"-{chosen}"
        return "_raw.fif" if chosen == Format.FIF else f".{chosen}"

    def work(self, request: Request) -> Work:
        part = self.part.currentData()
        texts = (entry.text().strip() for entry in (self.subject, self.session, self.task))
        subject, session, task = texts
        options = ExportOptions(
            Format(self.format.currentData()),
            start_s=self.start.value() if part == "span" else None,
            stop_s=self.stop.value() if part == "span" else None,
            by_trial=part == "trials",
            anonymize=request.anonymize,
            overwrite=request.overwrite,
            rule=request.rule,
            bids=BidsNames(subject, session, task, self.run.value()),
        )

        def run(progress: Progress) -> ExportResult:
            from affectscope.engine.exporters.signals import export, export_files

            if isinstance(request.source, Recording):
                return export(request.source, request.out, options, progress=progress)
            return export_files(request.source, request.out, options, progress=progress)

        return run

    def _show_rows(self) -> None:
        chosen = Format(self.format.currentData())
        self._advice.setText(_FORMATS[chosen][1])
        self.form.setRowVisible(self._span_row, self.part.currentData() == "span")
        self.form.setRowVisible(self._bids_row, chosen == Format.BIDS)


class TablePage(ExportPage):
    title = "Table for statistics"

    def __init__(self) -> None:
        super().__init__()
        self.format = self._choice(
            "Format", {".csv": "CSV", ".xlsx": "Excel", ".parquet": "Parquet"}
        )
        shapes = {
            "wide": "Wide: a row for each trial",
            "long": "Long: a row for each trial and feature",
        }
        self.shape = self._choice("Shape", shapes)
        values = {"corrected": "Less their baseline", "raw": "Raw", "all": "Both, and the baseline"}
        self.values = self._choice("Values", values)
        self.features = QLineEdit(placeholderText="all, or patterns such as gsr.* cardiac.rate")
        self.form.addRow("Features", self.features)
        self.participants = QLineEdit(
            placeholderText="optional: a sheet with a row for each person"
        )
        self.form.addRow(
            "Participants", row((self.participants, 1), button("Choose…", self._choose))
        )

    @property
    def ending(self) -> str:
        return f"-table{self.format.currentData()}"

    def work(self, request: Request) -> Work:
        sheet = self.participants.text().strip()
        options = TableOptions(
            long=self.shape.currentData() == "long",
            values=self.values.currentData(),
            features=tuple(self.features.text().replace(",", " ").split()),
            participants=Path(sheet).expanduser() if sheet else None,
            rule=request.rule,
            anonymize=request.anonymize,
            overwrite=request.overwrite,
        )

        def run(progress: Progress) -> ExportResult:
            from affectscope.engine.exporters.statistics import export_table

            return export_table(request.source, request.out, options, progress=progress)

        return run

    def _choose(self) -> None:
        chooser = QFileDialog(
            self, "Participants", filter="Tables (*.csv *.tsv *.xlsx *.xls *.ods)"
        )
        chooser.fileSelected.connect(self.participants.setText)
        chooser.open()


class ReportPage(ExportPage):
    title = "Session report"

    def __init__(self, source: Recording | Sequence[Path]) -> None:
        super().__init__()
        self._many = not isinstance(source, Recording)
        about = (
            "One HTML file for each session, which needs nothing else: the signals, their quality, "
            "the trials, estimates and notes, and a methods paragraph from the settings in use."
        )
        self.form.addRow(label(about, "muted", wrap=True))

    @property
    def ending(self) -> str:
        return "-reports" if self._many else "-report.html"

    def work(self, request: Request) -> Work:
        def run(progress: Progress) -> ExportResult:
            from affectscope.engine.analysis import session_report as report

            options = report.ReportOptions(None, request.rule, request.anonymize, request.overwrite)
            if not isinstance(request.source, Recording):
                return report.write_session_reports(
                    request.source, request.out, options, progress=progress
                )
            report.write_session_report(request.source, request.out, options, progress=progress)
            return ExportResult((request.out,))

        return run


def _seconds(value: float) -> QDoubleSpinBox:
    box = QDoubleSpinBox(decimals=3, maximum=1e7, suffix=" s")
    box.setValue(value)
    return box
