"""How an EDF file is cut into records, and how its annotations are shared among them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from affectscope.engine.exporters.edf_header import ON_CHANNEL
from affectscope.engine.exporters.event_text import event_text
from affectscope.engine.exporters.events import Event
from affectscope.engine.exporters.grid import Grid, measured_rate
from affectscope.engine.exporters.options import Job
from affectscope.engine.recording import Stream

TICKS_PER_S = 10_000_000
# EDFlib, which EDFbrowser and pyEDFlib use, refuses records over 10 MB and cuts longer texts.
_MOST_VALUES = 3_000_000
_EDFLIB_TEXT_BYTES = 512


@dataclass(frozen=True)
class Records:
    """`count` records of `ticks` each, in which each stream has `sizes` samples per channel."""

    ticks: int
    count: int
    sizes: tuple[int, ...]
    grids: tuple[Grid, ...]

    @property
    def values(self) -> int:
        return sum(n * len(g.stream.channels) for n, g in zip(self.sizes, self.grids, strict=True))


def choose_records(streams: Sequence[Stream], reach_s: float) -> Records:
    """The shortest record in which the fewest samples are repeated or left out.

    All rates in a file are whole numbers of samples per record, so one drifting clock can be
    followed exactly, and the others only to the nearest sample.
    """
    if not streams:
        return Records(TICKS_PER_S, 1, (), ())
    lengths = sorted(_record_lengths(streams), key=lambda ticks: (ticks % TICKS_PER_S > 0, ticks))
    ticks = min(lengths, key=lambda ticks: _slipped_values(streams, ticks))
    sizes = tuple(_size(stream, ticks) for stream in streams)
    grids = tuple(Grid(s, n * TICKS_PER_S / ticks) for s, n in zip(streams, sizes, strict=True))
    counts = [-(-grid.length // size) for grid, size in zip(grids, sizes, strict=True)]
    return Records(
        ticks, max(*counts, math.ceil(reach_s * TICKS_PER_S / ticks - 1e-6)), sizes, grids
    )


def _record_lengths(streams: Sequence[Stream]) -> Iterator[int]:
    """One second, the shortest length that holds every nominal rate, and the main clock's own."""
    values_per_s = sum(stream.rate_hz * len(stream.channels) for stream in streams)
    longest_s = _MOST_VALUES / values_per_s
    seconds = [s for s in (1, 0.5, 0.25, 0.1, 0.01, 0.001, *range(2, 301)) if s <= longest_s]
    fitting = [s for s in seconds if all(_is_whole(s * stream.rate_hz) for stream in streams)]
    slowest_hz = min(stream.rate_hz for stream in streams)
    base_s = fitting[0] if fitting else min(max(1, math.ceil(1 / slowest_hz)), longest_s)
    yield _ticks(base_s)
    lead = max(streams, key=lambda stream: stream.sample_count * len(stream.channels))
    for multiple in range(1, 11 if base_s <= 2 else 2):
        if multiple * base_s <= longest_s:
            samples = max(1, round(multiple * base_s * lead.rate_hz))
            yield _ticks(samples / measured_rate(lead))


def _is_whole(samples: float) -> bool:
    return samples > 0.5 and abs(samples - round(samples)) < 1e-9


def _ticks(seconds: float) -> int:
    """As far as the header's eight characters can say it."""
    return round(round(seconds, 7 - len(str(round(seconds)))) * TICKS_PER_S)


def _size(stream: Stream, ticks: int) -> int:
    return max(1, round(measured_rate(stream) * ticks / TICKS_PER_S))


def _slipped_values(streams: Sequence[Stream], ticks: int) -> float:
    grids = [Grid(stream, _size(stream, ticks) * TICKS_PER_S / ticks) for stream in streams]
    slipped = sum(grid.slips * len(grid.stream.channels) for grid in grids)
    # A longer record means more padding, so it has to be clearly better.
    return slipped * (1 + ticks / TICKS_PER_S / 10)


class Notes:
    """The annotation signal. Any record may hold any annotation, so a burst is spread out."""

    def __init__(self, events: list[Event], records: Records, start_us: int, job: Job) -> None:
        self.events = [_without_separator(event) for event in events]
        self._records, self._start_ticks = records, start_us * TICKS_PER_S // 1_000_000
        self._lists = [entry for event in self.events for entry in self._entries(event)]
        self._share = -(-len(self._lists) // records.count)
        changed = [repr(a.label) for a, b in zip(events, self.events, strict=True) if a is not b]
        job.note(f"A space was put after @, since {ON_CHANNEL} names a channel, in", changed)
        long = [e for e in self.events if len(event_text(e).encode()) > _EDFLIB_TEXT_BYTES]
        job.note(
            f"EDFlib shows only the first {_EDFLIB_TEXT_BYTES} bytes of the annotations at",
            [f"{event.onset_s:g} s" for event in long],
        )
        early = [f"{event.label!r}" for event in self.events if event.onset_s < 0]
        job.note("Before the first sample, so MNE lists them only with read_annotations", early)

    def samples(self, sample_bytes: int) -> int:
        """The size of the annotation signal in each record."""
        share = max(self._share, 1)
        shares = (self._lists[first : first + share] for first in range(0, len(self._lists), share))
        fullest = max((sum(map(len, entries)) for entries in shares), default=0)
        return -(-(fullest + len(b"+12345678.1234567\x14\x14\0")) // sample_bytes) + 1

    def of(self, record: int) -> bytes:
        start = _seconds_text(self._start_ticks + record * self._records.ticks, "+")
        entries = self._lists[record * self._share : (record + 1) * self._share]
        return b"".join([f"{start}\x14\x14\0".encode(), *entries])

    def _entries(self, event: Event) -> Iterator[bytes]:
        timing = _seconds_text(self._start_ticks + round(event.onset_s * TICKS_PER_S), "+")
        if (ticks := round(event.duration_s * TICKS_PER_S)) > 0:
            timing += f"\x15{_seconds_text(ticks, '')}"
        for ending in [ON_CHANNEL + label for label in event.channels] or [""]:
            yield f"{timing}\x14{event_text(event)}{ending}\x14\0".encode(errors="replace")


def _without_separator(event: Event) -> Event:
    if ON_CHANNEL in event.label or (event.channels and event.label.endswith("@")):
        return replace(event, label=event.label.replace("@", "@ "))
    return event


def _seconds_text(ticks: int, plus: str) -> str:
    whole, part = divmod(abs(ticks), TICKS_PER_S)
    return f"{'-' if ticks < 0 else plus}{whole}.{part:07}".rstrip("0").rstrip(".")
