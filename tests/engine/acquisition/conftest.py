import gc

import pytest

from affectscope.engine.acquisition.live import LiveSession
from tests.engine.acquisition.sources import Counter


@pytest.fixture
def counter():
    made = []

    def make(name, **options):
        made.append(Counter(name, **options))
        return made[-1]

    yield make
    for source in made:
        source.close()


@pytest.fixture
def session():
    live = LiveSession(analyse=False)
    yield live
    live.abandon()
    gc.collect()  # An outlet that a finished test's frame still holds would be found by the next.


@pytest.fixture
def out(tmp_path):
    return tmp_path / "s.h5"
