"""XDF, BrainVision, FIF, EEGLAB and BIDS, written by other libraries or byte by byte."""

import gzip
import json

import mne
import numpy as np
import pybv
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from affectscope.engine.errors import InputError
from affectscope.engine.readers import ReadOptions, find_sources, read
from affectscope.engine.recording import AnnotationKind, Baseline
from affectscope.engine.recording.mapping import ChannelRole
from tests.engine.readers.files import write, write_edf, xdf_header, xdf_offset, xdf_samples


def xdf(tmp_path, *chunks):
    (tmp_path / "a.xdf").write_bytes(b"XDF:" + b"".join(chunks))
    return tmp_path / "a.xdf"


@given(
    st.lists(st.lists(st.booleans(), min_size=1, max_size=9), min_size=1, max_size=6),
    st.sampled_from([("float32", "<f4"), ("double64", "<f8"), ("int8", "i1"), ("int64", "<i8")]),
    st.integers(1, 6),
)
def test_xdf_samples_survive_any_chunks_and_any_stamps_left_out(tmp_path, chunks, kind, width):
    count = sum(map(len, chunks))
    samples = (np.arange(count * width).reshape(count, width) % 100).astype(kind[1])
    parts, done = [xdf_header(1, "s", width, 10, kind[0])], 0
    for stamped in chunks:
        stamps = [50 + n / 10 if keep or not n else None for n, keep in enumerate(stamped, done)]
        parts.append(xdf_samples(1, stamps, samples[done : done + len(stamped)]))
        done += len(stamped)
    (tmp_path / "a.xdfz").write_bytes(gzip.compress(b"XDF:" + b"".join(parts)))
    (stream,) = read(tmp_path / "a.xdfz").streams
    assert_array_equal(stream.read().T, samples)
    assert_array_equal(stream.read(1, count, [width - 1])[0], samples[1:, -1])
    assert_allclose(stream.times_s(), np.arange(count) / 10, atol=1e-6)


def test_xdf_markers_from_another_computer_land_on_their_samples_and_make_trials(tmp_path):
    texts = ["trial_start stimulus=cat", "trial_end", "rating valence=7 arousal=2"]
    simulated = "<affectscope><simulated>true</simulated></affectscope>"
    recording = read(
        xdf(
            tmp_path,
            xdf_header(1, "gsr", 1, 4, stream_type="GSR", desc=simulated),
            xdf_header(2, "PsychoPy", 1, 0, "string", "Markers"),
            xdf_samples(1, 100 + np.arange(80) / 4, np.ones((80, 1), "<f4")),
            xdf_offset(2, 9000, -8900),
            xdf_samples(2, [9002, 9012, 9013], texts),
        )
    )
    (trial,) = recording.trials
    assert (trial.onset_s, trial.duration_s, trial.valence, trial.stimulus) == (2, 10, 7, "cat")
    assert recording.simulated and recording.signals == ["gsr"]


def test_xdf_cut_short_gives_its_whole_chunks_and_says_so(tmp_path):
    chunks = [xdf_samples(1, n + np.arange(4) / 4, np.ones((4, 1), "<f4")) for n in range(3)]
    recording = read(xdf(tmp_path, xdf_header(1, "s", 1, 4), *chunks[:2], chunks[2][:-5]))
    assert recording.streams[0].sample_count == 8 and "cut short" in recording.notices[0]


def test_xdf_stream_on_a_clock_of_its_own_does_not_stretch_the_axis(tmp_path):
    chunks = [
        xdf_header(n, f"s{n}", 1, 4)
        + xdf_samples(n, at + np.arange(size) / 4, np.ones((size, 1), "<f4"))
        for n, at, size in ((1, 100, 80), (2, 1.7e9, 40))
    ]
    recording = read(xdf(tmp_path, *chunks))
    assert recording.duration_s == 20 and "clock of its own" in recording.notices[0]
    assert not recording.streams[1].segments[0].time_known


def test_biosemi_aux_in_xdf_cannot_be_called_gsr(tmp_path):
    desc = "<channels><channel><label>AUX1</label></channel></channels>"
    path = xdf(tmp_path, xdf_header(1, "BioSemi", 1, 2048, stream_type="EEG", desc=desc))
    with pytest.raises(InputError, match="cannot be used as gsr"):
        read(path, ReadOptions((ChannelRole("AUX1", "gsr"),)))


def test_brainvision_survives_renaming_and_a_pause_leaves_a_gap(tmp_path):
    samples = np.arange(400.0).reshape(2, 200)
    pybv.write_brainvision(
        data=samples * 1e-6, sfreq=10, ch_names=["Cz", "a,b"], fname_base="old", folder_out=tmp_path
    )
    markers = (
        "Brain Vision Data Exchange Marker File, Version 1.0\n[Marker Infos]\n"
        "Mk1=New Segment,,1,1,0,20240101100000000000\n"
        "Mk2=New Segment,,101,1,0,20240101100100000000\n"
        "Mk3=Stimulus,S  1,111,1,0\nMk4=Bad Interval,Userdefined,11,20,1\n"
    )
    write(tmp_path / "old.vmrk", markers)
    for file in list(tmp_path.iterdir()):
        file.rename(file.with_stem("new"))
    recording = read(tmp_path / "new.eeg")
    stream, (stimulus, bad) = recording.streams[0], recording.annotations
    assert_allclose(stream.read(), samples, atol=1e-3)
    assert (stream.gaps, stream.channels[1].label) == ([(10, 60)], "a,b")
    assert (stimulus.onset_s, stimulus.label) == (61, "S  1")
    assert (bad.kind, bad.duration_s, bad.channels[0].label) == (AnnotationKind.BAD, 2, "Cz")
    assert len(find_sources([tmp_path]).sources) == 1


def mne_recording():
    names, kinds = (
        ["Fp1", "X1", "skin", "warm", "STI 014"],
        ["eeg", "misc", "gsr", "temperature", "stim"],
    )
    samples = np.random.default_rng(0).normal(size=(5, 1000)) * [[1e-5], [1], [1e-6], [1], [0]]
    samples[4, 300:305] = 7
    raw = mne.io.RawArray(samples, mne.create_info(names, 100, kinds), first_samp=250)
    return raw.set_annotations(mne.Annotations([1.0], [2.0], ["BAD_blink"])), samples


def test_fif_keeps_types_units_bad_channels_and_events(tmp_path):
    raw, samples = mne_recording()
    raw.info["bads"] = ["Fp1"]
    raw.save(tmp_path / "a_raw.fif", fmt="double")
    recording = read(tmp_path / "a_raw.fif")
    (stream,) = recording.streams
    assert [(c.signal, c.unit) for c in stream.channels[:4]] == [
        ("eeg", "µV"),
        ("other", "unknown"),
        ("gsr", "µS"),
        ("temperature", "°C"),
    ]
    assert_allclose(stream.read(10, 90, [2, 0, 2]), samples[[2, 0, 2], 10:90] * 1e6)
    assert [(a.onset_s, a.kind) for a in recording.annotations] == [(1, "bad"), (3, "marker")]
    assert stream.channels[0].bad and not recording.notices


def test_eeglab_takes_no_unknown_channel_for_eeg_and_breaks_at_boundaries(tmp_path):
    from eeglabio.raw import export_set

    samples = np.random.default_rng(0).normal(size=(3, 1000))
    marks = [["boundary", "go"], np.array([4.995, 7.0]), np.zeros(2)]
    export_set(
        str(tmp_path / "a.set"), samples * 1e-6, 100, ["Cz", "EXG1", "GSR"], annotations=marks
    )
    recording = read(tmp_path / "a.set")
    (stream,) = recording.streams
    assert [channel.signal for channel in stream.channels] == ["eeg", "other", "gsr"]
    assert_allclose(stream.read(), samples, rtol=1e-5)
    assert [run.first for run in stream.segments] == [0, 500]
    assert recording.annotations[1].onset_s == pytest.approx(7)


def test_bids_joins_physio_channels_and_rated_events(tmp_path):
    write(tmp_path / "dataset_description.json", "{}")
    physio = {"SamplingFrequency": 2, "StartTime": 1, "Columns": ["cardiac", "respiratory"]}
    write(tmp_path / "task-film_physio.json", json.dumps(physio))
    base = str(tmp_path / "sub-01/eeg/sub-01_task-film")
    write_edf(tmp_path / f"{base}_eeg.edf", X1=np.arange(60.0))
    write_edf(tmp_path / "derivatives/clean/sub-01/eeg/sub-01_task-film_eeg.edf")
    write(tmp_path / f"{base}_channels.tsv", "name\ttype\tunits\tstatus\nX1\tGSR\tuS\tbad\n")
    events = "onset\tduration\ttrial_type\tvalence\tarousal\n0\t10\tbaseline\tn/a\tn/a\n"
    write(tmp_path / f"{base}_events.tsv", events + "20\t30\tfilm\t7\t2\n55\tn/a\tkey\tn/a\tn/a\n")
    for name in (base, str(tmp_path / "sub-02/beh/sub-02_task-film")):
        write(tmp_path / f"{name}_physio.tsv.gz", "").write_bytes(gzip.compress(b"1\t2\n" * 100))
    first, second = (source.open() for source in find_sources([tmp_path]).sources)
    assert (first.signals, second.signals) == (
        ["gsr", "bvp", "respiration"],
        ["bvp", "respiration"],
    )
    assert first.streams[0].channels[0].bad and first.streams[1].segments[0].start_s == 1
    trial = first.trials[1]
    assert (trial.participant, trial.label, trial.valence) == ("sub-01", "", 7)
    assert (trial.condition, trial.baseline, len(first.annotations)) == ("film", Baseline(0, 10), 3)


@pytest.mark.parametrize("kind", ["edf", "bdf", "fif", "csv", "bids", "h5"])
def test_our_own_exports_come_back_from_a_folder_once_and_simulated(tmp_path, cli, kind):
    from affectscope.engine.sessions.hdf5 import write_session
    from affectscope.engine.simulation.participant import simulate_session

    original = simulate_session(trials=1, trial_s=5.0, baseline_s=5.0).recording
    write_session(original, tmp_path / "s.h5")
    (tmp_path / "out").mkdir()
    name = {"bids": "set", "fif": "x_raw.fif"}.get(kind, f"x.{kind}")
    done = cli("export", tmp_path / "s.h5", "--format", kind, "--out", tmp_path / "out" / name)
    assert done.returncode == 0, done.stderr
    found = find_sources([tmp_path / "out"])
    (recording,) = (source.open() for source in found.sources)
    assert recording.simulated and not found.problems
    assert recording.participant == original.participant
    assert set(recording.signals) >= set(original.signals)
    assert [t.valence for t in recording.trials] == [t.valence for t in original.trials]
