"""CSV: a row for each time at which some stream has a sample, with files that describe it."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.description import Description, StreamDescription, write_json
from affectscope.engine.exporters.event_table import (
    read_events,
    text_fields,
    write_events,
    write_rows,
)
from affectscope.engine.exporters.event_text import on_one_line
from affectscope.engine.exporters.events import Event, EventKind, events_of
from affectscope.engine.exporters.gather import BLOCK_VALUES, Gathered, Stretch
from affectscope.engine.exporters.grid import is_markers, renumbered
from affectscope.engine.exporters.names import file_labels, labels_of
from affectscope.engine.exporters.number_tables import columns_of, read_columns, write_columns
from affectscope.engine.exporters.options import Job
from affectscope.engine.exporters.readback import (
    FLOAT32_STEP,
    READING_BACK,
    ReadBack,
    check_block,
    check_marks,
    require,
)
from affectscope.engine.recording import ArraySource, FloatArray, Recording, SampleArray, Stream

_TICKS_PER_S = 1_000_000
_CHANNEL_COLUMNS = (
    "name",
    "signal",
    "unit",
    "stream",
    "rate_hz",
    "highpass_hz",
    "lowpass_hz",
    "reference",
    "status",
)


def write_csv_files(recording: Recording, path: Path, job: Job) -> ReadBack:
    if path.suffix.lower() == ".json":
        raise InputError(f"{path.name} is the name of the file that describes it. End it in .csv.")
    streams = [_in_time_order(s) for s in recording.streams if s.is_regular or not is_markers(s)]
    streams = [stream for stream in streams if stream.channels]
    labels = file_labels(streams, job, reserved=("time_s", "simulated"))
    events = events_of(recording, labels, job.rule)
    events += [Event(a, b - a, EventKind.GAP, s.name) for s in streams for a, b in s.gaps]
    events = on_one_line(events, job)
    described = [
        StreamDescription(
            s.name, s.rate_hz, s.channels, labels_of(s, labels), s.segments, s.sample_count, ()
        )
        for s in streams
    ]
    description = Description.of(recording, described, text_fields(events))
    write_json(path.with_suffix(".json"), description.as_json())
    write_events(events, _companion(path, "events"))
    write_rows(_companion(path, "channels"), _CHANNEL_COLUMNS, _channel_rows(described))
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(_columns(description))
    with path.open("wb") as file:
        file.write(header.getvalue().encode())
        for columns in _row_blocks(streams, job):
            stamp = columns_of(np.ones((int(recording.simulated), len(columns[0])), np.int8))
            write_columns(file, columns + stamp)

    def read_back() -> None:
        require(Description.beside(path.with_suffix(".json")) == description, "the description")
        _check_samples(streams, path, description, job)
        found = description.recording((), _events(path, description), path, "CSV")
        check_marks(recording, events, found)

    return read_back


def read_csv_export(path: Path) -> Recording | None:
    """None for a file that is not ours, or whose columns or rows were changed since."""
    description = Description.beside(path.with_suffix(".json"))
    if description is None:
        return None
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        if next(csv.reader([file.readline()]), None) != _columns(description):
            return None
    blocks = list(_stream_blocks(path, description))
    streams = []
    for place, described in enumerate(description.streams):
        empty = np.empty((len(described.columns), 0))
        times_s = np.concatenate([empty[0], *(block[place][0] for block in blocks)])
        source = ArraySource(np.concatenate([empty, *(b[place][1] for b in blocks)], axis=1))
        if len(times_s) != described.length:
            return None
        stream = replace(described.stream(source), source=source)
        streams.append(stream if described.rate_hz else replace(stream, irregular_times_s=times_s))
    return description.recording(streams, _events(path, description), path, "CSV")


def _companion(path: Path, kind: str) -> Path:
    return path.with_name(f"{path.stem}_{kind}.csv")


def _events(path: Path, description: Description) -> list[Event]:
    if not (events := _companion(path, "events")).is_file():
        raise InputError(f"{path} needs {events.name} beside it, which holds its events.")
    return read_events(events, description.text_fields)


def _columns(description: Description) -> list[str]:
    names = [column for stream in description.streams for column in stream.columns]
    return ["time_s", *names, *(["simulated"] if description.simulated else [])]


def _channel_rows(streams: Sequence[StreamDescription]) -> Iterator[list[str | float | None]]:
    for stream in streams:
        for name, c in zip(stream.columns, stream.channels, strict=True):
            band = c.highpass_hz, c.lowpass_hz
            status = "bad" if c.bad else "good"
            yield [name, c.signal, c.unit, stream.name, stream.rate_hz, *band, c.reference, status]


def _in_time_order(stream: Stream) -> Stream:
    if (times := stream.irregular_times_s) is None:
        source = Gathered(stream.source, [Stretch.copy(s.first, s.count) for s in stream.segments])
        return replace(stream, segments=renumbered(stream.segments), source=source)
    order = np.argsort(times, kind="stable")
    return replace(
        stream, source=ArraySource(stream.read()[:, order]), irregular_times_s=times[order]
    )


def _next_times(stream: Stream, first: int, size: int) -> FloatArray:
    if stream.irregular_times_s is not None:
        return stream.irregular_times_s[first : first + size]
    runs = [
        s.start_s
        + np.arange(max(0, first - s.first), min(s.count, first + size - s.first)) / s.rate_hz
        for s in stream.segments
        if s.first < first + size and first < s.first + s.count
    ]
    return np.concatenate([np.empty(0), *runs])


def _row_blocks(streams: Sequence[Stream], job: Job) -> Iterator[list[Any]]:
    """Merge the streams by time, up to the time that all their next blocks reach."""
    size = max(16, BLOCK_VALUES // max(4, sum(len(stream.channels) for stream in streams)))
    counts, done = [stream.sample_count for stream in streams], [0] * len(streams)
    while done != counts:
        job.progress(sum(done), sum(counts), "Writing")
        ticks = [
            _ticks(_next_times(s, first, size)) for s, first in zip(streams, done, strict=True)
        ]
        until = min((own[-1] for own in ticks if len(own) == size), default=np.iinfo(np.int64).max)
        ticks = [own[own <= until] for own in ticks]
        rows = np.unique(np.concatenate(ticks))
        columns = columns_of(rows[np.newaxis] / _TICKS_PER_S)
        for place, (stream, own) in enumerate(zip(streams, ticks, strict=True)):
            block = stream.read(done[place], done[place] + len(own))
            done[place] += len(own)
            columns += _spread(block, np.searchsorted(rows, own), len(rows))
        yield columns


def _ticks(times_s: FloatArray) -> SampleArray:
    """Microseconds that always rise, so that two samples of one stream never share a row."""
    count = np.arange(len(times_s))
    ticks: SampleArray = np.maximum.accumulate(
        np.rint(times_s * _TICKS_PER_S).astype(np.int64) - count
    )
    return ticks + count


def _spread(block: SampleArray, places: SampleArray, rows: int) -> list[Any]:
    if len(places) == rows:
        return columns_of(block)
    wide, absent = np.zeros((len(block), rows), block.dtype), np.ones(rows, bool)
    wide[:, places], absent[places] = block, False
    return columns_of(wide, absent)


def _stream_blocks(
    path: Path, description: Description
) -> Iterator[list[tuple[FloatArray, FloatArray]]]:
    """For each block of rows, each stream's times and samples."""
    for columns in read_columns(path, len(_columns(description)), skip_rows=1):
        found, first = [], 1
        for stream in description.streams:
            own = columns[first : first + len(stream.columns)]
            present = own[0].is_valid().to_numpy()
            samples = np.array([column.to_numpy()[present] for column in own])
            found.append((columns[0].to_numpy()[present], samples))
            first += len(own)
        yield found


def _check_samples(
    streams: Sequence[Stream], path: Path, description: Description, job: Job
) -> None:
    counts, done = [stream.sample_count for stream in streams], [0] * len(streams)
    for block in _stream_blocks(path, description):
        job.progress(sum(done), sum(counts), READING_BACK)
        for place, (stream, (times_s, samples)) in enumerate(zip(streams, block, strict=True)):
            first, done[place] = done[place], done[place] + len(times_s)
            check_block(stream.read(first, done[place]), samples, stream.name, share=FLOAT32_STEP)
    require(done == counts, "the number of samples")
