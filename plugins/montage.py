"""The electrodes, mirror pairs and regions that a list of EEG labels makes."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from affectscope.engine.features.contract import BoolArray, site_name
from affectscope.engine.features.selection import numbered
from affectscope.engine.recording.electrodes import (
    electrode_sites,
    mirror_electrode,
    uses_bank_labels,
)

_LOBES = {
    "frontal": r"(Fp|AF|F)(z|\d+)",
    "central": r"(FC|C|CP)(z|\d+)",
    "temporal": r"(FT|T|TP)\d+",
    "parietal": r"P(z|\d+)",
    "occipital": r"(PO|O|I)(z|\d+)",
    "left": r".*[13579]",
    "right": r".*[24680]",
}
_PREFIX = re.compile(r"^eeg[\s_.:-]+", re.IGNORECASE)
_BIPOLAR = re.compile(r"[a-z]{1,2}(z|\d+)\s*-\s*[a-z]{1,2}(z|\d+)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Montage:
    """`pairs` holds the rows of a left and a right electrode; `regions` a mask of rows."""

    channels: tuple[str, ...]
    unipolar: BoolArray
    pairs: dict[str, tuple[int, int]]
    regions: dict[str, BoolArray]

    @property
    def sites(self) -> dict[str, tuple[str, ...]]:
        return {"channel": self.channels, "pair": tuple(self.pairs), "region": tuple(self.regions)}


@lru_cache(maxsize=16)
def montage_of(labels: tuple[str, ...]) -> Montage:
    """A label that names no electrode is measured under its own name, and joins no pair or lobe."""
    bare = [_PREFIX.sub("", label.strip()) for label in labels]
    banked = uses_bank_labels(bare)
    known = electrode_sites(labels)
    names = numbered(
        [name or _own_name(label, banked) for name, label in zip(known, bare, strict=True)]
    )
    rows = {name: row for row, name in enumerate(names) if name == known[row]}
    pairs = {
        f"{name}-{mirror_electrode(name)}": (row, rows[mirror_electrode(name)])
        for name, row in rows.items()
        if name[-1] in "13579" and mirror_electrode(name) in rows
    }
    unipolar = np.array(
        [
            bool(name) or not _BIPOLAR.fullmatch(label)
            for name, label in zip(known, bare, strict=True)
        ]
    )
    regions = {"all": unipolar if unipolar.any() else ~unipolar}
    for lobe, pattern in _LOBES.items():
        members = np.array([name in rows and bool(re.fullmatch(pattern, name)) for name in names])
        # A region of one electrode, or the same as another, would repeat its features.
        if members.sum() > 1 and not any((members == other).all() for other in regions.values()):
            regions[lobe] = members
    return Montage(tuple(names), unipolar, pairs, regions)


def _own_name(label: str, banked: bool) -> str:
    """Socket C3 of a dense cap must not pass for electrode C3, nor a channel for a region."""
    name = site_name(label)
    return f"ch_{name}" if banked or name in (*_LOBES, "all") else name
