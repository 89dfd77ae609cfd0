"""One session inside the recorder, from its first sample to its saved file."""

import logging
import shutil
import sqlite3
import threading
from collections.abc import Sequence
from dataclasses import replace

from affectscope.engine.acquisition.capture import Capture, bytes_per_s
from affectscope.engine.acquisition.inlet import Chunk
from affectscope.engine.acquisition.messages import Order
from affectscope.engine.acquisition.status import Flow, Phase
from affectscope.engine.acquisition.taps import Tap
from affectscope.engine.errors import InputError
from affectscope.engine.sessions import tickets
from affectscope.engine.sessions.journal import Entry, Fact, Kind, journal_path
from affectscope.engine.sessions.recovery import clock_time

# Samples from before the stop may still be on their way.
_LAST_CALL_S = 1.0
# A replay that waits for consumers gives a slow one this long.
_SILENT_START_S = 6.0
_LOW_DISK_S = 600.0


class Take:
    def __init__(self, order: Order, now: float) -> None:
        self.order = order
        self.phase = Phase.RECORDING
        self.capture: Capture | None = None
        self._lock = tickets.writer_lock(order.session)
        self._problem = ""
        self._saves, self._length_s = 0, 0.0
        self._connected_at: float | None = None
        self._disk_alarms: list[str] = []
        self._disk_checked_at = 0.0
        self._stopped = threading.Event()
        self._open(now)

    def _open(self, now: float) -> None:
        session = self.order.session
        try:
            if not journal_path(session).exists():
                if self.order.saves and session.exists():  # An earlier recorder got this far.
                    self._end_as_saved()
                    return
                raise InputError("its journal has gone")
            if not tickets.take(self._lock, 3.0):
                raise InputError("another recorder is writing it")
            self.capture = Capture(journal_path(session), now, is_preview=False)
        except (InputError, OSError, sqlite3.Error) as error:
            self.phase, self._problem = Phase.UNSAVED, f"{session} is not being recorded: {error}."
            return
        if self.order.stop_at is not None and now > self.order.stop_at + _LAST_CALL_S:
            self._stop(now)
            return
        self.capture.set_fact(Fact.STOPPED, False)
        threading.Thread(target=_keep_awake, args=(self._stopped,), daemon=True).start()
        if self.capture.origin is not None:
            at = clock_time(self.capture.saved_up_to_s)
            notice = (
                f"The recording was interrupted at {at} and resumed at "
                f"{clock_time(now - self.capture.origin)}. What the devices sent between is lost."
            )
            self.capture.writer.put(Entry.of(Kind.NOTICE, f"interrupted {at}", notice))

    def record(self, arrivals: Sequence[tuple[Tap, list[Chunk]]], now: float) -> None:
        assert self.capture
        taps = [tap for tap, _ in arrivals]
        if self._connected_at is None and any(tap.is_open for tap in taps):
            self._connected_at = now
        stop_at = self._stop_at(taps, now)
        if stop_at is not None and now > stop_at:
            arrivals = [(tap, _before(stop_at, tap, chunks)) for tap, chunks in arrivals]
        self.capture.add(arrivals, now)
        self.capture.commit(now)
        if stop_at is not None and now > stop_at:
            waiting = [tap for tap in taps if self._is_behind(tap, stop_at, now)]
            if now > stop_at + (_LAST_CALL_S if waiting else 0.1):
                self._stop(now)

    def _is_behind(self, tap: Tap, stop_at: float, now: float) -> bool:
        assert self.capture
        is_flowing = tap.header.is_regular and tap.flow(now) is Flow.FLOWING
        return is_flowing and self.capture.track_of(tap).reached < stop_at - 1e-6

    def _stop_at(self, taps: Sequence[Tap], now: float) -> float | None:
        """`seconds` count from the first sample, on the clock on the wall."""
        capture, seconds = self.capture, self.order.seconds
        if self.order.stop_at is not None or seconds is None or capture is None:
            return self.order.stop_at
        if capture.first_sample_at is None or capture.origin is None:
            return self._connected_at and self._connected_at + seconds + _SILENT_START_S
        regular = [tap for tap in taps if tap.header.is_regular]
        have_ended = regular and all(tap.flow(now) is Flow.ENDED for tap in regular)
        if have_ended and capture.saved_up_to_s > seconds - 1e-3:
            return max(tap.heard_at or 0.0 for tap in regular) + _LAST_CALL_S / 2
        is_prompt = abs(capture.origin - capture.first_sample_at) < _SILENT_START_S
        return (capture.origin if is_prompt else capture.first_sample_at) + seconds

    def _stop(self, now: float) -> None:
        assert self.capture
        self.capture.set_fact(Fact.STOPPED, True)
        self.capture.commit(now, surely=True)
        self.phase = Phase.SAVING
        self._stopped.set()

    @property
    def is_writing_file(self) -> bool:
        return self.phase is Phase.SAVING and self._saves > 0

    @property
    def saved_up_to_s(self) -> float:
        return self.capture.saved_up_to_s if self.capture else self._length_s

    def save_if_ordered(self, now: float) -> None:
        is_stopped = self._stopped.is_set() and self.phase is not Phase.SAVED
        if not is_stopped or self.is_writing_file or self.order.saves <= self._saves:
            return
        self._saves = self.order.saves
        if self.capture and not self.capture.commit(now, surely=True):
            self._fail(self.capture.writer.fault)
            return
        if self.capture:
            self._length_s = self.capture.saved_up_to_s
            self.capture.writer.close()
        self.phase, self._problem, self.capture = Phase.SAVING, "", None
        threading.Thread(target=self._save, daemon=True).start()

    def _save(self) -> None:
        try:
            from affectscope.engine.sessions.saving import save_journal

            save_journal(self.order.session)
        except Exception as error:  # Whatever it was, the journal is still there.
            logging.exception("Saving failed")
            self._fail(error)
        else:
            self._end_as_saved()

    def _end_as_saved(self) -> None:
        self._lock.release()
        tickets.remove_leftovers(self.order.session)
        self.phase = Phase.SAVED

    def _fail(self, cause: object) -> None:
        self._problem = (
            f"{self.order.session} could not be saved ({cause}). Its journal is safe up to "
            f"{clock_time(self.saved_up_to_s)}: make room, then save again or run "
            "`affectscope recover` on it."
        )
        self.phase = Phase.UNSAVED

    def alarms(self, now: float) -> list[str]:
        capture, folder = self.capture, self.order.session.parent
        if capture is None or self.phase is not Phase.RECORDING:
            return [self._problem] if self._problem else []
        if capture.writer.fault:
            fate = "are being LOST" if capture.writer.is_overflowing else "wait in memory"
            return [
                f"Nothing can be written to {folder} ({capture.writer.fault}). Is the disk full? "
                f"New samples {fate} until there is room."
            ]
        if now > self._disk_checked_at + 1:
            self._disk_alarms, self._disk_checked_at = _disk_alarms(capture), now
        return self._disk_alarms

    def leave(self, now: float) -> None:
        """Put all on the disk, and leave the journal for recovery."""
        self._stopped.set()
        if self.capture:
            self.capture.commit(now, surely=True)
            self.capture.writer.close()
        if not self.is_writing_file:
            self._lock.release()


def _disk_alarms(capture: Capture) -> list[str]:
    journal = capture.writer.path
    rate = sum(bytes_per_s(track.stored.header) for track in capture.tracks)
    try:
        room = shutil.disk_usage(journal.parent).free - journal.stat().st_size
    except OSError:
        return [f"{journal} was moved or deleted. Put it back before stopping."]
    if room < 2 * rate * _LOW_DISK_S:
        return [f"The disk of {journal.parent} has no room to record and save ten more minutes."]
    return []


def _before(stop_at: float, tap: Tap, chunks: list[Chunk]) -> list[Chunk]:
    """Without the samples that were measured after the stop. Stamps that run ahead tell nothing."""
    kept = []
    for chunk in chunks:
        times = chunk.local_times(tap.header)
        if tap.header.speed == 1 and chunk.received > stop_at and times[-1] < chunk.received + 1:
            count = int((times < stop_at - 1e-6).sum())
            chunk = replace(chunk, samples=chunk.samples[:count], stamps=chunk.stamps[:count])
        if len(chunk.stamps):
            kept.append(chunk)
    return kept


def _keep_awake(until: threading.Event) -> None:
    from wakepy import keep

    with keep.presenting(on_fail="pass"):
        until.wait()
