"""Tables of signals: plain CSV, and the text files of OpenBCI, Muse, Shimmer and BioSPPy."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from affectscope.engine.errors import InputError
from affectscope.engine.readers import delimited_time
from affectscope.engine.readers.codes import MAX_CODES, channel_markers, sample_times
from affectscope.engine.readers.delimited_cells import Cells, read_cells
from affectscope.engine.readers.delimited_layout import Column, Layout, find_layout
from affectscope.engine.readers.delimited_time import Times
from affectscope.engine.readers.e4 import read_e4
from affectscope.engine.readers.formats import E4_SIGNAL_FILES
from affectscope.engine.readers.limits import check_rate
from affectscope.engine.readers.naming import stream_name, with_marked_spans
from affectscope.engine.readers.rates import without_rate
from affectscope.engine.recording import (
    Annotation,
    ArraySource,
    Basis,
    Channel,
    FloatArray,
    Recording,
    Segment,
    Signal,
    Stream,
)
from affectscope.engine.recording.identify import identify, settle_montage

_MUSE_ELECTRODES = {"TP9", "AF7", "AF8", "TP10"}
_COUNTER = re.compile(r"sample[ _]?index|nseq|counter", re.IGNORECASE)
_HOUSEKEEPING = re.compile(
    r"not used|other|(digital|analog) channel.*|samples?|nseq", re.IGNORECASE
)
_STRAY_BLANK_ROWS = 20


def read_delimited(path: Path) -> Recording:
    layout = find_layout(path)
    if path.name in E4_SIGNAL_FILES and re.match(r"\d{10}\.", layout.columns[0].head[0]):
        return read_e4(path)
    cells = read_cells(path, layout)
    notices, clocks = list(cells.notices), delimited_time.time_columns(layout)
    cells = _without_blank_rows(cells, bool(clocks), notices)
    times = next(filter(None, (_times(layout, cells, place) for place in clocks)), None)
    numbers = _signal_columns(layout, cells, clocks)
    stamps = [n for n in numbers if _says_simulated(layout.columns[n], numbers[n])]
    numbers = {place: values for place, values in numbers.items() if place not in stamps}
    if not numbers:
        raise InputError(f"{path} is not a table of signals: it has no column of samples.")
    device = _device(layout)
    rate_hz = delimited_time.declared_rate_hz(layout)
    channels = settle_montage([_channel(layout.columns[place], device) for place in numbers])
    whole = _stream(path, channels, cells.stacked(list(numbers)), times, rate_hz)
    annotations = [
        mark
        for row in whole.rows_of(Signal.MARKER)
        for mark in channel_markers(whole, row, notices)
    ]
    for place in sorted(cells.texts.keys() - set(clocks)):
        if (marks := _text_markers(whole, cells.texts[place])) is None:
            notices.append(f"{layout.columns[place].label!r} holds text, and was left out.")
        annotations += marks or []
    recording = Recording(
        _at_native_rates(whole),
        annotations=tuple(sorted(annotations, key=lambda mark: mark.onset_s)),
        simulated=bool(stamps),
        format=f"{device} table" if device else "Table",
        started_at=times.started_at if times else None,
        notices=(*notices, *([times.notice] if times and times.notice else [])),
    )
    if not (times or rate_hz):
        recording = without_rate(recording, _why_untimed(layout, cells, clocks))
    return with_marked_spans(recording)


def _why_untimed(layout: Layout, cells: Cells, clocks: list[int]) -> str:
    if not clocks:
        return ""
    label = layout.columns[clocks[0]].label
    values = cells.numbers.get(clocks[0], np.empty(0))
    if len(values) > 1 and np.isfinite(values).all() and np.ptp(values):
        return f"{label!r} has no unit, as time_s and time_ms have, and may count samples"
    return f"too few rows of {label!r} hold times that differ"


def _times(layout: Layout, cells: Cells, place: int) -> Times | None:
    if place in cells.numbers:
        return delimited_time.numeric_times(layout.columns[place], cells.numbers[place])
    return delimited_time.clock_times(cells.texts[place])


def _without_blank_rows(cells: Cells, timed: bool, notices: list[str]) -> Cells:
    """With no times to go by, a few blank rows are spacing, and many are missing samples."""
    if not cells.blank.any():
        return cells
    kept = ~cells.blank
    if kept.any() and not timed:
        first, last = np.flatnonzero(kept)[[0, -1]]
        if (inner := np.count_nonzero(cells.blank[first:last])) > _STRAY_BLANK_ROWS:
            kept[first:last] = True
            notices.append(f"{inner} rows are empty, and count as missing samples.")
        elif inner:
            notices.append(f"{inner} empty rows were skipped.")
    return Cells(
        cells.places,
        cells.values.compress(kept, axis=1),
        {place: texts.filter(kept) for place, texts in cells.texts.items()},
        cells.blank[kept],
    )


def _signal_columns(layout: Layout, cells: Cells, clocks: list[int]) -> dict[int, FloatArray]:
    """Not times, the row numbers that pandas and R add, or what a last separator leaves."""

    def is_filler(place: int, values: FloatArray) -> bool:
        unnamed = bool(layout.header) and layout.columns[place].label in ("", "Unnamed: 0")
        return unnamed and bool(np.all(np.diff(values) == 1) or np.isnan(values).all())

    return {
        place: values
        for place, values in cells.numbers.items()
        if len(values) and place not in clocks and not is_filler(place, values)
    }


def _says_simulated(column: Column, values: FloatArray) -> bool:
    """Our CSV export's column of ones, which still speaks when its JSON file is lost."""
    return column.label.casefold() == "simulated" and bool(np.any(values == 1))


def _device(layout: Layout) -> str:
    labels = {column.label for column in layout.columns}
    if "OpenBCI" in layout.preamble:
        return "OpenBCI"
    if {*_MUSE_ELECTRODES, "timestamps"} <= labels:
        return "Muse"
    return "Shimmer" if any(label.endswith("_CAL") for label in labels) else ""


def _channel(column: Column, device: str) -> Channel:
    """OpenBCI's EXG inputs take EEG, EMG or ECG alike, so their type stays open."""
    channel = identify(column.label, unit=column.unit)
    if _HOUSEKEEPING.fullmatch(column.label):
        return replace(channel, basis=Basis.LABEL)
    if device == "OpenBCI" and column.label.startswith(("EXG", "Accel")):
        return replace(channel, unit="µV" if column.label.startswith("EXG") else "g")
    if device == "Muse" and column.label in (*_MUSE_ELECTRODES, "Right AUX"):
        return replace(channel, unit="µV")
    return channel


def _stream(
    path: Path,
    channels: tuple[Channel, ...],
    samples: FloatArray,
    times: Times | None,
    rate_hz: float | None,
) -> Stream:
    if times is None:
        return Stream.from_array(stream_name(), check_rate(path, rate_hz or 1.0), channels, samples)
    counters = (samples[row] for row, c in enumerate(channels) if _COUNTER.fullmatch(c.label))
    rate_hz, segments = delimited_time.timed_segments(
        path, times.seconds, rate_hz, next(counters, None)
    )
    return Stream(stream_name(), rate_hz, channels, segments, ArraySource(samples))


def _text_markers(stream: Stream, texts: Any) -> list[Annotation] | None:
    """A word in one row is a point, and the same word down several rows a span.

    None for text that is no marker, as it changes in nearly every row or in none.
    """
    if texts.null_count == len(texts):
        return []
    import pyarrow.compute as pc

    runs = pc.run_end_encode(texts.combine_chunks())
    if not 1 < len(runs.values) <= min(MAX_CODES, max(100, 0.9 * len(texts))):
        return None
    stops: NDArray[np.intp] = np.array(runs.run_ends.to_pylist())
    firsts = np.r_[0, stops[:-1]]
    spans_s = zip(sample_times(stream, firsts), sample_times(stream, stops - 1), strict=True)
    return [
        Annotation(start_s, last_s - start_s + (last_s > start_s) / stream.rate_hz, text.strip())
        for (start_s, last_s), text in zip(spans_s, runs.values.to_pylist(), strict=True)
        if text and text.strip().lower() not in ("", "nan", "na", "n/a", "0")
    ]


def _at_native_rates(whole: Stream) -> tuple[Stream, ...]:
    """A column that is filled in every n-th row was sampled that much more slowly."""
    samples = whole.read()
    groups: dict[tuple[int, int], list[int]] = {}
    for row, values in enumerate(samples):
        gappy = whole.channels[row].signal != Signal.MARKER and np.isnan(values[:2]).any()
        filled = np.flatnonzero(~np.isnan(values)) if gappy else np.empty(0, int)
        stride = int(np.gcd.reduce(np.diff(filled))) if len(filled) > 2 else 1
        groups.setdefault((stride, int(filled[0]) % stride if stride > 1 else 0), []).append(row)
    if list(groups) == [(1, 0)]:
        return (whole,)
    return tuple(
        Stream(
            stream_name() if stride == 1 else f"{stream_name()}-every-{stride}",
            whole.rate_hz / stride,
            tuple(whole.channels[row] for row in rows),
            tuple(filter(None, (_thinned(run, stride, phase) for run in whole.segments))),
            ArraySource(samples[rows, phase::stride]),
        )
        for (stride, phase), rows in groups.items()
    )


def _thinned(run: Segment, stride: int, phase: int) -> Segment | None:
    first, stop = (-((phase - edge) // stride) for edge in (run.first, run.first + run.count))
    start_s = run.start_s + (first * stride + phase - run.first) / run.rate_hz
    return Segment(first, stop - first, start_s, run.rate_hz / stride) if stop > first else None
