"""Turns the toolbar's, the keys' and the context menu's wishes into edits."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QPoint, QPointF, Qt
from PySide6.QtWidgets import QMenu

from affectscope.engine.recording import Annotation, AnnotationKind, ChannelRef, Trial
from affectscope.engine.sessions import edits_steps as steps
from affectscope.gui.review.canvas import Canvas, PickedEvent
from affectscope.gui.review.mark_dialogs import AnnotationDialog, TrialDialog
from affectscope.gui.review.pointer import Pointer
from affectscope.gui.widgets.traces_axis import GUTTER


class Editing(QObject):
    def __init__(self, canvas: Canvas, pointer: Pointer) -> None:
        super().__init__(canvas)
        self._canvas, self._pointer, self._document = canvas, pointer, canvas.document
        canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        canvas.customContextMenuRequested.connect(self._show_menu)
        pointer.mark_activated.connect(self.change)
        pointer.channel_activated.connect(self.toggle_channel)

    def annotate(self, channels: tuple[ChannelRef, ...] = ()) -> None:
        """The selection or, without one, the point at the cursor."""
        document = self._document
        start_s, stop_s = document.selection or (document.cursor_s, document.cursor_s)
        draft = Annotation(start_s, stop_s - start_s, "", AnnotationKind.NOTE, channels)
        AnnotationDialog(document, draft, self._canvas, new=True).open()

    def mark_bad(self, channels: tuple[ChannelRef, ...] = ()) -> None:
        document = self._document
        if document.selection is None:
            document.context.status.emit("Drag over the span to mark as bad first.")
            return
        start_s, stop_s = document.selection
        bad = Annotation(start_s, stop_s - start_s, "", AnnotationKind.BAD, channels)
        document.apply(steps.change_annotation(document.recording, None, bad))

    def mark_bad_on_channel(self) -> None:
        if self._document.focus is not None:
            self.mark_bad((self._document.focus,))

    def toggle_channel(self, channel: ChannelRef | None = None) -> None:
        """Mark a channel bad, or good again. By default, the one last clicked."""
        if channel := channel or self._document.focus:
            self._document.apply(steps.mark_channel(channel, bad=not self._is_bad(channel)))

    def edit_trial(self) -> None:
        """Correct the selected trial, or make a new one of the selected span."""
        document, recording = self._document, self._document.recording
        if isinstance(document.mark, Trial):
            self.change(document.mark)
            return
        start_s, stop_s = document.analysed_span
        draft = Trial(recording.participant, start_s, stop_s - start_s)
        if scales := [trial.scale for trial in recording.trials if trial.valence is not None]:
            draft = replace(draft, scale=scales[0])
        TrialDialog(document, draft, self._canvas, new=True).open()

    def change(self, mark: Annotation | Trial | None = None) -> None:
        mark = mark or self._document.mark
        if isinstance(mark, Trial):
            TrialDialog(self._document, mark, self._canvas, new=False).open()
        elif mark is not None:
            AnnotationDialog(self._document, mark, self._canvas, new=False).open()

    def delete(self, target: Annotation | Trial | PickedEvent | None = None) -> None:
        """By default the selected event or annotation. A stray key never deletes a trial."""
        document = self._document
        if target is None and self._pointer.editing_events:
            target = self._canvas.picked
        elif target is None and isinstance(document.mark, Annotation):
            target = document.mark
        if isinstance(target, PickedEvent):
            document.apply(steps.change_event(target.channel, target.kind, target.time_s, None))
        elif isinstance(target, Trial):
            document.apply(steps.change_trial(document.recording, target, None))
        elif target is not None:
            document.apply(steps.change_annotation(document.recording, target, None))

    def choices_at(self, position: QPointF) -> list[dict[str, Callable[[], object]]]:
        """The context menu's groups of entries."""
        document, lane = self._document, self._canvas.lane_at(position.y())
        if mark := self._pointer.mark_at(position):
            name = "trial" if isinstance(mark, Trial) else "annotation"
            change, delete = partial(self.change, mark), partial(self.delete, mark)
            return [{f"Change {name}…": change, f"Delete {name}": delete}]
        if lane is None:
            return []
        channel, name = lane.channel, lane.channel.label
        verdict = "good" if self._is_bad(channel) else "bad"
        on_channel: dict[str, Callable[[], object]] = {
            f"Mark channel {name} {verdict}": partial(self.toggle_channel, channel),
            f"Hide {name}": partial(document.set_shown, document.shown - {channel}),
            f"Show only {name}": partial(document.set_shown, frozenset({channel})),
        }
        if position.x() < GUTTER:
            return [on_channel]
        return [self._event_choices(position), self._span_choices(channel), on_channel]

    def _event_choices(self, position: QPointF) -> dict[str, Callable[[], object]]:
        if found := self._pointer.event_at(position):
            return {f"Delete this {steps.event_name(found.kind)}": partial(self.delete, found)}
        if new := self._pointer.new_event(position):
            step = steps.change_event(new.channel, new.kind, None, new.time_s)
            return {f"Add a {steps.event_name(new.kind)} here": partial(self._document.apply, step)}
        return {}

    def _span_choices(self, channel: ChannelRef) -> dict[str, Callable[[], object]]:
        what = "the selection" if self._document.selection else "at the cursor"
        choices: dict[str, Callable[[], object]] = {
            f"Annotate {what}…": self.annotate,
            f"Annotate {what} on {channel.label}…": partial(self.annotate, (channel,)),
        }
        if self._document.selection:
            choices["Mark the selection bad"] = self.mark_bad
            choices[f"Mark the selection bad on {channel.label}"] = partial(
                self.mark_bad, (channel,)
            )
            choices["Zoom to the selection"] = self._document.show_selection
        return choices

    def _show_menu(self, position: QPoint) -> None:
        menu = QMenu(self._canvas)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for group in self.choices_at(QPointF(position)):
            menu.addSeparator()
            for text, act in group.items():
                menu.addAction(text.replace("&", "&&"), partial(_run, act))
        menu.popup(self._canvas.viewport().mapToGlobal(position))

    def _is_bad(self, channel: ChannelRef) -> bool:
        return dict(self._document.recording.channels())[channel].bad


def _run(act: Callable[[], object], _checked: bool = False) -> None:
    """Keeps the flag that a menu sends away from the optional arguments of `act`."""
    act()
