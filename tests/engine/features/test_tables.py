import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from affectscope.engine.errors import CancelledError, InputError
from affectscope.engine.features import table_file
from affectscope.engine.features.cache import cached_for
from affectscope.engine.features.extract import load_features, recording_features
from affectscope.engine.features.rows import baseline_features
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.span import Analyser, analyse_span
from affectscope.engine.features.table import FeatureTable
from affectscope.engine.readers import read
from affectscope.engine.recording import Baseline, RatingRule, Trial
from affectscope.engine.sessions.hdf5 import write_session
from affectscope.engine.simulation.layouts import write_layout
from affectscope.engine.simulation.participant import simulate_session
from tests.plugins.scoring import one_channel, skin

SIGNALS = {"gsr": 32.0, "bvp": 64.0, "eeg": 128.0}
HEADER = "file,participant,onset_s,duration_s,label"


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sessions")
    for seed, name in enumerate(("007", "b")):
        made = simulate_session(
            seed=seed,
            participant=name,
            trials=4,
            trial_s=20,
            baseline_s=20,
            rates_hz=SIGNALS,
            electrodes=("Cz",),
        )
        write_session(made.recording, folder / f"{name}.h5")
    return folder


@pytest.fixture
def sessions(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "sessions")


@pytest.fixture
def analysed(monkeypatch):
    """The start of each span that is really analysed."""
    starts_s, analyse = [], Analyser.analyse

    def counting(self, start_s, *others, **options):
        starts_s.append(start_s)
        return analyse(self, start_s, *others, **options)

    monkeypatch.setattr(Analyser, "analyse", counting)
    return starts_s


def trial_table(folder, *lines, header=HEADER):
    (path := folder / "trials.csv").write_text("\n".join([header, *lines]), encoding="utf-8")
    return path


def test_deap_gives_over_1307_features_and_none_is_a_copy(tmp_path):
    write_layout("deap", tmp_path, people=1, effect=1.0, seed=0)
    table = load_features([tmp_path])
    values = table.frame[table.feature_names]
    values = values.loc[:, values.notna().mean() > 0.9].dropna()
    assert len(table.frame) == 40 and values.shape[1] >= 1307
    alike = np.abs(np.corrcoef(values.to_numpy().T))
    assert alike[np.triu_indices_from(alike, 1)].max() < 0.99999
    assert table.frame["eeg.Fp1.delta_power"].isna().all()
    assert not table.frame["time_known"].any()
    assert table.baseline["eeg.Fp1.alpha_power"].notna().mean() > 0.7
    assert table.units["gsr.level"] == "a.u."


def test_a_row_is_its_span_and_its_baseline_has_windows_of_the_same_length(sessions):
    table = load_features([sessions / "b.h5"], window_s=8)
    recording, row = read(sessions / "b.h5"), table.frame.iloc[3]
    assert table.frame["trial"].tolist() == [1, 1, 2, 2, 3, 3, 4, 4]
    np.testing.assert_equal(
        row[table.feature_names].to_dict(),
        analyse_span(recording, row.onset_s, row.onset_s + 8).features,
    )
    level = np.mean([each["gsr.level"] for each in baseline_features(recording, 0, 20, 8)])
    assert table.corrected["gsr.level"][3] == pytest.approx(row["gsr.level"] - level)
    assert table.history["onset_s"].tolist()[:6] == [0, 8, 17, 25, 33, 42]
    assert table.simulated


def test_the_skins_response_to_a_short_picture_is_found_after_it():
    trials = tuple(Trial("p", s, 3, "picture", baseline=Baseline(s - 3, 3)) for s in (10, 30))
    recording = one_channel("gsr", skin({12.5: 0.4, 28: 0.5}), 32, "µS", trials=trials)
    table = recording_features(recording)
    assert table.frame["gsr.scr_magnitude"].tolist() == pytest.approx([0.4, 0], abs=0.03)
    assert table.frame["gsr.scr_latency"][0] == pytest.approx(2.5, abs=0.5)
    assert np.isnan(table.frame["gsr.scr_amplitude"][1])
    assert "gsr: No response" in table.frame["missing"][1]
    assert table.baseline["gsr.level"][0] == pytest.approx(5, abs=0.01)
    early = ProcessingSettings(response_windows_s={"gsr": (-3, 1)})
    assert recording_features(recording, settings=early).frame["gsr.scr_magnitude"][1] > 0.4


def test_a_marker_without_length_has_only_its_response_windows():
    recording = simulate_session(trials=0).recording
    row = recording_features(replace(recording, trials=(Trial("p", 10, 0, "beep"),))).frame.iloc[0]
    assert np.isfinite([row["gsr.level"], row["cardiac.rate"]]).all()
    assert np.isnan(row["eeg.O1.alpha_power"]) and "failed" not in row["missing"]


def test_a_repeated_or_edited_run_does_only_new_work(sessions, analysed):
    lines = ["b.h5,b,0,20,baseline", "b.h5,b,25,20,rest"]
    first = load_features([trial_table(sessions, *lines)])
    analysed.clear()
    pd.testing.assert_frame_equal(load_features([sessions / "trials.csv"]).frame, first.frame)
    assert not analysed
    load_features([trial_table(sessions, *lines, "b.h5,b,50,20,stress")])
    assert analysed == [50]
    load_features([sessions / "trials.csv"], settings=ProcessingSettings(mains_hz=50))
    assert len(analysed) == 4
    assert len(cached_for("b", [])) == len(cached_for("", [sessions / "b.h5"])) == 2


def test_a_changed_baseline_file_is_measured_again(sessions):
    path = trial_table(sessions, "007.h5,b,0,20,baseline", "b.h5,b,25,20,rest")
    before = load_features([path]).baseline["gsr.level"][0]
    shutil.copy(sessions / "b.h5", sessions / "007.h5")
    assert load_features([path]).baseline["gsr.level"][0] != before


def test_an_interrupted_run_keeps_what_was_done_and_a_damaged_cache_is_ignored(sessions, analysed):
    def cancel(done, total, activity):
        if done == 2:
            raise CancelledError

    with pytest.raises(CancelledError):
        load_features([sessions], progress=cancel)
    analysed.clear()
    table = load_features([sessions])
    assert len(analysed) == 5
    cached_for("b", [])[0].write_bytes(b"damaged")
    pd.testing.assert_frame_equal(load_features([sessions]).frame, table.frame)


def test_two_jobs_give_the_same_table_and_a_bad_file_does_not_stop_them(sessions, cli, tmp_path):
    expected = recording_features(read(sessions / "b.h5"))
    (sessions / "a.edf").write_bytes(b"0" * 999)
    done = cli("features", sessions, "--out", tmp_path / "f.csv", "--jobs", 2)
    assert done.returncode == 0 and "a.edf" in done.stderr
    table = FeatureTable.read(tmp_path / "f.csv")
    np.testing.assert_array_equal(
        table.frame[table.feature_names][4:], expected.frame[table.feature_names]
    )
    assert "a.edf" in cli("features", sessions / "a.edf", "--out", tmp_path / "g.csv").stderr
    assert "already exists" in cli("features", sessions, "--out", tmp_path / "f.csv").stderr


def test_a_table_comes_back_whole_and_its_text_stays_text(sessions, tmp_path):
    lines = [
        "007.h5,007,0,20,baseline,,,",
        "007.h5,007,25,20,=1+1,-x,3,a",
        "007.h5,007,50,20,01,,4.5,b",
    ]
    settings = ProcessingSettings(processors={"gsr": {"threshold_us": 0.05}})
    path = trial_table(sessions, *lines, header=f"{HEADER},@note,age,missing")
    table = load_features([path], window_s=10, settings=settings)
    table.write(tmp_path / "f.csv", ("raw", "baseline", "corrected"))
    assert "'=1+1" in (tmp_path / "f.csv").read_text("utf-8")
    back = load_features([tmp_path / "f.csv"])
    for part in ("frame", "baseline", "history"):
        pd.testing.assert_frame_equal(getattr(back, part), getattr(table, part))
    assert back.user_columns == ("@note", "age", "user_missing")
    assert (back.settings, back.inputs, back.window_s) == (table.settings, table.inputs, 10)
    assert back.settings.processors["eeg"]["artefact_sd"] == 5
    with pytest.raises(InputError, match="windows of 10 s, not windows of 5 s"):
        load_features([tmp_path / "f.csv"], window_s=5)


def test_a_table_saved_again_by_a_spreadsheet_keeps_each_rows_baseline(sessions, tmp_path):
    table = load_features([sessions])
    table.write(tmp_path / "f.csv")
    edited = pd.read_csv(tmp_path / "f.csv", dtype={"participant": str}).iloc[[6, 1]].copy()
    edited.assign(group="x").to_csv(tmp_path / "f.csv", sep=";", decimal=",", index=False)
    back = load_features([tmp_path / "f.csv"], rule=RatingRule(0.5))
    np.testing.assert_allclose(back.corrected, table.corrected.iloc[[6, 1]], atol=1e-9)
    assert back.frame["label"].tolist() == ["HVHA", "HVHA"]
    assert back.user_columns == ("group",) and back.simulated


def test_a_table_without_its_companion_says_so_and_a_newer_one_is_refused(
    sessions, tmp_path, monkeypatch
):
    load_features([sessions], window_s=10).write(tmp_path / "f.csv")
    monkeypatch.setattr(table_file, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="Update Affectscope"):
        FeatureTable.read(tmp_path / "f.csv")
    (tmp_path / "f.context.parquet").unlink()
    alone = FeatureTable.read(tmp_path / "f.csv")
    assert "baselines and settings are unknown" in alone.problems[0]
    assert alone.window_s == 10 and alone.simulated and alone.baseline.isna().all(axis=None)


def test_a_column_never_mixes_units(tmp_path):
    for name, unit in (("a", "µS"), ("b", "nS"), ("c", "unknown")):
        samples = skin({10: 0.5}) * (1 if unit == "µS" else 1000)
        write_session(
            one_channel("gsr", samples, 32, unit, participant=name), tmp_path / f"{name}.h5"
        )
    table = load_features([tmp_path])
    assert table.frame["gsr.level"].tolist() == pytest.approx(
        [5.03, 5.03, np.nan], abs=0.01, nan_ok=True
    )
    assert table.frame["gsr.scr_rate"].tolist() == [1, 1, 1]
    assert "c.h5" in table.problems[0]


def test_trials_that_cannot_be_measured_are_named(sessions):
    path = trial_table(
        sessions, "b.h5,b,25,20,a", "b.h5,b,50,4,a", "b.h5,b,60,1e9,a", "b.h5,b,900,9,a"
    )
    table = load_features([path], window_s=10)
    assert len(table.frame) == 2 and len(table.problems) == 3


@pytest.mark.parametrize("window", ["0", "-3", "nan"])
def test_a_senseless_window_is_refused(sessions, cli, tmp_path, window):
    done = cli("features", sessions, "--out", tmp_path / "f.csv", "--window", window)
    assert done.returncode == 1 and "A window lasts" in done.stderr


def test_the_command_gives_corrected_values_on_request(sessions, cli, tmp_path):
    assert cli("features", sessions, "--out", tmp_path / "f.csv", "--values", "all").returncode == 0
    frame = pd.read_csv(tmp_path / "f.csv")
    np.testing.assert_allclose(
        frame["gsr.level:corrected"], frame["gsr.level"] - frame["gsr.level:baseline"]
    )


def test_the_events_command_lists_time_channel_and_kind(sessions, cli, tmp_path):
    assert cli("events", sessions / "b.h5", "--out", tmp_path / "e.csv").returncode == 0
    events = pd.read_csv(tmp_path / "e.csv")
    assert list(events)[:3] == ["time_s", "channel", "kind"]
    assert set(zip(events["channel"], events["kind"], strict=True)) == {
        ("Pulse", "beat"),
        ("GSR", "scr"),
    }
    assert events["time_s"].is_monotonic_increasing
