import pickle
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import h5py
import numpy as np
import pytest

from affectscope.engine.errors import CancelledError, InputError
from affectscope.engine.recording import (
    Annotation,
    AnnotationKind,
    ArraySource,
    Baseline,
    Channel,
    ChannelRef,
    Estimate,
    EventCorrection,
    Excerpt,
    Purpose,
    Recording,
    SampleRange,
    Segment,
    Stream,
    Trial,
)
from affectscope.engine.sessions.hdf5 import read_session, write_session


@pytest.fixture
def recording():
    parts = Segment(0, 6, 0.0, 9.99), Segment(6, 4, 5.0, 9.99, time_known=False)
    channels = Channel("Cz", "eeg", "µV", 4.0, 45.0, "ear"), Channel("T", "temperature", bad=True)
    values = ArraySource(np.arange(20, dtype=np.int16).reshape(2, 10))
    texts = ArraySource(np.array([["ça", "=1+1"]], dtype=object))
    cz = ChannelRef("z amp", "Cz")
    excerpts = {"z amp": Excerpt(6, (SampleRange(0, 6, 0),))}
    return Recording(
        (
            Stream("z amp", 10.0, channels, parts, values, metadata={"device": "é"}),
            Stream("marks", 0.0, (Channel("m", "marker"),), (), texts, np.array([0.1, 0.2])),
            Stream.from_array("empty", 4.0, [Channel("x")], np.empty((1, 0))),
        ),
        trials=(
            Trial(
                "p",
                0,
                1,
                valence=7,
                baseline=Baseline(0, 1, Path("b.h5")),
                extra={"a": "1", "b": None},
            ),
        ),
        annotations=(Annotation(0.3, 0.1, "blink", AnnotationKind.BAD, (cz,)),),
        estimates=(Estimate(1, "m", {"a": 0.1, "b": 0.9}, "", {"eeg": 1}, excerpts, {"k": [1]}),),
        corrections=(EventCorrection(cz, "beat", 0.2, True),),
        participant="p",
        simulated=True,
        purpose=Purpose.PILOT,
        started_at=datetime(2026, 1, 2, tzinfo=UTC),
        notices=("Mind this.",),
        metadata={"study": {"text": "x" * 100_000}},
    )


@pytest.fixture
def path(recording, tmp_path):
    write_session(recording, tmp_path / "s.h5")
    return tmp_path / "s.h5"


def test_everything_comes_back_also_in_another_process(recording, path):
    back = pickle.loads(pickle.dumps(read_session(path)))
    for name in vars(recording).keys() - {"streams", "path", "format"}:
        assert getattr(back, name) == getattr(recording, name), name
    for given, stored in zip(recording.streams, back.streams, strict=True):
        for name in ("name", "rate_hz", "channels", "segments", "metadata"):
            assert getattr(stored, name) == getattr(given, name)
        assert (
            np.array_equal(stored.read(), given.read())
            and stored.read().dtype == given.read().dtype
        )
        assert np.array_equal(stored.times_s(), given.times_s())
    assert back.streams[0].read(2, 4, [1, 0, 1]).tolist() == [[12, 13], [2, 3], [12, 13]]


def test_the_layout_is_plain_hdf5(recording, path):
    with h5py.File(path) as file:
        samples = file["streams/z amp/samples"]
        assert isinstance(file.attrs["format_version"], np.integer)
        assert (samples.shape, samples.dtype, samples.compression) == ((10, 2), np.int16, None)
        assert np.array_equal(file["streams/z amp/timestamps"], recording.streams[0].times_s())
        assert file["trials/valence"][0] == 7 and np.isnan(file["trials/arousal"][0])


def test_opening_needs_no_timestamps(path):
    with h5py.File(path, "r+") as file:
        del file["streams/z amp/timestamps"]
    assert read_session(path).duration_s == pytest.approx(5 + 4 / 9.99)


def test_names_and_text_that_hdf5_cannot_hold_are_made_safe(recording, tmp_path):
    streams = tuple(replace(recording.streams[0], name=name) for name in ("a/b", "a_b", "."))
    odd = replace(recording, streams=streams, annotations=(Annotation(0, label="a\0b"),))
    write_session(odd, tmp_path / "odd.h5")
    back = read_session(tmp_path / "odd.h5")
    assert [stream.name for stream in back.streams] == ["a_b", "a_b (2)", "unnamed"]
    assert back.annotations[0].label == "a\ufffdb"


def test_a_cancelled_write_leaves_the_old_file(recording, path):
    def cancel(*_):
        raise CancelledError

    before = path.read_bytes()
    with pytest.raises(CancelledError):
        write_session(recording, path, overwrite=True, progress=cancel)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_full_disk_is_an_error_and_no_crash(recording, tmp_path):
    resource = pytest.importorskip("resource")
    wide = Stream.from_array("wide", 100, [Channel("x")], np.zeros(200_000))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (500, 50_000, 1_000_000, 3_000_000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(OSError):
                write_session(replace(recording, streams=(wide,)), tmp_path / "s.h5")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert list(tmp_path.iterdir()) == []


def test_newer_foreign_and_cut_files_are_refused_by_name(path):
    path.with_name("cut.h5").write_bytes(path.read_bytes()[:3000])
    h5py.File(path.with_name("foreign.h5"), "w").close()
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2
    for name, cause in (("s", "version 2"), ("cut", "damaged"), ("foreign", "not an Affectscope")):
        with pytest.raises(InputError, match=f"{name}.h5 .*{cause}"):
            read_session(path.with_name(f"{name}.h5"))
