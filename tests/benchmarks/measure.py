"""What every benchmark shares. A benchmark is a module `bench_*.py` whose `run` yields Figures."""

import itertools
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from affectscope.engine.parallel import own_command

DATA = Path(
    os.environ.get("AFFECTSCOPE_TEST_DATA", Path(__file__).resolve().parents[3] / "shared" / "data")
)


@dataclass(frozen=True)
class Figure:
    """One measurement. `route` is window, command or Python; `peer` is measured in the same run."""

    task: str
    route: str
    ours: float
    unit: str = "s"
    peer: float | None = None
    peer_name: str = ""
    target: str = ""


def seconds(work, repeats=5, warm_up=True):
    """The median wall time of calling `work`."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def process_cost(command):
    """Wall seconds and peak megabytes of a command line, its child processes included."""
    import psutil

    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    for poll in itertools.count():
        try:
            if poll % 25 == 0:  # Looking for children costs enough to slow them on two cores.
                family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        except psutil.Error:
            family = [process]
        try:
            status = process.wait(0.02)
            break
        except psutil.TimeoutExpired:
            continue
    if status:
        raise RuntimeError(f"{command} ended with status {status}")
    return time.perf_counter() - started, peak / 1e6


def command_cost(*words):
    return process_cost(own_command(*map(str, words)))


def script_cost(source):
    return process_cost([sys.executable, "-c", source])


def longest_freeze_s(action, finished, timeout_s=300):
    """Start `action` in a running window; how long its event loop went unserved at worst."""
    from PySide6.QtWidgets import QApplication

    started = time.perf_counter()
    action()
    longest = time.perf_counter() - started
    while True:
        before = time.perf_counter()
        QApplication.processEvents()
        time.sleep(0.001)
        longest = max(longest, time.perf_counter() - before)
        if finished():
            return longest
        if before - started > timeout_s:
            raise TimeoutError("the action did not finish")
