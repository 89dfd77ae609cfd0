"""Recognising our own FIF, CSV and BIDS exports, for the readers."""

import re
from pathlib import Path

from affectscope.engine.recording import Recording


def reopen_export(path: Path) -> Recording | None:
    """The recording as it was exported, or None for a file that is not such an export."""
    name = path.name.lower()
    if name.endswith((".fif", ".fif.gz")):
        from affectscope.engine.exporters.fif import read_fif_export

        return read_fif_export(path)
    if not _is_ours(sidecar_of(path)):
        return None
    if name.endswith(("_eeg.vhdr", "_physio.tsv.gz")):
        from affectscope.engine.exporters.bids import read_bids_export

        return read_bids_export(path)
    from affectscope.engine.exporters.csv_files import read_csv_export

    return read_csv_export(path)


def is_companion(path: Path) -> bool:
    """Whether the file only belongs to another one, and so is no recording of its own."""
    if match := re.fullmatch(r"(.+)_(events|channels)\.csv", path.name):
        return _is_ours(path.with_name(f"{match[1]}.json"))
    if match := re.fullmatch(r"(.+)-\d+\.fif", path.name):
        first = path.with_name(f"{match[1]}.fif")
        # MNE starts another part only once the first has nearly 2 GB.
        return first.is_file() and first.stat().st_size > 2 * 10**9
    return False


def sidecar_of(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(".gz")).with_suffix(".json")


def _is_ours(sidecar: Path) -> bool:
    return sidecar.is_file() and b'"Affectscope":' in sidecar.read_bytes()
