import re
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from affectscope.engine.errors import InputError
from affectscope.engine.exporters import table_files
from affectscope.engine.exporters.ledger import exports_of
from affectscope.engine.exporters.options import TableOptions
from affectscope.engine.exporters.statistics import export_table
from affectscope.engine.recording import (
    Channel,
    Estimate,
    Excerpt,
    RatingRule,
    Recording,
    Stream,
    Ties,
    Trial,
)
from affectscope.engine.sessions.hdf5 import write_session
from affectscope.engine.simulation.participant import simulate_session


def session(code, level):
    """Skin temperature is `level` in the baseline, and 1 and 2 degrees more in the trials."""
    noise = np.random.default_rng(0).normal(0, 0.005, 360)
    skin = np.repeat([level, level + 1, level + 2], 120) + noise
    stream = Stream.from_array("Wrist", 4, [Channel("Skin", "temperature", "°C")], skin)
    extra = {"Größe (cm)": 170.0, "estimate": "mine", "notes": "Mira coughed"}
    trials = (
        Trial(code, 0, 30, "baseline"),
        Trial(code, 30, 30, "", 7, 8, stimulus="=cmd()", condition="loud", extra=extra),
        Trial(code, 60, 30, "", 5, 2, stimulus="007", exclusion="Mira left"),
    )
    window = {"Wrist": Excerpt(16, ())}
    estimates = tuple(
        Estimate(time_s, "m", {"HVHA": p, "LVLA": 1 - p}, excerpts=window)
        for time_s, p in ((31, 0.0), (40, 0.6), (60, 0.8))
    )
    return Recording((stream,), trials, estimates=estimates, participant=code, simulated=True)


@pytest.fixture
def folder(tmp_path):
    for code, level in (("p1", 30), ("p2", 32)):
        write_session(session(code, level), tmp_path / "data" / f"{code}.h5")
    return tmp_path / "data"


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_row_for_each_participant_and_trial_with_a_dictionary(cli, folder, tmp_path, suffix):
    (tmp_path / "people.csv").write_text("Participant;Group;Age\nP1;control;21,5\n")
    out = tmp_path / f"table.{suffix}"
    outcome = cli("table", folder, "--out", out, "--participants", tmp_path / "people.csv")
    assert outcome.returncode == 0 and "Not in the participants table: p2" in outcome.stderr
    table = {"csv": pd.read_csv, "xlsx": pd.read_excel, "parquet": pd.read_parquet}[suffix](out)
    if suffix == "xlsx":
        dictionary = pd.read_excel(out, "Dictionary")
    else:
        dictionary = pd.read_csv(tmp_path / "table_dictionary.csv")
    assert list(zip(table.participant, table.trial, strict=True)) == [
        ("p1", 1),
        ("p1", 2),
        ("p2", 1),
        ("p2", 2),
    ]
    assert list(table["temperature.level_corrected"]) == pytest.approx([1, 2, 1, 2], abs=0.02)
    first, second = table.iloc[0], table.iloc[1]
    assert (first.condition, first.Grosse_cm, first.user_estimate) == ("loud", 170, "mine")
    assert (first.Group, first.Age, first.valence, first.quadrant) == ("control", 21.5, 7, "HVHA")
    assert (first.estimate, first.estimate_p_HVHA) == ("HVHA", pytest.approx(0.7))
    assert (first.usable, first.excluded, first.simulated) == (1, 0, 1)
    assert (second.excluded, second.exclusion, pd.isna(second.estimate)) == (1, "Mira left", True)
    assert list(dictionary.column) == list(table.columns)
    assert dictionary.description.notna().all()
    assert dictionary.set_index("column").unit["temperature.level_corrected"] == "°C"
    assert all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]*", name) for name in table.columns)
    assert exports_of("p2")[0].shared


def test_long_holds_what_wide_does(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("affectscope.engine.exporters.table_shapes._BATCH_ROWS", 10)
    export_table([folder], tmp_path / "wide.csv", TableOptions(values="all"))
    wide = pd.read_csv(tmp_path / "wide.csv")
    for suffix, read in (("csv", pd.read_csv), ("parquet", pd.read_parquet)):
        export_table(
            [folder], tmp_path / f"{suffix}.{suffix}", TableOptions(long=True, values="all")
        )
        long = read(tmp_path / f"{suffix}.{suffix}")
        level = long[long.feature == "temperature.level"]
        assert len(long) == 4 * long.feature.nunique()
        assert list(level.participant) == list(wide.participant)
        for kind, ending in (("raw", ""), ("baseline", "_baseline"), ("corrected", "_corrected")):
            assert list(level[kind]) == pytest.approx(list(wide[f"temperature.level{ending}"]))


def test_text_stays_text(folder, tmp_path):
    for name in ("t.xlsx", "t.csv"):
        export_table([folder], tmp_path / name)
    cells = [row[5] for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active.iter_rows(2, 3)]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=cmd()", "s"), ("007", "s")]
    assert pd.read_csv(tmp_path / "t.csv").stimulus[0] == "'=cmd()"


def test_without_a_baseline_features_are_raw_and_named_so(tmp_path):
    recording = session("p1", 30)
    result = export_table(replace(recording, trials=recording.trials[1:]), tmp_path / "t.csv")
    table = pd.read_csv(tmp_path / "t.csv")
    assert list(table["temperature.level"]) == pytest.approx([31, 32], abs=0.02)
    assert not table.filter(like="corrected").size and "raw" in result.changes[0]


def test_an_excluded_tie_has_its_reason(tmp_path):
    recording = session("p1", 30)
    trials = tuple(replace(trial, exclusion="") for trial in recording.trials)
    options = TableOptions(rule=RatingRule(ties=Ties.EXCLUDE))
    export_table(replace(recording, trials=trials), tmp_path / "t.csv", options)
    assert pd.read_csv(tmp_path / "t.csv").exclusion[1] == "A rating is on the threshold"


def test_an_anonymous_table_has_no_notes_or_file_names(folder, tmp_path):
    (folder / "p1.h5").rename(folder / "Mira 2025-03-04.h5")
    export_table([folder], tmp_path / "t.csv", TableOptions(anonymize=True))
    assert "Mira" not in (tmp_path / "t.csv").read_text("utf-8")
    assert list(pd.read_csv(tmp_path / "t.csv").excluded) == [0, 1, 0, 1]


def test_a_model_estimates_each_trial(tmp_path):
    recording = simulate_session(
        seed=5, participant="new", trials=2, trial_s=12, baseline_s=8
    ).recording
    export_table(recording, tmp_path / "t.csv", TableOptions(model="demo", features=("gsr.level",)))
    table = pd.read_csv(tmp_path / "t.csv")
    assert list(table.estimate_count) == [3, 3]
    assert list(table.filter(like="estimate_p_").sum(axis=1)) == pytest.approx([1, 1], abs=1e-5)
    assert list(table.columns[-2:]) == ["simulated", "gsr.level_corrected"]


def test_mistakes_are_refused_and_nothing_is_written(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "_EXCEL_ROWS", 4)
    (tmp_path / "twice.csv").write_text("participant,age\np1,20\np1,21\n")
    for name, options, cause in (
        ("t.sav", TableOptions(), "must end in"),
        ("t.xlsx", TableOptions(), "Use CSV or Parquet"),
        ("t.csv", TableOptions(features=("eeg.*",)), "No feature matches"),
        ("t.csv", TableOptions(participants=tmp_path / "twice.csv"), "more than one row for p1"),
    ):
        with pytest.raises(InputError, match=cause):
            export_table([folder], tmp_path / name, options)
    assert not list(tmp_path.glob("t.*"))
