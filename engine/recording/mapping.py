"""A user's or a device preset's word on what channels hold, which outranks the source's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.recording.channel import Basis, Channel, Signal
from affectscope.engine.recording.recording import Recording
from affectscope.engine.recording.stream import SampleArray, SampleSource, Stream
from affectscope.engine.recording.units import canonical_unit

IGNORE = "ignore"


@dataclass(frozen=True)
class ChannelRole:
    """`channel` is a label, `STREAM/LABEL`, or a number counted from 1 through the recording.

    An empty `unit` or `rename` keeps the source's. The signal `ignore` keeps the samples but
    leaves the channel out of every analysis. With `minus`, the role goes to a new bipolar channel:
    `channel` minus the channel of that label.
    """

    channel: str
    signal: str
    unit: str = ""
    rename: str = ""
    minus: str = ""
    reference: str = ""

    @classmethod
    def parse(cls, text: str) -> "ChannelRole":
        """Read `LABEL=signal[:unit]`."""
        channel, _, role = text.rpartition("=")
        signal, _, unit = role.partition(":")
        if not channel.strip() or not re.fullmatch(r"\w+", signal.strip()):
            raise InputError(f"{text!r} is not of the form LABEL=signal[:unit], as in EDA=gsr:uS.")
        return cls(channel.strip(), signal.strip().lower(), unit.strip())

    def given_to(self, channel: Channel) -> Channel:
        return replace(
            channel,
            label=self.rename or channel.label,
            signal=Signal.OTHER if self.signal == IGNORE else self.signal,
            unit=canonical_unit(self.unit) if self.unit else channel.unit,
            reference=self.reference or channel.reference,
            basis=Basis.USER,
        )


@dataclass(frozen=True, eq=False)
class _WithDifferences:
    """A source's channels followed by the differences of some pairs of them."""

    source: SampleSource
    width: int
    pairs: tuple[tuple[int, int], ...]

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        wanted = range(self.width + len(self.pairs)) if rows is None else rows
        if all(row < self.width for row in wanted):
            return self.source.read(first, stop, wanted)
        plus = [row if row < self.width else self.pairs[row - self.width][0] for row in wanted]
        derived = [place for place, row in enumerate(wanted) if row >= self.width]
        minus = [self.pairs[wanted[place] - self.width][1] for place in derived]
        samples = self.source.read(first, stop, plus + minus)
        samples = samples.astype(np.result_type(samples.dtype, np.float32))
        samples[derived] -= samples[len(plus) :]
        return samples[: len(plus)]


def assign_roles(recording: Recording, roles: Sequence[ChannelRole]) -> Recording:
    """Apply roles in order. A role that names no channel, or could name two, is refused."""
    if not roles:
        return recording
    channels = {stream.name: list(stream.channels) for stream in recording.streams}
    pairs: dict[str, list[tuple[int, int]]] = {name: [] for name in channels}
    for role in roles:
        stream, row = _find(recording, role.channel)
        if role.minus:
            _, other = _find(replace(recording, streams=(stream,)), role.minus)
            label = f"{stream.channels[row].label}-{stream.channels[other].label}"
            channels[stream.name].append(role.given_to(replace(stream.channels[row], label=label)))
            pairs[stream.name].append((row, other))
        else:
            channels[stream.name][row] = role.given_to(channels[stream.name][row])

    def rebuilt(stream: Stream) -> Stream:
        source = stream.source
        if pairs[stream.name]:
            source = _WithDifferences(source, len(stream.channels), tuple(pairs[stream.name]))
        return replace(stream, channels=tuple(channels[stream.name]), source=source)

    return replace(recording, streams=tuple(map(rebuilt, recording.streams)))


def _find(recording: Recording, name: str) -> tuple[Stream, int]:
    places = [(stream, row) for stream in recording.streams for row in range(len(stream.channels))]
    labels = [stream.channels[row].label for stream, row in places]
    full_names = [
        f"{stream.name}/{label}" for (stream, _), label in zip(places, labels, strict=True)
    ]
    folded = [label.casefold() for label in labels]
    where = f"{recording.path}: " if recording.path else ""
    for candidates, wanted in ((labels, name), (full_names, name), (folded, name.casefold())):
        matches = [index for index, candidate in enumerate(candidates) if candidate == wanted]
        if len(matches) == 1:
            return places[matches[0]]
        if matches:
            choices = " or ".join(full_names[index] for index in matches)
            raise InputError(f"{where}{name!r} could mean {choices}. Name one of those.")
    if name.isdecimal() and 1 <= int(name) <= len(places):
        return places[int(name) - 1]
    raise InputError(f"{where}No channel is called {name!r}. There are: {', '.join(labels)}.")
