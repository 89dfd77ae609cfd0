"""What the inspector shows of a span. These run in a thread and touch no widget."""

import math
from dataclasses import dataclass, field

from affectscope.engine.analysis.spectra import Spectra, span_spectra
from affectscope.engine.errors import InputError
from affectscope.engine.features.catalogue import describe_feature
from affectscope.engine.features.result import SpanResult
from affectscope.engine.features.rows import Gauge, Span, runs_of
from affectscope.engine.features.settings import saved_settings
from affectscope.engine.features.span import Analyser, Wanted
from affectscope.engine.progress import Progress
from affectscope.engine.recording import AnnotationKind, Channel, ChannelRef, Recording, Stream
from affectscope.gui.review.detections import CLEANED
from affectscope.gui.review.rows import Row

_MOST_VALUES = 20_000_000
_ROUNDING_S = 0.01


@dataclass(frozen=True)
class Request:
    """With `is_trial`, a short span is measured in the response windows, as tables measure it."""

    recording: Recording
    start_s: float
    stop_s: float
    is_trial: bool


@dataclass(frozen=True)
class Measured:
    """`scalp` holds, by measure, its unit and its value at each EEG channel."""

    rows: list[Row] = field(default_factory=list)
    scalp: dict[str, tuple[str, dict[str, float]]] = field(default_factory=dict)
    remark: str = ""


@dataclass(frozen=True)
class ChannelSpectra:
    spectra: Spectra
    channel: Channel
    cleaned: bool


def measure(request: Request) -> Measured:
    _check(request)
    settings, duration_s = saved_settings(), request.stop_s - request.start_s
    evoked = request.is_trial and duration_s < settings.short_trial_s
    gauge = Gauge(request.recording, settings)
    if not gauge.analyser.inputs:
        raise InputError("No processor takes these channels. Say what they hold under Channels…")
    result = gauge.analyse(Span(request.start_s, duration_s, evoked))
    remarks = [f"The {name} processor {why}." for name, why in result.failures.items()]
    if partly := {name: share for name, share in result.usable.items() if share < 0.995}:
        remarks.append("Usable: " + ", ".join(f"{name} {s:.0%}" for name, s in partly.items()))
    if evoked:
        remarks.append("A short trial: measured in the response windows.")
    rows = [_feature_row(name, value, result) for name, value in result.features.items()]
    return Measured(rows, _scalp(result, gauge.analyser), "\n".join(remarks))


def channel_spectra(
    request: Request, ref: ChannelRef, cleaned: bool, progress: Progress
) -> ChannelSpectra:
    recording, start_s, stop_s = request.recording, request.start_s, request.stop_s
    stream = recording.stream(ref.stream)
    row = stream.row_of(ref.label)
    own = _cleaned_stream(request, ref, stream.channels[row].signal) if cleaned else None
    if own is not None:
        stream, row = own, 0
    left_out = [
        (mark.onset_s, mark.stop_s)
        for mark in recording.annotations
        if mark.kind is AnnotationKind.BAD and (not mark.channels or ref in mark.channels)
    ]
    spectra = span_spectra(stream, row, start_s, stop_s, left_out=left_out, progress=progress)
    return ChannelSpectra(spectra, stream.channels[row], own is not None)


def values_per_second(recording: Recording) -> float:
    return sum(len(stream.channels) * stream.rate_hz for stream in recording.regular_streams)


def _check(request: Request) -> None:
    recording = request.recording
    per_second = values_per_second(recording)
    if per_second * (request.stop_s - request.start_s) > _MOST_VALUES:
        raise InputError(f"Select {_MOST_VALUES // per_second:,.0f} s or less to measure it here.")
    if any(
        request.start_s + _ROUNDING_S < start_s < request.stop_s - _ROUNDING_S
        for start_s, _, _ in runs_of(recording)[1:]
    ):
        raise InputError("This span joins pieces that were recorded apart. Select within one.")


def _cleaned_stream(request: Request, ref: ChannelRef, signal: str) -> Stream | None:
    _check(request)
    analyser = Analyser(request.recording, saved_settings(), signals={signal})
    for trace in analyser.analyse(request.start_s, request.stop_s, wanted=Wanted.TRACES).traces:
        if (trace.channel, trace.name) == (ref, CLEANED):
            channels = [Channel(ref.label, signal, trace.unit)]
            return Stream.from_array(
                ref.stream, trace.rate_hz, channels, trace.samples, start_s=trace.start_s
            )
    return None


def _unit(name: str, result: SpanResult) -> str:
    info = describe_feature(name)
    units = (result.inputs[signal].unit for signal in info.signals if signal in result.inputs)
    return info.unit_for(next(units, ""))


def _feature_row(name: str, value: float, result: SpanResult) -> Row:
    definition = describe_feature(name).definition
    if math.isnan(value):
        tip = f"{name}\n{definition}\nMissing: {result.reasons.get(name, '')}"
        return Row(name, (name, "missing", ""), tip, faded=True)
    unit = _unit(name, result)
    text = f"{value:.0f}" if 1e4 <= abs(value) < 1e8 else f"{value:.4g}"
    return Row(name, (name, (value, text), unit), f"{name} ({unit})\n{definition}")


def _scalp(result: SpanResult, analyser: Analyser) -> dict[str, tuple[str, dict[str, float]]]:
    maps: dict[str, tuple[str, dict[str, float]]] = {}
    for each in (each for each in analyser.assignments if each.processor.signal == "eeg"):
        sites = each.processor.sites(each.channels).get("channel", ())
        for feature in each.processor.features:
            if feature.scope == "channel" and feature.name.endswith(("_power", "_relative")):
                for channel, site in zip(each.channels, sites, strict=False):
                    name = f"{each.prefix}{site}.{feature.name}"
                    values = maps.setdefault(feature.name, (_unit(name, result), {}))[1]
                    values[channel.label] = result.features.get(name, math.nan)
    return maps
