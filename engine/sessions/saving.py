"""From journal to session file. Every step can be killed and done again."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from affectscope.engine.errors import InputError
from affectscope.engine.outputs import remove_drafts
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.readers.codes import channel_markers
from affectscope.engine.recording import Annotation, Recording, Signal, Stream, Trial
from affectscope.engine.sessions.hdf5 import Provenance, RawTiming, session_id_of, write_session
from affectscope.engine.sessions.journal import journal_path, remove_journal
from affectscope.engine.sessions.journal_reader import JournalReader

Mark = TypeVar("Mark", Annotation, Trial)

_ROUNDING_S = 1e-7


def save_journal(
    session: Path,
    out: Path | None = None,
    *,
    notices: tuple[str, ...] = (),
    progress: Progress = no_progress,
) -> None:
    """Write the session, or `out` in its place, then drop the journal. Hold the journal's lock."""
    journal, target = journal_path(session), out or session
    remove_drafts(session)
    reader = JournalReader(journal, live=False)
    with closing(reader.file):
        progress(0, 1, "Reading the journal")
        reader.refresh()
        if session_id_of(target) != reader.opening.session_id:
            overwrite = reader.opening.overwrite and out is None
            if target.exists() and not overwrite:
                raise InputError(f"{target} exists, and is not this session. Save it elsewhere.")
            recording, provenance = _whole_recording(reader)
            write_session(
                replace(recording, notices=(*recording.notices, *notices)),
                target,
                overwrite=overwrite,
                progress=progress,
                provenance=provenance,
            )
    remove_journal(journal)


def _whole_recording(reader: JournalReader) -> tuple[Recording, Provenance]:
    recording = _with_trigger_codes(reader)
    streams = tuple(
        replace(stream, channels=declared.channels, source=declared.source)
        for stream, declared in zip(recording.streams, reader.declared, strict=True)
    )
    recording = replace(recording, streams=streams, estimates=tuple(reader.file.estimates()))
    timing = {
        stream.name: RawTiming(source.timestamps, source.clock_offsets())
        for stream, source in zip(streams, reader.sources, strict=True)
    }
    provenance = Provenance(reader.opening.session_id, timing, reader.roles)
    return _from_first_sample(recording).without_stray_annotations(), provenance


def _with_trigger_codes(reader: JournalReader) -> Recording:
    """A replay has sent its trigger channels' codes as markers already."""
    recording, notices = reader.recording(), list[str]()
    codes = [
        marker
        for stream, timeline in zip(recording.streams, reader.timelines, strict=True)
        if stream.segments and not timeline.header.is_replay
        for row in stream.rows_of(Signal.MARKER)
        for marker in channel_markers(stream, row, notices)
    ]
    annotations = tuple(sorted([*recording.annotations, *codes], key=lambda mark: mark.onset_s))
    return replace(recording, annotations=annotations, notices=(*recording.notices, *notices))


def _from_first_sample(recording: Recording) -> Recording:
    """Time 0 was set by the first arrival. The clock fit, or a slower device, may disagree."""
    starts_s = [stream.segments[0].start_s for stream in recording.streams if stream.segments]
    events_s = [t for s in recording.streams if not s.is_regular for t in s.times_s()[:1].tolist()]
    events_s += [mark.onset_s for mark in recording.annotations[:1]]
    by_s = -min([*starts_s, *(max(time_s, 0.0) for time_s in events_s)]) if starts_s else 0.0
    if abs(by_s) <= _ROUNDING_S:
        return recording

    def moved_stream(stream: Stream) -> Stream:
        if stream.irregular_times_s is not None:
            return replace(stream, irregular_times_s=stream.irregular_times_s + by_s)
        parts = tuple(replace(part, start_s=part.start_s + by_s) for part in stream.segments)
        return replace(stream, segments=parts)

    def moved(mark: Mark) -> Mark:
        return replace(mark, onset_s=mark.onset_s + by_s)

    def moved_trial(trial: Trial) -> Trial:
        baseline = trial.baseline and replace(trial.baseline, onset_s=trial.baseline.onset_s + by_s)
        return replace(moved(trial), baseline=baseline)

    return replace(
        recording,
        streams=tuple(map(moved_stream, recording.streams)),
        trials=tuple(map(moved_trial, recording.trials)),
        annotations=tuple(map(moved, recording.annotations)),
        estimates=tuple(replace(one, time_s=one.time_s + by_s) for one in recording.estimates),
    )
