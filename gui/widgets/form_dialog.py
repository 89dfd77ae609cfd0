"""A dialog that stays open, and says why, until its entries can be used."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QWidget

from affectscope.engine.errors import InputError
from affectscope.gui.widgets.parts import Part, column, label


class FormDialog(QDialog):
    """Subclasses implement `apply`, which raises InputError to keep the dialog open."""

    def __init__(self, title: str, *parts: Part, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.problem = label(role="danger", wrap=True)
        self.problem.hide()
        kinds = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.setLayout(column(*parts, self.problem, self.buttons, margin=14))

    def apply(self) -> None:
        raise NotImplementedError

    def accept(self) -> None:
        try:
            self.apply()
        except (InputError, OSError) as error:
            self.problem.setText(str(error))
            self.problem.show()
        else:
            super().accept()
