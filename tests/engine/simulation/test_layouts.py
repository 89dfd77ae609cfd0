"""The files are read with plain libraries here, so that our readers cannot hide a fault."""

import pickle

import edfio
import numpy as np
import pandas as pd
import pytest
from scipy import io, signal

from affectscope.engine.simulation.layouts import write_layout


def test_a_deap_file_is_a_python_2_pickle_in_video_order(tmp_path):
    (path,) = write_layout("deap", tmp_path, people=1)
    with pytest.raises(UnicodeDecodeError):
        pickle.loads(path.read_bytes())
    deap = pickle.loads(path.read_bytes(), encoding="latin1")
    assert (deap["data"].shape, deap["data"].dtype) == ((40, 40, 8064), np.float64)
    ratings = pd.read_csv(tmp_path / "metadata_csv" / "participant_ratings.csv")
    by_video = ratings.sort_values("Experiment_id")[["Valence", "Arousal", "Dominance", "Liking"]]
    np.testing.assert_array_equal(deap["labels"], by_video)
    hz, power = signal.welch(deap["data"][0, 0], 128)
    assert power[hz == 1] < 1e-3 * power[hz == 6]
    assert deap["data"][:, 36].min() < 0


def test_s28_has_a_blank_status_label_and_37_videos(tmp_path):
    (path,) = write_layout("deap-bdf", tmp_path, people=1, first=28)
    signals = edfio.read_bdf(path).signals
    assert (len(signals), signals[-1].label, signals[40].physical_dimension) == (48, "", "Ohm")
    status = signals[-1].digital
    starts = status[1:][(status[1:] & 0xFF == 4) & (status[:-1] & 0xFF != 4)]
    assert (len(starts), set(starts)) == (37, {0x18FF04, 0x58FF04})


def test_dreamer_has_a_baseline_for_each_clip(tmp_path):
    (path,) = write_layout("dreamer", tmp_path, people=1)
    person = io.loadmat(path, simplify_cells=True)["DREAMER"]["Data"]
    assert person["EEG"]["baseline"][17].shape == (61 * 128, 14)
    assert person["ECG"]["stimuli"][9].shape == (67 * 256, 2)
    assert set(person["ScoreValence"]) <= {1, 2, 3, 4, 5}


def test_simulate_replaces_nothing_unasked(cli, tmp_path):
    words = ("simulate", "--out", tmp_path, "--people", 1, "--trials", 1)
    assert cli(*words).returncode == 0
    before = (tmp_path / "sim-01.h5").read_bytes()
    refused = cli(*words, "--seed", 1)
    assert (refused.returncode, "sim-01.h5 already exists" in refused.stderr) == (1, True)
    assert (tmp_path / "sim-01.h5").read_bytes() == before
