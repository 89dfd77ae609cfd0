import pickle

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from affectscope.engine.errors import InputError
from affectscope.engine.readers import ReadOptions, find_sources, read
from affectscope.engine.readers.deap import WRONG_LABELS
from affectscope.engine.readers.deap_original import pair_videos
from affectscope.engine.readers.deap_ratings import Viewing
from affectscope.engine.simulation.deap_preprocessed import write_python2_pickle
from tests.engine.readers import files
from tests.engine.readers.files import deap_arrays, playing_order, write, write_ratings

WRITERS = {
    "python2.dat": lambda arrays, path: write_python2_pickle(arrays, path),
    **{
        f"protocol{n}.dat": lambda arrays, path, n=n: path.write_bytes(pickle.dumps(arrays, n))
        for n in range(1, 6)
    },
    "plain.mat": lambda arrays, path: scipy.io.savemat(path, arrays),
    "packed.mat": lambda arrays, path: scipy.io.savemat(path, arrays, do_compression=True),
}


def dump(path, arrays):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(pickle.dumps(arrays, 4))
    return path


def ratings(recording):
    return [[t.valence, t.arousal, t.dominance, t.liking] for t in recording.trials]


def turned(arrays):
    labels = arrays["labels"].copy()
    hvha = np.all(labels[:, :2] > 5, axis=1)
    labels[hvha, :2] = 9 - labels[hvha, :2]
    return arrays | {"labels": labels}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("form", WRITERS)
def test_every_form_gives_the_same_trials_and_samples(tmp_path, form, order):
    arrays = {name: np.asarray(value, order=order) for name, value in deap_arrays().items()}
    WRITERS[form](arrays, path := tmp_path / f"s07{form[-4:]}")
    recording = read(path)
    stream, trial = recording.streams[0], recording.trials[9]
    assert ratings(recording) == arrays["labels"].tolist()
    assert_array_equal(stream.read_span(trial.onset_s, trial.stop_s), arrays["data"][9, :, 384:])
    assert_array_equal(stream.read(500, 600, [36])[0], arrays["data"][:2, 36].ravel()[500:600])
    assert (trial.participant, trial.baseline.stop_s) == ("s07", trial.onset_s)
    assert not recording.simulated


def test_channels_say_what_preprocessing_left_of_them(tmp_path):
    stream = read(dump(tmp_path / "s01.dat", deap_arrays())).streams[0]
    assert [channel.label for channel in stream.channels[:32]] == files.GENEVA.split()
    assert (stream.channels[0].highpass_hz, stream.channels[0].lowpass_hz) == (4, 45)
    assert [(c.signal, c.unit) for c in stream.channels[36:]] == [
        ("gsr", "ohm-like"),
        ("respiration", "a.u."),
        ("bvp", "a.u."),
        ("temperature", "a.u."),
    ]
    assert len(stream.segments) == 40 and not any(run.time_known for run in stream.segments)


def test_a_pickle_that_asks_for_more_than_arrays_is_refused_unrun(tmp_path):
    class Opens:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(InputError, match=r"nothing in it was run.*open"):
        read(dump(tmp_path / "s01.dat", deap_arrays() | {"more": Opens()}))
    assert not (tmp_path / "ran").exists()
    with pytest.raises(InputError, match="other than numbers"):
        read(dump(tmp_path / "s02.dat", {"data": np.array([{}]), "labels": np.ones(1)}))


def test_the_download_joins_its_tables_on_experiment_id_and_counts_each_person_once(tmp_path):
    arrays = deap_arrays()
    dump(tmp_path / "data_preprocessed_python/s01.dat", arrays)
    (tmp_path / "data_preprocessed_matlab").mkdir()
    scipy.io.savemat(tmp_path / "data_preprocessed_matlab/s01.mat", arrays)
    write_ratings(tmp_path / "metadata_csv/participant_ratings.csv", arrays["labels"])
    videos = 'Online_id,Experiment_id,Artist,Title\n1,,Never,Shown\n2,2,Band,"One, two"\n'
    write(tmp_path / "metadata_csv/video_list.csv", videos)
    write(tmp_path / ".DS_Store", "\0")
    found = find_sources([tmp_path])
    (source,) = found.sources
    trial = source.open().trials[1]
    assert (source.participant, source.path.suffix, len(found.problems)) == ("s01", ".dat", 1)
    assert trial.stimulus == "Band – One, two"
    assert trial.extra["playing_position"] == list(playing_order()[0]).index(2) + 1
    assert trial.extra["familiarity"] is None


def test_wrong_labels_are_kept_from_training_until_the_table_repairs_them(tmp_path):
    arrays = deap_arrays()
    (source,) = find_sources([dump(tmp_path / "s01.dat", turned(arrays))]).sources
    broken, before = source.open(), source.fingerprint()
    assert {(t.exclusion, t.valence) for t in broken.trials} == {(WRONG_LABELS, None)}
    assert "ratings below 1" in broken.notices[0] and broken.streams[0].sample_count
    write_ratings(tmp_path / "participant_ratings.csv", arrays["labels"])
    assert ratings(source.open()) == arrays["labels"].tolist()
    assert "repaired" in source.open().notices[0] and source.fingerprint() != before


def test_one_person_may_lack_hvha_but_not_everybody(tmp_path):
    arrays = deap_arrays()
    arrays["labels"] = arrays["labels"].clip(1, 7.9)
    path = dump(tmp_path / "s01.dat", turned(arrays))
    assert read(path).trials[0].exclusion == WRONG_LABELS
    dump(tmp_path / "s02.dat", deap_arrays(1))
    assert read(path).trials[0].exclusion == ""


@pytest.mark.parametrize(
    ("person", "layout", "unit"),
    [
        (1, {}, "nS"),
        (23, {"order": files.GENEVA, "gsr_unit": "Ohm", "early": [(5, 4), (7, 3)]}, "ohm"),
        (24, {"order": files.GENEVA, "gsr_unit": "uV", "status": [""]}, "ohm"),
        (
            28,
            {"order": files.GENEVA, "gsr_unit": "Ohm", "status": [""], "lost": (0, 17, 18)},
            "ohm",
        ),
        (29, {"order": files.GENEVA, "gsr_unit": "Ohm", "status": ["", ""]}, "ohm"),
    ],
)
def test_originals_join_ratings_on_the_playing_position(tmp_path, person, layout, unit):
    labels = deap_arrays()["labels"]
    write_ratings(tmp_path / "participant_ratings.csv", labels, person)
    recording = read(files.write_deap_bdf(tmp_path / f"s{person:02}.bdf", **layout))
    videos, starts = (np.delete(values, layout.get("lost", [])) for values in playing_order())
    assert [trial.onset_s for trial in recording.trials] == starts.tolist()
    assert ratings(recording) == labels[videos - 1].tolist()
    assert (recording.trials[0].baseline.onset_s, recording.trials[0].baseline.duration_s) == (
        20,
        120,
    )
    stream = recording.streams[0]
    first = dict(zip((c.label for c in stream.channels), stream.read(4, 5)[:, 0], strict=True))
    assert (first["hEOG"], first["tEMG"], first["Status"]) == (33**2 - 34**2, 39**2 - 40**2, 1)
    assert first["F3"] == (4 if person == 1 else 3) ** 2
    assert [(c.label, c.unit) for _, c in recording.channels("gsr")] == [("GSR1", unit)]
    assert len(stream.rows_of("eeg")) == 32


def test_missing_markers_without_start_times_leave_the_trials_unrated(tmp_path):
    table = write_ratings(tmp_path / "participant_ratings.csv", deap_arrays()["labels"], 28)
    write(table, table.read_text().replace("Start_time", "Other"))
    recording = read(files.write_deap_bdf(tmp_path / "s28.bdf", lost=(3, 4, 5)))
    assert [trial.valence for trial in recording.trials] == [None] * 37
    assert "37 video markers for 40 rows" in recording.notices[-1]


@given(
    lost=st.sets(st.integers(0, 39), min_size=1, max_size=8),
    spread_s=st.sampled_from([0, 0.3, 3, 10]),
    pause_s=st.sampled_from([0, 333.3]),
)
def test_a_marker_is_never_paired_with_another_trials_rating(lost, spread_s, pause_s):
    random = np.random.default_rng(len(lost))
    starts_s = np.cumsum(78 + random.uniform(0, spread_s, 40))
    viewings = [Viewing(n, n, start * 1e4, (), 0) for n, start in enumerate(starts_s)]
    kept = [n for n in range(40) if n not in lost]
    onsets_s = [starts_s[n] + 40 + pause_s * (n >= 20) + random.normal(0, 0.02) for n in kept]
    paired = pair_videos(onsets_s, viewings)
    assert all(viewing.position == kept[marker] for marker, viewing in paired.items())
    assert spread_s < 10 or pause_s or len(paired) == len(kept)


def test_a_labs_own_biosemi_file_is_not_taken_for_deap(tmp_path):
    content = files.write_deap_bdf(tmp_path / "s01.bdf").read_bytes()
    (tmp_path / "s01.bdf").write_bytes(content.replace(b"\x03\xff", b"\x09\xff"))
    recording = read(tmp_path / "s01.bdf")
    assert (recording.format, recording.trials) == ("BDF", ())


def cells(items):
    array = np.empty((len(items), 1), object)
    for place, item in enumerate(items):
        array[place, 0] = item
    return array


def dreamer_person(number):
    def clips(seconds, rate_hz, width):
        return cells(
            [np.arange(s * rate_hz * width).reshape(-1, width) + 0.5 * number for s in seconds]
        )

    return {
        "Age": "22",
        "Gender": "female",
        "EEG": {"baseline": clips((61, 61), 2, 14), "stimuli": clips((67, 100), 2, 14)},
        "ECG": {"baseline": clips((61, 61), 4, 2), "stimuli": clips((67, 100), 4, 2)},
        **{
            f"Score{n}": np.c_[[number, 5]].astype("u1")
            for n in ("Valence", "Arousal", "Dominance")
        },
    }


@pytest.mark.parametrize("packed", [False, True])
def test_dreamer_opens_by_participant_and_is_unpacked_once(tmp_path, home, packed):
    names = "AF3 F7 F3 FC5 T7 P7 O1 O2 P8 T8 FC6 F4 F8 AF4"
    root = {
        "Data": cells([dreamer_person(n) for n in (1, 2, 3)]).T,
        "EEG_SamplingRate": 2,
        "ECG_SamplingRate": 4,
        "EEG_Electrodes": cells(names.split()).T,
        "Provider": "Affectscope simulation",
    }
    scipy.io.savemat(path := tmp_path / "DREAMER.mat", {"DREAMER": root}, do_compression=packed)
    sources = find_sources([tmp_path]).sources
    assert [source.participant for source in sources] == ["dreamer-01", "dreamer-02", "dreamer-03"]
    cached = [(file, file.stat().st_mtime_ns) for file in home.rglob("*.bin")]
    recording = read(path, ReadOptions(participant="3"))
    assert [(file, file.stat().st_mtime_ns) for file in home.rglob("*.bin")] == cached
    trial, person = recording.trials[1], dreamer_person(3)
    ecg = recording.stream("ECG").read_span(trial.onset_s, trial.stop_s)
    assert_array_equal(ecg.T, person["ECG"]["stimuli"][1, 0][-240:])
    eeg = recording.stream("EEG").read_span(trial.baseline.onset_s, trial.baseline.stop_s)
    assert_array_equal(eeg.T, person["EEG"]["baseline"][1, 0])
    assert (recording.trials[0].valence, trial.scale, len(cached)) == (3, (1, 5), packed)
    assert recording.simulated and recording.signals == ["eeg", "ecg"]
    with pytest.raises(InputError, match="no '4'"):
        read(path, ReadOptions(participant="4"))


def test_unpacked_copies_of_changed_moved_and_deleted_dreamer_files_go(tmp_path, home):
    def save(name, number):
        root = {
            "Data": cells([dreamer_person(number)]),
            "EEG_SamplingRate": 2,
            "ECG_SamplingRate": 4,
            "EEG_Electrodes": cells(["Fz"] * 14).T,
            "Provider": "x" * number,
        }
        scipy.io.savemat(tmp_path / name, {"DREAMER": root}, do_compression=True)

    def valence_and_copies(name):
        valence = read(tmp_path / name, ReadOptions(participant="1")).trials[0].valence
        return valence, len(list(home.rglob("*.bin")))

    save("a.mat", 1)
    assert valence_and_copies("a.mat") == (1, 1)
    save("a.mat", 2)
    assert valence_and_copies("a.mat") == (2, 1)
    (tmp_path / "a.mat").rename(tmp_path / "b.mat")
    assert valence_and_copies("b.mat") == (2, 1)
    save("c.mat", 3)
    assert valence_and_copies("c.mat") == (3, 2)
    (tmp_path / "b.mat").unlink()
    killed = next(home.rglob("*.bin")).parents[1] / "killed" / ".draft"
    killed.mkdir(parents=True)
    (killed / "unpacked.bin").touch()
    assert valence_and_copies("c.mat") == (3, 1)


@pytest.mark.parametrize("protocol", range(1, 6))
def test_a_pickle_cut_anywhere_is_said_to_be_cut_short(tmp_path, protocol):
    whole = pickle.dumps({"data": np.full((1, 40, 8064), -1.1)}, protocol)
    for size in range(50_000, 50_004):
        (tmp_path / "s01.dat").write_bytes(whole[:size])
        with pytest.raises(InputError, match="cut short"):
            read(tmp_path / "s01.dat")
