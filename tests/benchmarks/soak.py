"""Kills the recorder, its window or both at random moments, and checks every recovered session.

python -m tests.benchmarks.soak [--kills 200] [--seed 0]
"""

import argparse
import os
import random
import sys
import tempfile
import traceback
from collections import Counter as Tally
from pathlib import Path

from affectscope.engine.acquisition.loopback import confine_to_this_machine


def soak(scratch, kills, seed):
    from affectscope.engine.acquisition.description import read_header
    from tests.engine.acquisition.kills import MOMENTS, VICTIMS, kill_and_recover
    from tests.engine.acquisition.sources import Counter

    sources = [
        Counter("eeg", rate_hz=2048, width=64),
        Counter("pulse", rate_hz=64, sample_type="int32"),
        Counter("skin", rate_hz=4, sample_type="double64"),
    ]
    choices = [read_header(source.outlet.get_info().as_xml()).choice for source in sources]
    chance, done, in_time, failures, behind_s = random.Random(seed), Tally(), Tally(), 0, 0.0
    for number in range(kills):
        case = VICTIMS[number % 3], MOMENTS[number // 3 % 3]
        os.environ["AFFECTSCOPE_HOME"] = str(scratch / f"home-{number}")
        out = scratch / str(number) / "s.h5"
        try:
            lag_s, was_unfinished = kill_and_recover(out, choices, *case, chance)
        except Exception:
            failures += 1
            print(f"Kill {number} of the {' while '.join(case)} FAILED", file=sys.stderr)
            traceback.print_exc()
            continue
        out.unlink()
        done[case] += 1
        in_time[case] += was_unfinished
        behind_s = max(behind_s, lag_s)
        print(f"{number + 1} of {kills}: {lag_s:.2f} s behind", file=sys.stderr)
    for source in sources:
        source.close()
    print("| Killed | While | Recovered | Killed before the save ended |\n|---|---|---|---|")
    for case, count in done.items():
        print(f"| {' | '.join(case)} | {count} | {in_time[case]} |")
    print(f"\n{kills - failures} of {kills} sessions held every sample up to 'saved up to'.")
    print(f"That was at most {behind_s:.2f} s behind what was received (target: 1 s).")
    return not failures and behind_s <= 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        confine_to_this_machine(Path(folder), private_port=20000 + os.getpid() % 190 * 64)
        os.environ["TMPDIR"] = folder  # Killed recorders leave their sockets there.
        passed = soak(Path(folder), options.kills, options.seed)
    sys.exit(not passed)
