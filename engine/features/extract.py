"""From recordings, folders, trial tables and feature tables to one FeatureTable."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from affectscope.engine.errors import InputError
from affectscope.engine.features import cache
from affectscope.engine.features.jobs import Job, run_job
from affectscope.engine.features.registry import complete_settings
from affectscope.engine.features.rows import Gauges, Measured, check_window, measure_recording
from affectscope.engine.features.settings import ProcessingSettings, saved_settings
from affectscope.engine.features.table_file import is_feature_table, read_table
from affectscope.engine.features.tabulate import joined, tabulate
from affectscope.engine.parallel import map_jobs
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.readers import ReadOptions, Source, find_sources
from affectscope.engine.readers.options import NO_OPTIONS
from affectscope.engine.recording import RatingRule, Recording

if TYPE_CHECKING:
    from affectscope.engine.features.table import FeatureTable

_DEFAULT_RULE = RatingRule()


def load_features(
    inputs: Sequence[Path | str],
    *,
    window_s: float | None = None,
    settings: ProcessingSettings | None = None,
    rule: RatingRule = _DEFAULT_RULE,
    options: ReadOptions = NO_OPTIONS,
    jobs: int = 1,
    progress: Progress = no_progress,
) -> "FeatureTable":
    """A row for each trial, or for each window of `window_s` in it.

    Without `settings`, those saved from the window apply. A feature table among the inputs brings
    its own settings and window. A file that cannot be used is named in the table's `problems`.
    """
    check_window(window_s)
    paths = list(dict.fromkeys(map(Path, inputs)))
    written = {path: read_table(path) for path in paths if is_feature_table(path)}
    for path, table in written.items():
        _check_alike(path, table, window_s, next(iter(written.values())))
    tables = [table.relabelled(rule) for table in written.values()]
    if tables:
        window_s, settings = tables[0].window_s, tables[0].settings
    if others := [path for path in paths if path not in written]:
        settings = complete_settings(settings or saved_settings())
        found = find_sources(others, options)
        measured, problems = _measure(found.sources, window_s, settings, jobs, progress)
        problems = [*found.problems, *problems]
        if any(each.rows for each in measured):
            tables.append(tabulate(measured, window_s, settings, rule, problems))
        elif tables:
            tables[0] = replace(tables[0], problems=(*tables[0].problems, *problems))
        else:
            raise InputError(_nothing_measured(others, problems, measured))
    if not tables:
        raise InputError("Name at least one recording, folder or table.")
    return joined(tables)


def recording_features(
    recording: Recording,
    *,
    window_s: float | None = None,
    settings: ProcessingSettings | None = None,
    rule: RatingRule = _DEFAULT_RULE,
) -> "FeatureTable":
    """The table of a recording that is already open. Nothing is cached."""
    check_window(window_s)
    settings = complete_settings(settings or saved_settings())
    measured = measure_recording(Gauges(recording, settings), window_s)
    if not measured.rows:
        raise InputError(_nothing_measured([measured.file], [], [measured]))
    return joined([tabulate([measured], window_s, settings, rule, [])])


def _check_alike(
    path: Path, table: "FeatureTable", window_s: float | None, first: "FeatureTable"
) -> None:
    wanted_s = window_s or first.window_s
    if table.window_s != wanted_s:
        rows = [f"windows of {s:g} s" if s else "whole trials" for s in (table.window_s, wanted_s)]
        raise InputError(f"{path} holds {rows[0]}, not {rows[1]}. Compute it from the recordings.")
    if table.settings != first.settings:
        raise InputError(f"{path} was computed with other settings than the first table.")


def _measure(
    sources: Sequence[Source],
    window_s: float | None,
    settings: ProcessingSettings,
    jobs: int,
    progress: Progress,
) -> tuple[list[Measured], list[str]]:
    """Each recording goes into the cache as soon as it is done, so an interruption loses little."""
    paths = [cache.entry_stem(source, window_s, settings) for source in sources]
    work = [
        Job(s, window_s, settings, cache.load(path)) for s, path in zip(sources, paths, strict=True)
    ]
    entries = {place: job.earlier for place, job in enumerate(work) if job.is_done}
    pending = [place for place in range(len(work)) if place not in entries]
    problems = []
    if pending:
        todo = [work[place] for place in pending]
        results = map_jobs(run_job, todo, jobs=jobs, progress=progress, activity="Measuring")
        for place, result in zip(pending, results, strict=True):
            # Loaded while the workers are busy, pandas does not hold up the end.
            import_module("affectscope.engine.features.table")
            if isinstance(result, str):
                problems.append(result)
            else:
                entries[place] = result
                cache.store(paths[place], result)
        cache.trim()
    return [each for place in sorted(entries) if (each := entries[place].measured)], problems


def _nothing_measured(
    inputs: Sequence[Path | str], problems: list[str], measured: Sequence[Measured]
) -> str:
    causes = [*problems, *(problem for each in measured for problem in each.problems)]
    if not causes:
        return f"{', '.join(map(str, inputs))} holds no recordings."
    return causes[0] + (f" There are {len(causes) - 1} more such problems." if causes[1:] else "")
