"""Recording without a window: what `affectscope record` does."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from affectscope.engine.acquisition.live import LiveSession
from affectscope.engine.acquisition.opening import refuse_taken
from affectscope.engine.acquisition.status import Flow, Phase, Status
from affectscope.engine.errors import InputError
from affectscope.engine.recording import Purpose
from affectscope.engine.recording.mapping import ChannelRole
from affectscope.engine.recording.marks import percent
from affectscope.engine.sessions.recovery import clock_time, discard, unfinished_sessions

# A run of fixed length is unattended, so it does not wait for ever for its first stream.
FIRST_STREAM_WAIT_S = 20.0
_PROGRESS_EVERY_S = 10.0


@dataclass(frozen=True)
class Job:
    """`streams`, `roles` and `model` outrank the study's. With no streams named, all are taken."""

    out: Path
    streams: tuple[str, ...] = ()
    roles: tuple[ChannelRole, ...] = ()
    seconds: float | None = None
    model: str | None = None
    study: Path | None = None
    baseline: Path | None = None
    rate_hz: float | None = None
    participant: str = ""
    purpose: Purpose = Purpose.REAL
    overwrite: bool = False


def record(job: Job, stop: threading.Event, say: Callable[[str], None]) -> str:
    """Record until `stop` is set or the time is up. Returns a sentence on what was saved."""
    refuse_taken(job.out, overwrite=job.overwrite)
    for unfinished in unfinished_sessions():
        say(f"Note: {unfinished.describe()}")
    study = None
    if job.study:
        from affectscope.engine.protocol.study import load_study

        study = load_study(job.study)
    model = job.model or (study.model if study else "")
    session = LiveSession(analyse=bool(model), outlive=False)
    try:
        if model:
            _use_model(session, model, job.baseline, say)
        if study:
            session.set_settings(study.processing())
        session.set_roles((*(study.channels if study else ()), *job.roles))
        metadata = study.session_metadata() if study else {}
        session.start(
            job.out,
            job.participant,
            job.purpose,
            metadata,
            seconds=job.seconds,
            overwrite=job.overwrite,
        )
        session.choose(job.streams or (study.streams if study else ()) or None, rate_hz=job.rate_hz)
        status, refusal = _watch(session, job, stop, say)
    finally:
        session.abandon()
    if refusal:
        discard(job.out)
        raise InputError(f"{job.out} was not recorded. {refusal}")
    if status.phase is not Phase.SAVED:
        raise InputError(status.alarms[0])
    return f"{job.out} is saved, up to {clock_time(status.saved_up_to_s)}."


def _use_model(
    session: LiveSession, name: str, baseline: Path | None, say: Callable[[str], None]
) -> None:
    from affectscope.engine.learning.model_file import load_model

    say(load_model(name).card.summary())
    session.set_model(name)
    if baseline:
        from affectscope.engine.learning.reading import baseline_in
        from affectscope.engine.readers import ReadOptions

        session.set_baseline(baseline_in(baseline, ReadOptions()))


def _watch(
    session: LiveSession, job: Job, stop: threading.Event, say: Callable[[str], None]
) -> tuple[Status, str]:
    """Until it is saved or cannot be, or until there is a reason to give up with nothing."""
    began, told, has_samples, has_streams = time.monotonic(), set[str](), False, False
    progress_at = began + _PROGRESS_EVERY_S
    while (status := session.status()).phase in (Phase.RECORDING, Phase.SAVING):
        has_samples |= any(stream.samples for stream in status.streams)
        has_streams |= bool(status.streams)
        if session.refused() and not has_samples:
            return status, session.refused()[0]
        is_overdue = job.seconds and time.monotonic() - began > FIRST_STREAM_WAIT_S
        if not has_streams and (is_overdue or stop.is_set()):
            wanted = " or ".join(map(repr, session.choices or ()))
            return status, f"No LSL stream was found{wanted and f' that answers to {wanted}'}."
        if stop.is_set():
            session.stop()
        if not session.can_record:
            return status, ""
        lines = _lines(status, is_waiting=time.monotonic() - began > 3)
        for line in (line for line in lines if line not in told):
            say(line)
        told = set(lines)
        for estimate in session.new_estimates()[-1:]:
            share = f" {percent(estimate.probabilities[estimate.label])}" if estimate.label else ""
            say(f"{clock_time(estimate.time_s)} {estimate.label or estimate.reason}{share}")
        if time.monotonic() > progress_at and has_samples:
            progress_at = time.monotonic() + _PROGRESS_EVERY_S
            say(f"Saved up to {clock_time(status.saved_up_to_s)}")
        time.sleep(0.1)
    return status, ""


def _lines(status: Status, *, is_waiting: bool) -> list[str]:
    """Each is said when it becomes true."""
    lines = [f"ALARM: {alarm}" for alarm in status.alarms]
    lines += [f"Note: {notice}" for notice in status.notices]
    if status.phase is Phase.SAVING:
        return [*lines, "Saving"]
    if is_waiting:
        missing = status.missing or (() if status.streams else ("any stream",))
        lines += [f"Waiting for {choice}" for choice in missing]
    flowing = (stream for stream in status.streams if stream.flow is Flow.FLOWING)
    return lines + [f"Recording {stream.name} from {stream.host}" for stream in flowing]
