"""The trials that a rule gives a recording, with the ratings from its sheet."""

import glob
import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.readers.formats import stem_of
from affectscope.engine.readers.naming import same_person
from affectscope.engine.readers.rule_spans import Span, find_spans, markers_like, match_marker
from affectscope.engine.readers.sheets import Sheet, load_sheet
from affectscope.engine.readers.text import MISSING
from affectscope.engine.readers.trial_rule import RULE_FILE, SHEET_FIELDS, TrialRule
from affectscope.engine.readers.trial_table import (
    REQUIRED,
    describe_trials,
    require_scale,
    with_baselines,
)
from affectscope.engine.recording import BASELINE_LABEL, Baseline, Recording, Trial

SCALE_FIX = "Give the trial rule its scale, as in --scale 1 5 or --scale 1 9."
_PERSON_COLUMNS = ("participant", "participant_id", "subject", "subject_id")


def rule_trials(recording: Recording, rule: TrialRule, folder: Path) -> tuple[Trial, ...]:
    """Counts that do not match are refused: one slip would put every later rating on the wrong
    trial.
    """
    path = recording.path
    assert path is not None
    spans = find_spans(recording, rule)
    if not spans:
        raise InputError(f"{path}: the rule finds no trials. {_what_there_is(recording, rule)}")
    if rule.expected not in (None, len(spans)):
        raise InputError(
            f"{path}: the rule finds {len(spans)} trials, and expects {rule.expected}."
        )
    if not rule.stop and not any(span.duration_s for span in spans):
        raise InputError(f"{path}: the markers have no length. Give a duration or an end marker.")
    trials = [_trial(recording.participant, span, rule) for span in spans]
    if rule.sheet:
        sheet = _trial_rows(path, recording.participant, rule, folder)
        sheet = _by_key(path, sheet, spans, rule.key) if rule.key else sheet
        if len(sheet.lines) != len(spans):
            raise InputError(
                f"{path} has {len(spans)} trials, but {sheet.path} has {len(sheet.lines)} rows "
                "for them. Nothing was joined."
            )
        trials = describe_trials(trials, sheet, skip=(*REQUIRED, *_PERSON_COLUMNS))
    rows = with_baselines([(path, trial) for trial in trials + _baselines(recording, rule)])
    return tuple(sorted((trial for _, trial in rows), key=lambda trial: trial.onset_s))


def with_rule_trials(recording: Recording, rule: TrialRule, folder: Path) -> Recording:
    """Where the rule is refused, the signals still open, and the cause excludes them from use."""
    try:
        trials, notice = rule_trials(recording, rule, folder), f"Trials from {folder / RULE_FILE}."
    except InputError as error:
        notice = f"The trial rule was refused. {error}"
        trials = (Trial(recording.participant, 0.0, recording.duration_s, exclusion=notice),)
    return replace(recording, trials=trials, notices=(*recording.notices, notice))


def sheet_paths(path: Path, participant: str, pattern: str, folder: Path) -> list[Path]:
    pattern = glob.escape(pattern.replace("\\", "/")).replace("[*]", "*")
    pattern = pattern.replace("{name}", glob.escape(stem_of(path)))
    pattern = pattern.replace("{participant}", glob.escape(participant))
    found = sorted(folder / name for name in glob.glob(pattern, root_dir=folder))  # noqa: PTH207
    return [sheet for sheet in found if sheet.is_file() and not sheet.samefile(path)]


def sheet_columns(recording: Recording, pattern: str, folder: Path) -> list[str]:
    """The headings of the sheet that a pattern names for this recording, if there is one."""
    assert recording.path is not None
    found = sheet_paths(recording.path, recording.participant, pattern.strip(), folder)
    return list(load_sheet(found[0]).columns) if found else []


def _trial(participant: str, span: Span, rule: TrialRule) -> Trial:
    named = (n for text, n in rule.labels.items() if match_marker(text, span.marker) is not None)
    baseline = None
    if rule.baseline_s and not rule.baseline:
        stop_s = span.onset_s - rule.offset_s
        length_s = min(rule.baseline_s, stop_s)
        baseline = Baseline(stop_s - length_s, length_s) if length_s > 0 else None
    return Trial(
        participant,
        span.onset_s,
        span.duration_s,
        label=next(named, "" if rule.sheet or rule.labels else span.marker),
        scale=rule.scale or (1.0, 9.0),
        baseline=baseline,
        exclusion="" if span.duration_s else "No marker ended it",
        extra={"marker": span.marker} if span.marker else {},
    )


def _baselines(recording: Recording, rule: TrialRule) -> list[Trial]:
    if not rule.baseline:
        return []
    spans = [
        Trial(recording.participant, m.onset_s, rule.baseline_s or m.duration_s, BASELINE_LABEL)
        for m, _ in markers_like(recording, rule.baseline)
    ]
    if not spans:
        raise InputError(f"{recording.path} has no baseline marker {rule.baseline!r}.")
    if not all(span.duration_s for span in spans):
        raise InputError(f"{recording.path}: the baseline marker has no length. Give one.")
    return spans


def _trial_rows(path: Path, participant: str, rule: TrialRule, folder: Path) -> Sheet:
    """This recording's rows, less those that PsychoPy writes for instructions and pauses."""
    found = sheet_paths(path, participant, rule.sheet, folder)
    if len(found) != 1:
        names = ", ".join(sheet.name for sheet in found[:5]) or "no file"
        raise InputError(f"{path}: the sheet {rule.sheet!r} must be one file, and matches {names}.")
    sheet = load_sheet(
        found[0], list(dict.fromkeys(filter(None, [rule.key, *rule.columns.values()])))
    )
    rows = list(range(len(sheet.lines)))
    if sheet.name_of(*_PERSON_COLUMNS):
        people = sheet.texts(*_PERSON_COLUMNS)
        is_personal = "{" in rule.sheet and len(set(people) - {""}) <= 1
        rows = [row for row in rows if is_personal or same_person(people[row], participant)]
    files = [name.replace("\\", "/").rpartition("/")[2].casefold() for name in sheet.texts("file")]
    if path.name.casefold() in files:
        rows = [row for row in rows if files[row] == path.name.casefold()]
    loops = [name for name in sheet.columns if name.endswith(".thisN")]
    if filled := rule.key or _rated_loop(sheet, rule, loops):
        rows = [row for row in rows if sheet.texts(filled)[row].casefold() not in MISSING]
    renamed = {field: sheet.texts(name) for field, name in rule.columns.items()}
    replaced = {sheet.name_of(field) for field in renamed}
    columns = {name: cells for name, cells in sheet.columns.items() if name not in replaced}
    sheet = replace(sheet, columns=renamed | columns)
    if rule.scale is None:
        require_scale(sheet, SCALE_FIX)
    return sheet.only(rows)


def _rated_loop(sheet: Sheet, rule: TrialRule, loops: list[str]) -> str:
    """The counter of the PsychoPy loop in which most answers were given."""
    answers = zip(*(sheet.texts(rule.columns.get(f, f)) for f in SHEET_FIELDS), strict=True)
    answered = [row for row, cells in enumerate(answers) if any(cells)]
    return max(
        loops,
        key=lambda loop: sum(bool(sheet.columns[loop][row]) for row in answered),
        default="",
    )


def _by_key(path: Path, sheet: Sheet, spans: list[Span], key: str) -> Sheet:
    """A stimulus that is shown twice takes its two rows in order."""
    rows: dict[str, list[int]] = defaultdict(list)
    for row, cell in enumerate(sheet.texts(key)):
        rows[_plain_key(cell)].append(row)
    keys = [
        _plain_key(s.marker) if _plain_key(s.marker) in rows else _plain_key(s.key) for s in spans
    ]
    counts = Counter(keys)
    for name in (*counts, *rows):
        if counts[name] != len(rows[name]):
            raise InputError(
                f"{path} has {counts[name]} trials with the key {name!r}, but {sheet.path} has "
                f"{len(rows[name])} rows with that {key}. Nothing was joined."
            )
    return sheet.only([rows[name].pop(0) for name in keys])


def _plain_key(text: str) -> str:
    """A spreadsheet turns 007 into 7 or 7.0."""
    text = re.sub(r"\s", "", text.casefold())
    number = re.fullmatch(r"0*(\d+?)(?:[.,]0+)?", text)
    return number[1] if number else text


def _what_there_is(recording: Recording, rule: TrialRule) -> str:
    if rule.channel:
        return f"{rule.channel} never passes the threshold for {rule.debounce_s:g} s."
    counts = Counter(mark.label for mark, _ in markers_like(recording, "*")).most_common(12)
    listed = ", ".join(f"{text[:40]!r} ({count})" for text, count in counts)
    return f"Its markers are: {listed}." if counts else "It has no markers."
