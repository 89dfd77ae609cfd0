"""Exporting signals with all that is marked on them: whole, cropped or by trial; one or many."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.anonymize import Scrubber, anonymize, anonymous_code
from affectscope.engine.exporters.batch import export_each, file_stem, is_one_recording
from affectscope.engine.exporters.crop import checked_span, crop
from affectscope.engine.exporters.drafts import whole_files
from affectscope.engine.exporters.ledger import note_export
from affectscope.engine.exporters.options import BidsNames, ExportOptions, ExportResult, Format, Job
from affectscope.engine.exporters.readback import ReadBack
from affectscope.engine.outputs import refuse_existing, safe_file_name
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.readers import ReadOptions, Source, find_sources
from affectscope.engine.recording import Recording

Writer = Callable[[Recording, Path, Job], ReadBack]


@dataclass(frozen=True)
class _Piece:
    """One file's worth of a recording. `tag` tells a trial's file from the others."""

    recording: Recording
    tag: str = ""


def export(
    recording: Recording, out: Path, options: ExportOptions, *, progress: Progress = no_progress
) -> ExportResult:
    """`out` is a file. For BIDS it is the data set's root, and by trial a folder."""
    to_folder = options.by_trial or options.format == Format.BIDS or out.is_dir()
    if not to_folder:
        _check_suffix(out, options.format)
        return _export(recording, out.parent, lambda _: out.name, options, progress)
    stem = file_stem(recording.path, recording.participant, anonymize=options.anonymize)
    return _export(recording, out, partial(_file_name, stem, options.format), options, progress)


def export_files(
    inputs: Sequence[Path],
    out: Path,
    options: ExportOptions,
    *,
    read_options: ReadOptions | None = None,
    progress: Progress = no_progress,
) -> ExportResult:
    """Recordings, folders or trial tables. Several go into the folder `out`, each whole or not at
    all, and one that fails does not stop the others.
    """
    found = find_sources(inputs, read_options or ReadOptions())
    sources = found.sources
    if is_one_recording(inputs, found):
        result = export(sources[0].open(), out, options, progress=progress)
        return replace(result, skipped=found.problems)
    if options.bids.subject and len({source.participant for source in sources}) > 1:
        raise InputError("--subject names one person, but the input has several.")
    if options.format != Format.BIDS and out.suffix.lower() == f".{options.format}":
        raise InputError(f"There are {len(sources)} recordings, so {out} must name a folder.")
    work = partial(_export_source, out, options, Counter[str]())
    return export_each(found, work, progress, anonymize=options.anonymize)


def writer_for(format: Format, names: BidsNames | None = None) -> Writer:
    """Each format's libraries are loaded only when it is asked for."""
    if format in (Format.EDF, Format.BDF):
        from affectscope.engine.exporters.edf import write_edf

        return partial(write_edf, sample_bytes=3 if format == Format.BDF else 2)
    if format == Format.FIF:
        from affectscope.engine.exporters.fif import write_fif

        return write_fif
    if format == Format.CSV:
        from affectscope.engine.exporters.csv_files import write_csv_files

        return write_csv_files
    if format == Format.H5:
        from affectscope.engine.exporters.hdf5 import write_hdf5

        return write_hdf5
    from affectscope.engine.exporters.bids import write_bids

    return partial(write_bids, names=names or BidsNames())


def _export_source(
    out: Path,
    options: ExportOptions,
    runs: Counter[str],
    source: Source,
    stem: str,
    progress: Progress,
) -> ExportResult:
    """`runs` counts the BIDS runs that each person has had so far."""
    recording, person = _with_distinct_code(source.open(), stem, options), source.participant
    names = replace(options.bids, run=options.bids.run + runs[person])
    runs[person] += len(_trial_spans(recording, options)) if options.by_trial else 1
    name = partial(_file_name, stem, options.format)
    return _export(recording, out, name, replace(options, bids=names), progress, person)


def _with_distinct_code(recording: Recording, stem: str, options: ExportOptions) -> Recording:
    """Two codes that differ only in a date must not become one person when it is removed."""
    code = recording.participant
    if not options.anonymize or anonymous_code(code, Scrubber()) == code:
        return recording
    trials = tuple(replace(trial, participant=stem) for trial in recording.trials)
    return replace(recording, participant=stem, trials=trials)


def _export(
    recording: Recording,
    folder: Path,
    file_name: Callable[[str], str],
    options: ExportOptions,
    progress: Progress,
    person: str | None = None,
) -> ExportResult:
    job = Job(options.rule, progress)
    pieces = list(
        _pieces(
            anonymize(recording, job) if options.anonymize else recording, recording, options, job
        )
    )
    if options.format == Format.BIDS:
        paths = _write_bids(pieces, folder, options, job)
        own = [path for path in paths if path.parent != folder]
    else:
        names = [file_name(piece.tag) for piece in pieces]
        for name in names:
            _check_target(folder / name, recording, options)
        with whole_files(folder, overwrite=options.overwrite) as draft:
            for piece, name in zip(pieces, names, strict=True):
                writer_for(options.format)(piece.recording, draft.folder / name, job)()
        own = paths = sorted(draft.landed, key=lambda path: path.name not in names)
    note_export(own, options.format, [person or recording.participant])
    return ExportResult(tuple(paths), tuple(dict.fromkeys(job.changes)))


def _write_bids(
    pieces: Sequence[_Piece], root: Path, options: ExportOptions, job: Job
) -> list[Path]:
    from affectscope.engine.exporters.bids import files_of
    from affectscope.engine.exporters.bids_dataset import (
        check_root,
        dataset_lock,
        draft_shared_files,
    )

    first = pieces[0].recording
    runs = [replace(options.bids, run=options.bids.run + n) for n in range(len(pieces))]
    with dataset_lock(root):
        check_root(root)
        with whole_files(root, overwrite=False) as draft:
            draft_shared_files(first, options.bids, root, draft)
            old = [path for names in runs for path in files_of(root, first.participant, names)]
            if old and not options.overwrite:
                raise InputError(
                    f"{old[0]} already exists. Give this recording another --session, --task or "
                    "--run, or pass --overwrite."
                )
            draft.superseded += old
            for piece, names in zip(pieces, runs, strict=True):
                writer_for(Format.BIDS, names)(piece.recording, draft.folder, job)()
    return draft.landed


def _pieces(
    recording: Recording, original: Recording, options: ExportOptions, job: Job
) -> Iterator[_Piece]:
    start_s, stop_s = checked_span(original, options.start_s, options.stop_s)
    if not options.by_trial:
        cropped = start_s > 0 or stop_s < recording.duration_s
        yield _Piece(crop(recording, start_s, stop_s, job) if cropped else recording)
        return
    for number in _trial_spans(original, options):
        trial = recording.trials[number]
        label = options.rule.label(trial)
        tag = f"_trial-{number + 1:02}" + (f"_{safe_file_name(label)[:40]}" if label else "")
        alone = replace(recording, trials=(trial,))
        yield _Piece(crop(alone, max(0, trial.onset_s), trial.stop_s, job), tag)


def _trial_spans(recording: Recording, options: ExportOptions) -> list[int]:
    """The places of the trials that start in the chosen span."""
    start_s, stop_s = checked_span(recording, options.start_s, options.stop_s)
    trials = enumerate(recording.trials)
    chosen = [n for n, t in trials if start_s <= max(0, t.onset_s) < stop_s and t.duration_s > 0]
    if not chosen:
        within = " in that span" if recording.trials else ""
        raise InputError(f"{recording.path or 'The recording'} has no trials{within} to export.")
    return chosen


def _file_name(stem: str, format: Format, tag: str) -> str:
    return f"{stem}{tag}{'_raw' if format == Format.FIF else ''}.{format}"


def _check_suffix(out: Path, format: Format) -> None:
    """Other programs go by the suffix, and would take the file for what it is not."""
    suffix = out.suffix.lower().removeprefix(".")
    misleading = suffix != format and suffix in (*Format, "gz")
    if misleading or (format == Format.FIF and out.suffix != ".fif"):
        raise InputError(f"{out} must end in .{format} to be opened as {format.upper()}.")


def _check_target(path: Path, recording: Recording, options: ExportOptions) -> None:
    if (
        recording.path
        and path.exists()
        and recording.path.exists()
        and path.samefile(recording.path)
    ):
        raise InputError(f"{path} is the recording itself. Choose another name.")
    refuse_existing(path, overwrite=options.overwrite)
