"""Affectscope's own sessions."""

from pathlib import Path

from affectscope.engine.readers.options import ReadOptions
from affectscope.engine.recording import Recording
from affectscope.engine.sessions.hdf5 import read_session


def read_session_file(path: Path, options: ReadOptions) -> Recording:
    return read_session(path)
