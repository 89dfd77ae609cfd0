"""The EEG of a BIDS data set as BrainVision files: 32-bit floats at any rate, with no padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.gather import blocks
from affectscope.engine.exporters.grid import Grid
from affectscope.engine.exporters.options import SOFTWARE, Job
from affectscope.engine.recording import UNKNOWN_UNIT, Recording, SampleArray
from affectscope.engine.recording.units import convert

_SAMPLE = np.dtype("<f4")
# MNE scales only the units that it knows, so the header's resolution converts the others.
_KNOWN_AS = {"nS": "µS", "mS": "µS"}


def stated_unit(unit: str) -> str:
    return "n/a" if unit == UNKNOWN_UNIT else _KNOWN_AS.get(unit, unit)


def write_brainvision(
    recording: Recording, grid: Grid, length: int, labels: Sequence[str], path: Path, job: Job
) -> None:
    """`path` is the header. Events are in the data set's events file, not among the markers."""
    data, markers = path.with_suffix(".eeg"), path.with_suffix(".vmrk")
    lines = [
        "Brain Vision Data Exchange Header File Version 1.0",
        f"; Written by {SOFTWARE}{' from simulated data' if recording.simulated else ''}",
        "\n[Common Infos]\nCodepage=UTF-8",
        f"DataFile={data.name}\nMarkerFile={markers.name}",
        "DataFormat=BINARY\nDataOrientation=MULTIPLEXED",
        f"NumberOfChannels={len(labels)}\nSamplingInterval={1e6 / grid.rate_hz!r}",
        "\n[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n\n[Channel Infos]",
    ]
    for number, (label, channel) in enumerate(zip(labels, grid.stream.channels, strict=True), 1):
        resolution = convert(np.ones(1), channel.unit, _KNOWN_AS.get(channel.unit, channel.unit))
        name, unit = (
            " ".join(t.replace(",", r"\1").splitlines()) for t in (label, stated_unit(channel.unit))
        )
        lines.append(f"Ch{number}={name},,{resolution[0]:g},{unit}")
    path.write_text("\n".join([*lines, "\n[Comment]\n"]), "utf-8")
    start = recording.started_at
    start = start.astimezone(UTC) if start and start.tzinfo else start
    markers.write_text(
        "Brain Vision Data Exchange Marker File, Version 1.0\n\n"
        f"[Common Infos]\nCodepage=UTF-8\nDataFile={data.name}\n\n[Marker Infos]\n"
        + (f"Mk1=New Segment,,1,1,0,{start:%Y%m%d%H%M%S%f}\n" if start else ""),
        "utf-8",
    )
    source = grid.filled(length)
    with data.open("wb") as file:
        for first, stop in blocks(length, len(labels)):
            job.progress(first, length, "Writing")
            file.write(np.ascontiguousarray(source.read(first, stop).T, _SAMPLE).data)


@dataclass(frozen=True)
class BrainVisionSource:
    """The data file that write_brainvision made, in the channels' original units."""

    path: Path
    width: int

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        count, offset = (stop - first) * self.width, first * self.width * _SAMPLE.itemsize
        values = np.fromfile(self.path, _SAMPLE, count, offset=offset)
        if len(values) != count:
            raise InputError(f"{self.path} is cut short.")
        block = values.reshape(-1, self.width).T
        return block if rows is None else block[list(rows)]
