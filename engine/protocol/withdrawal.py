"""Withdrawn consent: finding all that is held of one person, and removing it."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.ledger import KnownExport, exports_of
from affectscope.engine.features.cache import cached_for
from affectscope.engine.learning.library import models_trained_on
from affectscope.engine.protocol.pseudonyms import REGISTER_NAME, retire_pseudonym, was_used
from affectscope.engine.protocol.study import load_study
from affectscope.engine.sessions import recovery, tickets
from affectscope.engine.sessions.edits import edit_files
from affectscope.engine.sessions.hdf5 import read_session
from affectscope.engine.sessions.journal import JOURNAL_SUFFIX, journal_path


@dataclass(frozen=True)
class Withdrawal:
    """Exports and models are only listed, since they may hold other people too.

    `unreadable` are files that might be this person's, but do not say.
    """

    participant: str
    folder: Path
    sessions: tuple[Path, ...]
    unfinished: tuple[Path, ...]
    edits: tuple[Path, ...]
    cached: tuple[Path, ...]
    exports: tuple[KnownExport, ...]
    models: tuple[Path, ...]
    unreadable: tuple[Path, ...]

    @property
    def files(self) -> list[Path]:
        """What `carry_out` deletes."""
        return [*self.sessions, *map(journal_path, self.unfinished), *self.edits, *self.cached]

    def describe(self) -> str:
        exports = [
            f"{path} (with other people)" if export.shared else path
            for export in self.exports
            for path in export.paths
        ]
        own = [path for path in self.files if path not in self.cached]
        lists: dict[str, Sequence[object]] = {
            "To be removed": [*own, f"{len(self.cached)} files of cached features"],
            "Exports, which you must deal with": exports or ["none known"],
            "Models trained on this person, to remove or train again": self.models
            or ["none known"],
            "Unreadable, so check whose they are": self.unreadable,
        }
        blocks = ([f"{heading}:", *map(str, items)] for heading, items in lists.items() if items)
        return "\n".join("\n  ".join(lines) for lines in blocks)

    def carry_out(self) -> None:
        for session in self.unfinished:
            if tickets.is_held(tickets.operator_lock(session)):
                raise InputError(
                    f"{session} is being recorded. Stop it first. Nothing was removed."
                )
        registers = {path.parent for path in self.folder.rglob(REGISTER_NAME)}
        for folder in {self.folder, *(f for f in registers if was_used(f, self.participant))}:
            retire_pseudonym(folder, self.participant)
        for session in self.unfinished:
            recovery.discard(session)
        # An orphaned recorder saves as it is stopped.
        just_saved = [path for path in self.unfinished if _owner(path) == self.participant]
        # Sessions go last: if a file resists, a second run still finds what belongs to them.
        for path in (*self.cached, *self.edits, *just_saved, *self.sessions):
            path.unlink(missing_ok=True)


def plan_withdrawal(participant: str, place: Path) -> Withdrawal:
    """`place` is a sessions folder or a study file. A session's content says whose it is."""
    folder = load_study(place).sessions_folder if place.is_file() else place.absolute()
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of sessions.")
    kinds = (".h5", ".hdf5", JOURNAL_SUFFIX)
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in kinds)
    owners = {path: _owner(path) for path in files}
    theirs = [
        path for path, owner in owners.items() if (owner or "").casefold() == participant.casefold()
    ]
    if not participant or not (theirs or was_used(folder, participant)):
        raise InputError(f"{folder} holds no session of {participant!r}.")
    spellings = sorted({owners[path] or "" for path in theirs}) or [participant]
    # A link's target goes too, or the data would only seem to be gone.
    saved = [p for path in theirs if path.suffix != JOURNAL_SUFFIX for p in (path, path.resolve())]
    unfinished = [path.with_suffix("") for path in theirs if path.suffix == JOURNAL_SUFFIX]
    sessions = tuple(
        dict.fromkeys(p for p in saved if p in theirs or not p.is_relative_to(folder.resolve()))
    )
    exports = (export for name in spellings for export in exports_of(name))
    return Withdrawal(
        spellings[0],
        folder,
        sessions,
        tuple(unfinished),
        edits=tuple(dict.fromkeys(edits for path in sessions for edits in edit_files(path))),
        cached=tuple(sorted({file for name in spellings for file in cached_for(name, sessions)})),
        exports=tuple(export for export in exports if not set(export.paths) <= {*saved}),
        models=tuple(entry.path for entry in models_trained_on(participant)),
        unreadable=tuple(path for path, owner in owners.items() if owner is None),
    )


def _owner(path: Path) -> str | None:
    try:
        if path.suffix == JOURNAL_SUFFIX:
            return recovery.describe_unfinished(path.with_suffix("")).participant
        return read_session(path).participant
    except (InputError, OSError, sqlite3.Error):
        return None
