"""A live session's side of its recorder: sends the plan, and restarts a recorder that dies."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from affectscope.engine.acquisition.link import LINK_ERRORS, Address, Child
from affectscope.engine.acquisition.messages import Plan, Report, Request
from affectscope.engine.acquisition.scratch import remove_abandoned_previews
from affectscope.engine.home import log_path
from affectscope.engine.sessions import tickets
from affectscope.engine.sessions.header import StreamHeader
from affectscope.engine.sessions.journal import Entry

_ASK_EVERY_S = 0.1
_SLOW_S = 2.0
_HUNG_S = 60.0
_MOST_DEATHS = 5


class RecorderClient:
    """`plan` is called for the wanted state before each exchange, in this client's thread."""

    def __init__(self, plan: Callable[[], Plan]) -> None:
        self.report = Report()
        self.available: tuple[StreamHeader, ...] = ()
        self._plan = plan
        self._child: Child | None = Child("recorder")
        self._address = self._child.address
        self._foreign: Address | None = None
        self._entries: deque[tuple[Path, Entry]] = deque()
        self._deaths = 0
        self._asked_at = math.inf
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="recorder link", daemon=True)

    def start(self) -> None:
        self._thread.start()

    @property
    def address(self) -> Address:
        return self._foreign or self._address

    @property
    def pid(self) -> int | None:
        return child.process.pid if (child := self._child) else None

    @property
    def is_usable(self) -> bool:
        return self._deaths <= _MOST_DEATHS

    @property
    def alarms(self) -> tuple[str, ...]:
        if not self.is_usable:
            return (
                f"The recorder keeps failing, so nothing is saved. See {log_path('recorder')}.",
            )
        if self._deaths:
            return ("The recorder has stopped, and is being restarted.",)
        if time.monotonic() - self._asked_at > _SLOW_S:
            return ("The recorder does not answer. Is the disk stuck?",)
        return ()

    def send(self, journal: Path, entry: Entry) -> None:
        self._entries.append((journal, entry))
        self.wake()

    def wake(self) -> None:
        self._wake.set()

    def attach(self, address: Address) -> None:
        """Change to a recorder that was left on its own. Call before the plan names its session."""
        self._foreign = address

    def close(self) -> None:
        self._closing = True
        self.wake()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with suppress(*LINK_ERRORS), self._connect() as link:
                self._talk(link)
            self._asked_at = math.inf
            self._end_recorder()
            if self._closing:
                return
            self._replace_recorder()

    def _connect(self) -> Connection:
        if self._child:
            return self._child.connect(lambda: not self._closing)
        return self._address.connect()

    def _end_recorder(self) -> None:
        if self._child:
            self._child.end(patience_s=3.0 if self.report.journal else 0.0)
        self._child = None
        remove_abandoned_previews()

    def _replace_recorder(self) -> None:
        if self._foreign:
            self._address, self._foreign = self._foreign, None
            return
        self._deaths += 1
        time.sleep(min(self._deaths - 1, 2))
        with suppress(OSError):  # The next round tries again.
            self._child = Child("recorder")
            self._address = self._child.address
            if order := self._plan().order:
                tickets.write_ticket(tickets.Ticket(order.session, self._address))

    def _talk(self, link: Connection) -> None:
        while True:
            self._wake.clear()
            is_last, request = self._closing, Request(self._plan(), tuple(self._entries.copy()))
            if request.plan is not self._plan():  # Entries must go with the plan of their time.
                continue
            if self._foreign:
                return
            self._asked_at = time.monotonic() if self.report.journal else math.inf
            link.send(request)
            if not link.poll(_HUNG_S):
                raise TimeoutError
            report: Report = link.recv()
            if report.available is not None:
                self.available = report.available
            self.report, self._asked_at, self._deaths = report, math.inf, 0
            for _ in request.entries if report.entries_stored else ():
                self._entries.popleft()
            if is_last:
                link.send(None)
                link.recv()
                return
            self._wake.wait(_ASK_EVERY_S)
