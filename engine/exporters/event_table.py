"""Events as the rows of a table, with the columns of a BIDS events file."""

import csv
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from affectscope.engine.exporters.event_text import (
    CONTROL,
    NUMBER,
    event_name,
    number_text,
    parse_event,
)
from affectscope.engine.exporters.events import Event, Value
from affectscope.engine.outputs import guard_text, unguard_text

NOT_GIVEN = "n/a"
CHANNEL_SEPARATOR = "|"
_FIXED = ("onset", "duration", "trial_type", "event_kind", "channel")


def event_columns(events: Iterable[Event]) -> list[str]:
    return [*_FIXED, *dict.fromkeys(name for event in events for name in event.fields)]


def text_fields(events: Iterable[Event]) -> tuple[str, ...]:
    """The columns in which digits are a code and not a number."""
    fields = (item for event in events for item in event.fields.items())
    return tuple(dict.fromkeys(name for name, value in fields if isinstance(value, str)))


def write_events(events: Sequence[Event], path: Path) -> None:
    columns = event_columns(events)
    rows = (
        [
            round(event.onset_s, 9),
            round(event.duration_s, 9),
            event_name(event),
            str(event.kind),
            CHANNEL_SEPARATOR.join(event.channels),
            *map(event.fields.get, columns[len(_FIXED) :]),
        ]
        for event in events
    )
    write_rows(path, columns, rows)


def read_events(path: Path, texts: Collection[str]) -> list[Event]:
    events = []
    for row in read_rows(path):
        channels = tuple(row["channel"].split(CHANNEL_SEPARATOR)) if "channel" in row else ()
        span = float(row["onset"]), float(row.get("duration", 0))
        fields: dict[str, Value] = {
            name: float(cell) if name not in texts and NUMBER.fullmatch(cell) else cell
            for name, cell in row.items()
            if name not in _FIXED
        }
        event = parse_event(*span, row.get("trial_type", ""), channels)
        events.append(replace(event, fields=fields))
    return events


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Value]]) -> None:
    """A CSV file, or by its suffix a BIDS TSV file, in which text stays text in a spreadsheet."""
    tabs = path.suffix == ".tsv"

    def cell(value: Value) -> str:
        if value is None or value == "":
            return NOT_GIVEN if tabs else ""
        if not isinstance(value, str):
            return number_text(value)
        text = CONTROL.sub(" ", value) if tabs else value
        return text if NUMBER.fullmatch(text) else guard_text(text)

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if tabs else ",", lineterminator="\n")
        writer.writerow(map(cell, columns))
        writer.writerows(map(cell, row) for row in rows)


def read_rows(path: Path) -> list[dict[str, str]]:
    """Each row's cells that hold a value."""
    tabs = path.suffix == ".tsv"
    absent = (None, "", NOT_GIVEN) if tabs else (None, "")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [
            {unguard_text(k): unguard_text(v) for k, v in row.items() if k and v not in absent}
            for row in csv.DictReader(file, delimiter="\t" if tabs else ",")
        ]
