"""One session, killed at a random moment and recovered. The tests run a few, the soak 200."""

import time
from contextlib import suppress

import psutil

from affectscope.engine.sessions.hdf5 import read_session
from affectscope.engine.sessions.journal import journal_path
from affectscope.engine.sessions.recovery import recover, unfinished_sessions
from tests.engine.acquisition.operator import Operator, has_ended
from tests.engine.acquisition.sources import counts_on, is_whole, until

VICTIMS = ("recorder", "window", "both")
MOMENTS = ("recording", "stopping", "saving")


def kill_and_recover(out, streams, victim, moment, random):
    """Returns the worst lag of "saved up to", and whether the kill came before the end."""
    operator = Operator(out, streams)
    try:
        until(lambda: operator.shown["saved_up_to_s"] > 0.3 and _all_flow(operator.shown, streams))
        recorder = operator.recorder()
        time.sleep(random.uniform(0, 1))
        _reach(moment, operator, out, random)
        was_unfinished = journal_path(out).exists()
        if victim != "recorder":
            operator.kill()
        if victim != "window":
            with suppress(psutil.NoSuchProcess):
                recorder.kill()
        history = list(operator.history)
        if victim == "recorder":
            _let_the_window_finish(operator, recorder, moment)
            recorder = operator.recorder()
        else:
            _recover(out, recorder, is_recording=(victim, moment) == ("window", "recording"))
    finally:
        operator.kill()
    until(lambda: has_ended(recorder))
    recording = [shown for shown in history if shown["phase"] == "recording"]
    _check(out, recording[-1], may_have_a_gap=victim == "recorder")
    return max(_behind_s(shown) for shown in recording), was_unfinished


def _all_flow(shown, streams):
    return sum(stream["saved_samples"] > 0 for stream in shown["streams"]) == len(streams)


def _reach(moment, operator, out, random):
    if moment == "recording":
        return
    operator.stop()
    if moment == "stopping":
        time.sleep(random.uniform(0, 0.3))
        return
    give_up = time.monotonic() + 60
    while not (any(out.parent.glob(".draft-*")) or out.exists()) and time.monotonic() < give_up:
        time.sleep(0.001)
    time.sleep(random.uniform(0, 0.03))


def _let_the_window_finish(operator, killed, moment):
    until(lambda: operator.shown["recorder"] not in (killed.pid, None))
    if moment == "recording":
        reached_s = operator.shown["now_s"]
        until(lambda: operator.shown["saved_up_to_s"] > reached_s + 0.2)
        operator.stop()
    until(lambda: operator.shown["phase"] == "saved")


def _recover(out, recorder, *, is_recording):
    if is_recording:
        assert [(found.path, found.running) for found in unfinished_sessions()] == [(out, True)]
    elif not has_ended(recorder) and not any(found.running for found in unfinished_sessions()):
        until(lambda: has_ended(recorder) or any(found.running for found in unfinished_sessions()))
    recover(out)


def _behind_s(shown):
    unsaved = ((s["samples"] - s["saved_samples"]) / s["nominal_rate_hz"] for s in shown["streams"])
    return max(shown["drawn_s"] - shown["saved_up_to_s"], *unsaved, 0)


def _check(out, shown, *, may_have_a_gap):
    session = read_session(out)
    assert session.metadata == {"order": [3, 1, 2]}
    for promised in shown["streams"]:
        stream = session.stream(promised["name"])
        assert counts_on(stream) if may_have_a_gap else is_whole(stream), stream.segments
        assert len(stream.segments) <= 2
        assert stream.segments[0].count >= promised["saved_samples"]
        assert stream.segments[0].stop_s >= shown["saved_up_to_s"] - 1e-6
    assert (left := [path.name for path in out.parent.iterdir()]) == [out.name], left
    assert unfinished_sessions() == []
