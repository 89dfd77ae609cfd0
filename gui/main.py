"""Starts the window."""

import sys
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from affectscope.engine.errors import InputError
from affectscope.gui.display import has_display
from affectscope.gui.faults import report_faults
from affectscope.gui.window import MainWindow

if TYPE_CHECKING:
    from affectscope.engine.readers import ReadOptions


def create_application() -> QApplication:
    """The running application, or a new one with Affectscope's name, icon and fault reports."""
    running = QApplication.instance()
    if isinstance(running, QApplication):
        return running
    # Painting gives up the GIL at each NumPy call, and by default waits 5 ms to get it back.
    sys.setswitchinterval(0.0005)
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Affectscope")
    application.setDesktopFileName("affectscope")
    application.setWindowIcon(QIcon(str(files("affectscope.resources") / "icon.svg")))
    report_faults(application)
    return application


def open_window(path: Path | None = None, options: "ReadOptions | None" = None) -> int:
    """Run the window until it closes: at the Bench, or with `path` in Review."""
    if not has_display():
        raise InputError("There is no display for the window. `affectscope --help` lists commands.")
    application = create_application()
    window = MainWindow()
    if path is not None:
        window.open_in_review(path, options)
    window.show()
    return application.exec()
