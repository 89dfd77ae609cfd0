"""Which LSL streams there are, with their full descriptions."""

import threading
import time
from dataclasses import dataclass, field, replace

import pylsl

from affectscope.engine.acquisition.description import read_header
from affectscope.engine.sessions.header import StreamHeader

_FORGET_AFTER_S = 4.0
_DESCRIBE_TIMEOUT_S = 3.0


@dataclass(eq=False)
class Sighting:
    """One outlet. `header` comes a moment after it is seen, or else `problem` does."""

    info: pylsl.StreamInfo
    name: str
    seen_at: float = field(default_factory=pylsl.local_clock)
    header: StreamHeader | None = None
    problem: str = ""
    asking: threading.Thread | None = None

    def ask(self) -> None:
        """Asking for the description does not count as consuming the stream."""
        if self.header is None and not (self.asking and self.asking.is_alive()):
            self.asking = threading.Thread(target=self._describe, daemon=True)
            self.asking.start()

    def at_rate(self, rate_hz: float | None) -> "Sighting":
        """As it is now, with the user's rate in place of its own unless it sends markers."""
        header = self.header
        if rate_hz and header and not header.is_markers:
            header = replace(header, rate_hz=rate_hz)
        return replace(self, header=header)

    def _describe(self) -> None:
        try:
            inlet = pylsl.StreamInlet(self.info, max_buflen=1, recover=False)
            self.header = read_header(inlet.info(_DESCRIBE_TIMEOUT_S).as_xml())
            self.problem = ""
        except RuntimeError:
            self.problem = f"{self.name} announces itself but does not answer. Check the firewall."
            time.sleep(0.5)
        except ValueError as error:
            self.problem = f"{self.name} has a description that cannot be read: {error}"
            time.sleep(_DESCRIBE_TIMEOUT_S)


class StreamWatcher:
    """Follows streams as they come and go. No call waits for the network."""

    def __init__(self) -> None:
        self._resolver = pylsl.ContinuousResolver(forget_after=_FORGET_AFTER_S)
        self._sightings: dict[str, Sighting] = {}

    def look(self) -> list[Sighting]:
        seen = {info.uid(): info for info in self._resolver.results()}
        self._sightings = {
            uid: self._sightings.get(uid) or Sighting(info, info.name())
            for uid, info in seen.items()
        }
        for sighting in self._sightings.values():
            sighting.ask()
        return sorted(self._sightings.values(), key=lambda sighting: sighting.name)


def list_streams(wait_s: float = 1.5) -> tuple[list[StreamHeader], list[str]]:
    """The streams that answer within `wait_s`, and the problems of those that cannot be used."""
    sightings = [Sighting(info, info.name()) for info in pylsl.resolve_streams(wait_s)]
    for sighting in sightings:
        sighting.ask()
    for sighting in sightings:
        if sighting.asking:
            sighting.asking.join()
    headers = [sighting.header for sighting in sightings if sighting.header]
    problems = [sighting.problem for sighting in sightings if sighting.problem]
    return sorted(headers, key=lambda header: header.choice), problems
