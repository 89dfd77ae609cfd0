"""Runs the processors on what is in view, for its events and derived curves.

The recording is cut into fixed tiles, each analysed with a margin, so an event stays where it is
however the view moves.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from affectscope.engine.features.result import SpanResult, Trace
from affectscope.engine.features.rows import runs_of
from affectscope.engine.features.settings import saved_settings
from affectscope.engine.features.span import Analyser, Wanted
from affectscope.engine.progress import Progress
from affectscope.engine.recording import (
    ArraySource,
    Channel,
    ChannelRef,
    FloatArray,
    Recording,
    Segment,
    Stream,
)
from affectscope.gui.review.document import Document, Span
from affectscope.gui.widgets.tasks import TaskBar

CLEANED = "cleaned"

_TILE_S, _MARGIN_S = 120.0, 20.0
# Two tiles may time an event at their seam a little differently.
_SAME_S = 0.1
_MOST_VALUES = 12_000_000
_MOST_TILES = 62
_SETTLE_MS = 120


@dataclass(frozen=True)
class Tile:
    """One signal type from `start_s` to `stop_s`, analysed over `window`."""

    signal: str
    start_s: float
    stop_s: float
    window: Span


@dataclass(frozen=True)
class Found:
    """`curves` names each channel's derived traces, which lie in `streams`. `kinds` are the events
    that a channel can have, and `faults` say why one has nothing to show.
    """

    events: Mapping[ChannelRef, Mapping[str, FloatArray]] = field(default_factory=dict)
    curves: Mapping[ChannelRef, Mapping[str, tuple[ChannelRef, str]]] = field(default_factory=dict)
    streams: Sequence[Stream] = ()
    kinds: Mapping[ChannelRef, tuple[str, ...]] = field(default_factory=dict)
    faults: Mapping[ChannelRef, str] = field(default_factory=dict)


class Detections(QObject):
    changed = Signal()

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self.found = Found()
        self.too_wide = False
        self._document = document
        self._results: dict[Tile, SpanResult] = {}
        self._wanted: list[Tile] = []
        self._task = TaskBar(parent, silent=True)
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(self._request)
        document.opened.connect(self._reset)
        document.edited.connect(self._invalidate)
        document.context.processing_changed.connect(self._invalidate)
        document.view_changed.connect(self._request_soon)
        document.display_changed.connect(self._request_soon)

    @property
    def busy(self) -> bool:
        return self._task.busy or self._timer.isActive()

    def stop(self) -> None:
        self._timer.stop()
        self._task.cancel()

    def _reset(self) -> None:
        self.found, self.too_wide = Found(), False
        self._invalidate()

    def _invalidate(self) -> None:
        self._task.cancel()
        self._results, self._wanted = {}, []
        self._request_soon()

    def _request_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _request(self) -> None:
        wanted, too_wide = self._tiles_in_view()
        if (wanted, too_wide) == (self._wanted, self.too_wide):
            return
        self._wanted, self.too_wide = wanted, too_wide
        self._results = {tile: self._results[tile] for tile in wanted if tile in self._results}
        recording, results = self._document.recording, self._results
        self._task.start(
            "Detecting",
            lambda progress: _detect(recording, wanted, results, progress),
            self._show,
            lambda error: self._document.context.status.emit(str(error)),
        )

    def _show(self, found: Found) -> None:
        self.found = found
        self.changed.emit()

    def _tiles_in_view(self) -> tuple[list[Tile], bool]:
        document, recording = self._document, self._document.recording
        rates: dict[str, float] = {}
        shown = set()
        for stream in recording.regular_streams:
            for channel in stream.channels:
                rates[channel.signal] = rates.get(channel.signal, 0.0) + stream.rate_hz
                if ChannelRef(stream.name, channel.label) in document.shown:
                    shown.add(channel.signal)
        if not document.cleaned:
            # EEG has no events, and is by far the most to process.
            shown = shown - {"eeg"} if document.detections else set()
        ahead_s = min(document.span_s, _TILE_S / 2)
        spans = list(_tile_spans(recording, document.start_s, document.stop_s + ahead_s))
        within = [
            signal
            for signal in sorted(shown)
            if rates[signal] * document.span_s <= _MOST_VALUES and len(spans) <= _MOST_TILES
        ]
        return [Tile(signal, *span) for signal in within for span in spans], len(within) < len(
            shown
        )


def _tile_spans(
    recording: Recording, start_s: float, stop_s: float
) -> Iterator[tuple[float, float, Span]]:
    for first_s, last_s, _ in runs_of(recording):
        first = max(0, math.floor((start_s - first_s) / _TILE_S))
        for index in range(first, math.ceil((min(stop_s, last_s) - first_s) / _TILE_S)):
            begin_s = first_s + index * _TILE_S
            end_s = min(begin_s + _TILE_S, last_s)
            if end_s > start_s:
                lead_s = min(begin_s, end_s - _TILE_S) - _MARGIN_S
                yield begin_s, end_s, (max(lead_s, first_s), min(end_s + _MARGIN_S, last_s))


def _detect(
    recording: Recording,
    tiles: Sequence[Tile],
    results: dict[Tile, SpanResult],
    progress: Progress,
) -> Found:
    kinds, settings = {}, saved_settings()
    for signal in dict.fromkeys(tile.signal for tile in tiles):
        analyser = Analyser(recording, settings, signals={signal})
        for each in analyser.assignments:
            kinds[each.refs[0]] = each.processor.event_kinds
        for tile in (tile for tile in tiles if tile.signal == signal and tile not in results):
            progress(len(results), len(tiles), "Detecting")
            results[tile] = analyser.analyse(*tile.window, wanted=Wanted.EVENTS | Wanted.TRACES)
    done = {tile: results[tile] for tile in tiles}
    streams, curves = _derived_streams(done)
    return Found(_events(done), curves, streams, kinds, _faults(done))


def _events(results: Mapping[Tile, SpanResult]) -> dict[ChannelRef, dict[str, FloatArray]]:
    times: dict[ChannelRef, dict[str, list[float]]] = {}
    for tile, result in results.items():
        for event in result.events:
            own = times.setdefault(event.channel, {}).setdefault(event.kind, [])
            after_s = max([tile.start_s - _SAME_S, *(time_s + _SAME_S for time_s in own[-1:])])
            if after_s < event.time_s < tile.stop_s + _SAME_S:
                own.append(event.time_s)
    return {ref: {kind: np.array(own) for kind, own in by.items()} for ref, by in times.items()}


def _faults(results: Mapping[Tile, SpanResult]) -> dict[ChannelRef, str]:
    traced = {trace.channel for result in results.values() for trace in result.traces}
    return {
        channel: verdict.reason
        for result in results.values()
        for channel, verdict in result.verdicts.items()
        if verdict.reason and channel not in traced
    }


def _derived_streams(
    results: Mapping[Tile, SpanResult],
) -> tuple[list[Stream], dict[ChannelRef, dict[str, tuple[ChannelRef, str]]]]:
    groups: dict[tuple[str, str, str], dict[Tile, list[Trace]]] = {}
    for tile, result in results.items():
        for trace in result.traces:
            key = trace.channel.stream, tile.signal, trace.name
            groups.setdefault(key, {}).setdefault(tile, []).append(trace)
    streams = []
    curves: dict[ChannelRef, dict[str, tuple[ChannelRef, str]]] = {}
    for (source, signal, name), by_tile in groups.items():
        # No stream of a recording has a line break in its name.
        stream = _joined(f"{source}\n{signal}\n{name}", signal, by_tile)
        streams.append(stream)
        for channel in stream.channels:
            own = curves.setdefault(ChannelRef(source, channel.label), {})
            own[name] = ChannelRef(stream.name, channel.label), channel.unit
    return streams, curves


def _joined(name: str, signal: str, by_tile: Mapping[Tile, Sequence[Trace]]) -> Stream:
    """A segment per tile. Each runs a sample into the next, so that the line is unbroken."""
    units = {trace.channel.label: trace.unit for traces in by_tile.values() for trace in traces}
    rows = {label: row for row, label in enumerate(units)}
    segments: list[Segment] = []
    blocks, held = [np.empty((len(rows), 0))], 0
    for tile, traces in by_tile.items():
        whole = Segment(0, len(traces[0].samples), traces[0].start_s, traces[0].rate_hz)
        first = whole.samples_before(tile.start_s)
        stop = min(whole.samples_before(tile.stop_s) + 1, whole.count)
        if first < stop:
            blocks.append(np.full((len(rows), stop - first), np.nan))
            for trace in traces:
                blocks[-1][rows[trace.channel.label]] = trace.samples[first:stop]
            start_s = whole.start_s + first / whole.rate_hz
            segments.append(replace(whole, first=held, count=stop - first, start_s=start_s))
            held += stop - first
    channels = tuple(Channel(label, signal, unit) for label, unit in units.items())
    source = ArraySource(np.concatenate(blocks, axis=1))
    return Stream(name, whole.rate_hz, channels, tuple(segments), source)
