"""The open recording's trials, as a list and as points on the valence-arousal plane."""

import math
from collections import Counter
from itertools import accumulate

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from affectscope.engine.recording import RatingRule, Trial
from affectscope.engine.sessions.edits_steps import RATINGS
from affectscope.gui.review.document import Document
from affectscope.gui.review.rows import Column, Row, RowTable
from affectscope.gui.theme import theme
from affectscope.gui.widgets.parts import column, label, row
from affectscope.gui.widgets.plane import AffectPlane, RatedPoint
from affectscope.gui.widgets.traces_axis import clock_text
from affectscope.gui.widgets.traces_marks import trial_classes, trial_color

_START, _VALENCE, _AROUSAL, _STIMULUS = 2, 3, 4, 5
_WIDTH_FOR_STIMULUS = 380
_WIDTH_FOR_ALL = 300


class TrialList(QWidget):
    edit_requested = Signal(object)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._rated: list[Trial] = []
        self.filter = QComboBox()
        self.filter.setAccessibleName("Class of trials to list")
        self.filter.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.table = RowTable(
            Column("#", 30, numeric=True),
            Column("Class", swatch=True),
            Column("Start", 58, numeric=True),
            Column("Val.", 46, numeric=True),
            Column("Aro.", 46, numeric=True),
            Column("Stimulus"),
        )
        self.plane = AffectPlane()
        self.plane.setAccessibleName("Ratings")
        self.plane.setFixedHeight(200)
        self._rule = label(role="muted", wrap=True)
        self._advice = label(
            "No trials yet. Build them from the file's markers with Trials…, or drag over a span "
            "and press T.",
            "muted",
            wrap=True,
        )
        heading = row(label("TRIALS", "heading"), (self.filter, 1), spacing=14)
        self.setLayout(
            column(heading, self._advice, (self.table, 1), self.plane, self._rule, spacing=6)
        )
        for signal in (document.opened, document.edited, document.context.rating_rule_changed):
            signal.connect(self._fill_filter)
        document.selection_changed.connect(self._follow)
        theme.changed.connect(self._fill)
        self.filter.currentIndexChanged.connect(self._fill)
        self.table.chosen.connect(document.go_to)
        self.table.opened.connect(self.edit_requested)
        self.plane.point_clicked.connect(self._open_point)

    def step(self, direction: int) -> None:
        """Go to the next or the previous trial in the list, as it is sorted and filtered."""
        document, trials = self._document, [shown.item for shown in self.table.rows]
        place = next((place for place, t in enumerate(trials) if t is document.mark), None)
        if place is not None:
            ahead = trials[place + 1 :] if direction > 0 else trials[:place][::-1]
        elif direction > 0:
            ahead = [trial for trial in trials if trial.onset_s >= document.cursor_s]
        else:
            ahead = [trial for trial in trials[::-1] if trial.onset_s < document.cursor_s]
        if ahead:
            document.go_to(ahead[0])

    def resizeEvent(self, event: object) -> None:
        self._choose_columns()

    def _open_point(self, index: int) -> None:
        """Whole-number ratings put several trials on one point. Each click opens the next."""
        ratings = self._rated[index].valence, self._rated[index].arousal
        alike = [trial for trial in self._rated if (trial.valence, trial.arousal) == ratings]
        last = next((i for i, trial in enumerate(alike) if trial is self._document.mark), -1)
        self._document.go_to(alike[(last + 1) % len(alike)])

    def _fill_filter(self) -> None:
        trials, rule = self._document.recording.trials, self._document.context.rating_rule
        chosen, counts = self.filter.currentData(), Counter(map(rule.label, trials))
        self.filter.blockSignals(True)
        self.filter.clear()
        self.filter.addItem(f"All ({len(trials)})", None)
        for name, count in sorted(counts.items()):
            self.filter.addItem(f"{name or 'No class'} ({count})", name)
        self.filter.setCurrentIndex(max(self.filter.findData(chosen), 0))
        self.filter.blockSignals(False)
        self.filter.setEnabled(bool(trials))
        self._advice.setVisible(not trials)
        self._fill()

    def _fill(self) -> None:
        trials, rule = self._document.recording.trials, self._document.context.rating_rule
        chosen, classes = self.filter.currentData(), trial_classes(trials, rule)
        # A baseline has no number, so the others are numbered as in a feature table.
        numbers = accumulate(int(not trial.is_baseline) for trial in trials)
        rows = [
            _row(number, trial, rule, trial_color(trial, rule, classes))
            for number, trial in zip(numbers, trials, strict=True)
            if chosen in (None, rule.label(trial))
        ]
        self.table.set_rows(rows)
        self._show_plane([shown.item for shown in rows], rule)
        self._choose_columns()
        self._follow()

    def _show_plane(self, trials: list[Trial], rule: RatingRule) -> None:
        rated = [t for t in trials if _known(t.valence) and _known(t.arousal)]
        scale = rated[0].scale if rated else (1.0, 9.0)
        self._rated = [trial for trial in rated if trial.scale == scale]
        points = [_point(trial, rule) for trial in self._rated]
        self.plane.show_ratings(points, scale, rule.threshold_on(scale))
        others = len(rated) - len(self._rated)
        left_out = f". Not drawn: {others} on another scale" if others else ""
        self._rule.setText(rule.describe(scale) + left_out)
        self.plane.setVisible(bool(rated))
        self._rule.setVisible(bool(rated))

    def _choose_columns(self) -> None:
        trials = self._document.recording.trials
        rated = any(_known(trial.valence) or _known(trial.arousal) for trial in trials)
        room = self.width() + (0 if rated else 100)
        self.table.setColumnHidden(_VALENCE, not rated)
        self.table.setColumnHidden(_AROUSAL, not rated)
        self.table.setColumnHidden(_START, room < _WIDTH_FOR_ALL)
        named = any(trial.stimulus for trial in trials)
        self.table.setColumnHidden(_STIMULUS, not named or room < _WIDTH_FOR_STIMULUS)

    def _follow(self) -> None:
        mark = self._document.mark
        self.table.follow(mark)
        self.plane.select(next((i for i, t in enumerate(self._rated) if t is mark), None))


def _known(rating: float | None) -> bool:
    return rating is not None and not math.isnan(rating)


def _point(trial: Trial, rule: RatingRule) -> RatedPoint:
    quadrant = "" if trial.exclusion else rule.quadrant(trial.valence, trial.arousal, trial.scale)
    return RatedPoint(trial.valence or 0.0, trial.arousal or 0.0, quadrant)


def _rating_cell(rating: float | None) -> str | tuple[float, str]:
    return (rating, f"{rating:.3g}") if rating is not None and _known(rating) else ""


def _row(number: int, trial: Trial, rule: RatingRule, color: str) -> Row:
    facts = {name: getattr(trial, name) for name in ("stimulus", "condition", *RATINGS)}
    facts |= {**trial.extra, "excluded": trial.exclusion}
    tip = [f"{trial.onset_s:.3f} s, for {trial.duration_s:g} s"]
    tip += [f"{name}: {value}" for name, value in facts.items() if value not in (None, "")]
    name = rule.label(trial) or "–"
    cells = (
        (0.0, "") if trial.is_baseline else (float(number), str(number)),
        f"{name} (excluded)" if trial.exclusion else name,
        (trial.onset_s, clock_text(trial.onset_s)),
        _rating_cell(trial.valence),
        _rating_cell(trial.arousal),
        trial.stimulus,
    )
    return Row(trial, cells, "\n".join(tip), color, faded=bool(trial.exclusion))
