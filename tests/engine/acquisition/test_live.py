import h5py
import numpy as np
import psutil
import pylsl
import pytest

from affectscope.engine.acquisition.description import read_header
from affectscope.engine.acquisition.discovery import list_streams
from affectscope.engine.acquisition.live import LiveSession
from affectscope.engine.errors import InputError
from affectscope.engine.recording import (
    Annotation,
    AnnotationKind,
    Channel,
    Purpose,
    Recording,
    Stream,
)
from affectscope.engine.recording.mapping import ChannelRole
from affectscope.engine.sessions.hdf5 import read_session, write_session
from tests.engine.acquisition.sources import (
    counts_on,
    is_whole,
    outlet,
    saved,
    stream_status,
    until,
    wait_for_samples,
    wait_for_stall,
)


def found(session, *names):
    until(lambda: {header.name for header in session.available()} >= set(names))
    return [header.choice for header in session.available() if header.name in names]


def test_a_session_begins_at_record_and_keeps_its_notes_markers_and_roles(session, counter, out):
    counter("eeg", width=3, tag=5, sample_type="int16")
    markers = outlet("PsychoPy", kind="Markers", sample_type="string")
    session.choose(None)
    wait_for_samples(session, "eeg", 60)
    until(markers.have_consumers)
    until(lambda: len(session.recording().streams) == 2)
    session.set_roles([ChannelRole("Channel 2", "emg", "uV", rename="Brow", minus="Channel 1")])
    session.map_channels("eeg", [ChannelRole("Channel 3", "gsr", "uS")])
    session.start(out, "p07", Purpose.PILOT, {"study": {"name": "é"}})
    assert session.recording().duration_s == 0
    wait_for_samples(session, "eeg")
    session.annotate(Annotation(0.05, label="coughed", kind=AnnotationKind.NOTE))
    session.put_metadata("check", ["good"])
    for text in ("trial_start stimulus=car", "trial_end", "rating valence=7 arousal=2"):
        wait_for_samples(session, "eeg", 5)
        markers.push_sample([text])
    until(lambda: len(session.recording().annotations) == 4)
    recording = saved(session)
    eeg = recording.stream("eeg")
    assert (
        is_whole(eeg)
        and eeg.read(0, 1, [0])[0, 0] >= 60
        and eeg.segments[0].start_s == pytest.approx(0, abs=1e-6)
    )
    assert [(c.signal, c.unit) for c in eeg.channels[2:]] == [("gsr", "µS"), ("emg", "µV")]
    assert np.array_equal(eeg.read(rows=[3]), 5 - eeg.read(rows=[0]))
    assert (recording.participant, recording.purpose) == ("p07", Purpose.PILOT)
    assert recording.metadata == {"study": {"name": "é"}, "check": ["good"]}
    assert [(t.participant, t.stimulus, t.valence) for t in recording.trials] == [("p07", "car", 7)]
    with h5py.File(out) as file:
        samples, stamps = file["streams/eeg/samples"], file["streams/eeg/timestamps"]
        assert (samples.shape, samples.dtype) == ((eeg.sample_count, 3), np.int16)
        assert abs(stamps[-1] - pylsl.local_clock()) < 60
    with LiveSession(analyse=False) as later:
        later.choose(None)
        until(lambda: "gsr" in later.recording().signals)


def test_an_existing_or_open_file_is_refused_and_unchanged(session, out):
    write_session(Recording((Stream.from_array("a", 1, [Channel("x")], np.ones(3)),)), out)
    before = out.read_bytes()
    with pytest.raises(InputError, match="already exists"):
        session.start(out)
    in_review = read_session(out)
    with pytest.raises(InputError, match="is open"):
        session.start(out, overwrite=True)
    assert out.read_bytes() == before and in_review.streams[0].read().sum() == 3


def test_streams_of_no_one_or_two_samples_are_saved(session, out, cli, tmp_path):
    outlets = [outlet(f"few/{count}", rate_hz=100) for count in range(3)]
    session.start(out)
    session.choose(None)
    until(lambda: all(each.have_consumers() for each in outlets))
    for count, each in enumerate(outlets):
        each.push_chunk(np.ones((count, 1)))
    until(lambda: sum(stream.samples for stream in session.status().streams) == 3)
    counts = {stream.name: stream.sample_count for stream in saved(session).streams}
    assert counts == {"few_0": 0, "few_1": 1, "few_2": 2}
    for kind, name in (("h5", "e.h5"), ("csv", "e.csv"), ("edf", "e.edf")):
        assert cli("export", out, "--format", kind, "--out", tmp_path / name).returncode == 0


def test_of_two_streams_with_one_name_only_the_chosen_is_stored(session, counter, out):
    chosen = counter("twin", source_id="left", tag=1)
    counter("twin", source_id="right", tag=2)
    session.start(out)
    session.choose(["twin"])
    assert "#left" in until(session.refused)[0] and session.status().streams == ()
    session.choose(["twin#left"])
    wait_for_samples(session, "twin")
    chosen.close()
    wait_for_stall(session, "twin")
    assert "twin has stalled." in session.status().alarms
    counter("twin", source_id="left", tag=1)
    wait_for_samples(session, "twin")
    assert session.status().alarms == ()
    (stream,) = saved(session).streams
    assert set(stream.read(rows=[1])[0]) == {1} and counts_on(stream) and len(stream.gaps) == 1


def test_another_device_does_not_take_a_dead_ones_place(session, counter, out):
    first = counter("band", source_id="mine", tag=1)
    session.start(out)
    session.choose(["band"])
    wait_for_samples(session, "band")
    first.close()
    counter("band", source_id="the neighbour's", tag=2)
    until(lambda: any("another device" in notice for notice in session.status().notices))
    (stream,) = saved(session).streams
    assert set(stream.read(rows=[1])[0]) == {1}


def test_late_silent_restarted_and_changed_streams_leave_the_others_whole(session, counter, out):
    counter("steady")
    session.start(out)
    session.choose(None)
    wait_for_samples(session, "steady", 100)
    late, changing = counter("late", source_id=""), counter("changing", source_id="c")
    silent = counter("silent")
    for name in ("late", "changing", "silent"):
        wait_for_samples(session, name)
    silent.muted = True
    late.close()
    changing.close()
    counter("late", source_id="", clock_s=-5000)
    counter("changing", source_id="c", width=4)
    wait_for_stall(session, "silent")
    silent.muted = False
    for name in ("late", "changing (2)", "silent"):
        wait_for_samples(session, name)
    assert stream_status(session, "steady").measured_rate_hz == pytest.approx(200, rel=0.3)
    recording = saved(session)
    assert is_whole(recording.stream("steady"))
    assert len(recording.stream("silent").gaps) == 1 and counts_on(recording.stream("silent"))
    before, after = recording.stream("late").segments
    assert 0.4 < before.start_s < before.stop_s < after.start_s < recording.stream("steady").stop_s
    assert [len(recording.stream(name).channels) for name in ("changing", "changing (2)")] == [2, 4]


def test_a_clock_of_its_own_is_said_before_recording(session, counter):
    counter("watch", clock_s=1.7e9)
    session.choose(None)
    until(lambda: any("clock of its own" in notice for notice in session.status().notices))
    assert abs(session.recording().duration_s - session.now_s()) < 5


def test_a_source_that_dies_after_discovery_holds_nothing_up(session, counter, out):
    dying = counter("dying")
    counter("steady")
    choices = found(session, "dying", "steady")
    dying.close()
    session.start(out)
    session.choose(choices)
    wait_for_samples(session, "steady")
    assert is_whole(saved(session).stream("steady"))


def test_a_hundred_connects_and_disconnects_cost_another_stream_nothing(session, counter, out):
    counter("steady")
    flapping = counter("flapping")
    other, steady = found(session, "flapping", "steady")
    session.start(out)
    recorder = session.process_ids()["recorder"]
    for _ in range(100):
        session.choose([steady, other])
        until(flapping.outlet.have_consumers)
        session.choose([steady])
        until(lambda: not flapping.outlet.have_consumers())
    assert session.process_ids()["recorder"] == recorder
    until(lambda: psutil.Process(recorder).num_threads() < 25)
    recording = saved(session)
    assert is_whole(recording.stream("steady")) and len(recording.streams) == 2


def test_published_markers_reach_other_programs_but_not_our_own_recording(session, counter, out):
    counter("eeg")
    session.start(out)
    session.choose(None)
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "Affectscope markers", timeout=30)[0])
    inlet.open_stream(30)
    wait_for_samples(session, "eeg")
    before = pylsl.local_clock()
    session.publish_marker("trial_start", session.now_s())
    text, stamp = inlet.pull_sample(30)
    assert text == ["trial_start"] and before - 0.01 <= stamp <= pylsl.local_clock()
    assert [stream.name for stream in saved(session).streams] == ["eeg"]


def test_a_devices_description_is_read_as_it_sends_it():
    info = pylsl.StreamInfo("PolarBand", "ECG", 1, 130, "float32", "h10")
    channel = info.desc().append_child("channels").append_child("channel")
    channel.append_child_value("name", "ECG <1> & \x01")
    channel.append_child_value("unit", "microvolts")
    polar = pylsl.StreamOutlet(info)
    (header,) = until(lambda: [h for h in list_streams(0.7)[0] if h.name == "PolarBand"])
    assert [(c.label, c.signal, c.unit) for c in header.channels] == [("ECG <1> &", "ecg", "µV")]
    assert not polar.have_consumers()
    assert read_header(header.xml.replace("channels>", "my channels>")).channel_count == 1
