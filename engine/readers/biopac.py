"""BIOPAC AcqKnowledge files, each channel at its own rate."""

import logging
from pathlib import Path
from typing import Any

import bioread
import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.readers.limits import MAX_CHANNELS, MAX_HELD_BYTES, check_limit, check_rate
from affectscope.engine.readers.naming import stream_name
from affectscope.engine.recording import Annotation, ChannelRef, Recording, Stream
from affectscope.engine.recording.identify import identify

# bioread logs what it cannot read and carries on. We raise instead.
logging.getLogger("bioread").setLevel(logging.CRITICAL)


def read_biopac(path: Path) -> Recording:
    headers = _read(path, bioread.reader.Reader.read_headers)
    check_limit(path, "channels", len(headers.channels), MAX_CHANNELS)
    samples = sum(channel.point_count for channel in headers.channels)
    check_limit(path, "bytes of samples", 8 * samples, MAX_HELD_BYTES)
    if not headers.is_compressed and 2 * samples > path.stat().st_size:
        raise InputError(f"{path} is cut short. Copy or download it again.")
    content = _read(path, bioread.reader.Reader.read)
    groups: dict[tuple[float, int], list[Any]] = {}
    for channel in content.channels:
        groups.setdefault((channel.samples_per_second, channel.point_count), []).append(channel)
    streams, refs = [], {}
    for (rate_hz, _), members in groups.items():
        stream = Stream.from_array(
            stream_name(rate_hz, len(groups)),
            check_rate(path, rate_hz),
            [identify(member.name, unit=member.units) for member in members],
            np.array([member.data for member in members], float),
        )
        streams.append(stream)
        for member, channel in zip(members, stream.channels, strict=True):
            refs[id(member)] = (ChannelRef(stream.name, channel.label),)
    annotations = tuple(
        Annotation(
            marker.time_index,
            label=marker.text or marker.type or "",
            channels=refs.get(id(marker.channel), ()),
        )
        for marker in content.event_markers or ()
    )
    return Recording(tuple(streams), annotations=annotations, format="AcqKnowledge")


def _read(path: Path, method: Any) -> Any:
    with path.open("rb") as file:
        reader = method(file)
    if reader.read_errors or reader.datafile is None or not reader.datafile.channels:
        raise InputError(f"{path} is cut short, or is not an AcqKnowledge file.")
    return reader.datafile
