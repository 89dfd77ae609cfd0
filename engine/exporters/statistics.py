"""The table for statistics: a row for each participant and trial, and a data dictionary."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from affectscope.engine.errors import InputError
from affectscope.engine.exporters import table_columns
from affectscope.engine.exporters.anonymize import (
    EXCLUDED,
    Scrubber,
    anonymous_code,
    is_private_column,
)
from affectscope.engine.exporters.ledger import note_export
from affectscope.engine.exporters.names import distinct
from affectscope.engine.exporters.options import ExportResult, Job, TableOptions
from affectscope.engine.exporters.table_columns import Column
from affectscope.engine.exporters.table_files import check_table_target, write_table
from affectscope.engine.exporters.table_shapes import Measures, long_table, wide_table
from affectscope.engine.exporters.trial_estimates import (
    computed_within,
    mean_estimate,
    stored_within,
)
from affectscope.engine.features.extract import load_features, recording_features
from affectscope.engine.features.settings import saved_settings
from affectscope.engine.features.table import FeatureTable
from affectscope.engine.features.table_file import is_feature_table
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.protocol.study import study_of_session
from affectscope.engine.readers import ReadOptions, Source, find_sources
from affectscope.engine.readers.naming import same_person
from affectscope.engine.readers.sheets import read_sheet
from affectscope.engine.readers.text import column_key
from affectscope.engine.recording import Estimate, Recording

Opener = Callable[[str, str], Recording | None]
"""From a row's file and participant to its recording, if that is still there."""

_PERSON_FACTS = ("age", "sex", "gender")


def export_table(
    inputs: Recording | Sequence[Path],
    out: Path,
    options: TableOptions | None = None,
    *,
    read_options: ReadOptions | None = None,
    progress: Progress = no_progress,
) -> ExportResult:
    """The suffix of `out` chooses CSV, Excel or Parquet."""
    options, read_options = options or TableOptions(), read_options or ReadOptions()
    check_table_target(out, [] if isinstance(inputs, Recording) else inputs, options.overwrite)
    job = Job(options.rule, progress)
    people = _read_participants(options.participants) if options.participants else None
    table, opener = _measure(inputs, options, read_options, progress)
    measures = _measures(table, options, job)
    columns = _columns(table, opener, people, options, job)
    shaped = long_table(columns, measures) if options.long else wide_table(columns, measures)
    paths = write_table(shaped, out, options.overwrite, progress)
    note_export(paths, "table", table.frame["participant"])
    return ExportResult(tuple(paths), tuple(job.changes), skipped=(*table.problems, *table.notices))


def _measure(
    inputs: Recording | Sequence[Path],
    options: TableOptions,
    reading: ReadOptions,
    progress: Progress,
) -> tuple[FeatureTable, Opener]:
    settings = options.settings or saved_settings()
    if isinstance(inputs, Recording):
        return recording_features(inputs, settings=settings, rule=options.rule), lambda *_: inputs
    table = load_features(
        inputs,
        settings=settings,
        rule=options.rule,
        options=reading,
        jobs=options.jobs,
        progress=progress,
    )
    if table.window_s:
        raise InputError(f"{inputs[0]} holds windows, not trials. Give the recordings instead.")
    # Finding the sources again opens every session, and only a model needs their trials.
    recordings = [path for path in inputs if options.model and not is_feature_table(path)]
    sources = find_sources(recordings, reading).sources if recordings else ()
    known = {(str(source.path), source.participant): source for source in sources}

    def opener(file: str, participant: str) -> Recording | None:
        if not Path(file).exists():
            return None
        return known.get((file, participant), Source(Path(file), participant, reading)).open()

    return table, opener


def _measures(table: FeatureTable, options: TableOptions, job: Job) -> Measures:
    patterns = options.features
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in table.feature_names):
            raise InputError(
                f"No feature matches {pattern!r}. Try one like {table.feature_names[0]}."
            )
    names = [
        n for n in table.feature_names if not patterns or any(fnmatchcase(n, p) for p in patterns)
    ]
    without = table.frame["baseline"] == ""
    kinds = ("corrected", "raw", "baseline") if options.values == "all" else (options.values,)
    if without.all() and kinds != ("raw",):
        job.changes.append("No trial has a baseline, so the features are raw, not corrected.")
        kinds = ("raw",)
    elif "corrected" in kinds:
        job.note(
            "No baseline, and so no corrected features, for",
            list(table.frame["participant"][without]),
        )
    frames = {"corrected": table.corrected, "raw": table.frame, "baseline": table.baseline}
    values = {kind: frames[kind][names].to_numpy(float) for kind in kinds}
    finite = {kind: np.where(np.isfinite(each), each, np.nan) for kind, each in values.items()}
    return Measures(names, table.units, finite)


def _columns(
    table: FeatureTable,
    opener: Opener,
    people: pd.DataFrame | None,
    options: TableOptions,
    job: Job,
) -> list[Column]:
    frame = table.frame
    means: dict[int, tuple[Estimate, int]] = {}
    facts: dict[int, dict[str, object]] = {}
    devices: list[Mapping[str, str]] = []
    groups = frame.groupby(["file", "participant"], sort=False).indices
    estimates_in = _estimate_source(table, options, job)
    for done, ((file, participant), rows) in enumerate(groups.items()):
        job.progress(done, len(groups), "Gathering estimates")
        recording = opener(file, participant) or Recording(())
        spans = frame.iloc[rows][["onset_s", "duration_s"]].to_numpy()
        means |= dict(zip(rows, estimates_in(recording, spans), strict=True))
        own = {
            name: recording.metadata[name] for name in _PERSON_FACTS if name in recording.metadata
        }
        facts |= dict.fromkeys(rows, own)
        devices += [stream.metadata for stream in recording.streams]
        _note_other_settings(recording, table, job)
    theirs = [Column(n, frame[n], "A trial column of your own") for n in table.user_columns]
    known = pd.DataFrame([facts[row] for row in range(len(frame))], index=frame.index)
    theirs += [Column(n, _as_numbers(known[n]), "From the recording") for n in known]
    if people is not None:
        theirs += _participant_columns(people, frame["participant"], job)
    design = list(table_columns.design_columns(table, _sessions(frame, options.anonymize)))
    results = [
        *table_columns.rating_columns(table),
        *table_columns.estimate_columns([means[row] for row in range(len(frame))]),
        *table_columns.quality_columns(table),
    ]
    ours = {column.source.casefold() for column in design + results}
    theirs = [
        replace(c, source=f"user_{c.source}") if c.source.casefold() in ours else c for c in theirs
    ]
    if not options.anonymize:
        return design + theirs + results
    job.note("Columns removed", [c.source for c in theirs if is_private_column(c.source)])
    kept = design + [c for c in theirs if not is_private_column(c.source)] + results
    scrub = Scrubber(devices)
    return [_anonymous(column, scrub) for column in kept]


def _estimate_source(
    table: FeatureTable, options: TableOptions, job: Job
) -> Callable[[Recording, np.ndarray], Iterator[tuple[Estimate, int]]]:
    if not options.model:
        return lambda r, spans: (mean_estimate(stored_within(r, a, a + d), a + d) for a, d in spans)
    from affectscope.engine.learning.estimator import Estimator
    from affectscope.engine.learning.model_file import load_model

    model = load_model(options.model)
    job.changes.append(model.card.summary())
    seen = [p for p in table.frame["participant"] if p in model.card.participants]
    job.note("The model was trained on these people, so their estimates flatter it", seen)

    def computed(recording: Recording, spans: np.ndarray) -> Iterator[tuple[Estimate, int]]:
        estimator = Estimator(model, settings=table.settings)
        for done, (onset_s, duration_s) in enumerate(spans):
            job.progress(done, len(spans), f"Estimating {recording.participant}")
            stop_s = onset_s + duration_s
            yield mean_estimate(computed_within(estimator, recording, onset_s, stop_s), stop_s)

    return computed


def _note_other_settings(recording: Recording, table: FeatureTable, job: Job) -> None:
    from affectscope.engine.features.registry import complete_settings

    study = study_of_session(recording.metadata)
    text = (
        "The sessions' study file has other processing settings; pass it with --study to use them."
    )
    if (
        study
        and complete_settings(study.processing()) != table.settings
        and text not in job.changes
    ):
        job.changes.append(text)


def _sessions(frame: pd.DataFrame, anonymize: bool) -> pd.Series:
    if anonymize:
        return (
            frame.groupby("participant")["file"]
            .transform(lambda f: pd.factorize(f)[0] + 1)
            .astype(int)
        )
    files = frame["file"].unique()
    names = distinct((Path(file).name for file in files), joint="_")
    return frame["file"].map(dict(zip(files, names, strict=True)))


def _read_participants(path: Path) -> pd.DataFrame:
    sheet = read_sheet(path, text=("participant", "participant_id"))
    keys = map(column_key, ("participant", "participant_id"))
    key = next((name for key in keys for name in sheet if column_key(name) == key), None)
    if key is None:
        raise InputError(f"{path} needs a column called participant.")
    if len(twice := sheet[key][sheet[key].duplicated()]):
        raise InputError(f"{path} has more than one row for {twice.iloc[0]}.")
    return sheet.set_index(key)


def _participant_columns(people: pd.DataFrame, participants: pd.Series, job: Job) -> list[Column]:
    """A code matches itself or, failing that, one other spelling of it, such as 1 for s01."""
    codes = {}
    for code in participants.unique():
        alike = (
            [code] if code in people.index else [p for p in people.index if same_person(code, p)]
        )
        codes[code] = alike[0] if len(alike) == 1 else None
    job.note("Not in the participants table", [code for code, row in codes.items() if row is None])
    rows = people.reindex([codes[code] for code in participants])
    return [
        Column(name, rows[name].to_numpy(), "A participant column of your own") for name in rows
    ]


def _as_numbers(cells: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(cells, errors="coerce")
    return numbers if numbers.count() == cells.count() else cells


def _anonymous(column: Column, scrub: Scrubber) -> Column:
    cells = pd.Series(column.values)
    if pd.api.types.is_numeric_dtype(cells):
        return column
    if column.source == "participant":
        codes = cells.unique()
        safe = distinct((anonymous_code(code, scrub) for code in codes), joint="_")
        return replace(column, values=cells.map(dict(zip(codes, safe, strict=True))))
    # These quote what people typed, and the names of streams and files.
    general = {"exclusion": EXCLUDED, "missing": "not measurable", "estimate_reason": "no estimate"}
    if column.source in general:
        return replace(column, values=cells.mask(cells != "", general[column.source]))
    return replace(column, values=cells.map(scrub))
