"""The journal of a recording's edits: a line of JSON for each edit, undo and redo.

It lies beside the recording or, where that folder cannot be written, in the user's data folder.
Both are read. Nothing is written before the first edit, and no line is ever changed.
"""

import hashlib
import heapq
import json
import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import AwareDatetime, Field, TypeAdapter, ValidationError

from affectscope.engine.errors import InputError
from affectscope.engine.home import user_folder
from affectscope.engine.outputs import safe_file_name
from affectscope.engine.recording import Recording
from affectscope.engine.sessions.edits_changes import Change, apply_changes

FORMAT_VERSION = 1
EDITS_SUFFIX = ".edits.jsonl"


class Action(StrEnum):
    EDIT = "edit"
    UNDO = "undo"
    REDO = "redo"


@dataclass(frozen=True)
class Entry:
    """An undo or redo repeats the `id` of its edit. `recording` tells the recording that was
    edited from another that later takes its file name.
    """

    format_version: int
    time: AwareDatetime
    action: Action
    summary: str
    id: str
    recording: str
    changes: tuple[Annotated[Change, Field(discriminator="target")], ...] = ()


def edits_path(path: Path, participant: str = "") -> Path:
    """The journal beside a file or folder. Name a participant only where it holds several."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link's edits lie beside the link)
    person = f".{safe_file_name(participant)}" if participant else ""
    return path.with_name(f"{path.name}{person}{EDITS_SUFFIX}")


def edit_files(path: Path, participant: str = "") -> list[Path]:
    """The journals that exist for a recording, wherever they lie."""
    people = dict.fromkeys(("", participant))
    return [place for person in people for place in _places(path, person) if place.is_file()]


def edits_fingerprint(path: Path, participant: str = "") -> str:
    """Changes with every edit, undo and redo. It is empty for a recording without edits."""
    journals = [journal.read_bytes() for journal in edit_files(path, participant)]
    return hashlib.sha256(b"".join(journals)).hexdigest() if journals else ""


def apply_edits(recording: Recording) -> Recording:
    """The recording with its saved edits. Call it once, after its trials are in place."""
    return recording if recording.path is None else Editor(recording).recording


class Editor:
    """Edits a recording that was read without its edits. Each step is on disk when it returns."""

    def __init__(self, original: Recording) -> None:
        if original.path is None:
            raise ValueError("Only a recording with a file can be edited")
        several_people = "dreamer" in original.format.lower()
        self.original = original
        self._places = _places(original.path, original.participant if several_people else "")
        self._identity = _identity(original)
        self._sizes_read: list[int] = []
        self._load()

    @property
    def journals(self) -> list[Path]:
        return [place for place in self._places if place.is_file()]

    @property
    def undoable(self) -> Entry | None:
        return self._done[-1] if self._done else None

    @property
    def redoable(self) -> Entry | None:
        return self._undone[-1] if self._undone else None

    def edit(self, summary: str, changes: Sequence[Change]) -> None:
        """Make changes that are undone together."""
        self._commit(Action.EDIT, summary, uuid.uuid4().hex[:12], tuple(changes))

    def undo(self) -> None:
        if entry := self.undoable:
            self._commit(Action.UNDO, entry.summary, entry.id)

    def redo(self) -> None:
        if entry := self.redoable:
            self._commit(Action.REDO, entry.summary, entry.id)

    def _commit(
        self, action: Action, summary: str, edit_id: str, changes: tuple[Change, ...] = ()
    ) -> None:
        # The two journals are merged by time, which a clock that was set back must not upset.
        now = max([datetime.now(UTC), *(entry.time for entry in self.log[-1:])])
        entry = Entry(FORMAT_VERSION, now, action, summary, edit_id, self._identity, changes)
        line = _entries().dump_json(entry) + b"\n"
        another_window_wrote = self._sizes() != self._sizes_read
        beside, fallback = self._places
        try:
            _append(beside, line)
        except OSError:
            _append(fallback, line)
        if another_window_wrote:
            self._load()
        else:
            self._sizes_read = self._sizes()
            self._take(_entries().validate_json(line))
            self._rebuild()

    def _sizes(self) -> list[int]:
        return [journal.stat().st_size for journal in self.journals]

    def _load(self) -> None:
        self._sizes_read = self._sizes()
        entries = list(heapq.merge(*map(_read, self.journals), key=lambda entry: entry.time))
        self.log: list[Entry] = []
        self._done: list[Entry] = []
        self._undone: list[Entry] = []
        for entry in entries:
            if entry.recording == self._identity:
                self._take(entry)
        self._foreign = len(entries) - len(self.log)
        self._rebuild()

    def _take(self, entry: Entry) -> None:
        self.log.append(entry)
        if entry.action is Action.EDIT:
            self._done.append(entry)
            self._undone.clear()
            return
        undoing = entry.action is Action.UNDO
        source, target = (self._done, self._undone) if undoing else (self._undone, self._done)
        for index in reversed(range(len(source))):
            if source[index].id == entry.id:
                target.append(source.pop(index))
                break

    def _rebuild(self) -> None:
        changes = [change for entry in self._done for change in entry.changes]
        self.recording = apply_changes(self.original, changes) if changes else self.original
        if self._foreign:
            notice = (
                f"{self._places[0].name} holds edits of an earlier recording of this name, or of "
                "this one read at another rate. They are kept, but not applied."
            )
            self.recording = replace(self.recording, notices=(*self.recording.notices, notice))


def _places(path: Path, participant: str) -> tuple[Path, Path]:
    beside = edits_path(path, participant)
    folder_key = hashlib.sha256(os.fsencode(beside.parent.resolve())).hexdigest()[:16]
    return beside, user_folder("data", "edits") / f"{folder_key}-{beside.name}"


def _identity(recording: Recording) -> str:
    sizes = ((stream.sample_count, stream.rate_hz) for stream in recording.regular_streams)
    samples, rate_hz = max(sizes, default=(0, 0.0))
    identity, started = f"{samples} samples at {rate_hz:.3g} Hz", recording.started_at
    if started is None:
        return identity
    if started.tzinfo is not None:
        started = started.astimezone(UTC)
    return f"{identity} from {started:%Y-%m-%d %H:%M}"


@cache
def _entries() -> TypeAdapter[Entry]:
    return TypeAdapter(Entry)


def _is_whole(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _read(journal: Path) -> list[Entry]:
    *lines, tail = journal.read_bytes().split(b"\n")
    # A crash can leave half a line, of an edit that was never shown as made.
    lines += [tail] if _is_whole(tail) else []
    entries = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            version = json.loads(line)["format_version"]
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{journal} has format version {version}, from a newer Affectscope. "
                    "Update to open it."
                )
            entries.append(_entries().validate_json(line))
        except (ValueError, KeyError, TypeError, ValidationError) as error:
            raise InputError(
                f"{journal} is damaged at line {number}. Repair or remove that line, or move the "
                "file away to open the recording without its edits."
            ) from error
    return entries


def _append(journal: Path, line: bytes) -> None:
    with journal.open("ab+", buffering=0) as file:
        file.seek(0)
        whole, newline, tail = file.readall().rpartition(b"\n")
        size = len(whole + newline)
        if _is_whole(tail):
            line, size = b"\n" + line, size + len(tail)
        try:
            file.truncate(size)
            if file.write(line) != len(line):
                raise OSError(f"{journal} could not be written: the disk is full.")
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
