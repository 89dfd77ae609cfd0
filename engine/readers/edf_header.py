"""The header of an EDF or BDF file, and the bytes of its records."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from affectscope.engine.errors import InputError
from affectscope.engine.readers.limits import MAX_CHANNELS, MAX_DURATION_S, check_limit

_FIELD_WIDTHS = (16, 80, 8, 8, 8, 8, 8, 80, 8, 32)
# Below this many unwanted bytes a record, one long read beats a read for each record.
_WORTH_SKIPPING = 16_384


@dataclass(frozen=True)
class EdfSignal:
    """`position` counts the samples of other signals that precede this one's in a record."""

    label: str
    transducer: str
    unit: str
    gain: float
    offset: float
    prefiltering: str
    per_record: int
    position: int

    @property
    def holds_annotations(self) -> bool:
        return self.label in ("EDF Annotations", "BDF Annotations")


@dataclass(frozen=True)
class EdfHeader:
    path: Path
    sample_bytes: int
    patient: str
    recording: str
    started_at: datetime | None
    variant: str
    records: int
    record_s: Fraction
    record_bytes: int
    signals: tuple[EdfSignal, ...]

    def rate_hz(self, signal: EdfSignal) -> float:
        return float(signal.per_record / self.record_s)

    def read_bytes(self, first: int, stop: int, low: int, high: int) -> NDArray[np.uint8]:
        """Samples `low` up to `high` of each record, as bytes with a spare one after each row."""
        count, width = stop - first, (high - low) * self.sample_bytes
        start = 256 * (len(self.signals) + 1) + first * self.record_bytes + low * self.sample_bytes
        skipping = self.record_bytes - width >= _WORTH_SKIPPING
        stride = width if skipping else self.record_bytes
        buffer = np.empty(count * stride + 1, np.uint8)
        view, got = buffer.data, 0
        wanted = (count - 1) * stride + width
        with self.path.open("rb", buffering=0 if skipping else -1) as file:
            for record in range(count if skipping else 1):
                file.seek(start + record * self.record_bytes)
                got += file.readinto(view[got : got + (width if skipping else wanted)])  # type: ignore[attr-defined]
        if got < wanted:
            raise InputError(f"{self.path} has become shorter since it was opened.")
        return np.ndarray((count, width + 1), np.uint8, buffer, strides=(stride, 1))

    def view(self, first: int, stop: int, low: int, high: int, kind: str) -> NDArray[np.integer]:
        """The same bytes with an integer of this kind starting at each sample."""
        raw = self.read_bytes(first, stop, low, high)
        assert raw.base is not None
        strides = (raw.strides[0], self.sample_bytes)
        return np.ndarray((len(raw), high - low), kind, raw.base, strides=strides)

    def read_digital(self, first: int, stop: int, low: int, high: int) -> NDArray[np.integer]:
        """Samples `low` up to `high` of the records `first` up to `stop`, a row per record."""
        if self.sample_bytes == 2:
            return self.view(first, stop, low, high, "<i2")
        # Each three bytes are read as four, and the shifts drop the stranger and keep the sign.
        digital = self.view(first, stop, low, high, "<i4").copy()
        digital <<= 8
        digital >>= 8
        return digital


def read_header(path: Path) -> EdfHeader:
    with path.open("rb") as file:
        fixed = file.read(256).decode("latin-1")
        if fixed[:8].strip(" \0") != "0" and fixed[1:8] != "BIOSEMI":
            raise InputError(f"{path} is not an EDF or BDF file: it does not begin like one.")
        if len(fixed) < 256:
            raise InputError(f"{path} is cut short inside its header.")
        count = int(_number(path, fixed[252:256], "number of signals"))
        check_limit(path, "signals", count, MAX_CHANNELS)
        if count < 1:
            raise InputError(f"{path} holds no signals.")
        described = file.read(256 * count).decode("latin-1")
    if len(described) < 256 * count:
        raise InputError(f"{path} is cut short inside its header, which lists {count} signals.")
    signals = _signals(path, described, count)
    sample_bytes = 3 if fixed[1:8] == "BIOSEMI" else 2
    record_bytes = sample_bytes * sum(signal.per_record for signal in signals)
    records = _count_records(path, fixed, count, record_bytes)
    record_s = Fraction(str(_number(path, fixed[244:252], "record duration")))
    if record_s <= 0 and not all(signal.holds_annotations for signal in signals):
        raise InputError(f"{path} has records of {record_s} s, so its signals have no rate.")
    check_limit(path, "seconds", float(records * record_s), MAX_DURATION_S)
    return EdfHeader(
        path=path,
        sample_bytes=sample_bytes,
        patient=_trim(fixed[8:88]),
        recording=_trim(fixed[88:168]),
        started_at=_start(fixed),
        variant=_trim(fixed[192:236]),
        records=records,
        record_s=record_s,
        record_bytes=record_bytes,
        signals=signals,
    )


def is_own_export(header: EdfHeader) -> bool:
    """Our exports are always EDF+ or BDF+; our simulated DEAP files are plain BDF."""
    return "Affectscope" in header.recording and header.variant[3:4] == "+"


def _signals(path: Path, described: str, count: int) -> tuple[EdfSignal, ...]:
    fields, start = [], 0
    for width in _FIELD_WIDTHS:
        fields.append([_trim(described[start + n * width :][:width]) for n in range(count)])
        start += count * width
    signals, position = [], 0
    for label, transducer, unit, *ranges, prefiltering, size, _ in zip(*fields, strict=True):
        per_record = int(_number(path, size, f"sample count of {label!r}"))
        if per_record < 0:
            raise InputError(f"{path} gives {label!r} {per_record} samples a record.")
        low, high, digital_low, digital_high = (
            _number(path, text, f"range of {label!r}") for text in ranges
        )
        if low == high or digital_low == digital_high:
            gain, offset, unit = 1.0, 0.0, ""
        else:
            gain = (high - low) / (digital_high - digital_low)
            offset = low - digital_low * gain
        signals.append(
            EdfSignal(label, transducer, unit, gain, offset, prefiltering, per_record, position)
        )
        position += per_record
    return tuple(signals)


def _count_records(path: Path, fixed: str, signals: int, record_bytes: int) -> int:
    """A recorder that never closed its file leaves the count at -1 or 0."""
    declared = int(_number(path, fixed[236:244], "number of records"))
    present = (path.stat().st_size - 256 * (signals + 1)) // max(record_bytes, 1)
    if declared > present:
        raise InputError(
            f"{path} is cut short: its header lists {declared:,} records of {record_bytes:,} "
            f"bytes, and it holds {present:,}. Copy or download it again."
        )
    if not record_bytes or not present:
        raise InputError(f"{path} holds no samples.")
    return declared if declared > 0 else present


def _start(fixed: str) -> datetime | None:
    if fixed[88:100] == "Startdate X ":
        return None
    try:
        day, month, year, hour, minute, second = map(
            int, re.findall(r"\d+", f"{fixed[168:176]} {fixed[176:184]}")
        )
        full_year = re.match(r"Startdate \d\d-\w{3}-(\d{4})", fixed[88:168])
        year = int(full_year[1]) if full_year else year + (1900 if year >= 85 else 2000)
        return datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None


def _number(path: Path, text: str, what: str) -> float:
    try:
        value = float(_trim(text).replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{path} has a damaged header: the {what} is {_trim(text)!r}.")
    return value


def _trim(text: str) -> str:
    return text.strip(" \0")
