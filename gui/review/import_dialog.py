"""Asks what a file does not say about its channels and rate, and lets the user overrule it."""

from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QWidget

from affectscope.engine.errors import InputError
from affectscope.engine.features.registry import signal_types
from affectscope.engine.readers import ReadOptions, Source, answers
from affectscope.engine.readers.limits import MAX_RATE_HZ
from affectscope.engine.readers.rates import can_take_rate, lacks_rate
from affectscope.engine.recording import Recording
from affectscope.gui.widgets.channel_table import ChannelTable
from affectscope.gui.widgets.form_dialog import FormDialog
from affectscope.gui.widgets.parts import button, label, row
from affectscope.gui.widgets.tasks import TaskBar


@dataclass(frozen=True)
class _Loaded:
    stored: Recording
    answer: answers.Answer
    folder: Path | None
    signals: list[str]


class ImportDialog(FormDialog):
    """Once accepted, the answer is remembered, and `source` opens with it."""

    def __init__(self, source: Source, parent: QWidget | None = None) -> None:
        self.source = source
        self._loaded: _Loaded | None = None
        self.question = label("Reading the file…", wrap=True)
        self.rate = QDoubleSpinBox(decimals=4, maximum=MAX_RATE_HZ, suffix=" Hz")
        self.rate.setSpecialValueText("not known")
        self.rate.setMinimumWidth(140)
        self._length = label(role="muted")
        self.table = ChannelTable()
        self.scope = QComboBox()
        self.scope.addItem("this file")
        for folder in source.path.absolute().parents[:2]:
            self.scope.addItem(
                f"every file with these channels under {folder.name or folder}", folder
            )
        self._tasks = TaskBar()
        hint = "Select several rows to set them at once. A channel left open is not analysed."
        super().__init__(
            f"Channels of {source.path.name}",
            self.question,
            row(label("Sampling rate"), self.rate, self._length, None),
            (self.table, 1),
            label(hint, "muted", wrap=True),
            row(label("Remember for"), (self.scope, 1), button("As in the file", self._reset)),
            self._tasks,
            parent=parent,
        )
        self.resize(760, 520)
        self.rate.valueChanged.connect(self._show_length)
        self.finished.connect(self._tasks.cancel)
        self._tasks.start("Reading", lambda _: _load(source), self._show, self._refuse)

    @property
    def ready(self) -> bool:
        return self._loaded is not None

    def apply(self) -> None:
        if self._loaded is None:
            raise InputError("The file has not been read yet.")
        stored, rate_hz = self._loaded.stored, self.rate.value()
        if not rate_hz and (lacks_rate(stored) or self.rate.isEnabled()):
            raise InputError("Enter the sampling rate: it is in the recording software's settings.")
        unchanged = not self.rate.isEnabled() or rate_hz == round(self._stored_rate_hz(), 4)
        answer = answers.Answer(self.table.roles, None if unchanged else rate_hz, complete=True)
        answers.remember_answer(stored, answer, self.scope.currentData())
        options = ReadOptions(participant=self.source.options.participant)
        self.source = replace(self.source, options=options)

    def _show(self, loaded: _Loaded) -> None:
        self._loaded, stored = loaded, loaded.stored
        table = ChannelTable(loaded.signals)
        layout = self.layout()
        assert layout is not None
        layout.replaceWidget(self.table, table)
        self.table.deleteLater()
        self.table = table
        asked = ["The file does not say its sampling rate."] if lacks_rate(stored) else []
        asked += answers.open_questions(stored)
        self.question.setText(
            " ".join(asked) or "This is what the file says. Correct what is wrong."
        )
        self.rate.setEnabled(can_take_rate(stored))
        folders = [self.scope.itemData(index) for index in range(1, self.scope.count())]
        if loaded.folder in folders:
            self.scope.setCurrentIndex(folders.index(loaded.folder) + 1)
        self._fill(loaded.answer)

    def _fill(self, answer: answers.Answer) -> None:
        assert self._loaded is not None
        stored = self._loaded.stored
        self.table.set_channels(
            answers.channels_by_name(stored), answers.named_roles(stored, answer)
        )
        self.rate.setValue(answer.rate_hz or self._stored_rate_hz())
        self._show_length()

    def _reset(self) -> None:
        if self._loaded is not None:
            self._fill(answers.Answer())

    def _stored_rate_hz(self) -> float:
        assert self._loaded is not None
        stored = self._loaded.stored
        known = can_take_rate(stored) and not lacks_rate(stored)
        return stored.regular_streams[0].rate_hz if known else 0.0

    def _show_length(self) -> None:
        """The length that a rate implies is the quickest check of it."""
        streams = self._loaded.stored.regular_streams if self._loaded else []
        if not self.rate.isEnabled():
            self.rate.setSpecialValueText("as in the file")
            self._length.setText(", ".join(dict.fromkeys(f"{s.rate_hz:g} Hz" for s in streams)))
            return
        count = max((stream.sample_count for stream in streams), default=0)
        minutes, seconds = divmod(round(count / self.rate.value()) if self.rate.value() else 0, 60)
        lasting = f", which last {minutes} min {seconds} s" if self.rate.value() else ""
        self._length.setText(f"{count:,} samples{lasting}")

    def _refuse(self, error: Exception) -> None:
        self.question.setText(str(error))


def _load(source: Source) -> _Loaded:
    stored = source.stored()
    answer = answers.merged_answer(stored, source.options)
    return _Loaded(stored, answer, answers.answer_place(stored), signal_types())
