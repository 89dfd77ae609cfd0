"""Which channels each processor gets, and what its features are then called."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from affectscope.engine.features.contract import ChannelUse, Feature, Processor
from affectscope.engine.features.result import InputInfo
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.recording import Channel, ChannelRef, Recording, Stream
from affectscope.engine.recording.units import can_convert

_Place = tuple[Stream, int]


@dataclass(frozen=True, eq=False)
class Assignment:
    """One run of a processor on some rows of a stream. A spare is judged, but not measured."""

    name: str
    processor: Processor
    stream: Stream
    rows: tuple[int, ...]
    site: str = ""
    spare: bool = False

    @cached_property
    def refs(self) -> list[ChannelRef]:
        return [ChannelRef(self.stream.name, channel.label) for channel in self.channels]

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        """In the processor's unit, where they can be brought to it."""
        unit = self.processor.unit
        return tuple(
            replace(channel, unit=unit)
            if unit and unit != channel.unit and can_convert(channel.unit, unit)
            else channel
            for channel in (self.stream.channels[row] for row in self.rows)
        )

    @cached_property
    def prefix(self) -> str:
        return ".".join(filter(None, (self.processor.modality, self.site))) + "."

    @cached_property
    def _named(self) -> tuple[dict[str, Feature], list[str]]:
        sites = () if self.site else self.processor.sites(self.channels).items()
        scopes = None if self.site else tuple((scope, tuple(names)) for scope, names in sites)
        return _name_features(type(self.processor), self.prefix, scopes)

    @property
    def features(self) -> dict[str, Feature]:
        """By the key under which `measure` gives each."""
        return self._named[0]

    @property
    def feature_names(self) -> list[str]:
        return self._named[1]


@lru_cache(maxsize=64)
def _name_features(
    kind: type[Processor], prefix: str, scopes: tuple[tuple[str, tuple[str, ...]], ...] | None
) -> tuple[dict[str, Feature], list[str]]:
    """Without `scopes`, the site is in the prefix. A live cap asks for the same thousands again."""
    named = {each.name: each for each in kind.features if scopes is None or not each.scope}
    for scope, sites in scopes or ():
        scoped = [feature for feature in kind.features if feature.scope == scope]
        named |= {f"{site}.{feature.name}": feature for site in sites for feature in scoped}
    return named, [prefix + key for key in named]


def assign(
    recording: Recording, name: str, processor: Processor, settings: ProcessingSettings
) -> Iterator[Assignment]:
    """Every channel of the processor's signal is in one assignment; spares come last."""
    places = [
        (stream, row)
        for stream in recording.regular_streams
        for row in stream.rows_of(processor.signal)
    ]
    if not places:
        return
    chosen = _chosen(places, processor, settings.channels.get(processor.signal, ()))
    if processor.channel_use is ChannelUse.EACH:
        sites = processor.sites([stream.channels[row] for stream, row in chosen])["channel"]
        for (stream, row), site in zip(chosen, numbered(sites), strict=True):
            yield Assignment(name, processor, stream, (row,), site)
    elif chosen:
        yield Assignment(name, processor, chosen[0][0], tuple(row for _, row in chosen))
    taken = set(chosen)
    spares = [place for place in places if place not in taken]
    if processor.channel_use is ChannelUse.TOGETHER:
        for stream in dict.fromkeys(stream for stream, _ in spares):
            rows = tuple(row for owner, row in spares if owner is stream)
            yield Assignment(name, processor, stream, rows, spare=True)
    else:
        yield from (Assignment(name, processor, one, (row,), spare=True) for one, row in spares)


def _chosen(places: list[_Place], processor: Processor, wanted: Sequence[str]) -> list[_Place]:
    """A choice that names none of the channels gives nothing: another is not put in its place."""
    if wanted:
        names = {name.casefold() for name in wanted}
        places = [place for place in places if names & _names_of(*place)]
    if not places or processor.channel_use is ChannelUse.EACH:
        return places
    if processor.channel_use is ChannelUse.ONE:
        return [min(places, key=lambda place: place[0].channels[place[1]].bad)]
    streams = [stream for stream, _ in places]
    largest = max(dict.fromkeys(streams), key=streams.count)
    return [place for place in places if place[0] is largest]


def _names_of(stream: Stream, row: int) -> set[str]:
    label = stream.channels[row].label
    return {label.casefold(), f"{stream.name}/{label}".casefold()}


def numbered(sites: Sequence[str]) -> list[str]:
    """Tell repeated site names apart, as `neck` and `neck_2`."""
    unique: dict[str, None] = {}
    for site in sites:
        candidate, number = site, 1
        while candidate in unique:
            number += 1
            candidate = f"{site}_{number}"
        unique[candidate] = None
    return list(unique)


def input_info(assignments: Sequence[Assignment]) -> InputInfo:
    """What the measured assignments of one signal have in common."""
    channels = [channel for each in assignments for channel in each.channels]
    return InputInfo(
        channels=tuple(channel.label for channel in channels),
        unit=", ".join(dict.fromkeys(channel.unit for channel in channels)),
        rate_hz=min(each.stream.rate_hz for each in assignments),
        highpass_hz=max((c.highpass_hz for c in channels if c.highpass_hz), default=None),
        lowpass_hz=min((c.lowpass_hz for c in channels if c.lowpass_hz), default=None),
        reference=assignments[0].processor.reference_of(channels),
    )
