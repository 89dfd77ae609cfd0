"""What a live session tells whoever watches it."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Phase(StrEnum):
    """SAVED and UNSAVED follow a recording; the preview runs again in both."""

    PREVIEW = "preview"
    RECORDING = "recording"
    SAVING = "saving"
    SAVED = "saved"
    UNSAVED = "unsaved"


class Flow(StrEnum):
    """ENDED is a replay that has sent all of its file."""

    CONNECTING = "connecting"
    FLOWING = "flowing"
    STALLED = "stalled"
    ENDED = "ended"


@dataclass(frozen=True)
class StreamStatus:
    """`name` is the stream's name in the recording, and `choice` equals its FoundStream's."""

    name: str
    choice: str
    host: str
    flow: Flow
    nominal_rate_hz: float
    measured_rate_hz: float | None
    age_s: float | None
    samples: int
    saved_samples: int
    bytes_per_s: float

    @property
    def stalled(self) -> bool:
        return self.flow is Flow.STALLED


@dataclass(frozen=True)
class Status:
    """`alarms` need the operator now, and go when their cause does. `notices` are worth knowing.

    `missing` holds the choices that no stream answers to yet.
    """

    phase: Phase = Phase.PREVIEW
    path: Path | None = None
    streams: tuple[StreamStatus, ...] = ()
    missing: tuple[str, ...] = ()
    saved_up_to_s: float = 0.0
    alarms: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()

    @property
    def bytes_per_s(self) -> float:
        """How fast a session grows. Saving needs as much again, for a moment."""
        return sum(stream.bytes_per_s for stream in self.streams)
