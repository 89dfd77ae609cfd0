"""Sizes past which a file is refused, before any memory is spent on it."""

from pathlib import Path

from affectscope.engine.errors import InputError

MAX_CHANNELS = 4096
MIN_RATE_HZ = 1e-4
MAX_RATE_HZ = 1e6
MAX_DURATION_S = 366 * 86400.0
MAX_EVENTS = 1_000_000
MAX_SHEET_BYTES = 256 * 2**20
MAX_LINE_BYTES = 2**20
# Text and compressed formats cannot be read piecemeal, so their samples are held in memory.
MAX_HELD_BYTES = 4 * 2**30
MAX_ARCHIVE_BYTES = 2**30
MAX_UNPACKED_BYTES = 8 * 2**30


def check_limit(path: Path, what: str, value: float, limit: float) -> None:
    if not value <= limit:
        raise InputError(f"{path} declares {value:,.0f} {what}; the limit is {limit:,.0f}.")


def check_rate(path: Path, rate_hz: float) -> float:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(f"{path} declares a sampling rate of {rate_hz:g} Hz, which cannot be.")
    return float(rate_hz)
