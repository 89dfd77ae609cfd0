"""EDF, EDF+, BDF and BDF+: a stream for each rate, read lazily."""

import re
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.readers.codes import TOO_MANY_CODES, code_markers
from affectscope.engine.readers.edf_events import read_codes, read_events, trigger_signals
from affectscope.engine.readers.edf_header import EdfHeader, EdfSignal, is_own_export, read_header
from affectscope.engine.readers.edf_samples import EdfSource
from affectscope.engine.readers.limits import check_rate
from affectscope.engine.readers.naming import stream_name, with_marked_spans
from affectscope.engine.recording import Channel, Recording, Segment, Signal, Stream
from affectscope.engine.recording.identify import identify, settle_montage


def read_edf(path: Path) -> Recording:
    header = read_header(path)
    if is_own_export(header):
        from affectscope.engine.exporters.edf_header import restore_edf

        transducers = {signal.label: signal.transducer for signal in header.signals}
        recording = replace(_recording(header), participant=header.patient)
        return restore_edf(recording, header.recording, transducers)
    from affectscope.engine.readers.deap_original import read_if_deap

    return read_if_deap(header) or with_marked_spans(read_with_codes(header))


def read_with_codes(header: EdfHeader, mask: int | None = None) -> Recording:
    """With a `mask`, only those bits of the Status channel count, in its samples too."""
    recording = _recording(header, mask)
    annotations, notices = list(recording.annotations), []
    for signal in trigger_signals(header):
        stream = next(s for s in recording.streams if s.rate_hz == header.rate_hz(signal))
        if (codes := read_codes(header, signal, mask or 0xFFFF)) is None:
            notices.append(TOO_MANY_CODES.format(signal.label or "Status"))
        else:
            annotations += code_markers(stream, *codes)
    annotations.sort(key=lambda annotation: annotation.onset_s)
    return replace(recording, annotations=tuple(annotations), notices=tuple(notices))


def _recording(header: EdfHeader, mask: int | None = None) -> Recording:
    events, triggers = read_events(header), trigger_signals(header)
    by_size: dict[int, list[EdfSignal]] = {}
    for signal in header.signals:
        if signal.per_record and not signal.holds_annotations:
            by_size.setdefault(signal.per_record, []).append(signal)
    streams = []
    for signals in by_size.values():
        rate_hz = check_rate(header.path, header.rate_hz(signals[0]))
        coded = [row for row, signal in enumerate(signals) if signal in triggers]
        channels = [_channel(signal, row in coded) for row, signal in enumerate(signals)]
        masks = tuple((row, mask) for row in coded) if mask else ()
        streams.append(
            Stream(
                stream_name(rate_hz, len(by_size)),
                rate_hz,
                settle_montage(channels),
                _segments(header, signals[0], events.record_starts_s),
                EdfSource(header, tuple(signals), masks),
            )
        )
    kind = "BDF" if header.sample_bytes == 3 else "EDF"
    return Recording(
        tuple(streams),
        annotations=tuple(events.annotations),
        simulated=bool(re.search(r"(?<![a-z])simulated(?![a-z])", header.recording.lower())),
        path=header.path,
        format=f"{kind}+" if header.variant[3:4] == "+" else kind,
        started_at=header.started_at and header.started_at + timedelta(seconds=events.lag_s),
    )


def _channel(signal: EdfSignal, is_trigger: bool) -> Channel:
    if is_trigger:
        return Channel(signal.label or "Status", Signal.MARKER)
    channel = identify(signal.label, unit=signal.unit)
    if not signal.prefiltering:
        return channel
    return replace(
        channel,
        highpass_hz=_cutoff_hz(signal.prefiltering, "HP"),
        lowpass_hz=_cutoff_hz(signal.prefiltering, "LP"),
    )


def _cutoff_hz(prefiltering: str, kind: str) -> float | None:
    match = re.search(rf"{kind}:\s*(\d+(?:[.,]\d+)?)\s*(k?)Hz", prefiltering, re.IGNORECASE)
    return match and (float(match[1].replace(",", ".")) * (1000 if match[2] else 1) or None)


def _segments(header: EdfHeader, signal: EdfSignal, starts_s: list[float]) -> tuple[Segment, ...]:
    size, rate_hz = signal.per_record, header.rate_hz(signal)
    if not starts_s:
        return (Segment(0, header.records * size, 0.0, rate_hz),)
    pauses_s = np.diff(starts_s) - float(header.record_s)
    if np.any(pauses_s < -max(1 / rate_hz, 0.002)):
        raise InputError(f"{header.path} is damaged: its records overlap in time.")
    edges = [0, *(np.flatnonzero(pauses_s > 0.5 / rate_hz) + 1).tolist(), header.records]
    return tuple(
        Segment(first * size, (stop - first) * size, starts_s[first], rate_hz)
        for first, stop in pairwise(edges)
    )
