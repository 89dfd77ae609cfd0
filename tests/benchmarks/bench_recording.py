"""Clocks, the journal, the session file and the live path. The signals are simulated."""

import copy
import logging
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import psutil

from affectscope.engine.acquisition.clocks import correct_timestamps, find_segments
from affectscope.engine.acquisition.live import LiveSession
from affectscope.engine.recording import Channel, Estimate, Recording, Segment, Stream
from affectscope.engine.sessions.hdf5 import read_session, write_session
from affectscope.engine.sessions.recovery import recover
from tests.benchmarks.load_run import Looped, run_bench
from tests.benchmarks.measure import DATA, Figure, command_cost, seconds
from tests.engine.acquisition.operator import Operator
from tests.engine.acquisition.sources import (
    Counter,
    is_whole,
    saved,
    until,
    wait_for_samples,
    wait_for_stall,
)
from tests.engine.sessions.journals import Journal

# The recorder that labs write for themselves.
USUAL_SCRIPT = """
import sys, time, h5py, pylsl
inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "cap")[0])
with h5py.File(sys.argv[1], "w") as file:
    data = file.create_dataset("x", (0, 256), "f4", maxshape=(None, 256))
    times = file.create_dataset("t", (0,), "f8", maxshape=(None,))
    while True:
        samples, stamps = inlet.pull_chunk()
        if stamps:
            for dataset, values in ((data, samples), (times, stamps)):
                dataset.resize(len(dataset) + len(stamps), axis=0)
                dataset[-len(stamps):] = values
            file.flush()
            print(flush=True)
        time.sleep(0.02)
"""


def run(scratch):
    yield from clocks()
    yield from files(scratch)
    yield from recorder(scratch)
    yield freeze(scratch)
    latencies_s = run_bench(scratch / "deap.h5", 20, 32, 512, peripheral_hz=512).latencies_s
    task = "From a window's last sample to its estimate on screen, DEAP's montage"
    yield Figure(f"{task}, median", "window", float(np.median(latencies_s)), target="100 ms")
    yield Figure(f"{task}, worst of {len(latencies_s)}", "window", max(latencies_s))


def clocks():
    from pyxdf import load_xdf, pyxdf

    logging.getLogger("pyxdf").setLevel(logging.ERROR)
    if (path := DATA / "formats" / "xdf" / "clock_resets.xdf").exists():
        raw, _ = load_xdf(path, synchronize_clocks=False, dejitter_timestamps=False)
        theirs, _ = load_xdf(path, dejitter_timestamps=False)
        ours = [
            correct_timestamps(s["time_stamps"], s["clock_times"], s["clock_values"]) for s in raw
        ]
        apart_s = max(np.abs(a - b["time_stamps"]).max() for a, b in zip(ours, theirs, strict=True))
        yield Figure(
            "Corrected stamps of clock_resets.xdf, furthest from pyxdf's",
            "Python",
            apart_s,
            target="1 ms",
        )
    for minutes in (1, 60, 600):
        random, count = np.random.default_rng(minutes), minutes * 60 * 500
        stamps = np.arange(count) / 499.83 + np.repeat(random.exponential(0.003, count // 20), 20)
        times = np.arange(0, minutes * 60, 5.0)
        offsets = 3 + 1e-5 * times + random.normal(0, 1e-4, len(times))
        stream = SimpleNamespace(
            time_stamps=stamps,
            clock_times=list(times),
            clock_values=list(offsets),
            srate=500,
            tdiff=1 / 500,
            segments=[],
            clock_segments=[],
        )

        def by_pyxdf(stream=stream):
            pyxdf._jitter_removal(pyxdf._clock_sync({1: copy.deepcopy(stream)}))

        def by_us(stamps=stamps, times=times, offsets=offsets):
            find_segments(correct_timestamps(stamps, times, offsets), 500)

        ours, peer = (
            seconds(work, 1 if minutes > 60 else 3, minutes == 1) for work in (by_us, by_pyxdf)
        )
        yield Figure(
            f"Correct and dejitter {minutes} min at 500 Hz",
            "Python",
            ours,
            peer=peer,
            peer_name="pyxdf",
        )


def files(scratch):
    cap = tuple(Channel(f"E{number}", "eeg", "µV") for number in range(32))
    for minutes in (1, 10):
        journal = Journal(out := scratch / f"{minutes}.h5")
        count = minutes * 60 * 512
        samples = np.zeros((count, 32), np.float32)
        journal.send(
            journal.stream("cap", 512, *cap), np.arange(count) / 512, samples, size=12, known=False
        )
        journal.writer.close()
        task = f"Recover {minutes} min of 32 channels at 512 Hz"
        if minutes == 1:
            yield Figure(task, "command", command_cost("recover", out)[0])
        else:
            yield Figure(task, "Python", seconds(lambda out=out: recover(out), 1, warm_up=False))
    for hours in (1, 10):
        source = Looped(np.zeros((10, 1), np.float32), 1)
        stream = Stream("cap", 256, cap[:2], (Segment(0, hours * 3600 * 256, 0.0, 256),), source)
        answer = dict.fromkeys(("HVHA", "HVLA", "LVHA", "LVLA"), 0.25)
        state, shares = {"context": "x" * 2000}, {"eeg": 0.6, "gsr": 0.4}
        estimates = (
            Estimate(t, "demo", answer, "", shares, {}, state) for t in range(hours * 3600)
        )
        write_session(
            Recording((stream,), estimates=tuple(estimates)), out := scratch / f"{hours}h.h5"
        )
        task = f"Open a session of {hours} h with {hours * 3600:,} estimates"
        yield Figure(task, "Python", seconds(lambda out=out: read_session(out), 3))
        out.unlink()


def cpu_share(pid):
    return psutil.Process(pid).cpu_percent(4.0)


def recorder(scratch):
    source = Counter("cap", rate_hz=2048, width=256)
    script = subprocess.Popen(
        [sys.executable, "-c", USUAL_SCRIPT, scratch / "usual.h5"], stdout=subprocess.PIPE
    )
    script.stdout.readline()
    peer = cpu_share(script.pid)
    script.kill()
    script.communicate()
    began = time.perf_counter()
    with LiveSession(analyse=False) as session:
        session.start(scratch / "ours.h5")
        session.choose(None)
        wait_for_samples(session, "cap", 1)
        yield Figure(
            "From nothing to the first stored sample", "Python", time.perf_counter() - began
        )
        time.sleep(1)
        ours = cpu_share(session.process_ids()["recorder"])
        yield Figure(
            "CPU to record 256 channels at 2048 Hz",
            "Python",
            ours,
            "%",
            peer,
            "pylsl and h5py script",
        )
        yield from alarms(session, source)
        saved(session)
    source.close()


def freeze(scratch):
    source = Counter("frozen", rate_hz=512, width=40)
    operator = Operator(scratch / "frozen.h5", ["frozen"])
    until(lambda: operator.shown["saved_up_to_s"] > 0.3)
    window, before_s = psutil.Process(operator.process.pid), operator.shown["drawn_s"]
    window.suspend()
    time.sleep(10)
    window.resume()
    thawed = time.perf_counter()
    until(lambda: operator.shown["drawn_s"] > before_s + 10)
    caught_up_s = time.perf_counter() - thawed
    operator.stop()
    until(lambda: operator.shown["phase"] == "saved")
    operator.kill()
    source.close()
    assert is_whole(read_session(scratch / "frozen.h5").stream("frozen"))
    task = "Catching up after a freeze of 10 s, with no sample lost"
    return Figure(task, "Python", caught_up_s, target="1 s")


def alarms(session, source):
    if hasattr(psutil, "RLIMIT_FSIZE"):
        process = psutil.Process(session.process_ids()["recorder"])
        free, began = process.rlimit(psutil.RLIMIT_FSIZE), time.perf_counter()
        process.rlimit(psutil.RLIMIT_FSIZE, (1000, free[1]))
        until(lambda: session.status().alarms)
        yield Figure(
            "From a failing write to the alarm", "Python", time.perf_counter() - began, target="2 s"
        )
        process.rlimit(psutil.RLIMIT_FSIZE, free)
    source.muted, began = True, time.perf_counter()
    wait_for_stall(session, "cap")
    yield Figure(
        "From a source's silence to 'stalled'", "Python", time.perf_counter() - began, target="3 s"
    )
