"""Unpacked copies of DREAMER files, 2 GB each, kept only while their original is unchanged."""

import hashlib
import mmap
import os
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from affectscope.engine.home import user_folder
from affectscope.engine.outputs import whole_file
from affectscope.engine.progress import Progress
from affectscope.engine.readers import mat5
from affectscope.engine.readers.arrays import map_file

_ORIGIN = "origin"


def unpacked_copy(path: Path, stored: mat5.Element, progress: Progress) -> mmap.mmap:
    """Each copy has a folder, which also holds the path of its original."""
    cache, original = user_folder("cache", "dreamer"), path.resolve()
    copy = cache / _folder_name(original) / "unpacked.bin"
    with FileLock(cache / "lock"):
        for folder in cache.iterdir():
            if folder.is_dir() and not _is_current(folder):
                # Windows keeps a copy that is still open. It goes the next time.
                shutil.rmtree(folder, ignore_errors=True)
        if not copy.exists():
            with whole_file(copy) as draft, draft.open("wb") as file:
                for piece, done in mat5.unpack(path, stored):
                    file.write(piece)
                    progress(done, stored.stop - stored.start, f"Unpacking {path.name}, once")
            # Written last, so that what a killed process leaves is never current.
            copy.with_name(_ORIGIN).write_bytes(os.fsencode(original))
        return map_file(copy)


def _folder_name(original: Path) -> str:
    status = original.stat()
    place = hashlib.sha256(os.fsencode(original)).hexdigest()[:16]
    return f"{place}-{status.st_size}-{status.st_mtime_ns}"


def _is_current(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        return folder.name == _folder_name(Path(os.fsdecode((folder / _ORIGIN).read_bytes())))
    return False
