"""A feature table on disk: a CSV for people, and a Parquet companion for the rest."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from affectscope.engine.errors import InputError
from affectscope.engine.features.catalogue import describe_feature
from affectscope.engine.features.result import InputInfo
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.tabulate import typed
from affectscope.engine.outputs import guard_text, refuse_existing, unguard_text, whole_file
from affectscope.engine.readers.formats import WORKBOOK_SUFFIXES
from affectscope.engine.readers.sheets import header_naming, read_sheet
from affectscope.engine.recording import RatingRule

if TYPE_CHECKING:
    import pandas as pd

    from affectscope.engine.features.table import FeatureTable, Values

FORMAT_VERSION = 1
COMPANION_SUFFIX = ".context.parquet"
_REQUIRED = ("participant", "file", "trial", "onset_s", "duration_s")
_OUR_OPENING = b'"participant","file","trial",'
_PLACE = ["baseline", "participant", "file", "onset_s", "duration_s"]


class _Version(BaseModel):
    format_version: int = FORMAT_VERSION


class _Context(_Version):
    settings: ProcessingSettings = ProcessingSettings()
    window_s: float | None = None
    rule: RatingRule = RatingRule()
    inputs: dict[str, InputInfo] = {}
    formats: tuple[str, ...] = ()
    user_columns: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    units: dict[str, str] = {}


def companion_of(path: Path) -> Path:
    return path.with_name(path.stem + COMPANION_SUFFIX)


def check_target(path: Path, *, overwrite: bool) -> None:
    """Call before long work."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: a feature table is a CSV file, so its name ends in .csv.")
    refuse_existing(path, overwrite=overwrite)


def is_feature_table(path: Path) -> bool:
    sheets = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)
    if path.suffix.lower() not in sheets or not path.is_file() or not path.stat().st_size:
        return False
    header = header_naming(path, _REQUIRED)
    named = {"participant", "onset_s"} <= {name.lower() for name in header}
    return named and any(describe_feature(name.partition(":")[0]).definition for name in header)


def write_table(
    table: "FeatureTable", path: Path, values: Sequence["Values"], *, overwrite: bool
) -> None:
    """Arrow writes the CSV: pandas takes longer over these wide tables than measuring them does."""
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv as arrow_csv
    from pyarrow import parquet

    check_target(path, overwrite=overwrite)
    described = table.frame.drop(columns=table.feature_names)
    for name in described.select_dtypes(exclude=["number", "bool"]):
        described[name] = described[name].map(cache(guard_text))
    parts = [described.rename(columns=guard_text)]
    for kind in dict.fromkeys(values):
        raw = kind == "raw"
        parts.append(
            table.frame[table.feature_names] if raw else getattr(table, kind).add_suffix(f":{kind}")
        )
    windows = pd.concat(
        [table.baseline_windows, table.history.assign(baseline="")], ignore_index=True
    )
    context = _Context(
        **{name: getattr(table, name) for name in _Context.model_fields if name != "format_version"}
    )

    def arrow(frames: Sequence[pd.DataFrame]) -> pa.Table:
        columns: dict[str, pa.Array] = {}
        for frame in frames:
            # One block of numbers is converted far faster than its columns one by one.
            numeric = (frame.dtypes == "float64").all()
            arrays = frame.to_numpy().T if numeric else (frame[name] for name in frame)
            columns |= {
                n: pa.array(a, from_pandas=True) for n, a in zip(frame, arrays, strict=True)
            }
        return pa.table(columns)

    places = windows[_PLACE].astype(dict(zip(_PLACE, (str, str, str, float, float), strict=True)))
    with (
        whole_file(path, overwrite=overwrite) as draft,
        whole_file(companion_of(path), overwrite=overwrite) as companion,
        ThreadPoolExecutor(1) as beside,
    ):
        writing = beside.submit(arrow_csv.write_csv, arrow(parts), draft)
        stored = arrow([places, windows[table.feature_names]])
        stored = stored.replace_schema_metadata({"affectscope": context.model_dump_json()})
        parquet.write_table(stored, companion, use_dictionary=False, write_statistics=False)
        writing.result()


def read_table(path: Path) -> "FeatureTable":
    """Rows may have been removed, sorted or relabelled in a spreadsheet, and columns added."""
    from affectscope.engine.features.table import COLUMNS, NOTE_COLUMNS, FeatureTable

    context, windows = _read_companion(path)
    frame = _read_cells(path, context)
    names = [name for name in frame if name in context.units or describe_feature(name).definition]
    if not names:
        raise InputError(f"{path} holds no raw features. Write it with --values raw or all.")
    ours = (
        *COLUMNS,
        *names,
        *(name for name in frame if name.endswith((":baseline", ":corrected"))),
    )
    others = frame.columns.difference(ours, sort=False)
    notes = [
        n for n in others if n.startswith(tuple(NOTE_COLUMNS)) and n not in context.user_columns
    ]
    own = tuple(name for name in others if name not in notes)
    defaults = {"scale_min": 1.0, "scale_max": 9.0, "time_known": False, "simulated": False}
    frame = frame.assign(**{name: value for name, value in defaults.items() if name not in frame})
    try:
        frame = typed(frame.reindex(columns=[*COLUMNS, *own, *notes]), own).join(
            frame[names].astype(float)
        )
    except ValueError as error:
        raise InputError(
            f"{path} has an empty cell or text where a number belongs: {error}"
        ) from error
    windows = windows.reindex(columns=[*_PLACE, *names])
    is_past = windows["baseline"] == ""
    window_s = context.window_s
    if not context.units and frame.duplicated(["participant", "file", "trial"]).any():
        window_s = float(frame["duration_s"].iloc[0])
    return FeatureTable(
        frame=frame,
        feature_names=names,
        baseline_windows=windows[~is_past].reset_index(drop=True),
        history=windows[is_past].drop(columns="baseline").reset_index(drop=True),
        settings=context.settings,
        window_s=window_s,
        rule=context.rule,
        inputs=context.inputs,
        formats=context.formats,
        user_columns=own,
        problems=context.problems,
        notices=context.notices,
    )


def _read_companion(path: Path) -> tuple[_Context, "pd.DataFrame"]:
    import pandas as pd
    import pyarrow as pa
    from pyarrow import parquet

    companion = companion_of(path)
    if not companion.exists():
        alone = f"{companion.name} is not beside {path}, so its baselines and settings are unknown."
        return _Context(problems=(alone,)), pd.DataFrame(columns=_PLACE)
    try:
        stored = parquet.ParquetFile(pa.BufferReader(companion.read_bytes())).read()
        text = stored.schema.metadata[b"affectscope"]
        if (found := _Version.model_validate_json(text).format_version) > FORMAT_VERSION:
            raise InputError(f"{companion} has format {found}. Update Affectscope to read it.")
        return _Context.model_validate_json(text), stored.to_pandas()
    except (pa.ArrowException, OSError, KeyError, TypeError, ValidationError) as error:
        raise InputError(f"{companion} is damaged. Compute the table again.") from error


def _read_cells(path: Path, context: _Context) -> "pd.DataFrame":
    """Our own file is read at once; one that a spreadsheet saved again, like any sheet."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    from affectscope.engine.features.table import COLUMNS, NOTE_COLUMNS

    header = header_naming(path, _REQUIRED)
    kinds = {
        name: COLUMNS.get(name) or NOTE_COLUMNS.get(name.partition("_")[0] + "_") for name in header
    }
    text = [name for name, kind in kinds.items() if kind in (str, bool)]
    with path.open("rb") as file:
        untouched = file.read(len(_OUR_OPENING)) == _OUR_OPENING
    if untouched:
        types = dict.fromkeys(text, pa.string()) | dict.fromkeys(context.units, pa.float64())
        try:
            frame = arrow_csv.read_csv(
                path,
                arrow_csv.ReadOptions(block_size=1 << 24),
                arrow_csv.ParseOptions(newlines_in_values=True),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    null_values=["", "NA"],
                    true_values=[],
                    false_values=[],
                    timestamp_parsers=[],
                ),
            ).to_pandas()
        except pa.ArrowException as error:
            raise InputError(f"{path} is not a whole feature table: {str(error)[:200]}") from error
    else:
        frame = read_sheet(path, _REQUIRED, text=text)
    if frame.empty:
        raise InputError(f"{path} has no rows.")
    for name in frame.select_dtypes(exclude="number"):
        cells = frame[name].map(lambda cell: unguard_text(str(cell)), na_action="ignore")
        frame[name] = (
            ~cells.str.lower().isin(["false", "0", ""]) if kinds.get(name) is bool else cells
        )
    return frame.rename(columns=unguard_text)
