"""One person's signals on one time axis, whichever file or device they came from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

from affectscope.engine.recording.channel import Channel, ChannelRef, unique_names
from affectscope.engine.recording.marks import Annotation, Estimate, EventCorrection
from affectscope.engine.recording.stream import Stream
from affectscope.engine.recording.trial import Baseline, Trial

# An event a little outside the signals is ordinary, such as a marker sent before the first sample.
_STRAY_MARGIN_S = 10.0


class Purpose(StrEnum):
    REHEARSAL = "rehearsal"
    PILOT = "pilot"
    REAL = "real"


@dataclass(frozen=True, eq=False)
class Recording:
    """`notices` tell the user what reading assumed, repaired or set aside. `metadata` holds JSON
    values, such as a session's study file and electrode check.
    """

    streams: tuple[Stream, ...]
    trials: tuple[Trial, ...] = ()
    annotations: tuple[Annotation, ...] = ()
    estimates: tuple[Estimate, ...] = ()
    corrections: tuple[EventCorrection, ...] = ()
    participant: str = ""
    simulated: bool = False
    purpose: Purpose = Purpose.REAL
    path: Path | None = None
    format: str = ""
    started_at: datetime | None = None
    notices: tuple[str, ...] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = unique_names(stream.name for stream in self.streams)
        streams = tuple(
            stream if stream.name == name else replace(stream, name=name)
            for stream, name in zip(self.streams, names, strict=True)
        )
        object.__setattr__(self, "streams", streams)

    @property
    def regular_streams(self) -> list[Stream]:
        return [stream for stream in self.streams if stream.is_regular]

    @property
    def duration_s(self) -> float:
        """Up to the last regular sample or, in a recording without any, the last annotation."""
        ends = [stream.stop_s for stream in self.regular_streams if stream.segments]
        return max(ends or [annotation.stop_s for annotation in self.annotations], default=0.0)

    @property
    def signals(self) -> list[str]:
        """The signal types of the regular streams, in order of first appearance."""
        return list(dict.fromkeys(channel.signal for _, channel in self.channels()))

    @property
    def baseline(self) -> Baseline | None:
        """The first trial labelled as the person's reference span."""
        spans = (t for t in self.trials if t.is_baseline and not t.exclusion)
        return next((Baseline(span.onset_s, span.duration_s) for span in spans), None)

    def stream(self, name: str) -> Stream:
        return {stream.name: stream for stream in self.streams}[name]

    def channels(self, signal: str | None = None) -> Iterator[tuple[ChannelRef, Channel]]:
        """The regular streams' channels, or those of one signal type."""
        for stream in self.regular_streams:
            for channel in stream.channels:
                if signal in (None, channel.signal):
                    yield ChannelRef(stream.name, channel.label), channel

    def without_stray_annotations(self) -> "Recording":
        """Move events far outside the signals to the notices, so the time axis does not stretch."""
        if not any(stream.segments for stream in self.streams):
            return self
        end_s = self.duration_s + _STRAY_MARGIN_S
        kept: list[Annotation] = []
        stray: list[Annotation] = []
        for annotation in self.annotations:
            (kept if -_STRAY_MARGIN_S <= annotation.onset_s <= end_s else stray).append(annotation)
        if not stray:
            return self
        listed = ", ".join(f"{event.label!r} at {event.onset_s:.1f} s" for event in stray)
        notice = f"Set aside, because they lie far outside the recording: {listed}"
        return replace(self, annotations=tuple(kept), notices=(*self.notices, notice))
