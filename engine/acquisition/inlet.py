"""One connection to one outlet, pulled in a thread of its own so that none holds up another."""

import math
import socket
import threading
import uuid
from collections import deque
from dataclasses import dataclass

import pylsl

from affectscope.engine.acquisition.timeline import in_step
from affectscope.engine.recording import FloatArray, SampleArray
from affectscope.engine.sessions.header import TEXT, StreamHeader

_CONNECT_TIMEOUT_S = 5.0
_BUFFER_S = 360
_OFFSET_EVERY_S = 5.0
_REST_S = 0.008
_PULL_VALUES = 2**20


@dataclass(frozen=True)
class Chunk:
    """Samples by channels, with the latest clock measurement: the source's time, and the offset."""

    connection: str
    samples: SampleArray
    stamps: FloatArray
    received: float
    offset: tuple[float, float] | None

    def local_times(self, header: StreamHeader) -> FloatArray:
        """Near enough to start and stop by. The exact times are fitted on reading."""
        times = self.stamps + (self.offset[1] if self.offset else 0.0)
        if header.is_replay or in_step(times[0], times[-1], self.received):
            return times
        return times + (self.received - float(times[-1]))


def buffer_s(rate_hz: float, speed: float, samples: int | None) -> int:
    """A sped-up replay needs as much more room, up to the whole of its file."""
    whole_s = math.inf if samples is None else samples / (rate_hz or 100.0) + 1
    return math.ceil(min(_BUFFER_S * max(speed, 1), whole_s))


class Inlet:
    """liblsl's own recovery is off: it would hide clock resets, and can join another device."""

    def __init__(self, info: pylsl.StreamInfo, header: StreamHeader) -> None:
        self.uid = header.uid
        self.chunks: deque[Chunk] = deque()
        self.opened_at: float | None = None
        self.received = 0
        self._header, self._name = header, uuid.uuid4().hex[:8]
        self._is_local = header.host == socket.gethostname()
        self._offset: tuple[float, float] | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(info,), daemon=True)
        self._thread.start()

    @property
    def is_lost(self) -> bool:
        return not self._thread.is_alive()

    def close(self) -> None:
        self._closing.set()

    def _run(self, info: pylsl.StreamInfo) -> None:
        header = self._header
        room_s = buffer_s(header.rate_hz, header.speed, header.replay_samples)
        try:
            inlet = pylsl.StreamInlet(info, max_buflen=room_s, recover=False, as_numpy=True)
            inlet.info(_CONNECT_TIMEOUT_S)  # Without this, a pull can ignore its timeout.
            if self._is_local:
                self._offset = pylsl.local_clock(), 0.0
            else:
                self._measure_clock(inlet, 2.0)
            inlet.open_stream(_CONNECT_TIMEOUT_S)
            self.opened_at = pylsl.local_clock()
            self._pull(inlet)
        except RuntimeError:  # Lost or timed out: its tap connects again.
            return

    def _pull(self, inlet: pylsl.StreamInlet) -> None:
        is_text = self._header.sample_type == TEXT
        most = 256 if is_text else min(2**14, max(2, _PULL_VALUES // self._header.channel_count))
        measure_at = 0.0
        while not self._closing.is_set():
            samples, stamps = inlet.pull_chunk(0.2, most, min_samples=1)
            now = pylsl.local_clock()
            if len(stamps):
                self.chunks.append(Chunk(self._name, samples, stamps, now, self._offset))
                self.received += len(stamps)
            if now > measure_at:
                measure_at = now + (_OFFSET_EVERY_S if self._measure_clock(inlet, 0.0) else 0.5)
            if len(stamps) < most:
                self._closing.wait(_REST_S)

    def _measure_clock(self, inlet: pylsl.StreamInlet, timeout_s: float) -> bool:
        try:
            offset, source_time, round_trip_s = inlet.time_correction_ex(timeout_s)
        except pylsl.util.TimeoutError:
            return False
        # On this computer the clocks are one and the same, and the measurement is only noise.
        is_same_clock = self._is_local and abs(offset) <= round_trip_s + 1e-3
        self._offset = source_time, 0.0 if is_same_clock else offset
        return True
