"""Which lanes Review shows: recorded or cleaned, and where each derived curve goes."""

from collections.abc import Iterator
from dataclasses import replace

from affectscope.engine.recording.units import DEAP_GSR_UNIT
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
    # Muscle tone is a step on the way to bursts, and says little beside the envelope.
    curves.pop("tone", None)
    if not document.detections:
        curves = {}
    # A curve is laid over a trace only where the two share a unit, a zero and a direction.
    fitting = ["tonic", "envelope"] if is_cleaned else ["tonic"] * (lane.unit != DEAP_GSR_UNIT)
    over = [name for name, (_, unit) in curves.items() if name in fitting and unit == lane.unit]
    fault = found.faults.get(lane.channel, "").partition(":")[0]
    note = lane.note or fault or " ".join(f"+{name}" for name in over)
    yield replace(lane, curves=(*lane.curves, *(curves[name][0] for name in over)), note=note)
    for name, (curve, unit) in curves.items():
        if name not in over:
            yield replace(
                lane, title=name.capitalize(), unit=unit, curves=(curve,), note=lane.title
            )
