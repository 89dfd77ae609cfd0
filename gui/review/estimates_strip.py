"""Estimates under the traces, beside each trial's class: those recorded, or a model's new ones."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QComboBox, QWidget

from affectscope.engine.errors import InputError
from affectscope.engine.progress import Progress
from affectscope.engine.recording import Estimate, Recording
from affectscope.engine.recording.marks import percent
from affectscope.gui.review.document import Document
from affectscope.gui.review.line import Line
from affectscope.gui.widgets.estimates import EstimateTimeline, LabelledSpan
from affectscope.gui.widgets.parts import button, column, label, row
from affectscope.gui.widgets.tasks import TaskBar
from affectscope.gui.widgets.traces_axis import GUTTER, RIGHT_MARGIN

# An estimate further than this from the cursor is not the cursor's.
_NEAR_S = 2.5


class _Run(NamedTuple):
    """`model` is where it was computed from, or None for what the session recorded."""

    title: str
    about: str
    estimates: Sequence[Estimate]
    model: Path | None = None


class EstimatesStrip(QWidget):
    def __init__(self, document: Document, tasks: TaskBar) -> None:
        super().__init__()
        self._document, self._tasks = document, tasks
        self._runs: list[_Run] = []
        self.choice = QComboBox()
        self.choice.setAccessibleName("Whose estimates")
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.now, self.about = Line(), label(role="muted", wrap=True)
        self.about.setStyleSheet("font-size: 11px")
        self.again = button("Out of date: estimate again", self._estimate_again, "primary")
        self.timeline = EstimateTimeline(time_axis=False)
        self.timeline.setAccessibleName("Estimates over time")
        self.timeline.left_margin, self.timeline.right_margin = GUTTER, RIGHT_MARGIN
        self.timeline.setFixedHeight(70)
        heading = row(label("ESTIMATES", "heading"), self.choice, (self.now, 1), self.again)
        heading.setContentsMargins(10, 0, RIGHT_MARGIN, 0)
        self.about.setContentsMargins(10, 0, RIGHT_MARGIN, 0)
        self.setLayout(column(heading, self.timeline, self.about, spacing=2))
        self._stale: set[str] = set()
        self.choice.currentIndexChanged.connect(self._show_run)
        self.timeline.time_clicked.connect(document.seek)
        document.opened.connect(self._open)
        document.edited.connect(self._take_edits)
        document.context.rating_rule_changed.connect(self._show_trials)
        document.view_changed.connect(self._follow_view)
        document.cursor_changed.connect(self._follow_cursor)

    def estimate_with(self, model: Path) -> None:
        recording = self._document.recording

        def done(run: _Run) -> None:
            self._stale.discard(run.title)
            if recording is not self._document.recording:
                self._stale.add(run.title)
            self._list([*(old for old in self._runs if old.title != run.title), run])

        self._tasks.start("Estimating", lambda step: _estimate(recording, model, step), done)

    def _estimate_again(self) -> None:
        if model := self._runs[self.choice.currentIndex()].model:
            self.estimate_with(model)

    def _open(self) -> None:
        self._stale.clear()
        self._list(_recorded(self._document.recording))
        self._show_trials()
        self._follow_view()

    def _take_edits(self) -> None:
        self._stale = {run.title for run in self._runs if run.model}
        self._show_trials()
        self._show_run()

    def _list(self, runs: list[_Run]) -> None:
        self.choice.clear()
        self._runs = runs
        self.choice.addItems([run.title for run in runs])
        self.choice.setCurrentIndex(len(runs) - 1)
        self.setVisible(bool(runs))
        self._show_run()

    def _show_run(self) -> None:
        if self.choice.currentIndex() < 0:
            self.timeline.set_estimates(())
            return
        run = self._runs[self.choice.currentIndex()]
        self.timeline.set_estimates(run.estimates)
        self.about.setText(run.about)
        self.again.setVisible(run.title in self._stale)
        self._follow_cursor()

    def _show_trials(self) -> None:
        trials, rule = self._document.recording.trials, self._document.context.rating_rule
        spans = [LabelledSpan(t.onset_s, t.stop_s, rule.label(t)) for t in trials if rule.label(t)]
        rated = any(trial.valence is not None and not trial.label for trial in trials)
        self.timeline.set_spans("Rated" if rated else "Trial", spans)

    def _follow_view(self) -> None:
        self.timeline.set_range(self._document.start_s, self._document.stop_s)

    def _follow_cursor(self) -> None:
        cursor_s, estimates = self._document.cursor_s, self.timeline.estimates
        self.timeline.set_cursor(cursor_s)
        # An estimate describes the window that ends at its time.
        place = bisect_left(estimates, cursor_s, key=lambda estimate: estimate.time_s)
        near = [e for e in estimates[place : place + 1] if e.time_s - cursor_s <= _NEAR_S]
        if not near:
            self.now.setText("None at the cursor")
        elif best := near[0].label:
            self.now.setText(f"At the cursor: {best}, {percent(near[0].probabilities[best])}")
        else:
            self.now.setText(f"None at the cursor. {near[0].reason}")


def _recorded(recording: Recording) -> list[_Run]:
    by_model: dict[str, list[Estimate]] = {}
    for estimate in recording.estimates:
        by_model.setdefault(estimate.model, []).append(estimate)
    runs = []
    for name, estimates in by_model.items():
        summary = recording.metadata.get("models", {}).get(name, "Its score was not saved.")
        runs.append(_Run(f"{name}, as recorded", _about(summary, estimates), estimates))
    return runs


def _about(summary: str, estimates: Sequence[Estimate]) -> str:
    """The model's score, and the caveats that its last answer carried."""
    answered = (estimate for estimate in reversed(estimates) if estimate.probabilities)
    notes = next((estimate.state.get("notes", ()) for estimate in answered), ())
    return " ".join([summary, *notes])


def _estimate(recording: Recording, path: Path, progress: Progress) -> _Run:
    from affectscope.engine.learning.estimator import estimate_recording
    from affectscope.engine.learning.model_file import load_model

    model = load_model(path)
    estimates = estimate_recording(recording, model, progress=progress)
    if not any(estimate.probabilities for estimate in estimates):
        reasons = Counter(estimate.reason for estimate in estimates).most_common(1)
        why = reasons[0][0] if reasons else "The recording is too short."
        raise InputError(f"{model.name} gives no estimate for this recording. {why}")
    about = _about(model.card.summary(), estimates)
    if recording.participant.casefold() in map(str.casefold, model.card.participants):
        about += f" Someone called {recording.participant} is in its training data."
    return _Run(model.name, about, estimates, path)
