"""What the operator does before recording: study, purpose, streams, channels and model."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from affectscope.engine.errors import InputError
from affectscope.engine.home import recall, remember
from affectscope.engine.progress import Progress
from affectscope.engine.protocol import rehearsal
from affectscope.engine.protocol.study import Study, bundled_study, load_study
from affectscope.engine.recording import Purpose
from affectscope.gui.bench.desk import NO_STUDY, Desk
from affectscope.gui.widgets.tasks import TaskBar

if TYPE_CHECKING:
    from affectscope.engine.learning.card import ModelCard

_LAST_STUDY = "bench_study"


class SetUpActions(QObject):
    """Each kind of loading has a TaskBar of its own, so that none cancels another."""

    library_listed = Signal(list)

    def __init__(self, desk: Desk, window: QWidget, tell: Callable[[object], None]) -> None:
        super().__init__(window)
        self._desk, self._window, self._tell = desk, window, tell
        self._studies, self._simulators, self._models, self._library = (
            TaskBar(window, silent=True) for _ in range(4)
        )
        self._simulator_name = "rehearsal"
        self._chosen_meanwhile = ""

    def reopen_last_study(self) -> None:
        try:
            self._desk.set_study(NO_STUDY)
            if last := recall(_LAST_STUDY, "", str):
                self.open_study(Path(last))
        except (InputError, OSError) as error:
            self._tell(error)

    def begin_demo(self) -> None:
        """A rehearsal on a simulator of its own, whatever study was open last."""
        self._studies.cancel()
        self._simulator_name = f"demo-{os.getpid()}"
        self.set_purpose(Purpose.REHEARSAL)

    def open_study(self, path: Path) -> None:
        def opened(study: Study) -> None:
            # Use at the bench can build the Bench, and so come while the last study is loading.
            chosen = self._chosen_meanwhile
            self.use_study(study)
            if chosen:
                self.use_model(chosen)

        self._chosen_meanwhile = ""
        self._studies.start("Opening the study", lambda _: load_study(path), opened, self._tell)

    def use_study(self, study: Study) -> None:
        if not self._desk.is_idle:
            return
        try:
            self._desk.set_study(study)
            remember(_LAST_STUDY, str(study.path or ""), str)
        except (InputError, OSError) as error:
            self._tell(error)
        self.use_default_model()

    def choose_study(self) -> None:
        folder = str(self._desk.study.locate(""))
        path, _ = QFileDialog.getOpenFileName(
            self._window, "Open a study", folder, "Study (*.toml)"
        )
        if path:
            self.open_study(Path(path))

    def edit_study(self, *, new: bool = False) -> None:
        from affectscope.gui.bench.study_editor import StudyEditor

        desk, session = self._desk, self._desk.session
        study = bundled_study("example_study") if new or desk.study is NO_STUDY else desk.study
        names = [stream.name for stream in session.recording().streams]
        headers = [session.header_of(name) for name in names]
        # A name and a type still fit on another computer; twins need the exact choice.
        short = [f"{header.name}:{header.type}" for header in headers]
        ticked = [
            s if short.count(s) == 1 else h.choice for s, h in zip(short, headers, strict=True)
        ]
        mapped = [
            replace(role, channel=f"{name}/{role.channel}")
            for name in names
            for role in session.mapped_channels(name)
        ]
        editor = StudyEditor(
            study, ticked, list(dict.fromkeys([*study.channels, *mapped])), self._window
        )
        editor.saved.connect(self.use_study)
        editor.finished.connect(editor.deleteLater)
        editor.open()

    def set_purpose(self, purpose: Purpose) -> None:
        if purpose is self._desk.purpose or not self._desk.is_idle:
            return
        was_rehearsal = self._desk.purpose is Purpose.REHEARSAL
        self._desk.set_purpose(purpose)
        # A model of simulated people was chosen for just this: the simulator.
        fits = not was_rehearsal and self._desk.card is not None and self._desk.card.simulated
        if was_rehearsal != (purpose is Purpose.REHEARSAL) and not fits:
            self.use_default_model()
        self.provide_simulator()

    def provide_simulator(self) -> None:
        def started(simulator: rehearsal.Simulator) -> None:
            if self._desk.purpose is Purpose.REHEARSAL:
                self._desk.use_simulator(simulator)
            else:
                simulator.close()

        if self._desk.purpose is Purpose.REHEARSAL and not (
            self._desk.simulator or self._simulators.busy
        ):
            name = self._simulator_name
            self._simulators.start(
                "Simulating", lambda _: rehearsal.Simulator(name), started, self._tell
            )

    def tick(self, choices: Sequence[str], on: bool) -> None:
        try:
            self._desk.tick(choices, on=on)
        except InputError as error:
            self._tell(error)

    def map_channels(self, choice: str) -> None:
        from affectscope.gui.bench.channel_dialog import ChannelDialog

        if self._desk.session.recording().streams:
            name = next((s.name for s in self._desk.status.streams if s.choice == choice), "")
            dialog = ChannelDialog(self._desk.session, name, self._window)
            dialog.finished.connect(dialog.deleteLater)
            dialog.open()

    def use_default_model(self) -> None:
        rehearsing = self._desk.purpose is Purpose.REHEARSAL
        self.use_model(self._desk.study.model or (rehearsal.MODEL if rehearsing else ""))

    def use_model(self, name: str) -> None:
        def read_card(_: Progress) -> "ModelCard | None":
            from affectscope.engine.learning.model_file import find_model, load_card

            return load_card(find_model(name)) if name else None

        def refused(error: Exception) -> None:
            self._desk.set_model("", None)
            self._tell(error)

        self._chosen_meanwhile = name
        self._models.start(
            "Reading the model", read_card, partial(self._desk.set_model, name), refused
        )
        self.list_library()

    def choose_model_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(
            self._window, "Open a model", "", "Model (*.model);;All files (*)"
        )
        self.use_model(path or self._desk.model)

    def list_library(self) -> None:
        def names(_: Progress) -> list[str]:
            from affectscope.engine.learning.library import list_models

            return [entry.name for entry in list_models()]

        self._library.start("Listing models", names, self.library_listed.emit, self._tell)

    def shut_down(self) -> None:
        for tasks in (self._studies, self._simulators, self._models, self._library):
            tasks.cancel()
