"""Our own session format, which holds everything."""

from pathlib import Path

from affectscope.engine.exporters.options import Job
from affectscope.engine.exporters.readback import ReadBack
from affectscope.engine.recording import Recording
from affectscope.engine.sessions.hdf5 import write_session


def write_hdf5(recording: Recording, path: Path, job: Job) -> ReadBack:
    write_session(recording, path, progress=job.progress)
    if any(stream.metadata.get("source_id") is not None for stream in recording.streams):
        job.changes.append(
            "Timestamps are corrected times from the start. The raw LSL times and clock offsets "
            "stay in the recorded file."
        )
    return lambda: None  # write_session has read the file back.
