"""TensorFlow and LiteRT greet from C++, where no log level reaches."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_STANDARD_ERROR = 2


@contextmanager
def silenced() -> Iterator[None]:
    """Discard what is written to standard error in the block."""
    if sys.__stderr__ is None:  # A windowed program on Windows has none.
        yield
        return
    kept = os.dup(_STANDARD_ERROR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STANDARD_ERROR)
            yield
    finally:
        os.dup2(kept, _STANDARD_ERROR)
        os.close(kept)
