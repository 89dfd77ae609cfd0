"""Works the Review workspace as a user does: with the mouse and the keys."""

from dataclasses import replace
from functools import cache

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QKeySequence, QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

from affectscope.engine.recording import Estimate
from affectscope.engine.sessions.hdf5 import write_session
from affectscope.engine.simulation.participant import simulate_session
from affectscope.gui.context import Context
from affectscope.gui.review.workspace import ReviewWorkspace

LEFT = Qt.MouseButton.LeftButton


@cache
def simulation():
    return simulate_session(trials=4, trial_s=20.0, baseline_s=20.0)


def write_simulated(path):
    estimates = tuple(Estimate(float(t), "m", {"HVHA": 0.7, "LVLA": 0.3}) for t in range(4, 40))
    metadata = {"models": {"m": "m scored 0.61"}}
    write_session(replace(simulation().recording, estimates=estimates, metadata=metadata), path)
    return path


class Driver:
    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.review = ReviewWorkspace(Context())
        qtbot.addWidget(self.review, before_close_func=ReviewWorkspace.shut_down)
        self.review.resize(1366, 730)
        self.review.show()
        self.document, self.viewer = self.review.document, self.review.viewer
        self.canvas = self.viewer.canvas

    def open(self, path, **options):
        self.review.open_path(path, **options)
        return self.settle()

    def settle(self):
        self.qtbot.waitUntil(lambda: not self.review.busy, timeout=120_000)
        self.review.grab()
        return self

    def ref(self, signal):
        return next(self.document.recording.channels(signal))[0]

    def point(self, time_s, signal):
        ref = self.ref(signal)
        _, top, height = next(p for p in self.canvas.placed_lanes() if p.lane.channel == ref)
        return QPoint(round(self.canvas.axis().x(time_s)), round(top + height / 2))

    def click(self, time_s, signal="ecg"):
        self.qtbot.mouseClick(self.canvas.viewport(), LEFT, pos=self.point(time_s, signal))

    def drag(self, from_s, to_s, signal="ecg", held=Qt.KeyboardModifier.NoModifier):
        viewport, end = self.canvas.viewport(), self.point(to_s, signal)
        self.qtbot.mousePress(viewport, LEFT, held, self.point(from_s, signal))
        self.move(end, LEFT, held)
        self.qtbot.mouseRelease(viewport, LEFT, held, end)

    def move(self, point, buttons=Qt.MouseButton.NoButton, held=Qt.KeyboardModifier.NoModifier):
        moved = QMouseEvent(QEvent.Type.MouseMove, point, point, Qt.NoButton, buttons, held)
        QApplication.sendEvent(self.canvas.viewport(), moved)

    def press(self, *keys):
        self.review.activateWindow()
        self.canvas.setFocus()
        self.qtbot.waitUntil(self.canvas.hasFocus, timeout=60_000)
        for key in keys:
            QTest.keySequence(self.canvas, QKeySequence(key))

    def dialog(self):
        def shown():
            return [each for each in self.review.findChildren(QDialog) if each.isVisible()]

        self.qtbot.waitUntil(lambda: bool(shown()), timeout=120_000)
        return shown()[-1]

    def annotate(self, text):
        self.press("A")
        dialog = self.dialog()
        self.qtbot.keyClicks(dialog.text, text)
        self.qtbot.keyClick(dialog.text, Qt.Key.Key_Return)

    def features(self):
        inspector = self.review.inspector
        inspector.tabs.setCurrentIndex(1)
        self.settle()
        return {row.item: row.key(1)[0] for row in inspector.features.table.rows if not row.faded}

    def beats_s(self):
        return self.settle().canvas.events[self.ref("ecg")]["beat"]
