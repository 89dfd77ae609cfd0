"""The statistics table, wide or long, as batches of rows with their data dictionary."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from affectscope.engine.exporters.table_columns import Column, variable_names
from affectscope.engine.features.catalogue import describe_feature
from affectscope.engine.recording import FloatArray

_BATCH_ROWS = 100_000
_DICTIONARY = ("column", "type", "unit", "description", "original_name")
_MEANINGS = {
    "corrected": "the trial's value less that of its baseline",
    "raw": "the value in the trial",
    "baseline": "the mean over the baseline, cut into windows as long as the trial",
}


@dataclass(frozen=True)
class Measures:
    """`values` are trials by features, under `corrected`, `raw` or `baseline`."""

    names: Sequence[str]
    units: Mapping[str, str]
    values: Mapping[str, FloatArray]


@dataclass(frozen=True)
class ShapedTable:
    """`batches` gives Arrow tables, with null for what is missing and dictionary-coded text."""

    batches: Callable[[], Iterator[Any]]
    rows: int
    columns: Sequence[str]
    dictionary: Any


def wide_table(columns: Sequence[Column], measures: Measures) -> ShapedTable:
    features = [
        Column(
            name if kind == "raw" else f"{name}_{kind}",
            values[:, place],
            f"{_definition(name)} Here, {_MEANINGS[kind]}.".strip(),
            measures.units[name],
        )
        for kind, values in measures.values.items()
        for place, name in enumerate(measures.names)
    ]
    table, entries = _described([*columns, *features])
    return ShapedTable(lambda: iter([table]), len(table), table.column_names, _dictionary(entries))


def long_table(columns: Sequence[Column], measures: Measures) -> ShapedTable:
    """A row for each trial and feature. The dictionary defines the features too."""
    # A trial's reasons for all its missing features would mislead beside any one of them.
    columns = [column for column in columns if column.source != "missing"]
    infos = [describe_feature(name) for name in measures.names]
    about = [
        Column("feature", measures.names, "The feature; each is defined further down"),
        Column("modality", [info.modality for info in infos], "The signal that it describes"),
        Column("site", [info.site for info in infos], "Its electrode, region or muscle"),
        Column("unit", [measures.units[name] for name in measures.names], "Its unit"),
    ]
    numbers = [Column(kind, np.empty(0), _MEANINGS[kind].capitalize()) for kind in measures.values]
    # Our own columns are named first, so that one of the user's cannot take their name.
    names = variable_names(column.source for column in [*about, *numbers, *columns])
    own = len(about) + len(numbers)
    trials, entries = _described(columns, names[own:])
    features, feature_entries = _described(about)
    entries += feature_entries + _described(numbers)[1]
    entries += [
        ("feature", "value", measures.units[name], _definition(name), name)
        for name in measures.names
    ]
    width, headings = len(features), [*names[own:], *names[:own]]

    def batches() -> Iterator[Any]:
        step = max(1, _BATCH_ROWS // width)
        for first in range(0, len(trials), step):
            rows = np.arange(first, min(first + step, len(trials)))
            yield pa.table(
                [
                    *trials.take(np.repeat(rows, width)).columns,
                    *features.take(np.tile(np.arange(width), len(rows))).columns,
                    *(_array(values[rows].ravel()) for values in measures.values.values()),
                ],
                names=headings,
            )

    return ShapedTable(batches, len(trials) * width, headings, _dictionary(entries))


def _definition(feature: str) -> str:
    info = describe_feature(feature)
    place = f" At {info.site}." if info.site else ""
    return f"{info.definition.rstrip('.')}.{place}" if info.definition else ""


def _described(
    columns: Sequence[Column], names: Sequence[str] = ()
) -> tuple[Any, list[tuple[str, ...]]]:
    names = names or variable_names(column.source for column in columns)
    arrays = [_array(column.values) for column in columns]
    entries: list[tuple[str, ...]] = [
        (
            name,
            "text" if pa.types.is_dictionary(array.type) else "number",
            c.unit,
            c.description,
            c.source,
        )
        for name, array, c in zip(names, arrays, columns, strict=True)
    ]
    return pa.table(arrays, names=names), entries


def _array(values: Any) -> Any:
    if not (isinstance(values, np.ndarray) and values.dtype == float):
        cells = pd.Series(values)
        if not pd.api.types.is_numeric_dtype(cells):
            texts = [None if pd.isna(cell) or cell == "" else str(cell) for cell in cells]
            return pa.array(texts, pa.string()).dictionary_encode()
        values = cells.to_numpy()
    return pa.array(values, from_pandas=True)


def _dictionary(entries: list[tuple[str, ...]]) -> Any:
    return pa.table([_array(cells) for cells in zip(*entries, strict=True)], names=_DICTIONARY)
