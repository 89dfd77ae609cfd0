import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from affectscope.engine.errors import InputError
from affectscope.engine.readers import read
from affectscope.engine.recording import Channel
from affectscope.engine.sessions.hdf5 import read_session
from affectscope.engine.sessions.journal import journal_path
from affectscope.engine.sessions.journal_reader import JournalReader
from affectscope.engine.sessions.recovery import discard, recover
from tests.engine.sessions.journals import ORIGIN, Journal


@pytest.fixture
def out(tmp_path):
    return tmp_path / "s.h5"


@pytest.fixture
def journal(out):
    return Journal(out)


def finish(journal, out):
    journal.writer.close()
    return read_session(recover(out).path)


def test_after_an_hour_at_a_drifting_rate_the_last_marker_is_on_its_pulse(journal, out, cli):
    eeg, marks = journal.stream("eeg", 500, Channel("Cz", "eeg", "µV")), journal.stream("marks", 0)
    times_s = np.arange(1_800_000) / 499.83
    pulses, random = np.zeros(len(times_s)), np.random.default_rng(0)
    pulses[-1000] = 100

    def remote(true):
        return 1.00002 * true - 777 + random.normal(0, 3e-4, len(true))

    journal.send(eeg, times_s, pulses, clock=remote, size=2500)
    journal.send(marks, [times_s[-1000]], ["pulse"])
    recording = finish(journal, out)
    assert cli("export", out, "--format", "edf", "--out", out.with_suffix(".edf")).returncode == 0
    for opened in (recording, read(out.with_suffix(".edf"))):
        stream = opened.regular_streams[0]
        (marker,) = (mark for mark in opened.annotations if mark.label == "pulse")
        assert abs(stream.times_s()[np.nanargmax(stream.read())] - marker.onset_s) < 1 / 500


def test_gaps_stay_in_their_stream_and_move_no_later_event(journal, out):
    whole, holed, marks = (journal.stream(*s) for s in (("whole", 100), ("holed", 100), ("m", 0)))
    numbers = np.r_[0:1000, 1020:3000, 7000:9000]
    journal.send(whole, np.arange(9000) / 100, np.arange(9000))
    journal.send(holed, numbers / 100, numbers)
    journal.send(marks, [80.0], ["late"])
    journal.writer.close()
    assert "holed misses 40.2 s, in 2 gaps, the first at 0:10.0." in recover(out).losses
    recording = read_session(out)
    assert recording.stream("whole").gaps == []
    assert np.allclose(recording.stream("holed").gaps, [(10, 10.2), (30, 70)])
    onset_s = recording.annotations[0].onset_s
    assert recording.stream("holed").read_span(onset_s, onset_s + 0.01)[0, 0] == 8000


@pytest.mark.parametrize(("known", "via"), [(True, "b"), (False, "b"), (False, "a"), (True, "a")])
def test_a_restart_with_an_earlier_clock_is_a_new_segment_in_its_place(journal, out, known, via):
    eeg = journal.stream("eeg", 100)
    journal.send(eeg, np.arange(1000) / 100, np.arange(1000))
    times_s = 25 + np.arange(1000) / 100
    journal.send(eeg, times_s, np.arange(1000), clock=lambda t: t - 4000, known=known, via=via)
    starts_s = [part.start_s for part in finish(journal, out).stream("eeg").segments]
    assert starts_s == pytest.approx([0, 25], abs=0.02)


def test_streams_on_one_foreign_clock_stay_aligned_with_each_other(journal, out):
    eeg, marks = journal.stream("eeg", 100), journal.stream("marks", 0)
    foreign = {"clock": lambda t: t + 1.7e9, "known": False}
    journal.send(eeg, np.arange(2000) / 100, np.arange(2000), **foreign)
    journal.send(marks, [12.0], ["tap"], **foreign)
    recording = finish(journal, out)
    start_s = recording.stream("eeg").segments[0].start_s
    assert recording.annotations[0].onset_s - start_s == pytest.approx(12, abs=1e-5)
    assert any("eeg stamps its samples with a clock of its own" in n for n in recording.notices)


def test_an_event_far_outside_is_listed_and_does_not_stretch_the_axis(journal, out):
    eeg, marks = journal.stream("eeg", 100), journal.stream("marks", 0)
    journal.send(eeg, np.arange(1000) / 100, np.arange(1000))
    journal.send(
        marks, [3.0, 4.0], ["good", "wild"], clock=lambda t: t + np.array([0, 1e6]), known=False
    )
    recording = finish(journal, out)
    assert [mark.label for mark in recording.annotations] == ["good"]
    assert recording.duration_s == pytest.approx(10) and "'wild'" in recording.notices[0]


def test_a_plainly_wrong_rate_gives_way_to_the_true_one(journal, out):
    journal.send(journal.stream("eeg", 500), np.arange(5000) / 250, np.arange(5000))
    recording = finish(journal, out)
    assert recording.stream("eeg").rate_hz == 250 and "declares 500 Hz" in recording.notices[0]


def test_the_axis_begins_with_the_earliest_sample_and_triggers_become_markers(journal, out):
    codes = np.zeros(500)
    codes[250:255] = 7
    journal.send(
        journal.stream("amp", 100, Channel("Trig1", "marker")), np.arange(500) / 100 - 0.5, codes
    )
    recording = finish(journal, out)
    assert recording.streams[0].segments[0].start_s == pytest.approx(0)
    assert [(round(mark.onset_s, 6), mark.label) for mark in recording.annotations] == [(2.5, "7")]


def test_the_axis_does_not_begin_before_anything_was_recorded(journal, out):
    journal.send(journal.stream("eeg", 100), 3 + np.arange(100) / 100, np.arange(100))
    journal.send(journal.stream("marks", 0), [2.0], ["ready"])
    recording = finish(journal, out)
    assert recording.annotations[0].onset_s == pytest.approx(0)
    assert recording.stream("eeg").segments[0].start_s == pytest.approx(1)


def test_a_growing_journal_shows_what_the_saved_session_will(journal, out):
    eeg, reader = journal.stream("eeg", 100), JournalReader(journal_path(out))
    numbers, random = np.r_[0:7000, 7030:15000], np.random.default_rng(1)

    def jitter(true):
        return true + random.exponential(0.004)

    for part in np.array_split(numbers, 1500):
        journal.send(eeg, part / 99.9, part, clock=jitter, known=False)
        assert reader.refresh()
        live = reader.recording().stream("eeg")
        first = max(0, live.sample_count - 300)
        assert np.array_equal(live.read(first)[0], numbers[first : live.sample_count])
        assert live.stop_s == pytest.approx((part[-1] + 1) / 99.9, abs=0.05)
    reader.file.close()
    stored = finish(journal, out).stream("eeg")
    assert (
        [part.first for part in live.segments]
        == [part.first for part in stored.segments]
        == [0, 7000]
    )
    assert live.times_s() == pytest.approx(stored.times_s(), abs=0.005)


def test_what_a_preview_has_trimmed_reads_as_missing(journal, out):
    eeg, reader = journal.stream("eeg", 100), JournalReader(journal_path(out))
    journal.send(eeg, np.arange(1000) / 100, np.arange(1000))
    reader.refresh()
    journal.stream("other", 1)
    journal.writer.commit(to_disk=False, drop_before=ORIGIN + 6)
    samples = reader.recording().stream("eeg").read(498, 502)[0]
    assert np.array_equal(samples, [np.nan, np.nan, 500, 501], equal_nan=True)


def test_recovery_never_replaces_another_file_and_can_save_elsewhere(journal, out):
    journal.send(journal.stream("eeg", 100), np.arange(10) / 100, np.arange(10))
    journal.writer.close()
    out.write_text("somebody else's")
    with pytest.raises(InputError, match="not this session"):
        recover(out)
    assert read_session(recover(out, out.with_name("b.h5")).path).streams[0].sample_count == 10
    assert out.read_text() == "somebody else's" and not journal_path(out).exists()


def test_a_journal_left_beside_its_saved_session_is_just_dropped(journal, out):
    journal.writer.close()
    shutil.copy(journal_path(out), copy := out.with_name("copy"))
    before = recover(out).path.read_bytes()
    copy.rename(journal_path(out))
    assert recover(journal_path(out)).path.read_bytes() == before
    assert list(out.parent.iterdir()) == [out]


def test_a_newer_or_damaged_journal_is_refused_and_kept(journal, out):
    journal.writer.close()
    with closing(sqlite3.connect(journal_path(out))) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="format version 2"):
        recover(out)
    journal_path(out).write_text("not a database, " * 50)
    with pytest.raises(InputError, match="cannot be read"):
        recover(out)
    assert journal_path(out).exists()
    discard(out)
    assert list(out.parent.iterdir()) == []
