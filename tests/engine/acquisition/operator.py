"""Stands where the window does: a process that runs a LiveSession, for tests to kill or freeze."""

import json
import os
import subprocess
import sys
import threading
import time
from dataclasses import asdict
from pathlib import Path

import psutil

from affectscope.engine.acquisition.live import LiveSession


class Operator:
    """`shown` is what its window would show at the moment; `history` all that it has shown."""

    def __init__(self, out, streams):
        command = [sys.executable, "-m", "tests.engine.acquisition.operator", str(out), *streams]
        pipe, root = subprocess.PIPE, Path(__file__).parents[3]
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=root)
        self.history = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            if line.endswith("\n"):
                self.history.append(json.loads(line))

    @property
    def shown(self):
        return self.history[-1] if self.history else {"saved_up_to_s": 0, "phase": ""}

    def recorder(self):
        return psutil.Process(self.shown["recorder"])

    def stop(self):
        self.process.stdin.write("stop\n")
        self.process.stdin.flush()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        self.process.stdin.close()
        self.process.stdout.close()


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def main(out, *streams):
    session = LiveSession(analyse=False)
    session.start(Path(out), "p01", metadata={"order": [3, 1, 2]})
    session.choose(streams)

    def obey():
        for _ in sys.stdin:
            session.stop()
        os._exit(1)

    threading.Thread(target=obey, daemon=True).start()
    while True:
        shown = asdict(session.status()) | session.process_ids()
        shown |= {"now_s": session.now_s(), "drawn_s": session.recording().duration_s}
        print(json.dumps(shown, default=str), flush=True)
        time.sleep(0.03)


if __name__ == "__main__":
    main(*sys.argv[1:])
