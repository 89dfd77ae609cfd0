"""Plays sounds and videos. Qt Multimedia loads only for a study that has some."""

from pathlib import Path

from PySide6.QtCore import QObject, QUrl, Signal
from PySide6.QtMultimedia import QAudioOutput, QMediaDevices, QMediaPlayer, QVideoFrame
from PySide6.QtMultimediaWidgets import QVideoWidget

from affectscope.engine.protocol.study import Medium


class MediaPlayer(QObject):
    """`started` comes with a video's first frame, or once a sound advances, and says how many
    seconds ago that began. Qt reports "playing" seconds before a sleeping sound output does.
    """

    started = Signal(float)
    finished = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.screen = QVideoWidget()
        self._player = QMediaPlayer(self)
        self._player.setAudioOutput(QAudioOutput(self))
        self._player.setVideoOutput(self.screen)
        self._medium: Medium | None = None
        self._waiting = False
        self.screen.videoSink().videoFrameChanged.connect(self._frame_arrived)
        self._player.positionChanged.connect(self._position_changed)
        self._player.mediaStatusChanged.connect(self._status_changed)
        self._player.errorOccurred.connect(self._error_occurred)

    def prepare(self, path: Path) -> None:
        """Open the file during fixation, so that it starts without delay."""
        self.stop()
        self._player.setSource(QUrl())
        self._player.setSource(QUrl.fromLocalFile(path))

    def play(self, medium: Medium) -> None:
        if self._player.error() != QMediaPlayer.Error.NoError:
            self.failed.emit(self._player.errorString())
        elif medium is Medium.SOUND and QMediaDevices.defaultAudioOutput().isNull():
            # Qt would play it to nowhere, and the trial would pass for a real one.
            self.failed.emit("this computer has no sound output")
        else:
            self._medium, self._waiting = medium, True
            self._player.play()

    def stop(self) -> None:
        self._medium, self._waiting = None, False
        self._player.stop()

    def _frame_arrived(self, frame: QVideoFrame) -> None:
        if frame.isValid():
            self._start_once(0.0)

    def _position_changed(self, position_ms: int) -> None:
        if position_ms and self._medium is Medium.SOUND:
            self._start_once(position_ms / 1000)

    def _start_once(self, ago_s: float) -> None:
        if self._waiting:
            self._waiting = False
            self.started.emit(ago_s)

    def _status_changed(self, status: QMediaPlayer.MediaStatus) -> None:
        if self._medium and status == QMediaPlayer.MediaStatus.EndOfMedia:
            if self._waiting:
                self.failed.emit("it holds nothing to show")
            else:
                self.finished.emit()

    def _error_occurred(self, error: QMediaPlayer.Error, message: str) -> None:
        if self._medium:
            self.failed.emit(message)
