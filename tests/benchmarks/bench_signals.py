"""Features and events beside a tuned MNE and NeuroKit2 script. Only F1 is on real signals."""

import os
import shutil
import sys
import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from affectscope.engine.features.events import find_events
from affectscope.engine.features.span import analyse_span
from affectscope.engine.home import user_folder
from affectscope.engine.readers import read
from affectscope.engine.recording import ArraySource, Channel, Recording, Stream
from affectscope.engine.sessions.hdf5 import write_session
from affectscope.engine.simulation.layouts import write_layout
from affectscope.engine.simulation.participant import simulate
from tests.benchmarks import signal_accuracy, signal_peer
from tests.benchmarks.measure import (
    DATA,
    Figure,
    command_cost,
    longest_freeze_s,
    process_cost,
    seconds,
)

PEER = "tuned MNE and NeuroKit2"
TWICE = "2 times as fast"


def forget():
    shutil.rmtree(user_folder("cache"))


def deap_trial(path):
    """Both get the same ten trials, in memory, on one core."""
    recording, trials = read(path), np.ascontiguousarray(signal_peer.deap_trials(path)[:10])
    stream = recording.streams[0]
    held = Stream(
        stream.name, stream.rate_hz, stream.channels, stream.segments, ArraySource(stream.read())
    )
    in_memory = Recording((held,))

    def ours():
        return [
            analyse_span(in_memory, t.onset_s, t.stop_s, keep_traces=False)
            for t in recording.trials[:10]
        ]

    theirs = seconds(lambda: [signal_peer.trial_features(trial) for trial in trials]) / 10
    yield Figure(
        "A 60 s DEAP trial, all features", "Python", seconds(ours) / 10, "s", theirs, PEER, TWICE
    )
    count = max(len(result.features) - len(result.reasons) for result in ours())
    yield Figure("Features with a value in a DEAP trial", "Python", count, "", target="1307")


def spans():
    person = simulate([], 3000, seed=77).recording
    for duration_s in (8, 60, 300, 3000):
        took_s = seconds(
            lambda d=duration_s: analyse_span(person, 0, d), repeats=1 if duration_s > 60 else 5
        )
        yield Figure(f"Eight signals, a span of {duration_s} s", "Python", took_s)
    for channels, rate_hz, duration_s in ((64, 512, 8), (256, 512, 60), (256, 2048, 8)):
        samples = 20 * np.random.default_rng(0).standard_normal(
            (channels, rate_hz * duration_s), np.float32
        )
        labels = [Channel(f"E{number}", "eeg", "µV") for number in range(channels)]
        cap = Recording((Stream.from_array("EEG", rate_hz, labels, samples),))
        ours = seconds(lambda c=cap, d=duration_s: analyse_span(c, 0, d), repeats=3)
        theirs = seconds(
            lambda s=samples, r=rate_hz: signal_peer.eeg_features(s.astype(float), r), 1, False
        )
        task = f"{channels} EEG channels at {rate_hz} Hz, {duration_s} s"
        yield Figure(task, "Python", ours, "s", theirs, "MNE", TWICE)


def events(scratch):
    signals = {"ecg": 256.0, "bvp": 64.0, "respiration": 32.0, "gsr": 32.0}
    for minutes in (6, 60):
        person = simulate([], 60 * minutes, seed=78, rates_hz=signals).recording
        arrays = [
            (stream.read()[0].astype(float), int(stream.rate_hz)) for stream in person.streams
        ]
        theirs = seconds(lambda a=arrays: signal_peer.events(*a))
        ours = seconds(lambda p=person: find_events(p))
        yield Figure(
            f"Beats, breaths and responses in {minutes} min",
            "Python",
            ours,
            "s",
            theirs,
            "NeuroKit2",
            TWICE,
        )
    write_session(person, scratch / "hour.h5")
    took_s, _ = command_cost("events", scratch / "hour.h5", "--out", scratch / "events.csv")
    yield Figure("The same hour, from start to file", "command", took_s)


def commands(path, scratch):
    def features(source, *words):
        return command_cost("features", source, "--out", scratch / "f.csv", "--overwrite", *words)

    script = [sys.executable, "-m", "tests.benchmarks.signal_peer", scratch / "peer.csv", path]
    yield Figure(
        "One DEAP file", "command", features(path)[0], "s", process_cost(script)[0], PEER, TWICE
    )
    (study := scratch / "study").mkdir()
    for number in range(1, 33):
        os.link(path, study / f"s{number:02d}.dat")
    one_s, one_mb = features(study)
    forget()
    two_s, two_mb = features(study, "--jobs", 2)
    yield Figure("32 DEAP files, one job", "command", one_s)
    yield Figure(
        "32 DEAP files, two jobs", "command", two_s, "s", one_s, "one job", "1.7 times as fast"
    )
    for jobs, peak_mb in (("one job", one_mb), ("two jobs", two_mb)):
        yield Figure(
            f"32 DEAP files, peak memory, {jobs}", "command", peak_mb, "MB", target="under 1500 MB"
        )
    yield Figure("32 DEAP files again, from the cache", "command", features(study)[0])


def window(path):
    from affectscope.gui.main import create_application
    from affectscope.gui.window import MainWindow

    application, shown = create_application(), MainWindow()
    study = shown.study
    forget()
    started = time.perf_counter()
    freeze_s = longest_freeze_s(lambda: study.open_inputs([path]), lambda: not study.busy)
    yield Figure("One DEAP file opened in Study", "window", time.perf_counter() - started)
    yield Figure("Its longest freeze", "window", freeze_s, target="under 0.1 s")
    shown.close()
    application.processEvents()


def run(scratch):
    warnings.simplefilter("ignore")
    write_layout("deap", scratch / "deap", people=1, effect=1.0, seed=41)
    path = next((scratch / "deap").glob("*.dat"))
    with threadpool_limits(1):
        yield from deap_trial(path)
        yield from spans()
        yield from events(scratch)
    yield from commands(path, scratch)
    yield from window(path)
    for task, target, means in signal_accuracy.event_scores() if DATA.is_dir() else ():
        ours, theirs = 1000 * (1 - means["all"])
        yield Figure(
            f"{task}: short of 1",
            "Python",
            ours,
            "‰",
            theirs,
            "NeuroKit2",
            f"{1000 * (1 - target):.0f} ‰",
        )
