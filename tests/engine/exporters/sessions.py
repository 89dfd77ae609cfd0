"""Recordings that are hard to export, and readers that share no code with ours."""

import gzip
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime

import h5py
import mne
import mne_bids
import numpy as np
import pandas as pd
import pyedflib

from affectscope.engine.acquisition.clocks import find_segments
from affectscope.engine.exporters.options import ExportOptions, Format
from affectscope.engine.exporters.signals import export
from affectscope.engine.recording import (
    Annotation,
    AnnotationKind,
    ArraySource,
    Baseline,
    Channel,
    ChannelRef,
    Estimate,
    EventCorrection,
    Recording,
    Stream,
    Trial,
)

FORMATS = [str(format) for format in Format]
_SI = {"µV": 1e-6, "mV": 1e-3, "nV": 1e-9, "µS": 1e-6, "nS": 1e-9, "mS": 1e-3, "kOhm": 1e3}


def timed_stream(name, rate_hz, channels, times_s, samples):
    """A stream as the recorder's clock fit gives it."""
    segments = tuple(find_segments(times_s, rate_hz))
    return Stream(name, rate_hz, tuple(channels), segments, ArraySource(np.atleast_2d(samples)))


def hard_session():
    """Mixed rates, a drifting clock, a gap, a late stream, and every kind of mark."""
    random = np.random.default_rng(0)
    eeg_s = np.arange(30_000) / 499.83
    eeg_s = eeg_s[(eeg_s < 20) | (eeg_s > 24.2)]
    eeg = random.normal(0, 20, (3, len(eeg_s))).astype(np.float32)
    cap = [
        Channel("Fp1", "eeg", "µV", 0.5, 70, "Cz"),
        Channel("O2", "eeg", "µV", bad=True),
        Channel("Chest", "ecg", "mV"),
    ]
    wrist_s = 0.5 + np.arange(238) / 4
    wrist = np.array([5 + np.sin(wrist_s / 9), 33 + wrist_s / 100])
    pulse_s = np.arange(3840) / 64
    streams = (
        timed_stream("Cap", 500, cap, eeg_s, eeg),
        timed_stream(
            "Wrist",
            4,
            [Channel("EDA", "gsr", "µS"), Channel("Skin", "temperature", "°C")],
            wrist_s,
            wrist,
        ),
        timed_stream("Finger", 64, [Channel("Pulse", "bvp")], pulse_s, np.sin(7 * pulse_s)),
    )
    return Recording(
        streams,
        trials=(
            Trial("P 07", 1, 9, "baseline"),
            Trial(
                "P 07",
                12,
                15,
                "",
                7.5,
                6,
                stimulus="clips/a=b.mp4",
                condition="loud",
                baseline=Baseline(1, 9),
                extra={"code": "007", "dose": 2.5, "value": "x"},
            ),
            Trial("P 07", 30, 20.5, "stress", 2, 4, scale=(1, 5), exclusion="Sneezed"),
        ),
        annotations=(
            Annotation(2.25, 0, "départ"),
            Annotation(14, 0, "Door opened, 50% loud", AnnotationKind.NOTE),
            Annotation(
                31,
                2,
                "muscle",
                AnnotationKind.BAD,
                (ChannelRef("Cap", "Fp1"), ChannelRef("Cap", "O2")),
            ),
            Annotation(32, 3, "BAD_movement", AnnotationKind.BAD),
            Annotation(float(eeg_s[-1]), 0, "last sample"),
        ),
        estimates=(
            Estimate(4, "m", reason="Not full"),
            Estimate(20, "m", {"HVHA": 0.75, "LVLA": 0.25}, shares={"eeg": 1.0}),
        ),
        corrections=(EventCorrection(ChannelRef("Finger", "Pulse"), "beat", 40.5, added=False),),
        participant="P 07",
        simulated=True,
        started_at=datetime(2025, 3, 4, 10, 20, 30, 250_000, UTC),
    )


def exported(recording, folder, format, **options):
    """The main file, and the result."""
    out = folder / ("set" if format == "bids" else f"out.{format}")
    result = export(recording, out, ExportOptions(Format(format), **options))
    if format != "bids":
        return out, result
    mains = [
        p for ending in ("_eeg.vhdr", ".tsv.gz") for p in result.paths if p.name.endswith(ending)
    ]
    return (mains or [out])[0], result


@dataclass
class Trace:
    """`unit` is None where the reader has scaled the values to SI units."""

    times_s: np.ndarray
    values: np.ndarray
    kind: str
    unit: str | None
    step: float = 0.0


@dataclass
class Foreign:
    """What another program makes of a file. `events` are onset, duration and text."""

    traces: dict = field(default_factory=dict)
    events: list = field(default_factory=list)


def read_foreign(path, format):
    readers = {"edf": _edflib, "bdf": _edflib, "fif": _fif, "csv": _csv, "h5": _h5, "bids": _bids}
    return readers[format](path)


def _edflib(path):
    found = Foreign()
    with pyedflib.EdfReader(str(path)) as file:
        for number, header in enumerate(file.getSignalHeaders()):
            values = file.readSignal(number)
            span = header["physical_max"] - header["physical_min"]
            found.traces[header["label"]] = Trace(
                np.arange(len(values)) / header["sample_frequency"],
                values,
                header["transducer"].split(";")[0],
                header["dimension"],
                span / (header["digital_max"] - header["digital_min"]),
            )
        found.events = [
            (a, max(b, 0), str(c)) for a, b, c in zip(*file.readAnnotations(), strict=True)
        ]
    return found


def _from_mne(raw):
    rows = zip(raw.ch_names, raw.get_data(), raw.get_channel_types(), strict=True)
    return Foreign(
        {name: Trace(raw.times, values, kind, None) for name, values, kind in rows},
        [
            (a["extras"].get("onset_s", a["onset"]), a["duration"], a["description"])
            for a in raw.annotations
        ],
    )


def _fif(path):
    return _from_mne(mne.io.read_raw_fif(path, verbose="error"))


def _events(path, separator):
    table = pd.read_csv(path, sep=separator, keep_default_na=False, dtype={"trial_type": str})
    return list(zip(table.onset, table.duration, table.trial_type, strict=True))


def _csv(path):
    table = pd.read_csv(path)
    channels = pd.read_csv(
        path.with_name(f"{path.stem}_channels.csv"), dtype=str, keep_default_na=False
    )
    found = Foreign(events=_events(path.with_name(f"{path.stem}_events.csv"), ","))
    for name, signal, unit in zip(channels["name"], channels.signal, channels.unit, strict=True):
        rows = table[table[name].notna()]
        found.traces[name] = Trace(rows.time_s.to_numpy(), rows[name].to_numpy(float), signal, unit)
    return found


def _h5(path):
    found = Foreign()
    with h5py.File(path) as root:
        for name, group in sorted(root["streams"].items(), key=lambda item: item[1].attrs["order"]):
            if "times_s" in group:
                continue
            columns = (group["channels"][key].asstr()[()] for key in ("label", "signal", "unit"))
            samples, times_s = group["samples"][()], group["timestamps"][()]
            for row, (label, signal, unit) in enumerate(zip(*columns, strict=True)):
                key = label if label not in found.traces else f"{name} {label}"
                found.traces[key] = Trace(times_s, samples[:, row].astype(float), signal, unit)
        marks = root["annotations"]
        found.events = list(
            zip(
                marks["onset_s"][()],
                marks["duration_s"][()],
                marks["label"].asstr()[()],
                strict=True,
            )
        )
    return found


def _bids(path):
    found, folder = Foreign(), path.parent
    if path.suffix == ".vhdr":
        found = _from_mne(
            mne_bids.read_raw_bids(mne_bids.get_bids_path_from_fname(path), verbose="error")
        )
    else:
        found.events = [
            event for file in folder.glob("*_events.tsv") for event in _events(file, "\t")
        ]
    for file in sorted(folder.glob("*_physio.tsv.gz")):
        about = json.loads(file.with_suffix("").with_suffix(".json").read_text("utf-8"))
        with gzip.open(file) as rows:
            table = pd.read_csv(rows, sep="\t", names=about["Columns"], na_values="n/a")
        times_s = about["StartTime"] + np.arange(len(table)) / about["SamplingFrequency"]
        for name in table:
            found.traces[name] = Trace(
                times_s, table[name].to_numpy(float), about[name]["Type"], about[name]["Units"]
            )
    return found


def trace_of(found, label):
    """By its label, with or without a type before it."""
    return found.traces.get(label) or next(
        t for name, t in found.traces.items() if name.endswith(f" {label}")
    )


def assert_samples_return(stream, row, trace, span=(0, np.inf), lost=0):
    """Each sample is in the file within one step, and within one sample of its time."""
    channel, times_s = stream.channels[row], stream.times_s(*span) - span[0]
    parts = [stream.read(p.first, p.first + p.count, [row])[0] for p in stream.pieces(*span)]
    wanted = np.concatenate([[], *parts]) * (_SI.get(channel.unit, 1) if trace.unit is None else 1)
    times_s, wanted = times_s[np.isfinite(wanted)], wanted[np.isfinite(wanted)]
    if not len(wanted):
        return
    after = np.searchsorted(trace.times_s, times_s)
    near = np.clip(after + np.arange(-2, 2)[:, None], 0, len(trace.values) - 1)
    in_time = np.abs(trace.times_s[near] - times_s) <= 1.001 / stream.rate_hz
    equal = np.abs(trace.values[near] - wanted) <= trace.step + 2e-7 * np.abs(wanted) + 1e-30
    assert np.count_nonzero(~(in_time & equal).any(axis=0)) <= lost, channel.label


def assert_annotations_return(annotations, found, tolerance_s, start_s=0):
    for mark in annotations:
        onsets_s = [onset_s for onset_s, _, text in found.events if mark.label.strip() in text]
        assert min(abs(np.array(onsets_s) - (mark.onset_s - start_s))) <= tolerance_s, mark
