"""What users said about files that do not say it themselves, kept for the next time."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.home import recall, remember, user_folder
from affectscope.engine.readers.options import MissingRateError, ReadOptions
from affectscope.engine.readers.rates import lacks_rate, missing_rate_message, with_rate
from affectscope.engine.recording import UNKNOWN_UNIT, Basis, Channel, Recording, Signal
from affectscope.engine.recording.identify import signal_named
from affectscope.engine.recording.mapping import IGNORE, ChannelRole, assign_roles

# The others' features have no absolute size, so their unit can stay unknown.
_NEEDING_UNITS = (Signal.EEG, Signal.GSR, Signal.TEMPERATURE, Signal.EMG, Signal.EOG)
_ANSWERED = "channels_answered"
_LISTED = 8


@dataclass(frozen=True)
class Answer:
    """Roles name channels as the file does. `complete` means that the user saw every channel."""

    roles: tuple[ChannelRole, ...] = ()
    rate_hz: float | None = None
    complete: bool = False


def open_questions(recording: Recording) -> list[str]:
    """What the user should be asked about this recording's channels, a sentence each."""
    if _ANSWERED in recording.metadata:
        return []
    channels = [channel for _, channel in recording.channels()]
    untyped = [channel.label for channel in channels if channel.basis == Basis.UNKNOWN]
    unitless = [channel.label for channel in channels if _lacks_unit(channel)]
    return [
        f"The file does not say {what} {_listing(labels)}."
        for what, labels in (("which signal is in", untyped), ("the unit of", unitless))
        if labels
    ]


def channels_by_name(stored: Recording) -> dict[str, Channel]:
    """Each channel by the shortest name that a role can use for it."""
    is_single = len(stored.streams) == 1
    return {ref.label if is_single else "/".join(ref): c for ref, c in stored.channels()}


def named_roles(stored: Recording, answer: Answer) -> list[ChannelRole]:
    """The roles under the names of `channels_by_name`, however they were given."""
    names = list(channels_by_name(stored))

    def name_of(role: ChannelRole) -> str:
        probed = assign_roles(stored, [ChannelRole(role.channel, "probe")]).channels()
        found = (name for name, (_, c) in zip(names, probed, strict=True) if c.signal == "probe")
        return next(found, role.channel)

    return [
        replace(
            _checked(stored, role), channel=role.channel if role.channel in names else name_of(role)
        )
        for role in answer.roles
    ]


def answer_place(stored: Recording) -> Path | None:
    """The file itself, or else the nearest folder with an answer for files with these channels."""
    folder = user_folder("config") / "answers"
    places = (place for place in _places(stored.path) if (folder / _digest(str(place))).is_dir())
    return next((place for place in places if _file(place, stored).exists()), None)


def recall_answer(stored: Recording) -> Answer:
    place = answer_place(stored)
    return recall(_name(place, stored), Answer(), Answer) if place else Answer()


def remember_answer(stored: Recording, answer: Answer, folder: Path | None = None) -> None:
    """With a `folder`, the answer holds for every file under it that has the same channels."""
    apply_answer(stored, answer)
    places = _places(stored.path)
    chosen = folder.resolve() if folder else places[0]
    remember(_name(chosen, stored), answer, Answer)
    for nearer in places[: places.index(chosen)]:
        _file(nearer, stored).unlink(missing_ok=True)


def forget_answer(stored: Recording) -> None:
    for place in _places(stored.path):
        _file(place, stored).unlink(missing_ok=True)


def answers_fingerprint(path: Path) -> list[bytes]:
    folders = (user_folder("config") / "answers" / _digest(str(place)) for place in _places(path))
    return [file.read_bytes() for folder in folders for file in sorted(folder.glob("*.json"))]


def apply_answer(stored: Recording, answer: Answer) -> Recording:
    recording = with_rate(stored, answer.rate_hz) if answer.rate_hz else stored
    recording = assign_roles(recording, [_checked(stored, role) for role in answer.roles])
    if answer.complete:
        recording = replace(recording, metadata={**recording.metadata, _ANSWERED: True})
    return recording


def merged_answer(stored: Recording, options: ReadOptions) -> Answer:
    """The remembered answer with these options on top of it."""
    return _merged(recall_answer(stored), options)


def _merged(earlier: Answer, options: ReadOptions) -> Answer:
    renamed = {role.rename: role for role in earlier.roles if role.rename}
    later = [
        replace(old, signal=role.signal, unit=role.unit or old.unit)
        if (old := renamed.get(role.channel))
        else role
        for role in options.roles
    ]
    overruled = {role.channel for role in options.roles}
    kept = [role for role in earlier.roles if role.rename not in overruled]
    # A later role for the same channel replaces the type, and the unit only if it gives one.
    roles = tuple(reversed(dict.fromkeys(reversed([*kept, *later]))))
    return Answer(roles, options.rate_hz or earlier.rate_hz, earlier.complete)


def answered(stored: Recording, options: ReadOptions) -> Recording:
    """Apply what is remembered and what was given now, and say which was remembered."""
    earlier = recall_answer(stored)
    recording = apply_answer(stored, _merged(earlier, options))
    if lacks_rate(recording):
        raise MissingRateError(missing_rate_message(stored))
    if options.remember and (gaps := _filling_gaps(stored, recording, earlier)) != earlier:
        remember_answer(stored, gaps)
    recalled = [f"{earlier.rate_hz:g} Hz"] if earlier.rate_hz and not options.rate_hz else []
    if not options.roles:
        recalled += [
            f"{role.channel.rpartition('/')[2]} is {role.signal}" for role in earlier.roles
        ]
    if not recalled:
        return recording
    notice = f"Remembered from an earlier answer: {_listing(recalled)}."
    return replace(recording, notices=(*recording.notices, notice))


def _filling_gaps(stored: Recording, recording: Recording, earlier: Answer) -> Answer:
    """An option that overrules the file holds for one run: only true answers are kept unasked."""
    roles = {(role.channel, role.minus): role for role in earlier.roles}
    before = apply_answer(stored, earlier)
    for streams in zip(stored.streams, before.streams, recording.streams, strict=True):
        for original, old, new in zip(*(stream.channels for stream in streams), strict=False):
            was_open = original.basis == Basis.UNKNOWN or original.unit == UNKNOWN_UNIT
            overrules = original.basis != Basis.UNKNOWN and new.signal != original.signal
            if was_open and not overrules and new != old:
                name = f"{streams[0].name}/{original.label}"
                rename = "" if new.label == original.label else new.label
                roles[name, ""] = ChannelRole(name, new.signal, new.unit, rename)
    rate_hz = earlier.rate_hz
    if lacks_rate(stored):
        rate_hz = max(stream.rate_hz for stream in recording.streams)
    return replace(earlier, roles=tuple(roles.values()), rate_hz=rate_hz)


def _checked(recording: Recording, role: ChannelRole) -> ChannelRole:
    """A misspelt type would otherwise drop the channel from every analysis without a word."""
    if role.signal not in (*Signal, IGNORE):
        from affectscope.engine.features.registry import signal_types

        known = signal_types()
        signal = role.signal if role.signal in known else signal_named(role.signal)
        if signal is None:
            raise InputError(
                f"{recording.path}: {role.signal!r} is not a signal type. "
                f"There are: {', '.join(known)}, and {IGNORE}."
            )
        role = replace(role, signal=signal)
    for stream in recording.streams:
        if device := stream.metadata.get("device"):
            from affectscope.engine.acquisition.devices import DeviceMatch, check_roles

            check_roles(DeviceMatch(device, stream.channels), [role])
    return role


def _lacks_unit(channel: Channel) -> bool:
    return channel.signal in _NEEDING_UNITS and channel.unit == UNKNOWN_UNIT


def _listing(items: Sequence[str]) -> str:
    more = f" and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + more


def _places(path: Path | None) -> list[Path]:
    return [path.resolve(), *path.resolve().parents] if path else []


def _name(place: Path, stored: Recording) -> str:
    layout = [
        (stream.name, [(c.label, str(c.signal), c.unit) for c in stream.channels])
        for stream in stored.regular_streams
    ]
    rates = sorted({round(stream.rate_hz) for stream in stored.regular_streams})
    return f"answers/{_digest(str(place))}/{_digest(repr((layout, rates)))}"


def _file(place: Path, stored: Recording) -> Path:
    return user_folder("config") / f"{_name(place, stored)}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
