"""Long work in a thread, with progress and a way to cancel, while the window stays alive."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, TypeVar

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from affectscope.engine.errors import CancelledError, InputError
from affectscope.engine.progress import Progress
from affectscope.gui.widgets.parts import button, label, row, show_problem

Result = TypeVar("Result")

_POLL_MS = 10
_SHOW_AFTER_POLLS = 25


@dataclass
class _Job:
    """Holds no Qt object, so that its thread may outlive the widget that started it."""

    step: tuple[int, int, str]
    cancelled: bool = False
    outcome: SimpleQueue[tuple[Any, Exception | None]] = field(default_factory=SimpleQueue)

    def report(self, done: int, total: int, activity: str) -> None:
        if self.cancelled:
            raise CancelledError
        self.step = (done, total, activity)

    def run(self, work: Callable[[Progress], Any]) -> None:
        try:
            self.outcome.put((work(self.report), None))
        except Exception as error:
            self.outcome.put((None, error))


class TaskBar(QWidget):
    """Runs one job at a time: a new one cancels the last, whose result is dropped.

    The bar appears only once a job has taken a moment. With `silent`, it never does.
    """

    busy_changed = Signal(bool)

    def __init__(self, parent: QWidget | None = None, *, silent: bool = False) -> None:
        super().__init__(parent)
        self._silent = silent
        self._job: _Job | None = None
        self._polls = 0
        self._activity = label(role="muted")
        self._bar = QProgressBar(textVisible=False)
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)
        self.setLayout(row(self._activity, (self._bar, 1), button("Cancel", self.cancel)))
        self.hide()

    @property
    def busy(self) -> bool:
        return self._job is not None

    def start(
        self,
        activity: str,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object],
        refused: Callable[[Exception], object] | None = None,
    ) -> None:
        """`work` runs in a thread and touches no widget; `done` and `refused` run in the window's.

        `refused` gets an InputError or OSError, which by default is shown in a message box.
        """
        if self._job is not None:
            self._job.cancelled = True
        self._done, self._refused = done, refused
        self._job, self._polls = _Job((0, 0, activity)), 0
        threading.Thread(target=self._job.run, args=(work,), daemon=True).start()
        self._timer.start()
        self.busy_changed.emit(True)

    def cancel(self) -> None:
        if self._job is not None:
            self._job.cancelled = True
        self._job = None
        self._timer.stop()
        self.hide()
        self.busy_changed.emit(False)

    def _poll(self) -> None:
        if self._job is None:
            return
        if self._job.outcome.empty():
            self._polls += 1
            if self._polls >= _SHOW_AFTER_POLLS and not self._silent:
                done, total, activity = self._job.step
                self._activity.setText(activity)
                self._bar.setRange(0, total if done else 0)
                self._bar.setValue(done)
                self.show()
            return
        result, error = self._job.outcome.get()
        self.cancel()
        if error is None:
            self._done(result)
        elif isinstance(error, InputError | OSError):
            if self._refused is None:
                show_problem(self.window(), str(error))
            else:
                self._refused(error)
        elif not isinstance(error, CancelledError):
            raise error
