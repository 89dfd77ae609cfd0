"""Work in other processes: on this machine's cores, or on a Dask cluster."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import TypeVar

from affectscope.engine.errors import InputError
from affectscope.engine.progress import Progress, no_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_ONE_JOB_A_PROCESS = threading.RLock()
_cluster: ContextVar[object] = ContextVar("cluster", default=None)


def own_command(*words: str) -> list[str]:
    """The command line that starts `affectscope WORDS`, also inside the desktop bundle."""
    if getattr(sys, "frozen", False):
        return [sys.executable, *words]
    return [sys.executable, "-m", "affectscope.engine.cli", *words]


def map_jobs(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    jobs: int = 1,
    progress: Progress = no_progress,
    activity: str = "Working",
) -> Iterator[Result]:
    """Yield work(item) for each item, in order. Inside `on_cluster`, the cluster does the work."""
    # joblib cannot start its workers from a Windows bundle.
    alone = jobs == 1 or len(items) < 2 or (sys.platform == "win32" and hasattr(sys, "frozen"))
    progress(0, len(items), activity)
    results = map(work, items) if alone and not _cluster.get() else _spread(work, items, jobs)
    for done, result in enumerate(results, start=1):
        progress(done, len(items), activity)
        yield result


def _spread(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> Iterator[Result]:
    import joblib

    from affectscope.engine.home import user_folders

    # The backend is named here alone, or scikit-learn would send every tree to the cluster too.
    backend = _cluster.get()
    workers = -1 if backend else min(joblib.effective_n_jobs(jobs), len(items))
    # Dask would park a large argument on one worker and lose it with that worker, so each item
    # travels inside its function.
    surroundings = Path.cwd(), user_folders()
    calls = (partial(_in_worker, partial(work, item), *surroundings) for item in items)
    run = joblib.Parallel(workers, backend, return_as="generator", batch_size=1)
    yield from run(joblib.delayed(call)() for call in calls)


def _in_worker(call: Callable[[], Result], folder: Path, user: dict[str, Path]) -> Result:
    """Relative paths and remembered answers must mean here what they mean to the caller."""
    import joblib

    from affectscope.engine.home import use_folders

    for needed in (folder, *user.values()):
        if not needed.is_dir():
            raise InputError(
                f"A worker cannot see {needed}. Workers need the caller's file system."
            )
    # A Dask worker may have several threads, but a process's compiled networks serve one.
    with _ONE_JOB_A_PROCESS, chdir(folder), joblib.parallel_config(backend="sequential"):
        use_folders(user)
        return call()


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Send the block's map_jobs to the Dask scheduler at `address`; None keeps them here."""
    if address is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--cluster needs Dask: install Affectscope's `cluster` extra.") from error
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        with joblib.parallel_config(backend="dask", wait_for_workers_timeout=600):
            entered = _cluster.set(joblib.parallel.get_active_backend()[0])
        try:
            yield
        finally:
            _cluster.reset(entered)
