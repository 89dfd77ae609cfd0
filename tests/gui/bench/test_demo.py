import os
import re
import subprocess
import sys

from PySide6.QtGui import QImage

from affectscope.engine.parallel import own_command
from affectscope.engine.readers import read
from affectscope.engine.recording import Purpose

SIX_SIGNALS = {"eeg", "gsr", "bvp", "respiration", "temperature", "emg"}


def test_without_a_display_the_demo_says_so_and_leaves_a_session_and_a_picture(tmp_path):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM") if sys.platform == "linux" else ()
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    command = own_command("demo", "--seconds", "6", "--out", "s.h5", "--screenshot", "s.png")
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "no display" in ran.stderr and "Traceback" not in ran.stderr
    assert "s.h5" in ran.stdout and "s.png" in ran.stdout
    assert re.search(r"estimate (\w{4}) .* simulated \1", ran.stdout), "it follows the state"
    session = read(tmp_path / "s.h5")
    assert set(session.signals) >= SIX_SIGNALS
    assert (session.simulated, session.purpose) == (True, Purpose.REHEARSAL)
    assert abs(session.duration_s - 6) < 0.5
    assert sum(bool(estimate.probabilities) for estimate in session.estimates) >= 2
    assert QImage(str(tmp_path / "s.png")).size().toTuple() == (1366, 768)


def test_the_demo_refuses_an_existing_file_before_it_starts(cli, tmp_path):
    (tmp_path / "s.h5").write_text("precious")
    assert "already exists" in cli("demo", "--seconds", 5, "--out", tmp_path / "s.h5").stderr
    assert (tmp_path / "s.h5").read_text() == "precious"


def test_the_bench_opens_without_the_heavy_libraries():
    script = """
import sys
from affectscope.gui.main import create_application
application = create_application()
from tests.gui.bench.hands import Hands, until
hands = Hands()
until(lambda: hands.bench.estimate.models.findData("demo") > 0)
hands.leave()
print(*{"scipy", "pandas", "mne", "sklearn", "matplotlib", "tensorflow"} & set(sys.modules))
"""
    root = __file__.rpartition("tests")[0]
    ran = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout.strip()) == (0, ""), ran.stderr
