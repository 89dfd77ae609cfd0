"""What a live session's channels hold: by a plugin's word, the study's, then the operator's."""

from collections.abc import Sequence
from dataclasses import replace

from affectscope.engine.acquisition.description import read_header
from affectscope.engine.acquisition.devices import DeviceMatch, check_roles
from affectscope.engine.errors import InputError
from affectscope.engine.home import recall, remember
from affectscope.engine.recording.mapping import ChannelRole
from affectscope.engine.sessions.header import StreamHeader

_Remembered = dict[str, tuple[ChannelRole, ...]]
_SETTING = "stream_roles"


def _key(header: StreamHeader) -> str:
    """A device is the same at any computer, while its name and its channels are."""
    return "|".join([header.name, header.type, *(channel.label for channel in header.channels)])


def _refuse_impossible(header: StreamHeader, roles: Sequence[ChannelRole]) -> None:
    check_roles(DeviceMatch(header.device, header.channels), roles)


class Roles:
    def __init__(self) -> None:
        self.of_study: tuple[ChannelRole, ...] = ()
        self._remembered = recall(_SETTING, {}, _Remembered)

    def remembered(self, header: StreamHeader) -> tuple[ChannelRole, ...]:
        return self._remembered.get(_key(header), ())

    def remember(self, header: StreamHeader, roles: Sequence[ChannelRole]) -> None:
        _refuse_impossible(header, roles)
        self._remembered = recall(_SETTING, {}, _Remembered) | {_key(header): tuple(roles)}
        remember(_SETTING, self._remembered, _Remembered)

    def combined(
        self, streams: Sequence[tuple[str, StreamHeader]], plugin_signals: Sequence[str]
    ) -> tuple[tuple[ChannelRole, ...], str]:
        """The roles, of which later ones win, and why any of the study's was refused.

        `streams` pairs each name in the recording with its header.
        """
        allowed, refusal = [], ""
        for role in self.of_study:
            try:
                for _, header in streams:
                    _refuse_impossible(header, [role])
                allowed.append(role)
            except InputError as error:
                refusal = str(error)
        found = [(name, role) for name, h in streams for role in _of_plugins(h, plugin_signals)]
        chosen = [(name, role) for name, header in streams for role in self.remembered(header)]
        roles = [*map(_in_stream, found), *allowed, *map(_in_stream, chosen)]
        # A resumed session brings its roles along, and a bipolar channel must not come twice.
        return tuple(reversed(dict.fromkeys(reversed(roles)))), refusal


def _in_stream(named: tuple[str, ChannelRole]) -> ChannelRole:
    name, role = named
    return replace(role, channel=f"{name}/{role.channel.removeprefix(f'{name}/')}")


def _of_plugins(header: StreamHeader, signals: Sequence[str]) -> list[ChannelRole]:
    """The recorder loads no plugin, so it does not know their signal types."""
    channels = read_header(header.xml, signals).channels if signals else ()
    return [ChannelRole(c.label, c.signal) for c in channels if c.signal in signals]
