"""The small pieces from which every view is laid out."""

import html
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMessageBox,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from affectscope.gui.theme import set_role

Part = QWidget | QLayout | None | tuple[QWidget | QLayout, int]
"""A widget or a layout, with a stretch factor if wanted. None is empty space that stretches."""


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """A label that never reads a user's text as markup."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    return made


def plain_tip(text: str) -> str:
    """A tool tip that shows a user's text as text, wrapped."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def button(text: str, clicked: Callable[[], object], role: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setProperty("role", role)
    made.clicked.connect(lambda: clicked())
    return made


def row(*parts: Part, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing)


def panel(layout: QLayout) -> QWidget:
    made = QWidget()
    made.setLayout(layout)
    return made


def card(heading: str, *parts: Part, margin: int = 10) -> QFrame:
    made = QFrame()
    set_role(made, "card")
    title = [label(heading.upper(), "heading")] if heading else []
    made.setLayout(column(*title, *parts, margin=margin, spacing=6))
    return made


def empty_view(title: str, advice: str, *buttons: QPushButton) -> QWidget:
    """Stands in for a view with nothing to show, and says what to do next."""
    texts = label(title, "title"), label(advice, "muted", wrap=True)
    for text in texts:
        text.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return panel(column(None, *texts, row(None, *buttons, None), None, margin=24, spacing=12))


def show_problem(parent: QWidget | None, message: str, details: str = "") -> QMessageBox:
    """Show a message without waiting for it, so that timers and recordings carry on."""
    box = QMessageBox(QMessageBox.Icon.Warning, "Affectscope", message, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDetailedText(details)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setModal(False)
    box.show()
    return box


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        item, stretch = part if isinstance(part, tuple) else (part, 0)
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, stretch)
        else:
            layout.addWidget(item, stretch)
    return layout
