"""The data model. Arrays are channels by samples; times are seconds from the recording's start."""

from affectscope.engine.recording.channel import UNKNOWN_UNIT, Basis, Channel, ChannelRef, Signal
from affectscope.engine.recording.marks import (
    Annotation,
    AnnotationKind,
    Estimate,
    EventCorrection,
)
from affectscope.engine.recording.recording import Purpose, Recording
from affectscope.engine.recording.stream import (
    ArraySource,
    Excerpt,
    FloatArray,
    SampleArray,
    SampleRange,
    SampleSource,
    Segment,
    Stream,
)
from affectscope.engine.recording.trial import (
    BASELINE_LABEL,
    QUADRANTS,
    Baseline,
    RatingRule,
    Ties,
    Trial,
)

__all__ = [
    "BASELINE_LABEL",
    "QUADRANTS",
    "UNKNOWN_UNIT",
    "Annotation",
    "AnnotationKind",
    "ArraySource",
    "Baseline",
    "Basis",
    "Channel",
    "ChannelRef",
    "Estimate",
    "EventCorrection",
    "Excerpt",
    "FloatArray",
    "Purpose",
    "RatingRule",
    "Recording",
    "SampleArray",
    "SampleRange",
    "SampleSource",
    "Segment",
    "Signal",
    "Stream",
    "Ties",
    "Trial",
]
