"""Runs learning in a process of its own, so that the window never loads TensorFlow.

The request and the replies are pickled over the pipes between this program and its own child.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeVar

import psutil

from affectscope.engine.errors import InputError
from affectscope.engine.learning.results import OnEpoch
from affectscope.engine.parallel import own_command
from affectscope.engine.progress import Progress, no_progress

Result = TypeVar("Result")

_POLL_S = 0.2


def run_in_worker(
    function: Callable[..., Result],
    /,
    *args: Any,
    progress: Progress = no_progress,
    on_epoch: OnEpoch | None = None,
    **options: Any,
) -> Result:
    """Wait for `function(*args, progress=..., on_epoch=..., **options)` and give its result.

    `progress` is called five times a second at least; whatever it raises ends the process.
    """
    request = (os.getpid(), function, args, options, on_epoch is not None)
    replies: SimpleQueue[tuple[str, Any]] = SimpleQueue()
    with subprocess.Popen(
        own_command("learner"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as process:
        talk = threading.Thread(target=_converse, args=(process, request, replies), daemon=True)
        talk.start()
        try:
            result: Result = _await(replies, progress, on_epoch)
        finally:
            _kill_children(process.pid)
            process.kill()
            talk.join()
    return result


def _converse(process: Any, request: object, replies: SimpleQueue[tuple[str, Any]]) -> None:
    try:
        with process.stdin:
            pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
        while True:
            replies.put(pickle.load(process.stdout))
    except (EOFError, OSError, pickle.UnpicklingError):
        cause = "The training process ended without a result. It may have run out of memory."
        replies.put(("error", InputError(cause)))
    except Exception as error:
        replies.put(("error", error))


def _await(
    replies: SimpleQueue[tuple[str, Any]], progress: Progress, on_epoch: OnEpoch | None
) -> Any:
    latest = (0, 1, "Starting")
    while True:
        progress(*latest)
        try:
            kind, content = replies.get(timeout=_POLL_S)
        except Empty:
            continue
        if kind == "result":
            return content
        if kind == "error":
            raise content
        if kind == "progress":
            latest = content
        elif on_epoch:
            on_epoch(content)


def serve() -> None:
    """The child's side: answer one request."""
    replies: IO[bytes] = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # A library's print must not garble a reply.

    def send(kind: str, content: object) -> None:
        replies.write(pickle.dumps((kind, content), pickle.HIGHEST_PROTOCOL))
        replies.flush()

    parent, function, args, options, wants_epochs = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    # The window and a running recording come first. Windows has priority classes for niceness.
    psutil.Process().nice(
        getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", max(5, int(psutil.Process().nice())))
    )
    if wants_epochs:
        options["on_epoch"] = lambda epoch: send("epoch", epoch)
    try:
        send("result", function(*args, progress=lambda *step: send("progress", step), **options))
    except (InputError, OSError) as error:
        send("error", error)
    except Exception:
        send("error", RuntimeError(traceback.format_exc()))


def _end_with(parent: int) -> None:
    with suppress(psutil.Error):
        psutil.Process(parent).wait()
    _kill_children(os.getpid())
    os._exit(1)


def _kill_children(pid: int) -> None:
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
