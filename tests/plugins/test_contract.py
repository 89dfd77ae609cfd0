import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectscope.engine.features.registry import processors
from affectscope.engine.features.testing import ProcessorContract
from affectscope.engine.parallel import own_command
from affectscope.engine.simulation.participant import State, simulate
from tests.plugins.scoring import analyse, one_channel

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BUILT_IN = ("eeg", "gsr", "bvp", "respiration", "temperature", "emg", "ecg", "eog")


@cache
def aroused_person():
    return simulate([State(0, 8, 8)], 60, seed=3).recording


class TestBuiltIn(ProcessorContract):
    @pytest.fixture(autouse=True, params=BUILT_IN)
    def each_processor(self, request):
        self.name = request.param

    def example(self):
        return next(stream for stream in aroused_person().streams if stream.rows_of(self.name))


@pytest.mark.parametrize("signal", BUILT_IN)
@given(
    seed=st.integers(0, 2**16),
    rate_hz=st.sampled_from([0.5, 2, 7.5, 25, 51.2, 100, 130, 499.83]),
    duration_s=st.floats(0.1, 15),
    scale=st.sampled_from([1e-9, 1, 30, 1e9]),
    shape=st.sampled_from(["noise", "drift", "spike", "ramp", "square", "holes", "infinite"]),
    with_unit=st.booleans(),
)
def test_no_signal_makes_a_processor_raise(
    signal, seed, rate_hz, duration_s, scale, shape, with_unit
):
    rng, places = np.random.default_rng(seed), np.arange(int(rate_hz * duration_s) + 1)
    noise = rng.normal(size=len(places))
    samples = {
        "noise": noise,
        "drift": noise.cumsum(),
        "spike": 1.0 * (places == rng.choice(places)),
        "ramp": 1.0 * places,
        "square": np.sign(np.sin(places / 9)),
        "holes": np.where(rng.random(len(places)) < rng.random(), np.nan, noise),
        "infinite": np.where(noise > 2, np.inf, noise),
    }[shape]
    unit = processors()[signal].unit if with_unit else ""
    result = analyse(one_channel(signal, scale * samples, rate_hz, unit or "unknown"))
    assert all(np.isfinite(v) != (name in result.reasons) for name, v in result.features.items())


def test_the_documented_plugin_installs_passes_the_kit_and_reaches_the_table(tmp_path):
    source = shutil.copytree(
        Path(__file__).parents[2] / "docs/examples/pupil_plugin", tmp_path / "lab"
    )
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check")
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path / "site"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    times_s = np.arange(20 * 60) / 60
    diameter = np.where(times_s % 5 < 4.8, 4 + 0.2 * np.sin(2 * np.pi * times_s / 10), 0)
    pd.DataFrame({"time": times_s, "Pupil": diameter}).to_csv(tmp_path / "eye.csv", index=False)
    for command in (
        [sys.executable, "-m", "pip", "install", *offline, "--target", "site", source],
        [sys.executable, "-m", "pytest", "--import-mode=importlib", source / "test_pupil.py"],
        own_command("features", "eye.csv", "--channel", "Pupil=pupil:mm", "--out", "table.csv"),
    ):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
    row = pd.read_csv(tmp_path / "table.csv").iloc[0]
    assert row["pupil.diameter"] == pytest.approx(4, abs=0.01)
    assert row["pupil.dilation"] == pytest.approx(0.2, abs=0.02)
    assert 0.85 < row["usable_pupil"] < 0.96
