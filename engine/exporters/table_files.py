"""The statistics table as CSV, Excel or Parquet."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.drafts import whole_files
from affectscope.engine.exporters.event_text import NUMBER
from affectscope.engine.exporters.readback import require
from affectscope.engine.exporters.table_shapes import ShapedTable
from affectscope.engine.outputs import guard_text, refuse_existing
from affectscope.engine.progress import Progress

TABLE_SUFFIXES = (".csv", ".xlsx", ".parquet")
_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_576, 16_384
_WRITING = "Writing the table"


def check_table_target(out: Path, inputs: Sequence[Path], overwrite: bool) -> None:
    """Call before measuring, so that a bad name is refused at once."""
    if out.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"{out} must end in .csv, .xlsx or .parquet.")
    if out.resolve() in [path.resolve() for path in inputs]:
        raise InputError(f"{out} is the input itself. Choose another name.")
    refuse_existing(out, overwrite=overwrite)
    if out.suffix.lower() != ".xlsx":
        refuse_existing(_dictionary_path(out), overwrite=overwrite)


def write_table(table: ShapedTable, out: Path, overwrite: bool, progress: Progress) -> list[Path]:
    """A workbook has the dictionary as its second sheet; the others have it beside them."""
    suffix = out.suffix.lower()
    with whole_files(out.parent, overwrite=overwrite) as draft:
        path = draft.folder / out.name
        if suffix == ".xlsx":
            _write_workbook(table, path, progress)
        else:
            write, read = (
                (_write_csv, _read_csv) if suffix == ".csv" else (_write_parquet, _read_parquet)
            )
            write(_watched(table, progress), path)
            _write_csv([table.dictionary], _dictionary_path(path))
            _check_numbers(table, read(path, _number_columns(next(table.batches()))))
    return sorted(draft.landed, key=lambda landed: landed != out)


def _dictionary_path(out: Path) -> Path:
    return out.with_name(f"{out.stem}_dictionary.csv")


def _watched(table: ShapedTable, progress: Progress) -> Iterator[Any]:
    done = 0
    for batch in table.batches():
        progress(done, table.rows, _WRITING)
        done += len(batch)
        yield batch


def _write_csv(batches: Iterable[Any], path: Path) -> None:
    with path.open("wb") as file:
        for number, batch in enumerate(batches):
            guarded = pa.table(list(map(_guarded, batch.columns)), names=batch.column_names)
            pyarrow.csv.write_csv(
                guarded, file, pyarrow.csv.WriteOptions(include_header=not number)
            )


def _guarded(column: Any) -> Any:
    if not pa.types.is_dictionary(column.type):
        return column
    coded = column.combine_chunks()
    texts = [t if NUMBER.fullmatch(t) else guard_text(t) for t in coded.dictionary.to_pylist()]
    return pa.DictionaryArray.from_arrays(coded.indices, pa.array(texts, pa.string()))


def _write_parquet(batches: Iterable[Any], path: Path) -> None:
    first = next(batches := iter(batches))
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(batch)


def _number_columns(batch: Any) -> list[str]:
    return [field.name for field in batch.schema if not pa.types.is_dictionary(field.type)]


def _read_csv(path: Path, names: list[str]) -> Iterator[Any]:
    types = dict.fromkeys(names, pa.float64())
    yield from pyarrow.csv.open_csv(
        path,
        pyarrow.csv.ReadOptions(block_size=1 << 23, use_threads=False),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=types, include_columns=names),
    )


def _read_parquet(path: Path, names: list[str]) -> Iterator[Any]:
    with pyarrow.parquet.ParquetFile(path) as file:
        yield from file.iter_batches(columns=names)


def _check_numbers(table: ShapedTable, found: Iterable[Any]) -> None:
    """Each column's sum of bit patterns, which does not depend on where batches are cut."""

    def sums(batches: Iterable[Any]) -> tuple[int, list[int]]:
        rows, total = 0, np.uint64(0)
        for batch in batches:
            columns = [np.asarray(batch.column(name), float) for name in _number_columns(batch)]
            bits = (np.nan_to_num(columns, nan=-1.5) + 0.0).view(np.uint64)
            rows, total = rows + len(batch), total + bits.sum(axis=1)
        return rows, np.ravel(total).tolist()

    require(sums(table.batches()) == sums(found), "the table's numbers")


def _write_workbook(table: ShapedTable, path: Path, progress: Progress) -> None:
    import xlsxwriter

    if table.rows >= _EXCEL_ROWS or len(table.columns) > _EXCEL_COLUMNS:
        raise InputError(
            f"{path.name} would have {table.rows:,} rows of {len(table.columns):,} columns; Excel "
            f"holds {_EXCEL_ROWS - 1:,} of {_EXCEL_COLUMNS:,}. Use CSV or Parquet."
        )
    book = xlsxwriter.Workbook(
        path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    )
    try:
        bold = book.add_format({"bold": True})
        for done in _fill(book.add_worksheet("Trials"), table.columns, table.batches(), bold):
            progress(done, table.rows, _WRITING)
        sheet = book.add_worksheet("Dictionary")
        list(_fill(sheet, table.dictionary.column_names, [table.dictionary], bold))
        for place, width in enumerate((40, 8, 12, 110, 40)):
            sheet.set_column(place, place, width)
    finally:
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error
    with zipfile.ZipFile(path) as packed, packed.open("xl/worksheets/sheet1.xml") as cells:
        tail = b""
        while block := cells.read(1 << 20):  # Reading to the end checks the sheet's checksum.
            tail = tail[-(1 << 20) :] + block
        require(f'<row r="{table.rows + 1}"'.encode() in tail, "the table's last row")


def _fill(sheet: Any, names: Sequence[str], batches: Iterable[Any], bold: Any) -> Iterator[int]:
    """Text is written as text, so nothing becomes a formula, a link or a date."""
    sheet.freeze_panes(1, 1)
    for place, name in enumerate(names):
        sheet.set_column(place, place, min(max(len(name) + 2, 11), 36))
        sheet.write_string(0, place, name, bold)
    row = 0
    for batch in batches:
        writers = [
            sheet.write_string if pa.types.is_dictionary(field.type) else sheet.write_number
            for field in batch.schema
        ]
        for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            row += 1
            for place, cell in enumerate(cells):
                if cell is not None:
                    writers[place](row, place, cell)
            yield row
