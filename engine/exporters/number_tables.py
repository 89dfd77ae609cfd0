"""Samples as delimited text, a block at a time. An empty cell is a sample that does not exist."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from affectscope.engine.errors import InputError
from affectscope.engine.recording import SampleArray


def columns_of(block: SampleArray, absent: SampleArray | None = None) -> list[Any]:
    """A column for each channel. Each number is written with just the digits that it needs."""
    native = block.astype(
        np.uint8 if block.dtype == bool else block.dtype.newbyteorder("="), order="C"
    )
    return [pa.array(row, mask=absent) for row in native]


def write_columns(
    file: IO[bytes], columns: list[Any], *, delimiter: str = ",", absent: str = ""
) -> None:
    table = pa.table(columns, names=[str(number) for number in range(len(columns))])
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=delimiter, null_string=absent
    )
    pyarrow.csv.write_csv(table, file, options)


def read_columns(
    path: Path, width: int, *, delimiter: str = ",", absent: str = "", skip_rows: int = 0
) -> Iterator[Sequence[Any]]:
    """Blocks of rows as float64 columns. A `.gz` file is unpacked on the way."""
    names = [str(number) for number in range(width)]
    reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=False)
    parsing = pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False)
    types = dict.fromkeys(names, pa.float64())
    converting = pyarrow.csv.ConvertOptions(column_types=types, null_values=[absent])
    try:
        with pa.input_stream(path) as packed:
            for lines in _whole_lines(packed, skip_rows):
                yield pyarrow.csv.read_csv(
                    pa.BufferReader(lines), reading, parsing, converting
                ).columns
    except pa.ArrowException as error:
        raise InputError(f"{path} was changed since it was exported: {error}") from error


def _whole_lines(file: Any, skip_rows: int) -> Iterator[bytes]:
    """Arrow's own streaming reader runs ahead of its consumer, and so grows with the file."""
    rest = b""
    while chunk := file.read(1 << 22):
        rest += chunk
        while skip_rows and b"\n" in rest:
            rest, skip_rows = rest.partition(b"\n")[2], skip_rows - 1
        if not skip_rows and (end := rest.rfind(b"\n") + 1):
            yield rest[:end]
            rest = rest[end:]
    if rest and not skip_rows:
        yield rest
