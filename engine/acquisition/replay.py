"""Plays a Recording as LSL streams, with its own time steps and gaps."""

import math
import threading
import time
import zlib
from bisect import bisect_left
from dataclasses import replace
from types import TracebackType
from typing import Self

import numpy as np
import pylsl

from affectscope.engine.acquisition.description import describe_outlet, lsl_type, read_header
from affectscope.engine.acquisition.inlet import buffer_s
from affectscope.engine.errors import InputError
from affectscope.engine.recording import (
    AnnotationKind,
    ArraySource,
    Channel,
    Recording,
    SampleArray,
    Signal,
    Stream,
)
from affectscope.engine.sessions.header import TEXT

FASTEST = 1000.0
_TICK_S = 0.01
_LONGEST_STEP_S = 0.05
_READ_AHEAD_VALUES = 2**18
# Once one stream has a consumer, how long the others wait for theirs.
_OTHERS_WAIT_S = 4.0
# LSL drops what is still on its way when an outlet closes.
_LINGER_S = 3.0
_WIDER = {"bool": "int8", "uint8": "int16", "uint16": "int32", "uint32": "int64"}
_WIDER |= {"uint64": "float64", "float16": "float32"}


class _Player:
    def __init__(self, stream: Stream, recording: Recording, speed: float, start_s: float) -> None:
        self._stream, self._played_s = stream, start_s
        self._ahead: tuple[int, SampleArray] = 0, np.empty((0, 0))
        if stream.irregular_times_s is None:
            count = sum(piece.count for piece in stream.pieces(start_s, math.inf))
        else:
            times_s = stream.irregular_times_s
            self._order = [n for n in np.argsort(times_s, kind="stable") if times_s[n] >= start_s]
            count = len(self._order)
        dtype = stream.read(0, min(1, stream.sample_count)).dtype
        sample_type = TEXT if dtype.kind in "OUS" else _WIDER.get(dtype.name, dtype.name)
        source = f"{recording.path}|{recording.participant}|{stream.name}".encode(errors="replace")
        info = describe_outlet(
            stream.name or "unnamed",
            stream.metadata.get("type") or lsl_type(stream.channels[0].signal),
            stream.rate_hz,
            sample_type,
            stream.channels,
            source_id=f"replay-{zlib.crc32(source):08x}",
            facts={"simulated": recording.simulated, "speed": speed, "samples": count},
        )
        self._is_text = sample_type == TEXT
        self.outlet = pylsl.StreamOutlet(info, max_buffered=buffer_s(stream.rate_hz, speed, count))

    def play(self, until_s: float, zero: float) -> None:
        """Push the samples before `until_s`. `zero` is the LSL time of the file's time 0."""
        if (times_s := self._stream.irregular_times_s) is not None:
            count = bisect_left(self._order, until_s, key=times_s.__getitem__)
            for number in self._order[:count]:
                values = self._samples(number, number + 1)[0].tolist()
                sample = list(map(str, values)) if self._is_text else values
                self.outlet.push_sample(sample, zero + times_s[number])
            del self._order[:count]
        for piece in self._stream.pieces(self._played_s, until_s):
            stamps = zero + piece.start_s + np.arange(piece.count) / piece.rate_hz
            samples = self._samples(piece.first, piece.first + piece.count)
            self.outlet.push_chunk(samples, stamps.tolist())
        self._played_s = until_s

    def _samples(self, first: int, stop: int) -> SampleArray:
        begins, held = self._ahead
        if first < begins or stop > begins + len(held):
            ends = max(stop, first + _READ_AHEAD_VALUES // len(self._stream.channels))
            held = self._stream.read(first, min(ends, self._stream.sample_count)).T
            begins, held = self._ahead = first, np.ascontiguousarray(held)
        return held[first - begins : stop - begins]


class Replay:
    """Opens its outlets at once, and plays on `start`; with `wait`, once they have a consumer.

    `choices` name exactly these streams. `error` is what ended the playing early, if anything did.
    """

    def __init__(
        self, recording: Recording, *, speed: float = 1.0, start_s: float = 0.0, wait: bool = False
    ) -> None:
        name = recording.path or "The recording"
        if not 0 < speed <= FASTEST:
            raise InputError(f"The speed must be above 0 and at most {FASTEST:g}, not {speed:g}.")
        streams = _playable(recording)
        self.stop_s = max((float(_end_s(stream)) for stream in streams), default=0.0)
        if not 0 <= start_s < self.stop_s:
            raise InputError(f"{name} lasts {self.stop_s:g} s: nothing plays from {start_s:g} s.")
        self.position_s = start_s
        self.finished = threading.Event()
        self.error: Exception | None = None
        self._speed, self._wait = speed, wait
        self._players = [_Player(stream, recording, speed, start_s) for stream in streams]
        infos = (player.outlet.get_info() for player in self._players)
        self.choices = tuple(read_header(info.as_xml()).choice for info in infos)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="replay", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread.ident:
            self._thread.join()
        self._players.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _run(self) -> None:
        try:
            if self._wait:
                self._wait_for_consumers()
            self._play()
            give_up = time.monotonic() + _LINGER_S
            while self._consumers() and time.monotonic() < give_up and not self._closing.wait(0.05):
                continue
        except (InputError, OSError) as error:
            self.error = error
        finally:
            self.finished.set()

    def _consumers(self) -> int:
        return sum(player.outlet.have_consumers() for player in self._players)

    def _wait_for_consumers(self) -> None:
        most, give_up = 0, math.inf
        while most < len(self._players) and time.monotonic() < give_up:
            if self._closing.wait(_TICK_S):
                return
            if (count := self._consumers()) != most:
                most, give_up = count, time.monotonic() + _OTHERS_WAIT_S if count else math.inf
        self._closing.wait(0.1)  # A consumer counts a moment before its queue takes samples.

    def _play(self) -> None:
        began, start_s = pylsl.local_clock(), self.position_s
        while self.position_s < self.stop_s and not self._closing.is_set():
            due_s = start_s + (pylsl.local_clock() - began) * self._speed
            self.position_s = min(due_s, self.position_s + _LONGEST_STEP_S * max(self._speed, 10))
            for player in self._players:
                player.play(self.position_s, began - start_s)
            if self.position_s == due_s:
                self._closing.wait(_TICK_S)


def _playable(recording: Recording) -> list[Stream]:
    """The annotations go out as one stream, in place of the marker streams that they came from."""
    marks = [mark for mark in recording.annotations if mark.kind is AnnotationKind.MARKER]
    streams = [s for s in recording.streams if s.sample_count and s.channels]
    if not marks:
        return streams
    sources = [s for s in streams if not s.is_regular and _holds_markers(s)]
    markers = Stream(
        sources[0].name if len(sources) == 1 else "Markers",
        0.0,
        (Channel("Marker", Signal.MARKER),),
        (),
        ArraySource(np.array([[mark.label for mark in marks]], dtype=object)),
        np.array([max(mark.onset_s, 0.0) for mark in marks]),
    )
    kept = (*(stream for stream in streams if stream not in sources), markers)
    return list(replace(recording, streams=kept).streams)


def _holds_markers(stream: Stream) -> bool:
    return stream.channels[0].signal == Signal.MARKER or stream.read(0, 1).dtype.kind in "OUS"


def _end_s(stream: Stream) -> float:
    return stream.stop_s if stream.is_regular else float(stream.times_s().max()) + 1e-3
