"""Claiming a session's name: for a new recording, or to go on with an unfinished one."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock

from affectscope.engine.acquisition.link import Address
from affectscope.engine.errors import InputError
from affectscope.engine.outputs import refuse_existing
from affectscope.engine.recording.mapping import ChannelRole
from affectscope.engine.sessions import tickets
from affectscope.engine.sessions.codec import from_plain
from affectscope.engine.sessions.journal import (
    Entry,
    Fact,
    Kind,
    Opening,
    create_journal,
    journal_path,
)
from affectscope.engine.sessions.journal_file import JournalFile


@dataclass(frozen=True)
class Reopened:
    """`recorder` is set where the session's own recorder still runs."""

    session_id: str
    choices: tuple[str, ...] | None
    roles: tuple[ChannelRole, ...]
    recorder: Address | None
    lock: BaseFileLock


def refuse_taken(session: Path, *, overwrite: bool) -> None:
    if session.is_dir():
        raise InputError(f"{session} is a folder. Give the name of a file.")
    refuse_existing(session, overwrite=overwrite)
    if journal_path(session).exists():
        raise InputError(
            f"{session} has an unfinished recording. Run `affectscope recover` on it first."
        )
    if session.exists():
        import h5py

        try:
            if h5py.is_hdf5(session):
                h5py.File(session, "r+").close()
        except OSError as error:
            raise InputError(f"{session} is open or protected, so it is not replaced.") from error


def open_new(
    session: Path, opening: Opening, metadata: Mapping[str, object], recorder: Address
) -> BaseFileLock:
    """Returns the operator's lock, held."""
    refuse_taken(session, overwrite=opening.overwrite)
    entries = [Entry.of(Kind.FACT, Fact.OPENING, opening)]
    entries += [Entry.of(Kind.METADATA, key, value) for key, value in metadata.items()]
    lock = _operate(session)
    try:
        tickets.write_ticket(tickets.Ticket(session, recorder))
        create_journal(journal_path(session), entries)
    except (OSError, sqlite3.Error) as error:
        lock.release()
        raise InputError(f"{session} cannot be recorded there: {error}") from error
    return lock


def reopen(session: Path, recorder: Address) -> Reopened:
    if not journal_path(session).exists():
        raise InputError(f"{session} has no journal to go on with.")
    with closing(JournalFile(journal_path(session))) as file:
        session_id = from_plain(Opening, file.fact(Fact.OPENING)).session_id
        roles = from_plain(tuple[ChannelRole, ...], file.fact(Fact.ROLES) or ())
        choices = file.fact(Fact.CHOICES, otherwise=[])
    lock, ticket = _operate(session), tickets.ticket_of(session)
    running = ticket.recorder if ticket and tickets.is_held(tickets.writer_lock(session)) else None
    tickets.write_ticket(tickets.Ticket(session, running or recorder))
    return Reopened(session_id, None if choices is None else tuple(choices), roles, running, lock)


def _operate(session: Path) -> BaseFileLock:
    lock = tickets.operator_lock(session)
    if not tickets.take(lock, 0.2):
        raise InputError(f"{session} is being recorded from another window or command.")
    return lock
