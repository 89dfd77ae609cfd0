"""Checking a written file against what it should hold, before it is given its name."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.events import Event, with_events
from affectscope.engine.exporters.gather import blocks
from affectscope.engine.progress import Progress
from affectscope.engine.recording import ChannelRef, Recording, SampleArray, Stream

ReadBack = Callable[[], None]
"""What a writer returns: it reads the files again, and raises InputError if they are wrong."""

FLOAT32_STEP = 2.0**-23
READING_BACK = "Reading back"


def require(condition: object, what: str) -> None:
    if not condition:
        raise InputError(f"The export did not read back as written ({what}), so it was not kept.")


def check_block(
    expected: SampleArray, found: SampleArray, name: str, steps: ArrayLike = 0, share: float = 0
) -> None:
    """Samples may differ by their channel's step, or by a `share` of their size."""
    require(expected.shape == found.shape, f"the number of samples of {name}")
    if expected.dtype.kind not in "biuf":
        require(np.array_equal(expected, found), f"the samples of {name}")
        return
    with np.errstate(invalid="ignore"):
        error = np.subtract(found, expected, dtype=np.float64)
        np.abs(error, out=error)
        allowed = np.reshape(steps, (-1, 1))
        near = error <= (allowed + share * np.abs(expected, dtype=float) if share else allowed)
    if not near.all():
        missing = ~np.isfinite(expected)
        # A format with steps has no NaN, and fills its place.
        kept = missing if np.any(steps) else missing & ~np.isfinite(found)
        tiny = error < np.finfo(np.float32).tiny if share else False
        require((near | kept | tiny).all(), f"the samples of {name}")


def check_stream(
    expected: Stream, found: Stream, progress: Progress, steps: ArrayLike = 0, share: float = 0
) -> None:
    check_channels(expected, found)
    count = expected.sample_count
    require(found.sample_count == count, f"the number of samples of {expected.name}")
    for first, stop in blocks(count, len(expected.channels)):
        progress(first, count, READING_BACK)
        check_block(expected.read(first, stop), found.read(first, stop), found.name, steps, share)


def check_channels(expected: Stream, found: Stream) -> None:
    def kinds(stream: Stream) -> list[tuple[str, bool]]:
        return [(channel.signal, channel.bad) for channel in stream.channels]

    require(kinds(expected) == kinds(found), f"the channels of {expected.name}")


def check_marks(
    recording: Recording, events: Sequence[Event], found: Recording, tolerance_s: float = 1e-6
) -> None:
    """The events that were written come back with their labels, at their times."""
    refs = {name: ChannelRef("", name) for event in events for name in event.channels}
    expected = with_events(recording, events, refs)
    require(found.simulated == expected.simulated, "whether it is simulated")
    for what, wanted, got in zip(
        ("annotations", "trials", "estimates"), _marks(expected), _marks(found), strict=True
    ):
        require([mark[0] for mark in wanted] == [mark[0] for mark in got], f"the {what}")
        errors = np.subtract([mark[1] for mark in wanted], [mark[1] for mark in got])
        require(np.all(np.abs(errors) <= tolerance_s), f"the times of the {what}")


def _marks(recording: Recording) -> list[Sequence[tuple[str, float]]]:
    # Once for each channel, because EDF joins annotations that differ only in their channel.
    per_channel = [mark for mark in recording.annotations for _ in mark.channels or [None]]
    return [
        sorted((f"{mark.kind} {mark.label}", mark.onset_s) for mark in per_channel),
        sorted((trial.label, trial.onset_s) for trial in recording.trials),
        sorted(("", estimate.time_s) for estimate in recording.estimates),
    ]
