"""A pickle of NumPy arrays, read without running any of it and without loading the samples."""

import math
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.readers.arrays import map_file
from affectscope.engine.recording import SampleArray

_MAX_INSTRUCTIONS = 100_000
_LEFT_IN_FILE_BYTES = 100_000


class _Dtype:
    """Stands in for numpy.dtype, so that NumPy never sees the pickle's own state."""

    def __init__(self, code: object = "", *_: object) -> None:
        self.code, self.order = code, "<"

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.order = ">" if state[1] == ">" else "<"


class _Array:
    """Stands in for numpy.ndarray, and for the function that makes an empty one."""

    def __init__(self, *_: object) -> None:
        self.array: SampleArray | None = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        *_, shape, dtype, fortran, content = state
        self.array = _from_buffer(content, dtype, shape, "F" if fortran else "C")


def _from_buffer(content: Any, dtype: _Dtype, shape: tuple[int, ...], order: Any) -> SampleArray:
    if not re.fullmatch(r"f[248]|[iub][1248]", dtype.code):  # type: ignore[call-overload]
        raise ValueError("it holds an array of something other than numbers")
    kind = np.dtype(f"{dtype.order}{dtype.code}")
    content = _encode(content) if isinstance(content, str) else content
    if len(content) != math.prod(map(int, shape)) * kind.itemsize:
        raise ValueError(f"an array of shape {shape} has {len(content)} bytes")
    return np.frombuffer(content, kind).reshape(shape, order=order)


def _encode(text: str, encoding: str = "latin1") -> bytes:
    return text.encode("latin1")


_STAND_INS: dict[tuple[str, str], Callable[..., Any]] = {
    ("numpy", "ndarray"): _Array,
    ("numpy", "dtype"): _Dtype,
    ("_codecs", "encode"): _encode,
    **{(f"numpy.{core}.multiarray", "_reconstruct"): _Array for core in ("core", "_core")},
    **{(f"numpy.{core}.numeric", "_frombuffer"): _from_buffer for core in ("core", "_core")},
}


class _Steps(dict[int, Callable[[Any], None]]):
    """An unpickler's table of instructions, which counts how many have been run."""

    count = 0

    def __getitem__(self, code: int) -> Callable[[Any], None]:
        self.count += 1
        if self.count > _MAX_INSTRUCTIONS or code not in self:
            raise ValueError("it is not a pickle of a few arrays")
        return super().__getitem__(code)


class _Unpickler(pickle._Unpickler):
    """The unpickler written in Python, as only its instructions can be replaced."""

    # The size of the length that precedes each kind of long string.
    _LENGTH_BYTES: ClassVar = {
        pickle.BINSTRING: 4,
        pickle.BINBYTES: 4,
        pickle.BINBYTES8: 8,
        pickle.BYTEARRAY8: 8,
    }

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, map_file(path)
        super().__init__(self._file, encoding="latin1")
        steps = _Steps(pickle._Unpickler.dispatch)
        for code in self._LENGTH_BYTES:
            steps[code[0]] = lambda unpickler, code=code: unpickler.load_long_string(code)  # type: ignore[misc]
        steps[pickle.BINUNICODE[0]] = _Unpickler.load_long_text
        # Without this, a pickle could set attributes on the stand-ins themselves.
        steps[pickle.BUILD[0]] = _Unpickler.load_state
        self.dispatch = steps  # type: ignore[misc]

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _STAND_INS:
            raise InputError(
                f"{self._path} was refused, and nothing in it was run: it asks for "
                f"{module[:60]}.{name[:60]}, where a DEAP file holds only arrays."
            )
        return _STAND_INS[module, name]

    def load_long_text(self: Any) -> None:
        """Python 3 keeps an array as text under protocols 1 and 2."""
        size = int.from_bytes(self.read(4), "little")
        content = self.read(size)
        if len(content) < size:
            raise EOFError
        self.append(content.decode())

    def load_state(self: Any) -> None:
        state = self.stack.pop()
        if not isinstance(self.stack[-1], _Array | _Dtype):
            raise ValueError("it is not a pickle of a few arrays")
        self.stack[-1].__setstate__(state)

    def load_long_string(self: Any, code: bytes) -> None:
        size = int.from_bytes(self.read(self._LENGTH_BYTES[code]), "little")
        frame, start = self._unframer.current_frame, self._file.tell()
        framed = frame is not None and frame.tell() < frame.getbuffer().nbytes
        if not framed and start + size > len(self._file):
            raise EOFError
        if framed or size < _LEFT_IN_FILE_BYTES:
            content = self.read(size)
            self.append(content.decode("latin1") if code == pickle.BINSTRING else content)
        else:
            self.append(memoryview(self._file)[start : start + size])
            self._file.seek(start + size)


def load_arrays(path: Path) -> dict[str, Any]:
    """The pickle's dictionary. Its large arrays are views of the file."""
    try:
        content = _Unpickler(path).load()
    except EOFError as error:
        raise InputError(f"{path} is cut short. Copy or download it again.") from error
    except UnicodeError as error:
        raise ValueError("it is damaged") from error
    if not isinstance(content, dict):
        raise ValueError("it holds no dictionary of arrays")
    return {
        key.decode("latin1") if isinstance(key, bytes) else key: (
            value.array if isinstance(value, _Array) else value
        )
        for key, value in content.items()
    }
