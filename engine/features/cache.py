"""Keeps what was measured of each recording, so that a repeated run does only new work.

The files lie in the user's own cache folder and only this module writes them, so pickle is safe.
"""

import hashlib
import pickle
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path

from affectscope.engine.features.registry import installed
from affectscope.engine.features.rows import Measured, Measurement, Span
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.home import user_folder
from affectscope.engine.outputs import whole_file
from affectscope.engine.readers import Source
from affectscope.engine.recording import AnnotationKind, Recording

_LIMIT_BYTES = 2 * 10**9


@dataclass(eq=False)
class Entry:
    """`measured` holds while every source has its fingerprint. `spans`, by `signals_key`, outlive
    a change to the trials.
    """

    measured: Measured | None = None
    fingerprints: dict[Path, str] = field(default_factory=dict)
    spans: dict[str, dict[Span, Measurement]] = field(default_factory=dict)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@cache
def _code_version() -> str:
    """The processors' source counts as well as their version: a lab edits its plugin in place."""
    modules = [sys.modules[kind.__module__] for kind in installed().classes.values()]
    own = {Path(module.__file__) for module in modules if module.__file__}
    packaged = {path.parent for path in own if (path.parent / "__init__.py").exists()}
    beside = (path for folder in {Path(__file__).parent, *packaged} for path in folder.glob("*.py"))
    sources = [path.read_bytes() for path in sorted({*own, *beside}) if path.is_file()]
    return _digest(version("affectscope"), installed().versions, installed().broken, sources)


def entry_stem(source: Source, window_s: float | None, settings: ProcessingSettings) -> Path:
    """The entry's name goes on with the participant, whom only the opened file may know."""
    recipe = (window_s and float(window_s), settings.model_dump_json(), _code_version())
    return _folder() / _digest(source.path.resolve()) / _digest(source.participant, recipe)


def _folder() -> Path:
    return user_folder("cache", "features")


def signals_key(recording: Recording, source: Source) -> str:
    """Changes with all that a span's features depend on, which the trials are not."""
    streams = [(one.name, one.rate_hz, one.channels, one.segments) for one in recording.streams]
    bad = [note for note in recording.annotations if note.kind is AnnotationKind.BAD]
    return _digest(
        source.files_stamp(),
        source.participant,
        source.options.roles,
        streams,
        bad,
        recording.corrections,
    )


def load(stem: Path) -> Entry:
    """An entry that is absent or damaged is an empty one."""
    try:
        (path,) = _files_of(stem)
        entry: Entry = pickle.loads(path.read_bytes())
        path.touch()
    except Exception:
        return Entry()
    return entry


def _files_of(stem: Path) -> list[Path]:
    return list(stem.parent.glob(f"{stem.name}-*.pickle"))


def store(stem: Path, entry: Entry) -> None:
    """A cache that cannot be written, as on a full disk, costs time only."""
    assert entry.measured is not None
    path = stem.with_name(f"{stem.name}-{_digest(entry.measured.participant)}.pickle")
    with suppress(OSError):
        for outdated in _files_of(stem):
            outdated.unlink()
        with whole_file(path, overwrite=True) as draft:
            draft.write_bytes(pickle.dumps(entry, pickle.HIGHEST_PROTOCOL))


def trim() -> None:
    """Past the limit, remove the entries that were used longest ago."""
    total = 0
    # Another run may be trimming too.
    with suppress(FileNotFoundError):
        entries = [(path.stat(), path) for path in _folder().glob("*/*.pickle")]
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            total += status.st_size
            if total > _LIMIT_BYTES:
                path.unlink()


def cached_for(participant: str, paths: Iterable[Path]) -> list[Path]:
    """The cache files that hold features of a person, or of any of these recordings."""
    patterns = [
        f"*/*-{_digest(participant)}.pickle",
        *(f"{_digest(p.resolve())}/*.pickle" for p in paths),
    ]
    return sorted({found for pattern in patterns for found in _folder().glob(pattern)})
