"""Names that several formats leave to us, and conventions that they share."""

import re
from dataclasses import replace
from pathlib import Path

from affectscope.engine.readers.formats import stem_of
from affectscope.engine.recording import Annotation, AnnotationKind, ChannelRef, Recording


def stream_name(rate_hz: float = 0.0, streams: int = 1) -> str:
    """Not the file's name, so that edits survive renaming it and exports do not reveal it."""
    return "Signals" if streams == 1 else f"Signals-{rate_hz:g}Hz"


def participant_named_by(path: Path) -> str:
    bids = re.match(r"sub-[A-Za-z0-9]+(?=_)", path.name)
    return bids[0] if bids else stem_of(path)


def same_person(name: str, other: str) -> bool:
    """Case does not count, and a bare number, such as 7, stands for `s07` or `sub-007`."""
    if name.isdecimal() or other.isdecimal():
        numbers = [[n.lstrip("0") for n in re.findall(r"\d+", text)] for text in (name, other)]
        return numbers[0] == numbers[1]
    return name.casefold().removeprefix("sub-") == other.casefold().removeprefix("sub-")


def with_marked_spans(recording: Recording) -> Recording:
    """Follow MNE: `BAD_blink` marks a span bad, and `text@@Fp1` belongs to one channel."""
    refs = {ref.label: ref for ref, _ in recording.channels()}

    def marked(annotation: Annotation) -> Annotation:
        text, joint, label = annotation.label.rpartition("@@")
        channels: tuple[ChannelRef, ...] = annotation.channels
        if joint and label in refs:
            annotation = replace(annotation, label=text, channels=(*channels, refs[label]))
        if re.match(r"BAD(?![A-Za-z])|(?i:bad)_|Bad Interval", annotation.label):
            annotation = replace(annotation, kind=AnnotationKind.BAD)
        return annotation

    return replace(recording, annotations=tuple(map(marked, recording.annotations)))
