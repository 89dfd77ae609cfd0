"""The operator's view of the trials, and the buttons that steer them."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QProgressBar, QPushButton

from affectscope.engine.protocol.runner import Phase, TrialRunner
from affectscope.engine.protocol.study import Study
from affectscope.engine.recording import Recording
from affectscope.gui.theme import set_role
from affectscope.gui.widgets.parts import button, column, label, panel, row

_HEADLINES = {
    Phase.INSTRUCTIONS: "Instructions",
    Phase.BASELINE: "Baseline",
    Phase.DONE: "All done",
}
_DOINGS = {
    Phase.INSTRUCTIONS: "The space bar goes on.",
    Phase.BASELINE: "Resting",
    Phase.BREAK: "Break. The space bar goes on.",
    Phase.FIXATION: "Fixation",
    Phase.LOADING: "Starting",
    Phase.STIMULUS: "Stimulus",
    Phase.REST: "Next, after a rest",
    Phase.PAUSED: "Paused",
    Phase.DONE: "Stop the recording.",
}


class TrialPanel(QFrame):
    """`commanded` names a method of the TrialRunner."""

    commanded = Signal(str)
    start_wanted = Signal()
    baseline_toggled = Signal()

    def __init__(self) -> None:
        super().__init__()
        set_role(self, "card")
        self.headline, self.detail = label(role="title"), label(role="muted", wrap=True)
        self._progress = QProgressBar(textVisible=False)
        self.start = _button("Start the trials", self.start_wanted.emit, "T")
        set_role(self.start, "primary")
        self.baseline = _button("Start a baseline", self.baseline_toggled.emit, "B")
        self.pause = _button("Pause", self._pause_or_resume, "P")
        self.skip = _button("Skip", lambda: self.commanded.emit("skip"), "Ctrl+Right")
        self.repeat = _button("Repeat", lambda: self.commanded.emit("repeat"), "Ctrl+Left")
        self.end = _button("End the stimulus", lambda: self.commanded.emit("end_stimulus"), "Esc")
        self._paused = False
        self._steering = panel(
            column(row(self.pause, self.skip, self.repeat, spacing=4), self.end, spacing=4)
        )
        parts = (
            self.headline,
            self._progress,
            self.detail,
            self.start,
            self.baseline,
            self._steering,
        )
        self.setLayout(column(label("TRIALS", "heading"), *parts, margin=10, spacing=6))

    def show_runner(self, runner: TrialRunner) -> None:
        phase, stimulus, total = runner.phase, runner.stimulus, len(runner.order)
        self.headline.setText(
            _HEADLINES.get(phase) or f"Trial {min(runner.index + 1, total)} of {total}"
        )
        doing = _DOINGS.get(phase) or f"Rating {runner.scale}"
        if (left_s := runner.remaining_s) is not None and phase is not Phase.LOADING:
            doing += f", {left_s:.0f} s left"
        named = stimulus and phase not in _HEADLINES
        what = (
            f"\n{' · '.join(filter(None, [stimulus.name, stimulus.condition]))}"
            if stimulus and named
            else ""
        )
        self.detail.setText(doing + what)
        self._show_progress(runner.index, total)
        self._paused = phase is Phase.PAUSED
        self.pause.setText("Resume" if self._paused else "Pause")
        for steering in (self.pause, self.skip):
            steering.setEnabled(phase not in (Phase.INSTRUCTIONS, Phase.DONE))
        self.repeat.setEnabled(phase is not Phase.INSTRUCTIONS)
        self.end.setEnabled(phase is Phase.STIMULUS)
        self._show_buttons(self._steering)

    def show_plan(self, study: Study, session: Recording | None, *, in_baseline: bool) -> None:
        """With no runner: the plan or, from the `session` being recorded, the markers' trials."""
        expected = study.expected_trials
        trials = [t for t in session.trials if not t.is_baseline] if session else []
        done = sum(not trial.exclusion for trial in trials)
        self._show_progress(done, expected if done else 0)
        if study.runs_trials:
            self.headline.setText(f"{done} of {expected} done" if done else f"{expected} trials")
            advice = "" if session else " Press Record first."
            self.detail.setText(f"About {max(study.expected_s / 60, 1):.0f} min.{advice}")
            self.start.setText("Go on with the trials" if done else "Start the trials")
            self.start.setEnabled(session is not None)
            self._show_buttons(self.start)
            return
        number = done + bool(trials and not trials[-1].duration_s)
        counted = f"Trial {number}" + (f" of {expected}" if expected else "")
        self.headline.setText("Baseline" if in_baseline else counted if trials else "No trials")
        self.detail.setText(trials[-1].stimulus if trials else "A study or PsychoPy runs them.")
        self.baseline.setText("End the baseline" if in_baseline else "Start a baseline")
        self.baseline.setEnabled(session is not None)
        self._show_buttons(self.baseline)

    def _show_progress(self, done: int, total: int) -> None:
        self._progress.setVisible(total > 0)
        self._progress.setRange(0, max(total, 1))
        self._progress.setValue(min(done, total))

    def _show_buttons(self, wanted: object) -> None:
        for part in (self.start, self.baseline, self._steering):
            part.setVisible(part is wanted)

    def _pause_or_resume(self) -> None:
        self.commanded.emit("resume" if self._paused else "pause")


def _button(text: str, clicked: Callable[[], object], key: str) -> QPushButton:
    made = button(text, clicked)
    made.setToolTip(f"Key: {key}")
    return made
