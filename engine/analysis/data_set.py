"""A feature table together with the recordings that its rows came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib

from affectscope.engine.analysis.naming import describe_rows
from affectscope.engine.features.extract import load_features
from affectscope.engine.features.table import FeatureTable
from affectscope.engine.features.table_file import is_feature_table
from affectscope.engine.progress import Progress
from affectscope.engine.readers import Source, find_sources
from affectscope.engine.recording import RatingRule

# Below this, starting other processes costs more than they save.
_LEAST_BYTES_FOR_JOBS = 300e6
_MOST_JOBS = 4


@dataclass(frozen=True, eq=False)
class DataSet:
    """`sources` are by file and participant. The rows of a written feature table have none."""

    inputs: tuple[Path, ...]
    table: FeatureTable
    sources: dict[tuple[Path, str], Source]
    summary: str

    def source_of(self, row: Any) -> Source:
        """The recording of a row of the table, with the trials that a trial table gave it."""
        path, participant = Path(row["file"]).resolve(), row["participant"]
        return self.sources.get((path, participant)) or Source(path, participant)

    def reads(self, path: Path) -> bool:
        return path.resolve() in {file for file, _ in self.sources}


def open_data_set(
    inputs: Sequence[Path], window_s: float | None, rule: RatingRule, progress: Progress
) -> DataSet:
    recordings = [path for path in inputs if not is_feature_table(path)]
    found = find_sources(recordings, progress=progress).sources if recordings else ()
    sources = {(source.path.resolve(), source.participant): source for source in found}
    size_bytes = sum(path.stat().st_size for path in {path for path, _ in sources})
    jobs = min(joblib.cpu_count(), _MOST_JOBS) if size_bytes > _LEAST_BYTES_FOR_JOBS else 1
    table = load_features(inputs, window_s=window_s, rule=rule, jobs=jobs, progress=progress)
    name = inputs[0].name + (len(inputs) > 1) * f" and {len(inputs) - 1} more"
    return DataSet(tuple(inputs), table, sources, f"{name}: {describe_rows(table)}")
