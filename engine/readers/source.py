"""One person's recording, named but not yet opened."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from affectscope.engine.readers.formats import require_format
from affectscope.engine.readers.options import NO_OPTIONS, ReadOptions
from affectscope.engine.recording import Recording, Trial
from affectscope.engine.recording.mapping import assign_roles


@dataclass(frozen=True)
class Source:
    """`trials`, where a trial table gave them, replace the file's own."""

    path: Path
    participant: str
    options: ReadOptions = NO_OPTIONS
    trials: tuple[Trial, ...] | None = None

    def open(self, *, edited: bool = True) -> Recording:
        recording = require_format(self.path).read(self.path, self.options)
        recording = replace(recording, path=self.path, participant=self.participant)
        recording = assign_roles(recording, self.options.roles).without_stray_annotations()
        if self.trials is not None:
            recording = replace(recording, trials=self.trials)
        if not edited:
            return recording
        from affectscope.engine.sessions.edits import apply_edits

        return apply_edits(recording)

    def fingerprint(self) -> str:
        """Changes whenever `open` could give something else."""
        from affectscope.engine.sessions.edits import edits_fingerprint

        status = self.path.stat()
        parts = (self, status.st_size, status.st_mtime_ns)
        edits = edits_fingerprint(self.path, self.participant)
        return hashlib.sha256(repr((parts, edits)).encode()).hexdigest()
