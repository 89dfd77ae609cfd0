"""A sheet that turns any recordings into a data set."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.outputs import write_csv
from affectscope.engine.readers.formats import WORKBOOK_SUFFIXES, Format, format_of
from affectscope.engine.readers.sheets import Sheet, header_naming, load_sheet
from affectscope.engine.readers.text import MISSING, column_key, parse_number
from affectscope.engine.recording import BASELINE_LABEL, QUADRANTS, Baseline, Trial

REQUIRED = ("file", "participant", "onset_s", "duration_s")
RATINGS = ("valence", "arousal", "dominance", "liking")
_DETAILS = ("label", "stimulus", "condition", "exclusion", "scale_min", "scale_max", *RATINGS)
_FEATURE_NAME = re.compile(r"(eeg|gsr|cardiac|bvp|ecg|respiration|temperature|emg|eog|cross)\.\w")
_SPECIAL_LABELS = {label.casefold(): label for label in (BASELINE_LABEL, *QUADRANTS)}
_FEWEST_TELLING_TRIALS = 8

TableTrials = dict[tuple[Path, str], tuple[Trial, ...]]


def is_trial_table(path: Path) -> bool:
    """Also true for a near miss, so that the user hears which column is lacking."""
    if path.suffix.lower() not in WORKBOOK_SUFFIXES and format_of(path) != Format.TABLE:
        return False
    header = header_naming(path, REQUIRED)
    named = set(map(column_key, header)).intersection(map(column_key, REQUIRED))
    is_features = any(_FEATURE_NAME.match(name) for name in header)
    return not is_features and (len(named) >= 3 or named >= {"file", "participant"})


def read_trial_table(path: Path) -> TableTrials:
    """Each recording's and person's trials, with their baselines."""
    sheet = load_sheet(path, REQUIRED)
    if not sheet.lines:
        raise InputError(f"{path} lists no trials.")
    for name in ("file", "participant"):
        if "" in sheet.columns[name]:
            raise sheet.fault(sheet.columns[name].index(""), f"{name} is empty.")
    located = {name: _locate(path.parent, name) for name in set(sheet.columns["file"])}
    files = [located[name] for name in sheet.columns["file"]]
    spans = zip(
        one_spelling(sheet.columns["participant"]),
        sheet.numbers("onset_s"),
        sheet.numbers("duration_s"),
        strict=True,
    )
    trials = describe_trials([Trial(*span) for span in spans], sheet, skip=REQUIRED)
    _check_spans(sheet, files, trials)
    require_scale(sheet)
    by_person: dict[str, list[tuple[Path, Trial]]] = defaultdict(list)
    for file, trial in zip(files, trials, strict=True):
        by_person[trial.participant].append((file, trial))
    table: dict[tuple[Path, str], list[Trial]] = defaultdict(list)
    for participant, rows in by_person.items():
        for file, trial in with_baselines(rows):
            table[file, participant].append(trial)
    return {key: tuple(sorted(own, key=lambda t: t.onset_s)) for key, own in table.items()}


def write_trial_table(
    trials: Sequence[tuple[Path, Trial]], path: Path, *, overwrite: bool = False
) -> None:
    """A trial's own baseline becomes a row, so that the table reads back the same."""
    import pandas as pd

    spans = {(file, t.participant, t.onset_s, t.is_baseline): t for file, t in trials}
    for file, trial in trials:
        if (own := trial.baseline) and own.path is None:
            row = Trial(trial.participant, own.onset_s, own.duration_s, BASELINE_LABEL)
            spans.setdefault((file, row.participant, row.onset_s, True), row)
    rows = []
    for (file, *_), trial in sorted(spans.items(), key=lambda item: item[0]):
        same_drive = file.absolute().drive == path.absolute().drive
        place = Path(os.path.relpath(file, path.parent)) if same_drive else file.absolute()
        fields = {n: getattr(trial, n) for n in (*REQUIRED[1:], *_DETAILS) if hasattr(trial, n)}
        scale = dict(zip(("scale_min", "scale_max"), trial.scale, strict=True))
        is_rated = trial.valence is not None or trial.arousal is not None
        known = {"file": place.as_posix(), **fields, **(scale if is_rated else {})}
        rows.append(
            {n: v for n, v in (known | dict(trial.extra) | known).items() if v not in ("", None)}
        )
    write_csv(pd.DataFrame(rows, columns=None if rows else REQUIRED), path, overwrite=overwrite)


def describe_trials(trials: Sequence[Trial], sheet: Sheet, skip: Sequence[str] = ()) -> list[Trial]:
    """Give each trial the label, ratings and further columns of its row."""
    known = {sheet.name_of(name) for name in (*skip, *_DETAILS)}
    extra = {name: sheet.values(name) for name in sheet.columns if name not in known}
    ratings = {name: sheet.numbers(name) for name in RATINGS}
    lows, highs = sheet.numbers("scale_min"), sheet.numbers("scale_max")
    labels = one_spelling([_present(label) for label in sheet.texts("label")])
    conditions = one_spelling([_present(condition) for condition in sheet.texts("condition")])
    stimuli, exclusions = sheet.texts("stimulus"), sheet.texts("exclusion")
    described = []
    for row, trial in enumerate(trials):
        scale = (_or(lows[row], trial.scale[0]), _or(highs[row], trial.scale[1]))
        valence, arousal, dominance, liking = (
            _rating(sheet, row, name, ratings[name][row], scale) for name in RATINGS
        )
        described.append(
            replace(
                trial,
                label=_SPECIAL_LABELS.get(labels[row].casefold(), labels[row]) or trial.label,
                valence=valence,
                arousal=arousal,
                dominance=dominance,
                liking=liking,
                scale=scale,
                stimulus=_present(stimuli[row]) or trial.stimulus,
                condition=conditions[row] or trial.condition,
                exclusion=_present(exclusions[row], "none") or trial.exclusion,
                extra={**trial.extra, **{name: values[row] for name, values in extra.items()}},
            )
        )
    return described


def require_scale(sheet: Sheet, fix: str = "Add the columns scale_min and scale_max.") -> None:
    """Refuse a sheet whose rows without a scale may as well be rated from 1 to 5."""
    rows = zip(*map(sheet.texts, ("scale_max", "valence", "arousal")), strict=True)
    ratings = (
        [parse_number(cell.replace(",", "."), ".") for cell in cells]
        for high, *cells in rows
        if high.casefold() in MISSING
    )
    if doubt := scale_doubt(ratings):
        raise InputError(f"{sheet.path}: {doubt} {fix}")


def scale_doubt(ratings: Iterable[Iterable[float | None]]) -> str:
    """Why these trials' ratings cannot be taken as 1 to 9, where they would all count as low."""
    given = ([r for r in own if r is not None and not math.isnan(r)] for own in ratings)
    highest = [max(own) for own in given if own]
    if len(highest) < _FEWEST_TELLING_TRIALS or max(highest) > 5:
        return ""
    return (
        f"the rating scale is ambiguous. None is given, and none of {len(highest)} trials has "
        "a valence or arousal above 5, so it may not be 1 to 9."
    )


def one_spelling(names: Sequence[str]) -> list[str]:
    """`S02` and `s02` are one person, and `Rest` and `rest` one class."""
    first: dict[str, str] = {}
    return [first.setdefault(" ".join(name.casefold().split()), name) for name in names]


def with_baselines(rows: Sequence[tuple[Path, Trial]]) -> list[tuple[Path, Trial]]:
    """Of one person's baselines, a trial gets the last before it, and its own file's if it can."""
    spans = [
        (row, file, trial)
        for row, (file, trial) in enumerate(rows)
        if trial.is_baseline and not trial.exclusion
    ]

    def baseline_of(row: int, file: Path, trial: Trial) -> Baseline | None:
        if trial.is_baseline or not spans:
            return trial.baseline
        if own := sorted((t.onset_s, t.duration_s) for _, f, t in spans if f == file):
            return Baseline(*max((s for s in own if s[0] <= trial.onset_s), default=own[0]))
        _, other, span = next((span for span in reversed(spans) if span[0] < row), spans[0])
        return Baseline(span.onset_s, span.duration_s, other)

    return [
        (file, replace(trial, baseline=baseline_of(row, file, trial)))
        for row, (file, trial) in enumerate(rows)
    ]


def _locate(folder: Path, name: str) -> Path:
    """A table made on Windows has backslashes, and is careless of case."""
    path = folder / name.replace("\\", "/")
    if not path.exists() and path.parent.is_dir():
        alike = [p for p in path.parent.iterdir() if p.name.casefold() == path.name.casefold()]
        path = alike[0] if len(alike) == 1 else path
    return path.resolve()


def _check_spans(sheet: Sheet, files: Sequence[Path], trials: Sequence[Trial]) -> None:
    seen: dict[tuple[object, ...], int] = {}
    for row, (file, trial) in enumerate(zip(files, trials, strict=True)):
        if not (trial.duration_s > 0 or (trial.exclusion and trial.duration_s == 0)):
            raise sheet.fault(row, "duration_s must be a number of seconds above 0.")
        if math.isnan(trial.onset_s) or trial.onset_s + trial.duration_s < 0:
            raise sheet.fault(
                row, "onset_s must be a number of seconds from the recording's start."
            )
        span = (file, trial.participant, trial.onset_s, trial.duration_s, trial.is_baseline)
        if (earlier := seen.setdefault(span, row)) != row:
            raise sheet.fault(row, f"this is the same span as on line {sheet.lines[earlier]}.")


def _rating(
    sheet: Sheet, row: int, name: str, value: float, scale: tuple[float, float]
) -> float | None:
    if math.isnan(value):
        return None
    if name in ("valence", "arousal") and not scale[0] <= value <= scale[1]:
        raise sheet.fault(
            row,
            f"{name} is {value:g}, outside the scale of {scale[0]:g} to {scale[1]:g}. "
            "For another scale, add the columns scale_min and scale_max.",
        )
    return value


def _or(value: float, default: float) -> float:
    return default if math.isnan(value) else value


def _present(cell: str, *also_missing: str) -> str:
    """`none` can be a class or a condition, though as a number it is missing."""
    missing = (MISSING - {"none"}).union(also_missing)
    return "" if cell.casefold() in missing else cell
