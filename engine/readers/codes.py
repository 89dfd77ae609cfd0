"""Trigger channels, whose changes of value are events."""

import numpy as np
from numpy.typing import NDArray

from affectscope.engine.recording import Annotation, SampleArray, Stream

# A channel that changes more often than this is a signal or a counter, whatever it is called.
MAX_CODES = 200_000
TOO_MANY_CODES = "{!r} changes too often to hold trigger codes, so it gives no markers."


def changes(values: SampleArray, before: float = 0) -> NDArray[np.intp]:
    """Where a value differs from the one before it."""
    later = np.flatnonzero(values[1:] != values[:-1]) + 1
    return np.insert(later, 0, 0) if len(values) and values[0] != before else later


def code_markers(stream: Stream, places: NDArray[np.intp], codes: SampleArray) -> list[Annotation]:
    """A marker, named by its code, wherever the code is not 0."""
    times_s = sample_times(stream, places[codes != 0])
    return [
        Annotation(time_s, label=f"{code:.15g}")
        for time_s, code in zip(times_s, codes[codes != 0].tolist(), strict=True)
    ]


def channel_markers(stream: Stream, row: int, notices: list[str]) -> list[Annotation]:
    values = np.nan_to_num(stream.read(rows=[row])[0])
    places = changes(values)
    if len(places) > min(MAX_CODES, max(100, 0.9 * len(values))):
        notices.append(TOO_MANY_CODES.format(stream.channels[row].label))
        return []
    return code_markers(stream, places, values[places])


def sample_times(stream: Stream, places: NDArray[np.intp]) -> list[float]:
    """The times of samples given by number. Numbers beyond the ends continue the nearest run."""
    if not stream.segments:
        return [place / stream.rate_hz for place in places.tolist()]
    firsts, starts_s, rates_hz = np.array(
        [(run.first, run.start_s, run.rate_hz) for run in stream.segments]
    ).T
    run = np.maximum(np.searchsorted(firsts, places, side="right") - 1, 0)
    times_s: list[float] = (starts_s[run] + (places - firsts[run]) / rates_hz[run]).tolist()
    return times_s
