"""What BIDS wants said about a recording's channels and events."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from affectscope.engine.exporters.brainvision import stated_unit
from affectscope.engine.exporters.description import StreamDescription
from affectscope.engine.exporters.event_table import CHANNEL_SEPARATOR, event_columns, write_rows
from affectscope.engine.exporters.events import Event, EventKind
from affectscope.engine.exporters.grid import Grid
from affectscope.engine.recording import UNKNOWN_UNIT, Channel, Recording, Signal
from affectscope.engine.recording.channel import signal_title

_TYPES: dict[str, str] = {
    Signal.EEG: "EEG",
    Signal.ECG: "ECG",
    Signal.EOG: "EOG",
    Signal.EMG: "EMG",
    Signal.GSR: "GSR",
    Signal.BVP: "PPG",
    Signal.RESPIRATION: "RESP",
    Signal.TEMPERATURE: "TEMP",
    Signal.MARKER: "TRIG",
}
_UNITS = {UNKNOWN_UNIT: "n/a", "°C": "oC", "ohm": "Ohm", "m/s²": "m/s^2", "a.u.": "arbitrary"}
_COUNTS = {
    "EEG": "EEG",
    "ECG": "ECG",
    "EOG": "EOG",
    "EMG": "EMG",
    "TRIG": "Trigger",
    "MISC": "MISC",
}
_KINDS = {
    EventKind.MARKER: "An event marker",
    EventKind.NOTE: "A note typed by a person",
    EventKind.BAD: "A span marked as unusable",
    EventKind.TRIAL: "A trial",
    EventKind.ESTIMATE: "A model's estimate for the window that ends at the onset",
    EventKind.CORRECTION: "A beat, breath or other event added or removed by a person",
    EventKind.GAP: "A span in which the named stream has no samples",
    EventKind.PADDING: "A span before or after the named stream's samples",
    EventKind.BOUNDARY: "The start of a stretch that does not continue the one before it",
}
_EVENT_COLUMNS = {
    "trial_type": "The event's label, after its kind for anything but a marker",
    **{
        r: f"Self-rated {r}, from scale_min to scale_max"
        for r in ("valence", "arousal", "dominance", "liking")
    },
    "scale_min": "The lowest possible rating",
    "scale_max": "The highest possible rating",
    "stimulus": "What was presented",
    "condition": "The experimental condition",
    "exclusion": "Why the trial is left out of analyses",
    "participant": "Whose trial it is",
    "baseline_onset_s": "The onset of the trial's baseline, in seconds",
    "baseline_duration_s": "The duration of the trial's baseline, in seconds",
    "baseline_file": "The file that holds the trial's baseline",
    "model": "The model that made the estimate",
    "reason": "Why the model gave no estimate",
    "added": "1 for an event that was added, 0 for one that was removed",
}


def write_channels(stream: StreamDescription, rate_hz: float, path: Path) -> None:
    columns = "name", "type", "units", "low_cutoff", "high_cutoff", "description"
    rows = (
        [
            name,
            _type(channel),
            _UNITS.get(channel.unit) or stated_unit(channel.unit),
            channel.highpass_hz,
            channel.lowpass_hz,
            signal_title(channel.signal),
            rate_hz,
            "bad" if channel.bad else "good",
        ]
        for name, channel in zip(stream.columns, stream.channels, strict=True)
    )
    write_rows(path, (*columns, "sampling_frequency", "status"), rows)


def eeg_sidecar(recording: Recording, grid: Grid, length: int, task: str) -> dict[str, Any]:
    channels = grid.stream.channels
    counts = Counter(map(_type, channels))
    references = {channel.reference for channel in channels if channel.signal == Signal.EEG}
    unbroken = len(grid.runs) == 1
    return {
        "TaskName": task,
        "SamplingFrequency": grid.rate_hz,
        "EEGReference": ", ".join(sorted(filter(None, references))) or "n/a",
        "PowerLineFrequency": _mains_hz(recording),
        "SoftwareFilters": "n/a",
        "RecordingDuration": (length - 1) / grid.rate_hz,
        "RecordingType": "continuous" if unbroken else "discontinuous",
        **{f"{name}ChannelCount": counts[kind] for kind, name in _COUNTS.items()},
    }


def physio_sidecar(grid: Grid, stream: StreamDescription) -> dict[str, Any]:
    columns = {
        name: {
            "Description": signal_title(channel.signal),
            "Units": _UNITS.get(channel.unit, channel.unit),
            "Type": _type(channel),
            "Status": "bad" if channel.bad else "good",
        }
        for name, channel in zip(stream.columns, stream.channels, strict=True)
    }
    timing = {"SamplingFrequency": grid.rate_hz, "StartTime": grid.origin_s}
    return timing | {"Columns": list(stream.columns)} | columns


def events_sidecar(events: Sequence[Event], rule: str) -> dict[str, Any]:
    known = _EVENT_COLUMNS | {"quadrant": f"High or low valence and arousal. {rule}."}
    described: dict[str, Any] = {
        name: {"Description": known.get(name) or _other_column(name)}
        for name in event_columns(events)[2:]
    }
    described["event_kind"] = {"Description": "What the event is", "Levels": _KINDS}
    described["channel"] = {
        "Description": "The channels that the event lies on; n/a means all",
        "Delimiter": CHANNEL_SEPARATOR,
    }
    return described


def _other_column(name: str) -> str:
    if name.startswith("p_"):
        return f"The estimated probability of {name.removeprefix('p_')}"
    if name.startswith("share_"):
        return f"How much {name.removeprefix('share_')} drove the estimate, from 0 to 1"
    return f"The study's own column {name.removeprefix('extra_')}"


def _type(channel: Channel) -> str:
    return _TYPES.get(channel.signal, "MISC")


def _mains_hz(recording: Recording) -> float | str:
    from affectscope.engine.protocol.study import study_of_session

    study = study_of_session(recording.metadata)
    return (study and study.processing().mains_hz) or "n/a"
