"""Which exports hold whose data, so that a person who withdraws can be found in them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from affectscope.engine.home import user_folder
from affectscope.engine.outputs import whole_file


@dataclass(frozen=True)
class KnownExport:
    """The files of one export. In a BIDS data set, those of one recording."""

    paths: tuple[Path, ...]
    format: str
    participants: tuple[str, ...]
    bids_root: Path | None = None
    # Size and modification time, by which a later, unrelated file of the same name is told apart.
    stamps: tuple[tuple[int, int], ...] = ()

    @property
    def shared(self) -> bool:
        """Whether the files hold other people too."""
        return len(self.participants) > 1

    @property
    def changed(self) -> bool:
        """Whether a file was written again by something else, and may now hold other data."""
        return self.stamps != tuple(map(_stamp, self.paths))


_ENTRY = TypeAdapter(KnownExport)


def note_export(
    paths: Iterable[Path], format: str, participants: Iterable[str], bids_root: Path | None = None
) -> None:
    files = tuple(path.resolve() for path in paths)
    people = tuple(dict.fromkeys(filter(None, participants)))
    root = bids_root and bids_root.resolve()
    entry = KnownExport(files, format, people, root, tuple(map(_stamp, files)))
    with _ledger() as path, path.open("ab") as file:
        # Starting on a new line keeps a line that a crash cut short from spoiling this one.
        file.write(b"\n" + _ENTRY.dump_json(entry))


def exports_of(participant: str) -> list[KnownExport]:
    """The exports made by this user that still exist and hold the participant's data."""
    with _ledger() as path:
        return [entry for entry in _current(path) if participant in entry.participants]


def forget(participant: str) -> None:
    """Take the participant's code out of the ledger."""
    with _ledger() as path:
        entries = [
            replace(entry, participants=tuple(p for p in entry.participants if p != participant))
            for entry in _current(path, only_existing=False)
        ]
        with whole_file(path, overwrite=True) as draft:
            draft.write_bytes(b"\n".join(_ENTRY.dump_json(e) for e in entries if e.participants))


@contextmanager
def _ledger() -> Iterator[Path]:
    path = user_folder("data") / "exports.jsonl"
    with FileLock(path.with_suffix(".lock")):
        path.touch()
        yield path


def _current(path: Path, *, only_existing: bool = True) -> list[KnownExport]:
    """A file belongs to the last export that wrote it."""
    lines = [line for line in path.read_bytes().splitlines() if line.endswith(b"]}")]
    claimed: set[Path] = set()
    entries = []
    for entry in map(_ENTRY.validate_json, reversed(lines)):
        kept = {
            file: stamp
            for file, stamp in zip(entry.paths, entry.stamps, strict=False)
            if file not in claimed and (file.exists() or not only_existing)
        }
        claimed.update(entry.paths)
        if kept:
            entries.append(replace(entry, paths=tuple(kept), stamps=tuple(kept.values())))
    return entries[::-1]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
