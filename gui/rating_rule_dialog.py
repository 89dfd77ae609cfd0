"""Where ratings turn from low to high."""

from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QWidget

from affectscope.engine.recording import RatingRule, Ties
from affectscope.gui.context import Context
from affectscope.gui.widgets.form_dialog import FormDialog

_TIES = {
    Ties.LOW: "is low",
    Ties.HIGH: "is high",
    Ties.EXCLUDE: "leaves its trial without a quadrant",
}


class RatingRuleDialog(FormDialog):
    def __init__(self, context: Context, parent: QWidget | None = None) -> None:
        rule, form = context.rating_rule, QFormLayout()
        super().__init__("Rating threshold", form, parent=parent)
        self._context = context
        self.middle = QCheckBox("The middle of each scale: 5 for DEAP, 3 for DREAMER")
        self.threshold = QDoubleSpinBox(minimum=-1000, maximum=1000, singleStep=0.5)
        self.ties = QComboBox()
        self.ties.addItems(list(_TIES.values()))
        self.middle.toggled.connect(self.threshold.setDisabled)
        self.middle.setChecked(rule.threshold is None)
        self.threshold.setValue(rule.threshold_on((1, 9)))
        self.ties.setCurrentText(_TIES[rule.ties])
        form.addRow("Threshold", self.middle)
        form.addRow("", self.threshold)
        form.addRow("A rating on the threshold", self.ties)

    def apply(self) -> None:
        threshold = None if self.middle.isChecked() else self.threshold.value()
        self._context.set_rating_rule(RatingRule(threshold, list(_TIES)[self.ties.currentIndex()]))
