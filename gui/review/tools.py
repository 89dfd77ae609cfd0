"""The toolbar over the traces, and every key that Review knows."""

import math
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QComboBox, QMenu, QToolBar, QToolButton, QWidget, QWidgetAction

from affectscope.gui.review.canvas import Canvas
from affectscope.gui.review.channel_choice import ChannelChoice
from affectscope.gui.review.editing import Editing
from affectscope.gui.review.playback import SPEEDS, Playback
from affectscope.gui.review.pointer import Pointer
from affectscope.gui.theme import icon
from affectscope.gui.widgets.parts import plain_tip
from affectscope.gui.widgets.traces import GAIN_STEP


class Tools(QToolBar):
    """Keys work anywhere in `scope`, but those that lists also use only on the traces."""

    def __init__(
        self, scope: QWidget, canvas: Canvas, pointer: Pointer, editing: Editing, playback: Playback
    ) -> None:
        super().__init__()
        self._scope, self._canvas, self._pointer = scope, canvas, pointer
        self._document = canvas.document
        self.named: dict[str, QAction] = {}
        self.setIconSize(QSize(18, 18))
        self.setStyleSheet("QToolBar { spacing: 1px; } QToolButton { padding: 3px 2px; }")
        for add_group in (partial(self._add_playback, playback), self._add_zoom, self._add_display):
            add_group()
            self.addSeparator()
        self._add_editing(editing)
        self._add_moves()
        self._document.opened.connect(self._show_history)
        self._document.edited.connect(self._show_history)

    def add_key(
        self, name: str, act: Callable[[], object], *keys: str, on_traces: bool = False
    ) -> QAction:
        action = self.named[name] = QAction(name, self)
        action.setShortcuts([QKeySequence(key) for key in keys])
        action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        action.triggered.connect(lambda: act())
        (self._canvas if on_traces else self._scope).addAction(action)
        return action

    def _add_tool(
        self,
        name: str,
        picture: str,
        act: Callable[[], object],
        *keys: str,
        on_traces: bool = False,
    ) -> QAction:
        action = self.add_key(name, act, *keys, on_traces=on_traces)
        action.setIcon(icon(picture))
        self.addAction(action)
        _set_tip(action, name)
        return action

    def _add_switch(
        self, name: str, tip: str, switch: Callable[[bool], object], key: str, *, on: bool = False
    ) -> None:
        action = self.add_key(name, lambda: None, key)
        action.setCheckable(True)
        action.setChecked(on)
        action.toggled.connect(switch)
        self.addAction(action)
        _set_tip(action, tip)

    def _add_playback(self, playback: Playback) -> None:
        play = self._add_tool("Play or pause", "play", playback.toggle, "Space")
        playback.playing_changed.connect(lambda on: play.setIcon(icon("pause" if on else "play")))
        self.speed = QComboBox()
        self.speed.setAccessibleName("Playback speed")
        self.speed.setToolTip("Playback speed")
        self.speed.setFixedWidth(72)
        self.speed.addItems([f"{speed:g}×" for speed in SPEEDS])
        self.speed.setCurrentIndex(SPEEDS.index(playback.speed))
        self.speed.currentIndexChanged.connect(lambda i: setattr(playback, "speed", SPEEDS[i]))
        self.addWidget(self.speed)

    def _add_zoom(self) -> None:
        document, canvas = self._document, self._canvas
        self._add_tool("Zoom in", "magnify-plus-outline", partial(document.zoom, 0.5), "+", "=")
        self._add_tool("Zoom out", "magnify-minus-outline", partial(document.zoom, 2.0), "-")
        self._add_tool("Whole recording", "arrow-expand-horizontal", document.show_all, "0")
        self.add_key("Zoom to the selection", document.show_selection, "Z")
        for name, picture, factor, key in (
            ("More gain", "arrow-expand-vertical", GAIN_STEP, "Up"),
            ("Less gain", "arrow-collapse-vertical", 1 / GAIN_STEP, "Down"),
        ):
            self._add_tool(name, picture, partial(canvas.change_gain, factor), key, on_traces=True)
        self._add_tool("Fit the gain", "fit-to-screen-outline", canvas.reset_gain, "F")

    def _add_display(self) -> None:
        document, menu = self._document, QMenu(self)
        self.channels = ChannelChoice(document)
        holder = QWidgetAction(menu)
        holder.setDefaultWidget(self.channels)
        menu.addAction(holder)
        menu.aboutToShow.connect(self.channels.fill)
        show = QToolButton()
        show.setToolTip("Choose the channels to show")
        show.setText("Show ▾")
        show.setStyleSheet("QToolButton::menu-indicator { image: none; }")
        show.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        show.setMenu(menu)
        self.addWidget(show)
        cleaned = "Show signals as the processors clean them, in place of raw"
        self._add_switch("Cleaned", cleaned, document.set_cleaned, "C")
        detected = "Show detected beats, breaths and responses, and derived curves"
        self._add_switch("Detected", detected, document.set_detections, "D", on=True)

    def _add_editing(self, editing: Editing) -> None:
        self._add_tool("Annotate", "comment-plus-outline", editing.annotate, "A")
        self._add_tool("Mark the selection bad", "cancel", editing.mark_bad, "B")
        self._add_tool("Add or correct a trial", "playlist-edit", editing.edit_trial, "T")
        tip = "Edit events: click to add one, drag to move it, Delete to remove it"
        self._add_switch("Edit events", tip, self._edit_events, "E")
        self.named["Edit events"].setIcon(icon("cursor-default-click-outline"))
        self.add_key("Mark it bad on one channel", editing.mark_bad_on_channel, "Shift+B")
        self.add_key("Mark the channel bad or good", editing.toggle_channel, "X")
        self.add_key("Delete", editing.delete, "Del", "Backspace")
        self.addSeparator()
        self._add_tool("Undo", "undo", self._document.undo, "Ctrl+Z")
        self._add_tool("Redo", "redo", self._document.redo, "Ctrl+Shift+Z", "Ctrl+Y")

    def _add_moves(self) -> None:
        document = self._document
        for name, pages, key in (
            ("Back", -0.25, "Left"),
            ("Forward", 0.25, "Right"),
            ("Previous page", -1.0, "PgUp"),
            ("Next page", 1.0, "PgDown"),
            ("Start", -math.inf, "Home"),
            ("End", math.inf, "End"),
        ):
            self.add_key(name, partial(document.scroll, pages), key, on_traces=True)
        self.add_key("Select nothing", partial(document.select, None), "Esc")

    def _edit_events(self, editing: bool) -> None:
        self._pointer.editing_events = editing
        if editing:
            self.named["Detected"].setChecked(True)
            self._document.context.status.emit(
                "Click to add an event, drag to move one, or click one and press Delete. "
                "Shift places it exactly, not on the nearest peak."
            )

    def _show_history(self) -> None:
        if editor := self._document.editor:
            for name, entry in (("Undo", editor.undoable), ("Redo", editor.redoable)):
                self.named[name].setEnabled(entry is not None)
                _set_tip(self.named[name], f"{name}: {entry.summary}" if entry else name)


def _set_tip(action: QAction, text: str) -> None:
    key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(plain_tip(f"{text}  ({key})"))
