"""The preview's journals, which hold a participant's signals and must not be left behind."""

import shutil
import uuid
from pathlib import Path

from filelock import FileLock

from affectscope.engine.home import user_folder
from affectscope.engine.sessions import tickets
from affectscope.engine.sessions.journal import create_journal, remove_journal


def remove_abandoned_previews() -> None:
    for folder in user_folder("cache", "preview").glob("*/"):
        lock = FileLock(folder.with_suffix(".lock"))
        if not tickets.is_held(lock):
            shutil.rmtree(folder, ignore_errors=True)
            tickets.remove_lock(lock)


class Scratch:
    def __init__(self) -> None:
        remove_abandoned_previews()
        self._folder = user_folder("cache", "preview") / uuid.uuid4().hex
        self._lock = FileLock(self._folder.with_suffix(".lock"), thread_local=False)
        self._lock.acquire()
        self._count = 0

    def new_journal(self) -> Path:
        self.clear()
        self._count += 1
        path = self._folder / f"preview-{self._count}.journal"
        create_journal(path, ())
        return path

    def clear(self) -> None:
        for path in self._folder.glob("*.journal"):
            remove_journal(path)

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._lock.release()
        tickets.remove_lock(self._lock)
