import json
import shutil
import subprocess
from dataclasses import replace
from importlib.resources import files

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest
from deno import find_deno_bin
from mne.io.constants import FIFF

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.options import BidsNames
from affectscope.engine.readers import find_sources, read
from affectscope.engine.recording import Annotation, Channel, Recording, Stream
from tests.engine.exporters.sessions import exported, hard_session


def validator_errors(root):
    """The official validator, given no leave to use the network."""
    script = files("bids_validator_deno").joinpath("bids-validator.js")
    allowed = "--allow-read", "--allow-env", "--allow-sys=osRelease", "--no-prompt"
    command = [find_deno_bin(), "run", *allowed, str(script), str(root), "--json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    assert report["summary"]["totalFiles"] > 3
    return [issue for issue in report["issues"]["issues"] if issue["severity"] == "error"]


def person(code, streams=slice(None)):
    session = hard_session()
    trials = tuple(replace(trial, participant=code) for trial in session.trials)
    return replace(session, participant=code, trials=trials, streams=session.streams[streams])


def one_stream():
    channels = [
        Channel("Cz", "eeg", "µV"),
        Channel("EDA", "gsr", "µS"),
        Channel("GSR1", "gsr", "nS"),
        Channel("Skin, °C", "temperature", "°C"),
    ]
    samples = np.tile([[10.0], [5], [5000], [33]], 200)
    return Recording((Stream.from_array("All", 100, channels, samples),), participant="one")


def test_validator_finds_no_error_in_a_growing_data_set(tmp_path):
    odd = (
        Annotation(1, 0, 'a "quoted"\tline\nbreak'),
        Annotation(2, 0, "=1+1"),
        Annotation(-2, 0, ""),
    )
    with_facts = replace(
        person("Zoë_2"), metadata={"age": "93", "gender": "female"}, annotations=odd
    )
    for recording in (
        person("p1"),
        with_facts,
        person("wrist", slice(1, None)),
        one_stream(),
        person("王"),
    ):
        exported(recording, tmp_path, "bids")
    exported(person("p1"), tmp_path, "bids", by_trial=True, anonymize=True, bids=BidsNames(run=2))
    exported(person("p3"), tmp_path, "bids", bids=BidsNames(session="day 1", task="films"))
    exported(person("silent", slice(0)), tmp_path, "bids")
    root = tmp_path / "set"
    assert validator_errors(root) == []
    table = pd.read_csv(root / "participants.tsv", sep="\t").set_index("participant_id")
    assert len(table) == 7
    assert list(table.loc["sub-Zoe2"]) == ["Zoë_2", "yes", 89, "F"]
    assert len(list((root / "sub-wrist" / "beh").glob("*_physio.tsv.gz"))) == 2
    assert len(find_sources([root]).sources) == 9
    (root / "sub-p1" / "eeg" / "sub-p1_task-affect_run-1_eeg.json").write_text("{}")
    assert validator_errors(root)


def test_real_recordings_join_somebody_elses_data_set(data, tmp_path):
    root = tmp_path / "set"
    shutil.copytree(data / "formats/mne-bids-tiny/tiny_bids", root, copy_function=shutil.copyfile)
    for folder in (root, *root.rglob("*/")):
        folder.chmod(0o755)
    before = {
        path: path.read_bytes() for path in root.rglob("*.*") if "participants" not in path.name
    }
    theirs = pd.read_csv(root / "participants.tsv", sep="\t", dtype=str, keep_default_na=False)
    for name in ("eegmat/Subject00_2.edf", "stress-predict/S02.zip", "formats/mne-python/test.bdf"):
        exported(read(data / name), tmp_path, "bids", stop_s=30, bids=BidsNames(session="eeg"))
    assert validator_errors(root) == []
    assert all(path.read_bytes() == content for path, content in before.items())
    table = pd.read_csv(root / "participants.tsv", sep="\t", dtype=str, keep_default_na=False)
    assert len(table) == 4 and table.loc[:0, theirs.columns].equals(theirs)


@pytest.mark.parametrize("format", ["bids", "fif"])
def test_gsr_and_temperature_keep_their_types_and_units(tmp_path, format):
    path, _ = exported(one_stream(), tmp_path, format)
    if format == "fif":
        raw = mne.io.read_raw_fif(path, verbose="error")
    else:
        raw = mne_bids.read_raw_bids(mne_bids.get_bids_path_from_fname(path), verbose="error")
    assert raw.get_channel_types() == ["eeg", "gsr", "gsr", "temperature"]
    units = [FIFF.FIFF_UNIT_V, FIFF.FIFF_UNIT_S, FIFF.FIFF_UNIT_S, FIFF.FIFF_UNIT_CEL]
    assert [channel["unit"] for channel in raw.info["chs"]] == units
    assert raw.get_data()[:, 0] == pytest.approx([10e-6, 5e-6, 5e-6, 33])
    assert read(path).streams[0].read()[:, 0] == pytest.approx([10, 5, 5000, 33])


def test_mne_bids_gets_ratings_bad_channels_and_the_date(tmp_path):
    path, _ = exported(hard_session(), tmp_path, "bids")
    raw = mne_bids.read_raw_bids(mne_bids.get_bids_path_from_fname(path), verbose="error")
    (trial,) = [mark for mark in raw.annotations if mark["description"] == "trial/HVHA"]
    assert (float(trial["extras"]["valence"]), trial["extras"]["condition"]) == (7.5, "loud")
    assert raw.info["bads"] == ["O2"]
    assert raw.info["meas_date"] == hard_session().started_at


def test_the_studys_mains_frequency_is_stated(tmp_path):
    metadata = {"study": {"text": 'name = "x"\nmains_hz = 60\n'}}
    path, _ = exported(replace(one_stream(), metadata=metadata), tmp_path, "bids")
    assert json.loads(path.with_suffix(".json").read_text("utf-8"))["PowerLineFrequency"] == 60


def test_a_recording_is_replaced_only_when_asked_and_then_wholly(tmp_path):
    exported(person("p1"), tmp_path, "bids")
    with pytest.raises(InputError, match=r"already exists.*--session"):
        exported(person("p1"), tmp_path, "bids")
    exported(person("p1", slice(1)), tmp_path, "bids", overwrite=True)
    assert not list(tmp_path.rglob("*physio*"))


def test_two_people_never_become_one_subject(tmp_path):
    exported(person("p-1"), tmp_path, "bids")
    for code in ("p_1", "P-1"):
        with pytest.raises(InputError, match="someone else: p-1"):
            exported(person(code), tmp_path, "bids", overwrite=True)
    exported(person("p_1"), tmp_path, "bids", bids=BidsNames(subject="other"))
    assert sorted(path.name for path in tmp_path.glob("set/sub-*")) == ["sub-other", "sub-p1"]


def test_a_folder_of_other_files_is_not_made_a_data_set(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "thesis.docx").touch()
    with pytest.raises(InputError, match="not a BIDS data set"):
        exported(person("p1"), tmp_path, "bids")
