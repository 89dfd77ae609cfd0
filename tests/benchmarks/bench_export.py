"""Exports beside MNE, MNE-BIDS and pandas. The module `export_long` adds ten hours."""

import shutil
import time
from functools import partial
from pathlib import Path

import numpy as np

from affectscope.engine.exporters.options import ExportOptions, Format, Job, TableOptions
from affectscope.engine.exporters.signals import export, writer_for
from affectscope.engine.readers import read
from affectscope.engine.recording import Annotation, Channel, Recording, Segment, Stream
from affectscope.engine.sessions.hdf5 import write_session
from tests.benchmarks.measure import Figure, command_cost, longest_freeze_s, script_cost, seconds

RATE_HZ, CHANNELS = 500, 64

# Both sides start from the same samples on disk, each in its own format, and time only the export.
_OURS = """
from pathlib import Path
from affectscope.engine.exporters.edf import write_edf
from affectscope.engine.exporters.options import Job
from affectscope.engine.readers import read
source = read(Path({source!r}))
export = lambda: write_edf(source, Path({out!r}), Job())
"""
_MNE = """
import edfio, mne
source = mne.io.read_raw_fif({source!r}, verbose="error")
export = lambda: source.export({out!r}, overwrite=True, verbose="error")
"""
_TIMED = """
import pathlib, time
started = time.perf_counter()
export()
pathlib.Path({out!r}).write_text(str(time.perf_counter() - started))
"""


class Noise:
    """As long as is asked of it, from a few seconds of noise."""

    def __init__(self):
        self.loop = np.random.default_rng(1).normal(0, 20, (CHANNELS, 10_007)).astype(np.float32)

    def read(self, first, stop, rows=None):
        block = self.loop[:, np.arange(first, stop) % self.loop.shape[1]]
        return block if rows is None else block[list(rows)]


def session_file(scratch, minutes):
    channels = tuple(Channel(f"E{n + 1}", "eeg", "µV") for n in range(CHANNELS))
    segments = (Segment(0, minutes * 60 * RATE_HZ, 0, RATE_HZ),)
    marks = tuple(Annotation(onset_s, 0, "stimulus") for onset_s in range(1, minutes * 60, 5))
    stream = Stream("EEG", RATE_HZ, channels, segments, Noise())
    path = scratch / f"{minutes}-minutes.h5"
    write_session(Recording((stream,), annotations=marks, participant="p1", simulated=True), path)
    return path


def edf_cost(script, source, scratch):
    """Seconds of the export alone, and the peak megabytes of its whole process."""
    out, clock = scratch / "cost.edf", scratch / "seconds"
    text = script.format(source=str(source), out=str(out)) + _TIMED.format(out=str(clock))
    _, peak_mb = script_cost(text)
    out.unlink()
    return float(clock.read_text()), peak_mb


def our_edf_cost(source, scratch):
    return edf_cost(_OURS, source, scratch)


def as_fif(source):
    path = source.with_name(f"{source.stem}_raw.fif")
    writer_for(Format.FIF)(read(source), path, Job())
    return path


def edf_figures(scratch, short, hour):
    costs = {}
    for title, source in (("6 min", short), ("1 hour", hour)):
        ours, peer = our_edf_cost(source, scratch), edf_cost(_MNE, as_fif(source), scratch)
        task, costs[title] = f"EDF, {title} of 64 channels, read-back aside", ours
        targets = ("2 or more", "over 2") if source is hour else ("", "")
        yield Figure(task, "Python", ours[0], "s", peer[0], "MNE export", targets[0])
        yield Figure(
            f"{task}: peak memory", "Python", ours[1], "MB", peer[1], "MNE export", targets[1]
        )
    for place, (what, target) in enumerate((("time", "about 10"), ("memory", "about 1"))):
        growth = costs["1 hour"][place] / costs["6 min"][place]
        yield Figure(f"EDF, ten times the length: {what}", "Python", growth, "times", target=target)
    command_s, _ = command_cost("export", hour, "--out", scratch / "command.edf")
    yield Figure("EDF, 1 hour, with start-up and read-back", "command", command_s)


def format_figures(scratch, source):
    import mne
    import mne_bids

    def raw():
        return mne.io.read_raw_fif(source.with_name(f"{source.stem}_raw.fif"), verbose="error")

    def their_bids():
        shutil.rmtree(scratch / "theirs", ignore_errors=True)
        place = mne_bids.BIDSPath("1", task="x", root=scratch / "theirs", datatype="eeg")
        options = {"format": "BrainVision", "event_id": {"stimulus": 1}, "verbose": "error"}
        mne_bids.write_raw_bids(raw(), place, **options)

    def write_alone(recording, format):
        (out := scratch / f"ours.{format}").unlink(missing_ok=True)
        writer_for(format)(recording, scratch if format == Format.BIDS else out, Job())

    quiet = {"overwrite": True, "verbose": "error"}
    peers = {
        Format.BDF: ("MNE export", lambda: raw().export(scratch / "theirs.bdf", **quiet)),
        Format.FIF: ("MNE save", lambda: raw().save(scratch / "theirs_raw.fif", **quiet)),
        Format.BIDS: ("MNE-BIDS", their_bids),
    }
    recording = read(source)
    for format, (name, peer) in peers.items():
        ours_s = seconds(partial(write_alone, recording, format), 2)
        yield Figure(
            f"{format.upper()}, 6 min, read-back aside",
            "Python",
            ours_s,
            "s",
            seconds(peer, 2),
            name,
        )
    options = ExportOptions(Format.CSV, stop_s=30, overwrite=True)
    ours_s = seconds(lambda: export(recording, scratch / "ours.csv", options), 1)
    peer_s = seconds(
        lambda: raw().crop(0, 30).to_data_frame().to_csv(scratch / "theirs.csv"), 1, False
    )
    yield Figure("CSV, 30 s, with read-back", "Python", ours_s, "s", peer_s, "MNE and pandas")
    options = ExportOptions(Format.H5, overwrite=True)
    yield Figure(
        "HDF5, 6 min, with read-back",
        "Python",
        seconds(lambda: export(recording, scratch / "ours.h5", options), 2),
    )


def study_figures(scratch):
    import pandas as pd

    from affectscope.engine.exporters.statistics import export_table
    from affectscope.engine.simulation.participant import simulate_session

    folder = scratch / "study"
    for seed in range(3):
        simulation = simulate_session(seed=seed, participant=f"p{seed}", trials=12, trial_s=20)
        write_session(simulation.recording, folder / f"p{seed}.h5")
    out = scratch / "table.csv"
    yield Figure(
        "Table of 36 trials, features included",
        "command",
        command_cost("table", folder, "--out", out)[0],
    )
    options = TableOptions(long=True, overwrite=True)
    ours_s = seconds(lambda: export_table([folder], out, options), 2)
    frame = pd.read_csv(out)
    peer_s = seconds(lambda: frame.to_csv(scratch / "theirs.csv"), 2)
    yield Figure(
        "The same, long, from cached features",
        "Python",
        ours_s,
        "s",
        peer_s,
        "pandas, writing alone",
    )
    report_s, _ = command_cost("report", folder / "p0.h5", "--out", scratch / "report.html")
    yield Figure("Session report, 5 min of eight signals", "command", report_s)


def window_figures(scratch, source):
    from affectscope.gui.context import Context
    from affectscope.gui.main import create_application
    from affectscope.gui.review.export_dialog import ExportDialog

    create_application()
    dialog = ExportDialog(read(source), Context())
    dialog.set_target(scratch / "window.edf")
    dialog.show()
    started = time.perf_counter()
    freeze_s = longest_freeze_s(dialog.export, lambda: not dialog.tasks.busy)
    assert (scratch / "window.edf").exists(), dialog.verdict.text()
    yield Figure("EDF, 1 hour, with read-back", "window", time.perf_counter() - started)
    yield Figure("Longest freeze during it", "window", freeze_s, target="under 100 ms")


def run(scratch: Path):
    short, hour = session_file(scratch, 6), session_file(scratch, 60)
    yield from edf_figures(scratch, short, hour)
    yield from window_figures(scratch, hour)
    yield from format_figures(scratch, short)
    yield from study_figures(scratch)
