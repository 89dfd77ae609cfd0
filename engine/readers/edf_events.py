"""The annotations and Status codes of an EDF or BDF file, and when each record began."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from affectscope.engine.errors import InputError
from affectscope.engine.readers.codes import MAX_CODES, changes
from affectscope.engine.readers.edf_header import EdfHeader, EdfSignal
from affectscope.engine.readers.edf_samples import record_blocks
from affectscope.engine.readers.limits import MAX_EVENTS, check_limit
from affectscope.engine.recording import Annotation

_TIME = rb"\d{1,12}(?:\.\d{0,30})?"
_ENTRY = re.compile(rb"([+-]%s)(?:\x15(%s))?\x14([^\x00]*)" % (_TIME, _TIME))
_TRIGGER_LABEL = re.compile(r"status|trig(ger)?s?( ?\d+)?|sti ?\d+|stim", re.IGNORECASE)


@dataclass(frozen=True)
class EdfEvents:
    """Times count from the first record, which began `lag_s` after the header's whole second."""

    annotations: list[Annotation]
    record_starts_s: list[float]
    lag_s: float = 0.0


def read_events(header: EdfHeader) -> EdfEvents:
    """`record_starts_s` is filled only where records may have gaps between them."""
    found: list[tuple[float, float, str]] = []
    starts_s: list[float] = []
    gapped = header.variant[3:5] == "+D"
    signals = [s for s in header.signals if s.holds_annotations and s.per_record]
    for signal in signals:
        keeps_time = signal is signals[0]
        low, high = signal.position, signal.position + signal.per_record
        for block in record_blocks(header, 0, header.records, signal.per_record):
            rows = header.read_bytes(block.start, block.stop, low, high)[:, :-1]
            # Most records hold only their own time, which takes two separators.
            wanted = np.count_nonzero(rows == 0x14, axis=1) > (2 if keeps_time else 0)
            wanted[0] = True
            for row in range(len(rows)) if gapped else np.flatnonzero(wanted):
                entries = _ENTRY.findall(rows[row].tobytes())
                if keeps_time and entries and (gapped or block.start + row == 0):
                    starts_s.append(float(entries[0][0]) if entries[0][2][:1] == b"\x14" else 0.0)
                found += [
                    (float(onset), float(duration or 0), text.decode(errors="replace"))
                    for onset, duration, texts in entries
                    for text in texts.split(b"\x14")
                    if text
                ]
            check_limit(header.path, "annotations", len(found), MAX_EVENTS)
    if gapped and len(starts_s) != header.records:
        raise InputError(f"{header.path} has gaps, but does not say when each record began.")
    lag_s = starts_s[0] if starts_s else 0.0
    annotations = [Annotation(round(at - lag_s, 9), length, text) for at, length, text in found]
    return EdfEvents(annotations, [start - lag_s for start in starts_s] if gapped else [], lag_s)


def trigger_signals(header: EdfHeader) -> list[EdfSignal]:
    """BioSemi's Status channel is the last, even where its label has been lost."""
    signals = [s for s in header.signals if not s.holds_annotations and s.per_record]
    unlabelled = [s for s in signals[-1:] if not s.label and header.sample_bytes == 3]
    return unlabelled or [s for s in signals if _TRIGGER_LABEL.fullmatch(s.label)]


def read_codes(
    header: EdfHeader, signal: EdfSignal, mask: int
) -> tuple[NDArray[np.intp], NDArray[np.int64]] | None:
    """Where the code changes and to what, or None if it changes too often to be a code.

    Codes are the low 16 bits: BioSemi keeps the state of the amplifier above them.
    """
    places, codes, last = [], [], -1
    # Some writers stretch the codes to fill the digital range. BioSemi's own are never scaled.
    scaled = abs(signal.gain - 1) > 0.01 and not (header.sample_bytes == 3 and signal.gain > 0.03)
    low, high = signal.position, signal.position + signal.per_record
    for block in record_blocks(header, 0, header.records, signal.per_record):
        if scaled:
            digital = header.read_digital(block.start, block.stop, low, high)
            values = np.rint(digital * signal.gain + signal.offset).ravel()
        else:
            values = (header.view(block.start, block.stop, low, high, "<u2") & mask).ravel()
        changed = changes(values, last)
        places.append(changed + block.start * signal.per_record)
        codes.append(values[changed].astype(np.int64))
        last = int(values[-1])
        if sum(map(len, places)) > MAX_CODES:
            return None
    found = np.concatenate(codes)
    if np.all(found >> 8 == 0xFF):  # Trigger inputs 9 to 16 read high with nothing plugged in.
        found &= 0xFF
    return np.concatenate(places), found
