"""An event as one line of text, in the slash-separated tags that MNE selects epochs by."""

import re
from dataclasses import replace
from urllib.parse import quote, unquote

from affectscope.engine.exporters.events import Event, EventKind, Value
from affectscope.engine.exporters.options import Job

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|-?inf", re.ASCII)
# Control characters, line breaks, and the code points that are no characters.
_NOT_CHARACTERS = "".join(chr(plane << 16 | end) for plane in range(15) for end in (0xFFFE, 0xFFFF))
CONTROL = re.compile(
    rf"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufdd0-\ufdef\U000f0000-\U0010ffff{_NOT_CHARACTERS}]"
)

_PREFIXES = {
    EventKind.GAP: "BAD_gap/",
    EventKind.PADDING: "BAD_padding/",
    EventKind.BOUNDARY: "EDGE boundary",
    EventKind.BAD_CHANNEL: "channel marked bad",
    EventKind.TRIAL: "trial/",
    EventKind.ESTIMATE: "estimate/",
    EventKind.CORRECTION: "correction/",
    EventKind.NOTE: "note/",
    EventKind.MARKER: "marker/",
    EventKind.BAD: "BAD/",
}
_WITH_FIELDS = (EventKind.TRIAL, EventKind.ESTIMATE, EventKind.CORRECTION)


def event_name(event: Event) -> str:
    """The kind and label. A marker, or a bad span called BAD..., keeps its label if it can."""
    label = event.label
    if label.strip() not in ("", "n/a") and _kind_and_rest(label) == (event.kind, label):
        return label
    return _PREFIXES[event.kind] + (_escaped(label) if event.kind in _WITH_FIELDS else label)


def event_text(event: Event) -> str:
    """Such as `trial/HVHA/valence=7.5/arousal=6`."""
    fields = (f"{_escaped(name)}={_value_text(value)}" for name, value in event.fields.items())
    return "/".join([event_name(event), *fields])


def parse_event(onset_s: float, duration_s: float, text: str, channels: tuple[str, ...]) -> Event:
    kind, rest = _kind_and_rest(text)
    if kind not in _WITH_FIELDS:
        return Event(onset_s, duration_s, kind, rest, channels)
    label, *parts = rest.split("/")
    pairs = (part.partition("=") for part in parts)
    fields: dict[str, Value] = {
        unquote(name): float(value) if NUMBER.fullmatch(value) else unquote(value)
        for name, _, value in pairs
    }
    return Event(onset_s, duration_s, kind, unquote(label), channels, fields)


def on_one_line(events: list[Event], job: Job) -> list[Event]:
    """The events in time order, without the characters that would end a line or a field."""
    broken = [repr(event.label) for event in events if CONTROL.search(event.label)]
    job.note("Line breaks and control characters became spaces in", broken)
    return [
        replace(event, label=CONTROL.sub(" ", event.label)) if broken else event
        for event in sorted(events, key=lambda event: event.onset_s)
    ]


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _kind_and_rest(text: str) -> tuple[EventKind, str]:
    for kind, prefix in _PREFIXES.items():
        if text.startswith(prefix):
            return kind, text.removeprefix(prefix)
    return EventKind.BAD if text.lower().startswith("bad") else EventKind.MARKER, text


def _escaped(text: str) -> str:
    return re.sub(
        rf"[%/=@]|{CONTROL.pattern}", lambda found: quote(found[0], safe="", errors="replace"), text
    )


def _value_text(value: Value) -> str:
    if isinstance(value, str):
        # Escaping its first character keeps a code such as 007 from coming back as a number.
        return f"%{ord(value[0]):02X}{value[1:]}" if NUMBER.fullmatch(value) else _escaped(value)
    return number_text(value or 0)
