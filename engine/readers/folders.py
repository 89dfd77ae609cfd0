"""Which files in a folder are recordings or trial tables, and which are strays."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.readers.formats import (
    WORKBOOK_SUFFIXES,
    Format,
    blaming,
    format_of,
    suffix_of,
)
from affectscope.engine.readers.trial_table import is_trial_table

MAX_FOLDER_FILES = 200_000
_DEAP_FILE = re.compile(r"s\d\d+\.(dat|mat|bdf)", re.IGNORECASE)
_DEAP_PREFERENCE = (".dat", ".mat", ".bdf")
_NOT_RAW_DATA = ("derivatives", "sourcedata", "code", "stimuli")
_KNOWN_SHEETS = re.compile(r"participant_(ratings|questionnaire)|online_ratings|video_list")


def scan_folder(folder: Path, problems: list[str]) -> tuple[list[Path], list[Path]]:
    """The recordings and the trial tables at any depth. A damaged recording is still listed."""
    recordings, tables = [], []
    for path in _candidates(folder):
        try:
            with blaming(path, "a recording"):
                if _is_stray(path):
                    continue
                if is_trial_table(path):
                    tables.append(path)
                elif _is_recording(path):
                    recordings.append(path)
        except InputError as error:
            if suffix_of(path) not in (".txt", *WORKBOOK_SUFFIXES):
                problems.append(str(error))
    return _once_each(recordings, problems), tables


def _candidates(folder: Path) -> Iterator[Path]:
    seen, visited = 0, set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (seen := seen + len(files) + len(folders)) > MAX_FOLDER_FILES:
            raise InputError(
                f"{folder} holds over {MAX_FOLDER_FILES:,} files. Choose a folder in it."
            )
        place = Path(parent)
        is_new = place.resolve() not in visited
        visited.add(place.resolve())
        if not is_new or format_of(place):
            folders.clear()
            yield from [place] if is_new else []
            continue
        skipped = ("__MACOSX", *(_NOT_RAW_DATA if "dataset_description.json" in files else ()))
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in skipped)
        paths = (place / name for name in sorted(files) if not name.startswith((".", "~$")))
        for path in filter(Path.is_file, paths):
            if format_of(path) or suffix_of(path) in WORKBOOK_SUFFIXES:
                yield path


def _is_stray(path: Path) -> bool:
    """Parts of another file's recording, and tables that are known to hold no signals."""
    from affectscope.engine.exporters.reopen import is_companion

    if suffix_of(path) in (".vmrk", ".eeg") or _KNOWN_SHEETS.fullmatch(path.stem):
        return True
    if format_of(path) == Format.E4 and path.is_file() and format_of(path.with_suffix("")):
        return True
    if path.name.startswith("sub-") and path.is_file():
        from affectscope.engine.readers.bids import is_sidecar

        if is_sidecar(path):
            return True
    return format_of(path) in (Format.TABLE, Format.FIF) and is_companion(path)


def _is_recording(path: Path) -> bool:
    """Suffixes that other programs use too need a look inside."""
    kind = format_of(path)
    if _DEAP_FILE.fullmatch(path.name) and not path.with_suffix(".vhdr").exists():
        return True
    if kind == Format.DEAP:
        with path.open("rb") as file:
            return file.read(1) in (b"\x80", b"}", b"(") and b"numpy" in file.read(200)
    if kind == Format.MAT:
        from affectscope.engine.readers.mat5 import stored_variables

        names = stored_variables(path).keys()
        return "DREAMER" in names or {"data", "labels"} <= names
    if kind == Format.E4 and path.is_file():
        from affectscope.engine.readers.e4 import is_e4_archive

        return is_e4_archive(path)
    if kind == Format.TABLE:
        from affectscope.engine.readers.delimited_layout import holds_signals

        return path.name.endswith("_physio.tsv.gz") or holds_signals(path)
    return kind is not None


def _once_each(recordings: list[Path], problems: list[str]) -> list[Path]:
    """DEAP comes in three forms. A trial counted twice would land on both sides of a split."""
    forms: dict[str, set[str]] = {}
    for path in recordings:
        if _DEAP_FILE.fullmatch(path.name):
            forms.setdefault(path.stem.lower(), set()).add(path.suffix.lower())
    best = {name: min(suffixes, key=_DEAP_PREFERENCE.index) for name, suffixes in forms.items()}
    repeats = {
        path
        for path in recordings
        if _DEAP_FILE.fullmatch(path.name) and path.suffix.lower() != best[path.stem.lower()]
    }
    if repeats:
        problems.append(
            f"{len(repeats)} DEAP files, such as {min(repeats)}, repeat another in a different "
            "form and were left out. To use them, give their own folder."
        )
    return [path for path in recordings if path not in repeats]
