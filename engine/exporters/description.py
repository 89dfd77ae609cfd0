"""What FIF, CSV and BIDS exports carry as JSON, so that they open as the recording they were."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.events import Event, with_events
from affectscope.engine.exporters.gather import Gathered, Stretch
from affectscope.engine.exporters.grid import Grid, renumbered
from affectscope.engine.exporters.options import SOFTWARE
from affectscope.engine.recording import (
    Channel,
    ChannelRef,
    Purpose,
    Recording,
    SampleSource,
    Segment,
    Stream,
)

FORMAT_VERSION = 1


@dataclass(frozen=True)
class StreamDescription:
    """`columns` are the channels' names in the file, which has `length` steps; the stream's own
    samples lie at `way_back` among them.
    """

    name: str
    rate_hz: float
    channels: tuple[Channel, ...]
    columns: tuple[str, ...]
    segments: tuple[Segment, ...]
    length: int
    way_back: tuple[Stretch, ...]
    file: str = ""

    @classmethod
    def of(
        cls, grid: Grid, columns: tuple[str, ...], length: int, file: str = ""
    ) -> "StreamDescription":
        stream = grid.stream
        layout = renumbered(stream.segments), length, grid.way_back(length)
        return cls(stream.name, stream.rate_hz, stream.channels, columns, *layout, file)

    def stream(self, steps: SampleSource) -> Stream:
        source = Gathered(steps, self.way_back)
        return Stream(self.name, self.rate_hz, self.channels, self.segments, source)


@dataclass(frozen=True)
class Description:
    simulated: bool
    participant: str
    purpose: Purpose
    started_at: datetime | None
    streams: tuple[StreamDescription, ...]
    text_fields: tuple[str, ...] = ()
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(
        cls, recording: Recording, streams: Iterable[StreamDescription], texts: tuple[str, ...] = ()
    ) -> "Description":
        facts = recording.simulated, recording.participant, recording.purpose, recording.started_at
        return cls(*facts, tuple(streams), texts)

    @classmethod
    def find(cls, text: str, path: Path) -> "Description | None":
        """The description in a JSON text, if the text is one of ours."""
        if f'"{SOFTWARE}":' not in text:
            return None
        try:
            ours = json.loads(text)[SOFTWARE]
            if ours["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was exported by a newer {SOFTWARE}. Update to open it.")
            return _ADAPTER.validate_python(ours)
        except (ValueError, KeyError, TypeError, ValidationError) as error:
            raise InputError(f"{path}: the description of the export is damaged.") from error

    @classmethod
    def beside(cls, sidecar: Path) -> "Description | None":
        if not sidecar.is_file():
            return None
        return cls.find(sidecar.read_text("utf-8", errors="replace"), sidecar)

    def as_json(self) -> dict[str, Any]:
        return {SOFTWARE: _ADAPTER.dump_python(self, mode="json")}

    def recording(
        self, streams: Sequence[Stream], events: Iterable[Event], path: Path, format: str
    ) -> Recording:
        refs = {
            column: ChannelRef(stream.name, channel.label)
            for stream in self.streams
            for column, channel in zip(stream.columns, stream.channels, strict=True)
        }
        bare = Recording(
            tuple(streams),
            participant=self.participant,
            simulated=self.simulated,
            purpose=self.purpose,
            path=path,
            format=format,
            started_at=self.started_at,
        )
        return with_events(bare, events, refs)


_ADAPTER = TypeAdapter(Description)


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
