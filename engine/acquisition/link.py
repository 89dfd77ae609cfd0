"""Starting the recorder and analysis processes, and talking to them on this machine only."""

import os
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import NoReturn

from affectscope.engine.errors import InputError
from affectscope.engine.home import log_path
from affectscope.engine.parallel import own_command

LINK_ERRORS = (OSError, EOFError, AuthenticationError)
_LONGEST_SOCKET_PATH = 100
_VARIABLE = "AFFECTSCOPE_LINK"
_LONGEST_LOG_BYTES = 2**20


@dataclass(frozen=True)
class Address:
    """A named pipe or local socket, and the key without which it accepts nothing."""

    name: str
    key: str

    @classmethod
    def new(cls) -> "Address":
        name = f"affectscope-{secrets.token_hex(6)}"
        place = str(Path(tempfile.gettempdir(), name))
        if os.name == "nt":
            place = rf"\\.\pipe\{name}"
        elif len(os.fsencode(place)) > _LONGEST_SOCKET_PATH:
            place = f"/tmp/{name}"
        return cls(place, secrets.token_hex(16))

    def connect(self) -> Connection:
        return Client(self.name, authkey=self.key.encode())

    def remove(self) -> None:
        if os.name != "nt":
            Path(self.name).unlink(missing_ok=True)


class Child:
    """A hidden command in a process group of its own, so that Ctrl-C reaches only its parent."""

    def __init__(self, command: str) -> None:
        self.address = Address.new()
        link = f"{os.getpid()} {self.address.key} {self.address.name}"
        log = log_path(command)
        is_long = log.exists() and log.stat().st_size > _LONGEST_LOG_BYTES
        flags = ("CREATE_NEW_PROCESS_GROUP", "CREATE_NO_WINDOW")
        with log.open("wb" if is_long else "ab") as output:
            self.process = subprocess.Popen(
                own_command(command),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | {_VARIABLE: link},
                start_new_session=True,
                creationflags=sum(getattr(subprocess, flag, 0) for flag in flags),
            )

    def connect(self, wanted: Callable[[], bool]) -> Connection:
        """Wait for it to listen, for as long as it runs and is wanted."""
        while self.process.poll() is None and wanted():
            try:
                return self.address.connect()
            except LINK_ERRORS:
                time.sleep(0.01)
        raise ConnectionError("the process ended before it listened")

    def end(self, patience_s: float = 0.0) -> None:
        try:
            self.process.wait(patience_s)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.address.remove()


class Door:
    """The child's side. If the parent dies before it has connected, the child ends as well."""

    def __init__(self) -> None:
        if _VARIABLE not in os.environ:
            raise InputError("Affectscope starts this command itself. See `affectscope --help`.")
        parent, key, name = os.environ.pop(_VARIABLE).split(" ", 2)
        self._address = Address(name, key)
        self._listener = Listener(name, authkey=key.encode())
        self._entered = threading.Event()
        threading.Thread(target=self._watch_parent, args=(int(parent),), daemon=True).start()

    def accept(self) -> Connection:
        while True:
            try:
                connection = self._listener.accept()
            except LINK_ERRORS:
                continue
            self._entered.set()
            return connection

    def _watch_parent(self, parent: int) -> None:
        while not self._entered.wait(1.0):
            import psutil

            try:
                if psutil.Process(parent).status() == psutil.STATUS_ZOMBIE:
                    self.leave()
            except psutil.NoSuchProcess:
                self.leave()

    def leave(self, status: int = 0) -> NoReturn:
        """End at once: liblsl's threads, or a plugin's, can hang or abort an orderly exit."""
        self._address.remove()
        if sys.stderr:
            sys.stderr.flush()
        os._exit(status)
