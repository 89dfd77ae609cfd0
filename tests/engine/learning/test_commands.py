import json

import pandas as pd
import pytest

from affectscope.engine.sessions.hdf5 import write_session
from tests.engine.learning.people import session


@pytest.fixture(scope="module")
def folder(tmp_path_factory, study, newcomer):
    folder = tmp_path_factory.mktemp("commands")
    study.write(folder / "features.csv")
    write_session(newcomer, folder / "new.h5")
    return folder


def test_evaluate_prints_the_contracts_json(cli, folder):
    done = cli(
        "evaluate", folder / "features.csv", "--folds", 2, "--architecture", "linear", "--json"
    )
    score = json.loads(done.stdout)
    low, high = score["balanced_accuracy_interval"]
    assert low < score["balanced_accuracy"] <= high
    assert score["above_chance"] is True
    assert {"accuracy", "macro_f1", "confusion"} <= set(score)
    assert list(score["recall"]) == ["HVHA", "HVLA", "LVHA", "LVLA"]
    assert {"majority", "shuffled", "linear", "forest", "elapsed_time"} <= set(score["baselines"])


def test_evaluate_prints_the_audit_as_invalid(cli, folder):
    words = ("--folds", 2, "--architecture", "linear", "--compare", "leakage")
    done = cli("evaluate", folder / "features.csv", *words)
    assert "Better than chance" in done.stdout
    assert done.stdout.count("INVALID") == 2


def test_a_trained_model_estimates_a_new_recording(cli, folder, tmp_path):
    model, out = tmp_path / "mine.model", tmp_path / "estimates.csv"
    words = (
        "train",
        folder / "features.csv",
        "--out",
        model,
        "--folds",
        2,
        "--reference",
        "baseline",
    )
    assert "4 simulated people" in cli(*words, "--epochs", 2).stdout
    assert "already exists" in cli(*words).stderr
    assert (
        cli("estimate", folder / "new.h5", "--model", model, "--out", out, "--step", 10).returncode
        == 0
    )
    estimates = pd.read_csv(out)
    assert list(estimates)[:7] == [
        "time_s",
        "label",
        "p_HVHA",
        "p_HVLA",
        "p_LVHA",
        "p_LVLA",
        "reason",
    ]
    assert (estimates["label"].isna() == estimates["reason"].notna()).all()
    assert estimates["label"].isna().sum() == 1


def test_short_trials_are_trained_on_windows_that_a_live_session_has(cli, tmp_path):
    write_session(session(1, trials=8, trial_s=4.0), tmp_path / "short.h5")
    done = cli("train", tmp_path / "short.h5", "--out", tmp_path / "m", "--architecture", "linear")
    assert "Windows of 4 s" in done.stdout


def test_calibrate_keeps_a_personal_model_in_the_library(cli, folder):
    assert cli("calibrate", folder / "new.h5", "--name", "p99").returncode == 0
    listed = json.loads(cli("models", "--json").stdout)
    assert [each["name"] for each in listed if not each["bundled"]] == ["p99"]
    assert "new trials" in cli("models", "p99").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--recipe", "best"), "default or paper"),
        (("--gamma", -1), "focal_gamma"),
        (("--modality", "pupil"), "features.csv: The data has no 'pupil'"),
    ],
)
def test_a_mistake_gives_one_message(cli, folder, words, message):
    done = cli("evaluate", folder / "features.csv", *words)
    assert done.returncode == 1
    assert message in done.stderr
    assert not done.stdout
