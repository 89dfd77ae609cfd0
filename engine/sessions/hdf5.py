"""The session file. docs/session-format.md describes its layout."""

import json
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import h5py
import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.outputs import whole_file
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.recording import (
    Annotation,
    Channel,
    Estimate,
    EventCorrection,
    FloatArray,
    Purpose,
    Recording,
    SampleArray,
    Segment,
    Stream,
    Trial,
)
from affectscope.engine.recording.channel import unique_names
from affectscope.engine.recording.mapping import ChannelRole, assign_roles
from affectscope.engine.sessions.codec import FORMAT_VERSION, refuse_newer, to_json
from affectscope.engine.sessions.header import safe_stream_name
from affectscope.engine.sessions.tables import (
    OpenFile,
    read_estimates,
    read_table,
    storable,
    write_table,
    write_texts,
)

FORMAT_NAME = "Affectscope session"
_PIECE_VALUES = 2**21


@dataclass(frozen=True)
class RawTiming:
    """A recorded stream's timing as LSL gave it. `clock_offsets` has rows of time and offset."""

    timestamps: Callable[[int, int], FloatArray]
    clock_offsets: FloatArray


@dataclass(frozen=True)
class Provenance:
    """What a recorded session has beyond a Recording. `roles` apply when the file is read."""

    session_id: str
    timing: Mapping[str, RawTiming]
    roles: Sequence[ChannelRole]


def write_session(
    recording: Recording,
    path: Path,
    *,
    overwrite: bool = False,
    progress: Progress = no_progress,
    provenance: Provenance | None = None,
) -> None:
    """Write piece by piece under another name, read it all back, and only then move it in."""
    provenance = provenance or Provenance("", {}, ())
    names = unique_names(safe_stream_name(stream.name) for stream in recording.streams)
    total = 2 * sum(stream.sample_count for stream in recording.streams)
    done = 0

    def advance(samples: int) -> None:
        nonlocal done
        done += samples
        progress(done, total, "Saving the session")

    # Through a Python file, a full disk is an OSError. HDF5's own driver can crash on one.
    with whole_file(path, overwrite=overwrite) as draft:
        checksums: dict[str, int] = {}
        with draft.open("w+b") as handle, h5py.File(handle, "w") as root:
            _write_description(root, recording, provenance)
            streams = root.create_group("streams")
            for order, (name, stream) in enumerate(zip(names, recording.streams, strict=True)):
                group = streams.create_group(name)
                group.attrs["order"] = order
                timing = provenance.timing.get(stream.name)
                checksums[name] = _write_stream(group, stream, timing, advance)
        with h5py.File(draft, "r") as root:
            if any(_checksum(root["streams"][name], advance) != checksums[name] for name in names):
                raise OSError(f"{path} read back differently from how it was written.")


def _write_description(root: h5py.File, recording: Recording, provenance: Provenance) -> None:
    texts = {
        "format": FORMAT_NAME,
        "session_id": provenance.session_id,
        "participant": recording.participant,
        "purpose": recording.purpose,
        "started_at": recording.started_at.isoformat() if recording.started_at else "",
    }
    root.attrs.update({name: storable(text).decode() for name, text in texts.items()})
    root.attrs.update(format_version=FORMAT_VERSION, simulated=int(recording.simulated))
    root["metadata"] = to_json(recording.metadata)
    write_texts(root, "notices", recording.notices)
    write_table(root, "trials", Trial, recording.trials)
    write_table(root, "annotations", Annotation, recording.annotations)
    write_table(root, "estimates", Estimate, recording.estimates)
    write_table(root, "corrections", EventCorrection, recording.corrections)
    write_table(root, "roles", ChannelRole, provenance.roles)


def _write_stream(
    group: h5py.Group, stream: Stream, timing: RawTiming | None, advance: Callable[[int], None]
) -> int:
    group.attrs.update(rate_hz=float(stream.rate_hz), metadata=to_json(stream.metadata))
    write_table(group, "channels", Channel, stream.channels)
    write_table(group, "segments", Segment, stream.segments)
    group["clock_offsets"] = timing.clock_offsets if timing else np.empty((0, 2))
    if stream.irregular_times_s is not None:
        group["times_s"] = stream.irregular_times_s
    count, width = stream.sample_count, len(stream.channels)
    dtype = stream.read(0, min(count, 1)).dtype
    is_text = dtype.kind in "OUS"
    samples = group.create_dataset(
        "samples", (count, width), h5py.string_dtype() if is_text else dtype
    )
    timestamps = group.create_dataset("timestamps", (count,), np.float64)
    checksum = 0
    for first, stop in _pieces(0, count, width):
        block = np.ascontiguousarray(stream.read(first, stop).T, dtype=None if is_text else dtype)
        if is_text:
            block = np.frompyfunc(storable, 1, 1)(block)
        stamps = timing.timestamps(first, stop) if timing else _times_s(stream, first, stop)
        samples[first:stop], timestamps[first:stop] = block, stamps
        checksum = _add_to_checksum(checksum, block, stamps)
        advance(stop - first)
    return checksum


def _times_s(stream: Stream, first: int, stop: int) -> FloatArray:
    if stream.irregular_times_s is not None:
        return stream.irregular_times_s[first:stop].astype(np.float64)
    times_s = np.full(stop - first, np.nan)
    for part in stream.segments:
        begin, end = max(first, part.first), min(stop, part.first + part.count)
        if begin < end:
            numbers = np.arange(begin - part.first, end - part.first)
            times_s[begin - first : end - first] = part.start_s + numbers / part.rate_hz
    return times_s


def _pieces(first: int, stop: int, width: int) -> Iterator[tuple[int, int]]:
    step = max(1, _PIECE_VALUES // max(width, 8))
    return ((begin, min(begin + step, stop)) for begin in range(first, stop, step))


def _add_to_checksum(checksum: int, block: SampleArray, stamps: FloatArray) -> int:
    content = b"\0".join(block.flat) if block.dtype == object else block.data
    return zlib.crc32(stamps.tobytes(), zlib.crc32(content, checksum))


def _checksum(group: h5py.Group, advance: Callable[[int], None]) -> int:
    samples, timestamps, checksum = group["samples"], group["timestamps"], 0
    for first, stop in _pieces(0, *samples.shape):
        checksum = _add_to_checksum(checksum, samples[first:stop], timestamps[first:stop])
        advance(stop - first)
    return checksum


@dataclass(frozen=True, eq=False)
class _StoredSamples:
    file: OpenFile
    name: str

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        dataset = self.file.dataset(self.name)
        count, width = dataset.shape
        stop = max(first, min(stop, count))
        wanted = slice(None) if rows is None else list(rows)
        samples = np.empty((width if rows is None else len(rows), stop - first), dataset.dtype)
        stored = dataset.asstr() if dataset.dtype == object else dataset
        for begin, end in _pieces(first, stop, 16 * width):  # Small pieces turn within the cache.
            samples[:, begin - first : end - first] = stored[begin:end].T[wanted]
        return samples


def read_session(path: Path) -> Recording:
    """Samples stay in the file until asked for, and the raw timestamps are not needed at all."""
    file = OpenFile(path)
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    try:
        if "format_version" not in file.root.attrs or "streams" not in file.root:
            raise InputError(f"{path} is an HDF5 file, but not an Affectscope session.")
        refuse_newer(path, int(file.root.attrs["format_version"]))
        return assign_roles(_read_recording(file), read_table(file.root["roles"], ChannelRole))
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is damaged, or not a session file: {error}") from error


def session_id_of(path: Path) -> str:
    """Which journal a file was saved from; empty for any other file."""
    try:
        with h5py.File(path, "r") as root:
            return str(root.attrs.get("session_id", ""))
    except OSError:
        return ""


def _read_recording(file: OpenFile) -> Recording:
    root, attributes = file.root, file.root.attrs
    names = sorted(root["streams"], key=lambda name: root["streams"][name].attrs["order"])
    started_at = attributes["started_at"]
    return Recording(
        streams=tuple(_read_stream(file, name) for name in names),
        trials=read_table(root["trials"], Trial),
        annotations=read_table(root["annotations"], Annotation),
        estimates=read_estimates(file),
        corrections=read_table(root["corrections"], EventCorrection),
        participant=attributes["participant"],
        simulated=bool(attributes["simulated"]),
        purpose=Purpose(attributes["purpose"]),
        path=file.path,
        format=FORMAT_NAME,
        started_at=datetime.fromisoformat(started_at) if started_at else None,
        notices=tuple(root["notices"].asstr()[()]),
        metadata=json.loads(root["metadata"][()]),
    )


def _read_stream(file: OpenFile, name: str) -> Stream:
    group = file.root["streams"][name]
    stream = Stream(
        name,
        float(group.attrs["rate_hz"]),
        read_table(group["channels"], Channel),
        read_table(group["segments"], Segment),
        _StoredSamples(file, f"streams/{name}/samples"),
        metadata=json.loads(group.attrs["metadata"]),
    )
    if "times_s" in group:
        stream = replace(stream, irregular_times_s=group["times_s"][()])
    if group["samples"].shape != (stream.sample_count, len(stream.channels)):
        raise ValueError(f"the samples of {name} do not match its description")
    return stream
