"""Names and scalp positions of the 10-10 system's electrodes."""

import math
import re
from collections.abc import Iterable, Sequence

_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
# Rows from the forehead back, in steps of 10% from the vertex. Temporal rows continue their
# neighbours outwards.
_ROWS = {"Fp": 4, "AF": 3, "F": 2, "FC": 1, "C": 0, "CP": -1, "P": -2, "PO": -3, "O": -4, "I": -5}
_TEMPORAL_ROWS = {"FT": "FC", "T": "C", "TP": "CP"}
_REFERENCE_SUFFIX = r"(?:\s*[-:_/]\s*(?:ref|le|av|avg|car|a[12]|m[12]|a1a2|a1\+a2))?"
_NAME = re.compile(
    rf"(?:eeg[\s_.:-]*)?(fp|af|fc|ft|cp|tp|po|f|c|t|p|o|i)(z|10|[1-9]){_REFERENCE_SUFFIX}\.*",
    re.IGNORECASE,
)
# Dense caps of some makers are labelled by bank, A1 to H32, where C3 is not the 10-20 site.
_BANK_ONLY_LABEL = re.compile(r"[BDEGH]([1-9]|[12]\d|3[0-2])|[AC](1[1-9]|2\d|3[0-2])")
BANK_LABEL = re.compile(r"[A-I]\d{1,2}")
_ROW_SPELLINGS = {row.lower(): row for row in (*_ROWS, *_TEMPORAL_ROWS)}


def electrode_name(label: str) -> str | None:
    """The modern name of a scalp electrode: `EEG T3-REF` gives T7; `A1` and `Fp1-F7` give None."""
    match = _NAME.fullmatch(label.strip())
    if match is None:
        return None
    name = _ROW_SPELLINGS[match[1].lower()] + match[2].lower()
    name = _OLD_NAMES.get(name, name)
    row, step = _row_and_step(name)
    if row in _TEMPORAL_ROWS:
        exists = step >= 4
    elif row in _TEMPORAL_ROWS.values():
        exists = step <= 3
    else:
        exists = step <= 1 if row in ("Fp", "O", "I") else True
    return name if exists or name in ("O9", "O10") else None


def uses_bank_labels(labels: Iterable[str]) -> bool:
    """Whether labels such as C3 count a cap's sockets, and so name no electrode."""
    return sum(bool(_BANK_ONLY_LABEL.fullmatch(label)) for label in labels) >= 8


def electrode_sites(labels: Sequence[str]) -> list[str | None]:
    """Each label's electrode name, judged together with the rest of its montage."""
    banked = uses_bank_labels(labels)
    return [None if banked and BANK_LABEL.fullmatch(s) else electrode_name(s) for s in labels]


def mirror_electrode(name: str) -> str:
    """The electrode at the same place over the other hemisphere."""
    row = _row_and_step(name)[0]
    column = name.removeprefix(row)
    return name if column == "z" else f"{row}{int(column) + (1 if int(column) % 2 else -1)}"


def electrode_position(name: str) -> tuple[float, float]:
    """Seen from above with the nose up: x to the right, and 1 at the level of nose and ears."""
    row, step = _row_and_step({"O9": "I1", "O10": "I2"}.get(name, name))
    forward = _ROWS[_TEMPORAL_ROWS.get(row, row)]
    side = -1 if name[-1] in "13579" else 1
    if abs(forward) >= 4:
        angle, radius = math.radians(18 * step), forward / 5
        return side * abs(radius) * math.sin(angle), radius * math.cos(angle)
    # A row runs from the midline to the ring through Fpz, T7 and Oz, which it meets at 7 or 8.
    angle = math.radians(90 - 18 * forward)
    if step == 5:
        return side * math.sin(angle), math.cos(angle)
    across, midline = step / 4, forward / 5
    bend = (0.8 * math.cos(angle) - midline) * across**2
    return side * 0.8 * math.sin(angle) * across, midline + bend


def _row_and_step(name: str) -> tuple[str, int]:
    """The row's letters, and how many places the electrode lies from the midline."""
    row = name.rstrip("z0123456789")
    column = name.removeprefix(row)
    return row, 0 if column == "z" else (int(column) + 1) // 2
