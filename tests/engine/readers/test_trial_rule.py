import json
from fnmatch import fnmatchcase

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from affectscope.engine.errors import InputError
from affectscope.engine.readers import find_sources, read
from affectscope.engine.readers.rule_spans import match_marker
from affectscope.engine.readers.trial_rule import RULE_FILE, TrialRule, save_rule
from affectscope.engine.recording import Baseline
from tests.engine.readers.files import write, write_edf

MARKERS = [(1, "rest"), (10, "video_2"), (18, "end"), (20, "video_10"), (27, "end")]
PSYCHOPY = (
    "clip,trials.thisN,pleasant.response,excited.response,participant,\n"
    ",,,,{0},\n10,0,2,8,{0},\n2,1,7,3,{0},\n,,,,{0},\n"
)
RULE = (
    *("--start", "video_*", "--stop", "end", "--baseline", "rest", "--baseline-seconds", 8),
    *("--sheet", "psychopy/{participant}_*.csv", "--participant-from", "prefix"),
    *("--column", "valence=pleasant.response", "--column", "arousal=excited.response"),
)


@pytest.fixture
def study(tmp_path):
    for person in ("P1", "P2"):
        write_edf(tmp_path / f"{person}_day1.edf", markers=MARKERS)
        write(tmp_path / f"psychopy/{person}_films_2024.csv", PSYCHOPY.format(person))
    return tmp_path


def spans(recording):
    return [(t.participant, t.onset_s, t.duration_s, t.valence) for t in recording.trials]


def test_a_saved_rule_gives_a_folder_its_trials_joined_by_key(cli, study):
    assert cli("trials", study, *RULE, "--key", "clip", "--save").returncode == 0
    source = find_sources([study]).sources[1]
    assert spans(source.open()) == [("P2", 1, 8, None), ("P2", 10, 8, 7), ("P2", 20, 7, 2)]
    assert (source.participant, source.open().trials[1].baseline) == ("P2", Baseline(1, 8))
    before = source.fingerprint()
    write(study / "psychopy/P2_films_2024.csv", PSYCHOPY.format("P2").replace(",7,", ",7.5,"))
    assert source.fingerprint() != before and source.open().trials[1].valence == 7.5
    assert "--overwrite" in cli("trials", study, *RULE, "--save").stderr


def test_without_a_key_the_loops_rows_join_in_order_and_make_a_trial_table(cli, study):
    done = cli("trials", study, *RULE, "--out", study / "tables/t.csv", "--json")
    assert [row["label"] for row in json.loads(done.stdout)[:3]] == ["baseline", "LVHA", "HVLA"]
    recording = find_sources([study / "tables/t.csv"]).sources[0].open()
    assert spans(recording) == [("P1", 1, 8, None), ("P1", 10, 8, 2), ("P1", 20, 7, 7)]
    assert not (study / RULE_FILE).exists()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ((), "has 1 trials, but"),
        (("--key", "clip"), "0 trials with the key '10'"),
        (("--expect", 2), "expects 2"),
    ],
)
def test_counts_that_do_not_match_are_refused(cli, study, more, message):
    write_edf(study / "P2_day1.edf", markers=MARKERS[:3])
    done = cli("trials", study, *RULE, *more, "--save")
    assert done.returncode == 1 and "P2_day1.edf" in done.stderr and message in done.stderr
    assert not (study / RULE_FILE).exists()


def test_a_file_that_breaks_a_saved_rule_opens_but_is_excluded(study):
    save_rule(TrialRule(start=("video_*",), duration_s=5, expected=3), study)
    (trial,) = read(study / "P1_day1.edf").trials
    assert "finds 2 trials, and expects 3" in trial.exclusion


def test_one_sheet_serves_everyone_and_a_lost_end_marker_excludes_its_trial(study):
    write_edf(study / "7.edf", markers=[(10, "S  1"), (20, "S  2"), (25, "S 99")])
    write(study / "all.csv", "Subject;Valence;Arousal\n6;1;1\n07;0,5;1\n07;-1;0\n")
    rule = {"start": ("S1", "S2"), "stop": "S99", "labels": {"S2": "sad"}, "scale": (-1, 1)}
    save_rule(TrialRule(**rule, sheet="all.csv", offset_s=1), study)
    first, second = read(study / "7.edf").trials
    assert (first.valence, first.exclusion) == (0.5, "No marker ended it")
    assert (second.onset_s, second.duration_s, second.label, second.valence) == (21, 4, "sad", -1)


def test_a_flickering_photosensor_gives_one_trial_a_picture(tmp_path):
    light = np.zeros(6000)
    light[1000:1600] = light[3000:3500] = np.nan
    light[np.isnan(light)] = np.arange(1100) % 3 != 1
    light[5000] = 1
    save_rule(TrialRule(channel="Photo", baseline_s=2), tmp_path)
    trials = read(write_edf(tmp_path / "a.edf", Photo=light)).trials
    assert [(t.onset_s, round(t.duration_s, 1)) for t in trials] == [(10, 6), (30, 5)]
    assert trials[1].baseline == Baseline(28, 2)


def test_the_real_photosensor_gives_its_four_pictures(cli, data):
    path = data / "formats/neurokit2/bio_eventrelated_100hz.csv"
    done = cli("trials", path, "--rate", 100, "--sensor", "Photosensor", "--below", "--json")
    onsets_s = [trial["onset_s"] for trial in json.loads(done.stdout)]
    assert onsets_s == pytest.approx([10.24, 49.57, 92.24, 129.84], abs=0.015)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format_version = 2", "newer"),
        ("start = ['a']\nstrat = 1", "strat"),
        ("start = [", "trial rule"),
    ],
)
def test_a_newer_or_damaged_rule_is_refused(study, text, message):
    write(study / RULE_FILE, text)
    with pytest.raises(InputError, match=message):
        read(study / "P1_day1.edf")


@settings(max_examples=300)
@given(st.text("ab*", max_size=5), st.text("ab", max_size=5))
def test_markers_match_as_file_names_do(pattern, text):
    assert (match_marker(pattern, text) is not None) == fnmatchcase(text, pattern)


@pytest.mark.parametrize("sheet", ["all.csv", "{name}.csv"])
def test_a_rule_needs_its_scale_where_nobody_rates_above_5(cli, tmp_path, sheet):
    rows = {person: f"{person},4,2\n" * 4 for person in "ab"}
    for name, text in (*rows.items(), ("all", "".join(rows.values()))):
        write(tmp_path / f"{name}.csv", "subject,pleasant,arousal\n" + text)
    for person in rows:
        write_edf(tmp_path / f"{person}.edf", markers=[(10 * n, "go", 5) for n in range(4)])
    words = ("trials", tmp_path, "--start", "go", "--sheet", sheet, "--column", "valence=pleasant")
    done = cli(*words, "--save")
    assert done.returncode == 1 and "ambiguous" in done.stderr and "--scale" in done.stderr
    assert not (tmp_path / RULE_FILE).exists()
    assert cli(*words, "--scale", 1, 5).stdout.count("HVLA") == 8
    table = tmp_path / "tables/t.csv"
    assert cli(*words, "--scale", 1, 9, "--save", "--out", table).returncode == 0
    for path in (tmp_path / "a.edf", table):
        assert [(t.valence, t.scale) for t in read(path).trials] == [(4, (1, 9))] * 4
