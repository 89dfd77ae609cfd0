"""MNE's FIF: every channel at one rate, in SI units, with its type."""

import json
import math
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path
from typing import Any

import mne
import numpy as np
from mne.io.constants import FIFF

from affectscope.engine.exporters.description import Description, StreamDescription
from affectscope.engine.exporters.drafts import require_room
from affectscope.engine.exporters.event_text import event_text, on_one_line, parse_event
from affectscope.engine.exporters.events import Event, events_of
from affectscope.engine.exporters.gather import BLOCK_VALUES
from affectscope.engine.exporters.grid import (
    Grid,
    events_end_s,
    gridded_streams,
    note_placement,
    own_grid,
)
from affectscope.engine.exporters.names import file_labels, labels_of
from affectscope.engine.exporters.options import Job
from affectscope.engine.exporters.readback import (
    FLOAT32_STEP,
    ReadBack,
    check_marks,
    check_stream,
    require,
)
from affectscope.engine.recording import Channel, Recording, SampleArray, Signal, Stream
from affectscope.engine.recording.units import convert, quantity_of

_TYPES: dict[str, str] = {
    Signal.EEG: "eeg",
    Signal.ECG: "ecg",
    Signal.EOG: "eog",
    Signal.EMG: "emg",
    Signal.GSR: "gsr",
    Signal.TEMPERATURE: "temperature",
    Signal.RESPIRATION: "resp",
    Signal.BVP: "bio",
    Signal.MARKER: "stim",
}
_BASE_UNITS = {"voltage": "V", "conductance": "S", "resistance": "ohm"}
_UNITS = {
    "V": FIFF.FIFF_UNIT_V,
    "S": FIFF.FIFF_UNIT_S,
    "ohm": FIFF.FIFF_UNIT_OHM,
    "°C": FIFF.FIFF_UNIT_CEL,
    "K": FIFF.FIFF_UNIT_K,
}
_EXACT_ONSET = "onset_s"
# As a word of its own, it still counts once MNE has cropped the file and our description is stale.
_SIMULATED = "simulated "


def write_fif(recording: Recording, path: Path, job: Job) -> ReadBack:
    streams = gridded_streams(recording, job) or [_silence(job)]
    labels = file_labels(streams, job, ascii_only=True)
    events = events_of(recording, labels, job.rule)
    grids = _common_grids(streams)
    rate_hz = grids[0].rate_hz
    length = max(
        math.ceil(events_end_s(events, recording.duration_s) * rate_hz - 1e-3), *map(_reach, grids)
    )
    # Integers of up to 16 bits and 32-bit floats lose nothing that they hold in 32 bits.
    narrow = all(np.can_cast(stream.read(0, 1).dtype, np.float32) for stream in streams)
    require_room(path.parent, length * len(labels) * (4 if narrow else 8), path.name)
    described = [StreamDescription.of(g, labels_of(g.stream, labels), length) for g in grids]
    for grid, stream in zip(grids, described, strict=True):
        holes = grid.hole_events(length, stream.name)
        events += [replace(hole, channels=stream.columns) for hole in holes]
        note_placement(grid, length, job)
    events = on_one_line(events, job)
    raw = _GridRaw(_info(recording, described, rate_hz, job), grids, length, job)
    raw.set_annotations(
        _annotations(events, length, rate_hz, job), emit_warning=False, verbose="error"
    )
    buffer_s = max(1, min(math.ceil(rate_hz) * 4, BLOCK_VALUES // len(labels))) / rate_hz
    fmt = "single" if narrow else "double"
    for part in raw.save(path, fmt=fmt, buffer_size_sec=buffer_s, verbose="error"):
        _erase_machine_ids(Path(part))

    def read_back() -> None:
        found = read_fif_export(path)
        require(found, "the description")
        assert found is not None
        for grid, stream in zip(grids, found.streams, strict=True):
            check_stream(grid.held_by_file(length), stream, job.progress, share=FLOAT32_STEP)
        check_marks(recording, events, found, 0.5 / rate_hz)

    return read_back


def read_fif_export(path: Path) -> Recording | None:
    """None for a file that is not ours, or that was cropped or resampled since."""
    raw = mne.io.read_raw_fif(path, allow_maxshield="yes", verbose="error")
    description = Description.find((raw.info["description"] or "").removeprefix(_SIMULATED), path)
    if description is None:
        return None
    columns = [column for stream in description.streams for column in stream.columns]
    if (raw.ch_names, raw.first_samp, raw.n_times) != (columns, 0, description.streams[0].length):
        return None
    streams = []
    for stream in description.streams:
        marked = zip(stream.channels, stream.columns, strict=True)
        channels = tuple(replace(c, bad=column in raw.info["bads"]) for c, column in marked)
        source = _RawSource(raw, columns.index(stream.columns[0]), _factors(channels))
        streams.append(replace(stream, channels=channels).stream(source))
    events = [
        parse_event(
            float(mark["extras"].get(_EXACT_ONSET, mark["onset"])),
            float(mark["duration"]),
            str(mark["description"]),
            tuple(mark.get("ch_names", ())),
        )
        for mark in raw.annotations
    ]
    return description.recording(streams, events, path, "FIF")


@dataclass(frozen=True, eq=False)
class _RawSource:
    raw: Any
    first_row: int
    factors: SampleArray

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        chosen = np.arange(len(self.factors)) if rows is None else np.array(rows, int)
        if stop <= first or not len(chosen):
            return np.empty((len(chosen), max(0, stop - first)))
        samples: SampleArray = self.raw.get_data(
            self.first_row + chosen, first, stop, verbose="error"
        )
        return samples / self.factors[chosen]


class _GridRaw(mne.io.BaseRaw):  # type: ignore[misc]
    """Gives MNE each buffer as it asks for it."""

    def __init__(self, info: Any, grids: Sequence[Grid], length: int, job: Job) -> None:
        sources = [grid.filled(length) for grid in grids]
        factors = _factors([channel for grid in grids for channel in grid.stream.channels])

        def read(first: int, stop: int) -> SampleArray:
            job.progress(first, length, "Writing")
            return np.concatenate([s.read(first, stop) for s in sources], dtype=float) * factors

        super().__init__(
            info, last_samps=[length - 1], raw_extras=[{"read": read}], verbose="error"
        )

    @property
    def times(self) -> SampleArray:
        """Saving wants only the first time and their number, not 8 bytes for each."""
        return np.broadcast_to(0.0, self.n_times)

    def _read_segment_file(
        self, data: SampleArray, idx: Any, fi: int, start: int, stop: int, cals: Any, mult: Any
    ) -> None:
        data[:] = self._raw_extras[fi]["read"](start, stop)[idx]


def _silence(job: Job) -> Stream:
    job.changes.append("There are no samples, so an empty stimulus channel carries the events.")
    return Stream.from_array("Events", 100, [Channel("STI", Signal.MARKER)], np.zeros(1, np.int8))


def _common_grids(streams: Sequence[Stream]) -> list[Grid]:
    lead = max(streams, key=lambda stream: (stream.rate_hz, len(stream.channels)))
    exact = own_grid(lead)
    # The file has 32 bits for its rate, which over very many samples is another rate.
    stored_hz = float(np.float32(exact.rate_hz))
    drifts = exact.length * abs(stored_hz / exact.rate_hz - 1) > 0.05
    return [Grid(stream, stored_hz if drifts else exact.rate_hz) for stream in streams]


def _reach(grid: Grid) -> int:
    """The steps up to the last sample. A slow stream's last period need not be filled out."""
    last = grid.runs[-1]
    last_s = last.segment.stop_s - 1 / last.segment.rate_hz
    return last.stop if last.copied else min(last.stop, round(last_s * grid.rate_hz) + 1)


def _stored_unit(channel: Channel) -> str:
    unit = _BASE_UNITS.get(quantity_of(channel.unit), channel.unit)
    return channel.unit if channel.signal == Signal.MARKER else unit


def _factors(channels: Sequence[Channel]) -> SampleArray:
    return np.array([convert(np.ones(1), c.unit, _stored_unit(c)) for c in channels])


def _info(
    recording: Recording, streams: Sequence[StreamDescription], rate_hz: float, job: Job
) -> Any:
    channels = [channel for stream in streams for channel in stream.channels]
    names = [column for stream in streams for column in stream.columns]
    types = [_TYPES.get(channel.signal, "misc") for channel in channels]
    info = mne.create_info(names, rate_hz, types, verbose="error")
    for entry, channel in zip(info["chs"], channels, strict=True):
        entry["unit"] = _UNITS.get(_stored_unit(channel), FIFF.FIFF_UNIT_NONE)
    foreign = [c for c in channels if _stored_unit(c) not in _UNITS and c.signal != Signal.MARKER]
    job.note(
        "FIF has no such unit, so these are unscaled and have none",
        [f"{c.label} ({c.unit})" for c in foreign],
    )
    info["bads"] = [name for name, channel in zip(names, channels, strict=True) if channel.bad]
    described = json.dumps(Description.of(recording, streams).as_json())
    info["description"] = _SIMULATED * recording.simulated + described
    info["subject_info"] = {"his_id": _latin1(recording.participant)}
    if (start := recording.started_at) and 1902 <= start.year <= 2037:
        info.set_meas_date(start.astimezone(UTC) if start.tzinfo else start.replace(tzinfo=UTC))
    eeg = [channel for channel in channels if channel.signal == Signal.EEG] or channels
    with info._unlock():
        info["highpass"] = min(channel.highpass_hz or 0.0 for channel in eeg)
        info["lowpass"] = min(rate_hz / 2, max(channel.lowpass_hz or math.inf for channel in eeg))
    return info


def _annotations(events: Sequence[Event], length: int, rate_hz: float, job: Job) -> Any:
    """MNE keeps onsets in 32 bits and inside the data. Where that moves one, `extras` has it."""
    true_s = np.array([event.onset_s for event in events], float)
    stops_s = true_s + [event.duration_s for event in events]
    end_s = length / rate_hz
    onsets_s = np.clip(true_s, 0, min(end_s - 1e-6, float(np.nextafter(np.float32(end_s), 0))))
    moved = np.abs(onsets_s.astype(np.float32) - true_s) > 0.4 / rate_hz
    job.note(
        f"Moved to a time that FIF can hold, with the true one in extras['{_EXACT_ONSET}']",
        [f"{events[n].label!r} at {true_s[n]:.4f} s" for n in np.flatnonzero(moved).tolist()],
    )
    return mne.Annotations(
        onsets_s,
        np.maximum(0, np.minimum(stops_s, end_s) - onsets_s),
        [_latin1(event_text(event)) for event in events],
        ch_names=[event.channels for event in events],
        extras=[{_EXACT_ONSET: float(t)} if m else {} for t, m in zip(true_s, moved, strict=True)],
    )


def _latin1(text: str) -> str:
    """FIF's texts are Latin-1. MNE reads other characters back only from six-digit references."""
    return re.sub(r"[^\x00-\xff]|&|\{(?=COLON)", lambda found: f"&#{ord(found[0]):06};", text)


def _erase_machine_ids(path: Path) -> None:
    """MNE stamps a file with this computer's network address, which is nobody's business."""
    with path.open("rb+") as file:
        while header := file.read(16):
            _, kind, size, _ = struct.unpack(">4i", header)
            after = file.tell() + size
            if kind == FIFF.FIFFT_ID_STRUCT:
                file.seek(4, 1)
                file.write(bytes(8))
            file.seek(after)
