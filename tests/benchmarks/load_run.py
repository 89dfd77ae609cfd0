"""A dense cap and eight other streams, recorded in the Bench with its traces and model running.

python -m tests.benchmarks.load_run [--seconds 600] [--channels 256] [--rate 2048]

The signals are simulated, and each stream's last channel counts its samples. Ten minutes of the
default size need 3 GB of disk.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import psutil

from affectscope.engine.acquisition.loopback import confine_to_this_machine

_LOOP_S = 20
_STREAMS = 9


@dataclass(eq=False)
class Looped:
    """Repeats a short signal for ever, over as many channels as asked, with a counter below."""

    samples: np.ndarray
    width: int

    def read(self, first, stop, rows=None):
        numbers = np.arange(first, stop)
        block = np.empty((len(numbers), self.width + 1), np.float32)
        turn = self.samples[numbers % len(self.samples)]
        for begin in range(0, self.width, turn.shape[1]):
            end = min(begin + turn.shape[1], self.width)
            block[:, begin:end] = turn[:, : end - begin]
        block[:, -1] = numbers % 2**24
        return block.T if rows is None else block.T[list(rows)]


def send(channels, rate_hz, peripheral_hz, stop):
    from affectscope.engine.acquisition.replay import Replay
    from affectscope.engine.readers.deap import GENEVA_ORDER
    from affectscope.engine.recording import Channel, Segment, Stream
    from affectscope.engine.simulation.participant import RATES_HZ, State, simulate

    rates_hz = {signal: peripheral_hz or own for signal, own in RATES_HZ.items()} | {"eeg": rate_hz}
    person = simulate(
        [State(0, 7, 7)], _LOOP_S, electrodes=GENEVA_ORDER, rates_hz=rates_hz
    ).recording
    still = np.random.default_rng(0).normal(0.5, 0.002, (3, 32 * _LOOP_S))
    motion = Stream.from_array(
        "Motion", 32, [Channel(axis, "motion", "g") for axis in "XYZ"], still
    )
    streams = []
    for stream in (*person.streams, motion):
        own = list(stream.channels)
        if own[0].signal == "eeg":
            own += [replace(own[0], label=f"E{n + 1}") for n in range(len(own), channels)]
            del own[channels:]
        source = Looped(np.ascontiguousarray(stream.read().T), len(own))
        day = (Segment(0, int(86_400 * stream.rate_hz), 0.0, stream.rate_hz),)
        streams.append(
            replace(stream, channels=(*own, Channel("Counter")), segments=day, source=source)
        )
    with Replay(replace(person, streams=tuple(streams), annotations=())) as replay:
        replay.start()
        while not stop.wait(0.5) and multiprocessing.parent_process().is_alive():
            continue


@dataclass
class Measured:
    """`megabytes` has a row a second: the window, the recorder and the analysis."""

    latencies_s: list = field(default_factory=list)
    megabytes: list = field(default_factory=list)
    cpu_shares: list = field(default_factory=list)
    behind_s: float = 0.0
    save_s: float = 0.0
    alarms: set = field(default_factory=set)


def run_bench(out, seconds, channels, rate_hz, peripheral_hz=None):
    from PySide6.QtCore import QEventLoop, QTimer

    from affectscope.engine.acquisition.status import Flow, Phase
    from affectscope.gui.main import create_application
    from affectscope.gui.window import MainWindow

    def run_until(condition, timeout_s, every_ms=100):
        loop, timer, give_up = QEventLoop(), QTimer(interval=every_ms), time.monotonic() + timeout_s
        timer.timeout.connect(lambda: (condition() or time.monotonic() > give_up) and loop.quit())
        timer.start()
        loop.exec()
        timer.stop()
        assert time.monotonic() <= give_up, f"Waited in vain: {desk.status}"

    def on_screen(estimate):
        if estimate.probabilities and desk.is_recording:
            window.bench.estimate.repaint()
            measured.latencies_s.append(desk.session.now_s() - estimate.time_s + 1 / rate_hz)

    def watch():
        status = desk.session.status()
        if status.phase is Phase.RECORDING:
            measured.megabytes.append([process.memory_info().rss / 1e6 for process in processes])
            measured.behind_s = max(measured.behind_s, desk.session.now_s() - status.saved_up_to_s)
            measured.alarms |= set(status.alarms)
        return status.phase is not Phase.RECORDING

    spawn, measured = multiprocessing.get_context("spawn"), Measured()
    stop = spawn.Event()
    sender = spawn.Process(target=send, args=(channels, rate_hz, peripheral_hz, stop))
    sender.start()
    create_application()
    window = MainWindow()
    window.resize(1366, 768)
    window.show()
    desk = window.bench.desk
    try:
        window.bench.use_model("demo")
        run_until(lambda: len(desk.session.available()) == _STREAMS, 120)
        desk.tick([header.choice for header in desk.session.available()], on=True)
        run_until(lambda: [s.flow for s in desk.status.streams] == [Flow.FLOWING] * _STREAMS, 60)
        run_until(lambda: desk.estimates, 120)
        desk.estimated.connect(on_screen)
        processes = [psutil.Process(pid) for pid in (None, *desk.session.process_ids().values())]
        for process in processes:
            process.cpu_percent()
        desk.record(path=out, seconds=seconds)
        run_until(watch, seconds + 60, every_ms=1000)
        measured.cpu_shares = [process.cpu_percent() for process in processes]
        stopped = time.perf_counter()
        run_until(lambda: desk.status.phase is Phase.SAVED, 600)
        measured.save_s = time.perf_counter() - stopped
    finally:
        desk.session.abandon()
        window.bench.shut_down()
        window.hide()
        stop.set()
        sender.join()
    return measured


def faults_in(session):
    """How many samples were lost or repeated, and how many there are."""
    faults = 0
    for stream in session.streams:
        steps = np.diff(stream.read(rows=[len(stream.channels) - 1])[0].astype(np.int64)) % 2**24
        faults += int(np.abs(steps - 1).sum())
        faults += max(0, int((session.duration_s - 0.5) * stream.rate_hz) - stream.sample_count)
    return faults, sum(stream.sample_count for stream in session.streams)


def report(out, measured):
    from affectscope.engine.sessions.hdf5 import read_session

    session = read_session(out)
    faults, count = faults_in(session)
    answered = sum(bool(estimate.probabilities) for estimate in session.estimates)
    print(f"{session.duration_s:.1f} s, {len(session.streams)} streams, {count} samples")
    print(f"Lost or repeated samples: {faults}. Gaps: {sum(len(s.gaps) for s in session.streams)}")
    print(f"Estimates: {len(session.estimates)}, of which {answered} name a quadrant")
    low, middle, high = 1000 * np.percentile(measured.latencies_s or [np.nan], [0, 50, 100])
    print(f"From last sample to screen: {middle:.0f} ms ({low:.0f} to {high:.0f})")
    print(f"'Saved up to' at most {measured.behind_s:.2f} s behind; alarms: {measured.alarms or 0}")
    print(f"Saving {out.stat().st_size / 1e6:.0f} MB took {measured.save_s:.1f} s\n")
    print("| Process | CPU | MB in each fifth of the run |\n|---|---|---|")
    fifths = [np.median(part, axis=0) for part in np.array_split(np.array(measured.megabytes), 5)]
    for name, cpu, sizes in zip(
        ("Window", "Recorder", "Analysis"), measured.cpu_shares, np.transpose(fifths), strict=True
    ):
        print(f"| {name} | {cpu:.0f}% | {', '.join(f'{size:.0f}' for size in sizes)} |")
    return faults == 0 and answered > 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--channels", type=int, default=256)
    parser.add_argument("--rate", type=float, default=2048)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        confine_to_this_machine(Path(folder), private_port=20000 + os.getpid() % 190 * 64)
        os.environ["AFFECTSCOPE_HOME"] = str(Path(folder, "home"))
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        path = Path(folder, "load.h5")
        passed = report(path, run_bench(path, options.seconds, options.channels, options.rate))
    sys.exit(not passed)
