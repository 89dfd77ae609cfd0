"""Tables as people save them: any separator or workbook, titles, empty rows, decimal commas."""

import csv
import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from affectscope.engine.errors import InputError
from affectscope.engine.outputs import unguard_text
from affectscope.engine.readers.formats import WORKBOOK_SUFFIXES, blaming, require_content
from affectscope.engine.readers.limits import MAX_SHEET_BYTES, check_limit
from affectscope.engine.readers.text import (
    SEPARATORS,
    are_units,
    column_key,
    decimal_marks,
    head_lines,
    likeliest_separator,
    open_text,
    parse_number,
    split_line,
)
from affectscope.engine.recording.channel import unique_names

if TYPE_CHECKING:
    import pandas as pd

_Rows = list[tuple[int, list[str]]]
_TITLE_ROWS = 50
_TOTALS = re.compile(r"(grand )?(totals?|sum|mean|average):?|```", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """Cells as trimmed text, by column. `lines` gives each row's line in the file."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    separator: str

    def name_of(self, *names: str) -> str | None:
        """The first of these columns that is there, whatever its case and punctuation."""
        by_key = {column_key(name): name for name in reversed(self.columns)}
        found = (name if name in self.columns else by_key.get(column_key(name)) for name in names)
        return next((name for name in found if name is not None), None)

    def texts(self, *names: str) -> list[str]:
        """A column, or empty cells where there is none."""
        name = self.name_of(*names)
        return [""] * len(self.lines) if name is None else self.columns[name]

    def numbers(self, *names: str) -> list[float]:
        """A column with NaN for missing values. Other text is refused with its line."""
        cells = self.texts(*names)
        if names[0].endswith("_s"):
            cells = [re.sub(r"(?<=\d) ?s(ec)?$", "", cell) for cell in cells]
        marks = decimal_marks(cells)
        return [self._number(row, cell, marks, names[0]) for row, cell in enumerate(cells)]

    def values(self, name: str) -> Sequence[str | float | None]:
        """Numbers if the whole column is numbers, else its text. `007` is a name."""
        cells = self.columns[name]
        if not any(cell[:1] == "0" and cell[1:2].isdigit() for cell in cells):
            try:
                numbers = self.numbers(name)
            except InputError:
                return cells
            if all(abs(number) < 1e15 for number in numbers if number == number):
                return [number if number == number else None for number in numbers]
        return cells

    def only(self, rows: Sequence[int]) -> "Sheet":
        """These rows, in this order."""
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=[self.lines[row] for row in rows])

    def fault(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {cause}")

    @cached_property
    def _marks(self) -> set[str]:
        return decimal_marks(cell for cells in self.columns.values() for cell in cells)

    def _number(self, row: int, cell: str, marks: set[str], name: str) -> float:
        if cell.isdecimal() and len(cell) < 300:
            return float(cell)
        readings = {mark: parse_number(cell, mark) for mark in ".,"}
        fitting = [value for value in readings.values() if value is not None]
        if not fitting:
            raise self.fault(row, f"{name} is {cell[:40]!r}, which is not a number.")
        if len(fitting) == 1 or not abs(fitting[0] - fitting[1]) > 0:
            return fitting[0]
        if len(marks := marks or self._marks) == 1:
            return fitting[0] if "." in marks else fitting[1]
        if "," not in cell and "," not in marks and self.separator != ";":
            return fitting[0]
        raise self.fault(
            row,
            f"{name} is {cell!r}, which could be {min(fitting):g} or {max(fitting):g}. "
            "Save numbers without thousands separators, or with another number of decimals.",
        )


def load_sheet(path: Path, required: Sequence[str] = ()) -> Sheet:
    """The table under the first row that names every `required` column."""
    require_content(path)
    with blaming(path, "a table"):
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            separator, pages = "", _workbook_pages(path)
        else:
            separator = _separator(head_lines(path), required)
            pages = [_text_rows(path, separator)]
    starts = [(rows, _header_row(rows, required)) for rows in pages if rows]
    if not starts:
        raise InputError(f"{path} is empty.")
    rows, start = max(starts, key=lambda found: _named(found[0][found[1]][1], required))
    header = rows[start][1]
    keys = [column_key(name) for name in header]
    if missing := [name for name in required if column_key(name) not in keys]:
        present = ", ".join(filter(None, header))[:300]
        raise InputError(f"{path} has no column {' or '.join(missing)}. It has: {present}.")
    if twice := [name for name in required if keys.count(column_key(name)) > 1]:
        raise InputError(f"{path} has two columns called {twice[0]}. Remove or rename one.")
    return _sheet(path, header, rows[start + 1 :], required, separator)


def read_sheet(
    path: Path, required: Sequence[str] = (), *, text: Sequence[str] = ()
) -> "pd.DataFrame":
    """A column of numbers becomes floats, unless `text` names it. Empty text is ""."""
    import pandas as pd

    sheet = load_sheet(path, required)
    kept = {sheet.name_of(name) for name in text}

    def column(name: str) -> "pd.Series":
        values = sheet.columns[name] if name in kept else sheet.values(name)
        return pd.Series(values, dtype=str if values is sheet.columns[name] else float)

    return pd.DataFrame({name: column(name) for name in sheet.columns})


def header_naming(path: Path, names: Sequence[str]) -> list[str]:
    """The row near the top that holds most of these names, at little cost for a text file."""
    with blaming(path, "a table"):
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            rows = [cells for page in _workbook_pages(path) for _, cells in page[:_TITLE_ROWS]]
        else:
            lines = head_lines(path)[:_TITLE_ROWS]
            worded = (line for line in lines if re.search(r"[^\W\d]", line))
            rows = [split_line(line, s) for line in worded for s in SEPARATORS if s in line]
    return max(rows, key=lambda cells: _named(cells, names), default=[])


def _named(cells: Iterable[str], names: Sequence[str]) -> int:
    return len(set(map(column_key, cells)).intersection(map(column_key, names)))


def _separator(lines: list[str], required: Sequence[str]) -> str:
    def named(separator: str) -> int:
        candidates = (line for line in lines[:_TITLE_ROWS] if separator in line)
        return max((_named(split_line(c, separator), required) for c in candidates), default=0)

    best = max(SEPARATORS, key=named)
    return best if named(best) else likeliest_separator(lines)


def _text_rows(path: Path, separator: str) -> _Rows:
    with open_text(path) as text:
        content = text.read(MAX_SHEET_BYTES + 1)
    check_limit(path, "characters or more", len(content), MAX_SHEET_BYTES)
    reader = csv.reader(
        (f"{line}\n" for line in content.rstrip("\x1a").split("\n")),
        delimiter=separator,
        skipinitialspace=True,
    )
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if cells]
    if rows and rows[-1][1][-1].count("\n") > 1 and content.count('"') % 2:
        raise InputError(f"{path} has a quotation mark that is never closed.")
    return [row for row in rows if any(row[1])]


def _workbook_pages(path: Path) -> list[_Rows]:
    import pandas as pd

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_limit(path, "bytes of cells", size, MAX_SHEET_BYTES)

    def text(cell: object) -> str:
        # A trailing zero keeps a stored 1.234 from looking like a thousands separator.
        plain = str(cell).strip()
        return f"{plain}0" if isinstance(cell, float) and plain[-4:-3] == "." else plain

    pages = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    numbered = [enumerate(page.to_numpy().tolist(), 1) for page in pages.values()]
    texts = [[(line, list(map(text, cells))) for line, cells in page] for page in numbered]
    return [[row for row in page if any(row[1])] for page in texts]


def _header_row(rows: _Rows, required: Sequence[str]) -> int:
    """Titles above the header fill fewer cells than the header does."""
    top = [cells for _, cells in rows[:_TITLE_ROWS]]
    named = [_named(cells, required) for cells in top]
    if max(named):
        return named.index(max(named))
    filled = [sum(map(bool, cells)) for cells in top]
    return next(row for row, count in enumerate(filled) if count > max(filled) / 2)


def _sheet(
    path: Path, header: list[str], body: _Rows, required: Sequence[str], separator: str
) -> Sheet:
    body = [(line, cells) for line, cells in body if cells != header and not _is_comment(cells)]
    if body and len(header) > 2 and are_units(body[0][1]):
        del body[0]
    while body and _TOTALS.fullmatch(body[-1][1][0]):
        del body[-1]
    for line, cells in body:
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: there are {len(cells)} cells under {len(header)} headings. "
                "Put quotation marks around any cell that holds the separator."
            )
        cells += [""] * (len(header) - len(cells))
    spelling = {column_key(name): name for name in required}
    names = [spelling.get(column_key(name), unguard_text(name)) for name in header]
    columns = {
        name: [unguard_text(cells[place]) for _, cells in body]
        for place, name in enumerate(unique_names(names))
        if header[place]
    }
    return Sheet(path, columns, [line for line, _ in body], separator)


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ") and not any(cells[2:])
