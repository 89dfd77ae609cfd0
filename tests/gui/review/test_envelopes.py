import threading
from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from affectscope.engine.recording import ArraySource, Channel, Recording, Stream
from affectscope.engine.recording.envelope import Grid, envelope
from affectscope.gui.review.envelopes import BackgroundEnvelopes


@dataclass
class Watched:
    array: np.ndarray
    readers: set = field(default_factory=set)

    def read(self, first, stop, rows=None):
        self.readers.add(threading.current_thread())
        return ArraySource(self.array).read(first, stop, rows)


@pytest.fixture
def long():
    samples = np.random.default_rng(0).integers(-99, 99, (2, 3_000_000), np.int16)
    samples[1, 1_234_567] = 9000
    stream = Stream.from_array("s", 1000, [Channel("a"), Channel("b")], samples)
    return replace(stream, source=Watched(samples))


def settled(qtbot, stream, grid):
    envelopes = BackgroundEnvelopes()
    envelopes.load(Recording((stream,)))
    envelopes.envelope(stream, [0, 1], grid)
    qtbot.waitUntil(lambda: not envelopes.busy, timeout=120_000)
    found = envelopes.envelope(stream, [0, 1], grid)
    assert threading.main_thread() not in stream.source.readers
    return found


def test_a_whole_recording_is_drawn_from_its_summary_with_its_spike(qtbot, long):
    found = settled(qtbot, long, Grid.over(0, 3000, 1000))
    assert np.isfinite(found.high).all() and found.high[1, 411] == 9000


def test_a_view_finer_than_the_summary_becomes_exact(qtbot, long):
    grid = Grid.over(1000, 900, 2000)
    found = settled(qtbot, long, grid)
    np.testing.assert_allclose(found.high, envelope(long, [0, 1], grid).high, atol=1e-6)
