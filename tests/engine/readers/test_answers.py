import json
import pickle

import pytest

from affectscope.engine.errors import InputError
from affectscope.engine.readers import MissingRateError, ReadOptions, find_sources, read
from affectscope.engine.readers.answers import open_questions
from tests.engine.readers.files import write, write_edf

TABLE = "A0,EDA,ECG\n" + "1,2,3\n" * 300


def channels(outcome):
    assert outcome.returncode == 0, outcome.stderr
    stream = json.loads(outcome.stdout)["streams"][0]
    return stream["rate_hz"], [f"{c['signal']}:{c['unit']}" for c in stream["channels"]]


def test_what_a_file_leaves_open_is_asked(tmp_path):
    path = write(tmp_path / "a.csv", TABLE)
    assert open_questions(read(path, ReadOptions(rate_hz=100))) == [
        "The file does not say which signal is in A0.",
        "The file does not say the unit of EDA.",
    ]
    with pytest.raises(MissingRateError):
        read(path)


def test_a_commands_answers_are_remembered_for_that_file_but_its_overrules_are_not(cli, tmp_path):
    path, other = write(tmp_path / "a.csv", TABLE), write(tmp_path / "b.csv", TABLE)
    roles = ("--channel", "1=ppg", "--channel", "EDA=gsr:kOhms", "--channel", "ECG=ignore")
    given = channels(cli("info", path, "--json", "--rate", 50, *roles))
    assert given == (50, ["bvp:unknown", "gsr:kOhm", "other:unknown"])
    again = cli("info", path, "--json")
    assert channels(again) == (50, ["bvp:unknown", "gsr:kOhm", "ecg:unknown"])
    assert "Remembered" in again.stderr and "--rate" in cli("info", other).stderr
    cli("info", path, "--rate", 25)
    assert channels(cli("info", path, "--json")) == (25, channels(again)[1])
    assert "--rate" in cli("info", path, "--forget").stderr


def test_an_answer_for_a_folder_holds_for_its_files_with_the_same_channels(cli, tmp_path):
    path, alike = write(tmp_path / "x/a.csv", TABLE), write(tmp_path / "x/day2/b.csv", TABLE)
    unlike = write(tmp_path / "x/c.csv", TABLE.replace("A0", "A1"))
    source = pickle.loads(pickle.dumps(find_sources([alike]).sources[0]))
    before, stamp = source.fingerprint(), source.files_stamp()
    cli("info", path, "--rate", 50, "--channel", "ECG=emg:mV", "--remember")
    assert channels(cli("info", alike, "--json")) == (
        50,
        ["other:unknown", "gsr:unknown", "emg:mV"],
    )
    assert source.fingerprint() != before and source.files_stamp() == stamp
    for elsewhere in (unlike, write(tmp_path / "y/a.csv", TABLE)):
        assert cli("info", elsewhere).returncode == 1


def test_overruling_a_rate_keeps_events_on_their_samples(tmp_path):
    recording = read(
        write_edf(tmp_path / "a.edf", markers=[(10, "go", 2)]), ReadOptions(rate_hz=16)
    )
    mark = recording.annotations[0]
    assert (recording.duration_s, mark.onset_s, mark.duration_s) == (30, 5, 1)
    assert "the file gives 8 Hz" in recording.notices[0]


def test_a_misspelt_signal_and_an_impossible_rate_are_refused(cli, tmp_path):
    path = write_edf(tmp_path / "a.edf")
    assert "'gsrr' is not a signal type" in cli("info", path, "--channel", "EDA=gsrr").stderr
    for rate in (0, -1, float("nan"), 1e12):
        with pytest.raises(InputError, match="sampling rate"):
            ReadOptions(rate_hz=rate)


def test_a_folder_skips_strays_and_says_what_is_damaged(cli, tmp_path):
    write_edf(tmp_path / "p1.edf")
    for name in (".DS_Store", "._p1.edf", "notes.txt", "~$trials.xlsx", "photo.jpg", "ratings.csv"):
        write(tmp_path / name, "a,b\n1,2\n")
    write(tmp_path / "p2.edf", "nothing")
    found = find_sources([tmp_path, tmp_path / "p1.edf"])
    assert [source.participant for source in found.sources] == ["p1"]
    assert len(found.problems) == 1 and "p2.edf is not an EDF" in found.problems[0]


def test_a_rehearsal_is_left_out_of_a_folder_unless_named(tmp_path):
    from dataclasses import replace

    from affectscope.engine.recording import Purpose
    from affectscope.engine.sessions.hdf5 import write_session

    recording = read(write_edf(tmp_path / "p1.edf"))
    write_session(replace(recording, participant="X", purpose=Purpose.REHEARSAL), tmp_path / "r.h5")
    assert "rehearsal" in find_sources([tmp_path]).problems[0]
    assert find_sources([tmp_path / "r.h5"]).sources[0].participant == "X"


def test_info_gives_the_contracts_keys_and_the_rating_rule(cli, tmp_path):
    write_edf(tmp_path / "a.edf", markers=[(1, "é")])
    header = "file,participant,onset_s,duration_s,valence,arousal\n"
    table = write(tmp_path / "t.csv", header + "a.edf,P,0,10,5,7\n")
    info = json.loads(cli("info", table, "--json", "--ties", "high").stdout)
    assert info["streams"][0].keys() >= {"name", "rate_hz", "samples", "gaps", "channels"}
    assert info["trials"] == [
        {
            "participant": "P",
            "onset_s": 0,
            "duration_s": 10,
            "label": "HVHA",
            "valence": 5,
            "arousal": 7,
        }
    ]
    assert (info["annotations"][0]["label"], info["estimates"]) == ("é", 0)
    assert (
        "Trials: 1 (High means above 5)" in (text := cli("info", table).stdout) and "LVHA" in text
    )
