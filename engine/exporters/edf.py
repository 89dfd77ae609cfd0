"""EDF+ and BDF+, written record by record."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.exporters import edf_header
from affectscope.engine.exporters.drafts import require_room
from affectscope.engine.exporters.edf_records import TICKS_PER_S, Notes, Records, choose_records
from affectscope.engine.exporters.edf_scale import Digitizer, Scale, Survey, coarse_rows
from affectscope.engine.exporters.event_text import number_text, on_one_line
from affectscope.engine.exporters.events import Event, EventKind, events_of
from affectscope.engine.exporters.gather import BLOCK_VALUES, Gathered, Stretch
from affectscope.engine.exporters.grid import Grid, events_end_s, gridded_streams, note_placement
from affectscope.engine.exporters.names import labels_of
from affectscope.engine.exporters.options import Job
from affectscope.engine.exporters.readback import ReadBack, check_marks, check_stream, require
from affectscope.engine.readers.edf import read_edf
from affectscope.engine.recording import (
    UNKNOWN_UNIT,
    Channel,
    Recording,
    SampleArray,
    Segment,
    Stream,
)

_FIELD_WIDTHS = (16, 80, 8, 8, 8, 8, 8, 80, 8, 32)
_MOST_SIGNALS = 9998


@dataclass(frozen=True)
class _Part:
    """One stream's share of the file."""

    name: str
    labels: tuple[str, ...]
    per_record: int
    survey: Survey
    scales: list[Scale]

    @property
    def grid(self) -> Grid:
        return self.survey.grid


def write_edf(recording: Recording, path: Path, job: Job, *, sample_bytes: int = 2) -> ReadBack:
    """Three `sample_bytes` make it BDF+."""
    recording = _with_date_in_range(recording, job)
    streams = gridded_streams(recording, job)
    labels = edf_header.edf_labels(streams, job)
    if len(labels) > _MOST_SIGNALS:
        raise InputError(f"EDF holds {_MOST_SIGNALS} channels at most, not {len(labels)}.")
    events = events_of(recording, labels, job.rule)
    records = choose_records(streams, events_end_s(events, recording.duration_s))
    require_room(path.parent, records.count * records.values * sample_bytes, path.name)
    parts = []
    for name, grid, size in zip(
        edf_header.edf_stream_names(streams), records.grids, records.sizes, strict=True
    ):
        survey = Survey(grid, job.progress)
        part = _Part(
            name, labels_of(grid.stream, labels), size, survey, survey.scales(8 * sample_bytes)
        )
        parts.append(part)
        events += _signal_events(part, records.count * size)
        note_placement(grid, records.count * size, job)
    _note_channels(parts, sample_bytes, job)
    start = recording.started_at
    notes = Notes(on_one_line(events, job), records, start.microsecond if start else 0, job)
    with path.open("wb") as file:
        file.write(_header(recording, parts, records, notes, sample_bytes))
        _write_records(file, parts, records, notes, sample_bytes, job)
    return lambda: check_marks(recording, notes.events, _read_back(parts, records, path, job))


def _with_date_in_range(recording: Recording, job: Job) -> Recording:
    if recording.started_at and not 1985 <= recording.started_at.year <= 2084:
        job.changes.append("The start date was left out: EDF has the years 1985 to 2084 only.")
        return replace(recording, started_at=None)
    return recording


def _signal_events(part: _Part, length: int) -> Iterator[Event]:
    grid = part.grid
    yield from grid.hole_events(length, part.name)
    for row, (channel, label) in enumerate(zip(grid.stream.channels, part.labels, strict=True)):
        if channel.bad:
            yield Event(0, 0, EventKind.BAD_CHANNEL, channels=(label,))
        for first, stop in part.survey.missing.get(row, ()):
            span = grid.time_s(first), (stop - first) / grid.rate_hz
            yield Event(*span, EventKind.BAD, "BAD_missing", (label,))


def _note_channels(parts: Sequence[_Part], sample_bytes: int, job: Job) -> None:
    units, missing, coarse = [], [], []
    steps: dict[str, float] = {}
    for part in parts:
        channels = part.grid.stream.channels
        missing += [channels[row].label for row in part.survey.missing]
        for row in coarse_rows(part.grid.stream, part.scales):
            coarse.append(
                f"{channels[row].label} ({_step_text(part.scales[row].step, channels[row])})"
            )
        for channel, scale in zip(channels, part.scales, strict=True):
            if channel.unit not in (UNKNOWN_UNIT, spelled := edf_header.edf_unit(channel.unit)):
                units.append(f"{channel.unit} → {spelled}")
            if not scale.exact:
                steps[channel.unit] = max(scale.step, steps.get(channel.unit, 0))
    job.note("Units spelled in 8 ASCII characters", units)
    job.note("Missing values hold the value before them, annotated as BAD_missing, in", missing)
    largest = [_step_text(step, Channel("", unit=unit)) for unit, step in steps.items()]
    job.note(f"Samples rounded to {8 * sample_bytes} bits, in steps of at most", largest)
    finer = "BDF, whose steps are 256 times finer" if sample_bytes == 2 else "FIF, CSV or HDF5"
    job.note(f"Coarse steps; export these as {finer}", coarse)


def _step_text(step: float, channel: Channel) -> str:
    return f"{step:.3g} {'(unit unknown)' if channel.unit == UNKNOWN_UNIT else channel.unit}"


def _header(
    recording: Recording, parts: Sequence[_Part], records: Records, notes: Notes, sample_bytes: int
) -> bytes:
    variant, top = "BDF" if sample_bytes == 3 else "EDF", (1 << 8 * sample_bytes - 1) - 1
    signals = [fields for part in parts for fields in _signal_fields(part)]
    size = notes.samples(sample_bytes)
    signals.append((f"{variant} Annotations", "", "", -1, 1, -top - 1, top, "", size, ""))
    start = recording.started_at or datetime(1985, 1, 1)
    fixed = (
        ("\xffBIOSEMI" if sample_bytes == 3 else "0", 8),
        (edf_header.patient_field(recording), 80),
        (edf_header.recording_field(recording), 80),
        (f"{start:%d.%m.%y%H.%M.%S}", 16),
        (256 * (len(signals) + 1), 8),
        (f"{variant}+C", 44),
        (records.count, 8),
        (number_text(records.ticks / TICKS_PER_S), 8),
        (len(signals), 4),
    )
    columns = zip(zip(*signals, strict=True), _FIELD_WIDTHS, strict=True)
    fields = [*fixed, *((value, width) for values, width in columns for value in values)]
    return "".join(str(value).ljust(width) for value, width in fields).encode("latin-1")


def _signal_fields(part: _Part) -> Iterator[tuple[object, ...]]:
    stream = part.grid.stream
    for channel, label, scale in zip(stream.channels, part.labels, part.scales, strict=True):
        band = ("HP", channel.highpass_hz), ("LP", channel.lowpass_hz)
        yield (
            label,
            edf_header.transducer_field(channel, label, part.name, stream.rate_hz),
            edf_header.edf_unit(channel.unit),
            *(scale.low, scale.high, scale.digital_low, scale.digital_high),
            " ".join(f"{name}:{hz:g}Hz" for name, hz in band if hz is not None),
            part.per_record,
            "",
        )


def _write_records(
    file: BinaryIO,
    parts: Sequence[_Part],
    records: Records,
    notes: Notes,
    sample_bytes: int,
    job: Job,
) -> None:
    note_bytes = notes.samples(sample_bytes) * sample_bytes
    batch = max(1, BLOCK_VALUES // 2 // (records.values + note_bytes))
    sources = [part.grid.filled(records.count * part.per_record) for part in parts]
    digitizers = [Digitizer(part.survey, part.scales) for part in parts]
    for first in range(0, records.count, batch):
        job.progress(first, records.count, "Writing")
        count = min(batch, records.count - first)
        out = np.empty((count, records.values * sample_bytes + note_bytes), np.uint8)
        offset = 0
        for part, source, digitize in zip(parts, sources, digitizers, strict=True):
            size, width = part.per_record, len(part.labels)
            digital = digitize(source.read(first * size, (first + count) * size))
            by_record: SampleArray = digital.reshape(width, count, size).swapaxes(0, 1)
            strides = out.strides[0], size * sample_bytes, sample_bytes
            if sample_bytes == 3:
                by_record = by_record.astype(np.int32)
                np.ndarray(by_record.shape, np.uint8, out, offset + 2, strides)[:] = by_record >> 16
            np.ndarray(by_record.shape, "<i2", out, offset, strides)[:] = by_record
            offset += width * size * sample_bytes
        texts = b"".join(notes.of(first + n).ljust(note_bytes, b"\0") for n in range(count))
        out[:, offset:] = np.frombuffer(texts, np.uint8).reshape(count, -1)
        file.write(out.data)


def _read_back(parts: Sequence[_Part], records: Records, path: Path, job: Job) -> Recording:
    """Check the samples, and give the recording that was found."""
    found = read_edf(path)
    require([s.name for s in found.regular_streams] == [part.name for part in parts], "the streams")
    for part, stream in zip(parts, found.regular_streams, strict=True):
        # The floor allows for a range so narrow that float64 cannot tell its steps apart.
        steps = [max(scale.step, 4 * math.ulp(scale.zero)) for scale in part.scales]
        check_stream(_without_holes(part, records), stream, job.progress, steps)
    return found


def _without_holes(part: _Part, records: Records) -> Stream:
    grid, length = part.grid, records.count * part.per_record
    edges = [0, *(edge for _, *span in grid.holes(length) for edge in span), length]
    kept = [Stretch.copy(a, b - a) for a, b in zip(edges[::2], edges[1::2], strict=True)]
    whole = Segment(0, sum(stretch.size for stretch in kept), 0, grid.rate_hz)
    return replace(grid.stream, segments=(whole,), source=Gathered(grid.filled(length), kept))
