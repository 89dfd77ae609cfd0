import html
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal

from affectscope.engine.analysis import report
from affectscope.engine.analysis.reproduction import experiments, filters
from affectscope.engine.analysis.reproduction.run import reproduce
from affectscope.engine.errors import CancelledError
from affectscope.engine.learning.evaluation import evaluate
from affectscope.engine.learning.recipes import PAPER, Architecture
from affectscope.engine.progress import no_progress
from affectscope.engine.simulation.layouts import write_layout
from tests.engine.analysis.tables import changed, made_up_table


def test_filter_delays_equal_scipys_group_delay():
    single, both_ways = filters.responses().values()
    hertz = np.linspace(0, 12, len(single[1]))
    _, samples = signal.group_delay(signal.butter(4, 12, fs=128), hertz, fs=128)
    np.testing.assert_allclose(single[1], samples * 1000 / 128, rtol=1e-6)
    np.testing.assert_allclose(both_ways[1], 0, atol=1e-6)


def test_an_interrupted_run_resumes_and_sets_published_beside_measured(cli, tmp_path, monkeypatch):
    # One ablation and one section of views keep this short; other tests have the rest.
    plan, skipped = (
        experiments.plan,
        ("cnn-lstm", "cnn-transformer", "lstm-transformer", "wide-cnn"),
    )
    monkeypatch.setattr(
        experiments,
        "plan",
        lambda *given, **named: {
            k: v for k, v in plan(*given, **named).items() if k not in skipped
        },
    )
    monkeypatch.setattr(report, "VIEWS", {"Data": report.VIEWS["Data and quality"][:1]})
    deap, out = tmp_path / "deap", tmp_path / "out"
    write_layout("deap", deap, people=2)
    (dreamer,) = write_layout("dreamer", tmp_path / "dreamer", people=1)

    def interrupt(done, total, activity):
        if activity.startswith("Training") and done == 2:
            raise CancelledError

    with pytest.raises(CancelledError):
        reproduce(deap, out, dreamer=dreamer, quick=True, progress=interrupt)
    kept = {path: path.stat().st_mtime_ns for path in (out / "runs").iterdir()}
    assert len(kept) == 2
    assert not (out / "index.html").exists()

    words = ("reproduce", deap, "--dreamer", dreamer, "--out", out, "--quick", "--jobs", 1)
    ended = cli(*words)
    assert ended.returncode == 0, ended.stderr
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    pages = {path.name: html.unescape(path.read_text("utf-8")) for path in out.glob("*.html")}
    assert len(pages) == 3
    assert all("Simulated data" in text for text in pages.values())
    for part in ("Table 2", "Table 3", "Figure 17", "Figure 18", "Figure 19", "(invalid)"):
        assert part in pages["index.html"]
    assert "could not be run" not in pages["index.html"]
    hybrid = experiments.Finding.model_validate_json((out / "runs" / "audit.json").read_bytes())
    row = pd.read_csv(out / "index_files" / "table_4_ablation.csv", index_col=0).loc["Full hybrid"]
    assert row["Accuracy, published (%)"] == pytest.approx(91.2)
    assert row["Accuracy, measured (%)"] == pytest.approx(100 * hybrid.first.accuracy)
    assert len(pd.read_csv(out / "index_files" / "table_5_dreamer.csv")) == 3
    assert "--overwrite" in cli(*words).stderr


def test_a_stored_run_is_used_only_for_the_same_data(tmp_path):
    table = made_up_table(people=4)
    linear = PAPER.but(architecture=Architecture.LINEAR)
    first = experiments.Experiment(evaluate, (table,), linear, {"baselines": False})
    fewer = replace(first, tables=(changed(table, exclusion=["x", *[""] * 63]),))
    found = [
        experiments.run_experiments({"run": each}, tmp_path, 1, no_progress)["run"].first
        for each in (first, first, fewer)
    ]
    assert found[0] == found[1]
    assert (found[0].rows, found[2].rows) == (64, 63)


def test_other_recordings_are_not_taken_for_deap(cli, tmp_path):
    write_layout("session", tmp_path / "lab", people=1, trials=1, trial_s=5)
    ended = cli("reproduce", tmp_path / "lab", "--out", tmp_path / "out")
    assert ended.returncode == 1
    assert "is not DEAP data" in ended.stderr
    assert not (tmp_path / "out").exists()
