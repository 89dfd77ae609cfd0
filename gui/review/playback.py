"""Moves the cursor through the recording in real time, or a multiple of it."""

import time

from PySide6.QtCore import QObject, QTimer, Signal

from affectscope.gui.review.document import Document

SPEEDS = (0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 100.0)

_FRAME_MS = 33
# The view starts to scroll once the cursor is this far across it.
_LEAD = 0.75


class Playback(QObject):
    playing_changed = Signal(bool)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.speed = 1.0
        self._document = document
        self._ticked_s = 0.0
        self._timer = QTimer(self, interval=_FRAME_MS)
        self._timer.timeout.connect(self._advance)
        document.opened.connect(self.pause)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def toggle(self) -> None:
        if self.playing:
            self.pause()
            return
        document = self._document
        if document.cursor_s >= document.duration_s:
            document.show(0.0, document.span_s)
            document.seek(0.0)
        elif not document.start_s <= document.cursor_s <= document.stop_s:
            document.seek(document.start_s)
        self._ticked_s = time.monotonic()
        self._timer.start()
        self.playing_changed.emit(True)

    def pause(self) -> None:
        self._timer.stop()
        self.playing_changed.emit(False)

    def _advance(self) -> None:
        document, now_s = self._document, time.monotonic()
        cursor_s = document.cursor_s + (now_s - self._ticked_s) * self.speed
        self._ticked_s = now_s
        document.show(max(document.start_s, cursor_s - _LEAD * document.span_s), document.span_s)
        document.seek(cursor_s)
        if cursor_s >= document.duration_s:
            self.pause()
