"""The list of sessions that are not saved yet, and the locks that say who has each one."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from affectscope.engine.acquisition.link import Address
from affectscope.engine.home import user_folder
from affectscope.engine.outputs import whole_file
from affectscope.engine.sessions.codec import from_json, to_json
from affectscope.engine.sessions.journal import journal_path, remove_journal


@dataclass(frozen=True)
class Ticket:
    """`recorder` is where the recorder that last wrote the session listens, if it still runs."""

    session: Path
    recorder: Address


def _ticket_path(session: Path) -> Path:
    name = hashlib.sha256(bytes(session.resolve())).hexdigest()[:20]
    return user_folder("data", "unfinished") / f"{name}.json"


def write_ticket(ticket: Ticket) -> None:
    with whole_file(_ticket_path(ticket.session), overwrite=True) as draft:
        draft.touch(mode=0o600)
        draft.write_text(to_json(ticket), encoding="utf-8")


def ticket_of(session: Path) -> Ticket | None:
    return _read(_ticket_path(session))


def all_tickets() -> list[Ticket]:
    tickets = map(_read, sorted(user_folder("data", "unfinished").glob("*.json")))
    return [ticket for ticket in tickets if ticket]


def _read(path: Path) -> Ticket | None:
    try:
        return from_json(Ticket, path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def remove_ticket(session: Path) -> None:
    """Call with both locks released, once the journal has gone."""
    _ticket_path(session).unlink(missing_ok=True)
    remove_lock(operator_lock(session))
    remove_leftovers(session)


def remove_leftovers(session: Path) -> None:
    """What a saved session's journal leaves beside it, also if a kill cut its removal short."""
    remove_journal(journal_path(session))
    remove_lock(writer_lock(session))


def remove_lock(lock: BaseFileLock) -> None:
    try:
        Path(lock.lock_file).unlink(missing_ok=True)
    except PermissionError:  # Windows: somebody is looking at it this moment.
        return


def operator_lock(session: Path) -> BaseFileLock:
    """Held by the window or command that runs the session."""
    return FileLock(_ticket_path(session).with_suffix(".lock"), thread_local=False)


def writer_lock(session: Path) -> BaseFileLock:
    """Held by the process that writes the session's journal, or saves it."""
    return FileLock(f"{journal_path(session)}.lock", thread_local=False)


def take(lock: BaseFileLock, timeout_s: float = 0.0) -> bool:
    try:
        lock.acquire(timeout=timeout_s)
    except Timeout:
        return False
    return True


def is_held(lock: BaseFileLock) -> bool:
    if taken := take(lock):
        lock.release()
    return not taken
