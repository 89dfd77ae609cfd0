"""From files, folders and trial tables to Sources."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.readers.copies import find_copies
from affectscope.engine.readers.edf_header import is_own_export, read_header
from affectscope.engine.readers.folders import scan_folder
from affectscope.engine.readers.formats import (
    Format,
    format_of,
    is_dreamer,
    require_content,
    require_format,
)
from affectscope.engine.readers.naming import same_person
from affectscope.engine.readers.options import NO_OPTIONS, ReadOptions
from affectscope.engine.readers.source import Source, own_export
from affectscope.engine.readers.trial_rule import participant_of
from affectscope.engine.readers.trial_table import is_trial_table, read_trial_table
from affectscope.engine.recording import Purpose, Recording


@dataclass(frozen=True)
class Sources:
    """`problems` says, in a sentence each, what was left out and why."""

    sources: tuple[Source, ...]
    problems: tuple[str, ...] = ()


def read(path: Path | str, options: ReadOptions = NO_OPTIONS, *, edited: bool = True) -> Recording:
    """One recording, with remembered answers, the folder's trial rule and Review's edits applied.

    Of several (DREAMER, a folder, a trial table) it is the first of `options.participant`.
    """
    path = Path(path)
    require_content(path)
    if format_of(path) and not is_dreamer(path) and not is_trial_table(path):
        return Source(path, options=options).open(edited=edited)
    first, *others = find_sources([path], options, purposes=tuple(Purpose)).sources
    recording = first.open(edited=edited)
    if not others:
        return recording
    notice = (
        f"{path} holds {len(others) + 1} recordings; this is {first.participant} in "
        f"{first.path.name}. Choose another with --participant, or by its file."
    )
    return replace(recording, notices=(*recording.notices, notice))


def find_sources(
    inputs: Iterable[Path | str],
    options: ReadOptions = NO_OPTIONS,
    *,
    purposes: Collection[Purpose] = (Purpose.REAL,),
    progress: Progress = no_progress,
) -> Sources:
    """Each recording once. `purposes` sifts the sessions in folders; a named file always counts."""
    paths = [Path(path) for path in inputs]
    search = _Search(options, purposes, progress)
    unique: dict[tuple[Path, str], Source] = {}
    for source in (source for path in paths for source in search.sources_in(path)):
        earlier = unique.setdefault((source.path.resolve(), source.participant), source)
        if source.trials is not None and source.trials != earlier.trials:
            trials = [t for t in source.trials if t not in (earlier.trials or ())]
            merged = replace(source, trials=(*(earlier.trials or ()), *trials))
            unique[source.path.resolve(), source.participant] = merged
    tabled = {file for (file, _), source in unique.items() if source.trials is not None}
    sources = [s for (file, _), s in unique.items() if s.trials is not None or file not in tabled]
    named, problems = ", ".join(map(str, paths)), tuple(dict.fromkeys(search.problems))
    if not sources:
        raise InputError(" ".join([f"No recording was found in {named}.", *problems[:3]]))
    if options.participant and (len(sources) > 1 or sources[0].trials is not None):
        people = ", ".join(dict.fromkeys(source.participant for source in sources))
        exact = [source for source in sources if source.participant == options.participant]
        sources = exact or [s for s in sources if same_person(s.participant, options.participant)]
        if not sources:
            raise InputError(f"{named} has no {options.participant!r}. It has: {people[:600]}.")
    return Sources(tuple(sources), problems)


@dataclass
class _Search:
    options: ReadOptions
    purposes: Collection[Purpose]
    progress: Progress
    problems: list[str] = field(default_factory=list)

    def sources_in(self, path: Path) -> list[Source]:
        require_content(path)
        if path.is_dir() and not format_of(path):
            return list(self._in_folder(path))
        if is_trial_table(path):
            return list(self._in_table(path))
        return self._in_file(path, tuple(Purpose))

    def _in_folder(self, folder: Path) -> Iterator[Source]:
        """A folder's own trial table gives the trials of the files that it names."""
        recordings, tables = scan_folder(folder, self.problems)
        tabled: dict[Path, Path] = {}
        for table in sorted(tables, key=lambda table: table.stem.lower() != "trials"):
            try:
                sources = list(self._in_table(table))
            except InputError as error:
                if table.stem.lower() == "trials":
                    raise
                self.problems.append(str(error))
                continue
            if rival := next((tabled[s.path] for s in sources if s.path in tabled), None):
                self.problems.append(
                    f"{table} was not used: {rival} has trials for the same files."
                )
                continue
            tabled |= {source.path: table for source in sources}
            yield from sources
        yield from self._once_each([path for path in recordings if path.resolve() not in tabled])

    def _once_each(self, paths: list[Path]) -> list[Source]:
        sources: list[Source] = []
        for done, path in enumerate(paths):
            self.progress(done, len(paths), "Finding recordings")
            try:
                sources += self._in_file(path, self.purposes)
            except InputError as error:
                self.problems.append(str(error))
        people: dict[str, list[Path]] = {}
        for source in sources:
            people.setdefault(source.participant, []).append(source.path)
        copies: dict[Path, Path] = {}
        for files in (files for files in people.values() if len(files) > 1):
            copies |= find_copies({f: own for f in files if (own := _own_recording(f))})
        self.problems += [f"{copy} repeats {of}, and was left out." for copy, of in copies.items()]
        return [source for source in sources if source.path not in copies]

    def _in_table(self, table: Path) -> Iterator[Source]:
        for (path, participant), trials in read_trial_table(table).items():
            if path.exists():
                yield Source(path, participant, self.options, trials)
            else:
                self.problems.append(f"{table} names {path}, which does not exist.")

    def _in_file(self, path: Path, purposes: Collection[Purpose]) -> list[Source]:
        if is_dreamer(path):
            from affectscope.engine.readers.dreamer import dreamer_people

            return [Source(path, who, self.options) for who in dreamer_people(path, self.progress)]
        own = _own_recording(path)
        if own and own.purpose not in purposes:
            self.problems.append(f"{path} is a {own.purpose} session, and was left out.")
            return []
        return [Source(path, (own and own.participant) or participant_of(path), self.options)]


def _own_recording(path: Path) -> Recording | None:
    """Files that Affectscope wrote say whose they are, and what they were for."""
    kind = require_format(path)
    if kind == Format.SESSION or (kind == Format.EDF and is_own_export(read_header(path))):
        return kind.read(path)
    return own_export(path)
