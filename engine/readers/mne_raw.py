"""FIF and EEGLAB, which MNE reads lazily."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import mne
import numpy as np
from mne.io.constants import FIFF

from affectscope.engine.errors import InputError
from affectscope.engine.readers.codes import channel_markers
from affectscope.engine.readers.limits import MAX_CHANNELS, check_limit, check_rate
from affectscope.engine.readers.naming import stream_name, with_marked_spans
from affectscope.engine.recording import (
    UNKNOWN_UNIT,
    Annotation,
    Basis,
    Channel,
    ChannelRef,
    FloatArray,
    Recording,
    SampleArray,
    Segment,
    Signal,
    Stream,
)
from affectscope.engine.recording.identify import identify, settle_montage

_ELECTRICAL = (Signal.EEG, Signal.EOG, Signal.EMG, Signal.ECG)
# MNE holds SI units. Each is given in the unit that people read, with the factor to it.
_UNITS = {
    FIFF.FIFF_UNIT_V: ("µV", 1e6),
    FIFF.FIFF_UNIT_S: ("µS", 1e6),
    FIFF.FIFF_UNIT_CEL: ("°C", 1.0),
}


@dataclass(frozen=True, eq=False)
class _RawSource:
    raw: Any
    factors: FloatArray

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        picks = np.arange(len(self.factors)) if rows is None else np.array(rows, int)
        if stop <= first or not len(picks):
            return np.empty((len(picks), max(stop - first, 0)))
        distinct, places = np.unique(picks, return_inverse=True)
        samples: SampleArray = self.raw.get_data(distinct, first, stop)[places]
        samples *= self.factors[picks, None]
        return samples


def read_fif(path: Path) -> Recording:
    if path.suffix.lower() == ".fif":
        _check_tags(path)
    raw = _open(path, mne.io.read_raw_fif)
    channels, factors = [], []
    for described, kind in zip(raw.info["chs"], raw.get_channel_types(), strict=True):
        channel = identify(described["ch_name"], declared=kind)
        unit, factor = _UNITS.get(described["unit"], (UNKNOWN_UNIT, 1.0))
        if unit == "µV" and channel.signal not in _ELECTRICAL:
            # MNE calls most other channels volts, whatever they hold.
            unit, factor = UNKNOWN_UNIT, 1.0
        channels.append(replace(channel, unit=unit))
        factors.append(factor)
    return _recording(raw, channels, factors, "FIF")


def read_eeglab(path: Path) -> Recording:
    """MNE takes every untyped channel for EEG; here it needs a 10-10 name or a scalp position."""
    raw = _open(path, mne.io.read_raw_eeglab)
    channels = []
    for described, kind in zip(raw.info["chs"], raw.get_channel_types(), strict=True):
        position = described["loc"][:3]
        is_said = kind != "eeg" or (np.isfinite(position).all() and position.any())
        channel = identify(described["ch_name"], declared=kind if is_said else "")
        is_electrical = channel.signal in _ELECTRICAL
        channels.append(replace(channel, unit="µV") if is_electrical else channel)
    # MNE has multiplied every channel by 1e-6, so this gives the file's own numbers.
    return _recording(raw, channels, [1e6] * len(channels), "EEGLAB")


def _open(path: Path, reader: Callable[..., Any]) -> Any:
    raw = reader(path, verbose="error")
    check_limit(path, "channels", len(raw.ch_names), MAX_CHANNELS)
    raw.get_data(start=raw.n_times - 1, verbose="error")  # Fails here if the samples are cut short.
    return raw


def _check_tags(path: Path) -> None:
    """MNE would read a file that is cut short as a shorter recording."""
    place, end = 0, path.stat().st_size
    with path.open("rb") as file:
        while place < end:
            file.seek(place)
            _, _, size, following = struct.unpack(">iiii", file.read(16).ljust(16, b"\x7f"))
            if size < 0 or place + 16 + size > end or 0 < following <= place:
                raise InputError(f"{path} is cut short, or is not a FIF file.")
            place = end if following < 0 else following or place + 16 + size


def _recording(raw: Any, channels: list[Channel], factors: list[float], title: str) -> Recording:
    info = raw.info
    rate_hz = check_rate(raw.filenames[0], info["sfreq"])
    highpass_hz = float(info["highpass"]) or None
    lowpass_hz = float(info["lowpass"]) if info["lowpass"] < rate_hz / 2 else None
    marked = (replace(c, bad=c.label in info["bads"]) for c in settle_montage(channels))
    settled = tuple(
        replace(c, highpass_hz=highpass_hz, lowpass_hz=lowpass_hz) if c.signal == Signal.EEG else c
        for c in marked
    )
    annotations = [
        Annotation(
            float(mark["onset"] - raw.first_time),
            float(np.nan_to_num(mark["duration"])),
            str(mark["description"]),
            channels=tuple(ChannelRef(stream_name(), name) for name in mark.get("ch_names", ())),
        )
        for mark in raw.annotations
    ]
    segments = _segments(annotations, int(raw.n_times), rate_hz)
    stream = Stream(stream_name(), rate_hz, settled, segments, _RawSource(raw, np.array(factors)))
    notices: list[str] = []
    for row in stream.rows_of(Signal.MARKER):
        if stream.channels[row].basis == Basis.DECLARED:
            annotations += channel_markers(stream, row, notices)
    return with_marked_spans(
        Recording(
            (stream,),
            annotations=tuple(sorted(annotations, key=lambda mark: mark.onset_s)),
            simulated="simulated" in (info["description"] or "").lower().split(),
            format=title,
            started_at=info["meas_date"],
            notices=tuple(notices),
        )
    )


def _segments(annotations: list[Annotation], length: int, rate_hz: float) -> tuple[Segment, ...]:
    """A boundary is where data was cut out or joined, so what precedes it is not its past."""
    joins = (m.onset_s for m in annotations if m.label in ("boundary", "EDGE boundary"))
    cuts = {int(np.ceil(onset_s * rate_hz - 0.25)) for onset_s in joins}
    return tuple(
        Segment(first, stop - first, first / rate_hz, rate_hz, time_known=not first)
        for first, stop in pairwise([0, *sorted(cut for cut in cuts if 0 < cut < length), length])
    )
