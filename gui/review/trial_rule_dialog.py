"""Builds a trial rule with a live preview, checks it on the whole folder, and saves it."""

from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from affectscope.engine.errors import InputError
from affectscope.engine.readers import Source
from affectscope.engine.readers.formats import suffix_of
from affectscope.engine.readers.rule_check import RuleCheck, check_rule, folder_of
from affectscope.engine.readers.rule_trials import rule_trials
from affectscope.engine.readers.trial_rule import RULE_FILE, TrialRule, save_rule, saved_rule
from affectscope.engine.recording import Recording, Trial
from affectscope.gui.review.trial_rule_form import TrialRuleForm
from affectscope.gui.widgets.form_dialog import FormDialog
from affectscope.gui.widgets.parts import button, card, label, row
from affectscope.gui.widgets.tasks import TaskBar

_HEADINGS = ("Onset (s)", "Length (s)", "Class", "Valence", "Arousal", "Stimulus", "Marker")
_PREVIEWED = 300
_TYPING_PAUSE_MS = 150


class TrialRuleDialog(FormDialog):
    """Once accepted, the rule is saved or removed, and the recording should be opened again."""

    def __init__(self, source: Source, recording: Recording, parent: QWidget | None = None) -> None:
        self._source, self._recording = source, recording
        try:
            saved = saved_rule(source.path)
        except InputError:
            saved = None  # A damaged rule is replaced by the one made here.
        self._folder: Path = saved[1] if saved else folder_of(source.path)
        self._checked: TrialRule | None = None
        self.form = TrialRuleForm(recording, self._folder, f"*{suffix_of(source.path)}")
        self.verdict = label(wrap=True)
        self.preview = QTableWidget(0, len(_HEADINGS))
        self.preview.setHorizontalHeaderLabels(_HEADINGS)
        self.preview.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.preview.verticalHeader().setDefaultSectionSize(24)
        self.preview.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self._previewing, self._checking = TaskBar(silent=True), TaskBar()
        self.remove_button = button("Remove the saved rule", self._remove)
        where = label(
            f"It will be kept as {RULE_FILE} in {self._folder.absolute().name}.", "muted", wrap=True
        )
        found = card(
            source.path.name, self.verdict, (self.preview, 1), row((where, 1), self.remove_button)
        )
        super().__init__(
            "Trial rule", (row(self.form, (found, 1)), 1), self._checking, parent=parent
        )
        self.remove_button.setVisible(saved is not None)
        self.buttons.button(self.buttons.StandardButton.Ok).setText("Check all files and save")
        self.resize(1080, 600)
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._preview)
        self.form.changed.connect(self._pause.start)
        for stop in (self._pause.stop, self._previewing.cancel, self._checking.cancel):
            self.finished.connect(stop)
        if saved:
            self.form.set_rule(saved[0])
        self._preview()

    def accept(self) -> None:
        try:
            rule = self.form.rule()
        except InputError as error:
            return self._refuse(error)
        self.problem.hide()
        folder, options = self._folder, self._source.options
        return self._checking.start(
            "Checking the folder",
            lambda progress: check_rule(folder, rule, options, progress),
            lambda check: self._save(rule, check),
            self._refuse,
        )

    def apply(self) -> None:
        if self._checked is None:
            (self._folder / RULE_FILE).unlink()
        else:
            save_rule(self._checked, self._folder, overwrite=True)

    def _save(self, rule: TrialRule, check: RuleCheck) -> None:
        """One broken session need not hold up a study, but the user has to have seen it."""
        is_confirmed, self._checked = rule == self._checked, rule
        if not check.refusals or (is_confirmed and check.trials):
            super().accept()
            return
        advice = "Save again to keep the rule and leave those out." if check.trials else ""
        refused = f"{len(check.refusals)} of {check.files} recordings do not fit."
        self._refuse(InputError(" ".join([refused, *check.refusals[:2], advice])))

    def _remove(self) -> None:
        self._checked = None
        super().accept()

    def _refuse(self, error: Exception) -> None:
        self.problem.setText(str(error))
        self.problem.show()

    def _preview(self) -> None:
        try:
            rule = self.form.rule()
        except InputError as error:
            self._previewing.cancel()
            return self._show_refusal(error)
        recording, folder = self.form.recording_as_named(), self._folder
        return self._previewing.start(
            "", lambda _: rule_trials(recording, rule, folder), self._show, self._show_refusal
        )

    def _show_refusal(self, error: Exception) -> None:
        self._show(())
        self.verdict.setText(str(error).replace(str(self._source.path), self._source.path.name))

    def _show(self, trials: tuple[Trial, ...]) -> None:
        count, rated = (
            sum(not t.is_baseline for t in trials),
            sum(t.valence is not None for t in trials),
        )
        self.verdict.setText(f"{count} trials, {rated} of them rated.")
        self.preview.setRowCount(min(len(trials), _PREVIEWED))
        for place, trial in enumerate(trials[:_PREVIEWED]):
            ratings = ("" if r is None else f"{r:g}" for r in (trial.valence, trial.arousal))
            span = f"{trial.onset_s:.3f}", f"{trial.duration_s:.3f}"
            shown = trial.stimulus, str(trial.extra.get("marker", ""))
            for column, text in enumerate(
                (*span, trial.exclusion or trial.label, *ratings, *shown)
            ):
                self.preview.setItem(place, column, QTableWidgetItem(text))
