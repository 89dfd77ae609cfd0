"""Empatica E4 exports, zipped or unpacked: a file per sensor, each with its start and rate."""

import io
import math
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.readers.formats import E4_SIGNAL_FILES
from affectscope.engine.readers.limits import MAX_ARCHIVE_BYTES, check_limit, check_rate
from affectscope.engine.recording import Annotation, Channel, FloatArray, Recording, Signal, Stream

# IBI.csv is left out: it is the wristband's own reading of the pulse, which we make ourselves.
_CHANNELS = {
    "BVP": (Channel("BVP", Signal.BVP, "a.u."),),
    "EDA": (Channel("EDA", Signal.GSR, "µS"),),
    "TEMP": (Channel("TEMP", Signal.TEMPERATURE, "°C"),),
    "ACC": tuple(Channel(f"ACC {axis}", Signal.MOTION, "g/64") for axis in "xyz"),
    "HR": (Channel("HR", Signal.OTHER, "bpm"),),
}
_WANTED = {f"{name}.csv" for name in (*_CHANNELS, "tags")}


def is_e4_archive(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return any(name.rpartition("/")[2] in E4_SIGNAL_FILES for name in archive.namelist())


def read_e4(path: Path) -> Recording:
    files = {name.removesuffix(".csv"): content for name, content in _files(path)}
    sensors = {
        name: _sensor(path, name, files[name]) for name in _CHANNELS if files.get(name, b"").strip()
    }
    if not sensors:
        raise InputError(
            f"{path} is no Empatica E4 export: it holds none of {', '.join(E4_SIGNAL_FILES)}. "
            "Unpack any other archive first."
        )
    start = min(began for began, _, _ in sensors.values())
    streams = tuple(
        Stream.from_array(name, rate_hz, _CHANNELS[name], samples, start_s=began - start)
        for name, (began, rate_hz, samples) in sensors.items()
    )
    presses = [_unix_time(line) for line in files.get("tags", b"").splitlines() if line.strip()]
    return Recording(
        streams,
        annotations=tuple(Annotation(press - start, label="tag") for press in presses),
        format="Empatica E4",
        started_at=datetime.fromtimestamp(start, UTC),
    )


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.is_dir() or path.name in _WANTED:
        named = [path / name for name in _WANTED] if path.is_dir() else [path]
        present = [file for file in named if file.is_file()]
        check_limit(path, "bytes", sum(file.stat().st_size for file in present), MAX_ARCHIVE_BYTES)
        yield from ((file.name, file.read_bytes()) for file in present)
        return
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if m.filename.rpartition("/")[2] in _WANTED]
        names = [member.filename.rpartition("/")[2] for member in members]
        if len(set(names)) < len(names):
            raise InputError(f"{path} holds several E4 sessions. Unpack it, and open the folder.")
        check_limit(path, "bytes", sum(member.file_size for member in members), MAX_ARCHIVE_BYTES)
        yield from zip(names, map(archive.read, members), strict=True)


def _sensor(path: Path, name: str, content: bytes) -> tuple[float, float, FloatArray]:
    """A sensor's start as Unix time, its rate, and its samples."""
    text = io.BytesIO(content)
    width = len(_CHANNELS[name])
    try:
        began = _unix_time(text.readline().split(b",")[0])
        # The rate is the first row, so a file without samples is still a table.
        rows = np.loadtxt(text, delimiter=",", ndmin=2, comments=None)
        rate_hz = rows[0, 0]
    except (ValueError, IndexError) as error:
        raise InputError(f"{path}: {name}.csv is not as an E4 writes it ({error}).") from error
    if rows.shape[1] != width:
        raise InputError(f"{path}: {name}.csv has {rows.shape[1]} columns; an E4 writes {width}.")
    return began, check_rate(path, rate_hz), np.ascontiguousarray(rows[1:].T)


def _unix_time(cell: bytes) -> float:
    """Some published data sets give the times as UTC dates."""
    text = cell.decode("utf-8-sig").strip()
    if ":" in text:
        return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()
    if not math.isfinite(seconds := float(text)):
        raise ValueError(f"{text!r} is no time")
    return seconds
