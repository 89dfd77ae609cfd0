"""Opening files and reading a page of them, beside the fastest usual reader. Data is simulated."""

import os
import pickle
import subprocess
import sys
import time
import warnings

import edfio
import mne
import numpy as np
import pandas as pd
import pyedflib
import pyxdf
import scipy.io

from affectscope.engine.parallel import own_command
from affectscope.engine.readers import ReadOptions, Source, read
from affectscope.engine.readers.rule_check import check_rule
from affectscope.engine.readers.trial_rule import TrialRule
from affectscope.engine.simulation.deap_preprocessed import write_python2_pickle
from affectscope.engine.simulation.layouts import write_layout
from tests.benchmarks.measure import Figure, command_cost, longest_freeze_s, script_cost, seconds
from tests.engine.readers import files
from tests.engine.readers.test_damage import ABSURD

RANDOM = np.random.default_rng(11)
MEMORY_CAP = 2 * 2**30


def long_file(path, duration_s):
    """40 channels at 512 Hz with an event a minute: as annotations in EDF+, as codes in BDF."""
    bdf = path.suffix == ".bdf"
    signals = [(f"EEG {n}", "uV", RANDOM.integers(-999, 999, 512)) for n in range(40)]
    last = ("Status", "", np.zeros(512)) if bdf else ("EDF Annotations", "", [bytes(64)])
    variant = "24BIT" if bdf else "EDF+C"
    content = files.raw_edf([*signals, last], 1, bdf=bdf, variant=variant, declared=duration_s)
    header, samples = content[: 42 * 256], content[42 * 256 : -1536 if bdf else -64]
    if not bdf:
        header = header[:8] + b"X X X X".ljust(80) + b"Startdate X X X X".ljust(80) + header[168:]
    with path.open("wb") as file:
        file.write(header)
        for second in range(duration_s):
            event = second % 60 == 1
            note = b"+%d\x14\x14\0" % second + event * (b"+%d\x144\x14\0" % second)
            file.write(
                samples + (bytes([4 * event]).ljust(1536, b"\0") if bdf else note.ljust(64, b"\0"))
            )
    return path


def beside(task, ours, peers, repeats=3, target=""):
    timed = {name: seconds(work, repeats, warm_up=repeats > 1) for name, work in peers.items()}
    best = min(timed, key=timed.get)
    return Figure(task, "Python", seconds(ours, 5), peer=timed[best], peer_name=best, target=target)


def edf_figures(path, size):
    bdf = path.suffix == ".bdf"
    raw, stream = mne.io.read_raw(path), read(path).streams[0]

    def with_pyedflib():
        with pyedflib.EdfReader(str(path)) as file:
            return (
                np.diff(file.readSignal(40, digital=True)).nonzero()
                if bdf
                else file.readAnnotations()
            )

    peers = {"pyEDFlib": with_pyedflib}
    if not bdf:
        peers["edfio"] = lambda: edfio.read_edf(path, lazy_load_data=True).annotations
    yield beside(f"Open {size} with its events", lambda: read(path), peers, repeats=2)
    with pyedflib.EdfReader(str(path)) as file:
        peers = {
            "MNE": lambda: raw.get_data(range(40), 51200, 56320),
            "pyEDFlib": lambda: [file.readSignal(row, 51200, 5120) for row in range(40)],
        }
        if not bdf:
            signals = edfio.read_edf(path, lazy_load_data=True).signals
            peers["edfio"] = lambda: [signal.get_data_slice(100, 110) for signal in signals]
        yield beside(f"Read 10 s of {size}", lambda: stream.read(51200, 56320, range(40)), peers, 9)


def table_figures(path, rows):
    columns = {"time_s": np.arange(rows) / 256} | {
        f"EEG {n}": RANDOM.normal(size=rows) for n in range(8)
    }
    np.savetxt(
        path,
        np.transpose(list(columns.values())),
        "%.5f",
        ",",
        header=",".join(columns),
        comments="",
    )
    yield beside(
        f"Read a CSV of {rows:,} rows", lambda: read(path), {"pandas": lambda: pd.read_csv(path)}, 2
    )


def xdf_figures(path, duration_s):
    rows = RANDOM.normal(size=(256, 32)).astype("<f4")
    chunks = (
        files.xdf_samples(1, (2 * n + np.arange(256) / 128) / 4, rows)
        for n in range(2 * duration_s)
    )
    header = files.xdf_header(1, "EEG", 32, 512) + files.xdf_offset(1, 0, 0)
    path.write_bytes(b"".join([b"XDF:", header, *chunks]))
    yield beside(
        f"Read {duration_s // 60} min of XDF whole",
        lambda: read(path).streams[0].read(),
        {"pyxdf": lambda: pyxdf.load_xdf(path)},
        repeats=1,
    )


def data_set_figures(scratch):
    arrays, path = files.deap_arrays(length=8064), scratch / "s01.dat"
    write_python2_pickle(arrays, path)
    yield beside(
        "Open a DEAP file and read a trial",
        lambda: read(path).streams[0].read_span(633, 693),
        {"pickle": lambda: pickle.loads(path.read_bytes(), encoding="latin1")},
    )
    write_layout("dreamer", scratch / "dreamer", people=2)
    path, person = scratch / "dreamer/DREAMER.mat", ReadOptions(participant="2")
    peer = seconds(lambda: scipy.io.loadmat(path), 1, warm_up=False)
    for turn in ("first", "again"):
        ours = seconds(lambda: read(path, person).streams[0].read_span(0, 60), 1, warm_up=False)
        yield Figure(
            f"Open DREAMER (2 people), {turn}", "Python", ours, peer=peer, peer_name="SciPy"
        )


def window_figures(path):
    from affectscope.gui.main import create_application
    from affectscope.gui.review.import_dialog import ImportDialog
    from affectscope.gui.review.trial_rule_dialog import TrialRuleDialog

    application, recording, dialogs = create_application(), read(path), []

    def ask():
        dialogs.append(ImportDialog(Source(path)))
        dialogs[-1].open()

    def preview():
        dialogs.append(TrialRuleDialog(Source(path), recording))
        dialogs[-1].form.tick("4")
        dialogs[-1].form.duration.setValue(30)
        dialogs[-1].open()

    longest_freeze_s(ask, lambda: dialogs[-1].ready)  # The first window also loads the fonts.
    for name, action, finished in (
        ("Import dialog", ask, lambda: dialogs[-1].ready),
        ("Trial rule dialog", preview, lambda: dialogs[-1].preview.rowCount()),
    ):
        freeze_s = longest_freeze_s(action, finished)
        yield Figure(f"{name} on 10 h: longest freeze", "window", freeze_s, target="under 0.1 s")
    application.closeAllWindows()


def refusal_figure(scratch):
    import resource

    slowest_s = 0
    for name, content in ABSURD.items():
        (scratch / name).write_bytes(content)
        started = time.perf_counter()
        done = subprocess.run(
            own_command("info", str(scratch / name)),
            capture_output=True,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        )
        assert done.returncode == 1 and done.stderr.count(b"\n") == 1, done.stderr
        slowest_s = max(slowest_s, time.perf_counter() - started)
    return Figure("Slowest refusal of an absurd header, capped at 2 GiB", "command", slowest_s)


def run(scratch):
    warnings.simplefilter("ignore")
    mne.set_log_level("error")
    for size, duration_s in (("6 min of EDF+", 360), ("1 h of BDF", 3600), ("1 h of EDF+", 3600)):
        yield from edf_figures(
            long_file(scratch / f"a.{size.split()[-1][:3].lower()}", duration_s), size
        )
    path = long_file(scratch / "a.edf", 36000)
    yield from edf_figures(path, "10 h of EDF+")
    ours, peer = (
        command_cost("info", path),
        script_cost(f"import mne; mne.io.read_raw({str(path)!r})"),
    )
    yield Figure("info on 10 h of EDF+", "command", ours[0], peer=peer[0], peer_name="MNE")
    yield Figure("info on 10 h of EDF+: memory", "command", ours[1], "MB", peer[1], "MNE")
    rule = TrialRule(start=("4",), duration_s=30)
    yield Figure("Find 600 trials in 10 h", "Python", seconds(lambda: check_rule(path, rule), 3))
    words = ("trials", path, "--start", 4, "--duration", 30)
    yield Figure("Find 600 trials in 10 h", "command", command_cost(*words)[0])
    yield from window_figures(path)
    path.unlink()
    for rows in (10_000, 100_000, 1_000_000):
        yield from table_figures(scratch / "a.csv", rows)
    for duration_s in (60, 600):
        yield from xdf_figures(scratch / f"{duration_s}.xdf", duration_s)
    yield from data_set_figures(scratch)
    if sys.platform == "linux":
        yield refusal_figure(scratch)
