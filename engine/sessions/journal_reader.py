"""A journal as a Recording, while it grows or after its recorder has gone."""

import json
import sqlite3
import threading
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from affectscope.engine.acquisition.timeline import Timeline
from affectscope.engine.errors import InputError
from affectscope.engine.protocol.markers import trials_from_markers
from affectscope.engine.recording import (
    Annotation,
    Estimate,
    FloatArray,
    Recording,
    SampleArray,
    Stream,
    Trial,
)
from affectscope.engine.recording.mapping import ChannelRole, assign_roles
from affectscope.engine.sessions.codec import from_json, from_plain, refuse_newer
from affectscope.engine.sessions.header import StreamHeader
from affectscope.engine.sessions.journal import (
    Block,
    Fact,
    Kind,
    Opening,
    Origin,
    StoredStream,
    connect,
    decode_samples,
)

_BATCH_BLOCKS = 5000
_CACHED_BYTES = 64 * 2**20
_NEW_BLOCKS = f"""
    SELECT id, stream, connection, first, count, origin, received, offset_at, offset, stamps, x''
    FROM blocks WHERE id > ? ORDER BY id LIMIT {_BATCH_BLOCKS}
"""
_BLOCKS_OF_SPAN = """
    SELECT first, {column} FROM blocks WHERE stream = ?1 AND first < ?3 AND first >= coalesce(
        (SELECT max(first) FROM blocks WHERE stream = ?1 AND first <= ?2), 0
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

    def fact(self, fact: Fact) -> Any:
        """The fact's JSON value, or None."""
        query = "SELECT value FROM entries WHERE kind = ? AND key = ?"
        found = self.rows(query, str(Kind.FACT), str(fact))
        return json.loads(found[0][0]) if found else None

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
        found = self._file.rows(_BLOCKS_OF_SPAN.format(column="samples"), self._stream, first, stop)
        samples = decode_samples([blob for _, blob in found], self._header)
        begins = found[0][0] if found else max(first, stop)
        if begins > first:  # A preview has trimmed these away.
            trimmed = np.full((begins - first, samples.shape[1]), np.nan, np.float32)
            begins, samples = first, np.concatenate((trimmed, samples))
        return samples[first - begins : stop - begins]

    def timestamps(self, first: int, stop: int) -> FloatArray:
        found = self._file.rows(_BLOCKS_OF_SPAN.format(column="stamps"), self._stream, first, stop)
        stamps = np.frombuffer(b"".join(blob for _, blob in found))
        return stamps[first - found[0][0] : stop - found[0][0]]

    def clock_offsets(self) -> FloatArray:
        query = "SELECT offset_at, offset FROM blocks WHERE stream = ? AND offset IS NOT NULL"
        return np.array(self._file.rows(f"{query} ORDER BY first", self._stream)).reshape(-1, 2)


class JournalReader:
    """Call `refresh`, then `recording`, from one thread. The Recording may go to any."""

    def __init__(self, path: Path, *, live: bool = True) -> None:
        self.file = JournalFile(path)
        self.opening = Opening()
        self.origin: Origin | None = None
        self.timelines: list[Timeline] = []
        self.sources: list[JournalSamples] = []
        self.declared: list[Stream] = []
        self._numbers: list[int] = []
        self._live = live
        self._last_entry = self._last_block = 0
        self._roles: tuple[ChannelRole, ...] = ()
        self._mapped: tuple[Recording, list[ChannelRole]] | None = None
        self._notes: dict[str, Annotation] = {}
        self._metadata: dict[str, Any] = {}
        self._notices: dict[str, str] = {}
        self._labels: dict[int, list[str]] = defaultdict(list)
        self._marks: tuple[tuple[Annotation, ...], tuple[Trial, ...]] | None = None
        self._marked_own_clock = False

    def refresh(self) -> bool:
        """Take in what was written since the last call, and say whether there was anything."""
        seen = self._last_entry, self._last_block
        while True:
            rows = self.file.rows(_NEW_BLOCKS, self._last_block)
            self._read_entries()  # After the blocks, so that each block's stream is known.
            by_stream = defaultdict(list)
            for row in rows:
                by_stream[row[1]].append(Block._make(row[1:]))
            for number, blocks in by_stream.items():
                self._take_blocks(number, blocks)
            if rows:
                self._last_block = rows[-1][0]
            if len(rows) < _BATCH_BLOCKS:
                return seen != (self._last_entry, self._last_block)

    def _take_blocks(self, number: int, blocks: list[Block]) -> None:
        place = self._numbers.index(number)
        self.timelines[place].feed(blocks)
        if self.timelines[place].header.is_markers:
            samples = self.sources[place].read(blocks[0].first, blocks[-1].first + blocks[-1].size)
            self._labels[number] += [" ".join(map(_marker_text, row)) for row in samples.T.tolist()]
            self._marks = None

    def _read_entries(self) -> None:
        query = (
            "SELECT id, kind, key, iif(kind = ?, '0', value) FROM entries WHERE id > ? ORDER BY id"
        )
        for number, kind, key, text in self.file.rows(query, str(Kind.ESTIMATE), self._last_entry):
            self._last_entry, value = number, json.loads(text)
            match kind, key:
                case Kind.STREAM, _:
                    self._add_stream(from_plain(StoredStream, value))
                case Kind.ANNOTATION, _:
                    self._notes[key], self._marks = from_plain(Annotation, value), None
                case Kind.METADATA, _:
                    self._metadata = self._metadata | {key: value}
                case Kind.NOTICE, _:
                    self._notices[key] = value
                case Kind.FACT, Fact.OPENING:
                    self.opening = from_plain(Opening, value)
                case Kind.FACT, Fact.ORIGIN:
                    self.origin = from_plain(Origin, value)
                case Kind.FACT, Fact.ROLES:
                    self._roles, self._mapped = from_plain(tuple[ChannelRole, ...], value), None

    def _add_stream(self, stored: StoredStream) -> None:
        header, row = stored.header, stored.header.counter_row
        source = JournalSamples(self.file, len(self.sources), header)

        def counter(first: int, stop: int) -> SampleArray:
            return source.read(first, stop, [row or 0]).ravel()

        timeline = Timeline(header, self.timelines, None if row is None else counter, self._live)
        metadata = {"type": header.type, "host": header.host, "source_id": header.source_id}
        metadata |= {"device": header.device, "lsl_xml": header.xml}
        rate_hz, times_s = (header.rate_hz, None) if header.is_regular else (0.0, np.empty(0))
        stream = Stream(stored.name, rate_hz, header.channels, (), source, times_s, metadata)
        # In the order that their senders made them: the order of discovery is chance.
        made = [(each.header.host, each.header.created_at) for each in self.timelines]
        place = bisect(made, (header.host, header.created_at))
        self._numbers.insert(place, len(self.sources))
        self.timelines.insert(place, timeline)
        self.sources.insert(place, source)
        self.declared.insert(place, stream)
        self._mapped = None

    @property
    def roles(self) -> list[ChannelRole]:
        """The roles that name a channel of the streams so far."""
        return self._with_roles()[1]

    def _with_roles(self) -> tuple[Recording, list[ChannelRole]]:
        if self._mapped is None:
            declared, fitting, problems = Recording(tuple(self.declared)), [], []
            for role in self._roles if self.declared else ():
                try:
                    assign_roles(declared, [role])
                    fitting.append(role)
                except InputError as error:
                    problems.append(f"A channel's role was not applied. {error}")
            notices = tuple(dict.fromkeys(problems))
            self._mapped = replace(assign_roles(declared, fitting), notices=notices), fitting
        return self._mapped

    def recording(self) -> Recording:
        """All that `refresh` took in, but for the estimates."""
        mapped, _ = self._with_roles()
        segments = [timeline.segments(quickly=self._live) for timeline in self.timelines]
        end_s = max((parts[-1].stop_s for parts in segments if parts), default=0.0)
        streams = tuple(
            replace(stream, segments=parts, rate_hz=timeline.rate_hz)
            if stream.is_regular
            else replace(stream, irregular_times_s=timeline.times_s(end_s))
            for stream, parts, timeline in zip(
                mapped.streams, segments, self.timelines, strict=True
            )
        )
        annotations, trials = self._marks_of(streams)
        return Recording(
            streams,
            trials,
            annotations,
            participant=self.opening.participant,
            simulated=any(timeline.header.simulated for timeline in self.timelines),
            purpose=self.opening.purpose,
            path=self.file.path,
            format="Affectscope journal",
            started_at=self.origin.date if self.origin else None,
            notices=(*self._stream_notices(), *mapped.notices, *self._notices.values()),
            metadata=self._metadata,
        )

    def _marks_of(
        self, streams: Sequence[Stream]
    ) -> tuple[tuple[Annotation, ...], tuple[Trial, ...]]:
        own_clock = any(timeline.has_own_clock for timeline in self.timelines)
        if self._marks is None or own_clock != self._marked_own_clock:
            marks = list(self._notes.values())
            for number, labels in self._labels.items():
                times_s = streams[self._numbers.index(number)].times_s().tolist()
                marks += [
                    Annotation(t, label=text) for t, text in zip(times_s, labels, strict=True)
                ]
            annotations = tuple(sorted(marks, key=lambda mark: mark.onset_s))
            self._marks = annotations, trials_from_markers(annotations, self.opening.participant)
            self._marked_own_clock = own_clock
        return self._marks

    def _stream_notices(self) -> list[str]:
        notices: list[str] = []
        for stream, timeline in zip(self.declared, self.timelines, strict=True):
            notices += timeline.header.notices
            if timeline.rate_hz != timeline.header.rate_hz:
                notices.append(
                    f"{stream.name} declares {timeline.header.rate_hz:g} Hz but delivers "
                    f"{timeline.rate_hz:g} Hz, which is used. If it is losing samples, fix that first."
                )
            if timeline.has_own_clock:
                notices.append(
                    f"{stream.name} stamps its samples with a clock of its own. They are placed by "
                    "their arrival, so they may lie late against other streams, and drift."
                )
        return notices


def _marker_text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
