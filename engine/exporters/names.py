"""Names that are unique in one file and within its format's limits."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from affectscope.engine.exporters.event_text import CONTROL
from affectscope.engine.exporters.options import Job
from affectscope.engine.recording import ChannelRef, Stream


def ascii_text(text: str) -> str:
    """The nearest printable ASCII."""
    spelled = re.sub("[µμ]", "u", text).replace("°", "deg").replace("ß", "ss")
    bare = (c for c in unicodedata.normalize("NFKD", spelled) if not unicodedata.combining(c))
    return re.sub(r"[^ -~]", "_", "".join(bare))


def distinct(names: Iterable[str], limit: int = 200, joint: str = "~") -> list[str]:
    """Cut names to `limit` characters, and number those that then repeat in any letter case."""
    taken: set[str] = set()
    unique = []
    for name in names:
        candidate, number = name[:limit].strip(), 1
        while candidate.casefold() in taken:
            number += 1
            ending = f"{joint}{number}"
            candidate = name[: limit - len(ending)].strip() + ending
        taken.add(candidate.casefold())
        unique.append(candidate)
    return unique


def wanted_labels(streams: Sequence[Stream]) -> dict[ChannelRef, str]:
    """Each channel's label, after its stream's name where two streams use the same one."""
    refs = [ChannelRef(s.name, channel.label) for s in streams for channel in s.channels]
    uses = Counter(ref.label for ref in refs)
    return {ref: ref.label if uses[ref.label] == 1 else " ".join(ref) for ref in refs}


def file_labels(
    streams: Sequence[Stream], job: Job, *, ascii_only: bool = False, reserved: Sequence[str] = ()
) -> dict[ChannelRef, str]:
    """Labels that are safe in a table's header and in a list of channels."""
    wanted = wanted_labels(streams)
    cleaned = (CONTROL.sub(" ", ascii_text(t) if ascii_only else t) for t in wanted.values())
    safe = (re.sub(r'^[\s=+\-@\']+|[|"\\]', "_", text) for text in cleaned)
    names = dict(zip(wanted, distinct([*reserved, *safe])[len(reserved) :], strict=True))
    job.note("Renamed", [f"{r.label} → {name}" for r, name in names.items() if name != r.label])
    return names


def labels_of(stream: Stream, names: dict[ChannelRef, str]) -> tuple[str, ...]:
    return tuple(names[ChannelRef(stream.name, channel.label)] for channel in stream.channels)
