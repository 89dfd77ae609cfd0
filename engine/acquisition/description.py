"""A stream's XML description: reading any device's, and writing our own."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from xml.etree import ElementTree

import pylsl

from affectscope.engine.acquisition.devices import DeclaredChannel, DeviceMatch, describe_channels
from affectscope.engine.recording import Channel
from affectscope.engine.sessions.codec import from_json, to_json
from affectscope.engine.sessions.header import TEXT, StreamHeader

OUTPUT_SOURCE = "affectscope-output"
_CONTROL_CHARACTERS = re.compile(r"&#(?:[012]?\d|3[01]);|[\x00-\x08\x0b\x0c\x0e-\x1f]")
_SAMPLE_TYPES = {"double64": "float64", "string": TEXT}
_LSL_FORMATS = {ours: theirs for theirs, ours in _SAMPLE_TYPES.items()}
_LSL_TYPES = {"gsr": "EDA", "bvp": "PPG", "marker": "Markers"}


def lsl_type(signal: str) -> str:
    """The word that other LSL programs expect for a signal type."""
    return _LSL_TYPES.get(signal, signal.upper() if len(signal) == 3 else signal.capitalize())


def describe_outlet(
    name: str,
    stream_type: str,
    rate_hz: float,
    sample_type: str,
    channels: Sequence[Channel],
    *,
    source_id: str,
    facts: Mapping[str, object],
) -> pylsl.StreamInfo:
    """`facts` go under desc/affectscope, with the channels exactly as we know them."""
    lsl_format = _LSL_FORMATS.get(sample_type, sample_type)
    info = pylsl.StreamInfo(name, stream_type, len(channels), rate_hz, lsl_format, source_id)
    listed = info.desc().append_child("channels")
    for channel in channels:
        element = listed.append_child("channel")
        element.append_child_value("label", channel.label)
        element.append_child_value("unit", channel.unit)
        element.append_child_value("type", lsl_type(channel.signal))
    ours = info.desc().append_child("affectscope")
    for key, value in {**facts, "channels": channels}.items():
        ours.append_child_value(key, to_json(value))
    return info


def read_header(xml: str, extra_signals: Iterable[str] = ()) -> StreamHeader:
    """Raises ValueError for a description that cannot be read."""
    root = _parse(xml)
    name, stream_type = root.findtext("name", ""), root.findtext("type", "")
    rate_hz, count = (
        float(root.findtext("nominal_srate", 0)),
        int(root.findtext("channel_count", 0)),
    )
    ours = {element.tag: element.text or "" for element in root.iterfind("desc/affectscope/*")}
    match = DeviceMatch("", from_json(tuple[Channel, ...], ours.get("channels", "[]")))
    lsl_format = root.findtext("channel_format", "")
    if count < 1 or not 0 <= rate_hz < math.inf or lsl_format not in pylsl.lib.string2fmt:
        raise ValueError(f"it declares {count} channels of {lsl_format} at {rate_hz:g} Hz")
    if len(match.channels) != count:
        declared = [*map(_declared, root.iterfind("desc/channels/channel"))][:count]
        declared += [DeclaredChannel()] * (count - len(declared))
        match = describe_channels(name, stream_type, rate_hz, declared, extra_signals=extra_signals)
    return StreamHeader(
        name=name,
        type=stream_type,
        host=root.findtext("hostname", ""),
        source_id=root.findtext("source_id", ""),
        uid=root.findtext("uid", ""),
        rate_hz=rate_hz,
        sample_type=_SAMPLE_TYPES.get(lsl_format, lsl_format),
        channels=match.channels,
        device=match.device,
        notices=match.notices,
        counter_row=match.counter_row,
        simulated=ours.get("simulated") == "true",
        speed=float(ours.get("speed", 1)),
        replay_samples=int(ours["samples"]) if "samples" in ours else None,
        created_at=float(root.findtext("created_at", 0)),
        xml=xml,
    )


def _declared(element: ElementTree.Element) -> DeclaredChannel:
    label = element.findtext("label") or element.findtext("name", "")
    texts = label, element.findtext("unit", ""), element.findtext("type", "")
    return DeclaredChannel(*(text.strip() for text in texts))


def _parse(xml: str) -> ElementTree.Element:
    """liblsl passes on control characters and element names that XML does not allow. A stream is
    worth recording without its description.
    """
    xml = _CONTROL_CHARACTERS.sub(" ", xml)
    for text in (xml, re.sub(r"<desc>.*</desc>", "", xml, flags=re.DOTALL)):
        with suppress(ElementTree.ParseError):
            return ElementTree.fromstring(text)
    raise ValueError("it is not XML")
