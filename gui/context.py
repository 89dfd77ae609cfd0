"""What the workspaces share, and how they reach each other without importing each other."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from affectscope.engine.home import recall, remember
from affectscope.engine.recording import RatingRule


class Context(QObject):
    # A Path; ReadOptions or None; and the onset in seconds to go to, or None.
    review_requested = Signal(object, object, object)
    # A readers.Source, which may bring trials that its file lacks; and an onset or None.
    source_requested = Signal(object, object)
    # The path or bundled name of a model to use at the bench.
    model_chosen = Signal(str)
    # The Path of a recording whose edits changed.
    recording_edited = Signal(object)
    rating_rule_changed = Signal()
    processing_changed = Signal()
    status = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._rating_rule = recall("rating_rule", RatingRule(), RatingRule)

    @property
    def rating_rule(self) -> RatingRule:
        return self._rating_rule

    def set_rating_rule(self, rule: RatingRule) -> None:
        self._rating_rule = rule
        remember("rating_rule", rule, RatingRule)
        self.rating_rule_changed.emit()


class Workspace(QWidget):
    """One of the window's three pages. It is built when first shown."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context

    @property
    def shows_simulation(self) -> bool:
        return False

    def footnote(self, title: str) -> str:
        """What a saved figure says of itself, away from the window."""
        return f"Simulated data. {title}" if self.shows_simulation else title

    def may_close(self) -> bool:
        """Ask the user, where closing the window would interrupt something."""
        return True

    def shut_down(self) -> None:
        """End timers, tasks and processes, because the window is closing."""
