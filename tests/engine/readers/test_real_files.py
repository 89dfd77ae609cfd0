"""Every real recording against an independent reader."""

import zipfile

import bioread
import edfio
import mne
import numpy as np
import pandas as pd
import pytest
import pyxdf
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

from affectscope.engine.readers import ReadOptions, find_sources, read

EDF_FILES = [
    *("edfio/short_psg.edf", "edfio/short_psg.bdf", "edfio/test_subsecond.edf"),
    *("edfio/SC4001EC-Hypnogram.edf", "pyedflib/test_utf8.edf", "mne-python/test.edf"),
    *("mne-python/test.bdf", "mne-python/test_uneven_samp.edf", "../eegmat/Subject00_2.edf"),
    "mne-python/duplicate_channel_labels.edf",
]
BIDS = "mne-bids-tiny/tiny_bids"
OPENBCI = "openbci/OpenBCI_GUI-v6-blinks-jawClench-alpha.txt"
MUSE = "muse-lsl/recording_2018-06-06-18.42.19.csv.csv"


def rows(recording):
    return {
        channel.label: (stream.rate_hz, values)
        for stream in recording.regular_streams
        for channel, values in zip(stream.channels, stream.read(), strict=True)
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", EDF_FILES)
def test_edf_and_bdf_equal_edfio(data, name):
    path = data / "formats" / name
    theirs = (edfio.read_bdf if name.endswith("bdf") else edfio.read_edf)(path)
    recording = read(path)
    ours = rows(recording)
    assert len(ours) == len(theirs.signals)
    for signal in theirs.signals:
        rate_hz, values = ours.pop(signal.label, None) or ours.pop(f"{signal.label} (2)")
        assert rate_hz == signal.sampling_frequency
        assert_allclose(values, signal.data, rtol=1e-9, atol=1e-7)
    found = {(round(a.onset_s, 5), a.duration_s, a.label) for a in recording.annotations}
    assert {(round(a.onset, 5), a.duration or 0, a.text) for a in theirs.annotations} <= found


def test_bdf_equals_eeglab_and_its_status_events_equal_mne(data):
    folder = data / "formats/mne-python"
    recording = read(folder / "test.bdf")
    eeglab = read(folder / "test_bdf_eeglab.mat", ReadOptions(rate_hz=2048)).streams[0].read()
    assert_array_equal(eeglab, scipy.io.loadmat(folder / "test_bdf_eeglab.mat")["data"])
    assert_allclose(recording.streams[0].read()[:72], eeglab, atol=0.01)
    events = mne.find_events(mne.io.read_raw_bdf(folder / "test.bdf"), mask=0xFFFF)
    found = [(round(a.onset_s * 2048), int(a.label)) for a in recording.annotations]
    assert found == [(sample, code) for sample, _, code in events]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["mne-python/test.vhdr", BIDS])
def test_brainvision_and_bids_equal_mne(data, name):
    recording = read(data / "formats" / name)
    raw, stream = mne.io.read_raw_brainvision(recording.path), recording.streams[0]
    factors = [1e-6 if channel.unit in ("µV", "µS") else 1 for channel in stream.channels]
    assert stream.rate_hz == raw.info["sfreq"]
    assert_allclose(stream.read() * np.c_[factors], raw.get_data(), rtol=1e-6)
    if name != BIDS:
        assert_allclose([a.onset_s for a in recording.annotations], raw.annotations.onset)


def test_bids_events_outrank_the_marker_file(data):
    recording = read(data / "formats" / BIDS)
    assert recording.participant == "sub-01"
    marks = [(a.onset_s, a.label) for a in recording.annotations]
    assert marks == [(0.0, "start_experiment"), (0.2, "show_stimulus")]


@pytest.mark.parametrize("name", ["minimal", "empty_streams", "clock_resets"])
def test_xdf_equals_pyxdf(data, name):
    path = data / f"formats/xdf/{name}.xdf"
    recording = read(path)
    theirs = pyxdf.load_xdf(path, dejitter_timestamps=False)[0]
    regular = [
        s for s in theirs if not isinstance(s["time_series"], list) and len(s["time_stamps"])
    ]
    zero = min(stream["time_stamps"][0] for stream in regular)
    for stream in theirs:
        ours = recording.stream(stream["info"]["name"][0])
        assert ours.read().T.tolist() == [list(row) for row in stream["time_series"]]
    # Dejittering moves the first sample, and with it the zero of the time axis.
    texts = [s for s in theirs if isinstance(s["time_series"], list) and s["time_series"]]
    lags = [mark.onset_s for mark in recording.annotations] - (texts[0]["time_stamps"] - zero)
    assert np.ptp(lags) < 0.002 and abs(lags[0]) < 0.2


def test_a_clock_reset_leaves_a_gap_in_the_right_place(data):
    stream = read(data / "formats/xdf/clock_resets.xdf").stream("BioSemi")
    assert [run.count for run in stream.segments] == [12876, 14939]
    assert np.diff(stream.gaps[-1])[0] == pytest.approx(273.56, abs=0.5)


@pytest.mark.parametrize("name", ["physio-5.0.1-c", "r42_test"])
def test_biopac_equals_bioread(data, name):
    path = data / f"formats/biopac/{name}.acq"
    ours = rows(read(path))
    for channel in bioread.read(str(path)).channels:
        assert ours[channel.name][0] == channel.samples_per_second
        assert_array_equal(ours[channel.name][1], channel.data)


@pytest.mark.parametrize(
    ("name", "rate_hz", "is_given"),
    [
        (MUSE, 256, False),
        (OPENBCI, 250, False),
        ("../bidmc/bidmc_02_Signals.csv.gz", 125, False),
        ("neurokit2/bio_eventrelated_100hz.csv", 100, True),
        ("neurokit2/bio_resting_5min_100hz.csv", 100, True),
        ("neurokit2/eog_100hz.csv", 100, True),
    ],
)
def test_tables_equal_pandas_in_one_segment(data, name, rate_hz, is_given):
    path = data / "formats" / name
    recording = read(path, ReadOptions(rate_hz=rate_hz if is_given else None))
    frame = pd.read_csv(path, comment="%", skipinitialspace=True)
    (stream,) = recording.streams
    assert (stream.rate_hz, len(stream.segments)) == (rate_hz, 1)
    assert_array_equal(stream.read().T, frame.drop(columns=frame.filter(regex="(?i)time")))
    if name == MUSE:
        assert len(recording.annotations) == np.count_nonzero(frame["Marker0"])


def test_biosppy_text_has_its_rate_and_label_in_comments(data):
    path = data / "formats/biosppy/emg_1.txt"
    rate_hz, values = rows(read(path))["EMG"]
    assert rate_hz == 1000
    assert_array_equal(values, np.loadtxt(path))


def test_e4_as_a_zip_a_folder_or_one_sensor(data, tmp_path):
    archive = data / "stress-predict/S02.zip"
    zipfile.ZipFile(archive).extractall(tmp_path / "S02")
    for path in (archive, tmp_path / "S02", tmp_path / "S02/EDA.csv"):
        rate_hz, values = rows(read(path))["EDA"]
        assert rate_hz == 4
        assert_array_equal(values, np.loadtxt(tmp_path / "S02/EDA.csv")[2:])
    assert read(archive).stream("HR").segments[0].start_s == 10
    assert [source.participant for source in find_sources([tmp_path]).sources] == ["S02"]


@pytest.mark.parametrize(
    ("name", "count"), [("stress-predict/S18.zip", 1), ("formats/biopac/physio-5.0.1-c.acq", 7)]
)
def test_events_far_outside_are_listed_and_set_aside(data, name, count):
    recording = read(data / name)
    assert recording.notices[0].count(" at ") == count
    assert all(0 <= a.onset_s <= recording.duration_s for a in recording.annotations)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("edfio/short_psg.edf", "eeg eeg eog respiration emg temperature marker"),
        ("mne-python/test.bdf", "eeg " * 64 + "other eog eog eog other other other other marker"),
        ("mne-python/test.edf", "other " * 138 + "marker"),
        ("mne-python/test_uneven_samp.edf", "other other"),
        (BIDS, "eeg " * 64 + "ecg eog eog gsr temperature"),
        ("biopac/r42_test.acq", "ecg emg gsr other"),
        ("biopac/physio-5.0.1-c.acq", "other gsr ecg respiration"),
        (MUSE, "eeg eeg eeg eeg other marker"),
        (OPENBCI, "other " * 9 + "motion " * 3 + "other " * 10 + "marker"),
        ("../bidmc/bidmc_02_Signals.csv.gz", "ecg bvp respiration ecg ecg"),
        ("../stress-predict/S02.zip", "bvp gsr temperature motion motion motion other"),
        ("xdf/minimal.xdf", "other other other"),
    ],
)
def test_signal_types(data, name, expected):
    assert [c.signal for _, c in read(data / "formats" / name).channels()] == expected.split()


def test_real_folders_give_their_recordings_and_nothing_else(data):
    formats, bidmc, stress = (
        find_sources([data / n]) for n in ("formats", "bidmc", "stress-predict")
    )
    assert (len(formats.sources), len(bidmc.sources), len(stress.sources)) == (22, 13, 17)
    assert formats.problems == bidmc.problems == stress.problems == ()
    assert all(source.trials for source in stress.sources)
