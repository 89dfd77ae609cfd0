import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from affectscope.engine.acquisition.loopback import confine_to_this_machine
from affectscope.engine.cli.main import main
from affectscope.engine.parallel import own_command

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

_scratch = tempfile.TemporaryDirectory(prefix="affectscope-tests-", ignore_cleanup_errors=True)
confine_to_this_machine(Path(_scratch.name), private_port=20000 + os.getpid() % 190 * 64)
os.environ["AFFECTSCOPE_HOME"] = _scratch.name
os.environ["QT_QPA_PLATFORM"] = "offscreen"

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test gets settings, caches and a model library of its own."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("AFFECTSCOPE_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    folder = Path(os.environ.get("AFFECTSCOPE_TEST_DATA", SHARED_DATA))
    if not folder.is_dir():
        pytest.skip("No real recordings: set AFFECTSCOPE_TEST_DATA to their folder")
    return folder


@dataclass
class Outcome:
    returncode: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, which saves the imports."""

    def run(*words):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(word) for word in words])
        return Outcome(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def cli_process():
    """Starts a command in a process of its own, and ends it with the test."""
    started = []

    def start(*words):
        pipe = subprocess.PIPE
        command = own_command(*map(str, words))
        started.append(subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
