"""The latest view of whichever journal a live session is on."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from pylsl import local_clock

from affectscope.engine.recording import Recording
from affectscope.engine.sessions.header import StreamHeader
from affectscope.engine.sessions.journal import Origin
from affectscope.engine.sessions.journal_reader import JournalReader

_LONGEST_GUESS_S = 0.3


@dataclass(frozen=True)
class View:
    """`pace` is set for a replay at another speed: its end, when that came, and the speed."""

    recording: Recording = field(default_factory=lambda: Recording(()))
    headers: tuple[tuple[str, StreamHeader], ...] = ()
    origin: Origin | None = None
    pace: tuple[float, float, float] | None = None


class Follower:
    """One thread calls `follow`. Any may read."""

    def __init__(self) -> None:
        self.view = View()
        self._reader: JournalReader | None = None
        self._said: tuple[Path | None, float] = None, 0.0

    def follow(self, journal: Path | None) -> None:
        if self._reader and self._reader.file.path != journal:
            self._reader, self.view, self._said = None, View(), (None, 0.0)
        if journal is None:
            return
        self._reader = reader = self._reader or JournalReader(journal)
        if reader.refresh():
            recording = reader.recording()
            pairs = list(zip(recording.streams, reader.timelines, strict=True))
            paces = [
                (stream.stop_s, timeline.received, timeline.header.speed)
                for stream, timeline in pairs
                if stream.segments and timeline.header.speed != 1
            ]
            headers = tuple((stream.name, timeline.header) for stream, timeline in pairs)
            self.view = View(recording, headers, reader.origin, max(paces, default=None))

    def recording(self, journal: Path | None) -> Recording:
        recording = self.view.recording
        return recording if recording.path == journal else Recording((), path=journal)

    def now_s(self, journal: Path | None, origin: float | None) -> float:
        """`origin` is time 0 on the LSL clock, once the recorder has told it."""
        view, (said_of, said_s) = self.view, self._said
        if view.recording.path != journal:
            view = View()
        if view.pace:
            end_s, received, speed = view.pace
            now_s = end_s + min(local_clock() - received, _LONGEST_GUESS_S) * speed
        elif origin is not None:
            now_s = local_clock() - origin
        else:
            now_s = time.time() - view.origin.wall_s if view.origin else 0.0
        now_s = max(now_s, said_s if said_of == journal else 0.0)  # Time never runs back.
        self._said = journal, now_s
        return now_s
