"""One recording in a BIDS data set: its EEG, a physio file for each other stream, and events."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from affectscope.engine.exporters import bids_sidecars
from affectscope.engine.exporters.bids_dataset import bids_label, recording_prefix
from affectscope.engine.exporters.bids_physio import PhysioSource, check_physio, write_physio
from affectscope.engine.exporters.brainvision import BrainVisionSource, write_brainvision
from affectscope.engine.exporters.description import Description, StreamDescription, write_json
from affectscope.engine.exporters.drafts import require_room
from affectscope.engine.exporters.event_table import (
    read_events,
    read_rows,
    text_fields,
    write_events,
)
from affectscope.engine.exporters.event_text import on_one_line
from affectscope.engine.exporters.events import events_of
from affectscope.engine.exporters.grid import (
    Grid,
    events_end_s,
    gridded_streams,
    note_placement,
    own_grid,
)
from affectscope.engine.exporters.names import distinct, file_labels, labels_of
from affectscope.engine.exporters.options import SOFTWARE, BidsNames, Job
from affectscope.engine.exporters.readback import (
    FLOAT32_STEP,
    ReadBack,
    check_marks,
    check_stream,
    require,
)
from affectscope.engine.exporters.reopen import sidecar_of
from affectscope.engine.recording import Recording, SampleSource, Signal, Stream

_EEG = "eeg.vhdr"
# A physio sidecar has its columns' names as keys, beside these.
_SIDECAR_KEYS = ("Columns", "SamplingFrequency", "StartTime", "Simulated", "PhysioType", SOFTWARE)


def write_bids(recording: Recording, root: Path, job: Job, *, names: BidsNames) -> ReadBack:
    streams = gridded_streams(recording, job)
    labels = file_labels(streams, job, reserved=_SIDECAR_KEYS)
    events = events_of(recording, labels, job.rule)
    eeg = _eeg_stream(streams)
    folder, prefix = recording_prefix(recording.participant, names)
    base = root / folder / ("eeg" if eeg else "beh") / prefix
    base.parent.mkdir(parents=True, exist_ok=True)
    others = [stream for stream in streams if stream is not eeg]
    grids = [own_grid(stream, stream.segments[0].start_s) for stream in others]
    tags = distinct((bids_label(stream.name) or "stream" for stream in others), joint="x")
    described = [
        StreamDescription.of(
            g, labels_of(g.stream, labels), g.length, f"recording-{tag}_physio.tsv.gz"
        )
        for g, tag in zip(grids, tags, strict=True)
    ]
    if eeg:
        grid = own_grid(eeg)
        reach = math.ceil(events_end_s(events, recording.duration_s) * grid.rate_hz - 1e-3)
        grids.insert(0, grid)
        described.insert(
            0, StreamDescription.of(grid, labels_of(eeg, labels), max(grid.length, reach), _EEG)
        )
    require_room(root, sum(4 * stream.length * len(stream.columns) for stream in described), prefix)
    for grid, stream in zip(grids, described, strict=True):
        holes = grid.hole_events(stream.length, stream.name)
        events += [replace(hole, channels=stream.columns) for hole in holes]
        note_placement(grid, stream.length, job, filled=stream.file == _EEG)
    events = on_one_line(events, job)
    description = Description.of(recording, described, text_fields(events))
    for grid, stream in zip(grids, described, strict=True):
        _write_stream(recording, grid, stream, description, base, names.task, job)
    if events or not described:
        write_events(events, _named(base, "events.tsv"))
        sidecar = bids_sidecars.events_sidecar(events, job.rule.describe())
        write_json(
            _named(base, "events.json"),
            sidecar | ({} if described else {"Simulated": recording.simulated}),
        )
    return lambda: check_marks(recording, events, _read_back(grids, description, base, job))


def read_bids_export(path: Path) -> Recording | None:
    """The recording that an EEG header or a physio file of ours belongs to."""
    description = Description.beside(sidecar_of(path))
    if description is None:
        return None
    own = next((s.file for s in description.streams if path.name.endswith(f"_{s.file}")), None)
    if own is None:
        return None
    return _read(description, path.with_name(path.name.removesuffix(f"_{own}")), path)


def files_of(root: Path, participant: str, names: BidsNames) -> list[Path]:
    """The files that a data set already has under one recording's name."""
    folder, prefix = recording_prefix(participant, names)
    return sorted(p for kind in ("eeg", "beh") for p in (root / folder / kind).glob(f"{prefix}_*"))


def _named(base: Path, ending: str) -> Path:
    return base.with_name(f"{base.name}_{ending}")


def _eeg_stream(streams: Sequence[Stream]) -> Stream | None:
    with_eeg = [stream for stream in streams if stream.rows_of(Signal.EEG)]
    return max(with_eeg, key=lambda stream: len(stream.rows_of(Signal.EEG)), default=None)


def _write_stream(
    recording: Recording,
    grid: Grid,
    stream: StreamDescription,
    description: Description,
    base: Path,
    task: str,
    job: Job,
) -> None:
    path = _named(base, stream.file)
    if stream.file == _EEG:
        write_brainvision(recording, grid, stream.length, stream.columns, path, job)
        bids_sidecars.write_channels(stream, grid.rate_hz, _named(base, "channels.tsv"))
        sidecar = bids_sidecars.eeg_sidecar(recording, grid, stream.length, task)
        if not np.can_cast(grid.stream.read(0, 1).dtype, np.float32):
            job.changes.append(f"{stream.name}: rounded to 32-bit floats, which have 7 digits.")
    else:
        write_physio(grid, path, job)
        sidecar = bids_sidecars.physio_sidecar(grid, stream)
    write_json(
        sidecar_of(path), sidecar | {"Simulated": recording.simulated} | description.as_json()
    )


def _read(description: Description, base: Path, path: Path) -> Recording:
    streams = []
    for stream in description.streams:
        file, width = _named(base, stream.file), len(stream.columns)
        source: SampleSource = PhysioSource(file, width, stream.length)
        if stream.file == _EEG:
            source = BrainVisionSource(file.with_suffix(".eeg"), width)
            stream = _with_status(stream, _named(base, "channels.tsv"))
        streams.append(stream.stream(source))
    table = _named(base, "events.tsv")
    events = read_events(table, description.text_fields) if table.exists() else []
    return description.recording(streams, events, path, "BIDS")


def _with_status(stream: StreamDescription, table: Path) -> StreamDescription:
    """Other tools mark bad channels in the channels file, so it outranks our description."""
    bad = {row.get("name") for row in read_rows(table) if row.get("status") == "bad"}
    marked = zip(stream.channels, stream.columns, strict=True)
    return replace(stream, channels=tuple(replace(c, bad=name in bad) for c, name in marked))


def _read_back(grids: Sequence[Grid], description: Description, base: Path, job: Job) -> Recording:
    """Check the samples, and give the recording that was found."""
    found = _read(description, base, base)
    for grid, described, stream in zip(grids, description.streams, found.streams, strict=True):
        path = _named(base, described.file)
        require(Description.beside(sidecar_of(path)) == description, "the description")
        if described.file == _EEG:
            check_stream(
                grid.held_by_file(described.length), stream, job.progress, share=FLOAT32_STEP
            )
        else:
            check_physio(grid, path, job)
    return found
