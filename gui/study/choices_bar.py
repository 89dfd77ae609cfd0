"""The choices of an analysis, as a row of menus."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QCompleter, QWidget

from affectscope.engine.analysis.choices import Choices
from affectscope.engine.analysis.comparison import Correction
from affectscope.engine.analysis.study import Analysis
from affectscope.gui.widgets.parts import column, label, row

_POOLED_TIP = (
    "The default tests count people, or one person's trials.\n"
    "The paper's pooled tests take every row as independent."
)


def _menu(name: str, letters: int) -> QComboBox:
    menu = QComboBox(minimumContentsLength=letters, maxVisibleItems=20)
    menu.setAccessibleName(name)
    menu.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return menu


def _offer(menu: QComboBox, entries: Mapping[str, object], chosen: object) -> None:
    menu.clear()
    for text, value in entries.items():
        menu.addItem(text, value)
    values = list(entries.values())
    menu.setCurrentIndex(values.index(chosen) if chosen in values else 0)
    menu.setEnabled(len(values) > 1)


class ChoicesBar(QWidget):
    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.by, self.first = _menu("Classes by", 8), _menu("Compare", 9)
        self.second, self.tests = _menu("With", 9), _menu("Tests", 15)
        self.correction, self.values = _menu("Correction", 14), _menu("Values", 10)
        self.participant = _menu("Participant", 8)
        self.tests.setToolTip(_POOLED_TIP)
        self._shown = Choices()
        menus = [self.by, self.first, self.second, self.tests, self.correction, self.values]
        fields = []
        for menu in (*menus, self.participant):
            menu.activated.connect(self._announce)
            fields.append(column(label(menu.accessibleName().upper(), "heading"), menu, spacing=2))
        self.setLayout(row(*fields, None))

    def show_choices(self, analysis: Analysis) -> None:
        choices = analysis.choices
        classes = {name: name for name in analysis.classes}
        first, second = analysis.chosen_pair or ("", "")
        _offer(self.by, {by: by for by in analysis.groupings or [analysis.by]}, analysis.by)
        _offer(self.first, classes, first)
        _offer(self.second, classes, second)
        _offer(
            self.tests, {"By person (default)": False, "Pooled (the paper's)": True}, choices.pooled
        )
        _offer(
            self.correction, {one.title_text: one.value for one in Correction}, choices.correction
        )
        values = {"As measured": False, "Less baseline": True}
        has_baseline = len(analysis.table.baseline_windows) > 0
        _offer(self.values, values if has_baseline else {"As measured": False}, choices.corrected)
        people = {name: name for name in analysis.table.frame["participant"].unique()}
        _offer(self.participant, {"Everyone ": None, **people}, choices.participant)
        self._shown = Choices(by=analysis.by, classes=analysis.chosen_pair)

    def _announce(self) -> None:
        pair = self.first.currentData(), self.second.currentData()
        if self._shown.classes and pair[0] == pair[1]:
            # Choosing the class that the other menu holds swaps the two.
            pair = self._shown.classes[::-1]
        same_classes = self.by.currentData() == self._shown.by and self._shown.classes
        choices = Choices(
            by=self.by.currentData(),
            classes=pair if same_classes else None,
            pooled=self.tests.currentData(),
            correction=Correction(self.correction.currentData()),
            corrected=self.values.currentData(),
            participant=self.participant.currentData(),
        )
        self.changed.emit(choices)


class FeatureMenu(QComboBox):
    """Typing any part of a name narrows the list."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__(editable=True, maxVisibleItems=20)
        self.setAccessibleName("Feature")
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(28)
        if completer := self.completer():
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
        self.activated.connect(self._announce)

    def show_features(self, names: Sequence[str], chosen: Sequence[str]) -> None:
        self.clear()
        self.addItems(["The usual measures", *names])
        self.setCurrentIndex(names.index(chosen[0]) + 1 if chosen else 0)

    def _announce(self, place: int) -> None:
        self.chosen.emit((self.itemText(place),) if place else ())
