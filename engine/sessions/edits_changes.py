"""The changes that Review can make to a recording. None of them touches a sample."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Literal

from affectscope.engine.recording import (
    Annotation,
    Baseline,
    ChannelRef,
    EventCorrection,
    Recording,
    Trial,
)

# The same mark, read again by a later version with another clock fit, may have moved this much.
_SAME_TIME_S = 0.005


@dataclass(frozen=True)
class AnnotationChange:
    """Without `before` it adds, and without `after` it deletes."""

    before: Annotation | None
    after: Annotation | None
    target: Literal["annotation"] = "annotation"


@dataclass(frozen=True)
class TrialChange:
    """Without `before` it adds, and without `after` it deletes.

    Only the fields in which the two differ are set, so the others still follow the source.
    """

    before: Trial | None
    after: Trial | None
    target: Literal["trial"] = "trial"


@dataclass(frozen=True)
class ChannelChange:
    channel: ChannelRef
    bad: bool
    target: Literal["channel"] = "channel"


@dataclass(frozen=True)
class EventChange:
    """Moves a beat, breath or other event. Without `from_s` it adds; without `to_s` it deletes."""

    channel: ChannelRef
    kind: str
    from_s: float | None
    to_s: float | None
    target: Literal["event"] = "event"


Change = AnnotationChange | TrialChange | ChannelChange | EventChange


def apply_changes(recording: Recording, changes: Iterable[Change]) -> Recording:
    """A change whose trial, annotation or channel is gone is left out, with a notice."""
    draft = _Draft(recording)
    missed = sum(not draft.apply(change) for change in changes)
    edited = draft.finished()
    if not missed:
        return edited
    notice = (
        f"Left out {missed} of Review's edits: the trial, annotation or channel that they "
        "concern is not in the recording as it is read now."
    )
    return replace(edited, notices=(*edited.notices, notice))


class _Draft:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._annotations = list(recording.annotations)
        self._trials = list(recording.trials)
        self._corrections = dict.fromkeys(recording.corrections)
        self._added = {_slot(fix): fix for fix in recording.corrections if fix.added}
        self._bad = {ref: channel.bad for ref, channel in recording.channels()}

    def apply(self, change: Change) -> bool:
        match change:
            case AnnotationChange():
                return self._annotate(change)
            case TrialChange():
                return self._change_trial(change)
            case _ if change.channel not in self._bad:
                return False
            case ChannelChange():
                self._bad[change.channel] = change.bad
            case EventChange():
                self._correct(change)
        return True

    def finished(self) -> Recording:
        streams = []
        for stream in self._recording.streams:
            channels = tuple(
                replace(channel, bad=not channel.bad)
                if self._bad.get(ChannelRef(stream.name, channel.label), channel.bad) != channel.bad
                else channel
                for channel in stream.channels
            )
            same = channels == stream.channels
            streams.append(stream if same else replace(stream, channels=channels))
        return replace(
            self._recording,
            streams=tuple(streams),
            annotations=tuple(sorted(self._annotations, key=lambda mark: mark.onset_s)),
            trials=tuple(self._trials),
            corrections=tuple(self._corrections),
        )

    def _annotate(self, change: AnnotationChange) -> bool:
        before, after = change.before, change.after
        if after and after.channels and self._bad.keys().isdisjoint(after.channels):
            return False
        if before is not None:
            alike = [
                mark
                for mark in self._annotations
                if _distance_s(mark, before) <= _SAME_TIME_S
                and replace(mark, onset_s=before.onset_s, duration_s=before.duration_s) == before
            ]
            if not alike:
                return False
            self._annotations.remove(min(alike, key=lambda mark: _distance_s(mark, before)))
        if after is not None:
            self._annotations.append(after)
        return True

    def _change_trial(self, change: TrialChange) -> bool:
        before, after, trials = change.before, change.after, self._trials
        if before is None:
            if after is not None:
                person = trials[0].participant if trials else self._recording.participant
                trials.append(replace(after, participant=person or after.participant))
            return True
        alike = [i for i, trial in enumerate(trials) if _distance_s(trial, before) <= _SAME_TIME_S]
        if not alike:
            return False
        index = next((i for i in alike if trials[i].label == before.label), alike[0])
        old = trials[index]
        if after is None:
            del trials[index]
        else:
            values = {field.name: getattr(after, field.name) for field in fields(Trial)}
            changed = {key: new for key, new in values.items() if new != getattr(before, key)}
            after = trials[index] = replace(old, **changed)
        if old.is_baseline:
            self._move_baseline(old, after)
        return True

    def _move_baseline(self, old: Trial, new: Trial | None) -> None:
        """Trials that were measured against a baseline follow it, or lose it when it goes."""
        usable = new is not None and new.is_baseline and not new.exclusion
        for index, trial in enumerate(self._trials):
            held = trial.baseline
            here = held is not None and held.path in (None, self._recording.path)
            if held is not None and here and _distance_s(held, old) <= _SAME_TIME_S:
                moved = Baseline(new.onset_s, new.duration_s, held.path) if new and usable else None
                self._trials[index] = replace(trial, baseline=moved)

    def _correct(self, change: EventChange) -> None:
        """Deleting an event that the user added takes the addition back, and nothing else."""
        if change.from_s is not None:
            removal = EventCorrection(change.channel, change.kind, change.from_s, added=False)
            near = (_slot(removal, offset) for offset in (0, -1, 1))
            if slot := next((slot for slot in near if slot in self._added), None):
                del self._corrections[self._added.pop(slot)]
            else:
                self._append(removal)
        if change.to_s is not None:
            addition = EventCorrection(change.channel, change.kind, change.to_s, added=True)
            self._corrections.pop(self._added.get(_slot(addition), addition), None)
            self._added[_slot(addition)] = addition
            self._append(addition)

    def _append(self, correction: EventCorrection) -> None:
        """Corrections apply in order, so a repeat goes to the end."""
        self._corrections.pop(correction, None)
        self._corrections[correction] = None


def _slot(correction: EventCorrection, offset: int = 0) -> tuple[ChannelRef, str, int]:
    return correction.channel, correction.kind, round(correction.time_s / _SAME_TIME_S) + offset


def _distance_s(one: Annotation | Trial | Baseline, other: Annotation | Trial) -> float:
    return max(abs(one.onset_s - other.onset_s), abs(one.duration_s - other.duration_s))
