"""Records as JSON values, for the journal and the session file alike."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pydantic.fields  # Pydantic's lazy import of this fails once PySide6 has hooked imports.

from affectscope.engine.errors import InputError

Record = TypeVar("Record")

FORMAT_VERSION = 1


def refuse_newer(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this Affectscope reads up to "
            f"{FORMAT_VERSION}. Update Affectscope to open it."
        )


def to_json(value: object) -> str:
    """Dataclasses become objects, and named tuples become arrays."""
    return json.dumps(value, default=_plain, separators=(",", ":"))


def from_plain(kind: type[Record], value: object) -> Record:
    """Build and check a record from parsed JSON."""
    record: Record = _adapter(kind).validate_python(value)  # type: ignore[arg-type]
    return record


def from_json(kind: type[Record], text: str | bytes) -> Record:
    return from_plain(kind, json.loads(text))


@cache
def _adapter(kind: type) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(kind)


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    raise TypeError(f"{type(value).__name__} cannot be stored in a session")
