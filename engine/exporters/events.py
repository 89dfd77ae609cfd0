"""Everything on a recording's time axis as one flat list of events, and back."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from affectscope.engine.recording import (
    Annotation,
    AnnotationKind,
    Baseline,
    ChannelRef,
    Estimate,
    EventCorrection,
    RatingRule,
    Recording,
    Trial,
)

Value = str | float | None

_RATINGS = ("valence", "arousal", "dominance", "liking")
_TRIAL_TEXTS = ("stimulus", "condition", "exclusion")
_TRIAL_FIELDS = {
    *_RATINGS,
    *_TRIAL_TEXTS,
    *("scale_min", "scale_max", "quadrant", "participant"),
    *("baseline_onset_s", "baseline_duration_s", "baseline_file"),
}
# Names that BIDS, MNE or our other events give a meaning to.
_TAKEN = {
    *("onset", "duration", "trial_type", "event_kind", "channel", "value", "sample", "HED"),
    *("stim_file", "stim_type", "response_time", "description", "ch_names", "onset_s"),
    *("model", "reason", "added", "simulated", ""),
}
_EXTRA = "extra_"


class EventKind(StrEnum):
    MARKER = "marker"
    NOTE = "note"
    BAD = "bad"
    TRIAL = "trial"
    ESTIMATE = "estimate"
    CORRECTION = "correction"
    GAP = "gap"
    PADDING = "padding"
    BOUNDARY = "boundary"
    BAD_CHANNEL = "bad_channel"


@dataclass(frozen=True)
class Event:
    """`channels` are names in the file. The label of a gap or padding is its stream's name."""

    onset_s: float
    duration_s: float
    kind: EventKind
    label: str = ""
    channels: tuple[str, ...] = ()
    fields: Mapping[str, Value] = field(default_factory=dict)


def events_of(
    recording: Recording, names: Mapping[ChannelRef, str], rule: RatingRule
) -> list[Event]:
    """`names` gives the channels' names in the file."""
    events = [_trial_event(trial, recording.participant, rule) for trial in recording.trials]
    for mark in recording.annotations:
        channels = tuple(names[ref] for ref in mark.channels if ref in names)
        # On no channel at all, a bad span would be read as lying on every channel.
        if channels or not (mark.channels and mark.kind == AnnotationKind.BAD):
            kind = EventKind(mark.kind)
            events.append(Event(mark.onset_s, mark.duration_s, kind, mark.label, channels))
    events += map(_estimate_event, recording.estimates)
    events += [
        Event(
            c.time_s, 0, EventKind.CORRECTION, c.kind, (names[c.channel],), {"added": c.added + 0}
        )
        for c in recording.corrections
        if c.channel in names
    ]
    return events + list(_boundaries(recording))


def with_events(
    recording: Recording, events: Iterable[Event], refs: Mapping[str, ChannelRef]
) -> Recording:
    """The recording with the events as its trials, annotations, estimates and corrections."""
    trials, annotations, estimates, corrections = [], [], [], []
    for event in sorted(events, key=lambda event: event.onset_s):
        channels = tuple(refs[name] for name in event.channels if name in refs)
        if event.kind in (EventKind.MARKER, EventKind.NOTE, EventKind.BAD):
            span = event.onset_s, event.duration_s
            annotations.append(Annotation(*span, event.label, AnnotationKind(event.kind), channels))
        elif event.kind == EventKind.TRIAL:
            trials.append(_trial(event, recording.participant))
        elif event.kind == EventKind.ESTIMATE:
            estimates.append(_estimate(event))
        elif event.kind == EventKind.CORRECTION:
            added = bool(event.fields.get("added"))
            corrections += [EventCorrection(c, event.label, event.onset_s, added) for c in channels]
    return replace(
        recording,
        trials=tuple(trials),
        annotations=tuple(annotations),
        estimates=tuple(estimates),
        corrections=tuple(corrections),
    )


def _boundaries(recording: Recording) -> Iterator[Event]:
    starts = {
        round(segment.start_s, 6)
        for stream in recording.regular_streams
        for segment in stream.segments
        if not segment.time_known
    }
    return (Event(start_s, 0, EventKind.BOUNDARY) for start_s in sorted(starts))


def _trial_event(trial: Trial, participant: str, rule: RatingRule) -> Event:
    fields: dict[str, Value] = {name: getattr(trial, name) for name in _RATINGS}
    if any(rating is not None for rating in fields.values()):
        fields |= {"scale_min": trial.scale[0], "scale_max": trial.scale[1]}
    quadrant = rule.quadrant(trial.valence, trial.arousal, trial.scale)
    # A label that equals the quadrant field is read back as following from the ratings.
    fields["quadrant"] = "" if quadrant == trial.label else quadrant
    fields |= {name: getattr(trial, name) for name in _TRIAL_TEXTS}
    fields["participant"] = "" if trial.participant == participant else trial.participant
    if baseline := trial.baseline:
        fields["baseline_onset_s"] = baseline.onset_s
        fields["baseline_duration_s"] = baseline.duration_s
        fields["baseline_file"] = str(baseline.path.absolute()) if baseline.path else ""
    for name, value in trial.extra.items():
        taken = name in _TRIAL_FIELDS | _TAKEN or name.startswith((_EXTRA, "p_", "share_"))
        fields[_EXTRA + name if taken else name] = value
    label = rule.label(trial)
    return Event(trial.onset_s, trial.duration_s, EventKind.TRIAL, label, (), _given(fields))


def _trial(event: Event, participant: str) -> Trial:
    fields = event.fields
    numbers = {name: value for name, value in fields.items() if isinstance(value, int | float)}
    baseline = None
    if "baseline_onset_s" in numbers and "baseline_duration_s" in numbers:
        path = Path(str(fields["baseline_file"])) if "baseline_file" in fields else None
        baseline = Baseline(numbers["baseline_onset_s"], numbers["baseline_duration_s"], path)
    valence, arousal, dominance, liking = map(numbers.get, _RATINGS)
    stimulus, condition, exclusion = (str(fields.get(name, "")) for name in _TRIAL_TEXTS)
    return Trial(
        str(fields.get("participant", participant)),
        event.onset_s,
        event.duration_s,
        "" if event.label == fields.get("quadrant") else event.label,
        valence,
        arousal,
        dominance,
        liking,
        (numbers.get("scale_min", 1.0), numbers.get("scale_max", 9.0)),
        stimulus,
        condition,
        baseline,
        exclusion,
        {k.removeprefix(_EXTRA): v for k, v in fields.items() if k not in _TRIAL_FIELDS},
    )


def _estimate_event(estimate: Estimate) -> Event:
    fields: dict[str, Value] = {"model": estimate.model, "reason": estimate.reason}
    for prefix, values in (("p_", estimate.probabilities), ("share_", estimate.shares)):
        fields |= {prefix + name: round(float(value), 6) for name, value in values.items()}
    return Event(estimate.time_s, 0, EventKind.ESTIMATE, estimate.label, (), _given(fields))


def _estimate(event: Event) -> Estimate:
    def numbers(prefix: str) -> dict[str, float]:
        return {
            name.removeprefix(prefix): value
            for name, value in event.fields.items()
            if name.startswith(prefix) and isinstance(value, int | float)
        }

    model, reason = (str(event.fields.get(name, "")) for name in ("model", "reason"))
    return Estimate(event.onset_s, model, numbers("p_"), reason, numbers("share_"))


def _given(fields: Mapping[str, Value]) -> dict[str, Value]:
    return {name: v for name, v in fields.items() if v is not None and v != "" and v == v}
