"""One person's recording, named but not yet opened."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from affectscope.engine.protocol.markers import trials_from_markers
from affectscope.engine.readers.answers import answered, answers_fingerprint
from affectscope.engine.readers.formats import (
    Format,
    blaming,
    format_of,
    is_dreamer,
    require_format,
)
from affectscope.engine.readers.options import NO_OPTIONS, ReadOptions
from affectscope.engine.readers.rule_trials import sheet_paths, with_rule_trials
from affectscope.engine.readers.trial_rule import TrialRule, participant_of, saved_rule
from affectscope.engine.recording import Basis, Channel, Recording, Trial
from affectscope.engine.recording.identify import identify

_OVERRUN_S = 1.0


@dataclass(frozen=True)
class Source:
    """`trials`, where a trial table gave them, replace the file's own.

    With an empty `participant`, the file says whose it is.
    """

    path: Path
    participant: str = ""
    options: ReadOptions = NO_OPTIONS
    trials: tuple[Trial, ...] | None = None

    def stored(self, rule: TrialRule | None = None) -> Recording:
        """What the file itself says, before answers, a rule's trials and edits.

        A `rule` names the participant in place of the saved one.
        """
        require_format(self.path)
        recording = _read_file(self.path, self.participant)
        named = rule.participant_of(self.path) if rule else participant_of(self.path)
        participant = self.participant or recording.participant or named
        trials = tuple(replace(trial, participant=participant) for trial in recording.trials)
        recording = replace(recording, path=self.path, participant=participant, trials=trials)
        return _with_plugin_signals(recording)

    def open(self, *, edited: bool = True) -> Recording:
        recording = answered(self.stored(), self.options).without_stray_annotations()
        if self.trials is not None:
            recording = with_checked_trials(replace(recording, trials=self.trials))
        elif rule := saved_rule(self.path):
            recording = with_checked_trials(with_rule_trials(recording, *rule))
        elif not recording.trials:
            marked = trials_from_markers(recording.annotations, recording.participant)
            recording = replace(recording, trials=marked)
        if not edited:
            return recording
        from affectscope.engine.sessions.edits import apply_edits

        return apply_edits(recording)

    def files_stamp(self) -> str:
        """Changes with the recording's own files, and not with options, trials or edits."""
        return _stamp([self.path, *_companions(self.path)])

    def fingerprint(self) -> str:
        """Changes whenever `open` could give something else."""
        from affectscope.engine.sessions.edits import edits_fingerprint

        rule = saved_rule(self.path)
        sheets = sheet_paths(self.path, self.participant, rule[0].sheet, rule[1]) if rule else []
        parts = (
            (self.participant, self.options.roles, self.options.rate_hz, self.trials, rule),
            (self.files_stamp(), _stamp(sheets)),
            answers_fingerprint(self.path),
            edits_fingerprint(self.path, self.participant),
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()


def own_export(path: Path) -> Recording | None:
    """Our CSV, FIF and BIDS exports carry what those formats have no place for."""
    kind = format_of(path)
    if kind is None or kind not in (Format.FIF, Format.TABLE, Format.BRAINVISION):
        return None
    from affectscope.engine.exporters.reopen import reopen_export

    with blaming(path, kind.value[0]):
        return reopen_export(path)


def _read_file(path: Path, participant: str) -> Recording:
    if is_dreamer(path):
        from affectscope.engine.readers.dreamer import read_dreamer

        return read_dreamer(path, participant)
    if exported := own_export(path):
        return exported
    if path.name.startswith("sub-"):
        from affectscope.engine.readers.bids import read_bids_file

        return read_bids_file(path)
    return require_format(path).read(path)


def _with_plugin_signals(recording: Recording) -> Recording:
    """A label that no built-in type claims may name a plugin's own."""
    if all(channel.basis != Basis.UNKNOWN for _, channel in recording.channels()):
        return recording
    from affectscope.engine.features.registry import plugin_signals

    signals = plugin_signals()

    def typed(channel: Channel) -> Channel:
        named = identify(channel.label, extra_signals=signals).signal
        is_theirs = channel.basis == Basis.UNKNOWN and named in signals
        return replace(channel, signal=named, basis=Basis.LABEL) if is_theirs else channel

    streams = (replace(s, channels=tuple(map(typed, s.channels))) for s in recording.streams)
    return replace(recording, streams=tuple(streams)) if signals else recording


def _stamp(files: list[Path]) -> str:
    return repr([(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files])


def _companions(path: Path) -> list[Path]:
    """The other files that may bear on a recording: its parts, sidecars and DEAP's tables."""
    from affectscope.engine.readers import bids, deap_ratings

    if path.is_dir():
        return sorted(path.glob("*.csv"))
    stem = path.name.rpartition(".")[0]
    endings = (".vhdr", ".vmrk", ".eeg", ".dat", ".fdt", ".json", "_events.csv", "_channels.csv")
    files = [path.with_name(stem + ending) for ending in endings]
    if path.name.startswith("sub-"):
        files += bids.related_files(path)
    if deap_ratings.person_number(path) is not None:
        tables = (deap_ratings.find_table(path, n) for n in ("participant_ratings", "video_list"))
        files += filter(None, tables)
    return [file for file in files if file.is_file()]


def with_checked_trials(recording: Recording) -> Recording:
    """Say where trials from outside the file cannot be what the user meant."""
    end_s, notices = recording.duration_s, list(recording.notices)
    outside = f"It lies outside the recording, which ends at {end_s:.1f} s"
    trials = tuple(
        replace(t, exclusion=t.exclusion or outside) if t.onset_s >= end_s or t.stop_s < 0 else t
        for t in recording.trials
    )
    if late := sum(trial.stop_s > end_s + _OVERRUN_S for trial in trials):
        notices.append(f"{late} of the trials run past the recording's end at {end_s:.1f} s.")
    ratings = [r for t in trials if t.scale == (1, 9) for r in (t.valence, t.arousal) if r]
    if len(ratings) >= 8 and max(ratings) <= 5:
        notices.append(
            "No rating is above 5, yet the scale is taken to be 1 to 9. "
            "If it is another, say so (in a table, with the columns scale_min and scale_max)."
        )
    return replace(recording, trials=trials, notices=tuple(notices))
