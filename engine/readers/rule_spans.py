"""Where a rule's trials lie: at markers, or while a channel is past a threshold."""

import re
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.readers.codes import sample_times
from affectscope.engine.readers.limits import check_limit
from affectscope.engine.readers.trial_rule import TrialRule
from affectscope.engine.recording import Annotation, AnnotationKind, Recording

_MAX_TRIALS = 50_000


@dataclass(frozen=True)
class Span:
    """`key` is the part of the marker that `*` stood for. Without an end, `duration_s` is 0."""

    onset_s: float
    duration_s: float
    marker: str = ""
    key: str = ""


def match_marker(pattern: str, text: str) -> str | None:
    """None, or what the first `*` stands for (without one, the whole text).

    Case and spaces do not count: BrainVision writes `S  1`.
    """
    head, *middle = pattern.casefold().replace(" ", "").split("*")
    rest = re.sub(r"\s", "", text.casefold())
    if not middle:
        return rest if rest == head else None
    tail = middle.pop()
    if not (rest.startswith(head) and rest[len(head) :].endswith(tail)):
        return None
    rest = rest[len(head) : len(rest) - len(tail)]
    key = rest.partition(middle[0])[0] if middle and middle[0] else rest
    for piece in filter(None, middle):
        _, found, rest = rest.partition(piece)
        if not found:
            return None
    return key


def markers_like(recording: Recording, *patterns: str) -> list[tuple[Annotation, str]]:
    """The markers that match any pattern, in time order, each with its key."""
    markers = [mark for mark in recording.annotations if mark.kind == AnnotationKind.MARKER]
    keys = {
        text: next((k for p in patterns if (k := match_marker(p, text)) is not None), None)
        for text in {mark.label for mark in markers}
    }
    found = [(mark, key) for mark in markers if (key := keys[mark.label]) is not None]
    return sorted(found, key=lambda pair: pair[0].onset_s)


def find_spans(recording: Recording, rule: TrialRule) -> list[Span]:
    if rule.channel:
        starts = _crossings(recording, rule)
    else:
        found = markers_like(recording, *rule.start)
        starts = [Span(mark.onset_s, mark.duration_s, mark.label, key) for mark, key in found]
    assert recording.path is not None
    check_limit(recording.path, "trials under this rule", len(starts), _MAX_TRIALS)
    stops_s = [mark.onset_s for mark, _ in markers_like(recording, rule.stop)] if rule.stop else []
    spans = []
    for number, start in enumerate(starts):
        duration_s = rule.duration_s or start.duration_s - rule.offset_s
        if rule.stop:
            next_s = starts[number + 1].onset_s if number + 1 < len(starts) else np.inf
            own_s = [s for s in stops_s[bisect_right(stops_s, start.onset_s) :][:1] if s <= next_s]
            duration_s = own_s[0] - start.onset_s - rule.offset_s if own_s else 0.0
        elif not rule.duration_s and not start.duration_s:
            duration_s = 0.0
        spans.append(
            Span(start.onset_s + rule.offset_s, max(duration_s, 0), start.marker, start.key)
        )
    return spans


def _crossings(recording: Recording, rule: TrialRule) -> list[Span]:
    """A screen flickers, so breaks and pulses shorter than `debounce_s` do not count."""
    named = [ref for ref, _ in recording.channels() if rule.channel in (ref.label, "/".join(ref))]
    if len(named) != 1:
        choices = ", ".join("/".join(ref) for ref, _ in recording.channels())[:400]
        raise InputError(f"{recording.path}: {rule.channel!r} is not one channel of {choices}.")
    stream = recording.stream(named[0].stream)
    values = stream.read(rows=[stream.row_of(named[0].label)])[0]
    if not np.isfinite(values).any():
        return []
    threshold = rule.threshold
    if threshold is None:
        threshold = float(np.mean(np.nanpercentile(values[np.isfinite(values)], (0.1, 99.9))))
    past = values < threshold if rule.below else values > threshold
    edges = np.flatnonzero(np.diff(past, prepend=False, append=False))
    if not len(edges):
        return []
    onsets_s = np.array(sample_times(stream, edges[::2]))
    stops_s = np.array(sample_times(stream, edges[1::2] - 1)) + 1 / stream.rate_hz
    apart = onsets_s[1:] - stops_s[:-1] >= rule.debounce_s
    runs = zip(
        onsets_s[np.r_[True, apart]].tolist(), stops_s[np.r_[apart, True]].tolist(), strict=True
    )
    # A run that is already under way at the first sample has no known start.
    begins_s = stream.segments[0].start_s
    return [
        Span(onset_s, stop_s - onset_s)
        for onset_s, stop_s in runs
        if stop_s - onset_s >= rule.debounce_s - 1e-9 and onset_s > begins_s
    ]
