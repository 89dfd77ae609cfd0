"""The text markers that make trials, whether our own runner sends them or PsychoPy does.

A marker is a word and any number of `name=value` fields: `trial_start stimulus="red car"`.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from typing import Any

from affectscope.engine.recording import BASELINE_LABEL, Annotation, AnnotationKind, Trial

RATING_NAMES = ("valence", "arousal", "dominance", "liking")
NEVER_ENDED = "No marker ended it"

_FIELD = re.compile(r'\b(\w+)=("(?:[^"]|"")*"|\S*)')
_SCALE = re.compile(r"(-?\d+(?:\.\d+)?)\s*(?:\.\.|-)\s*(-?\d+(?:\.\d+)?)")


class Mark(StrEnum):
    BASELINE_START = "baseline_start"
    BASELINE_END = "baseline_end"
    TRIAL_START = "trial_start"
    TRIAL_END = "trial_end"
    RATING = "rating"
    TRIAL_REJECT = "trial_reject"
    TRIAL_SKIP = "trial_skip"
    FIXATION = "fixation"
    PAUSE = "pause"
    RESUME = "resume"


_MARKS = {mark.value: mark for mark in Mark}


def write_marker(mark: Mark, **fields: object) -> str:
    """Empty fields are left out, and text is quoted where it has to be."""

    def spell(text: str) -> str:
        return text if re.fullmatch(r"[\w.-]+", text) else '"' + text.replace('"', '""') + '"'

    given = (f"{name}={spell(str(value))}" for name, value in fields.items() if value != "")
    return " ".join([mark, *given])


def read_marker(annotation: Annotation) -> tuple[Mark | None, dict[str, str]]:
    """The mark and its fields; None for a note, or for a marker that is not one of ours."""
    word, _, rest = annotation.label.strip().partition(" ")
    mark = _MARKS.get(word.lower())
    if mark is None or annotation.kind != AnnotationKind.MARKER:
        return None, {}
    return mark, {name.lower(): _unquote(value) for name, value in _FIELD.findall(rest)}


def trials_from_markers(annotations: Iterable[Annotation], participant: str) -> tuple[Trial, ...]:
    """The trials and baselines that the markers describe. One with no end is excluded."""
    trials: list[Trial] = []
    running = False
    for annotation in sorted(annotations, key=lambda annotation: annotation.onset_s):
        mark, fields = read_marker(annotation)
        if mark in (Mark.TRIAL_START, Mark.BASELINE_START):
            label = BASELINE_LABEL if mark is Mark.BASELINE_START else ""
            begun = Trial(participant, annotation.onset_s, 0.0, label, exclusion=NEVER_ENDED)
            trials.append(_with_fields(begun, fields))
            running = True
        elif trials and mark in (Mark.TRIAL_END, Mark.BASELINE_END, Mark.TRIAL_REJECT):
            trial = trials[-1]
            if running:
                trial = replace(trial, duration_s=annotation.onset_s - trial.onset_s, exclusion="")
                running = False
            if mark is Mark.TRIAL_REJECT:
                trial = replace(trial, exclusion=fields.pop("reason", "") or "Rejected")
            trials[-1] = _with_fields(trial, fields)
        elif trials and mark is Mark.RATING and not trials[-1].is_baseline:
            trials[-1] = _with_fields(trials[-1], fields)
    return tuple(map(_without_impossible_ratings, trials))


def still_running(trials: tuple[Trial, ...], now_s: float) -> tuple[Trial, ...]:
    """For a live view: a last trial whose end has not come yet reaches up to the present."""
    if not trials or (last := trials[-1]).exclusion != NEVER_ENDED:
        return trials
    return (*trials[:-1], replace(last, duration_s=max(now_s - last.onset_s, 0.0), exclusion=""))


def skipped_numbers(annotations: Iterable[Annotation]) -> set[int]:
    """The numbers of the planned trials that the operator skipped."""
    marks = map(read_marker, annotations)
    numbers = (fields.get("number", "") for mark, fields in marks if mark is Mark.TRIAL_SKIP)
    return {int(number) for number in numbers if number.isdecimal()}


def trial_number(trial: Trial) -> int | None:
    """The trial's place in the planned order, from 1, where its marker gave one."""
    number = _number(str(trial.extra.get("number", "")))
    return None if number is None else int(number)


def _with_fields(trial: Trial, fields: Mapping[str, str]) -> Trial:
    changes: dict[str, Any] = {}
    extra = dict(trial.extra)
    for name, text in fields.items():
        if name in RATING_NAMES:
            changes[name] = _number(text)
        elif name in ("stimulus", "condition", "label"):
            changes[name] = text
        elif name == "scale" and (ends := _SCALE.fullmatch(text)):
            changes[name] = (float(ends[1]), float(ends[2]))
        else:
            extra[name] = text if (number := _number(text)) is None else number
    return replace(trial, **changes, extra=extra)


def _without_impossible_ratings(trial: Trial) -> Trial:
    """A rating off its scale, such as -1 for "no answer", must not pass for a low one."""
    low, high = trial.scale
    ratings = {name: getattr(trial, name) for name in RATING_NAMES}
    wrong = {name: v for name, v in ratings.items() if v is not None and not low <= v <= high}
    if not wrong:
        return trial
    kept = {f"{name}_off_scale": value for name, value in wrong.items()}
    missing: dict[str, Any] = dict.fromkeys(wrong)
    return replace(trial, **missing, extra={**trial.extra, **kept})


def _number(text: str) -> float | None:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def _unquote(value: str) -> str:
    return value[1:-1].replace('""', '"') if value[:1] == value[-1:] == '"' else value
