"""The dialogs that add or correct an annotation or a trial. Saving makes the edit."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QWidget,
)

from affectscope.engine.errors import InputError
from affectscope.engine.recording import BASELINE_LABEL, Annotation, AnnotationKind, Trial
from affectscope.engine.sessions import edits_steps as steps
from affectscope.gui.review.document import Document
from affectscope.gui.widgets.form_dialog import FormDialog
from affectscope.gui.widgets.parts import label, row

_KINDS = {
    AnnotationKind.NOTE: "Note (removed when anonymizing)",
    AnnotationKind.MARKER: "Marker",
    AnnotationKind.BAD: "Bad span (left out of analyses)",
}
_MOST_SUGGESTIONS = 50


class _Seconds(QDoubleSpinBox):
    """Gives back the very time that it was given, unless the user changes it."""

    def __init__(self, time_s: float) -> None:
        super().__init__(decimals=6, minimum=-1e7, maximum=1e7, singleStep=0.1, suffix=" s")
        self.setValue(time_s)
        self._given_s, self._rounded_s = time_s, self.value()

    @property
    def time_s(self) -> float:
        return self._given_s if self.value() == self._rounded_s else self.value()


class _Number(QLineEdit):
    """Empty for a missing value. Takes a decimal point or a decimal comma."""

    def __init__(self, name: str, value: float | None) -> None:
        super().__init__("" if value is None or value != value else f"{value:.10g}")
        self.setAccessibleName(name)
        self._given, self._shown = value, self.text()

    @property
    def number(self) -> float | None:
        text = self.text().strip()
        if text == self._shown:
            return self._given
        try:
            value = float(text.replace(",", ".")) if text else None
        except ValueError:
            value = math.nan
        if value is not None and not math.isfinite(value):
            raise InputError(f"{self.accessibleName()} must be a number, which “{text}” is not.")
        return value


def _suggesting(text: str, used: Iterable[str]) -> QComboBox:
    box = QComboBox(editable=True)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.addItems(sorted(set(used) - {""})[:_MOST_SUGGESTIONS])
    # Completing inline would turn a new label into an old one that begins like it.
    box.setCompleter(None)  # type: ignore[arg-type]
    box.setEditText(text)
    return box


class _MarkDialog(FormDialog):
    def __init__(
        self, title: str, document: Document, mark: Annotation | Trial, parent: QWidget
    ) -> None:
        form = QFormLayout()
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        super().__init__(title, form, parent=parent)
        self.form, self.document = form, document
        self.onset, self.duration = _Seconds(mark.onset_s), _Seconds(mark.duration_s)
        self.duration.setMinimum(0.0)
        self.setMinimumWidth(420)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        document.opened.connect(self.reject)


class AnnotationDialog(_MarkDialog):
    def __init__(
        self, document: Document, annotation: Annotation, parent: QWidget, *, new: bool
    ) -> None:
        super().__init__("Annotate" if new else "Change annotation", document, annotation, parent)
        self._before = None if new else annotation
        recording = document.recording
        self.text = _suggesting(annotation.label, (mark.label for mark in recording.annotations))
        self.kind = QComboBox()
        self.kind.addItems(list(_KINDS.values()))
        self.kind.setCurrentIndex(list(_KINDS).index(annotation.kind))
        refs = [ref for ref, _ in recording.channels()]
        focus = [(document.focus,)] if document.focus else []
        self._scopes = list(dict.fromkeys([(), annotation.channels, *focus, *((r,) for r in refs)]))
        labels = Counter(ref.label for ref in refs)
        self.scope = QComboBox()
        for scope in self._scopes:
            names = (ref.label if labels[ref.label] < 2 else "/".join(ref) for ref in scope)
            self.scope.addItem(", ".join(names)[:60] or "All channels")
        self.scope.setCurrentIndex(self._scopes.index(annotation.channels))
        self.form.addRow("Label", self.text)
        self.form.addRow("Kind", self.kind)
        self.form.addRow("On", self.scope)
        self.form.addRow("Onset", self.onset)
        self.form.addRow("Duration", self.duration)
        self.text.setFocus()

    def apply(self) -> None:
        after = Annotation(
            self.onset.time_s,
            self.duration.time_s,
            self.text.currentText(),
            list(_KINDS)[self.kind.currentIndex()],
            self._scopes[self.scope.currentIndex()],
        )
        if after != self._before:
            recording = self.document.recording
            self.document.apply(steps.change_annotation(recording, self._before, after))


class TrialDialog(_MarkDialog):
    def __init__(self, document: Document, trial: Trial, parent: QWidget, *, new: bool) -> None:
        super().__init__("Add trial" if new else "Correct trial", document, trial, parent)
        self._trial, self._before = trial, None if new else trial
        trials = document.recording.trials
        self.text = _suggesting(trial.label, [BASELINE_LABEL, *(t.label for t in trials)])
        self.ratings = {
            name: _Number(name.capitalize(), getattr(trial, name)) for name in steps.RATINGS
        }
        self.scale = [_Number("The end of the scale", end) for end in trial.scale]
        self.stimulus = _suggesting(trial.stimulus, (t.stimulus for t in trials))
        self.condition = _suggesting(trial.condition, (t.condition for t in trials))
        self.exclusion = QLineEdit(trial.exclusion, placeholderText="Empty keeps the trial in")
        self.form.addRow("Onset", self.onset)
        self.form.addRow("Duration", self.duration)
        for name, field in self.ratings.items():
            field.setPlaceholderText("Not rated")
            self.form.addRow(name.capitalize(), field)
        self.form.addRow("Rating scale", row(self.scale[0], label("to"), self.scale[1]))
        self.form.addRow("Class", self.text)
        if editor := self.text.lineEdit():
            editor.setPlaceholderText("Empty takes the quadrant of the ratings")
        self.form.addRow("Stimulus", self.stimulus)
        self.form.addRow("Condition", self.condition)
        self.form.addRow("Exclude, because", self.exclusion)
        self.ratings["valence"].setFocus()

    def apply(self) -> None:
        low, high = (end.number for end in self.scale)
        if low is None or high is None:
            raise InputError("Give both ends of the rating scale.")
        after = replace(
            self._trial,
            onset_s=self.onset.time_s,
            duration_s=self.duration.time_s,
            label=self.text.currentText().strip(),
            valence=self.ratings["valence"].number,
            arousal=self.ratings["arousal"].number,
            dominance=self.ratings["dominance"].number,
            liking=self.ratings["liking"].number,
            scale=(low, high),
            stimulus=self.stimulus.currentText().strip(),
            condition=self.condition.currentText().strip(),
            exclusion=self.exclusion.text().strip(),
        )
        if after != self._before:
            self.document.apply(steps.change_trial(self.document.recording, self._before, after))
