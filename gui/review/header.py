"""The line above the views: what is open, what reading noticed, and what can be done with it."""

import textwrap
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QMenu, QPushButton, QWidget

from affectscope.engine.plurals import counted
from affectscope.engine.recording import Purpose, Recording
from affectscope.gui.review.line import Line
from affectscope.gui.widgets.parts import button, column, label, plain_tip, row, show_problem
from affectscope.gui.widgets.tasks import TaskBar
from affectscope.gui.widgets.traces_axis import clock_text

_LONGEST_NOTICE = 600
_MOST_NOTICES = 8


class Header(QWidget):
    channels_requested = Signal()
    trials_requested = Signal()
    export_requested = Signal()
    model_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.notices: list[str] = []
        self.title, self.details = label(role="title"), Line("muted")
        self.badge, self.notice = label(role="warning"), Line("warning")
        self.title.setMaximumWidth(360)
        self.notice.setStyleSheet("font-weight: 400")
        self.more = button("", self._show_notices)
        self._models, self._listing = QMenu(self), TaskBar(self, silent=True)
        self._models.aboutToShow.connect(self._list_models)
        self.estimate = QPushButton("Estimate")
        self.estimate.setMenu(self._models)
        buttons = (
            button("Channels…", self.channels_requested.emit),
            button("Trials…", self.trials_requested.emit),
            self.estimate,
            button("Export…", self.export_requested.emit),
        )
        tips = (
            "Say what each channel holds, and in which unit",
            "Build trials from markers, and join a ratings sheet",
            "Run a model over this recording",
            "Write the signals, a table or a report",
        )
        for each, tip in zip(buttons, tips, strict=True):
            each.setToolTip(tip)
        first = row(self.title, self.badge, (self.details, 1), self.more, *buttons, spacing=10)
        self.setLayout(column(first, self.notice, spacing=2))

    def show_recording(self, recording: Recording, notices: list[str]) -> None:
        path, channels = recording.path or Path(), sum(1 for _ in recording.channels())
        self.title.setText(recording.participant or path.name)
        self.details.setToolTip(plain_tip(str(path)))
        gaps = sum(len(stream.gaps) for stream in recording.regular_streams)
        details = (
            path.name,
            recording.format,
            clock_text(recording.duration_s),
            counted(channels, "channel"),
            counted(gaps, "gap") if gaps else "",
        )
        self.details.setText("  ·  ".join(filter(None, details)))
        badges = ["Simulated"] * recording.simulated
        badges += [recording.purpose.capitalize()] * (recording.purpose is not Purpose.REAL)
        self.badge.setText(", ".join(badges))
        self.badge.setVisible(bool(badges))
        self.notices = notices
        self.notice.setText("  ".join(notices[:_MOST_NOTICES])[:_LONGEST_NOTICE])
        self.more.setText(counted(len(notices), "notice"))
        self.notice.setVisible(bool(notices))
        self.more.setVisible(bool(notices))

    def _show_notices(self) -> None:
        brief = [textwrap.shorten(notice, _LONGEST_NOTICE) for notice in self.notices]
        shown, whole = "\n\n".join(brief[:_MOST_NOTICES]), "\n\n".join(self.notices)
        show_problem(self.window(), shown, "" if shown == whole else whole)

    def _list_models(self) -> None:
        if self._models.isEmpty():
            self._fill_models([])
        self._listing.start("", _library, self._fill_models)

    def _fill_models(self, models: list[tuple[str, Path]]) -> None:
        self._models.clear()
        for name, path in models:
            self._models.addAction(name.replace("&", "&&"), partial(self.model_chosen.emit, path))
        self._models.addSeparator()
        self._models.addAction("Model file…", self._choose_model)

    def _choose_model(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Choose a model")
        if path:
            self.model_chosen.emit(Path(path))


def _library(_: object) -> list[tuple[str, Path]]:
    from affectscope.engine.learning.library import list_models

    return [(entry.name, entry.path) for entry in list_models()]
