"""An unexpected error goes to a log file and a dialog, and the program carries on."""

import faulthandler
import logging
import sys
import threading
import traceback
from logging.handlers import RotatingFileHandler
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication

from affectscope.engine.errors import InputError
from affectscope.engine.home import log_path
from affectscope.gui.widgets.parts import show_problem


class FaultReporter(QObject):
    """Takes errors from any thread. One that a timer repeats is reported once."""

    _raised = Signal(str, str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._seen: set[str] = set()
        self._file = RotatingFileHandler(
            log_path("window"), maxBytes=1_000_000, backupCount=2, encoding="utf-8", delay=True
        )
        self._file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        self._raised.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def report(
        self, kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if isinstance(error, InputError):
            self._raised.emit(str(error), "")
            return
        place = "".join(traceback.format_tb(trace))
        if place in self._seen:
            return
        self._seen.add(place)
        details = "".join(traceback.format_exception(kind, error, trace))
        self._file.handle(logging.makeLogRecord({"msg": details}))
        sys.stderr.write(details)
        self._raised.emit(
            f"Something went wrong: {kind.__name__}: {error}\n\n"
            f"A recording in progress is not affected. The details are in {log_path('window')}",
            details,
        )

    def _show(self, message: str, details: str) -> None:
        # The active window may be the participant's, who must not see this.
        windows = [w for w in QApplication.topLevelWidgets() if w.inherits("QMainWindow")]
        self._box = show_problem(windows[0] if windows else None, message, details)


def report_faults(application: QApplication) -> None:
    reporter = FaultReporter(application)
    sys.excepthook = reporter.report
    threading.excepthook = lambda fault: reporter.report(
        fault.exc_type, fault.exc_value, fault.exc_traceback
    )
    faulthandler.enable(log_path("crashes").open("a"))
