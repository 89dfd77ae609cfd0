"""A recording without dates, host names, serial numbers, paths and free text."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from affectscope.engine.exporters.gather import Gathered, Stretch
from affectscope.engine.exporters.options import Job
from affectscope.engine.recording import (
    Annotation,
    AnnotationKind,
    ChannelRef,
    Estimate,
    Recording,
    Signal,
    Stream,
    Trial,
)
from affectscope.engine.recording.channel import unique_names

Cell = TypeVar("Cell")

REMOVED = "[removed]"
EXCLUDED = "excluded"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR, _MONTH_NUMBER, _DAY = r"(?:19|20)\d\d", r"(?:0?[1-9]|1[0-2])", r"(?:0?[1-9]|[12]\d|3[01])"
_CLOCK = r"(?:[T _-]\d\d[:._-]?\d\d(?:[:._-]?\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
_DATES = (
    rf"{_YEAR}[-/._]{_MONTH_NUMBER}[-/._]{_DAY}",
    rf"{_YEAR}(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])",
    rf"{_DAY}[-/.]{_DAY}[-/.]{_YEAR}",
    rf"{_DAY}/{_DAY}/\d\d|{_DAY}\.{_MONTH_NUMBER}\.\d\d",
    rf"{_DAY}[-. ]*{_MONTH}[-, ]*{_YEAR}",
    rf"{_MONTH} {_DAY}(?:st|nd|rd|th)?,? {_YEAR}",
    r"1[3-9]\d{8}(?:\d{3}|\.\d+)?",  # Unix time, in seconds or milliseconds
)
_IDENTIFYING = re.compile(
    rf"(?<!\d)(?:{'|'.join(_DATES)}){_CLOCK}(?!\d)"
    r"|(?:[0-9a-f]{2}[:-]){5}[0-9a-f]{2}"
    r"|(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?![\d.])"
    r"|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    r"|\b(?:serial(?:[ _]?(?:number|no))?|s/n|host(?:name)?)\s*[:=#]\s*\S+",
    re.IGNORECASE,
)
# Everything of an absolute path or an address but its last part, which names the stimulus.
_FOLDERS = re.compile(
    r"(?<![\w/\\.])(?:[a-z]+://|[a-z]:[\\/]|\\\\|~[\\/]|/(?=[^\s/]))(?:[^\\/\n=\"']{0,200}[\\/])+",
    re.IGNORECASE,
)
_PRIVATE_WORDS = {
    *("note", "notes", "comment", "comments", "remark", "remarks", "date", "datetime", "dob"),
    *("birthday", "birthdate", "birth", "timestamp", "host", "hostname", "computer", "serial"),
    *("path", "folder", "email", "mail", "phone", "address", "operator", "experimenter"),
    *("surname", "firstname", "lastname", "initials"),
}
_NAME_COLUMN = re.compile(r"((first|last|full|given|family|participant|subject)[\W_]*)?name", re.I)
_CLOCK_CHANNEL = re.compile(r"time|date|clock|unix|epoch", re.IGNORECASE)
_NAMING_METADATA = re.compile(r"host|serial|source_id|uid|mac|address", re.IGNORECASE)
_KEPT_METADATA = ("age", "sex", "gender")


class Scrubber:
    """Takes identifying patterns, and the hosts and serials in streams' metadata, out of text."""

    def __init__(self, devices: Iterable[Mapping[str, str]] = ()) -> None:
        secrets = {secret for metadata in devices for secret in _secrets(metadata)}
        longest_first = sorted(secrets, key=len, reverse=True)
        self._own = [
            re.compile(rf"(?<![^\W_]){re.escape(s)}(?![^\W_])", re.I) for s in longest_first
        ]

    def __call__(self, value: Cell) -> Cell:
        if not isinstance(value, str):
            return value
        text = _IDENTIFYING.sub(REMOVED, _FOLDERS.sub("", value))
        for secret in self._own:
            text = secret.sub(REMOVED, text)
        return text  # type: ignore[return-value]


def is_private_column(name: str) -> bool:
    """Whether a user's column, by its name, holds notes, dates, paths or who someone is."""
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return bool(_PRIVATE_WORDS.intersection(words) or _NAME_COLUMN.fullmatch(name.strip()))


def anonymous_code(participant: str, scrub: Scrubber) -> str:
    """The code as it is, unless it came from a file name with a date or the like in it."""
    return scrub(participant).replace(REMOVED, "").strip(" _-.") or "anonymous"


def anonymize(recording: Recording, job: Job) -> Recording:
    """Every event keeps its time. Streams are named for their signals, since makers put serial
    numbers in stream names.
    """
    scrub = Scrubber(stream.metadata for stream in recording.streams)
    kept = [stream for stream in (_without_clocks(s, job) for s in recording.streams) if stream]
    names = unique_names(_signal_name(stream) for stream in kept)
    streams = tuple(_stream(stream, name, scrub) for stream, name in zip(kept, names, strict=True))
    refs = {
        ChannelRef(old.name, before.label): ChannelRef(new.name, after.label)
        for old, new in zip(kept, streams, strict=True)
        for before, after in zip(old.channels, new.channels, strict=True)
    }
    marks = [
        mark
        for mark in recording.annotations
        if mark.kind != AnnotationKind.NOTE
        and (not mark.channels or any(ref in refs for ref in mark.channels))
    ]
    _note_removals(recording, scrub, job)
    return Recording(
        streams,
        tuple(_trial(trial, scrub) for trial in recording.trials),
        tuple(_annotation(mark, refs, scrub) for mark in marks),
        tuple(_estimate(estimate, scrub) for estimate in recording.estimates),
        tuple(
            replace(c, channel=refs[c.channel]) for c in recording.corrections if c.channel in refs
        ),
        participant=anonymous_code(recording.participant, scrub),
        simulated=recording.simulated,
        purpose=recording.purpose,
        format=recording.format,
        metadata={k: scrub(v) for k, v in recording.metadata.items() if k in _KEPT_METADATA},
    )


def _secrets(metadata: Mapping[str, str]) -> list[str]:
    named = [value for key, value in metadata.items() if _NAMING_METADATA.search(key)]
    named += re.findall(r"<(?:serial\w*|hostname)>([^<]+)<", metadata.get("lsl_xml", ""), re.I)
    plain_words = {*Signal, "markers", "eda", "ppg", "temp", "resp"}
    return [
        s.strip() for s in named if len(s.strip()) >= 4 and s.strip().lower() not in plain_words
    ]


def _without_clocks(stream: Stream, job: Job) -> Stream | None:
    """Text samples are annotations too, where they are scrubbed; a clock channel is a date."""
    if not stream.is_regular and stream.read(0, min(1, stream.sample_count)).dtype.kind in "OUS":
        return None
    clocks = [
        channel
        for channel in stream.channels
        if channel.signal == Signal.OTHER and _CLOCK_CHANNEL.search(channel.label)
    ]
    job.note("Left out, because their samples may be dates", [channel.label for channel in clocks])
    rows = [row for row, channel in enumerate(stream.channels) if channel not in clocks]
    if not clocks or not rows:
        return stream if rows else None
    reach = max((s.first + s.count for s in stream.segments), default=stream.sample_count)
    source = Gathered(stream.source, [Stretch.copy(0, reach)], rows)
    return replace(stream, channels=tuple(stream.channels[row] for row in rows), source=source)


def _signal_name(stream: Stream) -> str:
    signals = [channel.signal for channel in stream.channels]
    return str(next((s for s in signals if s not in (Signal.OTHER, Signal.MARKER)), signals[0]))


def _stream(stream: Stream, name: str, scrub: Scrubber) -> Stream:
    channels = tuple(
        replace(channel, label=scrub(channel.label), reference=scrub(channel.reference))
        for channel in stream.channels
    )
    return replace(stream, name=name, channels=channels, metadata={})


def _annotation(
    mark: Annotation, refs: Mapping[ChannelRef, ChannelRef], scrub: Scrubber
) -> Annotation:
    label = scrub(mark.label)
    # A one-word reason such as BAD_muscle is a category. A sentence is somebody's note.
    if mark.kind == AnnotationKind.BAD and not re.fullmatch(r"[\w-]+", label):
        label = "BAD"
    return replace(mark, label=label, channels=tuple(refs[r] for r in mark.channels if r in refs))


def _trial(trial: Trial, scrub: Scrubber) -> Trial:
    return replace(
        trial,
        participant=anonymous_code(trial.participant, scrub),
        label=scrub(trial.label),
        stimulus=scrub(trial.stimulus),
        condition=scrub(trial.condition),
        baseline=None if trial.baseline and trial.baseline.path else trial.baseline,
        exclusion=trial.exclusion and EXCLUDED,
        extra={k: scrub(v) for k, v in trial.extra.items() if not is_private_column(k)},
    )


def _estimate(estimate: Estimate, scrub: Scrubber) -> Estimate:
    reason = estimate.reason and "no estimate"  # Reasons name streams and files.
    return replace(estimate, model=scrub(estimate.model), reason=reason, excerpts={}, state={})


def _note_removals(recording: Recording, scrub: Scrubber, job: Job) -> None:
    notes = sum(mark.kind == AnnotationKind.NOTE for mark in recording.annotations)
    job.changes.append(
        f"Anonymized: the date, device details and {notes} free-text "
        f"{'note' if notes == 1 else 'notes'} were removed. Streams are named by signal."
    )
    columns = [name for trial in recording.trials for name in trial.extra]
    job.note("Trial columns removed", [name for name in columns if is_private_column(name)])
    markers = (m.label for m in recording.annotations if m.kind == AnnotationKind.MARKER)
    job.note(
        "Markers now read", [repr(scrub(text)) for text in set(markers) if scrub(text) != text]
    )
