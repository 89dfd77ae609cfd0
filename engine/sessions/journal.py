"""The SQLite file that a recording is appended to, which survives a kill at any moment."""

import json
import sqlite3
import uuid
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from affectscope.engine.outputs import whole_file
from affectscope.engine.recording import Purpose, SampleArray
from affectscope.engine.sessions.codec import FORMAT_VERSION, to_json
from affectscope.engine.sessions.header import TEXT, StreamHeader

JOURNAL_SUFFIX = ".journal"
# What waits in memory for a full disk to be cleared. Samples beyond it are lost, as a gap.
_MOST_WAITING_BYTES = 512 * 2**20

_SCHEMA = f"""
PRAGMA synchronous = OFF;
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, key TEXT, value TEXT, UNIQUE (kind, key)
);
CREATE TABLE blocks (
    id INTEGER PRIMARY KEY, stream INTEGER, connection TEXT, first INTEGER, count INTEGER,
    origin REAL, received REAL, offset_at REAL, offset REAL, stamps BLOB, samples BLOB
);
CREATE UNIQUE INDEX blocks_by_sample ON blocks (stream, first);
"""
_PUT_ENTRY = "INSERT OR REPLACE INTO entries (kind, key, value) VALUES (?, ?, ?)"


class Kind(StrEnum):
    FACT = "fact"
    STREAM = "stream"
    ANNOTATION = "annotation"
    ESTIMATE = "estimate"
    METADATA = "metadata"
    NOTICE = "notice"


class Fact(StrEnum):
    OPENING = "opening"
    ORIGIN = "origin"
    CHOICES = "choices"
    ROLES = "roles"
    SAVED_UP_TO = "saved_up_to_s"
    STOPPED = "stopped"


class Entry(NamedTuple):
    """Anything but samples. It replaces an entry of the same kind and key, so it can be resent."""

    kind: str
    key: str
    json: str

    @classmethod
    def of(cls, kind: Kind, key: str, value: object) -> "Entry":
        return cls(str(kind), str(key), to_json(value))


@dataclass(frozen=True)
class Opening:
    """What is known of a session before its first sample."""

    participant: str = ""
    purpose: Purpose = Purpose.REAL
    overwrite: bool = False
    session_id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class Origin:
    """The session's time 0 on the recorder's LSL clock, and in seconds since 1970."""

    local_s: float
    wall_s: float

    @property
    def date(self) -> datetime:
        return datetime.fromtimestamp(self.wall_s, UTC).astimezone()


@dataclass(frozen=True)
class StoredStream:
    name: str
    header: StreamHeader


class Block(NamedTuple):
    """Samples that arrived together. `origin` and `received` are on the recorder's LSL clock, and
    `offset` is a new measurement of it against the source's, made at the source's `offset_at`.
    """

    stream: int
    connection: str
    first: int
    size: int
    origin: float
    received: float
    offset_at: float | None
    offset: float | None
    stamps: bytes
    samples: bytes


def journal_path(session: Path) -> Path:
    return session.with_name(session.name + JOURNAL_SUFFIX)


def create_journal(path: Path, entries: Iterable[Entry]) -> None:
    with whole_file(path) as draft, closing(sqlite3.connect(draft)) as database:
        database.executescript(_SCHEMA)
        with database:
            database.executemany(_PUT_ENTRY, entries)
        database.execute("PRAGMA journal_mode = WAL")
        _remove_companions(path)


def remove_journal(path: Path) -> bool:
    """Whether it is gone: Windows keeps a file that a reader still has open."""
    try:
        path.unlink(missing_ok=True)
        _remove_companions(path)
    except PermissionError:
        return False
    return True


def _remove_companions(path: Path) -> None:
    for ending in ("-wal", "-shm"):
        path.with_name(path.name + ending).unlink(missing_ok=True)


def connect(path: Path, mode: str) -> sqlite3.Connection:
    address = f"{path.resolve().as_uri()}?mode={mode}"
    return sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)


def encode_samples(samples: SampleArray) -> bytes:
    """Samples by channels. Text comes from LSL as bytes, and need not be UTF-8."""
    if samples.dtype == object:
        return json.dumps([text.decode("utf-8", "replace") for text in samples.flat]).encode()
    return samples.tobytes()


def decode_samples(blobs: list[bytes], header: StreamHeader) -> SampleArray:
    if header.sample_type == TEXT:
        flat = np.array([text for blob in blobs for text in json.loads(blob)], dtype=object)
    else:
        flat = np.frombuffer(b"".join(blobs), header.sample_type)
    return flat.reshape(-1, header.channel_count)


class JournalWriter:
    """Keeps what it is given until a commit succeeds. `fault` says why the last one did not."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fault = ""
        self._database = connect(path, "rw")
        self._database.execute("PRAGMA fullfsync = ON")  # On macOS, a plain one is not enough.
        self._blocks: list[Block] = []
        self._entries: dict[tuple[str, str], Entry] = {}
        self._waiting_bytes = 0

    @property
    def is_overflowing(self) -> bool:
        return self._waiting_bytes > _MOST_WAITING_BYTES

    def facts(self, kind: Kind) -> dict[str, str]:
        query = "SELECT key, value FROM entries WHERE kind = ? ORDER BY id"
        return dict(self._database.execute(query, (str(kind),)))

    def sample_count(self, stream: int) -> int:
        query = "SELECT first + count FROM blocks WHERE stream = ? ORDER BY first DESC LIMIT 1"
        return int((self._database.execute(query, (stream,)).fetchone() or (0,))[0])

    def append(self, block: Block) -> None:
        self._blocks.append(block)
        self._waiting_bytes += len(block.samples) + len(block.stamps)

    def put(self, entry: Entry) -> None:
        self._entries[entry.kind, entry.key] = entry

    def commit(self, *, to_disk: bool, drop_before: float | None = None) -> bool:
        """Any commit outlasts a kill, and one `to_disk` a power cut. `drop_before` trims the
        blocks that were received earlier.
        """
        if not self._blocks and not self._entries:
            return True
        try:
            self._database.execute(f"PRAGMA synchronous = {'FULL' if to_disk else 'NORMAL'}")
            with self._database as database:
                database.execute("BEGIN IMMEDIATE")
                database.executemany(_PUT_ENTRY, self._entries.values())
                database.executemany(f"INSERT INTO blocks VALUES (NULL{', ?' * 10})", self._blocks)
                if drop_before is not None:
                    oldest = "SELECT id FROM blocks WHERE received >= ? ORDER BY id LIMIT 1"
                    database.execute(f"DELETE FROM blocks WHERE id < ({oldest})", (drop_before,))
        except sqlite3.Error as error:
            self.fault = str(error)
            return False
        self.fault, self._blocks, self._entries, self._waiting_bytes = "", [], {}, 0
        return True

    def close(self) -> None:
        self._database.close()
