"""EDF export of one hour and of ten. It needs 7 GB of temporary space."""

import tempfile
from pathlib import Path

from tests.benchmarks.bench_export import our_edf_cost, session_file

if __name__ == "__main__":
    for hours in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            source = session_file(Path(scratch), 60 * hours)
            time_s, peak_mb = our_edf_cost(source, Path(scratch))
            print(f"EDF, {hours} h of 64 channels: {time_s:.1f} s, {peak_mb:.0f} MB at most")
