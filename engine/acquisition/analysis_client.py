"""Keeps an analysis process running, without any plugin that raises, hangs or crashes it."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from affectscope.engine.acquisition.analysis_messages import (
    Estimated,
    Failed,
    Finished,
    Message,
    Readings,
    Ready,
    Running,
    Setup,
    Task,
)
from affectscope.engine.acquisition.link import LINK_ERRORS, Child
from affectscope.engine.home import log_path

# A processor's first call may import a library or compile.
HUNG_AFTER_S, FIRST_CALL_HUNG_AFTER_S = 10.0, 20.0
_SILENT_S = 120.0
_STALE_READINGS_S = 5.0
_MOST_DEATHS = 3


class AnalysisClient:
    """`on_estimate` and `on_switched_off` are called in this client's thread."""

    def __init__(
        self,
        on_estimate: Callable[[Estimated], None],
        on_switched_off: Callable[[str, str], None],
    ) -> None:
        self.setup = Setup()
        self.ready = Ready()
        self.switched_off: dict[str, str] = {}
        self._on_estimate, self._on_switched_off = on_estimate, on_switched_off
        self._source: tuple[Path | None, int | None, bool] = None, None, False
        self._last: Estimated | None = None
        self._finished: Path | None = None
        self._readings: tuple[Readings, float] | None = None
        self._running, self._calls, self._crashes = "", Counter[str](), Counter[str]()
        self._deaths = 0
        self._closing = threading.Event()
        self._child = Child("analysis")
        self._thread = threading.Thread(target=self._run, name="analysis link", daemon=True)
        self._thread.start()

    @property
    def pid(self) -> int:
        return self._child.process.pid

    @property
    def alarms(self) -> tuple[str, ...]:
        if self._deaths >= _MOST_DEATHS:
            return (f"The analysis keeps failing; recording goes on. See {log_path('analysis')}.",)
        return (self.ready.problem,) if self.ready.problem else ()

    def follow(self, journal: Path | None, *, from_s: int | None, is_complete: bool) -> None:
        self._source = journal, from_s, is_complete

    def has_finished(self, journal: Path) -> bool:
        """Whether no more estimates are to come for a complete journal."""
        is_broken = self._deaths >= _MOST_DEATHS or not self._thread.is_alive()
        return self._finished == journal or not self.setup.model or is_broken

    def readings(self) -> Readings | None:
        latest = self._readings
        return latest[0] if latest and time.monotonic() - latest[1] < _STALE_READINGS_S else None

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        while True:
            self._running = ""
            self._calls.clear()
            with suppress(*LINK_ERRORS), self._child.connect(self._is_wanted) as link:
                self._talk(link)
            self._child.end()
            if self._closing.is_set():
                return
            if self._running not in self.switched_off:
                self._count_death()
            if self._closing.wait(min(2**self._deaths - 1, 30) / 4):
                return
            with suppress(OSError):  # The next round tries again.
                self._child = Child("analysis")

    def _is_wanted(self) -> bool:
        return not self._closing.is_set()

    def _count_death(self) -> None:
        self._deaths += 1
        self._crashes[self._running] += 1
        if self._running and self._crashes[self._running] > 1:  # Once may be chance.
            self._switch_off(self._running, "crashed the analysis")
            self._deaths = 0

    def _switch_off(self, processor: str, cause: str) -> None:
        if processor not in self.switched_off:
            message = f"The {processor} processor {cause}, and is switched off. Recording goes on."
            self.switched_off = self.switched_off | {processor: message}
            self._on_switched_off(processor, message)

    def _talk(self, link: Connection) -> None:
        sent, silent_s = None, 0.0
        while self._is_wanted():
            if sent != (wanted := (self.setup, self._source)):
                if sent and sent[1][0] != wanted[1][0]:
                    self._last = self._finished = None
                link.send(self._task(*wanted))
                sent = wanted
            # Counted in polls, so that a frozen window or a sleeping computer blames no plugin.
            if link.poll(0.05):
                self._take(link.recv())
                silent_s = 0.0
            elif (silent_s := silent_s + 0.05) > self._patience_s():
                if self._running:
                    self._switch_off(self._running, f"gave no answer for {silent_s:.0f} s")
                return

    def _patience_s(self) -> float:
        if not self._running:
            return _SILENT_S
        return HUNG_AFTER_S if self._calls[self._running] > 3 else FIRST_CALL_HUNG_AFTER_S

    def _task(self, setup: Setup, source: tuple[Path | None, int | None, bool]) -> Task:
        journal, from_s, is_complete = source
        if self._last and self._last.journal == journal:
            from_s = round(self._last.estimate.time_s) + 1
        return Task(setup, journal, from_s, is_complete, frozenset(self.switched_off))

    def _take(self, message: Message) -> None:
        match message:
            case Running(processor):
                self._running = processor
                self._calls[processor] += 1
            case Failed(processor, cause):
                self._switch_off(processor, cause)
            case Ready():
                self.ready = message
            case Readings():
                self._readings, self._deaths = (message, time.monotonic()), 0
            case Estimated():
                self._last = message
                self._on_estimate(message)
            case Finished(journal):
                self._finished = journal
