"""Writing files that appear whole or not at all, and never replace one unasked."""

import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from affectscope.engine.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_START = r"^('*[=+\-@\t\r])"
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def refuse_existing(path: Path, *, overwrite: bool) -> None:
    """Call before long work, so that a taken name is refused at once."""
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass --overwrite.")


@contextmanager
def whole_file(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a draft path of the same name, and move it into place when the block succeeds."""
    refuse_existing(path, overwrite=overwrite)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    drafts = Path(tempfile.mkdtemp(prefix=_draft_prefix(path), dir=path.parent))
    try:
        draft = drafts / path.name
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        refuse_existing(path, overwrite=overwrite)
        draft.replace(path)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def remove_drafts(path: Path) -> None:
    """Clear up after a writer of `path` that was killed."""
    for drafts in path.parent.glob(f"{_draft_prefix(path)}*"):
        shutil.rmtree(drafts, ignore_errors=True)


def _draft_prefix(path: Path) -> str:
    return f".draft-{zlib.crc32(os.fsencode(path.name)):08x}-"


def safe_file_name(text: str) -> str:
    """Turn a user's text into one path component that every system accepts."""
    name = re.sub(r"[^\w.-]+", "_", text).strip("._")[:100] or "unnamed"
    return f"_{name}" if _WINDOWS_DEVICES.fullmatch(name) else name


def guard_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return re.sub(_FORMULA_START, r"'\1", text)


def unguard_text(text: str) -> str:
    """Undo guard_text, for reading our own tables back."""
    return text[1:] if text.startswith("'") and re.match(_FORMULA_START, text) else text


def write_csv(frame: "pd.DataFrame", path: Path, *, overwrite: bool = False) -> None:
    """Write a table as UTF-8 CSV in which text stays text when a spreadsheet opens it."""

    def guard(cell: object) -> object:
        return guard_text(cell) if isinstance(cell, str) else cell

    guarded = frame.copy(deep=False)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        guarded[name] = frame[name].astype(object).map(guard)
    with whole_file(path, overwrite=overwrite) as draft:
        guarded.rename(columns=guard).to_csv(draft, index=False)
