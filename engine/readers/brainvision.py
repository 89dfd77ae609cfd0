"""BrainVision: a text header, a text list of markers, and a plain matrix of samples."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.readers.arrays import map_file
from affectscope.engine.readers.codes import sample_times
from affectscope.engine.readers.formats import require_content
from affectscope.engine.readers.limits import (
    MAX_CHANNELS,
    MAX_HELD_BYTES,
    MAX_SHEET_BYTES,
    check_limit,
    check_rate,
)
from affectscope.engine.readers.naming import stream_name, with_marked_spans
from affectscope.engine.recording import (
    Annotation,
    ChannelRef,
    FloatArray,
    Recording,
    SampleArray,
    Segment,
    Stream,
)
from affectscope.engine.recording.identify import identify, settle_montage

_TYPES = {"INT_16": "i2", "UINT_16": "u2", "INT_32": "i4", "IEEE_FLOAT_32": "f4"}
_SIMULATED = re.compile(rb"(?m)^; Written by Affectscope.* from simulated data")
_Sections = dict[str, dict[str, str]]


@dataclass(frozen=True, eq=False)
class _ScaledSource:
    stored: SampleArray
    resolutions: FloatArray

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        chosen = slice(None) if rows is None else list(rows)
        block = self.stored[chosen, first:stop]
        return np.multiply(block, self.resolutions[chosen, None], order="C")


@dataclass(frozen=True)
class _Marker:
    kind: str
    text: str
    place: int
    size: int
    channel: int
    date: datetime | None


def read_brainvision(path: Path) -> Recording:
    """Any of the three files may be given."""
    path = path if path.suffix.lower() == ".vhdr" else path.with_suffix(".vhdr")
    header = _sections(path)
    common = header.get("common infos", {})
    if missing := {"numberofchannels", "samplinginterval"} - common.keys():
        raise InputError(f"{path} is cut short or damaged: it does not give {min(missing)}.")
    count, described = int(common["numberofchannels"]), header.get("channel infos", {})
    check_limit(path, "channels", count, MAX_CHANNELS)
    if count < 1 or any(f"ch{n + 1}" not in described for n in range(count)):
        raise InputError(f"{path} is cut short or damaged: it does not list its {count} channels.")
    fields = [_fields(described[f"ch{n + 1}"], 4) for n in range(count)]
    channels = [
        replace(identify(label, unit=unit or "µV"), reference=reference)
        for label, reference, _, unit in fields
    ]
    notices: list[str] = []
    stored = _samples(path, header, count, notices)
    source = _ScaledSource(stored, np.array([float(field[2] or 1) for field in fields]))
    rate_hz = check_rate(path, 1e6 / float(common["samplinginterval"]))
    markers = _markers(_part(path, common.get("markerfile", ""), ".vmrk"), notices)
    starts = {m.place: m.date for m in markers if m.kind == "New Segment"}
    segments = _segments(starts, stored.shape[1], rate_hz)
    stream = Stream(stream_name(), rate_hz, settle_montage(channels), segments, source)
    return with_marked_spans(
        Recording(
            (stream,),
            annotations=_annotations(stream, [m for m in markers if m.kind != "New Segment"]),
            simulated=bool(_SIMULATED.search(path.read_bytes())),
            format="BrainVision",
            started_at=starts.get(0),
            notices=tuple(notices),
        )
    )


def _sections(path: Path) -> _Sections:
    require_content(path)
    check_limit(path, "bytes", path.stat().st_size, MAX_SHEET_BYTES)
    content = path.read_bytes()
    if not re.search(rb"(?i)brain ?vision|neurone", content[:100]):
        raise InputError(f"{path} is not a BrainVision file: it does not begin like one.")
    # The format names its own code page, and means Windows' where it does not.
    encoding = "utf-8" if re.search(rb"(?i)codepage=utf-8", content) else "cp1252"
    sections: _Sections = {}
    current: dict[str, str] = {}
    for line in content.decode(encoding, errors="replace").splitlines():
        if line.startswith("["):
            current = sections.setdefault(line.strip().strip("[]").lower(), {})
        elif "=" in line and not line.startswith(";"):
            key, _, value = line.partition("=")
            current[key.strip().lower()] = value.strip()
    return sections


def _fields(text: str, count: int) -> list[str]:
    return [field.replace(r"\1", ",") for field in (text.split(",") + [""] * count)[:count]]


def _part(header: Path, name: str, suffix: str) -> Path:
    """Renaming the three files leaves the old names inside them, so a namesake comes first."""
    name = name.replace("\\", "/").rpartition("/")[2]
    namesake = header.with_suffix(Path(name).suffix or suffix)
    return namesake if namesake.is_file() or not name else header.with_name(name)


def _samples(path: Path, header: _Sections, count: int, notices: list[str]) -> SampleArray:
    common = header["common infos"]
    file = _part(path, common.get("datafile", ""), ".eeg")
    require_content(file)
    by_sample = common.get("dataorientation", "MULTIPLEXED").upper() == "MULTIPLEXED"
    if common.get("dataformat", "BINARY").upper() == "ASCII":
        table = _text_samples(file, header.get("ascii infos", {}))
        if table.shape[by_sample] != count:
            raise InputError(f"{file} does not hold the {count} channels that its header lists.")
        return table.T if by_sample else table
    binary = header.get("binary infos", {})
    order = ">" if binary.get("usebigendianorder", "").upper() == "YES" else "<"
    kind = np.dtype(order + _TYPES[binary.get("binaryformat", "INT_16").upper()])
    length, spare = divmod(file.stat().st_size, count * kind.itemsize)
    if not length or length < int(common.get("datapoints") or 0) or (spare and not by_sample):
        raise InputError(f"{file} is cut short. Copy or download it again.")
    if spare:
        notices.append(f"{file.name} is cut short within a sample, so more may be missing.")
    values = np.frombuffer(map_file(file), kind, length * count)
    return values.reshape(length, count).T if by_sample else values.reshape(count, length)


def _text_samples(file: Path, infos: dict[str, str]) -> FloatArray:
    check_limit(file, "bytes", file.stat().st_size, MAX_HELD_BYTES)
    skipped = int(infos.get("skipcolumns") or 0)
    with file.open(encoding="latin-1") as lines:
        for _ in range(int(infos.get("skiplines") or 0)):
            next(lines)
        rows = (
            line.replace(",", ".").split(maxsplit=skipped)[-1] for line in lines if line.strip()
        )
        return np.loadtxt(rows, ndmin=2)


def _markers(path: Path, notices: list[str]) -> list[_Marker]:
    if not path.is_file():
        notices.append(f"There are no markers: {path.name} is missing.")
        return []
    markers = []
    for line in _sections(path).get("marker infos", {}).values():
        kind, text, place, size, channel, date = _fields(line, 6)
        when = datetime.strptime(date, "%Y%m%d%H%M%S%f") if date.strip("0 ") else None
        markers.append(_Marker(kind, text, int(place) - 1, int(size or 0), int(channel or 0), when))
    return markers


def _segments(
    starts: dict[int, datetime | None], length: int, rate_hz: float
) -> tuple[Segment, ...]:
    """A pause in the recording starts a segment, whose date says how long the pause was."""
    segments: list[Segment] = []
    began = starts.get(0)
    for first, stop in pairwise([0, *sorted(s for s in starts if 0 < s < length), length]):
        reached_s, date = segments[-1].stop_s if segments else 0.0, starts.get(first)
        dated_s = (date - began).total_seconds() if date and began else -np.inf
        known = not segments or dated_s > reached_s - 1
        segments.append(Segment(first, stop - first, max(reached_s, dated_s), rate_hz, known))
    return tuple(segments)


def _annotations(stream: Stream, markers: list[_Marker]) -> tuple[Annotation, ...]:
    times_s = sample_times(stream, np.array([marker.place for marker in markers], np.intp))
    return tuple(
        Annotation(
            time_s,
            marker.size / stream.rate_hz if marker.size > 1 else 0.0,
            marker.text
            if marker.text and marker.kind in ("Stimulus", "Response", "Comment", "")
            else "/".join(filter(None, (marker.kind, marker.text))),
            channels=tuple(
                ChannelRef(stream.name, channel.label)
                for channel in stream.channels[max(marker.channel - 1, 0) : max(marker.channel, 0)]
            ),
        )
        for marker, time_s in zip(markers, times_s, strict=True)
    )
