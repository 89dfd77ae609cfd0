"""The top of the Bench: whose session it is, how far it is safe, and Record."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QFrame, QLineEdit, QMenu, QPushButton

from affectscope.engine.acquisition.status import Phase, Status
from affectscope.engine.recording import Purpose
from affectscope.gui.theme import icon, set_role
from affectscope.gui.widgets.parts import button, label, row
from affectscope.gui.widgets.traces_axis import clock_text

_BEHIND_S = 3.0
_PURPOSES = {Purpose.REAL: "Real", Purpose.PILOT: "Pilot", Purpose.REHEARSAL: "Rehearsal"}


class SessionBar(QFrame):
    record_toggled = Signal()
    purpose_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        set_role(self, "card")
        self.study, self.study_menu = QPushButton(), QMenu(self)
        self.study.setMenu(self.study_menu)
        self.study.setIcon(icon("clipboard-text-outline"))
        self.participant = QLineEdit(maxLength=40)
        self.participant.setToolTip("A pseudonym, never a name")
        self.participant.setFixedWidth(124)
        self.participant.setAccessibleName("Participant")
        self.participant.returnPressed.connect(self.participant.clearFocus)
        self.purpose = QComboBox()
        self.purpose.setToolTip("Analyses take real sessions only. Rehearsals are simulated.")
        self.purpose.addItems(list(_PURPOSES.values()))
        self.purpose.activated.connect(
            lambda index: self.purpose_chosen.emit(list(_PURPOSES)[index])
        )
        self.simulated = label("SIMULATED", "warning")
        self.saved, self.clock = label(role="muted"), label(role="value")
        self.notes, self.notes_menu = QPushButton("Note"), QMenu(self)
        self.notes.setMenu(self.notes_menu)
        self.notes.setIcon(icon("flag-outline"))
        self.record = button("", self.record_toggled.emit)
        self.record.setFixedWidth(124)
        self.record.setToolTip("Key: Ctrl+R")
        who = (
            self.study,
            label("Participant", "muted"),
            self.participant,
            self.purpose,
            self.simulated,
        )
        self.setLayout(
            row(*who, None, self.saved, self.clock, self.notes, self.record, margin=7, spacing=10)
        )

    def show_session(self, study_name: str, participant: str, purpose: Purpose) -> None:
        fitted = self.fontMetrics().elidedText(study_name, Qt.TextElideMode.ElideRight, 220)
        self.study.setText(fitted.replace("&", "&&") + " ")
        if self.participant.text().strip() != participant:
            self.participant.setText(participant)
        self.purpose.setCurrentText(_PURPOSES[purpose])

    def show_status(self, status: Status, now_s: float, *, simulated: bool) -> None:
        phase, name = status.phase, status.path.name if status.path else ""
        recording, idle = phase is Phase.RECORDING, phase in (Phase.PREVIEW, Phase.SAVED)
        text, tone, action = {
            Phase.PREVIEW: ("Not recording", "muted", "●  Record"),
            Phase.RECORDING: (
                f"Saved up to {clock_text(int(status.saved_up_to_s), 0)}",
                "good",
                "■  Stop",
            ),
            Phase.SAVING: (f"Saving {name}", "muted", "Saving…"),
            Phase.SAVED: (f"Not recording. {name} is saved.", "muted", "●  Record"),
            Phase.UNSAVED: (f"{name} is not saved yet", "danger", "Save again"),
        }[phase]
        self.saved.setText(text)
        set_role(
            self.saved, "danger" if recording and now_s - status.saved_up_to_s > _BEHIND_S else tone
        )
        self.clock.setText(clock_text(int(now_s), 0))
        self.clock.setVisible(recording)
        self.record.setText(action)
        self.record.setEnabled(phase is not Phase.SAVING)
        set_role(self.record, "primary" if idle else "danger")
        self.simulated.setVisible(simulated)
        self.notes.setEnabled(recording)
        for part in (self.study, self.participant, self.purpose):
            part.setEnabled(idle)
