"""Spans that analyses leave out: those marked bad, and movement."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from affectscope.engine.features import dsp
from affectscope.engine.recording import (
    Annotation,
    ChannelRef,
    Excerpt,
    Recording,
    Signal,
    Stream,
)
from affectscope.engine.recording.units import convert, quantity_of

MARKED, MOVEMENT = "marked bad", "movement"
_ROTATION = re.compile(r"gyr|mag|deg|rad|dps|°", re.IGNORECASE)


class LeftOut(NamedTuple):
    """Seconds from the start of the window. With no channels named, it holds for all."""

    start_s: float
    stop_s: float
    cause: str
    channels: tuple[ChannelRef, ...] = ()


def marked_bad(spans: Sequence[Annotation], start_s: float, stop_s: float) -> list[LeftOut]:
    return [
        LeftOut(note.onset_s - start_s, note.stop_s - start_s, MARKED, note.channels)
        for note in spans
        if note.onset_s < stop_s and note.stop_s > start_s
    ]


def accelerometers(recording: Recording) -> dict[Stream, list[int]]:
    """The rows that measure acceleration: gyroscopes are motion too, but have no gravity."""
    found = {}
    for stream in recording.regular_streams:
        rows = [row for row in stream.rows_of(Signal.MOTION) if _accelerates(stream, row)]
        if rows:
            found[stream] = rows
    return found


def _accelerates(stream: Stream, row: int) -> bool:
    channel = stream.channels[row]
    if quantity_of(channel.unit) == "acceleration":
        return not channel.bad
    return not channel.bad and not _ROTATION.search(f"{stream.name} {channel.label} {channel.unit}")


def movement(
    sensors: Mapping[Stream, list[int]], excerpts: Mapping[str, Excerpt], limit_g: float
) -> list[LeftOut]:
    """Where acceleration's standard deviation over one second passes the limit."""
    found = []
    for stream, rows in sensors.items():
        if stream.name not in excerpts:
            continue
        axes = stream.read_excerpt(excerpts[stream.name], rows)
        present = np.isfinite(axes).all(axis=0)
        if not present.any():
            continue
        axes = axes[:, np.flatnonzero(present)[np.maximum(np.cumsum(present) - 1, 0)]]
        if quantity_of(unit := stream.channels[rows[0]].unit) == "acceleration":
            axes = convert(axes, unit, "g")
        else:
            # Counts of unknown size: three axes at rest add up to gravity, which gives the scale.
            size = np.linalg.norm(axes, axis=0)
            gravity = dsp.quantile(size)
            if len(rows) != 3 or dsp.quantile(np.abs(size - gravity)) >= 0.2 * gravity:
                continue
            axes = axes / gravity
        mean = dsp.moving_mean(axes, stream.rate_hz, 1.0)
        variance = (dsp.moving_mean(axes**2, stream.rate_hz, 1.0) - mean**2).sum(axis=0)
        found += [
            LeftOut(start / stream.rate_hz, stop / stream.rate_hz, MOVEMENT)
            for start, stop in zip(*dsp.runs(variance > limit_g**2), strict=True)
        ]
    return found
