"""Damaged files get one message that names them, and cost little memory."""

import gzip
import pickle
import struct
import tracemalloc
import zipfile
import zlib
from contextlib import suppress

import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

from affectscope.engine.errors import InputError
from affectscope.engine.readers import ReadOptions, read
from affectscope.engine.readers.formats import RECORDING_SUFFIXES
from affectscope.engine.sessions.journal import journal_path
from tests.engine.readers.files import deap_arrays, raw_edf, write_edf, xdf_header, xdf_samples
from tests.engine.readers.test_formats import mne_recording

EDF = raw_edf([("EDA", "uS", np.arange(8))], 2)
MAT_HEADER = b"MATLAB 5.0".ljust(124) + b"\x00\x01IM"
HUGE_MATRIX = struct.pack("<II", 14, 2**32 - 8) + struct.pack(
    "<IIIIIIiiHH4s", 6, 8, 6, 0, 5, 8, 2**30, 2**30, 1, 4, b"data"
)
ABSURD = {
    "signals.edf": EDF[:252] + b"9999" + EDF[256:],
    "records.edf": EDF[:236] + b"99999999" + EDF[244:],
    "duration.edf": EDF[:244] + b"99999999" + EDF[252:],
    "samples.edf": EDF[:472] + b"99999999" + EDF[480:],
    "string.dat": b"\x80\x04\x8e" + struct.pack("<Q", 2**40),
    "frame.dat": b"\x80\x04\x95" + struct.pack("<Q", 2**40),
    "text.dat": b"\x80\x04\x8d" + struct.pack("<Q", 2**40),
    "plain.mat": MAT_HEADER + HUGE_MATRIX,
    "packed.mat": MAT_HEADER + struct.pack("<II", 15, len(z := zlib.compress(HUGE_MATRIX))) + z,
    "channels.xdf": b"XDF:" + xdf_header(1, "s", 10**9, 1),
    "chunk.xdf": b"XDF:\x08" + struct.pack("<Q", 2**60),
    "channels.vhdr": b"Brain Vision\n[Common Infos]\nNumberOfChannels=999999\nSamplingInterval=1",
    "line.csv.gz": gzip.compress(b"1," * 20_000_000, 1),
    "columns.csv": (b"1," * 9000 + b"\n") * 5,
    "times.csv": b"time_s,EDA\n0,1\n1,1\n2,1\n1e15,1\n",
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    arrays = {name: values[:2] for name, values in deap_arrays(length=400).items()}
    write_edf(folder / "a.edf", seconds=4, markers=[(1, "go")])
    (folder / "a.bdf").write_bytes(raw_edf([("Status", "", np.arange(80) // 9)], 4, bdf=True))
    (folder / "a.dat").write_bytes(pickle.dumps(arrays, 4))
    scipy.io.savemat(folder / "a.mat", arrays)
    chunks = xdf_samples(1, np.arange(9.0), np.ones((9, 2), "<f4")), xdf_samples(2, [1], ["go"])
    headers = xdf_header(1, "s", 2, 1), xdf_header(2, "m", 1, 0, "string")
    (folder / "a.xdf").write_bytes(b"".join([b"XDF:", *headers, *chunks]))
    (folder / "a.csv").write_text("time_s,EDA,event\n" + "".join(f"{n},1.5,\n" for n in range(20)))
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.writestr("EDA.csv", "1600000000\n4\n1\n2\n3\n")
    mne_recording()[0].save(folder / "a_raw.fif")
    return {path.suffix: path.read_bytes() for path in folder.iterdir()}


def assert_refused(cli, path):
    done = cli("info", path, "--json")
    assert (done.returncode, done.stdout) == (1, "")
    assert path.stem in done.stderr and done.stderr.count("\n") == 1, done.stderr


@pytest.mark.parametrize(
    "content", [b"", b"<html>Not found</html>", bytes(range(256)) * 20], ids=len
)
@pytest.mark.parametrize("suffix", [*RECORDING_SUFFIXES, ".xlsx", ".docx"])
def test_empty_and_wrong_kind_files_get_one_message(cli, tmp_path, suffix, content):
    (path := tmp_path / f"broken{suffix}").write_bytes(content)
    assert_refused(cli, path)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
@pytest.mark.parametrize("suffix", [".edf", ".bdf", ".dat", ".mat", ".zip", ".fif", ".acq"])
def test_truncated_files_get_one_message(cli, tmp_path, samples, request, suffix, share):
    content = samples.get(suffix)
    if content is None:
        content = (request.getfixturevalue("data") / "formats/biopac/r42_test.acq").read_bytes()
    (path := tmp_path / f"broken{suffix}").write_bytes(content[: int(len(content) * share)])
    assert_refused(cli, path)


@pytest.mark.parametrize("name", ABSURD)
def test_absurd_headers_are_refused_before_memory_is_spent(cli, tmp_path, name):
    (path := tmp_path / name).write_bytes(ABSURD[name])
    assert_refused(cli, path)
    tracemalloc.start()
    with suppress(InputError):
        read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", [".edf", ".bdf", ".dat", ".mat", ".xdf", ".csv", ".zip"])
@settings(max_examples=60)
@given(
    damage=st.lists(st.tuples(st.integers(0, 900), st.binary(min_size=1, max_size=3)), max_size=3)
)
def test_any_damage_gives_a_message_or_a_recording_that_reads(
    tmp_path_factory, samples, suffix, damage
):
    content = bytearray(samples[suffix])
    for place, junk in damage:
        content[place % len(content) : place % len(content) + len(junk)] = junk
    (path := tmp_path_factory.mktemp("damaged") / f"broken{suffix}").write_bytes(content)
    try:
        recording = read(path, ReadOptions())
    except InputError as error:
        assert "broken" in str(error)
    else:
        for stream in recording.streams:
            assert stream.read().shape == (len(stream.channels), stream.sample_count)


def test_a_session_that_has_only_its_journal_points_to_recovery(tmp_path):
    journal_path(tmp_path / "s.h5").touch()
    with pytest.raises(InputError, match="affectscope recover"):
        read(tmp_path / "s.h5")
