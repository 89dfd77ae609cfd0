"""Lists of records in HDF5: a group for each list, with a plain dataset for each field."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np

from affectscope.engine.recording import Estimate, Excerpt
from affectscope.engine.sessions.codec import from_plain, to_json

Record = TypeVar("Record")

_NUMBERS: dict[object, str] = {float: "f8", float | None: "f8", int: "i8", bool: "i1"}


class OpenFile:
    """A session that stays open for as long as anything may read from it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._datasets: dict[str, h5py.Dataset] = {}

    def __reduce__(self) -> tuple[type["OpenFile"], tuple[Path]]:
        return OpenFile, (self.path,)

    @cached_property
    def root(self) -> h5py.File:
        return h5py.File(self.path, "r")

    def dataset(self, name: str) -> h5py.Dataset:
        if name not in self._datasets:
            self._datasets[name] = self.root[name]
        return self._datasets[name]


def storable(text: object) -> bytes:
    """HDF5's strings end at the first zero byte."""
    return str(text).replace("\0", "\ufffd").encode("utf-8", "replace")


def write_texts(group: h5py.Group, name: str, texts: Sequence[object]) -> h5py.Dataset:
    data = np.array([storable(text) for text in texts], dtype=object)
    return group.create_dataset(name, data=data, dtype=h5py.string_dtype())


def write_table(parent: h5py.Group, name: str, kind: Any, records: Sequence[Any]) -> None:
    """A missing number is NaN. What is neither a number nor text is JSON text."""
    group = parent.create_group(name)
    for field in fields(kind):
        values = [getattr(record, field.name) for record in records]
        if field.type in _NUMBERS:
            group[field.name] = np.array(values, dtype=_NUMBERS[field.type])
        elif isinstance(field.type, type) and issubclass(field.type, str):
            write_texts(group, field.name, values)
        else:
            write_texts(group, field.name, list(map(to_json, values))).attrs["encoding"] = "json"


def read_table(group: h5py.Group, kind: type[Record]) -> tuple[Record, ...]:
    columns = {name: _read_column(dataset) for name, dataset in group.items()}
    rows = zip(*columns.values(), strict=True)
    return tuple(from_plain(kind, dict(zip(columns, row, strict=True))) for row in rows)


def _read_column(dataset: h5py.Dataset) -> list[Any]:
    values: list[Any] = dataset[()].tolist()
    if "encoding" in dataset.attrs:
        return list(json.loads(b"[" + b",".join(values) + b"]"))
    if dataset.dtype == object:
        return [value.decode() for value in values]
    return [None if value != value else value for value in values]


@dataclass(frozen=True, eq=False, slots=True)
class _StoredMapping(Mapping[str, Any]):
    """One estimate's `excerpts` or `state`, left in the file until somebody asks."""

    file: OpenFile
    column: str
    row: int

    def _load(self) -> dict[str, Any]:
        plain: dict[str, Any] = json.loads(self.file.dataset(f"estimates/{self.column}")[self.row])
        return from_plain(dict[str, Excerpt], plain) if self.column == "excerpts" else plain

    def __getitem__(self, key: str) -> Any:
        return self._load()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._load())

    def __len__(self) -> int:
        return len(self._load())


def read_estimates(file: OpenFile) -> tuple[Estimate, ...]:
    """Ten hours hold 36,000, so only what a timeline shows is read now."""
    names = ("time_s", "model", "probabilities", "reason", "shares")
    columns = [_read_column(file.root["estimates"][name]) for name in names]
    return tuple(
        Estimate(
            time_s,
            model,
            probabilities,
            reason,
            shares,
            _StoredMapping(file, "excerpts", row),
            _StoredMapping(file, "state", row),
        )
        for row, (time_s, model, probabilities, reason, shares) in enumerate(
            zip(*columns, strict=True)
        )
    )
