import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from affectscope.engine.errors import InputError
from affectscope.engine.readers import read
from affectscope.engine.readers.edf import read_edf
from affectscope.engine.recording import AnnotationKind
from tests.engine.readers.files import raw_edf, write_edf


def saved(tmp_path, content, name="a.edf"):
    (tmp_path / name).write_bytes(content)
    return tmp_path / name


@given(
    sizes=st.lists(st.sampled_from([1, 3, 64, 9000]), min_size=1, max_size=5),
    records=st.integers(1, 5),
    bdf=st.booleans(),
    draw=st.data(),
)
def test_any_span_of_any_channels_equals_what_was_written(tmp_path, sizes, records, bdf, draw):
    top, random = 2 ** (23 if bdf else 15), np.random.default_rng(0)
    written = {f"c{n}": random.integers(-top, top, size * records) for n, size in enumerate(sizes)}
    content = raw_edf([(label, "uV", v) for label, v in written.items()], records, bdf=bdf)
    for stream in read_edf(saved(tmp_path, content)).streams:
        first = draw.draw(st.integers(0, stream.sample_count))
        stop = draw.draw(st.integers(first, stream.sample_count))
        rows = draw.draw(st.lists(st.integers(0, len(stream.channels) - 1), min_size=1))
        expected = [written[stream.channels[row].label][first:stop] for row in rows]
        assert_array_equal(stream.read(first, stop, rows), expected)


def test_a_file_that_was_never_closed_gives_its_whole_records(tmp_path):
    content = raw_edf([("EDA", "µS", np.arange(40))], 10, declared=-1)
    stream = read(saved(tmp_path, content[:-3])).streams[0]
    assert (stream.sample_count, stream.channels[0].unit) == (36, "µS")


def test_records_with_gaps_become_segments_and_events_keep_their_time(tmp_path):
    notes = [b"+0.5\x14\x14\0", b"+1.5\x14\x14\0", b"+10.5\x14\x14\0+11\x152\x14a\x14b\x14\0"]
    channels = [
        ("EDA", "uS", np.arange(12)),
        ("EDF Annotations", "", [note.ljust(40, b"\0") for note in notes]),
    ]
    recording = read(saved(tmp_path, raw_edf(channels, 3, variant="EDF+D")))
    assert recording.streams[0].gaps == [(2.0, 10.0)]
    assert [(a.onset_s, a.duration_s, a.label) for a in recording.annotations] == [
        (10.5, 2, "a"),
        (10.5, 2, "b"),
    ]
    assert recording.started_at.isoformat() == "2023-02-01T10:00:00.500000"


@pytest.mark.parametrize(("idle", "code"), [(0x180000, 300), (0x18FF00, 44)])
def test_status_codes_ignore_the_amplifier_and_unplugged_inputs(tmp_path, idle, code):
    status = np.full(400, idle)
    status[98:103] += code
    status[200:] += 0x400000
    recording = read(saved(tmp_path, raw_edf([("Status", "", status)], 4, bdf=True), "a.bdf"))
    assert [(a.onset_s, a.label) for a in recording.annotations] == [(0.98, str(code))]


def test_codes_that_a_writer_scaled_come_back(tmp_path):
    codes = np.zeros(600)
    codes[[100, 300]] = 11, 250
    recording = read(write_edf(tmp_path / "a.edf", Trigger=codes))
    assert [(a.onset_s, a.label) for a in recording.annotations] == [(10, "11"), (30, "250")]


def test_bad_spans_and_channel_annotations_follow_mne(tmp_path):
    markers = [(1, "BAD_move", 2), (5, "spike@@EDA"), (6, "BADMINTON")]
    bad, own, plain = read(write_edf(tmp_path / "a.edf", markers=markers)).annotations
    assert (bad.kind, plain.kind) == (AnnotationKind.BAD, AnnotationKind.MARKER)
    assert (own.label, own.channels[0].label) == ("spike", "EDA")


def test_a_ten_hour_file_is_not_loaded(tmp_path):
    content = raw_edf([(f"EEG {n}", "uV", np.zeros(512)) for n in range(40)], 1, declared=36000)
    path = saved(tmp_path, content)
    with path.open("r+b") as file:
        file.truncate(41 * 256 + 36000 * 40 * 512 * 2)
    tracemalloc.start()
    page = read_edf(path).streams[0].read_span(35990, 36000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    path.unlink()
    assert page.shape == (40, 5120) and peak < 20e6


def test_a_file_that_shrinks_after_opening_gives_no_made_up_samples(tmp_path):
    path = write_edf(tmp_path / "a.edf")
    stream = read(path).streams[0]
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="shorter"):
        stream.read()


def test_info_on_edf_imports_no_heavy_library(tmp_path):
    path = write_edf(tmp_path / "a.edf", EDA=np.arange(60.0), Unnamed=np.arange(60.0))
    path.write_bytes(path.read_bytes().replace(b"uS      uS", b"uS      mV"))
    script = (
        "import sys\nfrom affectscope.engine.cli.main import main\n"
        f"try: main(['info', {str(path)!r}, '--json'])\n"
        "finally: assert not {'scipy', 'pandas', 'mne', 'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert json.loads(done.stdout)["streams"][0]["samples"] == 60
