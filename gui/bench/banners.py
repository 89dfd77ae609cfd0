"""What the Bench says and asks. Nothing here makes a sound or holds up a recording."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QMessageBox, QWidget

from affectscope.engine.recording import Annotation, AnnotationKind
from affectscope.engine.sessions.recovery import Unfinished
from affectscope.gui.theme import set_role
from affectscope.gui.widgets.parts import button, column, label, panel, row
from affectscope.gui.widgets.traces_axis import clock_text

_MOST_LINES = 3


def ask(
    parent: QWidget,
    question: str,
    detail: str,
    yes: str,
    then: Callable[[], object],
    no: str = "Cancel",
) -> QMessageBox:
    """The safe answer is the default. It has no icon, since systems play a sound with one."""
    box = QMessageBox(parent)
    box.setWindowTitle("Affectscope")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{question}\n\n{detail}".strip())
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.addButton(yes, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda: then())
    box.setDefaultButton(box.addButton(no, QMessageBox.ButtonRole.RejectRole))
    box.open()
    return box


class Banners(QWidget):
    """Alarms stay for as long as their cause. Notices and problems stay until dismissed."""

    def __init__(self) -> None:
        super().__init__()
        self.alarm, self.notice = label(role="alarm", wrap=True), label(role="warning", wrap=True)
        self._told: list[str] = []
        self._standing: list[str] = []
        self._dismissed: set[str] = set()
        self._notice_row = panel(row((self.notice, 1), button("Dismiss", self._dismiss)))
        self._notice_row.setContentsMargins(10, 0, 8, 0)
        self.setLayout(column(self.alarm, self._notice_row, spacing=4))
        self.show_status((), ())

    def tell(self, problem: object) -> None:
        self._told = [str(problem)]
        self._show_notices()

    def show_status(self, alarms: Sequence[str], notices: Sequence[str]) -> None:
        self.alarm.setText(_lines(alarms).replace("\n", "    "))
        self.alarm.setVisible(bool(alarms))
        self._standing = [notice for notice in notices if notice not in self._dismissed]
        self._show_notices()

    def _show_notices(self) -> None:
        self.notice.setText(_lines([*self._told, *self._standing]))
        self._notice_row.setVisible(bool(self.notice.text()))
        self.setVisible(bool(self.notice.text() or self.alarm.text()))

    def _dismiss(self) -> None:
        seen = _MOST_LINES - len(self._told)
        self._dismissed.update(self._standing[:seen])
        self._told, self._standing = [], self._standing[seen:]
        self._show_notices()


def _lines(texts: Sequence[str]) -> str:
    more = f"  (and {len(texts) - _MOST_LINES} more)" if len(texts) > _MOST_LINES else ""
    return "\n".join(texts[:_MOST_LINES]) + more


class RecoveryOffer(QFrame):
    """Offers unfinished sessions, one at a time."""

    resume_wanted = Signal(object)
    save_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        set_role(self, "card")
        self._waiting: list[Unfinished] = []
        self.title, self.text = label(role="warning"), label(wrap=True)
        self.resume = button("", lambda: self.resume_wanted.emit(self._take().path), "primary")
        self.save = button("", lambda: self.save_wanted.emit(self._take().path))
        words = column(self.title, self.text, spacing=2)
        self.setLayout(
            row((words, 1), self.resume, self.save, button("Later", self._take), margin=10)
        )
        self.hide()

    def offer(self, sessions: Sequence[Unfinished]) -> None:
        self._waiting = list(sessions)
        self.setVisible(bool(sessions))
        if sessions:
            first = sessions[0]
            when = f" from {first.started_at:%d %b, %H:%M}" if first.started_at else ""
            self.title.setText(
                f"The session of {first.participant or 'someone'}{when} is not finished"
            )
            self.text.setText(first.describe())
            self.resume.setText("Take it over" if first.running else "Resume it")
            self.resume.setVisible(not first.stopped)
            self.save.setText("Stop and save" if first.running else "Save it as it is")

    def _take(self) -> Unfinished:
        first, *rest = self._waiting
        self.offer(rest)
        return first


class _Typing(QLineEdit):
    def event(self, event: QEvent) -> bool:
        """Keep Enter and the arrows from answering the participant's rating."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            key = event.key()
            event.setAccepted(
                key != Qt.Key.Key_Escape and not Qt.Key.Key_F1 <= key <= Qt.Key.Key_F12
            )
            return True
        return super().event(event)


class NoteEntry(QWidget):
    """A note in the operator's words, stamped when it was asked for, not when it is finished."""

    written = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._time_s: float | None = None
        self._when = label(role="muted")
        self.text = _Typing(placeholderText="What happened? Enter keeps the note.")
        self.text.returnPressed.connect(self.finish)
        self.setLayout(
            row(self._when, (self.text, 1), button("Keep", self.finish), button("Drop", self._drop))
        )
        self.setContentsMargins(10, 0, 8, 0)
        self.hide()

    def begin(self, time_s: float) -> None:
        self.finish()
        self._time_s = time_s
        self._when.setText(f"Note at {clock_text(time_s, 1)}")
        self.show()
        self.activateWindow()
        self.text.setFocus()

    def finish(self) -> None:
        if self._time_s is not None:
            words = self.text.text().strip() or "Note"
            self.written.emit(Annotation(self._time_s, label=words, kind=AnnotationKind.NOTE))
        self._drop()

    def _drop(self) -> None:
        self._time_s = None
        self.text.clear()
        self.text.clearFocus()
        self.hide()
