"""What an LSL stream's channels hold, from its own description and the device presets."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from affectscope.engine.errors import InputError
from affectscope.engine.recording import UNKNOWN_UNIT, Basis, Channel, Signal
from affectscope.engine.recording.channel import unique_names
from affectscope.engine.recording.identify import identify, settle_montage
from affectscope.engine.recording.mapping import ChannelRole
from affectscope.engine.recording.units import quantity_of

_Preset = Mapping[str, Any]


class DeclaredChannel(NamedTuple):
    """One `desc/channels/channel` element of a stream. Any part may be empty."""

    label: str = ""
    unit: str = ""
    type: str = ""


@dataclass(frozen=True)
class DeviceMatch:
    """`device` is empty where no preset fits. `counter_row` is the device's sample counter."""

    device: str
    channels: tuple[Channel, ...]
    notices: tuple[str, ...] = ()
    counter_row: int | None = None


def describe_channels(
    name: str,
    stream_type: str,
    rate_hz: float,
    declared: Sequence[DeclaredChannel],
    *,
    extra_signals: Iterable[str] = (),
) -> DeviceMatch:
    """`declared` has one item for each channel, also where the stream describes none."""
    preset = next((p for p in _presets() if _fits(p, name, stream_type, rate_hz)), {})
    extra_signals = tuple(extra_signals)
    labels = unique_names(
        channel.label or (name if len(declared) == 1 else f"Channel {number}")
        for number, channel in enumerate(declared, 1)
    )
    channels = [
        _by_preset(preset, _as_declared(channel._replace(label=label), stream_type, extra_signals))
        for channel, label in zip(declared, labels, strict=True)
    ]
    counter = preset.get("counter")
    return DeviceMatch(
        device=preset.get("title", ""),
        channels=settle_montage(channels),
        notices=(preset["notice"],) if "notice" in preset else (),
        counter_row=labels.index(counter) if counter in labels else None,
    )


def wirings(match: DeviceMatch) -> dict[str, tuple[ChannelRole, ...]]:
    """The device's cap maps and bipolar pairs that fit this stream, by title."""
    preset = _preset_titled(match.device)
    sockets = [c for c in match.channels if c.signal == Signal.EEG] or list(match.channels)
    reference = preset.get("cap_reference", "")
    caps = {
        title: tuple(
            ChannelRole(socket.label, Signal.EEG.value, "µV", rename=site, reference=reference)
            for socket, site in zip(sockets, sites.split(), strict=False)
        )
        for title, sites in preset.get("caps", {}).items()
        if len(sites.split()) <= len(sockets)
    }
    labels = {channel.label for channel in match.channels}
    pairs = {
        title: tuple(ChannelRole(**role) for role in roles)
        for title, roles in preset.get("pairs", {}).items()
        if all({role["channel"], role["minus"]} <= labels for role in roles)
    }
    return caps | pairs


def check_roles(match: DeviceMatch, roles: Iterable[ChannelRole]) -> None:
    """Refuse a role that the device is known not to deliver."""
    numbered = {str(number): c.label for number, c in enumerate(match.channels, 1)}
    for role in roles:
        label = numbered.get(role.channel, role.channel).rpartition("/")[2]
        for refusal in _preset_titled(match.device).get("refusals", ()):
            if role.signal == refusal["signal"] and _matches(refusal["label"], label):
                raise InputError(f"{label} cannot be used as {role.signal}: {refusal['reason']}")


@cache
def _presets() -> list[_Preset]:
    text = files("affectscope.resources").joinpath("devices.toml").read_text("utf-8")
    presets: list[_Preset] = tomllib.loads(text)["device"]
    return presets


def _preset_titled(title: str) -> _Preset:
    return next((preset for preset in _presets() if preset["title"] == title), {})


def _matches(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text, re.IGNORECASE) is not None


def _fits(preset: _Preset, name: str, stream_type: str, rate_hz: float) -> bool:
    named = _matches(preset["name"], name) and _matches(preset.get("type", ".*"), stream_type)
    return named and preset.get("rate_hz", rate_hz) == rate_hz


def _as_declared(declared: DeclaredChannel, stream_type: str, extra: Sequence[str]) -> Channel:
    label, unit, own_type = declared
    channel = identify(label, unit=unit, declared=own_type, extra_signals=extra)
    if own_type.lower() == Signal.OTHER:
        return replace(channel, signal=Signal.OTHER, basis=Basis.DECLARED)
    if channel.basis != Basis.UNKNOWN:
        return channel
    # Amplifiers call any stream EEG, so that word alone makes no unnamed channel EEG.
    by_stream = identify(label, unit=unit, declared=stream_type, extra_signals=extra)
    return channel if by_stream.signal == Signal.EEG else by_stream


def _by_preset(preset: _Preset, channel: Channel) -> Channel:
    rule = next(
        (r for r in preset.get("channels", ()) if _matches(r["label"], channel.label)), None
    )
    if rule is None:
        return channel
    # A preset's unit fills a blank or withdraws a false one; it does not overrule a real one.
    unit = rule.get("unit", channel.unit)
    if quantity_of(channel.unit) and unit != UNKNOWN_UNIT:
        unit = channel.unit
    return replace(
        channel,
        signal=rule.get("signal", Signal.OTHER),
        unit=unit,
        reference=rule.get("reference", ""),
        basis=Basis.DECLARED if "signal" in rule else Basis.UNKNOWN,
    )
