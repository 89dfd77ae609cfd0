"""Doing one export for each recording in files, folders and trial tables."""

from collections.abc import Callable, Sequence
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.anonymize import Scrubber, anonymous_code
from affectscope.engine.exporters.names import distinct
from affectscope.engine.exporters.options import ExportResult
from affectscope.engine.outputs import safe_file_name
from affectscope.engine.progress import Progress
from affectscope.engine.readers import Source, Sources
from affectscope.engine.readers.formats import format_of, stem_of


def is_one_recording(inputs: Sequence[Path], found: Sources) -> bool:
    """A folder is exported as a folder, even while it has only one session."""
    return len(found.sources) == 1 and all(not p.is_dir() or format_of(p) for p in inputs)


def file_stem(path: Path | None, participant: str, *, anonymize: bool) -> str:
    """File names often hold dates and names, so an anonymous export is named for its code."""
    if anonymize or path is None:
        return safe_file_name(anonymous_code(participant, Scrubber()))
    stem = stem_of(path)
    named = participant.casefold() in stem.casefold()
    return safe_file_name(stem if named else f"{participant}_{stem}")


def export_each(
    found: Sources,
    work: Callable[[Source, str, Progress], ExportResult],
    progress: Progress,
    *,
    anonymize: bool,
) -> ExportResult:
    """`work` gets each source with a file stem of its own. One that fails stops no other."""
    sources = found.sources
    wanted = (file_stem(s.path, s.participant, anonymize=anonymize) for s in sources)
    paths: list[Path] = []
    changes: list[str] = []
    failures: list[str] = []
    for place, (source, stem) in enumerate(zip(sources, distinct(wanted, joint="_"), strict=True)):

        def report(done: int, total: int, activity: str, place: int = place) -> None:
            progress(place, len(sources), "Exporting recordings")

        try:
            result = work(source, stem, report)
        except InputError as error:
            failures.append(
                str(error) if str(source.path) in str(error) else f"{source.path}: {error}"
            )
        else:
            paths += result.paths
            changes += [f"{stem}: {change}" for change in result.changes]
    if not paths:
        raise InputError(failures[0])
    return ExportResult(
        tuple(dict.fromkeys(paths)), tuple(changes), found.problems, tuple(failures)
    )
