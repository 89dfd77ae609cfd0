"""An index of an XDF file. pyxdf would load every sample, one at a time."""

import re
import struct
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from affectscope.engine.errors import InputError
from affectscope.engine.readers.arrays import Buffer
from affectscope.engine.readers.limits import MAX_CHANNELS, MAX_EVENTS, check_limit
from affectscope.engine.recording import FloatArray, SampleArray

_HEADER, _SAMPLES, _CLOCK_OFFSET = 2, 3, 4
_BOUNDARY = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")
_TYPES = {"float32": "<f4", "double64": "<f8", **{f"int{8 * n}": f"<i{n}" for n in (1, 2, 4, 8)}}
# liblsl passes these through from devices' names, though XML forbids them.
_CONTROL_CHARACTERS = re.compile(r"&#(?:[012]?\d|3[01]);|[\x00-\x08\x0b\x0c\x0e-\x1f]")
_DAMAGE = (ValueError, IndexError, KeyError, struct.error, ElementTree.ParseError)


def _values_at(buffer: Buffer, places: NDArray[np.int64], kind: str, count: int) -> SampleArray:
    """A row of `count` numbers from each place in the file, aligned or not."""
    size = np.dtype(kind).itemsize * count
    windows = np.ndarray((max(len(buffer) - size + 1, 0),), f"V{size}", buffer, strides=(1,))
    return windows[places].view(kind).reshape(len(places), count)


@dataclass(frozen=True, eq=False)
class XdfSource:
    buffer: Buffer
    places: NDArray[np.int64]
    kind: str
    width: int

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        places, size = self.places[first:stop], np.dtype(self.kind).itemsize
        if rows is None or len(rows) * 4 > self.width:
            samples = _values_at(self.buffer, places, self.kind, self.width).T
            return samples if rows is None else samples[list(rows)]
        single = [_values_at(self.buffer, places + row * size, self.kind, 1)[:, 0] for row in rows]
        return np.array(single, self.kind).reshape(len(rows), len(places))


@dataclass
class XdfStream:
    """`starts` holds each sample's place in the file. Its first byte says if it is stamped."""

    buffer: Buffer
    info: ElementTree.Element
    width: int
    rate_hz: float
    kind: str | None
    starts: "array[int]" = field(default_factory=lambda: array("q"))
    texts: list[list[str]] = field(default_factory=list)
    clock_times_s: list[float] = field(default_factory=list)
    clock_offsets_s: list[float] = field(default_factory=list)

    def stamps_and_places(self) -> tuple[FloatArray, NDArray[np.int64]]:
        """A sample without a stamp follows the one before it at the nominal rate."""
        starts, order = np.array(self.starts, np.int64), np.arange(len(self.starts))
        stamped = np.frombuffer(self.buffer, np.uint8)[starts] != 0
        stamps = np.zeros(len(starts))
        stamps[stamped] = _values_at(self.buffer, starts[stamped] + 1, "<f8", 1)[:, 0]
        if not stamped.all():
            last = np.maximum.accumulate(np.where(stamped, order, 0))
            stamps = stamps[last] + (order - last) * (1 / self.rate_hz if self.rate_hz else 0)
        return stamps, starts + 1 + 8 * stamped

    def add_samples(self, place: int, stop: int) -> None:
        count, place = _length(self.buffer, place)
        if self.kind is None:
            return self._add_texts(count, place, stop)
        size = 1 + self.width * int(self.kind[2:])
        if stop - place == count * (size + 8):
            self.starts.frombytes(np.arange(place, stop, size + 8, dtype=np.int64).tobytes())
            return None
        if count * size > stop - place:
            raise ValueError("more samples than bytes")
        buffer, starts = self.buffer, []
        for _ in range(count):
            starts.append(place)
            place += size + 8 if buffer[place] else size
        if place != stop:
            raise ValueError("the samples do not fill their chunk")
        return self.starts.extend(starts)

    def _add_texts(self, count: int, place: int, stop: int) -> None:
        for _ in range(count):
            start, texts = place, []
            place += 9 if self.buffer[place] else 1
            for _ in range(self.width):
                size, place = _length(self.buffer, place)
                if (place := place + size) > stop:
                    raise ValueError("a text runs past its chunk")
                texts.append(self.buffer[place - size : place].decode(errors="replace"))
            self.starts.append(start)
            self.texts.append(texts)


def index_xdf(path: Path, buffer: Buffer, notices: list[str]) -> list[XdfStream]:
    """A recorder that died leaves a file cut short. What is whole is read, and the loss is said."""
    if buffer[:4] != b"XDF:":
        raise InputError(f"{path} is not an XDF file: it does not begin like one.")
    streams: dict[bytes, XdfStream] = {}
    place, lost = 4, 0
    while place < len(buffer):
        try:
            for tag, start, stop in _chunks(buffer, place):
                _take_chunk(path, buffer, streams, tag, start, stop)
                place = stop
        except _DAMAGE:
            boundary = buffer.find(_BOUNDARY, place + 1)
            resume = len(buffer) if boundary < 0 else boundary + len(_BOUNDARY)
            place, lost = resume, lost + resume - place
    if lost and not any(stream.starts for stream in streams.values()):
        raise InputError(f"{path} is cut short or damaged, and holds no whole samples.")
    if not streams:
        raise InputError(f"{path} holds no streams.")
    if lost:
        notices.append(f"{path.name} is cut short or damaged: {lost:,} bytes could not be read.")
    return list(streams.values())


def _chunks(buffer: Buffer, place: int) -> Iterator[tuple[int, int, int]]:
    while place < len(buffer):
        size, start = _length(buffer, place)
        if size < 2 or (place := start + size) > len(buffer):
            raise ValueError("a chunk runs past the end")
        yield buffer[start] | buffer[start + 1] << 8, start + 2, place


def _take_chunk(
    path: Path, buffer: Buffer, streams: dict[bytes, XdfStream], tag: int, start: int, stop: int
) -> None:
    name = bytes(buffer[start : start + 4])
    if tag == _SAMPLES:
        streams[name].add_samples(start + 4, stop)
        check_limit(path, "markers", len(streams[name].texts), MAX_EVENTS)
    elif tag == _CLOCK_OFFSET:
        time_s, offset_s = struct.unpack_from("<dd", buffer, start + 4)
        if np.isfinite(time_s + offset_s):
            streams[name].clock_times_s.append(time_s)
            streams[name].clock_offsets_s.append(offset_s)
    elif tag == _HEADER and name not in streams:
        xml = buffer[start + 4 : stop].decode(errors="replace")
        info = ElementTree.fromstring(_CONTROL_CHARACTERS.sub(" ", xml))
        width, stored = int(info.findtext("channel_count", "")), info.findtext("channel_format", "")
        check_limit(path, "channels", width, MAX_CHANNELS)
        rate_hz = float(info.findtext("nominal_srate", "0").replace(",", "."))
        if width < 1:
            raise ValueError("a stream without channels")
        kind = None if stored.strip() == "string" else _TYPES[stored.strip()]
        streams[name] = XdfStream(buffer, info, width, rate_hz, kind)


def _length(buffer: Buffer, place: int) -> tuple[int, int]:
    """A number that is preceded by its own size, and the place after it."""
    if (size := buffer[place]) not in (1, 4, 8):
        raise ValueError("not a length")
    return int.from_bytes(buffer[place + 1 : place + 1 + size], "little"), place + 1 + size
