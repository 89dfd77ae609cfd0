"""A recording in a BIDS data set, with what its sidecar files add."""

import json
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.readers.formats import (
    blaming,
    format_of,
    require_format,
    stem_of,
    suffix_of,
)
from affectscope.engine.readers.limits import check_rate
from affectscope.engine.readers.naming import with_marked_spans
from affectscope.engine.readers.sheets import Sheet, load_sheet
from affectscope.engine.readers.text import MISSING
from affectscope.engine.readers.trial_table import describe_trials, require_scale, with_baselines
from affectscope.engine.recording import (
    UNKNOWN_UNIT,
    Annotation,
    Basis,
    Channel,
    Recording,
    Signal,
    Stream,
    Trial,
)
from affectscope.engine.recording.identify import identify
from affectscope.engine.recording.units import canonical_unit

_MAIN_KINDS = ("eeg", "ieeg", "meg", "emg")
_SIDECAR_KINDS = ("channels", "events", "electrodes", "scans", "sessions", "beh", "stim")
# BIDS's own names for physiological columns.
_PHYSIO_TYPES = {"cardiac": "pulse", "respiratory": "resp"}


def read_bids_file(path: Path) -> Recording:
    """Any file named sub-*. Without sidecars, it is read as its format alone says."""
    is_physio = _kind(path) == "physio" and suffix_of(path) == ".tsv.gz"
    recording = Recording(()) if is_physio else require_format(path).read(path)
    if not is_physio and _kind(path) not in _MAIN_KINDS:
        return recording
    if not is_physio and (table := _sidecar(path, "channels.tsv")):
        recording = _with_channels(recording, load_sheet(table, ("name", "type")))
    physio = tuple(map(_physio_stream, _physio_files(path)))
    recording = replace(recording, streams=recording.streams + physio)
    if table := _sidecar(path, "events.tsv"):
        recording = _with_events(recording, load_sheet(table, ("onset",)), path)
    return replace(recording, format=f"BIDS ({recording.format or 'physio'})")


def is_sidecar(path: Path) -> bool:
    """Whether a file is read as part of another's recording."""
    if _kind(path) != "physio":
        return _kind(path) in _SIDECAR_KINDS
    beside = (file for file in related_files(path) if _entities(file) == _entities(path))
    has_main = any(_kind(file) in _MAIN_KINDS and format_of(file) for file in beside)
    return has_main or [path] != _physio_files(path)[:1]


def related_files(path: Path) -> list[Path]:
    """The files that apply to a recording by BIDS's rule of inheritance, nearest first."""
    folders = path.absolute().parents[:4]
    depth = next((n for n, f in enumerate(folders) if (f / "dataset_description.json").exists()), 0)
    own = _entities(path)
    related = []
    for folder in (path.parent, *folders[1 : depth + 1]):
        files = [file for file in sorted(folder.iterdir()) if file.is_file()]
        applying = [f for f in files if _entities(f) <= own and not f.name.startswith(".")]
        related += sorted(applying, key=lambda file: -len(_entities(file)))
    return related


def _kind(path: Path) -> str:
    return stem_of(path).rpartition("_")[2]


def _entities(path: Path) -> set[str]:
    """Such as `sub-01` and `task-rest`. `recording-` only tells physio files apart."""
    return {part for part in path.name.split("_")[:-1] if not part.startswith("recording-")}


def _sidecar(path: Path, ending: str) -> Path | None:
    recorded = set(re.findall(r"recording-\w+?(?=_)", path.name))
    files = (file for file in related_files(path) if file.name.rpartition("_")[2] == ending)
    return next(
        (f for f in files if set(re.findall(r"recording-\w+?(?=_)", f.name)) <= recorded), None
    )


def _json(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    with blaming(path, "JSON"):
        return dict(json.loads(path.read_text("utf-8-sig")))


def _physio_files(path: Path) -> list[Path]:
    files = (file for file in related_files(path) if file.name.endswith("_physio.tsv.gz"))
    return [file for file in files if _entities(file) == _entities(path)]


def _physio_stream(path: Path) -> Stream:
    from affectscope.engine.readers.delimited_cells import read_cells
    from affectscope.engine.readers.delimited_layout import find_layout

    described = _json(_sidecar(path, "physio.json"))
    if not {"Columns", "SamplingFrequency"} <= described.keys():
        raise InputError(f"{path} has no JSON file that gives its Columns and SamplingFrequency.")
    with blaming(path, "a BIDS physio file"):
        names, columns = described["Columns"], read_cells(path, find_layout(path)).numbers
        channels = [
            identify(
                names[place],
                unit=described.get(names[place], {}).get("Units"),
                declared=_PHYSIO_TYPES.get(names[place], ""),
            )
            for place in columns
        ]
        label = re.search(r"recording-(\w+?)_", path.name)
        return Stream.from_array(
            label[1] if label else "physio",
            check_rate(path, float(described["SamplingFrequency"])),
            channels,
            np.array(list(columns.values())),
            start_s=float(described.get("StartTime", 0)),
        )


def _with_channels(recording: Recording, sheet: Sheet) -> Recording:
    rows = {name: row for row, name in enumerate(sheet.texts("name"))}
    types, units, states = map(sheet.texts, ("type", "units", "status"))
    cutoffs = [
        sheet.values(n) if n in sheet.columns else None for n in ("low_cutoff", "high_cutoff")
    ]

    def described(channel: Channel) -> Channel:
        if (row := rows.get(channel.label)) is None:
            return channel
        # The samples are in the data file's unit, which the table may spell differently.
        unit = canonical_unit(units[row]) if channel.unit == UNKNOWN_UNIT else channel.unit
        typed = identify(channel.label, unit=unit, declared=types[row])
        if types[row].upper() == "MISC" and typed.signal == Signal.EEG:
            typed = replace(typed, signal=Signal.OTHER, basis=Basis.DECLARED)
        # Data sets disagree on which of the two columns is the high-pass.
        band = sorted(c[row] for c in cutoffs if c and isinstance(c[row], float))  # type: ignore[type-var]
        if len(band) == 2:
            channel = replace(channel, highpass_hz=band[0] or None, lowpass_hz=band[1])  # type: ignore[arg-type]
        is_bad = channel.bad or states[row].lower() == "bad"
        return replace(channel, signal=typed.signal, basis=typed.basis, unit=unit, bad=is_bad)

    streams = (replace(s, channels=tuple(map(described, s.channels))) for s in recording.streams)
    return replace(recording, streams=tuple(streams))


def _with_events(recording: Recording, sheet: Sheet, path: Path) -> Recording:
    """The table outranks the data file's own markers. An event with a duration is also a trial."""
    sheet = sheet.only([row for row, onset in enumerate(sheet.numbers("onset")) if onset == onset])
    named = zip(sheet.texts("trial_type"), sheet.texts("value"), strict=True)
    labels = [next((name for name in pair if name.lower() not in MISSING), "") for pair in named]
    lengths_s = [0.0 if math.isnan(length) else length for length in sheet.numbers("duration")]
    events = tuple(map(Annotation, sheet.numbers("onset"), lengths_s, labels))
    recording = with_marked_spans(replace(recording, annotations=events or recording.annotations))
    marks = recording.annotations[: len(events)]
    rows = [row for row, mark in enumerate(marks) if mark.duration_s >= 1 and mark.kind == "marker"]
    spans = sheet.only(rows)
    trials = [
        Trial(
            "",
            marks[row].onset_s,
            marks[row].duration_s,
            condition=marks[row].label,
            stimulus=stimulus if stimulus.lower() not in MISSING else "",
        )
        for row, stimulus in zip(rows, spans.texts("stim_file"), strict=True)
    ]
    try:
        require_scale(spans)
        trials = describe_trials(
            trials, spans, skip=("onset", "duration", "trial_type", "stim_file")
        )
    except InputError as error:
        notice = f"The events' ratings were not used. {error}"
        recording = replace(recording, notices=(*recording.notices, notice))
    is_rated = any(trial.valence is not None for trial in trials)
    trials = [
        t if t.label or (is_rated and t.condition != "baseline") else replace(t, label=t.condition)
        for t in trials
    ]
    linked = with_baselines([(path, trial) for trial in trials])
    return replace(recording, trials=tuple(trial for _, trial in linked))
