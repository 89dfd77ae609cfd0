"""Text files of rows, and numbers as people spell them."""

import csv
import gzip
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from affectscope.engine.errors import InputError
from affectscope.engine.readers.limits import MAX_LINE_BYTES
from affectscope.engine.recording.units import canonical_unit, quantity_of

SEPARATORS = ("\t", ";", ",", "|")
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!")
NOT_A_NUMBER = frozenset({"na", "n/a", "nan", "-nan", "null", *map(str.lower, SPREADSHEET_ERRORS)})
MISSING = NOT_A_NUMBER | {"", "none", "-", "–", "—", "."}
_OTHER_UNITS = {"s", "ms", "sec", "msec", "msecs", "seconds", "no_units", "bpm", "deg/s", "%", "-"}
_HEAD_LINES = 400
_GROUPING_SPACES = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_NUMERAL = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


def open_text(path: Path) -> TextIO:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    text: TextIO = opener(path, "rt", encoding="utf-8-sig")
    return text


def head_lines(path: Path) -> list[str]:
    """Enough of a file's first lines to see its layout."""
    lines: list[str] = []
    size = 0
    with open_text(path) as text:
        while len(lines) < _HEAD_LINES and size < 4 * MAX_LINE_BYTES:
            if not (line := text.readline(MAX_LINE_BYTES)):
                break
            if len(line) == MAX_LINE_BYTES or "\0" in line:
                raise InputError(f"{path} is not a table: line {len(lines) + 1} is not a row.")
            lines.append(line.rstrip("\n"))
            size += len(line)
    return lines


def split_line(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def likeliest_separator(lines: Sequence[str]) -> str:
    """The one that cuts most lines into the same number of cells. A comma may be a decimal mark."""

    def agreeing_lines(separator: str) -> int:
        widths = Counter(len(split_line(line, separator)) for line in lines[:100])
        return max((count for width, count in widths.items() if width > 1), default=0)

    counts = {separator: agreeing_lines(separator) for separator in SEPARATORS}
    best = max(counts.values())
    return next(s for s in SEPARATORS if counts[s] >= 0.8 * best) if best else ","


def column_key(name: str) -> str:
    """`Onset (s)`, `ONSET_S` and `onset s` are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def is_unit(text: str) -> bool:
    return bool(quantity_of(canonical_unit(text))) or text.lower() in _OTHER_UNITS


def are_units(cells: Sequence[str]) -> bool:
    """Whether a row under the headings gives their units."""
    filled = [cell.strip("[]()") for cell in cells if cell]
    has_numbers = any(numeral(cell) is not None for cell in filled)
    return not has_numbers and sum(map(is_unit, filled)) >= len(filled) / 2


def numeral(cell: str) -> str | None:
    """A cell without its decoration, if it is a number under some convention."""
    if _NUMERAL.fullmatch(cell):
        return cell
    cell = unicodedata.normalize("NFKC", cell).strip().lstrip("'").replace("−", "-")
    cell = _GROUPING_SPACES.sub("", cell)
    if cell[:1] + cell[-1:] == "()" or cell[-1:] == "-":  # As accountants write a negative.
        cell = "-" + cell.strip("()-")
    return cell if _NUMERAL.fullmatch(cell) else None


def are_numerals(cells: Sequence[str]) -> bool:
    """A quick yes for the usual row or column: nothing but undecorated numbers."""
    return bool(cells) and all(map(_NUMERAL.fullmatch, cells))


def parse_number(cell: str, decimal: str) -> float | None:
    """NaN for a missing value, and None for text that is no number with this decimal mark."""
    if cell.casefold() in MISSING:
        return math.nan
    if (digits := numeral(cell)) is None:
        return None
    grouping = "," if decimal == "." else "."
    if grouping in digits:
        if not _GROUPED[decimal].fullmatch(digits):
            return None
        digits = digits.replace(grouping, "")
    if digits.count(decimal) > 1:
        return None
    value = float(digits.replace(",", "."))
    return value if math.isfinite(value) else None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell proves to be decimal. `1,234` proves nothing; `1,23` does."""
    proven = set()
    for cell in cells:
        if "," in cell or ("." in cell and "." not in proven):
            fitting = [mark for mark in ".," if parse_number(cell, mark) is not None]
            if len(fitting) == 1:
                proven.add(fitting[0])
    return proven
