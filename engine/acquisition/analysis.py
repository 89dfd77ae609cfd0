"""The analysis process: read-outs, verdicts and an estimate for each second of the journal."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, NoReturn

from pylsl import local_clock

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
from affectscope.engine.acquisition.link import LINK_ERRORS, Door
from affectscope.engine.errors import InputError
from affectscope.engine.features.registry import plugin_signals, processors
from affectscope.engine.features.settings import ProcessingSettings, saved_settings
from affectscope.engine.features.span import analyse_span, supervised
from affectscope.engine.recording import Estimate, Recording, Signal
from affectscope.engine.sessions.journal_reader import JournalReader

if TYPE_CHECKING:
    from affectscope.engine.learning.estimator import Estimator

_POLL_S = 0.005
_PATIENCE_S = 2.0
_MOST_BEHIND_S = 5
# Fast signals get a short window, so that their verdicts follow the hand on the electrode.
_FAST_SIGNALS = frozenset({Signal.EEG, Signal.EMG})
_FAST_WINDOW_S, _SLOW_WINDOW_S = 5.0, 30.0
_SLACK_S = 1e-6


class Analysis:
    def __init__(self, send: Callable[[Message], None]) -> None:
        self.switched_off: set[str] = set()
        self._send = send
        self._task: Task | None = None
        self._settings = ProcessingSettings()
        self._estimator: Estimator | None = None
        self._reader: JournalReader | None = None
        self._recording: Recording | None = None
        self._next_s: int | None = None
        self._read_out_at = 0.0
        self._is_finished = False

    def fail(self, processor: str, cause: str) -> None:
        self.switched_off.add(processor)
        self._send(Failed(processor, cause))

    def take(self, task: Task) -> None:
        earlier, self._task = self._task, task
        self.switched_off |= task.switched_off
        is_elsewhere = earlier is None or earlier.journal != task.journal
        if is_elsewhere:
            self._reader = self._recording = None
            self._next_s, self._is_finished = task.from_s, False
            with suppress(InputError):  # A preview that has already given way to the next.
                self._reader = JournalReader(task.journal) if task.journal else None
        if is_elsewhere or earlier is None or earlier.setup != task.setup:
            self._set_up(task.setup)
        if earlier is None:
            _warm_up(self._settings)

    def _set_up(self, setup: Setup) -> None:
        """An estimator remembers the past of one journal, so each journal gets a new one."""
        self._estimator, self._settings = None, ProcessingSettings()
        ready = Ready(plugin_signals=tuple(plugin_signals()))
        try:
            settings = setup.settings or saved_settings()
            processors(settings)
            self._settings = settings
            if setup.model:
                from affectscope.engine.learning.estimator import Estimator
                from affectscope.engine.learning.model_file import load_model

                model = load_model(setup.model)
                self._estimator = Estimator(
                    model, setup.baseline, show_anyway=setup.show_anyway, settings=settings
                )
                card = model.card
                ready = Ready(model.name, card.summary(), tuple(card.classes), ready.plugin_signals)
        except (InputError, OSError) as error:
            ready = Ready(problem=str(error))
        self._send(ready)

    def step(self) -> float:
        """Analyse the next second if it is there. Returns how long to rest."""
        task, reader = self._task, self._reader
        if task is None or task.journal is None or self._is_finished:
            return 0.1
        if reader and (reader.refresh() or self._recording is None):
            self._recording = reader.recording()
        horizon_s = _horizon_s(reader, self._recording, task.is_complete) + _SLACK_S
        if self._next_s is None and horizon_s >= 1:
            self._next_s = math.floor(horizon_s)
        if self._recording is None or self._next_s is None or self._next_s > horizon_s:
            if task.is_complete:
                self._is_finished = True
                self._send(Finished(task.journal))
            return self._rest_s(horizon_s)
        time_s, began = float(self._next_s), time.monotonic()
        if self._estimator:
            self._send(Estimated(task.journal, _estimate(self._estimator, self._recording, time_s)))
        self._next_s = _next_second(self._recording, self._next_s)
        is_behind = self._next_s <= horizon_s
        if began - self._read_out_at > (2.0 if is_behind else 0.3) and not task.is_complete:
            self._send(_readings(self._recording, max(time_s, horizon_s - 1), self._settings))
            self._read_out_at = time.monotonic()
        cannot_keep_up = time.monotonic() - began > 1 and self._speed == 1 and not task.is_complete
        if not self._estimator or (cannot_keep_up and horizon_s - time_s > _MOST_BEHIND_S):
            self._next_s = max(self._next_s, math.floor(horizon_s))
        return 0.0

    @property
    def _speed(self) -> float:
        timelines = self._reader.timelines if self._reader else []
        return max((timeline.header.speed for timeline in timelines), default=1.0)

    def _rest_s(self, horizon_s: float) -> float:
        """Look often only when the next second is about to be complete."""
        remaining_s = ((self._next_s or 1) - horizon_s) / self._speed
        return min(0.1, max(_POLL_S, remaining_s - 0.3)) if horizon_s > _SLACK_S else 0.05


def _horizon_s(
    reader: JournalReader | None, recording: Recording | None, is_complete: bool
) -> float:
    """How far every stream has come, leaving out those that have fallen silent."""
    if reader is None or recording is None:
        return 0.0
    now, ends_s, awaited_s = local_clock(), [0.0], []
    for stream, timeline in zip(recording.streams, reader.timelines, strict=True):
        if stream.segments:
            ends_s.append(stream.stop_s)
            if not is_complete and abs(now - timeline.received) < _PATIENCE_S:
                awaited_s.append(stream.stop_s)
    return min(awaited_s, default=max(ends_s))


def _next_second(recording: Recording, done_s: int) -> int:
    """A span without any signal gets one estimate, which says so."""
    resumes_s = [
        min(
            (part.start_s for part in stream.segments if part.stop_s > done_s - 1), default=math.inf
        )
        for stream in recording.streams
    ]
    earliest_s = min(resumes_s, default=math.inf)
    return done_s + 1 if earliest_s == math.inf else max(done_s, math.floor(earliest_s)) + 1


def _estimate(estimator: "Estimator", recording: Recording, time_s: float) -> Estimate:
    try:
        return estimator.estimate(recording, time_s)
    except (InputError, OSError) as error:  # Such as a baseline's file that cannot be read.
        return Estimate(time_s, estimator.model.name, reason=str(error))


def _readings(recording: Recording, time_s: float, settings: ProcessingSettings) -> Readings:
    began_s = min((s.segments[0].start_s for s in recording.streams if s.segments), default=0.0)
    slow = set(recording.signals) - _FAST_SIGNALS
    needed_s = [each.shortest_s for each in processors(settings).values() if each.signal in slow]
    fast, rest = (
        analyse_span(
            recording,
            min(time_s, max(began_s, time_s - window_s)),
            time_s,
            settings,
            signals=signals,
            keep_traces=False,
        )
        for signals, window_s in (
            (_FAST_SIGNALS, _FAST_WINDOW_S),
            (slow, max([_SLOW_WINDOW_S, *needed_s])),
        )
    )
    return Readings(
        time_s,
        (*rest.readouts, *fast.readouts),
        rest.features | fast.features,
        rest.reasons | fast.reasons,
        rest.verdicts | fast.verdicts,
        rest.usable | fast.usable,
    )


def _warm_up(settings: ProcessingSettings) -> None:
    """Processors import their libraries on first use. Let that be while the window fills."""
    from affectscope.engine.simulation.participant import State, simulate

    recording = simulate([State(0.0, 5.0, 5.0)], 12.0).recording
    settings = settings.model_copy(update={"channels": {}})
    analyse_span(recording, 0.0, 12.0, settings, keep_traces=False)


def run_analysis(door: Door) -> NoReturn:
    link, tasks = door.accept(), SimpleQueue[Task]()
    threading.Thread(target=_listen, args=(door, link, tasks), daemon=True).start()
    analysis, rest_s, beat_at = Analysis(link.send), 0.0, 0.0
    try:
        with supervised(
            analysis.switched_off, lambda name: link.send(Running(name)), analysis.fail
        ):
            while True:
                with suppress(Empty):
                    task = tasks.get(timeout=rest_s)
                    while not tasks.empty():
                        task = tasks.get()
                    analysis.take(task)
                rest_s = analysis.step()
                if time.monotonic() > beat_at:
                    beat_at = time.monotonic() + 1
                    link.send(Running(""))
    except Exception:
        logging.exception("The analysis failed")
        door.leave(1)


def _listen(door: Door, link: Connection, tasks: SimpleQueue[Task]) -> None:
    """In a thread of its own, so that the process ends with its session even if a plugin hangs."""
    with suppress(*LINK_ERRORS):
        while True:
            tasks.put(link.recv())
    door.leave()
