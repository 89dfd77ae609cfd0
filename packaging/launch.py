"""Sets Affectscope up beside its source, then runs it. Needs only Python 3.11 or 3.12.

python3 packaging/launch.py demo        any words go to the `affectscope` command
python3 packaging/launch.py test        the tests; further words go to pytest
python3 packaging/launch.py check       Ruff, mypy and import-linter
python3 packaging/launch.py benchmark   all benchmarks, or those named
python3 packaging/launch.py bundle      the desktop bundle
python3 packaging/launch.py libraries   only Qt's system libraries on Linux, for use with sudo
"""

import ctypes
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"
ENVIRONMENT = Path(os.environ.get("AFFECTSCOPE_VENV", ROOT / ".venv"))
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(PROGRAMS / "python")
SOURCE_FOLDERS = ("engine", "gui", "plugins", "resources")
EXTRAS = {"test": "test", "check": "test", "benchmark": "test", "bundle": "bundle"}

# What Qt loads on Linux, and the Debian or Ubuntu package that has it.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
    "libpulse.so.0": "libpulse0",
    "libva-drm.so.2": "libva-drm2",
    "libXrandr.so.2": "libxrandr2",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_system_libraries() -> None:
    missing = {name: package for name, package in QT_LIBRARIES.items() if not loads(name)}
    if not missing:
        return
    if not shutil.which("apt-get"):
        say(f"The window needs these libraries from your system's packages: {' '.join(missing)}")
        return
    install = ["apt-get", "install", "-y", *missing.values()]
    if os.geteuid() == 0:
        say("Installing the system libraries that Qt needs.")
        quiet = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        subprocess.call(["apt-get", "update", "-qq"], stdout=sys.stderr)
        if subprocess.call([*install, "-qq"], stdout=sys.stderr, env=quiet) == 0:
            return
    say(f"The window needs system libraries. Install them with:\n  sudo {' '.join(install)}")


def install(extra: str) -> None:
    """Install unless this very pyproject.toml and these constraints are installed already."""
    recipe = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(recipe).hexdigest()[:16]
    if any(ENVIRONMENT.glob(f"installed-{digest}-{extra or '*'}")):
        return
    say(f"Installing into {ENVIRONMENT}. This takes a few minutes, once.")
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    target = f".[{extra}]" if extra else "."
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "-c", str(CONSTRAINTS), "-e", target], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's messages above say why.")
    for outdated in ENVIRONMENT.glob("installed-*"):
        if digest not in outdated.name:
            outdated.unlink()
    (ENVIRONMENT / f"installed-{digest}-{extra or 'base'}").touch()


def check() -> int:
    # mypy cannot follow setuptools' package-dir, so it gets the installed layout as a copy.
    with tempfile.TemporaryDirectory() as layout:
        for folder in SOURCE_FOLDERS:
            shutil.copytree(ROOT / folder, Path(layout, "affectscope", folder))
        commands = (
            [PYTHON, "-m", "ruff", "check", "."],
            [PYTHON, "-m", "ruff", "format", "--check", "."],
            [PYTHON, "-m", "mypy", "-p", "affectscope"],
            [str(PROGRAMS / "lint-imports")],
        )
        variables = {**os.environ, "MYPYPATH": layout}
        failures = [subprocess.call(command, cwd=ROOT, env=variables) for command in commands]
    return int(any(failures))


def main(words: list[str]) -> int:
    if sys.version_info[:2] not in ((3, 11), (3, 12)):
        sys.exit(f"Affectscope needs Python 3.11 or 3.12, and this is {sys.version.split()[0]}.")
    task, rest = (words[0], words[1:]) if words else ("", [])
    if sys.platform == "linux":
        install_system_libraries()
    if task == "libraries":
        return 0
    install(EXTRAS.get(task, ""))
    if task == "check":
        return check()
    modules = {
        "test": ["pytest", "--numprocesses=2", "--dist=loadfile"],
        "benchmark": ["tests.benchmarks"],
        "bundle": ["PyInstaller", "--noconfirm", "packaging/affectscope.spec"],
    }
    if task in modules:
        return subprocess.call([PYTHON, "-m", *modules[task], *rest], cwd=ROOT)
    command = [str(PROGRAMS / "affectscope"), *words]
    if os.name != "nt":
        os.execv(command[0], command)
    # Ctrl-C reaches the command as well, which needs time to save.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
