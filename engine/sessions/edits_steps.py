"""What a user can do in Review, each checked and put into words for the log."""

from dataclasses import replace
from typing import NamedTuple

from affectscope.engine.errors import InputError
from affectscope.engine.recording import Annotation, AnnotationKind, ChannelRef, Recording, Trial
from affectscope.engine.sessions.edits_changes import (
    AnnotationChange,
    Change,
    ChannelChange,
    EventChange,
    TrialChange,
)

RATINGS = ("valence", "arousal", "dominance", "liking")
_TRIAL_FIELDS = ("onset_s", "duration_s", "label", *RATINGS, "stimulus", "condition", "exclusion")
_ROUNDING_S = 1e-6


class Step(NamedTuple):
    summary: str
    change: Change


def event_name(kind: str) -> str:
    return "response" if kind == "scr" else kind


def change_annotation(
    recording: Recording, before: Annotation | None, after: Annotation | None
) -> Step:
    """Add an annotation, change one, or with `after` None delete one."""
    if after is not None:
        _check_span(recording, after, before)
        if after.kind is not AnnotationKind.BAD and not after.label.strip():
            raise InputError("Give the annotation a label.")
        if after.kind is AnnotationKind.BAD and not after.duration_s:
            raise InputError("A bad span needs a duration: a point leaves no sample out.")
    described = " to ".join(_describe_annotation(mark) for mark in (before, after) if mark)
    return Step(f"{_verb(before, after)} {described}", AnnotationChange(before, after))


def change_trial(recording: Recording, before: Trial | None, after: Trial | None) -> Step:
    """Add a trial, correct one, or with `after` None delete one."""
    if after is not None:
        _check_trial(recording, after, before)
    if before is None and after is not None and not after.is_baseline:
        baselines = {trial.baseline for trial in recording.trials if not trial.is_baseline}
        if len(baselines) == 1:
            after = replace(after, baseline=baselines.pop())
    subject = before or after
    summary = f"{_verb(before, after)} the trial {_when(subject) if subject else ''}"
    if before is not None and after is not None:
        values = ((key, getattr(before, key), getattr(after, key)) for key in _TRIAL_FIELDS)
        summary += ": " + ", ".join(
            f"{key.removesuffix('_s')} {_shown(old)} → {_shown(new)}"
            for key, old, new in values
            if _shown(old) != _shown(new)
        )
    return Step(summary.removesuffix(": "), TrialChange(before, after))


def mark_channel(channel: ChannelRef, *, bad: bool) -> Step:
    return Step(f"Mark {channel.label} {'bad' if bad else 'good'}", ChannelChange(channel, bad))


def change_event(channel: ChannelRef, kind: str, from_s: float | None, to_s: float | None) -> Step:
    """Move a detected event; with `from_s` None add one, and with `to_s` None delete one."""
    times = " to ".join(f"{time_s:.3f}" for time_s in (from_s, to_s) if time_s is not None)
    verb = "Add a" if from_s is None else "Delete the" if to_s is None else "Move the"
    summary = f"{verb} {event_name(kind)} on {channel.label} at {times} s"
    return Step(summary, EventChange(channel, kind, from_s, to_s))


def _check_trial(recording: Recording, trial: Trial, before: Trial | None) -> None:
    _check_span(recording, trial, before)
    if trial.duration_s <= 0:
        raise InputError("A trial needs a duration.")
    low, high = trial.scale
    if not low < high:
        raise InputError(f"A rating scale runs upwards, which {low:g} to {high:g} does not.")
    for name in RATINGS:
        rating = getattr(trial, name)
        if rating is not None and (rating < low or rating > high):
            raise InputError(
                f"{name.capitalize()} {rating:g} is not on the scale from {low:g} to {high:g}."
            )


def _check_span(
    recording: Recording, mark: Annotation | Trial, before: Annotation | Trial | None
) -> None:
    """A mark that the source put just outside the signals may stay where it is."""
    if before is not None and (mark.onset_s, mark.stop_s) == (before.onset_s, before.stop_s):
        return
    if not 0 <= mark.onset_s <= mark.stop_s <= recording.duration_s + _ROUNDING_S:
        raise InputError(
            f"{mark.onset_s:g} to {mark.stop_s:g} s is not within the recording, "
            f"which lasts {recording.duration_s:g} s."
        )


def _verb(before: object, after: object) -> str:
    return "Add" if before is None else "Delete" if after is None else "Change"


def _when(mark: Annotation | Trial) -> str:
    if mark.duration_s:
        return f"from {mark.onset_s:.3f} to {mark.stop_s:.3f} s"
    return f"at {mark.onset_s:.3f} s"


def _describe_annotation(mark: Annotation) -> str:
    name = "bad span" if mark.kind is AnnotationKind.BAD else str(mark.kind)
    label = f" “{mark.label}”" if mark.label else ""
    channels = ", ".join(channel.label for channel in mark.channels)
    return f"{name}{label} {_when(mark)}" + (f" on {channels}" if channels else "")


def _shown(value: object) -> str:
    if value is None or value == "":
        return "none"
    return f"{value:.10g}" if isinstance(value, int | float) else f"“{value}”"
