"""How soon the window and the commands are ready."""

import statistics
import subprocess
import sys
import time

from affectscope.engine.parallel import own_command
from tests.benchmarks.measure import Figure, longest_freeze_s, seconds

# Each script prints a line from its running event loop, once its window has been painted.
READY = """
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
def ready():
    (window,) = (w for w in QApplication.topLevelWidgets() if w.isVisible())
    window.repaint()
    print("ready", flush=True)
    window.close()
event_loop = QApplication.exec
QApplication.exec = staticmethod(lambda: QTimer.singleShot(0, ready) or event_loop())
"""
BARE = """
import pyqtgraph
application = QApplication([])
window = pyqtgraph.PlotWidget()
window.resize(1366, 768)
window.show()
application.exec()
"""
OURS = """
from affectscope.engine.cli.main import main
main()
"""


def until_ready_s(script):
    started = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", READY + script], **pipes) as process:
        assert process.stdout.readline().strip() == b"ready"
        return time.perf_counter() - started


def window_actions():
    from affectscope.gui.main import MainWindow, create_application

    create_application()
    window = MainWindow()
    window.show()

    def settled(after_s=1.5):
        due = time.perf_counter() + after_s
        return lambda: time.perf_counter() > due and not window.tasks.busy

    longest_freeze_s(lambda: None, settled(3))
    for task, action in {
        "First switch to Review": lambda: window.show_workspace("Review"),
        "First switch to Study": lambda: window.show_workspace("Study"),
        "Change the theme": lambda: window.set_theme("dark"),
        "Open the processor settings": window.menus.edit_processing,
    }.items():
        held_s = longest_freeze_s(action, settled())
        yield Figure(f"{task}, longest hold", "window", held_s, target="under 100 ms")
    window.close()


def run(scratch):
    ours, bare = zip(*((until_ready_s(OURS), until_ready_s(BARE)) for _ in range(10)), strict=True)
    yield Figure(
        "Start until the Bench is usable",
        "window",
        statistics.median(ours[1:]),
        peer=statistics.median(bare[1:]),
        peer_name="a bare pyqtgraph window",
        target="0.5 or more",
    )
    help_s = seconds(lambda: subprocess.run(own_command("--help"), capture_output=True, check=True))
    yield Figure("`--help`", "command", help_s, target="under 0.3 s")
    yield from window_actions()
