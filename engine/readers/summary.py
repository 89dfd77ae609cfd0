"""What `info` says about a recording."""

from collections.abc import Iterator
from typing import Any

from affectscope.engine.readers.answers import open_questions
from affectscope.engine.recording import RatingRule, Recording, Stream, Trial
from affectscope.engine.recording.trial import QUADRANTS

_SHOWN = 50


def summarize(recording: Recording, rule: RatingRule) -> dict[str, Any]:
    """JSON values."""
    scales = {trial.scale for trial in recording.trials}
    return {
        "path": str(recording.path),
        "format": recording.format,
        "participant": recording.participant,
        "simulated": recording.simulated,
        "purpose": recording.purpose.value,
        "started_at": recording.started_at and recording.started_at.isoformat(),
        "duration_s": recording.duration_s,
        "streams": [_stream(stream) for stream in recording.streams],
        "rating_rule": rule.describe(scales.pop() if len(scales) == 1 else None),
        "trials": [summarize_trial(trial, rule) for trial in recording.trials],
        "annotations": [
            {
                "onset_s": annotation.onset_s,
                "duration_s": annotation.duration_s,
                "label": annotation.label,
                "kind": annotation.kind.value,
                "channels": [ref.label for ref in annotation.channels],
            }
            for annotation in recording.annotations
        ],
        "estimates": len(recording.estimates),
        "notices": list(recording.notices),
        "questions": open_questions(recording),
    }


def summarize_trial(trial: Trial, rule: RatingRule) -> dict[str, Any]:
    optional = {
        name: getattr(trial, name)
        for name in (
            "valence",
            "arousal",
            "dominance",
            "liking",
            "stimulus",
            "condition",
            "exclusion",
        )
    }
    if baseline := trial.baseline:
        elsewhere = {"file": str(baseline.path)} if baseline.path else {}
        span = {"onset_s": baseline.onset_s, "duration_s": baseline.duration_s}
        optional["baseline"] = span | elsewhere
    optional["extra"] = dict(trial.extra) or None
    return {
        "participant": trial.participant,
        "onset_s": trial.onset_s,
        "duration_s": trial.duration_s,
        "label": rule.label(trial),
        **{name: value for name, value in optional.items() if value not in (None, "")},
    }


def summary_lines(summary: dict[str, Any]) -> Iterator[str]:
    """The same for people."""
    simulated = ", simulated" if summary["simulated"] else ""
    yield f"{summary['path']} ({summary['format']}{simulated})"
    began = f", from {summary['started_at']}" if summary["started_at"] else ""
    yield f"Participant {summary['participant']}: {summary['duration_s']:,.1f} s{began}"
    number = 1
    for stream in summary["streams"]:
        rate = f"{stream['rate_hz']:g} Hz" if stream["rate_hz"] else "irregular"
        yield f"\n{stream['name']}: {rate}, {stream['samples']:,} samples, {stream['gaps']} gaps"
        width = max((len(channel["label"]) for channel in stream["channels"]), default=0)
        for channel in stream["channels"]:
            bad = "  (bad)" if channel["bad"] else ""
            held = f"{channel['signal']:<11}  {channel['unit']}{bad}"
            yield f"  {number:>4}  {channel['label']:<{width}}  {held}"
            number += 1
    trials, annotations = summary["trials"], summary["annotations"]
    by_rule = any(trial["label"] in QUADRANTS for trial in trials)
    yield f"\nTrials: {len(trials)}" + (f" ({summary['rating_rule']})" if by_rule else "")
    yield from _some([trial_line(trial) for trial in trials])
    yield f"Annotations: {len(annotations)}"
    yield from _some([f"{_span(mark)}  {_cut(mark['label'])}" for mark in annotations])
    yield f"Estimates: {summary['estimates']}"


def _cut(label: str) -> str:
    return label if len(label) <= 80 else f"{label[:79]}…"


def trial_line(trial: dict[str, Any]) -> str:
    ratings = (f"{name} {trial[name]:g}" for name in ("valence", "arousal") if name in trial)
    excluded = f"excluded: {trial['exclusion']}" if "exclusion" in trial else ""
    parts = (trial["participant"], trial["label"], *ratings, trial.get("stimulus"), excluded)
    return "  ".join([_span(trial), *filter(None, parts)])


def _span(item: dict[str, Any]) -> str:
    return f"  {item['onset_s']:>10.3f} s  {item['duration_s']:>8.3f} s"


def _some(lines: list[str]) -> Iterator[str]:
    # A file's own text must not steer the terminal.
    yield from ("".join(c if c.isprintable() else " " for c in line) for line in lines[:_SHOWN])
    if len(lines) > _SHOWN:
        yield f"  and {len(lines) - _SHOWN:,} more; --json lists them all"


def _stream(stream: Stream) -> dict[str, Any]:
    return {
        "name": stream.name,
        "rate_hz": stream.rate_hz,
        "samples": stream.sample_count,
        "gaps": len(stream.gaps),
        "gap_spans_s": [list(gap) for gap in stream.gaps],
        "channels": [
            {"label": c.label, "signal": str(c.signal), "unit": c.unit, "bad": c.bad}
            for c in stream.channels
        ],
    }
