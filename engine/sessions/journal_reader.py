"""A journal as a Recording, while it grows or after its recorder has gone."""

import json
import time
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
    Recording,
    SampleArray,
    Stream,
    Trial,
)
from affectscope.engine.recording.mapping import ChannelRole, assign_roles
from affectscope.engine.sessions.codec import from_plain
from affectscope.engine.sessions.journal import (
    Block,
    Fact,
    Kind,
    Opening,
    Origin,
    StoredStream,
)
from affectscope.engine.sessions.journal_file import JournalFile, JournalSamples

_BATCH_BLOCKS = 5000
_NEW_BLOCKS = f"""
    SELECT id, stream, connection, first, count, origin, received, offset_at, offset, stamps, x''
    FROM blocks WHERE id > ? ORDER BY id LIMIT {_BATCH_BLOCKS}
"""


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
        self._annotations: tuple[Annotation, ...] = ()
        self._trials: tuple[Trial, ...] = ()
        self._has_new_marks = self._marked_own_clock = False
        self._mark_again_at = 0.0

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
                return self._has_new_marks or seen != (self._last_entry, self._last_block)

    def _take_blocks(self, number: int, blocks: list[Block]) -> None:
        place = self._numbers.index(number)
        self.timelines[place].feed(blocks)
        if self.timelines[place].header.is_markers:
            samples = self.sources[place].read(blocks[0].first, blocks[-1].first + blocks[-1].size)
            self._labels[number] += [" ".join(map(_marker_text, row)) for row in samples.T.tolist()]
            self._has_new_marks = True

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
                    self._notes[key], self._has_new_marks = from_plain(Annotation, value), True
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
        self._update_marks(streams)
        return Recording(
            streams,
            self._trials,
            self._annotations,
            participant=self.opening.participant,
            simulated=any(timeline.header.simulated for timeline in self.timelines),
            purpose=self.opening.purpose,
            path=self.file.path,
            format="Affectscope journal",
            started_at=self.origin.date if self.origin else None,
            notices=(*self._stream_notices(), *mapped.notices, *self._notices.values()),
            metadata=self._metadata,
        )

    def _update_marks(self, streams: Sequence[Stream]) -> None:
        """Live, markers that come by the thousand get a twentieth of the time at most."""
        own_clock, began = any(each.has_own_clock for each in self.timelines), time.thread_time()
        self._has_new_marks |= own_clock != self._marked_own_clock
        if not self._has_new_marks or (self._live and time.monotonic() < self._mark_again_at):
            return
        marks = list(self._notes.values())
        for number, labels in self._labels.items():
            times_s = streams[self._numbers.index(number)].times_s().tolist()
            marks += [Annotation(t, label=text) for t, text in zip(times_s, labels, strict=True)]
        self._annotations = tuple(sorted(marks, key=lambda mark: mark.onset_s))
        self._trials = trials_from_markers(self._annotations, self.opening.participant)
        self._has_new_marks, self._marked_own_clock = False, own_clock
        self._mark_again_at = time.monotonic() + 20 * (time.thread_time() - began)

    def _stream_notices(self) -> list[str]:
        notices: list[str] = []
        for stream, timeline in zip(self.declared, self.timelines, strict=True):
            notices += timeline.header.notices
            if timeline.rate_hz != timeline.header.rate_hz:
                notices.append(
                    f"{stream.name} declares {timeline.header.rate_hz:g} Hz but delivers "
                    f"{timeline.rate_hz:g} Hz, which is used. Check that it loses no samples."
                )
            if timeline.has_own_clock:
                notices.append(
                    f"{stream.name} stamps its samples with a clock of its own. They are placed by "
                    "their arrival, so they may lie late against other streams, and drift."
                )
        return notices


def _marker_text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
