"""The cells of a delimited file: by Arrow where every row is regular, or else row by row."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from affectscope.engine.errors import InputError
from affectscope.engine.readers.delimited_layout import Layout, is_comment
from affectscope.engine.readers.limits import MAX_HELD_BYTES, MAX_LINE_BYTES, check_limit
from affectscope.engine.readers.text import open_text, parse_number, split_line
from affectscope.engine.recording import FloatArray

_FOOTER_LINES = 10


@dataclass(frozen=True)
class Cells:
    """`values` has a row for each column of numbers in `places`, and `texts` an Arrow array for
    each other column. `blank` marks the file's rows with neither.
    """

    places: list[int]
    values: FloatArray
    texts: dict[int, Any]
    blank: NDArray[np.bool_]
    notices: tuple[str, ...] = ()

    @cached_property
    def numbers(self) -> dict[int, FloatArray]:
        return dict(zip(self.places, self.values, strict=True))

    def stacked(self, places: list[int]) -> FloatArray:
        """Without a copy where these columns are neighbours."""
        rows = np.searchsorted(self.places, places)
        neighbours = rows[-1] - rows[0] == len(rows) - 1
        return self.values[rows[0] : rows[-1] + 1] if neighbours else self.values[rows]


def read_cells(path: Path, layout: Layout) -> Cells:
    try:
        return _regular_cells(path, layout)
    except pa.ArrowInvalid:
        return _irregular_cells(path, layout)


def _regular_cells(path: Path, layout: Layout) -> Cells:
    kinds = [pa.float64() if column.is_numeric else pa.string() for column in layout.columns]
    names = [str(place) for place in range(len(kinds))]
    options = (
        csv.ReadOptions(skip_rows=layout.first_line, column_names=names),
        csv.ParseOptions(delimiter=layout.separator),
        csv.ConvertOptions(
            column_types=dict(zip(names, kinds, strict=True)),
            decimal_point=layout.decimal,
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    packed = path.suffix.lower() == ".gz"
    with pa.input_stream(path, compression="gzip" if packed else None) as file:
        # Reading at once uses every core, but only batches can stop at the limit.
        if packed or 8 * path.stat().st_size > MAX_HELD_BYTES:
            table = pa.Table.from_batches(list(_limited(path, csv.open_csv(file, *options))))
        else:
            table = csv.read_csv(file, *options)
    blank = np.zeros(len(table), bool)
    if all(column.null_count for column in table.columns):
        blank = np.all([column.is_null().to_numpy() for column in table.columns], axis=0)
    texts = {n: column for n, column in enumerate(table.columns) if kinds[n] == pa.string()}
    places = [n for n in range(len(kinds)) if n not in texts]
    values = np.empty((len(places), len(table)))
    for place, row in zip(places, values, strict=True):
        _copy_floats(table.column(place), row)
    return Cells(places, values, texts, blank)


def _limited(path: Path, batches: Iterable[Any]) -> Iterator[Any]:
    size = 0
    for batch in batches:
        size += batch.nbytes
        check_limit(path, "bytes of samples or more", size, MAX_HELD_BYTES)
        yield batch


def _copy_floats(column: Any, out: FloatArray) -> None:
    """Arrow's own conversion would import pandas, which takes longer than reading most files."""
    parts = []
    for chunk in column.chunks:
        present, content = chunk.buffers()
        values = np.frombuffer(content, np.float64, len(chunk))
        if chunk.null_count:
            bits = np.unpackbits(np.frombuffer(present, np.uint8), bitorder="little")
            values = np.where(bits[: len(chunk)], values, np.nan)
        parts.append(values)
    np.concatenate(parts, out=out)


def _irregular_cells(path: Path, layout: Layout) -> Cells:
    """Allows comments, repeated headings, short rows, a footer, and any spelling of a number."""
    width = len(layout.columns)
    # Markers, and columns that begin empty, may turn out to hold words.
    undecided = [n for n, c in enumerate(layout.columns) if c.holds_markers or not any(c.head)]
    numeric = (n for n, column in enumerate(layout.columns) if column.is_numeric)
    numbers = {place: array("d") for place in numeric if place not in undecided}
    texts: dict[int, list[str | None]] = {n: [] for n in range(width) if n not in numbers}
    blank, footer, last_width = [], None, width
    header, footer_lines = list(layout.header), 0
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), ""), 1):
            if len(line) == MAX_LINE_BYTES:
                raise InputError(f"{path} is not a table: line {number} is not a row.")
            line = line.rstrip("\n\x1a")
            if number <= layout.first_line or not line.strip() or is_comment(line):
                continue
            cells = split_line(line, layout.separator)
            if any(cells[width:]):
                raise InputError(f"{path}, line {number}: {len(cells)} cells, not {width}.")
            if header and cells[: len(header)] == header:
                continue
            padded = cells + [""] * (width - len(cells))
            values = [_number(padded[place], layout.decimal) for place in numbers]
            if None in values:
                wrong = padded[list(numbers)[values.index(None)]]
                footer = footer or f"{path}, line {number}: {wrong[:40]!r} is not a number."
                if (footer_lines := footer_lines + 1) > _FOOTER_LINES:
                    raise InputError(footer)
                continue
            if footer and any(cells):
                raise InputError(footer)
            for column, value in zip(numbers.values(), values, strict=True):
                column.append(value)  # type: ignore[arg-type]
            for place, cells_of_text in texts.items():
                cells_of_text.append(padded[place] or None)
            blank.append(not any(cells))
            last_width = len(cells)
            check_limit(path, "bytes of samples or more", len(blank) * width * 8, MAX_HELD_BYTES)
    notices = [f"The last lines were left out. {footer}"] if footer else []
    count = len(blank)
    if last_width <= max(numbers, default=0) and not blank[-1]:
        notices.append("The last row is cut short, and was left out.")
        count -= 1
    for place in undecided:
        values = [_number(cell or "", layout.decimal) for cell in texts[place]]
        if None not in values:
            numbers[place] = array("d", values)  # type: ignore[arg-type]
            del texts[place]
    rows = [np.frombuffer(numbers[place])[:count] for place in sorted(numbers)]
    return Cells(
        sorted(numbers),
        np.array(rows).reshape(len(rows), count),
        {place: pa.chunked_array([column[:count]], pa.string()) for place, column in texts.items()},
        np.array(blank[:count], bool),
        tuple(notices),
    )


def _number(cell: str, decimal: str) -> float | None:
    if decimal == "." and "_" not in cell:
        try:
            return float(cell)
        except ValueError:
            pass
    return parse_number(cell, decimal)
