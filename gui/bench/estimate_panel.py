"""The live estimate, always beside what its model is and how that scored."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QFrame, QScrollArea, QToolButton

from affectscope.engine.recording import Estimate
from affectscope.gui.theme import icon, set_role
from affectscope.gui.widgets.estimates import ProbabilityBars
from affectscope.gui.widgets.parts import button, column, label, panel, plain_tip, row
from affectscope.gui.widgets.plane import AffectPlane

if TYPE_CHECKING:
    from affectscope.engine.learning.card import ModelCard

_QUADRANT_WORDS = {
    "HVHA": "Pleasant, aroused",
    "HVLA": "Pleasant, calm",
    "LVHA": "Unpleasant, aroused",
    "LVLA": "Unpleasant, calm",
}
_MOST_SHARES = 6


class EstimatePanel(QFrame):
    model_chosen = Signal(str)
    model_file_wanted = Signal()
    calibration_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        set_role(self, "card")
        self.card: ModelCard | None = None
        self.estimate: Estimate | None = None
        self.models = QComboBox(minimumContentsLength=8)
        self.models.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.models.setAccessibleName("Model")
        self.models.activated.connect(self._model_picked)
        self.hidden = QToolButton()
        self.hidden.setCheckable(True)
        self.hidden.setToolTip("Hide the estimates (H)")
        self.hidden.setIcon(icon("eye-off-outline"))
        self.hidden.toggled.connect(self._show_parts)
        self.verdict, self.truth = label(role="title", wrap=True), label(role="muted")
        self.plane, self.bars = AffectPlane(), ProbabilityBars(row_height=26)
        self.plane.setAccessibleName("Valence-arousal plane")
        self.plane.setFixedHeight(264)
        self.shares, self._shares_heading = (
            ProbabilityBars(row_height=16),
            label("DRIVEN BY", "heading"),
        )
        self.about, self.caveats = label(role="muted", wrap=True), label(role="warning", wrap=True)
        self.anyway = button("Show it anyway", lambda: None)
        self.anyway.setCheckable(True)
        self.offer = label(role="muted", wrap=True)
        self.calibrate = button("Calibrate to this person…", self.calibration_wanted.emit)
        self._lay_out()
        self.set_card(None)

    def list_models(self, names: Sequence[str], chosen: str) -> None:
        self.models.clear()
        self.models.addItem("No model", "")
        for name in dict.fromkeys(filter(None, [*names, chosen])):
            self.models.addItem(self.card.name if name == chosen and self.card else name, name)
        self.models.addItem("From a file…", None)
        self.models.setCurrentIndex(self.models.findData(chosen))

    def set_card(self, card: "ModelCard | None") -> None:
        self.card = card
        self.about.setText(card.summary() if card else "")
        details = "\n\n".join(f"{title}\n{text}" for title, text in card.details()) if card else ""
        self.about.setToolTip(plain_tip(details))
        self.show_reason("Waiting for signals" if card else "Choose a model above")

    def show_estimate(self, estimate: Estimate) -> None:
        if not estimate.probabilities:
            self.show_reason(estimate.reason)
        else:
            name = estimate.label
            self.verdict.setText(_QUADRANT_WORDS.get(name, name[:1].upper() + name[1:]))
            view = self.plane if self.card and self.card.is_quadrant else self.bars
            view.show_probabilities(estimate.probabilities)
            largest = sorted(estimate.shares.items(), key=lambda item: -item[1])[:_MOST_SHARES]
            self.shares.show_shares(dict(largest))
        self.estimate = estimate
        self.caveats.setText("\n".join(estimate.state.get("notes", ())))
        self._show_parts()

    def show_reason(self, reason: str) -> None:
        self.estimate = None
        self.verdict.setText("No estimate" if self.card else "No model")
        self.plane.show_reason(reason)
        self.bars.show_reason(reason)
        self.caveats.clear()
        self._show_parts()

    def show_truth(self, quadrant: str) -> None:
        """The state that the simulator is really in."""
        self.truth.setText(quadrant and f"Simulated as: {_QUADRANT_WORDS[quadrant].lower()}")
        self.truth.setVisible(bool(quadrant) and not self.hidden.isChecked())

    def offer_calibration(self, advice: str) -> None:
        self.offer.setText(advice)
        self.offer.setVisible(bool(advice))
        self.calibrate.setVisible(bool(advice))

    def _show_parts(self) -> None:
        card, shown = self.card, not self.hidden.isChecked()
        answered = shown and bool(self.estimate and self.estimate.shares)
        for part, visible in (
            (self.verdict, shown),
            (self._hidden_note, not shown),
            (self.truth, shown and bool(self.truth.text())),
            (self.plane, shown and (card is None or card.is_quadrant)),
            (self.bars, shown and card and not card.is_quadrant),
            (self.shares, answered),
            (self._shares_heading, answered),
            (self.about, card),
            (self.caveats, shown and self.caveats.text()),
            (self.anyway, shown and card and not card.above_chance),
        ):
            part.setVisible(bool(visible))

    def _lay_out(self) -> None:
        self._hidden_note = label("Estimates are hidden, and still recorded.", "muted", wrap=True)
        self.bars.setMinimumHeight(90)
        self._shares_heading.setContentsMargins(0, 8, 0, 0)
        parts = (self.verdict, self.truth, self._hidden_note, self.plane, self.bars, self.about)
        more = (
            self.caveats,
            self.anyway,
            self._shares_heading,
            self.shares,
            self.offer,
            self.calibrate,
        )
        body = panel(column(*parts, *more, None, spacing=5))
        scroll = QScrollArea(widgetResizable=True)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setWidget(body)
        for part in (body, scroll.viewport()):
            part.setAutoFillBackground(False)
        top = row(label("ESTIMATE", "heading"), (self.models, 1), self.hidden, spacing=6)
        self.setLayout(column(top, scroll, margin=10, spacing=6))

    def _model_picked(self, index: int) -> None:
        if (name := self.models.itemData(index)) is None:
            self.model_file_wanted.emit()
        else:
            self.model_chosen.emit(name)
