"""The open recording, and where in it the user is. Review's views share this and nothing else."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from affectscope.engine.errors import InputError
from affectscope.engine.recording import Annotation, ChannelRef, Recording, Trial
from affectscope.engine.sessions.edits import Editor
from affectscope.engine.sessions.edits_steps import Step
from affectscope.gui.context import Context
from affectscope.gui.widgets.traces_lanes import lanes_of

Span = tuple[float, float]

_FEWEST_SAMPLES_IN_VIEW = 8
_FAST_SIGNALS = {"eeg", "ecg", "emg", "eog"}


class Document(QObject):
    opened = Signal()
    edited = Signal()
    view_changed = Signal()
    selection_changed = Signal()
    cursor_changed = Signal()
    focus_changed = Signal()
    # The channels shown, raw or cleaned, or whether detections are drawn.
    display_changed = Signal()
    failed = Signal(str)

    def __init__(self, context: Context, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.context = context
        self.editor: Editor | None = None
        self.recording = Recording(())
        self.duration_s = 1.0
        self.start_s, self.span_s, self.cursor_s = 0.0, 10.0, 0.0
        self.selection: Span | None = None
        self.mark: Annotation | Trial | None = None
        self.focus: ChannelRef | None = None
        self.shown: frozenset[ChannelRef] = frozenset()
        self.cleaned, self.detections = False, True

    @property
    def stop_s(self) -> float:
        return self.start_s + self.span_s

    @property
    def analysed_span(self) -> Span:
        """The selection or, without one, what is in view."""
        return self.selection or (self.start_s, self.stop_s)

    def open(self, editor: Editor) -> None:
        """A recording with the same channels as the last keeps the choice of channels and zoom."""
        before, recording = self.recording, editor.recording
        self.editor, self.recording = editor, recording
        self.duration_s = recording.duration_s or 1.0
        if _montage(before) != _montage(recording):
            lanes = lanes_of(recording) or lanes_of(recording, dict(recording.channels()))
            self.shown = frozenset(lane.channel for lane in lanes)
            self.focus = lanes[0].channel if lanes else None
            self.span_s = 60.0 if _FAST_SIGNALS.isdisjoint(recording.signals) else 10.0
        if before.path != recording.path or before.participant != recording.participant:
            self.start_s = self.cursor_s = 0.0
        self.selection = self.mark = None
        self._place_view(self.start_s, self.span_s)
        self.opened.emit()

    def show(self, start_s: float, span_s: float) -> None:
        before = self.start_s, self.span_s
        self._place_view(start_s, span_s)
        if (self.start_s, self.span_s) != before:
            self.view_changed.emit()

    def scroll(self, pages: float) -> None:
        self.show(self.start_s + pages * self.span_s, self.span_s)

    def zoom(self, factor: float, about_s: float | None = None) -> None:
        """Multiply the span in view, about a time, or else the cursor if that is in view."""
        if about_s is None:
            in_view = self.start_s <= self.cursor_s <= self.stop_s
            about_s = self.cursor_s if in_view else self.start_s + self.span_s / 2
        span_s = self._allowed_span_s(self.span_s * factor)
        self.show(about_s - (about_s - self.start_s) * span_s / self.span_s, span_s)

    def show_all(self) -> None:
        self.show(0.0, self.duration_s)

    def show_selection(self) -> None:
        if self.selection:
            start_s, stop_s = self.selection
            margin_s = (stop_s - start_s) * 0.03
            self.show(start_s - margin_s, stop_s - start_s + 2 * margin_s)

    def seek(self, time_s: float) -> None:
        """Move the cursor, and the view if the cursor would leave it."""
        self.cursor_s = min(max(time_s, 0.0), self.duration_s)
        if not self.start_s <= self.cursor_s <= self.stop_s:
            self.show(self.cursor_s - self.span_s / 2, self.span_s)
        self.cursor_changed.emit()

    def select(self, span: Span | None, mark: Annotation | Trial | None = None) -> None:
        if span is not None:
            start_s, stop_s = (min(max(end_s, 0.0), self.duration_s) for end_s in sorted(span))
            span = (start_s, stop_s) if start_s < stop_s else None
        if span != self.selection or mark is not self.mark:
            self.selection, self.mark = span, mark
            self.selection_changed.emit()

    def select_mark(self, mark: Annotation | Trial) -> None:
        self.select((mark.onset_s, mark.stop_s), mark)

    def go_to(self, mark: Annotation | Trial) -> None:
        """Select a trial or an annotation, and bring all of it into view."""
        self.select_mark(mark)
        if mark.duration_s > self.span_s / 3:
            self.show_selection()
        elif not self.start_s <= mark.onset_s <= mark.stop_s <= self.stop_s:
            self.show(mark.onset_s - self.span_s / 4, self.span_s)
        self.seek(mark.onset_s)

    def go_to_time(self, time_s: float) -> None:
        """Go to the trial that begins then or, if there is none, just to the time."""
        if trials := [t for t in self.recording.trials if abs(t.onset_s - time_s) < 1e-3]:
            self.go_to(trials[0])
        else:
            self.show(time_s, self.span_s)
            self.seek(time_s)

    def set_focus(self, channel: ChannelRef) -> None:
        if channel != self.focus:
            self.focus = channel
            self.focus_changed.emit()

    def set_shown(self, channels: frozenset[ChannelRef]) -> None:
        self.shown = channels
        self.display_changed.emit()

    def set_cleaned(self, cleaned: bool) -> None:
        self.cleaned = cleaned
        self.display_changed.emit()

    def set_detections(self, drawn: bool) -> None:
        self.detections = drawn
        self.display_changed.emit()

    def apply(self, step: Step) -> None:
        self._save(step.summary, lambda editor: editor.edit(step.summary, [step.change]))

    def undo(self) -> None:
        if self.editor and (entry := self.editor.undoable):
            self._save(f"Undone: {entry.summary}", Editor.undo)

    def redo(self) -> None:
        if self.editor and (entry := self.editor.redoable):
            self._save(f"Redone: {entry.summary}", Editor.redo)

    def _save(self, summary: str, act: Callable[[Editor], None]) -> None:
        if self.editor is None:
            return
        try:
            act(self.editor)
        except (OSError, InputError) as error:
            self.failed.emit(f"The edit was not made, because it could not be saved: {error}")
            return
        self.recording = self.editor.recording
        self.edited.emit()
        if self.mark is not None:
            self.select(*self._successor(self.mark))
        self.context.recording_edited.emit(self.recording.path)
        self.context.status.emit(summary)

    def _successor(self, mark: Annotation | Trial) -> tuple[Span | None, Annotation | Trial | None]:
        """A trial stays selected while its ratings change."""
        if isinstance(mark, Annotation):
            alike: list[Annotation | Trial] = [a for a in self.recording.annotations if a == mark]
        else:
            span = mark.onset_s, mark.stop_s
            alike = [t for t in self.recording.trials if (t.onset_s, t.stop_s) == span]
        return (self.selection, alike[0]) if alike else (None, None)

    def _allowed_span_s(self, span_s: float) -> float:
        fastest_hz = max((s.rate_hz for s in self.recording.regular_streams), default=100.0)
        return min(max(span_s, _FEWEST_SAMPLES_IN_VIEW / fastest_hz), self.duration_s)

    def _place_view(self, start_s: float, span_s: float) -> None:
        self.span_s = self._allowed_span_s(span_s)
        self.start_s = max(min(start_s, self.duration_s - self.span_s), 0.0)


def _montage(recording: Recording) -> list[tuple[ChannelRef, str]]:
    return [(ref, channel.signal) for ref, channel in recording.channels()]
