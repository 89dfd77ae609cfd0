"""Version 5 MAT files, walked lazily: SciPy can only load a variable whole."""

import math
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.readers.arrays import Buffer, map_file
from affectscope.engine.readers.limits import MAX_UNPACKED_BYTES, check_limit
from affectscope.engine.recording import SampleArray

HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_CELL, _STRUCT, _TEXT = 1, 2, 4
_NUMBERS = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
_MAX_PARTS = 10_000
_STEP_BYTES = 2**22


@dataclass(frozen=True, eq=False)
class Element:
    """A tagged run of bytes. Its properties apply where it is a matrix, cell or struct."""

    buffer: Buffer
    kind: int
    start: int
    stop: int

    @property
    def content(self) -> bytes:
        return bytes(self.buffer[self.start : self.stop])

    @cached_property
    def _parts(self) -> list["Element"]:
        return list(islice(_elements(self.buffer, self.start, self.stop), _MAX_PARTS))

    @property
    def name(self) -> str:
        return self._parts[2].content.decode("latin-1")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(np.frombuffer(self._parts[1].content, "<i4").tolist())

    @property
    def is_numeric(self) -> bool:
        return len(self._parts) == 4 and 6 <= self._class <= 15

    @property
    def _class(self) -> int:
        return self._parts[0].content[0]

    def numbers(self) -> SampleArray:
        """A view of the file, in the smallest type that MATLAB found to hold the values."""
        if not self.is_numeric or self._parts[3].kind not in _NUMBERS:
            raise ValueError("something else stands where an array of numbers should be")
        data = self._parts[3]
        kind, count = np.dtype(f"<{_NUMBERS[data.kind]}"), math.prod(self.shape)
        if count * kind.itemsize != data.stop - data.start:
            raise ValueError(f"an array of shape {self.shape} has {data.stop - data.start} bytes")
        return np.frombuffer(self.buffer, kind, count, data.start).reshape(self.shape, order="F")

    def text(self) -> str:
        if len(self._parts) < 4 or self._class != _TEXT:
            return ""
        data = self._parts[3]
        return data.content.decode("utf-16-le" if data.kind in (4, 17) else "utf-8", "replace")

    def cells(self) -> list["Element"]:
        if self._class != _CELL:
            raise ValueError("something else stands where a cell array should be")
        return self._parts[3:]

    def fields(self) -> dict[str, "Element"]:
        """The fields of a single struct."""
        if self._class != _STRUCT:
            raise ValueError("something else stands where a struct should be")
        width, names = int.from_bytes(self._parts[3].content, "little"), self._parts[4].content
        return {
            names[place * width :][:width].split(b"\0")[0].decode("latin-1"): value
            for place, value in enumerate(self._parts[5:][: len(names) // width])
        }


def stored_variables(path: Path) -> dict[str, Element]:
    """Each variable by name, as it is stored: `unpacked` and `unpack` open a compressed one."""
    buffer = map_file(path)
    if buffer[:10] == b"MATLAB 7.3":
        raise InputError(f"{path} is a version 7.3 MAT file. Save it in MATLAB with -v7.")
    if buffer[124:HEADER_BYTES] != b"\x00\x01IM":
        raise InputError(f"{path} is not a MAT file of version 5 to 7: it does not begin like one.")
    variables = {}
    for element in islice(_elements(buffer, HEADER_BYTES, len(buffer)), _MAX_PARTS):
        opening = element
        if element.kind == _COMPRESSED:
            packed = buffer[element.start : min(element.stop, element.start + 4096)]
            head = zlib.decompressobj().decompress(packed, 512)
            opening = Element(head, _MATRIX, 8, len(head))
        if opening.kind == _MATRIX:
            name = next(islice(_elements(opening.buffer, opening.start, opening.stop), 2, None))
            variables[name.content.decode("latin-1")] = element
    return variables


def is_packed(element: Element) -> bool:
    return element.kind == _COMPRESSED


def unpack(
    path: Path, element: Element, limit: int = MAX_UNPACKED_BYTES
) -> Iterator[tuple[bytes, int]]:
    """A compressed variable piece by piece, each with how many stored bytes are done."""
    inflater, size = zlib.decompressobj(), 0
    with path.open("rb") as file:
        file.seek(element.start)
        while not inflater.eof:
            packed = inflater.unconsumed_tail or file.read(
                min(_STEP_BYTES // 4, element.stop - file.tell())
            )
            piece = inflater.decompress(packed, _STEP_BYTES)
            if not packed and not piece:
                raise ValueError("it is cut short")
            if not size:
                check_limit(path, "bytes", int.from_bytes(piece[4:8], "little"), limit)
            size += len(piece)
            check_limit(path, "bytes", size, limit)
            yield piece, file.tell() - element.start


def unpacked(path: Path, element: Element, limit: int) -> Element:
    """The variable itself, inflated in memory if need be."""
    if not is_packed(element):
        return element
    content = bytearray()
    for piece, _ in unpack(path, element, limit):
        content += piece
    return first_element(content)


def first_element(buffer: Buffer) -> Element:
    return next(_elements(buffer, 0, len(buffer)))


def _elements(buffer: Buffer, place: int, stop: int) -> Iterator[Element]:
    while place + 8 <= stop:
        kind, size = struct.unpack_from("<II", buffer, place)
        if kind >> 16:  # Up to four bytes share the tag's own eight.
            yield Element(buffer, kind & 0xFFFF, place + 4, place + 4 + min(kind >> 16, 4))
            place += 8
            continue
        if place + 8 + size > stop:
            raise ValueError("it is cut short")
        yield Element(buffer, kind, place + 8, place + 8 + size)
        place += 8 + size + (0 if kind == _COMPRESSED else -size % 8)
