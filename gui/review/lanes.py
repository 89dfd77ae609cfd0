"""Which lanes Review shows: recorded or cleaned, and where each derived curve goes."""

from collections.abc import Iterator
from dataclasses import replace

from affectscope.gui.review.detections import CLEANED, Found
from affectscope.gui.review.document import Document
from affectscope.gui.widgets.traces_lanes import Lane, lanes_of


def review_lanes(document: Document, found: Found) -> list[Lane]:
    lanes = lanes_of(document.recording, document.shown)
    return [shown for lane in lanes for shown in _with_curves(lane, document, found)]


def _with_curves(lane: Lane, document: Document, found: Found) -> Iterator[Lane]:
    curves = dict(found.curves.get(lane.channel, {}))
    cleaned = curves.pop(CLEANED, None)
    is_cleaned = document.cleaned and cleaned is not None
    if document.cleaned and cleaned is not None:
        lane = replace(lane, curves=(cleaned[0],), unit=cleaned[1])
    elif document.cleaned:
        lane = replace(lane, note="raw")
    if not document.detections:
        curves = {}
    # A curve is laid over a trace only where the two share a unit and a zero.
    over = [
        name
        for name, (_, unit) in curves.items()
        if unit == lane.unit and (name == "tonic" or (name == "envelope" and is_cleaned))
    ]
    note = lane.note or " ".join(f"+{name}" for name in over)
    yield replace(lane, curves=(*lane.curves, *(curves[name][0] for name in over)), note=note)
    for name, (curve, unit) in curves.items():
        if name not in over:
            yield replace(
                lane, title=name.capitalize(), unit=unit, curves=(curve,), note=lane.title
            )
