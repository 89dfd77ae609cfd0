"""`reproduce` on a simulated DEAP and DREAMER of full size, with nothing cached.

Run as `python -m tests.benchmarks.reproduction [FOLDER]`. A FOLDER that holds `deap` and
`DREAMER.mat` spares simulating them, which takes 3.5 GB of disk.
"""

import os
import sys
import tempfile
from pathlib import Path

from affectscope.engine.simulation.layouts import write_layout
from tests.benchmarks.measure import command_cost

if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["AFFECTSCOPE_HOME"] = str(Path(scratch, "home"))
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not sys.argv[1:]:
            write_layout("deap", folder / "deap", people=32, effect=0.5)
            write_layout("dreamer", folder, people=23, effect=0.5)
        inputs = folder / "deap", "--dreamer", folder / "DREAMER.mat"
        wall_s, peak_mb = command_cost(
            "reproduce", *inputs, "--out", Path(scratch, "out"), "--jobs", 2
        )
        print(f"{wall_s / 60:.1f} minutes (target 30), {peak_mb / 1000:.2f} GB (target 4)")
