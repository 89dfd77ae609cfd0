"""XDF as LabRecorder writes it: every stream brought onto the recorder's clock."""

import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np

from affectscope.engine.acquisition.clocks import correct_timestamps, find_segments
from affectscope.engine.acquisition.devices import DeclaredChannel, describe_channels
from affectscope.engine.errors import InputError
from affectscope.engine.readers.arrays import Buffer, map_file
from affectscope.engine.readers.codes import channel_markers
from affectscope.engine.readers.limits import MAX_EVENTS, MAX_HELD_BYTES, check_limit, check_rate
from affectscope.engine.readers.xdf_chunks import XdfSource, XdfStream, index_xdf
from affectscope.engine.recording import (
    Annotation,
    ArraySource,
    Channel,
    FloatArray,
    Recording,
    Signal,
    Stream,
)

# A stream that lies this far from the longest one is stamped by a clock of its own.
_OTHER_CLOCK_S = 86_400.0


def read_xdf(path: Path) -> Recording:
    notices: list[str] = []
    found = index_xdf(path, _content(path), notices)
    streams = _from_zero([_stream(path, stored, notices) for stored in found], notices)
    annotations = [mark for stream in streams for mark in _markers(stream, notices)]
    return Recording(
        tuple(streams),
        annotations=tuple(sorted(annotations, key=lambda mark: mark.onset_s)),
        simulated=any(s.info.findtext("desc//simulated", "").lower() == "true" for s in found),
        format="XDF",
        notices=tuple(dict.fromkeys(notices)),
    )


def _content(path: Path) -> Buffer:
    if path.suffix.lower() == ".xdf":
        return map_file(path)
    content = bytearray()
    with gzip.open(path) as file:
        while piece := file.read(2**22):
            content += piece
            check_limit(path, "bytes or more", len(content), MAX_HELD_BYTES)
            if not content.startswith(b"XDF:"):
                break
    return content


def _stream(path: Path, stored: XdfStream, notices: list[str]) -> Stream:
    name, stream_type = (stored.info.findtext(tag, "").strip() for tag in ("name", "type"))
    stamps, places = stored.stamps_and_places()
    if not np.all(np.abs(stamps) < 1e15):
        raise InputError(f"{path} is damaged: {name} has timestamps that cannot be times.")
    times_s = correct_timestamps(stamps, stored.clock_times_s, stored.clock_offsets_s)
    match = describe_channels(name, stream_type, stored.rate_hz, _declared(stored))
    notices += match.notices
    metadata = {"type": stream_type, "device": match.device}
    name = name or "Stream"
    if stored.kind is None:
        texts = ArraySource(np.array(stored.texts, object).reshape(-1, stored.width).T)
        channels = tuple(Channel(channel.label, Signal.MARKER) for channel in match.channels)
        return Stream(name, 0.0, channels, (), texts, times_s, metadata)
    source = XdfSource(stored.buffer, places, stored.kind, stored.width)
    if not stored.rate_hz:
        return Stream(name, 0.0, match.channels, (), source, times_s, metadata)
    row = match.counter_row
    counter = None if row is None else source.read(0, len(places), [row])[0]
    segments = find_segments(times_s, check_rate(path, stored.rate_hz), counter)
    return Stream(name, stored.rate_hz, match.channels, segments, source, metadata=metadata)


def _declared(stored: XdfStream) -> list[DeclaredChannel]:
    declared = [
        DeclaredChannel(
            (channel.findtext("label") or channel.findtext("name") or "").strip(),
            channel.findtext("unit", "").strip(),
            channel.findtext("type", "").strip(),
        )
        for channel in stored.info.iterfind("desc/channels/channel")
    ]
    return (declared + [DeclaredChannel()] * stored.width)[: stored.width]


def _from_zero(streams: list[Stream], notices: list[str]) -> list[Stream]:
    """Count time from the first regular sample."""
    filled = [stream for stream in streams if stream.segments]
    starts_s = {id(stream): stream.segments[0].start_s for stream in filled}
    if filled:
        main = max(filled, key=lambda stream: stream.sample_count / stream.rate_hz)
        near_s = [s for s in starts_s.values() if abs(s - starts_s[id(main)]) < _OTHER_CLOCK_S]
        zero_s = min(near_s)
    else:
        zero_s = min((float(_times_s(s).min()) for s in streams if s.sample_count), default=0.0)
    moved = []
    for stream in streams:
        if not stream.is_regular:
            moved.append(replace(stream, irregular_times_s=_times_s(stream) - zero_s))
            continue
        known = not stream.segments or starts_s[id(stream)] in near_s
        shift_s = zero_s if known else starts_s[id(stream)]
        if not known:
            notices.append(
                f"{stream.name} is stamped by a clock of its own. It is drawn from 0 s, "
                "but how it lines up with the other streams is unknown."
            )
        runs = (replace(r, start_s=r.start_s - shift_s, time_known=known) for r in stream.segments)
        moved.append(replace(stream, segments=tuple(runs)))
    return moved


def _times_s(stream: Stream) -> FloatArray:
    assert stream.irregular_times_s is not None
    return stream.irregular_times_s


def _markers(stream: Stream, notices: list[str]) -> list[Annotation]:
    rows = stream.rows_of(Signal.MARKER)
    if stream.is_regular:
        return [mark for row in rows for mark in channel_markers(stream, row, notices)]
    if not rows or stream.sample_count > MAX_EVENTS:
        return []
    return [
        Annotation(
            time_s,
            label=" ".join(
                v if isinstance(v, str) else f"{v:.7g}" if v % 1 else f"{v:.0f}" for v in values
            ),
        )
        for time_s, values in zip(
            _times_s(stream).tolist(), stream.read(rows=rows).T.tolist(), strict=True
        )
    ]
