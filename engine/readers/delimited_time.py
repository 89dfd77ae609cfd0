"""A table's column of times, and the rate and gaps that it shows."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from affectscope.engine.acquisition.clocks import find_segments
from affectscope.engine.errors import InputError
from affectscope.engine.readers.delimited_layout import CLOCK_TIME, Column, Layout
from affectscope.engine.readers.limits import MAX_DURATION_S, check_limit, check_rate
from affectscope.engine.recording import FloatArray, Segment

_TIME_WORDS = {"time", "times", "timestamp", "timestamps", "timestampsync", "seconds", "t", "sec"}
_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "msecs", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "μs", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
}
_DECLARED_RATE = re.compile(
    r"(?:sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|\bs?rate\b|\bfs\b)[^\d\n]{0,12}"
    r"(\d+(?:[.,]\d+)?)\s*(k?)",
    re.IGNORECASE,
)
# Unix times from 2001 to 2096, in seconds.
_EPOCH_RANGE = (1e9, 4e9)


@dataclass(frozen=True)
class Times:
    """Seconds from the first row."""

    seconds: FloatArray
    started_at: datetime | None = None
    notice: str = ""


def declared_rate_hz(layout: Layout) -> float | None:
    match = _DECLARED_RATE.search(layout.preamble)
    return match and float(match[1].replace(",", ".")) * (1000 if match[2] else 1)


def time_columns(layout: Layout) -> list[int]:
    """The columns that tell the time, numbers before clock times."""
    numeric = [
        place
        for place, column in enumerate(layout.columns)
        if column.is_numeric and _TIME_WORDS.intersection(_words(column.label)) - _initials(column)
    ]
    return numeric + [place for place, column in enumerate(layout.columns) if column.is_clock]


def numeric_times(column: Column, values: FloatArray) -> Times | None:
    """None where the unit cannot be told: a step of 4 may be seconds, milliseconds or samples."""
    values = _interpolated(values)
    if len(values) < 2 or not np.isfinite(values).all() or np.ptp(values) == 0:
        return None
    named = [_SECONDS[w] for w in (column.unit.lower(), *_words(column.label)) if w in _SECONDS]
    by_size = [
        s for s in (1, 1e-3, 1e-6, 1e-9) if _EPOCH_RANGE[0] < values[0] * s < _EPOCH_RANGE[1]
    ]
    elapsed = values - values[0]
    if by_size and by_size[:1] == (named or by_size)[:1]:
        elapsed *= by_size[0]
        return Times(elapsed, datetime.fromtimestamp(values[0] * by_size[0], UTC))
    if named:
        elapsed *= named[0]
        return Times(elapsed)
    if np.ptp(values) / (len(values) - 1) < 0.9 and np.any(values % 1):
        return Times(elapsed, notice=f"{column.label} has no unit, and is taken to be in seconds.")
    return None


def clock_times(texts: Any) -> Times | None:
    """Only the time of day is read, so the order of day and month cannot be mistaken."""
    import pyarrow.compute as pc

    parts = pc.extract_regex(texts, CLOCK_TIME).flatten()
    hours, minutes, seconds = (
        pc.replace_substring(part, ",", ".").cast("float64").to_numpy() for part in parts[:3]
    )
    half = pc.utf8_lower(parts[3]).to_numpy()
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "pm"))
    of_day_s = hours * 3600 + minutes * 60 + seconds
    known = np.isfinite(of_day_s)
    of_day_s[known] = np.unwrap(of_day_s[known], period=86400)
    of_day_s = _interpolated(of_day_s)
    return Times(of_day_s - of_day_s[0]) if known.any() and np.ptp(of_day_s) > 0 else None


def timed_segments(
    path: Path, times_s: FloatArray, rate_hz: float | None, counter: FloatArray | None
) -> tuple[float, tuple[Segment, ...]]:
    """The nominal rate and the runs of samples, the first starting at 0."""
    check_limit(path, "seconds", float(np.ptp(times_s)), MAX_DURATION_S)
    if rate_hz is None:
        # Steps over many rows see through jitter and rounding, and their median through gaps.
        lag = int(np.clip(len(times_s) // 20, 1, 256))
        step_s = float(np.median(times_s[lag:] - times_s[:-lag], overwrite_input=True)) / lag
        if step_s <= 0:
            raise InputError(f"{path}: the times do not increase. Sort its rows by time.")
        runs = find_segments(times_s, check_rate(path, 1 / step_s), counter)
        longest = max(runs, key=lambda run: run.count)
        rate_hz = _round_rate(longest.rate_hz)
    segments = find_segments(times_s, check_rate(path, rate_hz), counter)
    return rate_hz, tuple(
        Segment(run.first, run.count, run.start_s - segments[0].start_s, _settled(run, rate_hz))
        for run in segments
    )


def _round_rate(measured_hz: float) -> float:
    """A clock is rarely off by a thousandth, so 255.97 Hz is a device's 256."""
    roundings = (round(measured_hz, digits) for digits in range(9))
    return next((r for r in roundings if abs(r - measured_hz) <= 1e-3 * measured_hz), measured_hz)


def _settled(run: Segment, nominal_hz: float) -> float:
    """A drift of a small part of a sample over a whole run is the rounding of the printed times."""
    return nominal_hz if abs(run.rate_hz / nominal_hz - 1) * run.count < 0.1 else run.rate_hz


def _interpolated(values: FloatArray) -> FloatArray:
    known = np.isfinite(values)
    if known.all() or known.mean() < 0.9:
        return values
    return np.interp(np.arange(len(values)), np.flatnonzero(known), values[known])


def _words(label: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", f"{label} {re.sub('(?<=[a-z])(?=[A-Z])', ' ', label)}".lower())


def _initials(column: Column) -> set[str]:
    """`t` is time only by itself: T7 is an electrode."""
    return set() if re.fullmatch(r"t(_m?s)?", column.label) else {"t"}
