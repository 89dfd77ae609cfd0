"""Tells DREAMER, DEAP and a plain matrix of samples apart."""

from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.readers.deap import deap_recording
from affectscope.engine.readers.limits import MAX_ARCHIVE_BYTES, MAX_CHANNELS
from affectscope.engine.readers.mat5 import stored_variables, unpacked
from affectscope.engine.readers.naming import stream_name
from affectscope.engine.readers.rates import without_rate
from affectscope.engine.recording import Recording, Stream
from affectscope.engine.recording.identify import identify


def read_matlab(path: Path) -> Recording:
    stored = stored_variables(path)
    if {"data", "labels"} <= stored.keys():
        data, labels = (unpacked(path, stored[n], MAX_ARCHIVE_BYTES) for n in ("data", "labels"))
        return deap_recording(path, data.numbers(), labels.numbers(), "simulated" in stored)
    first = next(iter(stored.values()), None)
    if first and len(stored) == 1 and (only := unpacked(path, first, MAX_ARCHIVE_BYTES)).is_numeric:
        samples = only.numbers()
        if samples.ndim == 2 and 0 < min(samples.shape) <= MAX_CHANNELS:
            samples = samples if len(samples) < samples.shape[1] else samples.T
            stream = Stream.from_array(stream_name(), 1.0, [identify("")] * len(samples), samples)
            return without_rate(Recording((stream,), format="MATLAB matrix"))
    raise InputError(
        f"{path} is neither DEAP (data and labels), DREAMER, nor one matrix of samples. "
        f"It holds: {', '.join(stored)[:200] or 'nothing'}."
    )
