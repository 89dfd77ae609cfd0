"""Sessions whose window or recorder went away: finding them, and finishing them."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from affectscope.engine.acquisition.link import LINK_ERRORS
from affectscope.engine.errors import InputError
from affectscope.engine.outputs import remove_drafts
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.recording import Recording
from affectscope.engine.sessions import tickets
from affectscope.engine.sessions.codec import from_plain
from affectscope.engine.sessions.journal import (
    JOURNAL_SUFFIX,
    Fact,
    Opening,
    Origin,
    journal_path,
    remove_journal,
)
from affectscope.engine.sessions.journal_file import JournalFile
from affectscope.engine.sessions.journal_reader import JournalReader

_STRANGER_WAIT_S = 5.0


@dataclass(frozen=True)
class Unfinished:
    """`running`: its recorder is still recording. `stopped`: it was stopped, and not yet saved."""

    path: Path
    participant: str
    started_at: datetime | None
    running: bool
    stopped: bool
    saved_up_to_s: float

    def describe(self) -> str:
        reached = clock_time(self.saved_up_to_s)
        if self.running:
            return (
                f"{self.path} is still being recorded without a window, and has reached {reached}."
            )
        if self.stopped:
            return f"{self.path} was stopped at {reached}, but not saved. Nothing is lost."
        return f"{self.path} was interrupted. It is safe up to {reached}; what came later is lost."


@dataclass(frozen=True)
class Recovered:
    """`losses` say in sentences what is not in the file; a whole session has none."""

    path: Path
    saved_up_to_s: float
    losses: tuple[str, ...]


def clock_time(time_s: float) -> str:
    minutes, seconds = divmod(int(10 * max(time_s, 0)) / 10, 60)
    return f"{minutes:.0f}:{seconds:04.1f}"


def unfinished_sessions() -> list[Unfinished]:
    """This user's sessions that have a journal and nobody attending to them."""
    found = []
    for ticket in tickets.all_tickets():
        if tickets.is_held(tickets.operator_lock(ticket.session)):
            continue
        if journal_path(ticket.session).exists():
            with suppress(InputError, sqlite3.Error):  # `recover` names the cause.
                found.append(describe_unfinished(ticket.session))
        elif ticket.session.parent.exists():  # If not, its drive may be plugged in again.
            tickets.remove_ticket(ticket.session)
    return found


def describe_unfinished(session: Path) -> Unfinished:
    with closing(JournalFile(journal_path(session))) as file:
        origin = file.fact(Fact.ORIGIN)
        return Unfinished(
            session,
            from_plain(Opening, file.fact(Fact.OPENING)).participant,
            Origin(**origin).date if origin else None,
            running=tickets.is_held(tickets.writer_lock(session)),
            stopped=bool(file.fact(Fact.STOPPED)),
            saved_up_to_s=file.fact(Fact.SAVED_UP_TO) or 0.0,
        )


def read_unfinished(session: Path) -> Recording:
    """The signals, trials and metadata that its journal holds so far."""
    reader = JournalReader(journal_path(session))
    reader.refresh()
    return reader.recording()


def recover(path: Path, out: Path | None = None, *, progress: Progress = no_progress) -> Recovered:
    """Save an unfinished session, to `out` if given. A recorder left alone is stopped first."""
    from affectscope.engine.sessions.hdf5 import read_session
    from affectscope.engine.sessions.saving import save_journal

    session = path.with_name(path.name.removesuffix(JOURNAL_SUFFIX))
    if not journal_path(session).exists() and not session.is_file():
        raise InputError(f"{session} has no journal ({journal_path(session).name}) to recover.")
    losses: tuple[str, ...] = ()
    with _taken_over(session, progress) as was_running:
        if not journal_path(session).exists():
            return Recovered(session, read_session(session).duration_s, ())
        try:
            state = describe_unfinished(session)
            if not state.stopped and not was_running:
                losses = (
                    f"The recording was interrupted at {clock_time(state.saved_up_to_s)}. Anything "
                    "that the devices sent or the operator entered after that is lost.",
                )
            save_journal(session, out, notices=losses, progress=progress)
        except sqlite3.Error as error:
            raise InputError(f"{journal_path(session)} is damaged: {error}") from error
    saved = read_session(out or session)
    return Recovered(out or session, saved.duration_s, (*losses, *_gaps(saved)))


def _gaps(recording: Recording) -> Iterator[str]:
    for stream in recording.streams:
        if gaps := stream.gaps:
            missing_s = sum(stop_s - start_s for start_s, stop_s in gaps)
            count = "a gap at" if len(gaps) == 1 else f"{len(gaps)} gaps, the first at"
            yield f"{stream.name} misses {missing_s:.1f} s, in {count} {clock_time(gaps[0][0])}."


def discard(session: Path) -> None:
    """Delete an unfinished session's journal, and with it the samples."""
    with _taken_over(session, no_progress):
        remove_drafts(session)
        if not remove_journal(journal_path(session)):
            raise InputError(f"{journal_path(session)} is open in another program.")


@contextmanager
def _taken_over(session: Path, progress: Progress) -> Iterator[bool]:
    """Hold both locks. Yields whether a recorder was recording until now."""
    operator, writer = tickets.operator_lock(session), tickets.writer_lock(session)
    busy = InputError(f"{session} is being recorded. Stop it where it was started.")
    if not tickets.take(operator, 1.0):
        raise busy
    try:
        ticket, was_running = tickets.ticket_of(session), False
        if ticket and tickets.is_held(writer):
            with suppress(*LINK_ERRORS), ticket.recorder.connect() as link:
                link.send(None)
                was_running = link.recv()
        give_up = time.monotonic() + _STRANGER_WAIT_S
        while not tickets.take(writer, 0.2):
            progress(0, 1, "Waiting for the recorder to finish")
            if ticket is None and time.monotonic() > give_up:
                raise busy
        yield was_running
    finally:
        writer.release()
        operator.release()
        if not journal_path(session).exists():
            tickets.remove_ticket(session)
