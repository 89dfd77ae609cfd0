"""The page to read before the participant leaves."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QProgressBar, QScrollArea, QWidget

from affectscope.engine.progress import Progress
from affectscope.engine.protocol.study import study_of_session
from affectscope.engine.protocol.summary import ENOUGH_USABLE, Finding, findings, usable_shares
from affectscope.engine.recording.channel import signal_title
from affectscope.gui.widgets.parts import button, column, empty_view, label, panel, row
from affectscope.gui.widgets.tasks import TaskBar
from affectscope.gui.widgets.traces_axis import clock_text


class SummaryPage(QWidget):
    review_wanted = Signal(object)
    next_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.path: Path | None = None
        self.findings: list[Finding] = []
        self.usable: Mapping[str, float] | None = None
        self._about = ""
        self._tasks = TaskBar(self)
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.viewport().setAutoFillBackground(False)
        self.setLayout(column(self._scroll, self._tasks, margin=6))
        advice = "When you stop a recording, its trials, ratings, gaps and quality appear here."
        self._set_body(empty_view("No session yet", advice))

    def show_session(self, path: Path, losses: tuple[str, ...] = ()) -> None:
        """Reads the saved file, so the page describes what is really on the disk."""

        def look(progress: Progress) -> tuple[str, list[Finding]]:
            from affectscope.engine.sessions.hdf5 import read_session

            session = read_session(path)
            kind = f"{session.purpose}{', simulated' if session.simulated else ''}"
            about = f"{session.participant} · {kind} · {clock_text(session.duration_s, 0)}\n{path}"
            return about, [*(Finding("Lost", loss, False) for loss in losses), *findings(session)]

        def judge(progress: Progress) -> dict[str, float]:
            from affectscope.engine.features.settings import saved_settings
            from affectscope.engine.sessions.hdf5 import read_session

            session = read_session(path)
            study = study_of_session(session.metadata)
            return usable_shares(
                session, study.processing() if study else saved_settings(), progress
            )

        def looked(seen: tuple[str, list[Finding]]) -> None:
            self.path, (self._about, self.findings) = path, seen
            self._show(None)
            self._tasks.start("Checking the signals", judge, self._show)

        self._tasks.start("Reading the session", look, looked)

    def shut_down(self) -> None:
        self._tasks.cancel()

    def _show(self, usable: Mapping[str, float] | None) -> None:
        self.usable = usable
        faults = sum(not finding.fine for finding in self.findings)
        faults += sum(share < ENOUGH_USABLE for share in (usable or {}).values())
        if faults:
            headline = f"Saved. {faults} {'thing needs' if faults == 1 else 'things need'} a look."
        else:
            headline = "Saved." if usable is None else "Saved and complete."
        review = button("Open in Review", lambda: self.review_wanted.emit(self.path))
        top = row(
            label(headline, "title"),
            None,
            review,
            button("Next participant", self.next_wanted.emit, "primary"),
        )
        about = label(self._about, "muted", wrap=True)
        about.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        heading = label("USABLE SHARE OF EACH SIGNAL" if usable else "", "heading")
        parts = (top, about, self._findings_grid(), heading, _shares_grid(usable or {}), None)
        self._set_body(panel(column(*parts, margin=6, spacing=14)))

    def _findings_grid(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setColumnStretch(2, 1)
        grid.setColumnMinimumWidth(1, 130)
        for place, finding in enumerate(self.findings):
            _add_verdict(grid, place, finding.topic, fine=finding.fine)
            grid.addWidget(label(finding.text, wrap=True), place, 2)
        return grid

    def _set_body(self, body: QWidget) -> None:
        self._scroll.setWidget(body)
        body.setAutoFillBackground(False)


def _shares_grid(usable: Mapping[str, float]) -> QGridLayout:
    grid = QGridLayout()
    grid.setColumnStretch(2, 1)
    grid.setColumnMinimumWidth(1, 130)
    for place, (signal, share) in enumerate(usable.items()):
        _add_verdict(grid, place, signal_title(signal), fine=share >= ENOUGH_USABLE)
        grid.addWidget(QProgressBar(textVisible=False, value=round(100 * share)), place, 2)
        grid.addWidget(label(f"{share:.0%}"), place, 3, Qt.AlignmentFlag.AlignRight)
    return grid


def _add_verdict(grid: QGridLayout, place: int, topic: str, *, fine: bool) -> None:
    grid.setColumnMinimumWidth(0, 16)
    grid.setVerticalSpacing(8)
    top = Qt.AlignmentFlag.AlignTop
    grid.addWidget(label("✓" if fine else "!", "good" if fine else "warning"), place, 0, top)
    grid.addWidget(label(topic, "" if fine else "warning"), place, 1, top)
