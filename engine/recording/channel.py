"""What one channel holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

UNKNOWN_UNIT = "unknown"


class Signal(StrEnum):
    """The built-in signal types. A plugin's own type is any other lower-case string."""

    EEG = "eeg"
    GSR = "gsr"
    BVP = "bvp"
    RESPIRATION = "respiration"
    TEMPERATURE = "temperature"
    EMG = "emg"
    ECG = "ecg"
    EOG = "eog"
    MOTION = "motion"
    MARKER = "marker"
    OTHER = "other"


_TITLES = {"gsr": "Skin conductance", "bvp": "Pulse"} | {
    name: name.upper() for name in ("eeg", "emg", "ecg", "eog")
}


def signal_title(signal: str) -> str:
    """The signal type as a heading."""
    return _TITLES.get(signal, signal.replace("_", " ").capitalize())


class Basis(StrEnum):
    """How we know a channel's signal type."""

    DECLARED = "declared"
    LABEL = "label"
    USER = "user"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Channel:
    """`highpass_hz` and `lowpass_hz` give the band that the source left in, where it says."""

    label: str
    signal: str = Signal.OTHER
    unit: str = UNKNOWN_UNIT
    highpass_hz: float | None = None
    lowpass_hz: float | None = None
    reference: str = ""
    basis: Basis = Basis.DECLARED
    bad: bool = False


class ChannelRef(NamedTuple):
    """Names one channel of a recording: labels are unique within a stream."""

    stream: str
    label: str


def unique_names(names: Iterable[str]) -> list[str]:
    """Number repeats as `EDA (2)`, leaving every first use of a name as it is."""
    given = list(names)
    taken, used, unique = set(given), set(), []
    for name in given:
        candidate, number = name, 1
        while candidate in used or (number > 1 and candidate in taken):
            number += 1
            candidate = f"{name} ({number})"
        used.add(candidate)
        unique.append(candidate)
    return unique
