"""Builds tables from measurements, and joins tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from affectscope.engine.features.catalogue import describe_feature
from affectscope.engine.features.result import InputInfo
from affectscope.engine.features.rows import Measured, Measurement, Row
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.recording import RatingRule

if TYPE_CHECKING:
    import pandas as pd

    from affectscope.engine.features.table import FeatureTable

_CHANNELS_LISTED = 4
_Record = dict[str, Any]


def tabulate(
    measured: Sequence[Measured],
    window_s: float | None,
    settings: ProcessingSettings,
    rule: RatingRule,
    problems: Sequence[str],
) -> "FeatureTable":
    from affectscope.engine.features.table import COLUMNS, NOTE_COLUMNS, FeatureTable

    rows = [(each, row) for each in measured for row in each.rows]
    names = _feature_names([row.measurement for _, row in rows])
    extras = dict.fromkeys(name for _, row in rows for name in row.trial.extra)
    taken = {*COLUMNS, *names, *(name for _, row in rows for name in row.measurement.notes)}
    taken |= {
        f"{prefix}{signal}" for prefix in NOTE_COLUMNS for m in measured for signal in m.inputs
    }
    own = {name: f"user_{name}" if name in taken else name for name in extras}
    records = [
        (
            _describe(each, row, rule) | {own[k]: v for k, v in row.trial.extra.items()},
            row.measurement,
        )
        for each, row in rows
    ]
    # Several files may share one baseline.
    baselines: dict[tuple[str, float], tuple[_Record, Measurement]] = {}
    for each in measured:
        for key, windows in each.baselines.items():
            for window in windows:
                record = _place(each, window) | {"baseline": key}
                baselines.setdefault((key, window.span.onset_s), (record, window))
    history = [
        (_place(each, window), window)
        for each in (measured if window_s else ())
        for window in sorted(
            {*each.past, *(row.measurement for row in each.rows if row.time_known)},
            key=lambda window: window.span,
        )
    ]
    placed = ["participant", "file", "onset_s", "duration_s"]
    noted = dict.fromkeys(key for record, _ in records for key in record if key not in own.values())
    notes = [name for prefix in NOTE_COLUMNS for name in noted if name.startswith(prefix)]
    return FeatureTable(
        frame=typed(_frame(records, [*COLUMNS, *own.values(), *notes], names), tuple(own.values())),
        feature_names=names,
        baseline_windows=_frame(list(baselines.values()), ["baseline", *placed], names),
        history=_frame(history, placed, names),
        settings=settings,
        window_s=window_s,
        rule=rule,
        inputs=_commonest([(each.inputs, len(each.rows)) for each in measured]),
        formats=tuple(dict.fromkeys(each.format for each in measured)),
        user_columns=tuple(own.values()),
        problems=(*problems, *(problem for each in measured for problem in each.problems)),
        notices=_notices(measured),
    )


def _notices(measured: Sequence[Measured]) -> tuple[str, ...]:
    """What many files say alike is said once."""
    files: dict[str, list[str]] = {}
    for each in measured:
        for notice in each.notices:
            files.setdefault(notice, []).append(Path(each.file).name)
    return tuple(
        f"{names[0]}{f' and {len(names) - 1} more' if names[1:] else ''}: {notice}"
        for notice, names in files.items()
    )


def _feature_names(measurements: Sequence[Measurement]) -> list[str]:
    distinct = {id(each.names): each.names for each in measurements}
    return list(dict.fromkeys(name for names in distinct.values() for name in names))


def _place(measured: Measured, window: Measurement) -> _Record:
    return {
        "participant": measured.participant,
        "file": measured.file,
        "onset_s": float(window.span.onset_s),
        "duration_s": float(window.span.duration_s),
    }


def _describe(measured: Measured, row: Row, rule: RatingRule) -> _Record:
    trial = row.trial
    copied = ("valence", "arousal", "dominance", "liking", "stimulus", "condition", "exclusion")
    record = _place(measured, row.measurement) | {name: getattr(trial, name) for name in copied}
    for signal, source in measured.inputs.items():
        few = len(source.channels) <= _CHANNELS_LISTED
        listed = ", ".join(source.channels) if few else f"{len(source.channels)} channels"
        record |= {f"channel_{signal}": listed, f"unit_{signal}": source.unit}
    return (
        record
        | row.measurement.notes
        | {
            "participant": trial.participant or measured.participant,
            "trial": row.number,
            "label": rule.label(trial),
            "scale_min": trial.scale[0],
            "scale_max": trial.scale[1],
            "time_known": row.time_known,
            "simulated": measured.simulated,
            "baseline": row.baseline,
        }
    )


def _frame(
    records: Sequence[tuple[_Record, Measurement]], columns: list[str], names: list[str]
) -> "pd.DataFrame":
    import pandas as pd

    values = np.full((len(records), len(names) + 1), np.nan)
    position = {name: place for place, name in enumerate(names)}
    places: dict[int, Any] = {}
    for row, (_, each) in enumerate(records):
        if id(each.names) not in places:
            places[id(each.names)] = np.array([position.get(name, -1) for name in each.names], int)
        values[row, places[id(each.names)]] = each.values
    described = pd.DataFrame([record for record, _ in records], columns=columns)
    return pd.concat([described, pd.DataFrame(values[:, :-1], columns=names)], axis=1)


def typed(frame: "pd.DataFrame", user_columns: Sequence[str]) -> "pd.DataFrame":
    """Give our own columns their types. Text that is absent is empty."""
    from affectscope.engine.features.table import COLUMNS, NOTE_COLUMNS

    frame = frame.copy()
    for name in frame.columns:
        kind = COLUMNS.get(name) or NOTE_COLUMNS.get(name.partition("_")[0] + "_")
        if name in user_columns:
            kind = str if any(isinstance(cell, str) for cell in frame[name]) else float
        if kind is str and frame[name].dtype == "str":
            frame[name] = frame[name].fillna("")
        elif kind is str:
            frame[name] = frame[name].astype(object).fillna("").map(_text).astype(str)
        elif kind and "." not in name:
            frame[name] = frame[name].astype(kind)
    return frame


def _text(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _commonest(weighed: Sequence[tuple[Any, int]]) -> dict[str, InputInfo]:
    """For each signal, the description that most rows have, among those in the commonest unit."""
    counts: dict[str, Counter[InputInfo]] = {}
    for inputs, rows in weighed:
        for signal, source in inputs.items():
            counts.setdefault(signal, Counter())[source] += rows

    def weight(source: InputInfo, count: Counter[InputInfo]) -> tuple[int, int]:
        return sum(n for other, n in count.items() if other.unit == source.unit), count[source]

    return {signal: max(count, key=lambda s: weight(s, count)) for signal, count in counts.items()}


def joined(tables: Sequence["FeatureTable"]) -> "FeatureTable":
    """One table, in which no column mixes units."""
    import pandas as pd

    if len(tables) == 1:
        return _in_one_unit(tables[0])
    names = list(dict.fromkeys(name for table in tables for name in table.feature_names))
    own = tuple(dict.fromkeys(name for table in tables for name in table.user_columns))

    def stacked(part: str, identity: list[str]) -> pd.DataFrame:
        frame = pd.concat([getattr(table, part) for table in tables], ignore_index=True)
        frame = frame.drop_duplicates(identity, ignore_index=True)
        return frame.reindex(columns=[*frame.columns.difference(names, sort=False), *names])

    window = ["participant", "file", "onset_s"]
    whole = replace(
        tables[0],
        frame=typed(stacked("frame", [*window, "trial", "duration_s"]), own),
        feature_names=names,
        baseline_windows=stacked("baseline_windows", ["baseline", "onset_s"]),
        history=stacked("history", window),
        inputs=_commonest([(table.inputs, len(table.frame)) for table in tables]),
        formats=tuple(dict.fromkeys(name for table in tables for name in table.formats)),
        user_columns=own,
        problems=tuple(problem for table in tables for problem in table.problems),
        notices=tuple(notice for table in tables for notice in table.notices),
    )
    return _in_one_unit(whole)


def _in_one_unit(table: "FeatureTable") -> "FeatureTable":
    """Of a signal that cannot be brought to the others' unit, only ratios and times stay."""
    for signal, source in table.inputs.items():
        units = table.frame.get(f"unit_{signal}")
        if units is None or not (odd := ~units.isin(["", source.unit])).any():
            continue
        infos = map(describe_feature, table.feature_names)
        sized = [info.name for info in infos if info.in_signal_unit and signal in info.signals]
        if not sized or table.frame.loc[odd, sized].isna().all(axis=None):
            continue
        files = table.frame.loc[odd, "file"].unique()
        parts = {
            part: getattr(table, part).copy() for part in ("frame", "baseline_windows", "history")
        }
        for frame in parts.values():
            frame.loc[frame["file"].isin(files), sized] = np.nan
        why = f"{signal} is not in {source.unit} like the rest, so its amplitudes were left out"
        missing = parts["frame"].loc[odd, "missing"]
        parts["frame"].loc[odd, "missing"] = (missing + f" | {why}").str.removeprefix(" | ")
        table = replace(
            table, **parts, problems=(*table.problems, *(f"{f}: {why}." for f in files))
        )
    return table
