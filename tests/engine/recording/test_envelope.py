from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectscope.engine.recording import ArraySource, Channel, Segment, Stream
from affectscope.engine.recording import envelope as module
from affectscope.engine.recording.envelope import EnvelopeCache, Grid, envelope


@dataclass
class Counting:
    array: np.ndarray
    reads: list = field(default_factory=list)

    def read(self, first, stop, rows=None):
        self.reads.append(stop - first)
        return ArraySource(self.array).read(first, stop, rows)


def noise(count=2000, rate_hz=100.0):
    samples = np.random.default_rng(0).normal(size=(2, count))
    stream = Stream.from_array("s", rate_hz, [Channel("a"), Channel("b")], samples)
    return replace(stream, source=Counting(samples))


def assert_same(one, other):
    np.testing.assert_allclose([one.low, one.high], [other.low, other.high], atol=1e-9)


@given(st.floats(0.5, 9), st.floats(0.03, 10), st.integers(1, 90))
def test_a_column_covers_exactly_the_line_through_its_samples(start_s, span_s, width):
    stream, grid = noise(4000), Grid.over(start_s, span_s, width)
    times_s, samples = stream.times_s(), stream.read()[1]
    found = envelope(stream, [1], grid)
    for column in range(width):
        edges_s = (grid.first + column + np.array([0, 1])) * grid.step_s
        inside = samples[(times_s >= edges_s[0]) & (times_s < edges_s[1])]
        line = np.concatenate([inside, np.interp(edges_s, times_s, samples)])
        assert found.low[0, column] == pytest.approx(line.min(), abs=1e-8)
        assert found.high[0, column] == pytest.approx(line.max(), abs=1e-8)


@given(st.sampled_from([0, 1, 20479]) | st.integers(0, 20479))
def test_a_spike_of_one_sample_keeps_its_height(place):
    samples = np.zeros(20480, np.int16)
    samples[place] = 30000
    stream = Stream.from_array("s", 2048, [Channel("a")], samples)
    assert envelope(stream, [0], Grid.over(0, 10, 700)).high.max() == 30000


def test_a_gap_is_blank_and_both_its_sides_are_drawn():
    stream = replace(noise(), segments=(Segment(0, 400, 0, 100), Segment(400, 400, 6, 100)))
    drawn = np.isfinite(envelope(stream, [0], Grid.over(0, 10, 100)).low[0])
    assert drawn[:40].all() and drawn[60:].all() and not drawn[40:59].any()


def test_missing_samples_are_blank():
    stream = noise()
    stream.source.array[0, 300:500] = np.nan
    drawn = np.isfinite(envelope(stream, [0], Grid.over(0, 10, 100)).low[0])
    assert drawn[:30].all() and drawn[50:].all() and not drawn[30:49].any()


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_stream_of_hardly_any_samples_is_drawn(count):
    found = EnvelopeCache().envelope(noise(count), [0], Grid.over(0, 10, 100))
    assert np.isfinite(found.low).sum() == min(count, 1)


def test_a_long_span_is_read_in_blocks_with_the_same_result(monkeypatch):
    stream, grid = noise(), Grid.over(0, 20, 77)
    whole = envelope(stream, [0, 1], grid)
    stream.source.reads.clear()
    monkeypatch.setattr(module, "_BLOCK_VALUES", 100)
    assert_same(envelope(stream, [0, 1], grid), whole)
    assert max(stream.source.reads) == 51


@given(st.lists(st.integers(0, 40), min_size=1, max_size=20), st.sampled_from([4.0, 100.0]))
def test_live_data_costs_only_what_is_new_and_looks_the_same(arrivals, rate_hz):
    whole, cache, count = noise(rate_hz=rate_hz), EnvelopeCache(), 1000
    for step, arrived in enumerate([0, *arrivals]):
        count += arrived
        stream = replace(whole, segments=(Segment(0, count, 0, rate_hz),))
        grid = Grid.over((count - 900) / rate_hz, 950.123 / rate_hz, 300)
        whole.source.reads.clear()
        found = cache.envelope(stream, [0, 1], grid)
        assert step == 0 or sum(whole.source.reads) <= arrived + 16
        assert_same(found, envelope(stream, [0, 1], grid))


def test_a_new_clock_fit_draws_everything_again():
    stream, cache, grid = noise(), EnvelopeCache(), Grid.over(0, 10, 100)
    cache.envelope(stream, [0], grid)
    moved = replace(stream, segments=(Segment(0, 2000, 0.5, 100),))
    assert_same(cache.envelope(moved, [0], grid), envelope(moved, [0], grid))


@given(st.floats(-3, 19), st.floats(0.1, 30), st.integers(1, 60))
def test_a_summary_on_another_grid_hides_nothing(start_s, span_s, width):
    stream, grid = noise(), Grid.over(start_s, span_s, width)
    sketch = envelope(stream, [0, 1], Grid.over(0, 20, 128)).regrid(grid, [1])
    exact = envelope(stream, [1], grid)
    drawn = np.isfinite(exact.low) & (np.arange(grid.first, grid.stop) >= 0)
    assert (sketch.low[drawn] <= exact.low[drawn] + 1e-9).all()
    assert (sketch.high[drawn] >= exact.high[drawn] - 1e-9).all()
