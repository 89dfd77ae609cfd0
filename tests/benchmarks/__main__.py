"""Runs the benchmarks, all or those named, each in a process of its own, and prints a table."""

import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from affectscope.engine.acquisition.loopback import confine_to_this_machine


def amount(value, unit):
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    digits = f"{value:.0f}" if value >= 100 else f"{value:.3g}"
    return f"{digits} {unit}".strip()


def row(figure):
    peer = ratio = ""
    if figure.peer is not None:
        peer = f"{amount(figure.peer, figure.unit)} ({figure.peer_name})"
        ratio = f"{figure.peer / figure.ours:.2f}" if figure.unit and figure.ours else ""
    cells = figure.task, figure.route, amount(figure.ours, figure.unit), peer, ratio, figure.target
    return "| " + " | ".join(cells) + " |"


def run_one(name):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        confine_to_this_machine(Path(scratch), private_port=20000 + os.getpid() % 190 * 64)
        os.environ["AFFECTSCOPE_HOME"] = str(Path(scratch, "home"))
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        print(f"\n## {name.replace('_', ' ').capitalize()}\n")
        print("| Task | Through | Ours | Peer | Peer ÷ ours | Target |\n|---|---|---|---|---|---|")
        for figure in import_module(f"tests.benchmarks.bench_{name}").run(Path(scratch)):
            print(row(figure), flush=True)


if __name__ == "__main__":
    every = [path.stem[6:] for path in sorted(Path(__file__).parent.glob("bench_*.py"))]
    names = sys.argv[1:] or every
    if unknown := set(names) - set(every):
        sys.exit(f"No benchmark is called {', '.join(unknown)}. There are: {', '.join(every)}.")
    if len(names) == 1:
        run_one(names[0])
    else:
        runs = [subprocess.call([sys.executable, "-m", "tests.benchmarks", name]) for name in names]
        sys.exit(any(runs))
