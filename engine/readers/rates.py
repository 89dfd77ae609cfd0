"""Sampling rates that a file lacks, or has wrong."""

import math
from dataclasses import replace

from affectscope.engine.errors import InputError
from affectscope.engine.recording import Baseline, Recording, Stream

_MISSING = "rate_missing"


def without_rate(recording: Recording, reason: str = "") -> Recording:
    """Mark a recording whose times are, so far, only sample numbers."""
    return replace(recording, metadata={**recording.metadata, _MISSING: reason})


def missing_rate_message(recording: Recording) -> str:
    reason = recording.metadata[_MISSING]
    return (
        f"{recording.path} does not say its sampling rate{f': {reason}' if reason else ''}. "
        "Give it with --rate HZ."
    )


def lacks_rate(recording: Recording) -> bool:
    return _MISSING in recording.metadata


def can_take_rate(recording: Recording) -> bool:
    return lacks_rate(recording) or len({s.rate_hz for s in recording.regular_streams}) == 1


def with_rate(recording: Recording, rate_hz: float) -> Recording:
    """Stretch the time axis to the user's rate. Events stay on their samples."""
    rates_hz = {stream.rate_hz for stream in recording.regular_streams}
    if lacks_rate(recording):
        metadata = {key: value for key, value in recording.metadata.items() if key != _MISSING}
        return _stretched(replace(recording, metadata=metadata), max(rates_hz), rate_hz)
    if not rates_hz or any(math.isclose(rate_hz, own) for own in rates_hz):
        return recording
    if len(rates_hz) > 1:
        listed = ", ".join(f"{own:g}" for own in sorted(rates_hz))
        raise InputError(f"{recording.path} has several rates ({listed} Hz); one cannot be set.")
    declared_hz = rates_hz.pop()
    notice = f"Read at {rate_hz:g} Hz as asked, though the file gives {declared_hz:g} Hz."
    recording = replace(recording, notices=(*recording.notices, notice))
    runs = [run for stream in recording.regular_streams for run in stream.segments]
    measured_hz = max(runs, key=lambda run: run.count).rate_hz if runs else declared_hz
    if measured_hz == declared_hz or not math.isclose(measured_hz, rate_hz, rel_tol=0.02):
        return _stretched(recording, declared_hz, rate_hz)
    # The timestamps agree with the user, so only the nominal rate was wrong.
    streams = [replace(s, rate_hz=rate_hz) if s.is_regular else s for s in recording.streams]
    return replace(recording, streams=tuple(streams))


def _stretched(recording: Recording, old_hz: float, new_hz: float) -> Recording:
    def later(time_s: float) -> float:
        return time_s * old_hz / new_hz

    def stream(old: Stream) -> Stream:
        if old.irregular_times_s is not None:
            return replace(old, irregular_times_s=old.irregular_times_s * old_hz / new_hz)
        segments = tuple(
            replace(run, start_s=later(run.start_s), rate_hz=run.rate_hz / old_hz * new_hz)
            for run in old.segments
        )
        return replace(old, rate_hz=old.rate_hz / old_hz * new_hz, segments=segments)

    def baseline(old: Baseline | None) -> Baseline | None:
        return old and replace(old, onset_s=later(old.onset_s), duration_s=later(old.duration_s))

    return replace(
        recording,
        streams=tuple(map(stream, recording.streams)),
        annotations=tuple(
            replace(mark, onset_s=later(mark.onset_s), duration_s=later(mark.duration_s))
            for mark in recording.annotations
        ),
        trials=tuple(
            replace(
                trial,
                onset_s=later(trial.onset_s),
                duration_s=later(trial.duration_s),
                baseline=baseline(trial.baseline),
            )
            for trial in recording.trials
        ),
        estimates=tuple(replace(e, time_s=later(e.time_s)) for e in recording.estimates),
        corrections=tuple(replace(c, time_s=later(c.time_s)) for c in recording.corrections),
    )
