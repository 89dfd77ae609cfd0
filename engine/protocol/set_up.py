"""What is checked before a recording starts, and kept with it."""

import math
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from affectscope.engine.acquisition.status import Status
from affectscope.engine.errors import InputError
from affectscope.engine.protocol.pseudonyms import check_pseudonym, session_path
from affectscope.engine.protocol.study import Study
from affectscope.engine.recording import ChannelRef, Purpose

if TYPE_CHECKING:
    from affectscope.engine.features.contract import Verdict

CHECK = "electrode_check"
_UNPLANNED_S = 3600.0


@dataclass(frozen=True)
class DiskForecast:
    free_bytes: int
    session_bytes: float
    length_s: float

    @classmethod
    def of(cls, study: Study, bytes_per_s: float) -> "DiskForecast":
        folder = study.sessions_folder.absolute()
        existing = next((path for path in (folder, *folder.parents) if path.exists()), None)
        length_s = study.expected_s if study.runs_trials else _UNPLANNED_S
        free = shutil.disk_usage(existing).free if existing else 0
        return cls(free, bytes_per_s * length_s, length_s)

    @property
    def enough(self) -> bool:
        """While a session is saved, it exists twice; and sessions overrun."""
        return self.free_bytes > 3 * self.session_bytes

    def describe(self) -> str:
        free = f"{size_text(self.free_bytes)} free"
        if not self.session_bytes:
            return free
        return f"{free}; {self.length_s / 60:.0f} min take {size_text(self.session_bytes)}"


def size_text(size_bytes: float) -> str:
    return (
        f"{size_bytes / 1e9:,.1f} GB" if size_bytes >= 1e9 else f"{math.ceil(size_bytes / 1e6)} MB"
    )


def doubts(
    study: Study, participant: str, purpose: Purpose, status: Status, *, simulated: bool, part: str
) -> list[str]:
    """What the operator should confirm before recording. What rules it out raises InputError."""
    folder = study.sessions_folder
    check_pseudonym(folder, participant)
    if not status.streams:
        raise InputError("No stream is connected. Tick at least one.")
    if study.runs_trials and (files := study.missing_files()):
        raise InputError(f"{len(files)} stimulus files are missing, first of all {files[0]}.")
    found = [f"The stream {choice} is missing." for choice in status.missing]
    found += [f"{stream.name} has stalled." for stream in status.streams if stream.stalled]
    if not (disk := DiskForecast.of(study, status.bytes_per_s)).enough:
        found.append(f"The disk may fill: {disk.describe()}, and saving needs as much again.")
    if (path := session_path(folder, participant, part)).stem != participant and not part:
        found.append(f"{participant} already has a session. This one would be {path.name}.")
    if simulated and purpose is Purpose.REAL:
        found.append("A simulated stream is ticked, yet this session is marked as real.")
    return found


def electrode_check(verdicts: Mapping[ChannelRef, "Verdict"]) -> list[dict[str, str]]:
    return [
        {"stream": ref.stream, "channel": ref.label, "verdict": str(v.level), "reason": v.reason}
        for ref, v in verdicts.items()
    ]


def set_up_record(status: Status, verdicts: Mapping[ChannelRef, "Verdict"]) -> dict[str, Any]:
    """Session metadata: the electrode check, and the streams that were missing."""
    return {CHECK: electrode_check(verdicts), "set_up": {"missing_streams": list(status.missing)}}
