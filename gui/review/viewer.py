"""The middle of Review: toolbar, traces, estimates, overview and read-out."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from affectscope.gui.review.canvas import Canvas
from affectscope.gui.review.document import Document
from affectscope.gui.review.editing import Editing
from affectscope.gui.review.estimates_strip import EstimatesStrip
from affectscope.gui.review.line import Line
from affectscope.gui.review.overview import Overview
from affectscope.gui.review.playback import Playback
from affectscope.gui.review.pointer import Pointer
from affectscope.gui.review.tools import Tools
from affectscope.gui.theme import set_role
from affectscope.gui.widgets.parts import column, row
from affectscope.gui.widgets.tasks import TaskBar
from affectscope.gui.widgets.traces_axis import clock_text


class Viewer(QFrame):
    """Its keys work anywhere in its parent."""

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self._document = document
        self.canvas = Canvas(document)
        self.pointer = Pointer(self.canvas)
        self.editing = Editing(self.canvas, self.pointer)
        self.playback = Playback(document)
        self.tools = Tools(parent, self.canvas, self.pointer, self.editing, self.playback)
        self.estimating = TaskBar()
        self.estimates = EstimatesStrip(document, self.estimating)
        self.overview = Overview(self.canvas)
        self.read_out, self.position = Line(), Line("muted")
        self.position.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        footer = row((self.read_out, 1), (self.position, 1))
        footer.setContentsMargins(10, 0, 6, 0)
        parts = self.tools, (self.canvas, 1), self.estimates, self.overview, self.estimating, footer
        self.setLayout(column(*parts, margin=4, spacing=2))
        set_role(self, "card")
        self.pointer.read_out.connect(self.read_out.setText)
        self.canvas.resized.connect(self._line_up)
        document.opened.connect(self.estimating.cancel)
        for signal in (
            document.opened,
            document.cursor_changed,
            document.selection_changed,
            self.canvas.detections.changed,
        ):
            signal.connect(self._show_position)

    def stop(self) -> None:
        self.playback.pause()
        self.estimating.cancel()
        self.canvas.stop()

    def _line_up(self) -> None:
        self.estimates.setContentsMargins(
            0, 0, self.canvas.width() - self.canvas.viewport().width(), 0
        )

    def _show_position(self) -> None:
        document = self._document
        text = f"Cursor {clock_text(document.cursor_s, 3)}"
        if document.selection:
            start_s, stop_s = document.selection
            text = f"{clock_text(start_s, 3)} to {clock_text(stop_s, 3)} ({stop_s - start_s:.5g} s)"
        if self.canvas.detections.too_wide:
            text = f"Zoom in for detections  ·  {text}"
        self.position.setText(text)
