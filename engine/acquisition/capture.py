"""Writing what the taps deliver to one journal: a session's, or a preview's."""

import json
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from affectscope.engine.acquisition.inlet import Chunk
from affectscope.engine.acquisition.taps import Tap
from affectscope.engine.recording.channel import unique_names
from affectscope.engine.sessions.codec import from_json
from affectscope.engine.sessions.header import TEXT, StreamHeader, safe_stream_name
from affectscope.engine.sessions.journal import (
    Block,
    Entry,
    Fact,
    JournalWriter,
    Kind,
    Origin,
    StoredStream,
    encode_samples,
)

_TO_DISK_EVERY_S = 0.2
_RETRY_S = 0.5
_RECENT_S = 0.4
_PREVIEW_S = 660.0  # Models look back ten minutes.
_PREVIEW_BYTES = 300e6


@dataclass(eq=False)
class Track:
    """One stream's place in the journal. `reached` is its last sample's end on the LSL clock."""

    number: int
    stored: StoredStream
    samples: int = 0
    saved_samples: int = 0
    reached: float = -math.inf
    heard_at: float = -math.inf
    measured: tuple[str, object] | None = None


def bytes_per_s(header: StreamHeader) -> float:
    size = 16 if header.sample_type == TEXT else np.dtype(header.sample_type).itemsize
    return header.rate_hz * header.speed * (size * header.channel_count + 8)


class Capture:
    """Appends to a journal, also to one that an earlier recorder left."""

    def __init__(self, path: Path, now: float, *, is_preview: bool) -> None:
        self.writer = JournalWriter(path)
        self.first_sample_at: float | None = None
        self._is_preview = is_preview
        self._due_at = 0.0
        self._written: dict[Fact, object] = {}
        self._of_tap: dict[Tap, Track] = {}
        self.tracks = [
            Track(number, from_json(StoredStream, text), count, count)
            for number, text in enumerate(self.writer.facts(Kind.STREAM).values())
            for count in [self.writer.sample_count(number)]
        ]
        facts = self.writer.facts(Kind.FACT)
        self.saved_up_to_s: float = json.loads(facts.get(Fact.SAVED_UP_TO, "0"))
        self.origin: float | None = None
        if Fact.ORIGIN in facts:
            earlier = from_json(Origin, facts[Fact.ORIGIN])
            # The LSL clock starts anew with the computer. The calendar then bridges the gap.
            by_calendar = now - max(time.time() - earlier.wall_s, self.saved_up_to_s)
            by_lsl = abs(now - (time.time() - earlier.wall_s) - earlier.local_s) < 1
            self.origin = self.first_sample_at = earlier.local_s if by_lsl else by_calendar

    def set_fact(self, fact: Fact, value: object) -> None:
        if fact not in self._written or self._written[fact] != value:
            self._written[fact] = value
            self.writer.put(Entry.of(Kind.FACT, fact, value))

    def begin_after(self, preview: "Capture", now: float) -> None:
        """Put time 0 where the earliest stream goes on, so that no sample lies before it."""
        ends = [t.reached for t in preview._recent(now, 2.0)]
        if self.origin is None and ends:
            self._set_origin(min(ends), now)

    def _set_origin(self, origin: float, now: float) -> None:
        self.origin = origin
        self.set_fact(Fact.ORIGIN, Origin(origin, time.time() + min(origin - now, 0.0)))

    def track_of(self, tap: Tap) -> Track:
        if tap not in self._of_tap:
            self._of_tap[tap] = self._earlier_track(tap) or self._new_track(tap.header)
        return self._of_tap[tap]

    def keep_only(self, taps: Sequence[Tap]) -> None:
        """A stream that is chosen again later continues its track."""
        self._of_tap = {tap: track for tap, track in self._of_tap.items() if tap in taps}

    def _earlier_track(self, tap: Tap) -> Track | None:
        free = (track for track in self.tracks if track not in self._of_tap.values())
        return next((t for t in free if t.stored.header.identity == tap.header.identity), None)

    def _new_track(self, header: StreamHeader) -> Track:
        names = [track.stored.name for track in self.tracks]
        name = unique_names([*names, safe_stream_name(header.name)])[-1]
        self.tracks.append(track := Track(len(names), StoredStream(name, header)))
        self.writer.put(Entry.of(Kind.STREAM, str(track.number), track.stored))
        if name != safe_stream_name(header.name):
            notice = f"Another stream called {header.name}, or the same one with other channels, "
            self.writer.put(Entry.of(Kind.NOTICE, name, f"{notice}is stored apart, as {name}."))
        return track

    def add(self, arrivals: Sequence[tuple[Tap, list[Chunk]]], now: float) -> None:
        starts = [chunks[0].local_times(tap.header)[0] for tap, chunks in arrivals if chunks]
        if starts and self.first_sample_at is None:
            self.first_sample_at = now
        if starts and self.origin is None:
            self._set_origin(min((float(s) for s in starts if math.isfinite(s)), default=now), now)
        for tap, chunks in arrivals:
            track = self.track_of(tap)
            for _, together in groupby(chunks, key=lambda chunk: chunk.connection):
                self._add_block(track, tap.header, list(together))

    def _add_block(self, track: Track, header: StreamHeader, chunks: list[Chunk]) -> None:
        assert self.origin is not None
        if self.writer.is_overflowing:
            return
        last, count = chunks[-1], sum(len(chunk.stamps) for chunk in chunks)
        is_news = track.measured != (last.connection, last.offset)
        offset_at, offset = last.offset if is_news and last.offset else (None, None)
        stamps = b"".join(chunk.stamps.tobytes() for chunk in chunks)
        samples = encode_samples(np.concatenate([chunk.samples for chunk in chunks]))
        where = track.number, last.connection, track.samples, count
        self.writer.append(
            Block(*where, self.origin, last.received, offset_at, offset, stamps, samples)
        )
        track.samples += count
        track.measured, track.heard_at = (last.connection, last.offset), last.received
        if header.is_regular and math.isfinite(end := float(last.local_times(header)[-1])):
            track.reached = end + 1 / header.rate_hz

    def _recent(self, now: float, within_s: float) -> Iterable[Track]:
        return (t for t in self.tracks if now - t.heard_at < within_s and t.reached > -math.inf)

    def commit(self, now: float, *, surely: bool = False) -> bool:
        """Whether all is written. Several times a second, and if `surely`, it goes to the disk."""
        is_written = not self.writer.fault and self.writer.commit(to_disk=False)
        if not surely and now < self._due_at:
            return is_written
        saved_s = self._reached_s(now)
        self.writer.put(Entry.of(Kind.FACT, Fact.SAVED_UP_TO, saved_s))
        drop_before = now - self._preview_s() if self._is_preview else None
        done = self.writer.commit(to_disk=not self._is_preview, drop_before=drop_before)
        self._due_at = now + (_TO_DISK_EVERY_S if done else _RETRY_S)
        if done:
            self.saved_up_to_s = saved_s
            for track in self.tracks:
                track.saved_samples = track.samples
        return done

    def is_near_a_second(self, now: float) -> bool:
        """Whether an estimate's window is about to be complete."""
        ends_s = (track.reached - (self.origin or 0.0) for track in self._recent(now, _RECENT_S))
        return any(0.96 < end_s % 1 < 1 - 1e-6 for end_s in ends_s)

    def _reached_s(self, now: float) -> float:
        """As far as all the streams have come that are delivering now."""
        ends = [track.reached for track in self._recent(now, _RECENT_S)]
        ends = ends or [max((track.reached for track in self.tracks), default=-math.inf)]
        return max(self.saved_up_to_s, min(ends) - (self.origin or 0.0))

    def _preview_s(self) -> float:
        rate = sum(bytes_per_s(track.stored.header) for track in self.tracks)
        return min(_PREVIEW_S, _PREVIEW_BYTES / max(rate, 1.0))
