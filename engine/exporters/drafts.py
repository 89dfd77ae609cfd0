"""Several files that appear together or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.outputs import refuse_existing


@dataclass
class Draft:
    """Write under `folder`. Files that are `superseded` go, unasked, when the draft lands."""

    folder: Path
    superseded: list[Path] = field(default_factory=list)
    landed: list[Path] = field(default_factory=list)


@contextmanager
def whole_files(target: Path, *, overwrite: bool) -> Iterator[Draft]:
    """Yield a draft whose files move into the folder `target` when the block succeeds."""
    if target.is_file():
        raise InputError(f"{target} is a file. Give the name of a folder.")
    home = target if target.is_dir() else target.parent
    home.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".draft-", dir=home))
    try:
        draft = Draft(scratch / "new")
        draft.folder.mkdir()
        yield draft
        files = sorted(path for path in draft.folder.rglob("*") if path.is_file())
        draft.landed = [target / path.relative_to(draft.folder) for path in files]
        for path, place in zip(files, draft.landed, strict=True):
            if place.is_dir():
                raise InputError(f"{place} is a folder. Give the name of a file.")
            refuse_existing(place, overwrite=overwrite or place in draft.superseded)
            with path.open("rb+") as written:
                os.fsync(written.fileno())
        _move_all(_moves(draft, target, scratch))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def require_room(folder: Path, size_bytes: float, what: object) -> None:
    """Refuse at once what would fill the disk, as a clock that jumped by years would."""
    free = shutil.disk_usage(folder).free
    if size_bytes > free:
        raise InputError(
            f"{what} needs {size_bytes / 1e9:.3g} GB, and {free / 1e9:.3g} GB are free. "
            "Export a shorter span, or to another disk."
        )


def _moves(draft: Draft, target: Path, scratch: Path) -> list[tuple[Path, Path]]:
    old = [path for path in dict.fromkeys([*draft.landed, *draft.superseded]) if path.exists()]
    moves = [(path, scratch / f"old-{number}") for number, path in enumerate(old)]
    return moves + list(_arrivals(draft.folder, target))


def _arrivals(source: Path, target: Path) -> Iterator[tuple[Path, Path]]:
    """A new folder arrives in one step. In an old one, the largest file, the data, comes last."""
    if source.is_dir() and target.is_dir():
        for child in sorted(
            source.iterdir(), key=lambda path: (path.is_file(), path.stat().st_size)
        ):
            yield from _arrivals(child, target / child.name)
    else:
        yield source, target


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise
