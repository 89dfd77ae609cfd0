"""Exports the signals, the table for statistics or the session report."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QPlainTextEdit,
    QTabWidget,
    QWidget,
)

from affectscope.engine.exporters.options import ExportResult, Format
from affectscope.engine.outputs import safe_file_name
from affectscope.engine.recording import Recording
from affectscope.gui.context import Context
from affectscope.gui.review.export_pages import (
    ExportPage,
    ReportPage,
    Request,
    SignalsPage,
    TablePage,
)
from affectscope.gui.theme import set_role
from affectscope.gui.widgets.parts import button, column, label, row
from affectscope.gui.widgets.tasks import TaskBar

_SUFFIXES = {*(f".{format}" for format in Format), ".xlsx", ".parquet", ".html"}


class ExportDialog(QDialog):
    """For an open recording, or for files and folders. It stays open to say what was written."""

    exported = Signal(object)

    def __init__(
        self,
        source: Recording | Sequence[Path],
        context: Context,
        span: tuple[float, float] | None = None,
        parent: QWidget | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self._source, self._context = source, context
        self._written: Path | None = None
        self._named_by_user = False
        self.signals, self.table = SignalsPage(source, span), TablePage()
        self.report = ReportPage(source)
        self.tabs = QTabWidget()
        for page in (self.signals, self.table, self.report):
            self.tabs.addTab(page, page.title)
            page.changed.connect(self._suggest_target)
        self.tabs.currentChanged.connect(self._suggest_target)
        self.anonymize = QCheckBox(
            "Anonymize: remove dates, hosts, serial numbers, paths and notes"
        )
        self.anonymize.toggled.connect(self._suggest_target)
        self.overwrite = QCheckBox("Replace existing files")
        self.target = QLineEdit()
        self.target.setAccessibleName("Export to")
        self.target.textEdited.connect(lambda: setattr(self, "_named_by_user", True))
        self.verdict = label(wrap=True)
        self.details = QPlainTextEdit(readOnly=True)
        self.tasks = TaskBar()
        self.export_button = button("Export", self.export, "primary")
        self.show_button = button("Show in folder", self._show_folder)
        self.tasks.busy_changed.connect(self.export_button.setDisabled)
        self.tasks.busy_changed.connect(lambda busy: self._say("Exporting…" * busy, "muted"))
        self._lay_out()
        self._suggest_target()
        self._say("", "")

    def export(self) -> None:
        if not (text := self.target.text().strip()):
            self._say("Choose where to export to.", "danger")
            return
        out = self._home() / Path(text).expanduser()
        flags = self.anonymize.isChecked(), self.overwrite.isChecked()
        work = self._page().work(Request(self._source, out, self._context.rating_rule, *flags))
        self.tasks.start("Exporting", work, self._finished, self._refused)

    def done(self, result: int) -> None:
        self.tasks.cancel()
        super().done(result)

    def _lay_out(self) -> None:
        self._target_title = label()
        close, browse = button("Close", self.reject), button("Browse…", self._browse)
        self.setLayout(
            column(
                self.tabs,
                row(self._target_title, (self.target, 1), browse),
                self.anonymize,
                self.overwrite,
                self.verdict,
                (self.details, 1),
                self.tasks,
                row(self.show_button, None, close, self.export_button),
                margin=14,
            )
        )
        self.export_button.setDefault(True)
        self.setMinimumWidth(640)

    def _page(self) -> ExportPage:
        return (self.signals, self.table, self.report)[self.tabs.currentIndex()]

    def _origin(self) -> Path | None:
        return self._source.path if isinstance(self._source, Recording) else self._source[0]

    def _home(self) -> Path:
        """Not among the recordings, where an export would be taken for one more of them."""
        if (origin := self._origin()) is None:
            return Path.home()
        data = origin.absolute() if origin.is_dir() else origin.absolute().parent
        crowded = data in (Path.home(), data.parent) or data.parent == Path.home().parent
        return data / "exports" if crowded else data.with_name(f"{data.name}-exports")

    def _suggest_target(self) -> None:
        page = self._page()
        self._target_title.setText("To the file" if page.suffix else "To the folder")
        if not self._named_by_user:
            self.target.setText(str(self._home() / (self._stem() + page.ending)))
        elif (typed := Path(self.target.text())).name:
            name = typed.stem if typed.suffix.lower() in _SUFFIXES else typed.name
            self.target.setText(str(typed.with_name(name + page.suffix)))

    def _stem(self) -> str:
        from affectscope.engine.exporters.batch import file_stem

        if isinstance(source := self._source, Recording):
            return file_stem(source.path, source.participant, anonymize=self.anonymize.isChecked())
        return "study" if self.anonymize.isChecked() else safe_file_name(source[0].stem)

    def _browse(self) -> None:
        chooser = QFileDialog(self, "Export to", self.target.text())
        if not self._page().suffix:
            chooser.setFileMode(QFileDialog.FileMode.Directory)
        else:
            chooser.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            chooser.setDefaultSuffix(self._page().suffix)
            chooser.setOption(QFileDialog.Option.DontConfirmOverwrite)
        chooser.fileSelected.connect(self.set_target)
        chooser.open()

    def set_target(self, path: str | Path) -> None:
        self._named_by_user = True
        self.target.setText(str(path))

    def _finished(self, result: ExportResult) -> None:
        self._written = result.paths[0].parent
        count = len(result.paths)
        written = f"Wrote {result.paths[0].name if count == 1 else f'{count} files'}."
        failed = f" Not exported: {len(result.failures)}." if result.failures else ""
        lines = [*result.failures, *result.skipped, *result.changes]
        self._say(written + failed, "warning" if failed else "good", lines)
        self._context.status.emit(written)
        self.exported.emit(result)

    def _refused(self, error: Exception) -> None:
        self._say(str(error).replace("pass --overwrite", "tick “Replace existing files”"), "danger")

    def _say(self, text: str, role: str, lines: Sequence[str] = ()) -> None:
        self.verdict.setText(text)
        set_role(self.verdict, role)
        self.verdict.setVisible(bool(text))
        self.details.setPlainText("\n".join(f"• {line}" for line in lines))
        self.details.setVisible(bool(lines))
        self.show_button.setVisible(self._written is not None)

    def _show_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._written)))
