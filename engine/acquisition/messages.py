"""What passes between a live session and its recorder.

A Plan is the whole wanted state and not a command, so a restarted recorder needs nothing else.
"""

from dataclasses import dataclass, field
from pathlib import Path

from affectscope.engine.acquisition.status import Status
from affectscope.engine.recording.mapping import ChannelRole
from affectscope.engine.sessions.header import StreamHeader
from affectscope.engine.sessions.journal import Entry


@dataclass(frozen=True)
class Order:
    """One session to record. `stop_at` is on the LSL clock. Each rise of `saves` is one attempt."""

    session: Path
    session_id: str
    seconds: float | None = None
    stop_at: float | None = None
    saves: int = 0


@dataclass(frozen=True)
class Plan:
    """With `outlive`, a recording goes on when its operator's process has gone."""

    choices: tuple[str, ...] | None = ()
    rate_hz: float | None = None
    roles: tuple[ChannelRole, ...] = ()
    order: Order | None = None
    outlive: bool = True


@dataclass(frozen=True)
class Request:
    """Each entry comes with the journal that it is meant for."""

    plan: Plan
    entries: tuple[tuple[Path, Entry], ...] = ()


@dataclass(frozen=True)
class Report:
    """`journal` is the one to show, and `origin` its time 0. `available` is None if unchanged."""

    status: Status = field(default_factory=Status)
    order: Order | None = None
    journal: Path | None = None
    origin: float | None = None
    available: tuple[StreamHeader, ...] | None = None
    refused: tuple[str, ...] = ()
    entries_stored: bool = True
