"""Where the header, the units and the samples of a delimited file are, from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.outputs import unguard_text
from affectscope.engine.readers.limits import MAX_CHANNELS, check_limit
from affectscope.engine.readers.text import (
    MISSING,
    NOT_A_NUMBER,
    SPREADSHEET_ERRORS,
    are_numerals,
    are_units,
    decimal_marks,
    head_lines,
    is_unit,
    likeliest_separator,
    numeral,
    split_line,
)
from affectscope.engine.recording import Signal
from affectscope.engine.recording.identify import identify
from affectscope.engine.recording.units import canonical_unit, quantity_of

CLOCK_TIME = r"(?P<h>\d{1,2}):(?P<m>\d\d):(?P<s>\d\d(?:[.,]\d+)?)\s*(?P<half>[AaPp][Mm])?"
COMMENT_MARKS = ("#", "%", "//")
_LABELLED_UNIT = re.compile(r"(.*\S)\s*(?:\[([^\[\]]*)\]|\(([^()]*)\))")
# Sheets of ratings and events are numbers too, but short.
_FEWEST_SIGNAL_ROWS = 200
_JUDGED_ROWS = 100
_SHEET_COLUMN = re.compile(r"valence|onset(_s)?|kind|reason|.*thisN", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    label: str
    unit: str
    head: tuple[str, ...]

    @cached_property
    def is_numeric(self) -> bool:
        """`5 µS` counts too, so that it is refused by its line and not taken for a marker."""
        if are_numerals(self.head):
            return True
        filled = [cell for cell in self.head if cell.casefold() not in MISSING]
        numbers = (numeral(c) is not None or (" " in c and _has_unit(c)) for c in filled)
        return sum(numbers) > 0.8 * len(filled)

    @property
    def holds_markers(self) -> bool:
        return identify(self.label).signal == Signal.MARKER

    @cached_property
    def is_clock(self) -> bool:
        timed = (re.search(CLOCK_TIME, cell) for cell in self.head if ":" in cell)
        return sum(map(bool, timed)) > 0.8 * len(self.head)


@dataclass(frozen=True)
class Layout:
    """`first_line` counts the lines before the samples, of which `preamble` is the free text."""

    separator: str
    decimal: str
    first_line: int
    header: tuple[str, ...]
    columns: tuple[Column, ...]
    preamble: str


def holds_signals(path: Path) -> bool:
    """Whether a text file found in a folder is worth opening as a recording."""
    lines = head_lines(path)
    if len(lines) < _FEWEST_SIGNAL_ROWS and sum(map(len, lines)) < 100_000:
        return False
    try:
        columns = [column for column in find_layout(path).columns if any(column.head)]
    except InputError:
        return False
    is_sheet = any(_SHEET_COLUMN.fullmatch(column.label) for column in columns)
    return not is_sheet and sum(column.is_numeric for column in columns) >= len(columns) / 2


def find_layout(path: Path) -> Layout:
    lines = head_lines(path)
    cuts = max((line.count(mark) for line in lines[-1:] for mark in "\t;| "), default=0)
    check_limit(path, "columns", cuts or sum(line.count(",") for line in lines[-1:]), MAX_CHANNELS)
    uncommented = [line for line in lines if line.strip() and not is_comment(line)]
    separator = _separator(uncommented)
    rows = [[] if is_comment(line) else split_line(line, separator) for line in lines]
    first = _first_sample_row(path, rows)
    body = [row for row in rows[first:] if any(row)][:_JUDGED_ROWS]
    above = [place for place in range(first) if any(rows[place])]
    filled = max(_filled_width(row) for row in body)
    units: list[str] = []
    if len(above) > 1 and are_units(rows[above[-1]]) and len(rows[above[-2]]) >= filled:
        units = rows[above.pop()]
    header = rows[above[-1]] if above else []
    if _filled_width(header) * 2 <= filled:
        header, above = _commented_header(lines[:first], separator, filled), [first]
    width = Counter(map(len, body)).most_common(1)[0][0]
    if header and _filled_width(header) < min(map(_filled_width, body)):
        raise InputError(
            f"{path} has {_filled_width(header)} headings over {filled} columns. If commas are "
            "both its separator and its decimal mark, save it with semicolons."
        )
    width = max(width, _filled_width(header))
    columns = tuple(
        _column(_cell(header, n), _cell(units, n), [_cell(row, n) for row in body])
        for n in range(width)
    )
    preamble = "\n".join(lines[place] for place in range(first) if place != above[-1])
    decimal = _decimal_mark(path, columns, separator)
    return Layout(separator, decimal, first, tuple(header), columns, preamble)


def is_comment(line: str) -> bool:
    return line.startswith(COMMENT_MARKS) and not line.startswith(SPREADSHEET_ERRORS)


def _separator(lines: Sequence[str]) -> str:
    body = lines[len(lines) // 2 :]
    if body and all(re.fullmatch(r"\s*[+-]?\d+(,\d+)?([eE][+-]?\d+)?\s*", line) for line in body):
        headings = [line for line in lines if numeral(line.strip()) is None]
        if (headings and "," not in headings[-1]) or not all("," in line for line in body):
            return ";"  # One column with decimal commas.
    separator = likeliest_separator([*lines[:10], *body])
    if any(separator in line for line in body):
        return separator
    spaced = all(len(line.split()) > 1 and numeral(line.strip()) is None for line in body)
    return " " if spaced else separator


def _holds_samples(cells: list[str]) -> bool:
    if are_numerals(cells):
        return True
    filled = [cell for cell in cells if cell.casefold() not in MISSING]
    values = sum(numeral(cell) is not None or bool(re.search(CLOCK_TIME, cell)) for cell in filled)
    return values >= len(filled) / 3 and (
        values > 0 or not NOT_A_NUMBER.isdisjoint(map(str.lower, cells))
    )


def _first_sample_row(path: Path, rows: list[list[str]]) -> int:
    """The first row that is like most of the others. A preamble may hold numbers too."""
    filled = [(place, row) for place, row in enumerate(rows) if any(row)]
    numeric = list(islice((pair for pair in filled if _holds_samples(pair[1])), _JUDGED_ROWS))
    if not numeric:
        raise InputError(f"{path} is not a table of signals: it has no rows of numbers.")
    usual = numeric[len(numeric) // 2][1]
    number_places = [n for n, cell in enumerate(usual) if numeral(cell) is not None]

    def is_like_usual(row: list[str]) -> bool:
        if len(row) == len(usual) and are_numerals(row):
            return True
        cells = [_cell(row, n) for n in number_places]
        words = sum(c.casefold() not in MISSING and numeral(c) is None for c in cells)
        return _holds_samples(row) and len(row) * 2 > len(usual) and words * 3 <= len(cells)

    def is_whole(row: list[str]) -> bool:
        return len(row) == len(usual) and all(numeral(row[n]) is not None for n in number_places)

    filled = [(place, row) for place, row in filled if place <= numeric[-1][0]]
    flags = [is_like_usual(row) for _, row in filled]
    starts = (
        n
        for n, (_, row) in enumerate(filled)
        if flags[n] and (is_whole(row) or all(flags[n : n + 3]))
    )
    start = next(starts, None)
    if start is None or sum(flags[start:]) < len(flags[start:]) / 2:
        raise InputError(f"{path} is not a table of signals: few of its rows are numbers.")
    if start < len(flags) - 1 and len(usual) > 1 and _numbers_its_columns(filled[start][1]):
        start += 1
    return filled[start][0]


def _numbers_its_columns(row: list[str]) -> bool:
    """pandas heads unnamed columns 0, 1, 2."""
    names = row[1:] if row[0] == "" else row
    return len(names) > 2 and names == [str(n) for n in range(len(names))]


def _commented_header(lines: Sequence[str], separator: str, width: int) -> list[str]:
    """NumPy writes `# a,b`, and BioSPPy `# Labels:= a b`."""
    for line in reversed([line for line in lines if is_comment(line)]):
        if labels := re.match(r"\W*labels?\s*[:=]+(.*)", line, re.IGNORECASE):
            return labels[1].split(separator if separator in labels[1] else None)
        names = split_line(line.lstrip("#%/ "), separator)
        if len(names) == width > 1 and not re.search("[:=]", line):
            return names
    return []


def _has_unit(cell: str) -> bool:
    number, _, unit = cell.partition(" ")
    return numeral(number) is not None and is_unit(unit)


def _column(heading: str, unit: str, head: list[str]) -> Column:
    """`EDA [µS]` gives a unit, and so does `EDA (µS)`; `Digital 0 (D11)` does not."""
    label = unguard_text(heading).replace("（", "(").replace("）", ")")
    if (match := _LABELLED_UNIT.fullmatch(label)) and (match[2] or is_unit(match[3] or "")):
        label, unit = match[1], match[2] or match[3]
    elif (suffix := re.fullmatch(r".+_(\w{2,})", label)) and quantity_of(canonical_unit(suffix[1])):
        unit = unit or suffix[1]
    return Column(
        label, unit[1:-1] if unit.startswith(("[", "(")) and unit[-1] in "])" else unit, tuple(head)
    )


def _decimal_mark(path: Path, columns: Sequence[Column], separator: str) -> str:
    cells = [cell for column in columns if column.is_numeric for cell in column.head]
    if len(marks := decimal_marks(cells)) == 1:
        return marks.pop()
    doubtful = next((cell for cell in cells if "," in cell), None)
    if marks or doubtful is None:
        return "."
    # Every number has three digits after a comma, which only decimals would keep up.
    if separator != "," and sum("," in cell for cell in cells) > 0.9 * len(cells) > 50:
        return ","
    raise InputError(
        f"{path} has numbers such as {doubtful!r}, where the comma could mark decimals or "
        "thousands. Save it without thousands separators, or with decimal points."
    )


def _cell(row: Sequence[str], place: int) -> str:
    return row[place] if place < len(row) else ""


def _filled_width(row: Sequence[str]) -> int:
    return next((width for width in range(len(row), 0, -1) if row[width - 1]), 0)
