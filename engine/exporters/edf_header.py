"""What our EDF+ and BDF+ files say beyond the standard, and the recording that follows from it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from urllib.parse import parse_qsl, quote, quote_plus, unquote

from affectscope.engine.exporters.event_text import number_text, parse_event
from affectscope.engine.exporters.events import Event, EventKind, with_events
from affectscope.engine.exporters.gather import Gathered, Stretch
from affectscope.engine.exporters.grid import renumbered
from affectscope.engine.exporters.names import ascii_text, distinct, wanted_labels
from affectscope.engine.exporters.options import SOFTWARE, Job
from affectscope.engine.recording import (
    UNKNOWN_UNIT,
    Basis,
    Channel,
    ChannelRef,
    Purpose,
    Recording,
    Segment,
    Signal,
    Stream,
)
from affectscope.engine.recording.units import canonical_unit

ON_CHANNEL = "@@"
FIELD_WIDTH = 80

# The standard's type prefixes, and those by which MNE knows that a channel is not EEG.
_PREFIXES: dict[str, str] = {
    Signal.EEG: "EEG",
    Signal.ECG: "ECG",
    Signal.EOG: "EOG",
    Signal.EMG: "EMG",
    Signal.RESPIRATION: "Resp",
    Signal.TEMPERATURE: "Temp",
    Signal.GSR: "BIO",
    Signal.BVP: "BIO",
    Signal.MARKER: "STIM",
}
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"


def edf_labels(streams: Sequence[Stream], job: Job) -> dict[ChannelRef, str]:
    wanted = wanted_labels(streams)
    channels = [channel for stream in streams for channel in stream.channels]
    full = [_prefixed(c, text) for c, text in zip(channels, wanted.values(), strict=True)]
    labels = distinct((ascii_text(text).replace("@", "_") for text in full), 16)
    changed = [
        f"{channel.label} → {label}"
        for channel, label in zip(channels, labels, strict=True)
        if label != _prefixed(channel, channel.label)
    ]
    job.note("Labels changed to fit 16 ASCII characters", changed)
    return dict(zip(wanted, labels, strict=True))


def edf_stream_names(streams: Sequence[Stream]) -> list[str]:
    """Short enough for the transducer field, and safe in an annotation."""
    safe = (
        "".join(c if c.isalnum() or c in " ()-." else "_" for c in ascii_text(s.name))
        for s in streams
    )
    return distinct(safe, 24)


def edf_unit(unit: str) -> str:
    return "" if unit == UNKNOWN_UNIT else ascii_text(unit)[:8].strip()


def transducer_field(channel: Channel, label: str, stream_name: str, rate_hz: float) -> str:
    """Such as `gsr;in=Wrist;hz=4;bad=1`. The parts that do not fit are left off."""
    parts = {
        "in": stream_name,
        "hz": number_text(rate_hz),
        "bad": "1" if channel.bad else "",
        "unit": "" if canonical_unit(edf_unit(channel.unit)) == channel.unit else channel.unit,
        "label": "" if channel.label == _bare(label) else channel.label,
        "ref": channel.reference,
    }
    text = quote_plus(channel.signal)[:FIELD_WIDTH]
    for name, value in parts.items():
        longer = f"{text};{name}={quote_plus(value, safe='()/')}"
        if value and len(longer) <= FIELD_WIDTH:
            text = longer
    return text


def patient_field(recording: Recording) -> str:
    return f"{quote(recording.participant, safe='')[:74] or 'X'} X X X"


def recording_field(recording: Recording) -> str:
    start = recording.started_at
    date = f"{start.day:02}-{_MONTHS.split()[start.month - 1]}-{start.year}" if start else "X"
    words = [f"Startdate {date} X X {SOFTWARE}"]
    words += ["simulated"] if recording.simulated else []
    words += [] if recording.purpose == Purpose.REAL else [recording.purpose]
    return " ".join(words)


def restore_edf(
    recording: Recording, recording_field: str, transducers: Mapping[str, str]
) -> Recording:
    """Turn one of our files, read as any other EDF+, into the recording that was exported.

    Its `participant` is the header's patient field.
    """
    events = parse_annotations(recording)
    streams: list[Stream] = []
    refs: dict[str, ChannelRef] = {}
    order = {label: place for place, label in enumerate(transducers)}
    groups = [group for found in recording.streams for group in _groups(found, transducers)]
    for found, name, rows in sorted(
        groups, key=lambda g: order.get(g[0].channels[g[2][0]].label, 0)
    ):
        stream = _restored_stream(found, name, rows, transducers, events)
        streams.append(stream)
        for row, channel in zip(rows, stream.channels, strict=True):
            refs[found.channels[row].label] = ChannelRef(name, channel.label)
    words, code = recording_field.split(), recording.participant.partition(" ")[0]
    restored = replace(
        recording,
        streams=tuple(streams),
        participant="" if code == "X" else unquote(code),
        simulated="simulated" in words,
        purpose=next((purpose for purpose in Purpose if purpose in words), Purpose.REAL),
    )
    return with_events(restored, events, refs)


def parse_annotations(recording: Recording) -> list[Event]:
    """An event on several channels is written once for each, as `text@@label`."""
    events = []
    on_channels: dict[tuple[float, float, str], list[list[str]]] = defaultdict(list)
    for mark in recording.annotations:
        text, _, label = mark.label.partition(ON_CHANNEL)
        if not label:
            events.append(parse_event(mark.onset_s, mark.duration_s, text, ()))
            continue
        copies = on_channels[mark.onset_s, mark.duration_s, text]
        if not copies or label in copies[-1]:
            copies.append([])
        copies[-1].append(label)
    return events + [
        parse_event(*key, tuple(labels)) for key, copies in on_channels.items() for labels in copies
    ]


def _prefixed(channel: Channel, label: str) -> str:
    prefix = _PREFIXES.get(channel.signal, "MISC")
    named_trigger = channel.signal == Signal.MARKER and label.lower() in ("status", "trigger")
    has_prefix = label.upper().startswith(f"{prefix.upper()} ")
    return label if named_trigger or has_prefix else f"{prefix} {label}"


def _bare(label: str) -> str:
    return label.partition(" ")[2] or label


def _parts(transducer: str) -> dict[str, str]:
    return dict(parse_qsl(f"signal={transducer}", separator=";"))


def _groups(found: Stream, transducers: Mapping[str, str]) -> list[tuple[Stream, str, list[int]]]:
    rows: dict[str, list[int]] = defaultdict(list)
    for row, channel in enumerate(found.channels):
        rows[_parts(transducers.get(channel.label, "")).get("in", found.name)].append(row)
    return [(found, name, members) for name, members in rows.items()]


def _restored_stream(
    found: Stream, name: str, rows: list[int], transducers: Mapping[str, str], events: list[Event]
) -> Stream:
    described = [_parts(transducers.get(found.channels[row].label, "")) for row in rows]
    channels = tuple(
        _restored_channel(found.channels[row], parts)
        for row, parts in zip(rows, described, strict=True)
    )
    kept = [piece for whole in found.segments for piece in _without_holes(whole, name, events)]
    source = Gathered(found.source, [Stretch.copy(p.first, p.count) for p in kept], rows)
    rate_hz = float(described[0].get("hz", found.rate_hz))
    return Stream(name, rate_hz, channels, renumbered(kept), source)


def _restored_channel(channel: Channel, parts: Mapping[str, str]) -> Channel:
    if "in" not in parts:
        return channel
    signal = parts.get("signal", Signal.OTHER)
    return replace(
        channel,
        label=parts.get("label", _bare(channel.label)),
        signal=signal,
        unit=parts.get("unit", channel.unit),
        reference=parts.get("ref", ""),
        basis=Basis.DECLARED,
        bad="bad" in parts,
    )


def _without_holes(whole: Segment, name: str, events: list[Event]) -> list[Segment]:
    def step(time_s: float) -> int:
        return min(max(round((time_s - whole.start_s) * whole.rate_hz), 0), whole.count)

    holes = {
        step(event.onset_s): step(event.onset_s + event.duration_s)
        for event in events
        if event.kind in (EventKind.GAP, EventKind.PADDING) and event.label == name
    }
    joins = {step(event.onset_s) for event in events if event.kind == EventKind.BOUNDARY}
    pieces, reached = [], 0
    for first, stop in pairwise(sorted({0, whole.count, *holes, *holes.values(), *joins})):
        reached = max(reached, holes.get(first, 0))
        if first >= reached:
            start_s = whole.start_s + first / whole.rate_hz
            known = joins.isdisjoint((first - 1, first, first + 1))
            pieces.append(Segment(whole.first + first, stop - first, start_s, whole.rate_hz, known))
    return pieces
