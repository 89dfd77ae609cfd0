import shutil
from dataclasses import replace

import pytest

from affectscope.engine.readers import find_sources
from affectscope.engine.sessions.hdf5 import write_session
from affectscope.engine.simulation.participant import simulate_session


def session(seed):
    return simulate_session(seed=seed, trials=2, trial_s=5, baseline_s=5).recording


@pytest.mark.parametrize("kind", ["edf", "bdf", "fif", "csv", "h5", "bids"])
def test_a_session_beside_its_export_and_its_copy_counts_once(tmp_path, cli, kind):
    original, export = (
        tmp_path / "visit.h5",
        tmp_path / ("x" if kind == "bids" else f"export.{kind}"),
    )
    write_session(session(1), original)
    shutil.copy(original, tmp_path / "visit - Copy.h5")
    cli("export", original, "--format", kind, "--out", export)
    found = find_sources([tmp_path])
    assert [source.path for source in found.sources] == [original]
    assert sum(f"repeats {original}" in problem for problem in found.problems) == 2
    assert len(find_sources([original, export]).sources) == 2


def test_two_visits_on_one_schedule_are_both_kept(tmp_path):
    write_session(first := session(1), tmp_path / "a.h5")
    write_session(replace(session(2), trials=first.trials), tmp_path / "b.h5")
    assert len(find_sources([tmp_path]).sources) == 2
