import json
import random
import time

import numpy as np
import psutil
import pylsl
import pytest

from affectscope.engine.acquisition.status import Phase
from affectscope.engine.errors import InputError
from affectscope.engine.sessions.hdf5 import read_session
from affectscope.engine.sessions.journal import Origin, journal_path
from affectscope.engine.sessions.recovery import read_unfinished, recover, unfinished_sessions
from tests.engine.acquisition.kills import kill_and_recover
from tests.engine.acquisition.operator import Operator, has_ended
from tests.engine.acquisition.sources import counts_on, is_whole, saved, until, wait_for_samples
from tests.engine.sessions.journals import Journal

EEG = "eeg:EEG@{host}#amp"


@pytest.fixture
def choice(counter):
    source = counter("eeg", source_id="amp")
    return EEG.format(host=source.outlet.get_info().hostname())


@pytest.fixture
def operator(choice, out):
    running = Operator(out, [choice])
    until(lambda: running.shown["saved_up_to_s"] > 0.3)
    recorder = running.recorder()
    yield running
    running.kill()
    if not has_ended(recorder):
        recorder.kill()


@pytest.mark.parametrize(
    ("victim", "moment"),
    [
        ("recorder", "recording"),
        ("window", "recording"),
        ("recorder", "saving"),
        ("both", "stopping"),
        ("both", "saving"),
    ],
)
def test_a_killed_session_keeps_all_that_was_shown_as_saved(choice, out, victim, moment):
    kill_and_recover(out, [choice], victim, moment, random.Random(0))


def test_the_next_window_takes_over_a_running_recorder_without_a_gap(operator, session, out):
    recorder = operator.recorder()
    assert unfinished_sessions() == []
    with pytest.raises(InputError, match="is being recorded"):
        session.resume(out)
    operator.kill()
    (found,) = unfinished_sessions()
    assert (found.running, found.participant) == (True, "p01")
    session.resume(out)
    wait_for_samples(session, "eeg")
    assert is_whole(saved(session).stream("eeg"))
    session.close()
    until(lambda: has_ended(recorder))


def test_resuming_keeps_one_time_axis_and_says_what_was_lost(operator, session, out):
    recorder = operator.recorder()
    operator.kill()
    recorder.kill()
    (found,) = until(lambda: [found for found in unfinished_sessions() if not found.running])
    assert "interrupted" in found.describe()
    assert read_unfinished(out).metadata == {"order": [3, 1, 2]}
    session.resume(out)
    wait_for_samples(session, "eeg")
    recording = saved(session)
    stream = recording.stream("eeg")
    before, after = stream.segments
    numbers = stream.read(rows=[0])[0]
    assert counts_on(stream)
    assert after.start_s - before.start_s == pytest.approx(
        (numbers[after.first] - numbers[0]) / 200
    )
    assert any("interrupted" in notice for notice in recording.notices)


def test_a_session_resumes_at_the_right_time_after_the_computer_restarted(choice, session, out):
    journal = Journal(out, Origin(pylsl.local_clock() + 9e5, time.time() - 100))
    journal.send(journal.stream("old", 100), np.arange(500) / 100, np.arange(500))
    journal.writer.close()
    session.resume(out)
    session.choose([choice])
    wait_for_samples(session, "eeg")
    recording = saved(session)
    assert recording.stream("old").stop_s == pytest.approx(5)
    assert 99.9 < recording.stream("eeg").segments[0].start_s < 160


def test_a_frozen_window_loses_no_sample_and_catches_up(operator, out):
    window, before_s = psutil.Process(operator.process.pid), operator.shown["drawn_s"]
    window.suspend()
    until(lambda: read_unfinished(out).duration_s > before_s + 2)
    window.resume()
    until(lambda: operator.shown["drawn_s"] > before_s + 2)
    operator.stop()
    until(lambda: operator.shown["phase"] == "saved")
    assert is_whole(read_session(out).stream("eeg"))


def test_a_preview_ends_with_its_window_and_leaves_no_signals_behind(operator, home):
    operator.stop()
    until(lambda: operator.shown["phase"] == "saved" and any(home.glob("cache/preview/*/*")))
    recorder = operator.recorder()
    operator.kill()
    until(lambda: has_ended(recorder))
    assert list(home.glob("cache/preview/*")) == []


def test_a_killed_record_command_takes_its_recorder_along(choice, out, cli, cli_process):
    command = cli_process("record", "--out", out, "--stream", choice)
    until(lambda: journal_path(out).exists() and read_unfinished(out).duration_s > 0.3)
    (recorder,) = psutil.Process(command.pid).children()
    assert "is being recorded" in cli("recover", out).stderr
    command.kill()
    until(lambda: has_ended(recorder))
    assert str(out) in cli("recover").stdout
    assert "unfinished recording" in cli("record", "--out", out).stderr
    recovered = cli("recover", out)
    assert recovered.returncode == 0 and "is lost" in recovered.stderr
    assert json.loads(cli("info", out, "--json").stdout)["streams"][0]["samples"] > 50


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs a limit on file sizes")
def test_a_full_disk_raises_an_alarm_and_loses_nothing_once_there_is_room(choice, session, out):
    session.start(out)
    session.choose([choice])
    wait_for_samples(session, "eeg")
    recorder = psutil.Process(session.process_ids()["recorder"])
    free = recorder.rlimit(psutil.RLIMIT_FSIZE)

    def is_alarmed():
        return any("disk full" in alarm for alarm in session.status().alarms)

    recorder.rlimit(psutil.RLIMIT_FSIZE, (1000, free[1]))
    until(is_alarmed)
    promised_s = session.status().saved_up_to_s
    time.sleep(0.6)
    assert session.status().saved_up_to_s == promised_s <= read_unfinished(out).duration_s + 1e-6
    session.stop()
    until(lambda: session.status().phase is Phase.UNSAVED)
    assert not out.exists() and "could not be saved" in session.status().alarms[0]
    recorder.rlimit(psutil.RLIMIT_FSIZE, free)
    stream = saved(session).stream("eeg")
    assert is_whole(stream) and stream.stop_s > promised_s + 0.5


def test_recovering_what_was_never_recorded_is_refused(out):
    with pytest.raises(InputError, match="no journal"):
        recover(out)
