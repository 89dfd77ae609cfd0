import gzip
import json
import uuid
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest

from affectscope.engine.errors import CancelledError, InputError
from affectscope.engine.exporters import edf
from affectscope.engine.exporters.anonymize import Scrubber
from affectscope.engine.exporters.drafts import whole_files
from affectscope.engine.exporters.ledger import exports_of
from affectscope.engine.exporters.options import ExportOptions, Format
from affectscope.engine.exporters.signals import export
from affectscope.engine.readers import read
from affectscope.engine.recording import (
    Annotation,
    AnnotationKind,
    Baseline,
    Channel,
    Estimate,
    Segment,
    Stream,
)
from affectscope.engine.sessions.hdf5 import write_session
from tests.engine.exporters.sessions import FORMATS, exported, hard_session

every_format = pytest.mark.parametrize("format", FORMATS)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path):
    for code in ("p1", "p2"):
        write_session(replace(hard_session(), participant=code), tmp_path / "data" / f"{code}.h5")
    return tmp_path / "data"


def test_a_crop_starts_at_zero_and_says_what_it_cut(tmp_path):
    session = hard_session()
    path, result = exported(session, tmp_path, "h5", start_s=13, stop_s=32.5)
    found = read(path)
    assert [(t.onset_s, t.duration_s, t.baseline) for t in found.trials] == [
        (0, 14, None),
        (17, 2.5, None),
    ]
    assert [(m.onset_s, m.duration_s) for m in found.annotations] == [(1, 0), (18, 1.5), (19, 0.5)]
    assert [estimate.time_s for estimate in found.estimates] == [7]
    assert (found.started_at - session.started_at).total_seconds() == 13
    assert np.allclose(found.stream("Cap").times_s(), session.stream("Cap").times_s(13, 32.5) - 13)
    assert sum("was cut" in change for change in result.changes) == 2


@pytest.mark.parametrize("format", ["edf", "fif"])
def test_each_trial_gets_a_file_of_its_own_with_a_safe_name(tmp_path, format):
    session = hard_session()
    trials = *session.trials[:2], replace(session.trials[2], label="../..\\con: a/b")
    options = ExportOptions(Format(format), by_trial=True)
    result = export(replace(session, trials=trials), tmp_path / "trials", options)
    names = [path.stem.removesuffix("_raw") for path in result.paths]
    assert names == ["P_07_trial-01_baseline", "P_07_trial-02_HVHA", "P_07_trial-03_con_a_b"]
    assert set(contents(tmp_path)) == set(result.paths)
    (trial,) = read(result.paths[1]).trials
    assert (trial.onset_s, trial.duration_s, trial.valence) == (0, pytest.approx(15), 7.5)


@every_format
def test_a_cancelled_export_leaves_nothing(tmp_path, format):
    def cancel(done, total, activity):
        raise CancelledError

    with pytest.raises(CancelledError):
        export(
            hard_session(),
            tmp_path / f"out.{format}",
            ExportOptions(Format(format)),
            progress=cancel,
        )
    assert list(tmp_path.iterdir()) == []


@every_format
def test_nothing_is_replaced_unasked(tmp_path, format):
    exported(hard_session(), tmp_path, format)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="already exists"):
        exported(hard_session(), tmp_path, format, stop_s=5)
    assert contents(tmp_path) == before
    assert (
        read(exported(hard_session(), tmp_path, format, stop_s=5, overwrite=True)[0]).duration_s < 6
    )


def test_a_file_that_reads_back_wrongly_is_not_kept(tmp_path, monkeypatch):
    def read_damaged(path):
        with path.open("rb+") as file:
            file.seek(5000)
            file.write(b"\x7f" * 8)
        return sound_read(path)

    sound_read = edf.read_edf
    monkeypatch.setattr(edf, "read_edf", read_damaged)
    with pytest.raises(InputError, match="did not read back"):
        exported(hard_session(), tmp_path, "edf")
    assert list(tmp_path.iterdir()) == []


def test_files_that_cannot_all_be_moved_in_restore_the_old_ones(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).write_text("old")
    before, move = contents(tmp_path), Path.replace

    def locked(source, target):
        if target == tmp_path / "b" and source.name == "b":
            raise PermissionError
        return move(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(PermissionError), whole_files(tmp_path, overwrite=True) as draft:
        (draft.folder / "a").write_text("new")
        (draft.folder / "b").write_text("newer")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("format", ["edf", "fif", "bids"])
def test_a_clock_that_jumped_by_centuries_is_refused(tmp_path, format):
    cap = hard_session().streams[0]
    jumped = replace(cap, segments=(Segment(0, 10, 0, 500), Segment(10, 10, 1e12, 500)))
    with pytest.raises(InputError, match="GB are free"):
        exported(replace(hard_session(), streams=(jumped,)), tmp_path, format)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    session = hard_session()
    stream = Stream.from_array("S", 10, [Channel("=A1")], np.zeros(600))
    trial = replace(session.trials[1], stimulus="@SUM(1)", extra={"+dose": "-2+3"})
    marks = Annotation(1, 0, "=HYPERLINK(1)"), Annotation(2, 0, "-5")
    exported(
        replace(session, streams=(stream,), trials=(trial,), annotations=marks), tmp_path, "csv"
    )
    for name in ("out.csv", "out_events.csv", "out_channels.csv"):
        cells = pd.read_csv(tmp_path / name, header=None, dtype=str).stack().dropna()
        assert [cell for cell in cells if cell[0] in "=+-@"] == ["-5"] * (name == "out_events.csv")
    assert read(tmp_path / "out.csv").annotations == marks
    assert pd.read_csv(tmp_path / "out.csv").simulated.eq(1).all()


def test_a_newer_export_is_refused(tmp_path):
    path, _ = exported(hard_session(), tmp_path, "csv")
    sidecar = path.with_suffix(".json")
    sidecar.write_text(
        sidecar.read_text("utf-8").replace('"format_version": 1', '"format_version": 2'), "utf-8"
    )
    with pytest.raises(InputError, match="newer"):
        read(path)


def test_a_fif_file_changed_in_mne_is_still_simulated(tmp_path):
    raw = mne.io.read_raw_fif(exported(hard_session(), tmp_path, "fif")[0], verbose="error")
    raw.crop(5, 15).pick(["Fp1"]).save(tmp_path / "cut_raw.fif", verbose="error")
    found = read(tmp_path / "cut_raw.fif")
    assert found.simulated and found.duration_s == pytest.approx(10, abs=0.01)


@every_format
def test_anonymizing_removes_what_identifies_and_keeps_event_times(tmp_path, format):
    session = hard_session()
    device = {
        "host": "lab-pc-17",
        "source_id": "SN48812",
        "lsl_xml": "<serial_number>ZX9911</serial_number>",
    }
    cap = replace(session.streams[0], metadata=device)
    wrist = replace(session.streams[1], name="E4 A03B7C")
    clock = Stream.from_array("Clock", 1, [Channel("Timestamp")], 1741083630.0 + np.arange(60))
    trial = replace(
        session.trials[1],
        stimulus=r"C:\Users\Mira Kovac\clips\dog.mp4",
        exclusion="Mira sneezed",
        baseline=Baseline(0, 5, Path("/home/mira/rest.h5")),
        extra={"Notes": "Mira was late", "visit": "2025-03-04", "dose": 2.0},
    )
    marks = (
        Annotation(3, 0, "show /home/mira/dog.png on lab-pc-17 ZX9911"),
        Annotation(4, 0, "Mira's phone rang", AnnotationKind.NOTE),
        Annotation(5, 1, "Mira moved", AnnotationKind.BAD),
    )
    secret = replace(
        session,
        streams=(cap, wrist, clock),
        trials=(trial,),
        annotations=marks,
        estimates=(
            Estimate(
                9, "/home/mira/m.zip", reason="E4 A03B7C stalled", state={"file": "/home/mira"}
            ),
        ),
        metadata={"study": {"path": "/home/mira/study.toml"}},
        notices=("Read from /home/mira",),
        path=Path("/home/mira/2025-03-04 Mira.h5"),
    )
    path, _ = exported(secret, tmp_path, format, anonymize=True)
    for file, content in contents(tmp_path).items():
        content = (gzip.decompress(content) if file.suffix == ".gz" else content).lower()
        for word in (
            "mira",
            "lab-pc",
            "sn48812",
            "zx9911",
            "a03b7c",
            "2025-0",
            "mar-2025",
            "20250304",
            "04.03.25",
            "17410836",
        ):
            assert word.encode() not in content, (file.name, word)
    found = read(path)
    assert found.started_at is None and found.simulated
    assert [(round(m.onset_s, 4), m.label) for m in found.annotations] == [
        (3, "show dog.png on [removed] [removed]"),
        (5, "BAD"),
    ]
    (kept,) = found.trials
    assert (kept.onset_s, kept.valence, kept.stimulus, kept.extra["dose"]) == (
        12,
        7.5,
        "dog.mp4",
        2,
    )


@pytest.mark.parametrize(
    "text",
    [
        "HVHA",
        "clips/dog.mp4",
        "Stimulus/S  1",
        "S 12",
        "1/2",
        "12345678",
        "on / off",
        "rating valence=7.25",
        "v1.2.3",
    ],
)
def test_ordinary_markers_survive_anonymizing(text):
    assert Scrubber()(text) == text


def test_fif_does_not_hold_this_computers_network_address(tmp_path, monkeypatch):
    monkeypatch.setattr(uuid, "getnode", lambda: 0xA1B2C3D4E5F6)
    path, _ = exported(hard_session(), tmp_path, "fif")
    assert bytes.fromhex("c3d4e5f6") not in path.read_bytes()
    assert list(mne.io.read_info(path, verbose="error")["meas_id"]["machid"]) == [0, 0]


def test_the_ledger_knows_whose_data_each_file_now_holds(tmp_path):
    _, result = exported(hard_session(), tmp_path, "csv")
    exported(hard_session(), tmp_path, "edf")
    exported(replace(hard_session(), participant="other"), tmp_path, "edf", overwrite=True)
    (known,) = exports_of("P 07")
    assert (set(known.paths), known.shared) == (set(result.paths), False)
    (tmp_path / "out.edf").unlink()
    assert exports_of("other") == []


def test_the_command_exports_a_folder_and_goes_on_past_a_failure(cli, folder, tmp_path):
    (folder / ".DS_Store").write_bytes(b"\0")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "p1.bdf").write_text("mine")
    outcome = cli("export", folder, "--format", "bdf", "--out", tmp_path / "out", "--json")
    assert outcome.returncode == 1 and "p1.bdf already exists" in outcome.stderr
    assert json.loads(outcome.stdout)["paths"] == [str(tmp_path / "out" / "p2.bdf")]
    assert (tmp_path / "out" / "p1.bdf").read_text() == "mine"


def test_two_sessions_of_one_person_become_two_runs(cli, folder, tmp_path):
    again = replace(hard_session(), participant="p1", trials=())
    write_session(again, folder / "p1-again.h5")
    assert cli("export", folder, "--format", "bids", "--out", tmp_path / "set").returncode == 0
    runs = sorted(path.name.removesuffix("_eeg.vhdr") for path in tmp_path.rglob("*.vhdr"))
    assert runs == [f"sub-p{p}_task-affect_run-{run}" for p, run in ((1, 1), (1, 2), (2, 1))]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--out", "x.edf", "--start", "70"], "recording ends at"),
        (["--out", "x.edf", "--start", "9", "--stop", "3"], "before it stops"),
        (["--out", "x.edf", "--start", "nan"], "before it stops"),
        (["--out", "x.edf", "--format", "bdf"], "must end in .bdf"),
        (["--out", "x.mat"], "Pass --format"),
        (["--out", "p1.h5", "--overwrite"], "is an input of this command"),
        (
            ["--out", "x", "--format", "edf", "--by-trial", "--start", "55"],
            "no trials in that span",
        ),
        (["--out", "x", "--format", "bids", "--task", "?"], "needs an ASCII letter"),
    ],
)
def test_a_mistake_gets_one_message(cli, folder, monkeypatch, words, cause):
    monkeypatch.chdir(folder)
    before = contents(folder)
    outcome = cli("export", "p1.h5", *words)
    assert outcome.returncode == 1 and cause in outcome.stderr
    assert contents(folder) == before
