"""The work on one recording. It runs in worker processes, which start faster without pandas."""

from dataclasses import dataclass, replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from affectscope.engine.errors import InputError
from affectscope.engine.features import cache
from affectscope.engine.features.rows import Gauge, Gauges, measure_recording
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.readers import Source
from affectscope.engine.recording import Recording


@dataclass(frozen=True, eq=False)
class Job:
    """`earlier` is what the cache holds of the source."""

    source: Source
    window_s: float | None
    settings: ProcessingSettings
    earlier: cache.Entry

    def source_at(self, path: Path) -> Source:
        """The source itself, or the file that holds one of its baselines."""
        return (
            self.source
            if path == self.source.path
            else replace(self.source, path=path, trials=None)
        )

    @property
    def is_done(self) -> bool:
        """Work that met a problem is tried again: a baseline may have turned up since."""
        if self.earlier.measured is None or self.earlier.measured.problems:
            return False
        try:
            known = self.earlier.fingerprints
            return all(self.source_at(path).fingerprint() == known[path] for path in known)
        except (InputError, OSError):
            return False


class _CachingGauges(Gauges):
    def __init__(self, job: Job) -> None:
        self.job, self.entry = job, cache.Entry()
        super().__init__(self.open(job.source.path), job.settings)

    def open(self, path: Path) -> Recording:
        source = self.job.source_at(path)
        self.entry.fingerprints[path] = source.fingerprint()
        return replace(source.open(), path=path)

    def gauge_for(self, recording: Recording) -> Gauge:
        assert recording.path is not None
        key = cache.signals_key(recording, self.job.source_at(recording.path))
        self.entry.spans[key] = dict(self.job.earlier.spans.get(key, {}))
        return Gauge(recording, self.settings, self.entry.spans[key])


def run_job(job: Job) -> cache.Entry | str:
    """The measurements, or a sentence on why the file gave none."""
    try:
        # The matrices are small: further threads only compete with the other jobs.
        with threadpool_limits(1):
            gauges = _CachingGauges(job)
            gauges.entry.measured = measure_recording(gauges, job.window_s)
    except (InputError, OSError, MemoryError) as error:
        named = job.source.path.name in str(error)
        return str(error) if named else f"{job.source.path}: {error or 'out of memory.'}"
    return gauges.entry
