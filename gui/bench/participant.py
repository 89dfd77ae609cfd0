"""The participant's screen. It knows the trial runner alone, so it cannot show an estimate."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QLineF, QRect, Qt, QTimer, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QGuiApplication,
    QImage,
    QImageReader,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QScreen,
    QShortcut,
)
from PySide6.QtWidgets import QStackedLayout, QWidget

from affectscope.engine.protocol.runner import Phase, TrialRunner
from affectscope.engine.protocol.study import Medium, Stimulus
from affectscope.gui.bench.rating_scale import FAINT, INK, PAPER, RatingScale

if TYPE_CHECKING:
    from affectscope.gui.bench.media import MediaPlayer

_TICK_MS = 5
_GO_ON = "Click or press the space bar to go on."
_MESSAGES = {
    Phase.BREAK: ("Time for a short break.", _GO_ON),
    Phase.PAUSED: ("One moment, please.", ""),
    Phase.DONE: ("That was the last one. Thank you.", "Please stay seated."),
}


class _Slide(QWidget):
    """Text, a picture or a fixation cross."""

    clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.present()

    def present(
        self, text: str = "", hint: str = "", *, cross: bool = False, picture: QImage | None = None
    ) -> None:
        self.text, self._hint, self._cross, self._picture = text, hint, cross, picture
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        width, height = self.width(), self.height()
        with QPainter(self) as painter:
            if self._picture is not None:
                size = self._picture.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
                target = QRect(0, 0, size.width(), size.height())
                target.moveCenter(self.rect().center())
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(target, self._picture)
            if self._cross:
                x, y, arm = width / 2, height / 2, height * 0.03
                painter.setPen(QPen(INK, max(2, height // 250)))
                painter.drawLines([QLineF(x - arm, y, x + arm, y), QLineF(x, y - arm, x, y + arm)])
            painter.setPen(INK)
            middle = QRect(width // 8, height // 12, width * 3 // 4, height * 3 // 4)
            _write_to_fit(painter, middle, self.text, height * 0.046)
            painter.setPen(FAINT)
            foot = QRect(0, height * 86 // 100, width, height // 12)
            _write_to_fit(painter, foot, self._hint, height * 0.025)


def _write_to_fit(painter: QPainter, box: QRect, text: str, size: float) -> None:
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    font = painter.font()
    for pixels in range(max(8, round(size)), 7, -2):
        font.setPixelSize(pixels)
        painter.setFont(font)
        if painter.boundingRect(box, flags, text).height() <= box.height():
            break
    painter.drawText(box, flags, text)


class ParticipantWindow(QWidget):
    """Its keys work whichever of our windows is in front, since both people share a keyboard."""

    moved_on = Signal()

    def __init__(self, runner: TrialRunner) -> None:
        super().__init__()
        self.setWindowTitle("Affectscope: participant")
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.runner = runner
        self.slide, self.scale = _Slide(), RatingScale()
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.slide)
        self._pages.addWidget(self.scale)
        self._player = self._make_player()
        self._picture = QImage()
        self._showing: object = None
        self.slide.clicked.connect(partial(self.do, runner.proceed))
        self.scale.answered.connect(lambda value: self.do(partial(runner.rate, value)))
        self._keys: list[tuple[QShortcut, Sequence[Phase]]] = []
        self._add_keys()
        self._timer = QTimer(self, interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(partial(self.do, runner.advance))

    def open_beside(self, operator_screen: QScreen) -> bool:
        """Fill another screen. Returns whether there was one."""
        others = [screen for screen in QGuiApplication.screens() if screen != operator_screen]
        if others:
            self.setScreen(others[0])
            self.setGeometry(others[0].geometry())
            self.showFullScreen()
        else:
            self.resize(900, 540)
            self.show()
        self._timer.start()
        self.do(self.runner.advance)
        return bool(others)

    def do(self, action: Callable[[], object]) -> None:
        """Act on the runner, and show at once what follows."""
        action()
        if (state := self.runner.step) != self._showing:
            self._showing = state
            self._show_phase()
            self.moved_on.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), PAPER)

    def closeEvent(self, event: QCloseEvent) -> None:
        """No trial goes on where nobody can see it."""
        self.do(self.runner.pause)
        self._timer.stop()

    def _show_phase(self) -> None:
        phase, stimulus = self.runner.phase, self.runner.stimulus
        for shortcut, phases in self._keys:
            shortcut.setEnabled(phase in phases)
        if phase is Phase.STIMULUS:
            return
        watching = phase in (Phase.BASELINE, Phase.FIXATION, Phase.LOADING, Phase.REST)
        self.setCursor(Qt.CursorShape.BlankCursor if watching else Qt.CursorShape.ArrowCursor)
        if phase is Phase.LOADING and stimulus:
            self._present(stimulus)
            return
        if self._player:
            self._player.stop()
        self._pages.setCurrentWidget(self.scale if phase is Phase.RATING else self.slide)
        if phase is Phase.RATING:
            self.scale.ask(self.runner.scale, self.runner.study.design.ratings.points)
        elif phase is Phase.INSTRUCTIONS:
            self.slide.present(self.runner.study.design.instructions, _GO_ON)
        elif phase is Phase.BASELINE:
            self.slide.present(hint="Rest, and keep your eyes on the cross.", cross=True)
        else:
            self.slide.present(*_MESSAGES.get(phase, ("", "")), cross=phase is Phase.FIXATION)
        if phase is Phase.FIXATION and stimulus:
            self._prepare(stimulus)

    def _prepare(self, stimulus: Stimulus) -> None:
        path = self.runner.study.locate(stimulus.file)
        if stimulus.medium is Medium.PICTURE:
            self.slide.repaint()
            reader = QImageReader(str(path))
            reader.setAutoTransform(True)
            self._picture = reader.read()
        elif stimulus.medium is not Medium.TEXT and self._player:
            self._player.prepare(path)

    def _present(self, stimulus: Stimulus) -> None:
        medium = stimulus.medium
        if medium is Medium.PICTURE and self._picture.isNull():
            self.do(partial(self.runner.failed, "it cannot be read as a picture"))
        elif medium in (Medium.TEXT, Medium.PICTURE):
            if medium is Medium.TEXT:
                self.slide.present(stimulus.text)
            else:
                self.slide.present(hint=stimulus.text, picture=self._picture)
            self.slide.repaint()
            self.do(self.runner.shown)
        elif self._player:
            self.slide.present(stimulus.text, cross=not stimulus.text)
            if medium is Medium.VIDEO:
                self._pages.setCurrentWidget(self._player.screen)
            self._player.play(medium)

    def _make_player(self) -> "MediaPlayer | None":
        media = {stimulus.medium for stimulus in self.runner.study.design.stimuli}
        if not media & {Medium.SOUND, Medium.VIDEO}:
            return None
        from affectscope.gui.bench.media import MediaPlayer

        player, runner = MediaPlayer(self), self.runner
        self._pages.addWidget(player.screen)
        player.started.connect(lambda ago_s: self.do(partial(runner.shown, ago_s)))
        player.finished.connect(partial(self.do, partial(runner.end_stimulus, early=False)))
        player.failed.connect(lambda cause: self.do(partial(runner.failed, cause)))
        return player

    def _add_keys(self) -> None:
        scale, rating = self.scale, (Phase.RATING,)
        keys: list[tuple[str, Sequence[Phase], Callable[[], object]]] = [
            ("Space", (Phase.INSTRUCTIONS, Phase.BREAK), partial(self.do, self.runner.proceed)),
            ("Esc", (Phase.STIMULUS,), partial(self.do, self.runner.end_stimulus)),
            ("Left", rating, partial(scale.point, -1)),
            ("Right", rating, partial(scale.point, 1)),
            ("Return", rating, scale.answer_pointed),
            ("F11", list(Phase), self._toggle_full_screen),
            *((str(value), rating, partial(scale.answer, value)) for value in range(1, 10)),
        ]
        for key, phases, action in keys:
            shortcut = QShortcut(QKeySequence(key), self)
            shortcut.setContext(Qt.ShortcutContext.ApplicationShortcut)
            shortcut.setAutoRepeat(False)
            shortcut.activated.connect(action)
            shortcut.activatedAmbiguously.connect(action)
            self._keys.append((shortcut, phases))

    def _toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)
