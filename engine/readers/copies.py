"""A session's copies and exports, whose trials would land on both sides of a split."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.readers.formats import Format, format_of
from affectscope.engine.recording import Recording

_COMPARED_SAMPLES = 256
# Far wider than an export's rounding, and far closer than two recordings come.
_SAME_WITHIN_SHARE = 0.02


def find_copies(recordings: dict[Path, Recording]) -> dict[Path, Path]:
    """Each copy's original: one person, the same trials, and the same first samples."""
    originals: dict[object, list[Path]] = defaultdict(list)
    copies = {}
    for path in sorted(recordings, key=lambda p: (format_of(p) != Format.SESSION, len(str(p)), p)):
        recording = recordings[path]
        if not (recording.trials and recording.regular_streams):
            continue
        trials = tuple((round(t.onset_s, 3), t.label, t.valence) for t in recording.trials)
        alike = originals[recording.participant, trials]
        original = None
        with suppress(InputError, OSError):  # A damaged file is reported when it is measured.
            original = next((p for p in alike if _begin_alike(recordings[p], recording)), None)
        if original:
            copies[path] = original
        else:
            alike.append(path)
    return copies


def _begin_alike(original: Recording, other: Recording) -> bool:
    ours, theirs = (
        stream.read(0, min(stream.sample_count, _COMPARED_SAMPLES)).astype(float)
        for stream in (original.regular_streams[0], other.regular_streams[0])
    )
    if ours.shape != theirs.shape or not ours.size:
        return False
    spans = np.ptp(ours, axis=1)
    varied = spans > 0
    errors = np.abs(ours - theirs).max(axis=1)
    return bool(varied.any() and np.all(errors[varied] <= _SAME_WITHIN_SHARE * spans[varied]))
