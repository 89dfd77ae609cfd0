import json
import signal
import sys

import h5py
import numpy as np
import pytest

from affectscope.engine.acquisition import headless
from affectscope.engine.acquisition.replay import Replay
from affectscope.engine.errors import InputError
from affectscope.engine.readers import read
from affectscope.engine.recording import (
    Annotation,
    ArraySource,
    Channel,
    Recording,
    Segment,
    Stream,
)
from affectscope.engine.sessions.hdf5 import read_session, write_session
from affectscope.engine.sessions.journal import journal_path
from affectscope.engine.sessions.recovery import read_unfinished
from tests.engine.acquisition.sources import is_whole, until


@pytest.fixture
def gapped():
    samples = ArraySource(np.arange(150, dtype=np.int32)[None])
    parts = Segment(0, 50, 0.0, 100.0), Segment(50, 100, 1.0, 100.0)
    pulse = Stream("pulse", 100.0, (Channel("P", "bvp", "a.u.", lowpass_hz=8),), parts, samples)
    skin = Stream.from_array("skin", 4.0, [Channel("EDA", "gsr", "µS")], np.linspace(1, 2, 8))
    return Recording((pulse, skin), annotations=(Annotation(1.25, label="ça va"),), simulated=True)


def test_record_gets_exactly_the_file_that_a_waiting_replay_plays(gapped, out, cli, cli_process):
    write_session(gapped, source := out.with_name("source.h5"))
    replay = cli_process("replay", source, "--wait")
    (skin,) = until(
        lambda: [s for s in json.loads(cli("streams", "--json").stdout) if s["name"] == "skin"]
    )
    assert skin["channels"] == [{"label": "EDA", "signal": "gsr", "unit": "µS"}]
    assert cli("record", "--out", out, "--seconds", 2).returncode == 0
    assert replay.wait(60) == 0
    recording = read_session(out)
    for played, stored in zip(gapped.streams, recording.streams, strict=False):
        assert (stored.name, stored.channels) == (played.name, played.channels)
        assert stored.read().dtype == played.read().dtype
        assert np.array_equal(stored.read(), played.read())
        assert stored.times_s() == pytest.approx(played.times_s(), abs=1e-6)
    assert [(round(a.onset_s, 6), a.label) for a in recording.annotations] == [(1.25, "ça va")]
    assert recording.simulated


def test_half_an_hour_of_a_real_wristband_arrives_whole_at_high_speed(data, out, cli):
    wrist = read(data / "stress-predict" / "S02.zip")
    with Replay(wrist, speed=1000, start_s=1800, wait=True) as replay:
        replay.start()
        chosen = [f"--stream={choice}" for choice in replay.choices]
        assert cli("record", "--out", out, "--seconds", 1700, *chosen).returncode == 0
    recording = read_session(out)
    for stream in wrist.regular_streams:
        expected = stream.read(stream.pieces(1800, np.inf)[0].first)
        assert np.array_equal(recording.stream(stream.name).read(), expected)


def test_seconds_rate_and_channel_are_obeyed(counter, out, cli):
    counter("amp", rate_hz=200)
    options = "--stream", "amp:EEG", "--channel", "2=gsr:kOhm", "--rate", 200.5
    assert cli("record", "--out", out, "--seconds", 1, *options).returncode == 0
    (stream,) = read_session(out).streams
    assert is_whole(stream) and (stream.sample_count, stream.rate_hz) == (200, 200.5)
    assert (stream.channels[1].signal, stream.channels[1].unit) == ("gsr", "kOhm")


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process there")
def test_ctrl_c_stops_and_saves(counter, out, cli_process):
    counter("amp")
    command = cli_process("record", "--out", out)
    until(lambda: journal_path(out).exists() and read_unfinished(out).duration_s > 0.2)
    command.send_signal(signal.SIGINT)
    assert command.wait(60) == 0
    with h5py.File(out) as file:
        assert (np.diff(file["streams/amp/samples"][:, 0]) == 1).all()
    assert list(out.parent.iterdir()) == [out]


def test_an_ambiguous_or_absent_stream_is_refused_and_leaves_nothing(
    counter, out, cli, monkeypatch
):
    counter("twin", source_id="a")
    counter("twin", source_id="b")
    refused = cli("record", "--out", out, "--stream", "twin")
    assert refused.returncode == 1 and "could mean" in refused.stderr
    monkeypatch.setattr(headless, "FIRST_STREAM_WAIT_S", 0.2)
    refused = cli("record", "--out", out, "--stream", "nobody", "--seconds", 1)
    assert refused.returncode == 1 and "'nobody'" in refused.stderr
    assert list(out.parent.iterdir()) == []


@pytest.mark.parametrize("words", [("--seconds", "nan"), ("--rate", 5), ("--channel", "x")])
def test_record_refuses_bad_options_before_it_starts(out, cli, words):
    assert cli("record", "--out", out, *words).returncode == 1
    assert list(out.parent.iterdir()) == []


@pytest.mark.parametrize("options", [{"speed": 0}, {"speed": np.nan}, {"start_s": 2}])
def test_a_replay_refuses_an_impossible_speed_or_start(gapped, options):
    with pytest.raises(InputError):
        Replay(gapped, **options)
