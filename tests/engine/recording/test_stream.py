import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectscope.engine.recording import (
    Annotation,
    ArraySource,
    Channel,
    Recording,
    Segment,
    Stream,
)


def counting(rate_hz, *segments):
    count = sum(segment.count for segment in segments)
    return Stream("s", rate_hz, (Channel("n"),), segments, ArraySource(np.arange(count)[None]))


def test_a_span_holds_its_first_sample_and_not_its_last():
    stream = counting(10, Segment(0, 100, 0.0, 10))
    assert stream.read_span(0.3, 0.7)[0].tolist() == [3, 4, 5, 6]


def test_missing_samples_are_nan_and_later_ones_keep_their_place():
    stream = counting(2, Segment(0, 4, 1.0, 2), Segment(4, 2, 4.0, 2))
    nan = np.nan
    expected = [nan, nan, 0, 1, 2, 3, nan, nan, 4, 5, nan, nan]
    np.testing.assert_array_equal(stream.read_span(0, 6)[0], expected)
    assert stream.gaps == [(3.0, 4.0)]


def test_a_slow_clock_leaves_no_hole_in_a_window():
    window = counting(500, Segment(0, 100_000, 0.0, 499.83)).read_span(60, 120)
    assert np.isfinite(window).all()
    assert window.shape[1] == pytest.approx(60 * 499.83, abs=1)


def test_space_between_trials_of_unknown_time_is_no_gap():
    unplaced = [Segment(10 * n, 10, 2.0 * n, 10, time_known=False) for n in range(3)]
    assert counting(10, *unplaced).gaps == []


@given(
    rate_hz=st.sampled_from([1, 4, 51.2, 128, 499.83]),
    runs=st.lists(st.tuples(st.floats(0, 5), st.integers(1, 300)), min_size=1, max_size=4),
    cuts=st.lists(st.floats(0, 40), max_size=4),
)
def test_adjoining_spans_hold_every_sample_once(rate_hz, runs, cuts):
    segments, first, reached_s = [], 0, 0.0
    for gap_s, count in runs:
        segments.append(Segment(first, count, reached_s + gap_s, rate_hz))
        first, reached_s = first + count, segments[-1].stop_s
    stream = counting(rate_hz, *segments)
    edges = sorted([0.0, *cuts, reached_s + 1])
    joined = np.concatenate([stream.read_span(*edges[n : n + 2])[0] for n in range(len(edges) - 1)])
    assert joined[np.isfinite(joined)].tolist() == list(range(first))


def test_repeated_and_blank_names_become_unique():
    channels = [Channel(label) for label in ("EDA", "EDA", "EDA (2)", "")]
    stream = Stream.from_array("s", 1, channels, np.zeros((4, 1)))
    assert [c.label for c in stream.channels] == ["EDA", "EDA (3)", "EDA (2)", "Channel 4"]
    assert [s.name for s in Recording((stream, stream)).streams] == ["s", "s (2)"]


def test_an_event_far_outside_is_listed_and_set_aside():
    marks = (Annotation(1, label="in"), Annotation(9e4, label="out"))
    recording = Recording((counting(1, Segment(0, 60, 0, 1)),), annotations=marks)
    tidied = recording.without_stray_annotations()
    assert tidied.annotations == marks[:1]
    assert "'out' at 90000.0 s" in tidied.notices[0]
    assert tidied.duration_s == 60
