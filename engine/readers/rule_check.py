"""Trying a trial rule on every recording that it would govern, before it is saved."""

from dataclasses import dataclass, replace
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.readers.answers import answered
from affectscope.engine.readers.formats import format_of
from affectscope.engine.readers.options import NO_OPTIONS, ReadOptions
from affectscope.engine.readers.rule_trials import SCALE_FIX, rule_trials
from affectscope.engine.readers.search import find_sources
from affectscope.engine.readers.source import Source, with_checked_trials
from affectscope.engine.readers.trial_rule import TrialRule
from affectscope.engine.readers.trial_table import scale_doubt
from affectscope.engine.recording import Purpose, Recording, Trial

_QUOTED = 5


@dataclass(frozen=True)
class RuleCheck:
    """`refusals` has a sentence for each of the `files` that does not fit the rule."""

    trials: tuple[tuple[Path, Trial], ...]
    files: int
    refusals: tuple[str, ...]
    notices: tuple[str, ...]

    def require_all(self) -> None:
        if self.refusals:
            more = len(self.refusals) - _QUOTED
            rest = [f"{more} more recordings were refused too."] if more > 0 else []
            raise InputError(" ".join([*self.refusals[:_QUOTED], *rest]))


def folder_of(path: Path) -> Path:
    """Where a rule for this recording, or this folder of them, is saved."""
    return path if path.is_dir() and not format_of(path) else path.parent


def under_rule(source: Source, rule: TrialRule, folder: Path) -> Recording:
    """The recording as it would open with this rule saved in `folder`."""
    stored = replace(source, participant="", trials=None).stored(rule)
    recording = answered(stored, source.options).without_stray_annotations()
    return with_checked_trials(replace(recording, trials=rule_trials(recording, rule, folder)))


def check_rule(
    path: Path,
    rule: TrialRule | None,
    options: ReadOptions = NO_OPTIONS,
    progress: Progress = no_progress,
) -> RuleCheck:
    """Without a rule, the trials that the recordings have now."""
    found = find_sources([path], options, purposes=tuple(Purpose), progress=progress)
    sources = [source for source in found.sources if rule is None or rule.governs(source.path)]
    if rule and not sources:
        raise InputError(f"No recording in {path} has a name like {rule.files}.")
    trials, refusals, notices = [], [], list(found.problems)
    for done, source in enumerate(sources):
        progress(done, len(sources), "Finding trials")
        try:
            recording = under_rule(source, rule, folder_of(path)) if rule else source.open()
        except InputError as error:
            refusals.append(str(error))
            continue
        trials += [(source.path, trial) for trial in recording.trials]
        notices += [f"{source.path.name}: {notice}" for notice in recording.notices]
    if rule and rule.scale is None:  # Each person's own sheet may be too short to tell.
        ratings = ((t.valence, t.arousal) for _, t in trials if t.scale == (1, 9))
        if doubt := scale_doubt(ratings):
            raise InputError(f"{path}: {doubt} {SCALE_FIX}")
    return RuleCheck(tuple(trials), len(sources), tuple(refusals), tuple(notices))
