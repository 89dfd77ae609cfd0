"""What an LSL stream says about itself, and how a user names one."""

import re
from dataclasses import dataclass

from affectscope.engine.recording import Channel

TEXT = "text"
# pylsl makes up such a source id where a script gives none, and another at each start.
_MADE_UP_ID = re.compile(r"-?\d{15,19}")


def safe_stream_name(name: str) -> str:
    """A name that HDF5 takes for one group."""
    name = re.sub(r"[/\x00-\x1f]", "_", name)
    return name if name.strip(". ") else "unnamed"


@dataclass(frozen=True)
class StreamHeader:
    """`sample_type` is a NumPy type's name, or TEXT. Only a replay has `replay_samples`."""

    name: str
    type: str
    host: str
    source_id: str
    uid: str
    rate_hz: float
    sample_type: str
    channels: tuple[Channel, ...]
    device: str = ""
    notices: tuple[str, ...] = ()
    counter_row: int | None = None
    simulated: bool = False
    speed: float = 1.0
    replay_samples: int | None = None
    created_at: float = 0.0
    xml: str = ""

    @property
    def channel_count(self) -> int:
        return len(self.channels)

    @property
    def is_markers(self) -> bool:
        is_called_so = re.search("marker|event|trigger", self.type, re.IGNORECASE) is not None
        if self.sample_type == TEXT:
            return is_called_so or not self.rate_hz
        return is_called_so and not self.rate_hz

    @property
    def is_regular(self) -> bool:
        return self.rate_hz > 0 and self.sample_type != TEXT

    @property
    def is_replay(self) -> bool:
        return self.replay_samples is not None

    @property
    def lasting_id(self) -> str:
        """The source id, where it can be expected to survive a restart."""
        return "" if _MADE_UP_ID.fullmatch(self.source_id) else self.source_id

    @property
    def sender(self) -> tuple[str, str]:
        return self.host, self.lasting_id

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for two streams whose samples may follow each other in one dataset."""
        layout = self.rate_hz, self.sample_type, self.channels, self.simulated
        return self.name, self.type, self.sender, layout

    @property
    def choice(self) -> str:
        """The most exact way to ask for this stream."""
        place = f"{self.name}:{self.type}@{self.host}"
        return f"{place}#{self.lasting_id}" if self.lasting_id else place

    def answers_to(self, choice: str) -> bool:
        """Whether NAME[:TYPE][@HOST][#SOURCE_ID] means this stream. Any part may hold a colon."""
        if not choice.startswith(self.name):
            return False
        return choice[len(self.name) :].casefold() in {
            f"{kind}{host}{source}".casefold()
            for kind in ("", f":{self.type}")
            for host in ("", f"@{self.host}")
            for source in ("", f"#{self.source_id}")
        }
