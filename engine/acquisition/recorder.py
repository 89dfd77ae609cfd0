"""The recorder process. It pulls LSL and writes the journal, and depends on nothing else."""

import logging
import sqlite3
import threading
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import NoReturn

from pylsl import local_clock

from affectscope.engine.acquisition.capture import Capture, bytes_per_s
from affectscope.engine.acquisition.description import OUTPUT_SOURCE
from affectscope.engine.acquisition.discovery import Sighting, StreamWatcher
from affectscope.engine.acquisition.link import LINK_ERRORS, Door
from affectscope.engine.acquisition.messages import Order, Plan, Report, Request
from affectscope.engine.acquisition.scratch import Scratch
from affectscope.engine.acquisition.status import Phase, Status, StreamStatus
from affectscope.engine.acquisition.take import Take
from affectscope.engine.acquisition.taps import Tap, Taps
from affectscope.engine.sessions.journal import Fact

_TICK_S, _HURRIED_TICK_S = 0.025, 0.004
_LOOK_EVERY_S = 0.1
# Without its window, a recorder gives up after this long, or once all is silent for this long.
_LONGEST_ALONE_S = 2 * 3600.0
_LONGEST_SILENCE_ALONE_S = 300.0


class Recorder:
    """The state behind `run_recorder`. Its callers take turns."""

    def __init__(self) -> None:
        self._watcher, self._taps, self._scratch = StreamWatcher(), Taps(), Scratch()
        self._plan = Plan()
        self._preview: Capture | None = None
        self._take: Take | None = None
        self._sightings: list[Sighting] = []
        self._told: object = None
        self._looked_at = self._preview_retry_at = 0.0
        self._preview_problem = ""
        self._alone_since: float | None = None

    @property
    def is_recording(self) -> bool:
        return self._take is not None and self._take.phase is Phase.RECORDING

    @property
    def _capture(self) -> Capture | None:
        return self._take.capture if self._take and self.is_recording else self._preview

    def tick(self, now: float) -> None:
        if now > self._looked_at + _LOOK_EVERY_S:
            self._looked_at, self._sightings = now, self._watcher.look()
            self._taps.update([s.at_rate(self._plan.rate_hz) for s in self._sightings], now)
        if not self.is_recording and self._preview is None and now > self._preview_retry_at:
            self._open_preview(now)
        arrivals = [(tap, tap.take()) for tap in self._taps.all]
        if self._capture:
            self._capture.set_fact(Fact.CHOICES, self._plan.choices)
            self._capture.set_fact(Fact.ROLES, self._plan.roles)
        if self._take and self.is_recording:
            self._take.record(arrivals, now)
        elif self._preview:
            self._preview.add(arrivals, now)
            self._preview.commit(now)
        if self._take:
            if self._alone_since is not None:  # It was stopped, and no estimates are to come.
                self._take.order = replace(self._take.order, saves=self._take.order.saves or 1)
            self._take.save_if_ordered(now)

    def rest_s(self, now: float) -> float:
        capture = self._capture
        return _HURRIED_TICK_S if capture and capture.is_near_a_second(now) else _TICK_S

    def _open_preview(self, now: float) -> None:
        try:
            self._preview = Capture(self._scratch.new_journal(), now, is_preview=True)
            self._preview_problem = ""
        except (OSError, sqlite3.Error) as error:
            self._preview_problem = f"The preview cannot be written: {error}"
            self._preview_retry_at = now + 2

    def _close_preview(self) -> None:
        if self._preview:
            self._preview.writer.close()
            self._preview = None
            self._scratch.clear()

    def exchange(self, request: Request, now: float) -> Report:
        if request.plan.choices != self._plan.choices:
            self._looked_at = 0.0
        self._plan, self._alone_since = request.plan, None
        if self._taps.choose(request.plan.choices):
            self._close_preview()
        self._follow_order(request.plan.order, now)
        if self._capture:
            self._capture.keep_only(self._taps.all)
        captures = [self._preview, self._take.capture if self._take else None]
        stored = True
        for capture in filter(None, captures):
            own = [entry for path, entry in request.entries if path == capture.writer.path]
            for entry in own:
                capture.writer.put(entry)
            stored &= not own or capture.commit(now) or capture is self._preview
        if self._take:
            self._take.save_if_ordered(now)
        return self._report(now, stored)

    def _follow_order(self, order: Order | None, now: float) -> None:
        if self._take and order and order.session_id == self._take.order.session_id:
            self._take.order = order
            return
        if self._take:
            self._take.leave(now)
        self._take = Take(order, now) if order else None
        if self._take and self._take.capture and self.is_recording:
            self._taps.expect(track.stored.header for track in self._take.capture.tracks)
            if self._preview:
                self._take.capture.begin_after(self._preview, now)
            self._close_preview()

    def _report(self, now: float, entries_stored: bool) -> Report:
        take, capture = self._take, self._capture
        streams = tuple(self._status_of(tap, now) for tap in self._taps.all)
        phase = take.phase if take else Phase.PREVIEW
        alarms = [*(take.alarms(now) if take else ()), *self._taps.refused.values()]
        alarms += [f"{stream.name} has stalled." for stream in streams if stream.stalled]
        if self._preview and self._preview.writer.fault:
            alarms.append(f"The preview cannot be written: {self._preview.writer.fault}")
        problems = [sighting.problem for sighting in self._sightings]
        status = Status(
            phase,
            take.order.session if take else None,
            streams,
            self._taps.missing,
            take.saved_up_to_s if take else 0.0,
            tuple(filter(None, [*alarms, self._preview_problem])),
            tuple(filter(None, [*self._taps.strangers, *problems])),
        )
        shown = take.capture if take and phase is Phase.SAVING else capture
        headers = [s.header for s in self._sightings if s.header]
        available = tuple(h for h in headers if not h.source_id.startswith(OUTPUT_SOURCE))
        told, self._told = self._told, [header.uid for header in available]
        return Report(
            status,
            take.order if take else None,
            shown.writer.path if shown else None,
            shown.origin if shown else None,
            None if told == self._told else available,
            tuple(self._taps.refused.values()),
            entries_stored,
        )

    def _status_of(self, tap: Tap, now: float) -> StreamStatus:
        header, track = tap.header, self._capture.track_of(tap) if self._capture else None
        return StreamStatus(
            name=track.stored.name if track else header.name,
            choice=header.choice,
            host=header.host,
            flow=tap.flow(now),
            nominal_rate_hz=header.rate_hz,
            measured_rate_hz=tap.measured_rate_hz(now),
            age_s=None if tap.heard_at is None else max(0.0, now - tap.heard_at),
            samples=track.samples if track else 0,
            saved_samples=track.saved_samples if track and self.is_recording else 0,
            bytes_per_s=bytes_per_s(header),
        )

    def left_alone(self, now: float, *, dismissed: bool) -> None:
        self._alone_since, self._told = now, None
        if dismissed:
            self._plan = replace(self._plan, outlive=False)

    def is_done(self, now: float) -> bool:
        if self._alone_since is None:
            return False
        if not (self._take and self._plan.outlive):
            return True
        if not self.is_recording:
            return self._take.phase is not Phase.SAVING
        heard_at = max([self._alone_since, *(tap.heard_at or 0.0 for tap in self._taps.all)])
        is_silent = now - heard_at > _LONGEST_SILENCE_ALONE_S
        return is_silent or now - self._alone_since > _LONGEST_ALONE_S

    def close(self, now: float) -> None:
        if self._take:
            self._take.leave(now)
        self._close_preview()
        self._scratch.remove()


def run_recorder() -> NoReturn:
    door, turn = Door(), threading.Lock()
    try:
        recorder = Recorder()
        threading.Thread(target=_serve, args=(door, recorder, turn), daemon=True).start()
        while True:
            with turn:
                recorder.tick(now := local_clock())
                if recorder.is_done(now):
                    recorder.close(now)
                    door.leave()
                rest_s = recorder.rest_s(now)
            time.sleep(rest_s)
    except Exception:
        logging.exception("The recorder failed")
        door.leave(1)


def _serve(door: Door, recorder: Recorder, turn: threading.Lock) -> None:
    try:
        while True:
            with door.accept() as link:
                dismissed = _answer(link, recorder, turn)
            with turn:
                recorder.left_alone(local_clock(), dismissed=dismissed)
    except Exception:
        logging.exception("The recorder failed")
        door.leave(1)


def _answer(link: Connection, recorder: Recorder, turn: threading.Lock) -> bool:
    """Until the other side goes, or dismisses the recorder by sending None."""
    with suppress(*LINK_ERRORS):
        while (request := link.recv()) is not None:
            with turn:
                report = recorder.exchange(request, local_clock())
            link.send(report)
        link.send(recorder.is_recording)
        return True
    return False
