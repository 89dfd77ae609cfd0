from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectscope.engine.acquisition.clocks import correct_timestamps, find_segments


def jittered(times_s, kind, random, packet=12):
    """As devices stamp: exactly, with noise, by a packet's arrival, or all of a packet alike."""
    if kind == "exact":
        return times_s
    if kind == "noise":
        return times_s + random.normal(0, 0.004, len(times_s))
    late_s = np.repeat(random.exponential(0.008, len(times_s) // packet + 1), packet)[
        : len(times_s)
    ]
    if kind == "packets":
        return times_s + late_s
    ends = np.minimum(np.arange(len(times_s)) // packet * packet + packet - 1, len(times_s) - 1)
    return times_s[ends] + late_s


KINDS = st.sampled_from(["exact", "noise", "packets", "repeats"])


def test_corrected_timestamps_are_within_a_millisecond_of_pyxdf(data):
    import pyxdf

    path = data / "formats" / "xdf" / "clock_resets.xdf"
    raw, _ = pyxdf.load_xdf(path, synchronize_clocks=False, dejitter_timestamps=False)
    theirs, _ = pyxdf.load_xdf(path, dejitter_timestamps=False)
    for stream, expected in zip(raw, theirs, strict=True):
        ours = correct_timestamps(
            stream["time_stamps"], stream["clock_times"], stream["clock_values"]
        )
        assert np.abs(ours - expected["time_stamps"]).max() < 1e-3
    assert [segment.count for segment in find_segments(ours, 100)] == [12876, 14939]


def test_one_wild_clock_measurement_moves_nothing():
    times_s = np.arange(0, 600, 5.0)
    offsets_s = 100 + 2e-5 * times_s
    offsets_s[[30, 70]] += 0.05, 40
    assert correct_timestamps(times_s, times_s, offsets_s) == pytest.approx(
        100 + 1.00002 * times_s, abs=1e-4
    )


@given(KINDS, st.sampled_from([64, 250, 500, 2048]), st.floats(0.5, 90), st.integers(0, 999))
def test_jitter_is_no_gap(kind, rate_hz, duration_s, seed):
    times_s = 1e5 + np.arange(int(duration_s * rate_hz)) / (rate_hz * 0.9997)
    (segment,) = find_segments(jittered(times_s, kind, np.random.default_rng(seed)), rate_hz)
    assert segment.stop_s == pytest.approx(times_s[-1], abs=0.03 + 12 / rate_hz)


@given(KINDS, st.integers(0, 999))
def test_a_fifth_of_a_second_and_forty_seconds_are_two_gaps(kind, seed):
    numbers = np.r_[0:6000, 6100:12100, 32100:38100]
    stamps = jittered(numbers / 499.83, kind, np.random.default_rng(seed))
    segments = find_segments(stamps, 500)
    assert [segment.first for segment in segments] == [0, 6000, 12000]
    starts_s = np.array([segment.start_s for segment in segments])
    assert starts_s - starts_s[0] == pytest.approx(numbers[[0, 6000, 12000]] / 499.83, abs=0.006)


def test_with_exact_stamps_one_missing_sample_shows():
    numbers = np.r_[0:100, 101:200]
    assert [(s.first, s.rate_hz) for s in find_segments(numbers / 2048, 2048)] == [
        (0, 2048),
        (100, 2048),
    ]


def test_samples_that_are_held_up_and_then_delivered_are_no_gap():
    times_s = np.arange(7500) / 250
    times_s[2500:3250] = times_s[3250]
    (segment,) = find_segments(times_s, 250)
    assert segment.count == 7500


def test_a_counter_outranks_the_timestamps():
    numbers = np.r_[0:2000, 2003:5000, 5000 + 10 * 256 : 9000]
    stamps = jittered(numbers / 250, "packets", np.random.default_rng(0))
    stamps[1000:] += 0.1  # The computer's clock was nudged; nothing went missing.
    first, second, third = find_segments(stamps, 250, numbers % 256)
    assert (second.first, third.first) == (2000, 4997)
    assert second.start_s - first.stop_s == pytest.approx(3 / 250, abs=1e-3)


def test_a_channel_that_does_not_count_is_ignored():
    assert len(find_segments(np.arange(500) / 250, 250, np.zeros(500))) == 1


def test_the_real_muse_and_openbci_stamps_give_one_segment(data):
    (muse,) = (data / "formats" / "muse-lsl").glob("*.csv")
    stamps = np.loadtxt(muse, delimiter=",", skiprows=1, usecols=0)
    assert (np.diff(stamps) < 0).sum() == 1617 and len(find_segments(stamps, 256)) == 1
    (openbci,) = (data / "formats" / "openbci").glob("*.txt")
    counter, stamps = np.loadtxt(openbci, delimiter=",", skiprows=5, usecols=(0, 22), unpack=True)
    assert np.mean(np.diff(stamps) == 0) > 0.35
    assert len(find_segments(stamps, 250, counter)) == len(find_segments(stamps, 250)) == 1


@given(st.lists(st.floats(-1e3, 1e3), max_size=40), st.sampled_from([0.5, 4, 500]))
def test_any_stamps_give_ordered_segments_with_every_sample(stamps, rate_hz):
    segments = find_segments(np.array(stamps), rate_hz)
    assert sum(segment.count for segment in segments) == len(stamps)
    for before, after in pairwise(segments):
        assert before.stop_s <= after.start_s and before.first + before.count == after.first
