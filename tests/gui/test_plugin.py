"""The documented pupil plugin, in a window that knows nothing of pupils."""

import threading
import tomllib
from pathlib import Path

import numpy as np
import pylsl
import pytest

from affectscope.engine.features.catalogue import catalogue
from affectscope.engine.features.registry import installed
from tests.gui.bench.conftest import hands, sit_down  # noqa: F401
from tests.gui.bench.hands import until
from tests.gui.review.driver import Driver

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "pupil_plugin"
RATE_HZ = 60


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """What pip leaves of the example, for this process and those that it starts."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    ((group, points),) = project["entry-points"].items()
    (record := tmp_path / "site" / "affectscope_pupil-1.0.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    (record / "entry_points.txt").write_text(f"[{group}]\npupil = {points['pupil']}\n")
    (record.parent / "affectscope_pupil.py").write_bytes(
        (EXAMPLE / "affectscope_pupil.py").read_bytes()
    )
    monkeypatch.syspath_prepend(record.parent)
    monkeypatch.setenv("PYTHONPATH", str(record.parent))
    for remembered in (installed, catalogue):
        remembered.cache_clear()
    yield
    for remembered in (installed, catalogue):
        remembered.cache_clear()


@pytest.fixture
def eye_tracker():
    """A pupil of about 4 mm, which a blink hides every three seconds."""
    info = pylsl.StreamInfo("Eye tracker", "Gaze", 1, RATE_HZ, "float32", "eye")
    info.set_channel_labels(["Pupil"])
    info.set_channel_units(["mm"])
    outlet, closing = pylsl.StreamOutlet(info), threading.Event()

    def send():
        began, sent = pylsl.local_clock(), 0
        while not closing.wait(0.05):
            times_s = np.arange(sent, int((pylsl.local_clock() - began) * RATE_HZ)) / RATE_HZ
            sizes = (4 + 0.1 * np.sin(2 * np.pi * times_s)) * (times_s % 3 < 2.9)
            if len(sizes):
                outlet.push_chunk(sizes[:, None], (began + times_s).tolist())
            sent += len(sizes)

    (sender := threading.Thread(target=send)).start()
    yield
    closing.set()
    sender.join()


def test_a_labs_signal_shows_in_bench_and_then_in_review(plugin, eye_tracker, hands, qtbot):  # noqa: F811
    hands.tick("Eye tracker")
    (reading,) = until(lambda: [one for one in hands.bench.readouts.readings if one.value > 0])
    assert (reading.title, reading.unit) == ("Pupil", "mm")
    assert reading.value == pytest.approx(4, abs=0.05)
    hands.record()
    until(lambda: hands.desk.session.now_s() > 4.5)
    driver = Driver(qtbot).open(hands.stop())
    driver.drag(0.7, 3.7, "pupil")
    assert driver.features() == pytest.approx(
        {"pupil.diameter": 4, "pupil.dilation": 0.1}, abs=0.03
    )
