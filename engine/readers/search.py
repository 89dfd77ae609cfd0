"""From files, folders and trial tables to Sources."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from affectscope.engine.readers.formats import format_of, require_content, stem_of
from affectscope.engine.readers.options import NO_OPTIONS, ReadOptions
from affectscope.engine.readers.source import Source
from affectscope.engine.readers.trial_table import is_trial_table, read_trial_table
from affectscope.engine.recording import Purpose, Recording


@dataclass(frozen=True)
class Sources:
    """`problems` says, in a sentence each, what was left out and why."""

    sources: tuple[Source, ...]
    problems: tuple[str, ...] = ()


def read(path: Path | str, options: ReadOptions = NO_OPTIONS, *, edited: bool = True) -> Recording:
    return find_sources([path], options).sources[0].open(edited=edited)


def find_sources(
    inputs: Iterable[Path | str],
    options: ReadOptions = NO_OPTIONS,
    *,
    purposes: Collection[Purpose] = (Purpose.REAL,),
) -> Sources:
    found: list[Source] = []
    for path in map(Path, inputs):
        require_content(path)
        if is_trial_table(path):
            table = read_trial_table(path)
            found += [Source(file, who, options, trials) for (file, who), trials in table.items()]
        elif path.is_dir() and not format_of(path):
            files = [file for file in sorted(path.rglob("*")) if format_of(file)]
            found += [Source(f, stem_of(f), options) for f in files if f.suffix != ".csv"]
        else:
            found.append(Source(path, stem_of(path), options))
    return Sources(tuple(found))
