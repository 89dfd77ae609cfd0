"""A span of a recording as a recording of its own, which starts at 0 s."""

import math
from dataclasses import replace
from datetime import timedelta
from typing import TypeVar

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.gather import Gathered, Stretch
from affectscope.engine.exporters.grid import renumbered
from affectscope.engine.exporters.options import Job
from affectscope.engine.recording import Annotation, ArraySource, Recording, Stream, Trial

Span = TypeVar("Span", Annotation, Trial)

# Sums of seconds that should meet may miss each other by a rounding error.
_TOUCH_S = 1e-6


def checked_span(
    recording: Recording, start_s: float | None, stop_s: float | None
) -> tuple[float, float]:
    start_s, stop_s = start_s or 0.0, math.inf if stop_s is None else stop_s
    where = f"{recording.path}: " if recording.path else ""
    if not 0 <= start_s < stop_s:
        raise InputError(
            f"{where}The span from {start_s:g} s to {stop_s:g} s must start at 0 s or later, "
            "and before it stops."
        )
    if start_s and start_s >= recording.duration_s:
        raise InputError(
            f"{where}The span starts at {start_s:g} s, but the recording ends at "
            f"{recording.duration_s:g} s."
        )
    return start_s, stop_s


def crop(recording: Recording, start_s: float, stop_s: float, job: Job) -> Recording:
    """Estimates lose their sample ranges, which count the samples of the whole recording."""
    started_at = recording.started_at
    trials = [_cut_trial(trial, start_s, stop_s, job) for trial in recording.trials]
    annotations = [_cut(mark, start_s, stop_s) for mark in recording.annotations]
    return replace(
        recording,
        streams=tuple(_cut_stream(stream, start_s, stop_s) for stream in recording.streams),
        trials=tuple(trial for trial in trials if trial),
        annotations=tuple(mark for mark in annotations if mark),
        estimates=tuple(
            replace(estimate, time_s=estimate.time_s - start_s, excerpts={}, state={})
            for estimate in recording.estimates
            if start_s < estimate.time_s <= stop_s
        ),
        corrections=tuple(
            replace(correction, time_s=correction.time_s - start_s)
            for correction in recording.corrections
            if start_s <= correction.time_s < stop_s
        ),
        started_at=started_at and started_at + timedelta(seconds=start_s),
    )


def _cut_stream(stream: Stream, start_s: float, stop_s: float) -> Stream:
    if (times := stream.irregular_times_s) is not None:
        kept = np.flatnonzero((times >= start_s) & (times < stop_s))
        source = ArraySource(stream.read()[:, kept])
        return replace(stream, source=source, irregular_times_s=times[kept] - start_s)
    pieces = stream.pieces(start_s, stop_s)
    moved = [replace(piece, start_s=max(0.0, piece.start_s - start_s)) for piece in pieces]
    kept_samples = Gathered(stream.source, [Stretch.copy(p.first, p.count) for p in pieces])
    return replace(stream, segments=renumbered(moved), source=kept_samples)


def _cut(span: Span, start_s: float, stop_s: float) -> Span | None:
    begins_inside = start_s - _TOUCH_S <= span.onset_s < stop_s - _TOUCH_S
    if not (begins_inside or span.onset_s < start_s < span.stop_s - _TOUCH_S):
        return None
    if begins_inside and span.stop_s <= stop_s + _TOUCH_S:
        return replace(span, onset_s=max(0.0, span.onset_s - start_s))
    onset_s = max(span.onset_s, start_s)
    return replace(span, onset_s=onset_s - start_s, duration_s=min(span.stop_s, stop_s) - onset_s)


def _cut_trial(trial: Trial, start_s: float, stop_s: float, job: Job) -> Trial | None:
    cut = _cut(trial, start_s, stop_s)
    if cut is None:
        return None
    if cut.duration_s != trial.duration_s:
        job.changes.append(
            f"The trial at {trial.onset_s:g} s was cut from {trial.duration_s:g} s to "
            f"{cut.duration_s:g} s; its ratings are those of the whole trial."
        )
    baseline = trial.baseline
    if baseline is None or baseline.path is not None:
        return cut
    if start_s - _TOUCH_S <= baseline.onset_s and baseline.stop_s <= stop_s + _TOUCH_S:
        return replace(cut, baseline=replace(baseline, onset_s=baseline.onset_s - start_s))
    job.changes.append("A trial whose baseline lies outside the exported span has no baseline.")
    return replace(cut, baseline=None)
