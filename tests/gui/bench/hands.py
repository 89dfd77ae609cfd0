"""An operator's and a participant's hands on the real window."""

import time

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from affectscope.engine.acquisition.status import Phase
from affectscope.engine.protocol import runner
from affectscope.gui.window import MainWindow

LEFT = Qt.MouseButton.LeftButton


def until(condition, timeout_s=120):
    give_up = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        QApplication.processEvents()
        time.sleep(0.003)
    return result


def click(button):
    until(lambda: button.isVisible() and button.isEnabled())
    QTest.mouseClick(button, LEFT)


class Hands:
    def __init__(self):
        self.window = MainWindow()
        self.window.resize(1366, 768)
        self.window.show()
        self.is_here = True
        self.bench, self.desk = self.window.bench, self.window.bench.desk

    def leave(self):
        """Go without saving, as a power cut would."""
        self.is_here = False
        self.desk.session.abandon()
        self.bench.shut_down()
        self.window.hide()
        self.window.deleteLater()

    def open_study(self, path):
        self.bench.set_up.open_study(path)
        until(lambda: self.desk.study.path == path.resolve())

    def row(self, name):
        return next((row for row in self.bench.streams.rows if row.name == name), None)

    def tick(self, name):
        row = until(lambda: self.row(name))
        place = self.bench.streams.rows.index(row)
        view = self.bench.streams.list
        box = view.visualItemRect(view.item(place))
        QTest.mouseClick(view.viewport(), LEFT, pos=QPoint(box.left() + 10, box.center().y()))
        until(lambda: name in [stream.name for stream in self.desk.status.streams])

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        if QApplication.activeWindow() is None:
            self.window.activateWindow()
        window = until(QApplication.activeWindow)
        QTest.keyClick(window.focusWidget() or window, key, modifier)

    def question(self):
        return next((box for box in self.bench.findChildren(QMessageBox) if box.isVisible()), None)

    def answer(self, text):
        box = until(self.question)
        asked = box.text()
        click(next(button for button in box.buttons() if button.text() == text))
        return asked

    def record(self):
        """Gives the doubts that had to be overruled."""
        click(self.bench.bar.record)
        asked = self.answer("Record") if self.question() else ""
        until(lambda: self.desk.is_recording)
        return asked

    def stop(self):
        click(self.bench.bar.record)
        self.answer("Stop and save")
        until(lambda: self.desk.status.phase is Phase.SAVED)
        return self.desk.status.path

    def start_trials(self):
        until(self.desk.session.now_s)
        click(self.bench.trials.start)
        self.reach(runner.Phase.INSTRUCTIONS)
        self.press(Qt.Key.Key_Space)

    def reach(self, *phases):
        running = self.bench.running
        return until(lambda: running.runner and running.runner.phase in phases and running.runner)

    def rate(self, value, *, by_mouse=False):
        self.reach(runner.Phase.RATING)
        scale = self.bench.running.participant_window.scale
        until(lambda: scale.accepting)
        if by_mouse:
            QTest.mouseClick(scale, LEFT, pos=scale.cell(value).center().toPoint())
        else:
            self.press(str(value))
