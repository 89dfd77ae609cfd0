"""What the operator does with a session: record, run trials, calibrate, stop and recover."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QInputDialog

from affectscope.engine.acquisition.status import Phase
from affectscope.engine.errors import InputError
from affectscope.engine.protocol import calibration, runner
from affectscope.engine.protocol.study import Study
from affectscope.engine.recording import Baseline, Purpose, Recording
from affectscope.engine.sessions import recovery
from affectscope.gui.bench.banners import ask
from affectscope.gui.bench.desk import Desk
from affectscope.gui.bench.participant import ParticipantWindow
from affectscope.gui.context import Workspace
from affectscope.gui.widgets.tasks import TaskBar

if TYPE_CHECKING:
    from affectscope.engine.protocol.withdrawal import Withdrawal


class SessionActions(QObject):
    """`stopping` comes while notes can still be added. `finished` gives a path and its losses."""

    stopping = Signal()
    finished = Signal(object, tuple)
    resumed = Signal()
    trials_moved = Signal()
    screen_shared = Signal()
    calibrated = Signal(str)
    unfinished_found = Signal(list)

    def __init__(self, desk: Desk, window: Workspace, tell: Callable[[object], None]) -> None:
        super().__init__(window)
        self._desk, self._window, self._tell = desk, window, tell
        self.participant_window: ParticipantWindow | None = None
        self.training, self.recovering = TaskBar(window), TaskBar(window)
        self._closes_when_saved = False
        desk.saved.connect(self._saved)

    @property
    def runner(self) -> runner.TrialRunner | None:
        return self.participant_window.runner if self.participant_window else None

    def toggle_recording(self) -> None:
        if self._desk.is_idle:
            self._record_if_sure(None)
        elif self._desk.is_recording:
            ask(
                self._window,
                "Stop the recording?",
                self._what_is_left(),
                "Stop and save",
                self.stop,
                "Keep recording",
            )
        elif self._desk.status.phase is Phase.UNSAVED:
            self._desk.stop()

    def stop(self) -> None:
        self.stopping.emit()
        self._end_trials()
        self._desk.stop()

    def may_close(self) -> bool:
        """A recording is saved first, with the window alive, and the window then closes itself."""

        def stop_and_close() -> None:
            self._closes_when_saved = True
            self.stop()

        if self._desk.is_recording:
            question = "A session is being recorded. Stop it and quit?"
            ask(
                self._window,
                question,
                self._what_is_left(),
                "Stop, save and quit",
                stop_and_close,
                "Keep recording",
            )
        self._closes_when_saved = self._desk.status.phase is Phase.SAVING
        return self._desk.status.phase not in (Phase.RECORDING, Phase.SAVING)

    def start_trials(self) -> None:
        desk = self._desk
        if self.participant_window or not (desk.is_recording and desk.session_study.runs_trials):
            return
        so_far = desk.session.recording()
        if not so_far.duration_s:
            self._tell("The trials can start once the first sample has arrived.")
            return
        made = runner.TrialRunner(
            desk.session_study,
            desk.participant,
            desk.session.now_s,
            desk.mark,
            earlier=so_far.annotations,
            rule=self._window.context.rating_rule,
        )
        self.participant_window = ParticipantWindow(made)
        self.participant_window.moved_on.connect(self._trials_moved)
        has_own_screen = self.participant_window.open_beside(self._window.screen())
        if not has_own_screen and desk.purpose is not Purpose.REHEARSAL:
            self.screen_shared.emit()

    def watch(self) -> None:
        """No trial runs without its recording, and a calibration starts its trials by itself."""
        desk, screen = self._desk, self.participant_window
        if screen is None:
            if desk.calibrating and desk.is_recording and desk.session.recording().duration_s:
                self.start_trials()
        elif screen.runner.phase is not runner.Phase.DONE:
            is_unseen = screen.runner.phase is runner.Phase.INSTRUCTIONS and not screen.isVisible()
            if is_unseen or not desk.is_recording:
                self._end_trials()

    def command(self, name: str) -> None:
        """Call the runner's pause, resume, skip, repeat or end_stimulus."""
        if screen := self.participant_window:
            if not screen.isVisible():
                screen.open_beside(self._window.screen())
            screen.do(getattr(screen.runner, name))

    def offer_calibration(self) -> None:
        block = calibration.calibration_block(self._desk.study)
        steps = block.design.procedure
        detail = (
            f"{self._desk.participant} rests, then pictures {block.expected_trials} short scenes "
            f"and rates each. That takes about {block.expected_s / 60:.0f} minutes. Further scenes "
            f"are added until each quadrant has {steps.least_per_quadrant} rated trials, or the "
            "scenes run out.\n\n"
            "Affectscope then trains a personal model, and says how it scores on trials that it "
            "did not see. It may not beat chance."
        )
        ask(
            self._window,
            "Calibrate to this person?",
            detail,
            "Start",
            partial(self._record_if_sure, block),
        )

    def withdraw(self, participant: str) -> None:
        def plan(_: object) -> "Withdrawal":
            from affectscope.engine.protocol.withdrawal import plan_withdrawal

            return plan_withdrawal(participant.strip(), folder)

        def remove(found: "Withdrawal") -> None:
            said = f"The data of {found.participant} were removed, and the pseudonym is retired."
            self.recovering.start(
                "Removing", lambda _: found.carry_out(), lambda _: self._tell(said), self._tell
            )

        def confirm(found: "Withdrawal") -> None:
            question = f"Remove the data of {found.participant}? This cannot be undone."
            ask(self._window, question, found.describe(), "Remove", partial(remove, found))

        folder = self._desk.study.sessions_folder
        self.recovering.start("Looking for sessions", plan, confirm, self._tell)

    def ask_who_withdraws(self) -> None:
        name, given = QInputDialog.getText(self._window, "Withdrawn consent", "Pseudonym")
        if given:
            self.withdraw(name)

    def look_for_unfinished(self) -> None:
        found = self.unfinished_found.emit
        self.recovering.start(
            "Looking for unfinished sessions",
            lambda _: recovery.unfinished_sessions(),
            found,
            self._tell,
        )

    def resume(self, path: Path) -> None:
        def go_on(so_far: Recording) -> None:
            if self._attempt(partial(self._desk.resume, path, so_far)):
                self.resumed.emit()

        if self._desk.is_idle:
            self.recovering.start(
                "Reading the journal", lambda _: recovery.read_unfinished(path), go_on, self._tell
            )
        else:
            self._tell(f"Stop this recording before you resume {path.name}.")

    def recover(self, path: Path) -> None:
        def done(recovered: recovery.Recovered) -> None:
            self.finished.emit(recovered.path, recovered.losses)

        self.recovering.start(
            "Recovering",
            lambda progress: recovery.recover(path, progress=progress),
            done,
            self._tell,
        )

    def shut_down(self) -> None:
        self._end_trials()
        self.training.cancel()
        self.recovering.cancel()

    def _record_if_sure(self, block: Study | None) -> None:
        def record() -> None:
            self._attempt(partial(self._desk.record, block))

        def check() -> None:
            if doubts := self._desk.doubts(block):
                ask(self._window, "Record anyway?", "\n".join(doubts), "Record", record)
            else:
                record()

        self._attempt(check)

    def _attempt(self, action: Callable[[], object]) -> bool:
        try:
            action()
        except (InputError, OSError) as error:
            self._tell(error)
            return False
        return True

    def _what_is_left(self) -> str:
        if self.runner and self.runner.phase is not runner.Phase.DONE:
            left = len(self.runner.order) - self.runner.index
            return f"{left} of {len(self.runner.order)} trials are still to come."
        return ""

    def _trials_moved(self) -> None:
        self.trials_moved.emit()
        if self._desk.calibrating and self.runner and self.runner.phase is runner.Phase.DONE:
            self._desk.stop()

    def _end_trials(self) -> None:
        screen, self.participant_window = self.participant_window, None
        if screen:
            screen.do(screen.runner.stop)
            screen.close()
            screen.deleteLater()

    def _saved(self, path: Path) -> None:
        desk = self._desk
        calibrated = desk.calibrating and self.runner and self.runner.phase is runner.Phase.DONE
        self._end_trials()
        block, desk.session_study, desk.calibrating = desk.session_study, desk.study, False
        if self._closes_when_saved:
            self._window.window().close()
        elif calibrated:
            self._train(path, block)
        else:
            self.finished.emit(path, ())

    def _train(self, path: Path, block: Study) -> None:
        participant, rule = self._desk.participant, self._window.context.rating_rule

        def trained(made: tuple[str, Baseline | None]) -> None:
            if self._desk.participant == participant:
                self._desk.borrow_baseline(made[1])
                self.calibrated.emit(made[0])

        def refused(error: Exception) -> None:
            self._tell(f"No personal model was made. {error}")
            self.finished.emit(path, ())

        work = partial(calibration.personal_model, path, block, rule)
        self.training.start("Training a personal model", work, trained, refused)
