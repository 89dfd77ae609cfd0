"""The choices for one training or evaluation."""

from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from affectscope.engine.errors import InputError
from affectscope.engine.learning.recipes import RECIPES, Architecture
from affectscope.engine.learning.results import Split
from affectscope.gui.study.models_jobs import Job, Request
from affectscope.gui.widgets.parts import label

Value = TypeVar("Value")

_SPLITS = {
    "Automatic": None,
    "By participant": Split.PARTICIPANT,
    "By trial, pooled": Split.TRIAL,
    "By trial, within each person": Split.WITHIN,
    "The paper's 80/20": Split.PAPER,
}


class _Menu(QComboBox, Generic[Value]):
    def __init__(self, choices: Mapping[str, Value]) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.offer(choices)

    def offer(self, choices: Mapping[str, Value]) -> None:
        self._choices, chosen = choices, self.currentText()
        self.clear()
        self.addItems(list(choices))
        self.setCurrentText(chosen)

    @property
    def value(self) -> Value:
        return self._choices[self.currentText()]


class TrainingForm(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.job = _Menu({job.value[0]: job for job in Job})
        self.recipe = _Menu(RECIPES)
        self.network = _Menu({network.title_text: network for network in Architecture})
        self.split = _Menu(_SPLITS)
        self.split.setToolTip("Automatic tests on new people or, with one person, on new trials.")
        self.base = _Menu({"Nothing": ""})
        self.folds = QSpinBox(minimum=2, maximum=999, value=5)
        self.seed = QSpinBox(minimum=0, maximum=999_999)
        self.name = QLineEdit(placeholderText="for the library")
        self._purpose = label(role="muted", wrap=True)
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.addRow(self.job)
        self._rows.addRow(self._purpose)
        for title, field in (
            ("Name", self.name),
            ("Start from", self.base),
            ("Recipe", self.recipe),
            ("Network", self.network),
            ("Split", self.split),
            ("Folds", self.folds),
            ("Seed", self.seed),
        ):
            self._rows.addRow(title, field)
        self.job.currentIndexChanged.connect(self._show_what_applies)
        self._show_what_applies()

    def offer_models(self, names: Sequence[str]) -> None:
        self.base.offer({"Nothing": ""} | {name: name for name in names})

    def request(self) -> Request:
        job, name = self.job.value, self.name.text().strip()
        if job.makes_model and not name:
            raise InputError("Give the model a name.")
        recipe = self.recipe.value.but(architecture=self.network.value, seed=self.seed.value())
        return Request(job, recipe, self.split.value, self.folds.value(), name, self.base.value)

    def _show_what_applies(self) -> None:
        job = self.job.value
        self._purpose.setText(job.value[1])
        for field in (self.recipe, self.split, self.folds, self.seed):
            self._rows.setRowVisible(field, job is not Job.CALIBRATE)
        self._rows.setRowVisible(self.network, job not in (Job.CALIBRATE, Job.ABLATIONS))
        self._rows.setRowVisible(self.name, job.makes_model)
        self._rows.setRowVisible(self.base, job is Job.CALIBRATE)
