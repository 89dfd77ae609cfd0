"""What a session holds against what it should, while the participant is still there."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.protocol.markers import skipped_numbers, trial_number
from affectscope.engine.protocol.study import Study, study_of_session
from affectscope.engine.recording import Recording, Trial

if TYPE_CHECKING:
    from affectscope.engine.features.settings import ProcessingSettings

ENOUGH_USABLE = 0.8
# Metadata. When the only device dies, its samples alone do not show that the session went on.
SILENT_END = "silent_before_stop_s"
# Quality is judged in pieces of about this length: long enough for breaths, short for memory.
_PIECE_S = 30.0
_MOST_LISTED = 8


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    fine: bool


def findings(recording: Recording) -> list[Finding]:
    """Trials, baseline, ratings, streams and gaps. It reads no samples."""
    study = study_of_session(recording.metadata)
    trials = [trial for trial in recording.trials if not trial.is_baseline]
    kept = [trial for trial in trials if not trial.exclusion]
    found = [_count(recording, study, trials, kept)]
    if baseline := recording.baseline:
        found.append(Finding("Baseline", f"{baseline.duration_s:.0f} s.", True))
    elif study and study.expected_trials and study.design.procedure.baseline_s:
        found.append(Finding("Baseline", "None was completed.", False))
    rated = any(t.valence is not None or t.arousal is not None for t in kept)
    scales = study.design.ratings.names if study and study.expected_trials else ()
    if scales := scales or (("valence", "arousal") if rated else ()):
        found += [_ratings(kept, scales)] if kept else []
    return [*found, _streams(recording), _gaps(recording)]


def usable_shares(
    recording: Recording,
    settings: "ProcessingSettings | None" = None,
    progress: Progress = no_progress,
) -> dict[str, float]:
    """By signal, over the trials and baselines that count or, without any, the whole recording."""
    from affectscope.engine.features.span import Analyser, Wanted

    analyser, pieces = Analyser(recording, settings, spares=False), _pieces(recording)
    usable_s: dict[str, float] = defaultdict(float)
    for done, (start_s, stop_s) in enumerate(pieces):
        progress(done, len(pieces), "Checking the signals")
        result = analyser.analyse(start_s, stop_s, wanted=Wanted.FEATURES)
        for signal, share in result.usable.items():
            usable_s[signal] += share * (stop_s - start_s)
    total_s = sum(stop_s - start_s for start_s, stop_s in pieces)
    return {signal: seconds / total_s for signal, seconds in usable_s.items()}


def _pieces(recording: Recording) -> list[tuple[float, float]]:
    end_s = recording.duration_s
    spans = sorted((t.onset_s, t.stop_s) for t in recording.trials if not t.exclusion)
    joined: list[tuple[float, float]] = []
    for onset_s, stop_s in spans or [(0.0, end_s)]:
        # A short trial is judged with what surrounds it.
        start_s = max(0.0, min(onset_s, end_s - _PIECE_S / 2))
        stop_s = min(max(stop_s, start_s + _PIECE_S / 2), max(end_s, stop_s))
        if joined and start_s < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(stop_s, joined[-1][1]))
        elif stop_s > start_s:
            joined.append((start_s, stop_s))
    pieces = []
    for start_s, stop_s in joined:
        count = math.ceil((stop_s - start_s) / _PIECE_S)
        step_s = (stop_s - start_s) / count
        pieces += [(start_s + i * step_s, start_s + (i + 1) * step_s) for i in range(count)]
    return pieces


def _count(
    recording: Recording, study: Study | None, trials: list[Trial], kept: list[Trial]
) -> Finding:
    expected = study.expected_trials if study else 0
    parts = [f"{len(kept)} found, of {expected} expected." if expected else f"{len(kept)} found."]
    skipped = skipped_numbers(recording.annotations)
    if skipped:
        parts.append(f"Skipped: {_listed([str(number) for number in sorted(skipped)])}.")
    numbers = set(map(trial_number, kept))
    absent = [str(n) for n in range(1, expected + 1) if n not in numbers and n not in skipped]
    if absent and kept and None not in numbers:
        parts.append(f"Not completed: {_listed(absent)}.")
    if excluded := [f"{_name(t, trials)} ({t.exclusion.lower()})" for t in trials if t.exclusion]:
        parts.append(f"Excluded: {_listed(excluded)}.")
    if early := [_name(trial, trials) for trial in kept if trial.extra.get("ended_early")]:
        parts.append(f"Ended early: {_listed(early)}.")
    return Finding("Trials", " ".join(parts), len(kept) >= expected and not skipped)


def _ratings(kept: list[Trial], scales: tuple[str, ...]) -> Finding:
    missing = [
        f"{scale} of trial {_name(trial, kept)}"
        for trial in kept
        for scale in scales
        if getattr(trial, scale) is None
    ]
    if missing:
        return Finding("Ratings", f"{len(missing)} missing: {_listed(missing)}.", False)
    return Finding("Ratings", f"All {len(kept) * len(scales)} were given.", True)


def _streams(recording: Recording) -> Finding:
    at_start: Mapping[str, list[str]] = recording.metadata.get("set_up", {})
    faults = [f"{name} was missing at the start" for name in at_start.get("missing_streams", ())]
    faults += [f"{s.name} sent nothing" for s in recording.regular_streams if not s.sample_count]
    if faults or not recording.regular_streams:
        return Finding("Streams", f"{_listed(faults) or 'No signal was recorded'}.", False)
    return Finding("Streams", f"{len(recording.streams)} recorded.", True)


def _gaps(recording: Recording) -> Finding:
    end_s, faults = max([recording.duration_s, *(t.stop_s for t in recording.trials)]), []
    if silent_s := recording.metadata.get(SILENT_END):
        faults.append(f"No stream sent anything in the last {silent_s:.0f} s before Stop")
    for stream in (stream for stream in recording.regular_streams if stream.segments):
        # A second and a few samples at either end are only the streams' different latencies.
        slack_s = 1.5 + 2 / stream.rate_hz
        if (start_s := stream.segments[0].start_s) > slack_s:
            faults.append(f"{stream.name} began {start_s:.1f} s late")
        if gaps := stream.gaps:
            lost_s = sum(stop_s - start_s for start_s, stop_s in gaps)
            count = "a gap" if len(gaps) == 1 else f"{len(gaps)} gaps"
            faults.append(f"{stream.name} has {count} ({lost_s:.1f} s) from {gaps[0][0]:.0f} s")
        if (short_s := end_s - stream.stop_s) > slack_s:
            faults.append(f"{stream.name} ended {short_s:.1f} s early")
    return Finding("Gaps", f"{_listed(faults) or 'None'}.", not faults)


def _name(trial: Trial, among: list[Trial]) -> str:
    return str(trial_number(trial) or among.index(trial) + 1)


def _listed(items: list[str]) -> str:
    more = f", and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more
