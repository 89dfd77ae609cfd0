"""Files of every supported format as Recordings, and folders and trial tables as Sources."""

from affectscope.engine.readers.options import MissingRateError, ReadOptions
from affectscope.engine.readers.search import Sources, find_sources, read
from affectscope.engine.readers.source import Source

__all__ = ["MissingRateError", "ReadOptions", "Source", "Sources", "find_sources", "read"]
