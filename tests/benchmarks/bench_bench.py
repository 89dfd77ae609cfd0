"""The Bench over real LSL: live frames, estimate latency, the demo's start, and a session's day."""

import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from affectscope.engine.acquisition.replay import Replay
from affectscope.engine.acquisition.status import Phase
from affectscope.engine.features.extract import load_features
from affectscope.engine.learning.recipes import DEFAULT, Reference
from affectscope.engine.learning.training import train
from affectscope.engine.learning.worker import run_in_worker
from affectscope.engine.protocol.study import load_study
from affectscope.engine.protocol.summary import findings, usable_shares
from affectscope.engine.protocol.withdrawal import plan_withdrawal
from affectscope.engine.recording import Channel, Recording, Stream
from affectscope.engine.sessions.hdf5 import write_session
from affectscope.engine.simulation.participant import simulate_session
from affectscope.gui.main import create_application
from tests.benchmarks.measure import Figure, command_cost, longest_freeze_s, seconds
from tests.gui.bench.hands import Hands, until

DEAP_EEG = (
    "Fp1 AF3 F3 F7 FC5 FC1 C3 T7 CP5 CP1 P3 P7 PO3 O1 Oz Pz "
    "Fp2 AF4 Fz F4 F8 FC6 FC2 Cz C4 T8 CP6 CP2 P4 P8 PO4 O2"
)
DEAP_SIGNALS = ("eeg", "eog", "emg", "gsr", "respiration", "bvp", "temperature")
DEAP = {"electrodes": DEAP_EEG.split(), "rates_hz": dict.fromkeys(DEAP_SIGNALS, 512.0)}
WINDOW_S = 10

DEMO = """
import time
began = time.perf_counter()
from affectscope.gui.main import create_application
application = create_application()
from tests.gui.bench.hands import Hands, until
hands = Hands()
application.processEvents()
opened = time.perf_counter()
hands.bench.set_up.begin_demo()
until(lambda: hands.desk.session.recording().duration_s and hands.bench.signals.traces.frame)
traced = time.perf_counter()
until(lambda: hands.bench.estimate.plane.probabilities)
print(opened - began, traced - opened, time.perf_counter() - opened)
hands.leave()
"""


def run(scratch: Path):
    yield from demo_start()
    create_application()
    yield from live_frames()
    yield from estimate_latency(scratch)
    yield from paperwork(scratch)


def demo_start():
    root = Path(__file__).parents[2]
    said = subprocess.check_output([sys.executable, "-c", DEMO], cwd=root, text=True)
    opened_s, traced_s, estimated_s = map(float, said.split())
    yield Figure("Open the window at the Bench", "window", opened_s)
    yield Figure("Demo: from the open window to moving traces", "window", traced_s)
    yield Figure("Demo: from the open window to a quadrant", "window", estimated_s, target="10 s")


def connected(replay):
    hands = Hands()
    until(lambda: set(replay.choices) <= {row.choice for row in hands.bench.streams.rows})
    hands.desk.tick(replay.choices, on=True)
    until(lambda: len(hands.desk.status.streams) == len(replay.choices))
    return hands


def live_frames():
    """A whole frame: reading the journal's new samples, and painting 10 s of every channel."""
    samples = np.random.default_rng(0).normal(0, 20, (128, 2048 * 60)).astype(np.float32)
    channels = [Channel(f"E{number}", "eeg", "µV") for number in range(128)]
    with Replay(Recording((Stream.from_array("Dense cap", 2048, channels, samples),))) as replay:
        replay.start()
        hands = connected(replay)
        page = hands.bench.signals
        until(lambda: hands.desk.session.recording().duration_s > 10)
        ours = [frame_s(hands)]
        for action in page.filters:
            action.setChecked(True)
        until(lambda: page.traces.recording.streams[0].read(0, 1).dtype == np.float64)
        ours.append(frame_s(hands))
        size = page.traces.size()
        hands.leave()
    peer_s = plain_pyqtgraph_s(samples[:, : 2048 * 12], size)
    for task, ours_s in zip(("", ", with display filters"), ours, strict=True):
        task = f"Live frame over LSL, 128 channels at 2048 Hz{task}"
        yield Figure(task, "window", 1e3 * ours_s, "ms", 1e3 * peer_s, "pyqtgraph setData", "5×")


def frame_s(hands):
    page, times_s = hands.bench.signals, []
    for _ in range(40):
        time.sleep(0.033)
        began = time.perf_counter()
        page.follow(hands.desk.session.recording(), hands.desk.shown_s())
        page.traces.viewport().repaint()
        times_s.append(time.perf_counter() - began)
    return statistics.median(times_s)


def plain_pyqtgraph_s(samples, size):
    import pyqtgraph as pg

    plot = pg.PlotWidget()
    plot.resize(size)
    plot.show()
    plot.setRange(xRange=(0, 10), yRange=(-100, 100 * len(samples)))
    curves, times_s = [plot.plot() for _ in samples], np.arange(20480) / 2048
    firsts = iter(range(0, 4096, 68))
    create_application().processEvents()

    def frame():
        first = next(firsts)
        for row, curve in enumerate(curves):
            curve.setData(times_s, samples[row, first : first + 20480] + 100 * row)
        plot.viewport().repaint()

    took_s = seconds(frame)
    plot.close()
    return took_s


def estimate_latency(scratch):
    """From the time stamp of a window's last sample until the plane is painted, while recording."""
    for seed in range(3):
        made = simulate_session(
            seed=seed, participant=f"p{seed}", trial_s=WINDOW_S, baseline_s=0, **DEAP
        )
        write_session(made.recording, scratch / "deap" / f"p{seed}.h5")
    table = load_features([scratch / "deap"], window_s=WINDOW_S)
    recipe = DEFAULT.but(max_epochs=2, reference=Reference.NONE)
    model = run_in_worker(train, table, recipe, name="deap", folds=2)
    model.save(scratch / "deap.model")
    live = simulate_session(seed=9, trials=4, **DEAP).recording
    with Replay(replace(live, annotations=())) as replay:
        replay.start()
        hands, delays_s = connected(replay), []
        bench, desk = hands.bench, hands.desk
        desk.set_model(str(scratch / "deap.model"), model.card, show_anyway=True)

        def painted(estimate):
            bench.estimate.plane.repaint()
            if estimate.probabilities:
                delays_s.append(desk.session.now_s() - estimate.time_s)

        until(desk.session.readings)
        start_s = longest_freeze_s(
            lambda: desk.record(path=scratch / "live.h5"), desk.session.now_s
        )
        desk.estimated.connect(painted)
        running_s = longest_freeze_s(bool, lambda: len(delays_s) >= 12)
        stop_s = longest_freeze_s(bench.running.stop, lambda: bench.summary.usable)
        assert desk.status.phase is Phase.SAVED
        hands.leave()
    task = f"Last sample to estimate on screen, DEAP's 40 channels at 512 Hz, {WINDOW_S} s window"
    yield Figure(
        f"{task}: median", "window", 1e3 * statistics.median(delays_s[:12]), "ms", target="100 ms"
    )
    yield Figure(f"{task}: worst of 12", "window", 1e3 * max(delays_s[:12]), "ms", target="100 ms")
    for what, frozen_s in (
        ("Record", start_s),
        ("recording", running_s),
        ("Stop and summary", stop_s),
    ):
        yield Figure(f"Longest freeze: {what}", "window", 1e3 * frozen_s, "ms", target="100 ms")


def paperwork(scratch):
    for count in (24, 240, 2400):
        path = scratch / f"study-{count}.toml"
        stimulus = '[[stimuli]]\nname = "s{}"\ntext = "Text"\nduration_s = 5\n'
        path.write_text("".join(map(stimulus.format, range(count))))
        took_s = seconds(lambda path=path: load_study(path).order_for("P001"))
        yield Figure(f"Load and order a study of {count} stimuli", "Python", 1e3 * took_s, "ms")
    for trials in (4, 40):
        session = simulate_session(seed=5, trials=trials).recording
        took_s = seconds(lambda s=session: (findings(s), usable_shares(s)), 1, warm_up=False)
        yield Figure(f"Summary of a {session.duration_s / 60:.0f} min session", "Python", took_s)
    small = simulate_session(trials=1, trial_s=5, baseline_s=0, rates_hz={"gsr": 4.0}).recording
    for number in range(100):
        write_session(replace(small, participant=f"P{number}"), scratch / "many" / f"{number}.h5")
    task = "Find a person's data among 100 sessions"
    yield Figure(task, "Python", seconds(lambda: plan_withdrawal("P7", scratch / "many"), 1))
    yield Figure(task, "command", command_cost("withdraw", "P7", scratch / "many", "--json")[0])
