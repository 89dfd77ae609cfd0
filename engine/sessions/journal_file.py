"""Reading a journal's facts and samples, also while its recorder writes."""

import json
import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.recording import (
    Estimate,
    FloatArray,
    SampleArray,
)
from affectscope.engine.sessions.codec import from_json, refuse_newer
from affectscope.engine.sessions.header import StreamHeader
from affectscope.engine.sessions.journal import (
    Fact,
    Kind,
    connect,
    decode_samples,
)

_CACHED_BYTES = 64 * 2**20
_BLOCKS_OF_SPAN = """
    SELECT first, {column} FROM blocks WHERE stream = ? AND first < ? AND first >= coalesce(
        (SELECT max(first) FROM blocks WHERE stream = ? AND first <= ?), 0
    ) ORDER BY first
"""


class JournalFile:
    """One connection that any thread may query, open for as long as anything reads from it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        try:
            self._database = connect(path, "ro")
            refuse_newer(path, self.rows("PRAGMA user_version")[0][0])
            self.rows("SELECT id FROM entries LIMIT 1")
        except sqlite3.Error as error:
            raise InputError(f"{path} cannot be read as a session's journal: {error}") from error

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.execute(query, values).fetchall()

    def fact(self, fact: Fact, otherwise: object = None) -> Any:
        query = "SELECT value FROM entries WHERE kind = ? AND key = ?"
        found = self.rows(query, str(Kind.FACT), str(fact))
        return json.loads(found[0][0]) if found else otherwise

    def estimates(self) -> list[Estimate]:
        query = "SELECT value FROM entries WHERE kind = ? ORDER BY id"
        return [from_json(Estimate, text) for (text,) in self.rows(query, str(Kind.ESTIMATE))]

    def close(self) -> None:
        self._database.close()


class JournalSamples:
    """A stream's samples. A window that slides along fetches only its new end."""

    def __init__(self, file: JournalFile, stream: int, header: StreamHeader) -> None:
        self._file, self._stream, self._header = file, stream, header
        self._cached = 0, decode_samples([], header)
        self._longest = 0

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        step = max(1, _CACHED_BYTES // (8 * self._header.channel_count))
        if rows is not None and stop - first > step:  # A few channels of a long, wide stream.
            starts = range(first, stop, step)
            return np.hstack([self.read(at, min(at + step, stop), rows) for at in starts])
        begins, held = self._cached
        ends = begins + len(held)
        if not begins <= first <= ends:
            begins, held = first, self._fetch(first, stop)
        elif stop > ends:
            kept = held[max(0, min(first, stop - self._longest) - begins) :]
            begins, held = ends - len(kept), np.concatenate((kept, self._fetch(ends, stop)))
        if held.nbytes <= _CACHED_BYTES:
            self._cached, self._longest = (begins, held), max(self._longest, stop - first)
        samples = held[first - begins : stop - begins].T
        return samples if rows is None else samples[list(rows)]

    def _fetch(self, first: int, stop: int) -> SampleArray:
        found = self._blocks("samples", first, stop)
        samples = decode_samples([blob for _, blob in found], self._header)
        begins = found[0][0] if found else max(first, stop)
        if begins > first:  # A preview has trimmed these away.
            trimmed = np.full((begins - first, samples.shape[1]), np.nan, np.float32)
            begins, samples = first, np.concatenate((trimmed, samples))
        return samples[first - begins : stop - begins]

    def _blocks(self, column: str, first: int, stop: int) -> list[Any]:
        query = _BLOCKS_OF_SPAN.format(column=column)
        return self._file.rows(query, self._stream, stop, self._stream, first)

    def timestamps(self, first: int, stop: int) -> FloatArray:
        found = self._blocks("stamps", first, stop)
        stamps = np.frombuffer(b"".join(blob for _, blob in found))
        return stamps[first - found[0][0] : stop - found[0][0]]

    def clock_offsets(self) -> FloatArray:
        query = "SELECT offset_at, offset FROM blocks WHERE stream = ? AND offset IS NOT NULL"
        return np.array(self._file.rows(f"{query} ORDER BY first", self._stream)).reshape(-1, 2)
