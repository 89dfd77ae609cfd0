"""One sitting at the bench: the preview, its recordings and their analysis."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from filelock import BaseFileLock
from pylsl import local_clock

from affectscope.engine.acquisition import opening
from affectscope.engine.acquisition.analysis_client import AnalysisClient
from affectscope.engine.acquisition.analysis_messages import Estimated, Readings
from affectscope.engine.acquisition.follower import Follower
from affectscope.engine.acquisition.messages import Order, Plan
from affectscope.engine.acquisition.outputs import Outputs
from affectscope.engine.acquisition.recorder_client import RecorderClient
from affectscope.engine.acquisition.roles import Roles
from affectscope.engine.acquisition.status import Phase, Status
from affectscope.engine.errors import InputError
from affectscope.engine.recording import Annotation, Baseline, Estimate, Purpose, Recording
from affectscope.engine.recording.mapping import ChannelRole
from affectscope.engine.sessions import tickets
from affectscope.engine.sessions.header import StreamHeader
from affectscope.engine.sessions.journal import Entry, Kind, Opening, journal_path

if TYPE_CHECKING:
    from affectscope.engine.features.settings import ProcessingSettings

_TICK_S = 0.025
# A journal can be replaced between being named and being read.
_PASSING_FAULTS = 40
_UNTAKEN_ESTIMATES = 10_000
_BUSY = (Phase.RECORDING, Phase.SAVING)


class LiveSession:
    """Only `close` waits; everything else returns at once and takes effect within moments.

    Without `analyse` there are no read-outs or estimates. With `outlive`, a recording goes on if
    this process dies. `on_estimate` is called in another thread.
    """

    def __init__(self, *, analyse: bool = True, outlive: bool = True) -> None:
        self.on_estimate: Callable[[Estimate], None] | None = None
        self._roles, self._follower = Roles(), Follower()
        self._plan = Plan(outlive=outlive)
        self._from_s: int | None = None
        self._roles_made_from: object = None
        self._role_problem = ""
        self._fault = "", 0
        self._operator: BaseFileLock | None = None
        self._estimates: deque[Estimate] = deque(maxlen=_UNTAKEN_ESTIMATES)
        self._turn, self._closing = threading.RLock(), threading.Event()
        self._recorder = RecorderClient(lambda: self._plan)
        self._recorder.start()
        self._analysis = AnalysisClient(self._estimated, self._notice) if analyse else None
        self._outputs = Outputs()
        self._thread = threading.Thread(target=self._run, name="live session", daemon=True)
        self._thread.start()

    def available(self) -> tuple[StreamHeader, ...]:
        return self._recorder.available

    def choose(self, choices: Sequence[str] | None, *, rate_hz: float | None = None) -> None:
        """Each is NAME[:TYPE][@HOST], or a header's `choice`. None takes all. Late ones join.

        `rate_hz` replaces the rate that they declare, unless they are markers.
        """
        self._change(choices=None if choices is None else tuple(choices), rate_hz=rate_hz)

    @property
    def choices(self) -> tuple[str, ...] | None:
        return self._plan.choices

    def set_roles(self, roles: Sequence[ChannelRole]) -> None:
        """A study's roles. Each applies as soon as its channel is there."""
        self._roles.of_study = tuple(roles)

    def map_channels(self, stream: str, roles: Sequence[ChannelRole]) -> None:
        """The operator's roles for one stream's declared channels, remembered for the device."""
        self._roles.remember(self.header_of(stream), roles)
        self._roles_made_from = None

    def mapped_channels(self, stream: str) -> tuple[ChannelRole, ...]:
        return self._roles.remembered(self.header_of(stream))

    @property
    def plugin_signals(self) -> tuple[str, ...]:
        return self._analysis.ready.plugin_signals if self._analysis else ()

    def header_of(self, stream: str) -> StreamHeader:
        """What a stream of `recording()` declared, before any role."""
        for name, header in self._follower.view.headers:
            if name == stream:
                return header
        raise InputError(f"{stream} is not connected.")

    def set_model(self, model: str | Path | None, *, show_anyway: bool = False) -> None:
        if self._analysis:
            setup = replace(self._analysis.setup, model=model, show_anyway=show_anyway)
            self._analysis.setup = replace(setup, revision=setup.revision + 1)

    def set_settings(self, settings: "ProcessingSettings") -> None:
        if self._analysis:
            self._analysis.setup = replace(self._analysis.setup, settings=settings)

    def set_baseline(self, baseline: Baseline | None) -> None:
        """Only for a baseline that the session's own markers do not give."""
        if self._analysis:
            self._analysis.setup = replace(self._analysis.setup, baseline=baseline)

    def start(
        self,
        path: Path,
        participant: str = "",
        purpose: Purpose = Purpose.REAL,
        metadata: Mapping[str, object] | None = None,
        *,
        seconds: float | None = None,
        overwrite: bool = False,
    ) -> None:
        """Record, on a time axis that begins anew. It stops by itself after `seconds`."""
        with self._turn:
            self._make_way()
            session, facts = path.absolute(), Opening(participant, purpose, overwrite)
            notices = self._analysis.switched_off if self._analysis else {}
            self._operator = opening.open_new(
                session, facts, metadata or {}, self._recorder.address
            )
            self._from_s = 1
            self._change(order=Order(session, facts.session_id, seconds))
            for processor, message in notices.items():
                self._notice(processor, message)

    def resume(self, path: Path) -> None:
        """Go on with an unfinished session, with its own streams and on its own time axis."""
        with self._turn:
            self._make_way()
            found = opening.reopen(path.absolute(), self._recorder.address)
            self._operator, self._from_s, self._roles.of_study = found.lock, None, found.roles
            if found.recorder:
                self._recorder.attach(found.recorder)
            order = Order(path.absolute(), found.session_id)
            self._change(order=order, choices=found.choices, roles=found.roles)

    def stop(self) -> None:
        """Stop and save. After a save that failed, try again."""
        with self._turn:
            order, phase = self._plan.order, self._phase()
            if order and phase is Phase.RECORDING:
                self._change(order=replace(order, stop_at=local_clock()))
            elif order and order.saves and phase is Phase.UNSAVED:
                self._change(order=replace(order, saves=order.saves + 1))

    def status(self) -> Status:
        with self._turn:
            report, order, phase = self._recorder.report, self._plan.order, self._phase()
            status = replace(report.status, phase=phase, path=order.session if order else None)
            if not self._is_reported():
                status = replace(status, saved_up_to_s=0.0)
        alarms = [*self._recorder.alarms, *status.alarms, self._role_problem]
        alarms.append(self._fault[0] if self._fault[1] > _PASSING_FAULTS else "")
        notices = [*status.notices, *self.recording().notices]
        if self._analysis:
            alarms += self._analysis.alarms
            notices += self._analysis.switched_off.values()
        alarms, notices = list(filter(None, alarms)), list(dict.fromkeys(notices))
        return replace(status, alarms=tuple(alarms), notices=tuple(notices))

    @property
    def can_record(self) -> bool:
        """False while the recorder fails at each start."""
        return self._recorder.is_usable

    def refused(self) -> tuple[str, ...]:
        """Why choices that could mean two devices were not followed. These are alarms too."""
        return self._recorder.report.refused

    def recording(self) -> Recording:
        """The journal so far, without estimates. Its `path` changes when the time axis does."""
        return self._follower.recording(self._journal())

    def now_s(self) -> float:
        """The present on the recording's time axis, which begins with the first sample."""
        report, journal = self._recorder.report, self._journal()
        return self._follower.now_s(journal, report.origin if report.journal == journal else None)

    def annotate(self, annotation: Annotation) -> None:
        self._send(Entry.of(Kind.ANNOTATION, uuid.uuid4().hex, annotation))

    def put_metadata(self, key: str, value: object) -> None:
        """A JSON value for the session that is being recorded. The last one for a key stays."""
        self._send(Entry.of(Kind.METADATA, key, value))

    def publish_marker(self, text: str, time_s: float) -> None:
        self._outputs.marker(text, self._stamp(time_s))

    def new_estimates(self) -> list[Estimate]:
        """Those that came since the last call, for the present time axis."""
        with self._turn:
            return [self._estimates.popleft() for _ in range(len(self._estimates))]

    def readings(self) -> Readings | None:
        """None while there are no recent ones."""
        return self._analysis.readings() if self._analysis else None

    def process_ids(self) -> dict[str, int | None]:
        analysis = self._analysis.pid if self._analysis else None
        return {"recorder": self._recorder.pid, "analysis": analysis}

    def close(self) -> None:
        """Stop and save a recording, wait for that, and end the other processes."""
        if not self._closing.is_set() and self._phase() is Phase.RECORDING:
            self.stop()
        while not self._closing.is_set() and self._phase() in _BUSY and self.can_record:
            time.sleep(_TICK_S)
        self.abandon()

    def abandon(self) -> None:
        """End the other processes at once. A recording that is not saved stays in its journal."""
        if self._closing.is_set():
            return
        self._closing.set()
        self._thread.join()
        if self._analysis:
            self._analysis.close()
        self._follower.follow(None)
        self._recorder.close()
        self._outputs.close()
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _change(self, **changes: object) -> None:
        with self._turn:
            self._plan = replace(self._plan, **changes)  # type: ignore[arg-type]
        self._recorder.wake()

    def _make_way(self) -> None:
        if self._plan.order and self._phase() in _BUSY:
            raise InputError(f"{self._plan.order.session} is still being recorded.")
        self._release()
        self._estimates.clear()

    def _release(self) -> None:
        if self._operator and self._plan.order:
            self._operator.release()
            self._operator = None
            if not journal_path(self._plan.order.session).exists():
                tickets.remove_ticket(self._plan.order.session)

    def _is_reported(self) -> bool:
        reported, order = self._recorder.report.order, self._plan.order
        return bool(reported and order and reported.session_id == order.session_id)

    def _phase(self) -> Phase:
        report, order = self._recorder.report, self._plan.order
        if order is None:
            return Phase.PREVIEW
        if report.order and report.order.session_id == order.session_id:
            phase = report.status.phase
            if phase is not Phase.RECORDING:
                is_retrying = phase is Phase.UNSAVED and report.order.saves < order.saves
                return Phase.SAVING if is_retrying else phase
        return Phase.RECORDING if order.stop_at is None else Phase.SAVING

    def _journal(self) -> Path | None:
        with self._turn:
            order = self._plan.order
            if order and self._phase() in _BUSY:
                return journal_path(order.session)
            return self._recorder.report.journal

    def _send(self, entry: Entry) -> None:
        if journal := self._journal():
            self._recorder.send(journal, entry)

    def _notice(self, processor: str, message: str) -> None:
        self._send(Entry.of(Kind.NOTICE, f"processor {processor}", message))

    def _stamp(self, time_s: float) -> float:
        origin = self._recorder.report.origin
        return float(local_clock()) if origin is None else origin + time_s

    def _estimated(self, message: Estimated) -> None:
        estimate = message.estimate
        with self._turn:
            if message.journal != self._journal():
                return
            self._estimates.append(estimate)
        if self.on_estimate:
            self.on_estimate(estimate)
        self._outputs.estimate(estimate, self._stamp(estimate.time_s))
        if self._phase() in _BUSY:
            self._describe_model(message.journal)
            self._recorder.send(
                message.journal, Entry.of(Kind.ESTIMATE, f"{estimate.time_s}", estimate)
            )

    def _describe_model(self, journal: Path) -> None:
        """The session says what gave its estimates, also once the model's file has gone."""
        assert self._analysis
        ready, known = self._analysis.ready, self.recording().metadata.get("models", {})
        if ready.model and known.get(ready.model) != ready.summary:
            models = known | {ready.model: ready.summary}
            self._recorder.send(journal, Entry.of(Kind.METADATA, "models", models))

    def _run(self) -> None:
        while not self._closing.wait(_TICK_S):
            try:
                self._supervise()
                self._follower.follow(self._journal())
                self._update_roles()
                self._announce_estimates()
                self._fault = "", 0
            except Exception as error:  # This thread must live on to have the session saved.
                self._fault = (
                    f"The display cannot follow the recording: {error}",
                    self._fault[1] + 1,
                )

    def _announce_estimates(self) -> None:
        if self._analysis and (recording := self.recording()).streams:
            ready = self._analysis.ready
            self._outputs.announce(ready.model, ready.classes, recording.simulated)

    def _supervise(self) -> None:
        """Once the samples have stopped and their estimates are in, have the session saved."""
        with self._turn:
            order, journal, phase = self._plan.order, self._journal(), self._phase()
            has_stopped = self._is_reported() and self._recorder.report.status.phase is Phase.SAVING
            if self._analysis:
                from_s = self._from_s if phase in _BUSY else None
                self._analysis.follow(journal, from_s=from_s, is_complete=has_stopped)
            if order and journal and has_stopped and not order.saves:
                if order.stop_at is None:
                    self._change(order=replace(order, stop_at=local_clock()))
                elif not self._analysis or self._analysis.has_finished(journal):
                    self._change(order=replace(order, saves=1))
            if phase is Phase.SAVED:
                self._release()

    def _update_roles(self) -> None:
        headers, signals = self._follower.view.headers, self.plugin_signals
        made_from = headers, self._roles.of_study, signals
        if made_from == self._roles_made_from or not headers:
            return
        self._roles_made_from = made_from
        roles, self._role_problem = self._roles.combined(headers, signals)
        self._change(roles=roles)
