"""Which exports hold whose data, so that a person who withdraws can be found in them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from affectscope.engine.home import user_folder


@dataclass(frozen=True)
class KnownExport:
    """The files of one export. In a BIDS data set, those of one recording."""

    paths: tuple[Path, ...]
    format: str
    participants: tuple[str, ...]

    @property
    def shared(self) -> bool:
        """Whether the files hold other people too."""
        return len(self.participants) > 1


_ENTRY = TypeAdapter(KnownExport)


def note_export(paths: Iterable[Path], format: str, participants: Iterable[str]) -> None:
    entry = KnownExport(tuple(map(Path.resolve, paths)), format, tuple(dict.fromkeys(participants)))
    with FileLock(_ledger().with_suffix(".lock")), _ledger().open("ab") as file:
        # Starting on a new line keeps a line that a crash cut short from spoiling this one.
        file.write(b"\n" + _ENTRY.dump_json(entry))


def exports_of(participant: str) -> list[KnownExport]:
    """This user's exports of the participant that still exist and were not exported over."""
    lines = _ledger().read_bytes().splitlines() if _ledger().exists() else []
    rewritten: set[Path] = set()
    found = []
    for entry in (_ENTRY.validate_json(line) for line in reversed(lines) if line.endswith(b"]}")):
        if participant in entry.participants:
            paths = tuple(path for path in entry.paths if path not in rewritten and path.exists())
            found += [replace(entry, paths=paths)] if paths else []
        rewritten.update(entry.paths)
    return found[::-1]


def _ledger() -> Path:
    return user_folder("data") / "exports.jsonl"
