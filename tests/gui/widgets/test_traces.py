from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtGui import QColor, QImage

from affectscope.engine.palette import signal_color
from affectscope.engine.recording import Annotation, Channel, ChannelRef, Recording, Segment, Stream
from affectscope.gui.theme import theme
from affectscope.gui.widgets.traces import TraceView
from affectscope.gui.widgets.traces_axis import clock_text
from affectscope.gui.widgets.traces_marks import MarkIndex


@pytest.fixture
def view(qtbot):
    made = TraceView()
    qtbot.addWidget(made)
    made.resize(900, 600)
    made.show()
    return made


def pixels_of(view, color):
    """Which pixels of the plot area have a colour, rows by columns."""
    image = view.viewport().grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    pixels = np.array(image.constBits()).view(np.uint32).reshape(image.height(), -1)
    found = pixels == QColor(color).rgb()
    found[:, : int(view.axis().area.left())] = False
    return found


def skin(samples, **changes):
    stream = Stream.from_array("wrist", 100, [Channel("EDA", "gsr", "µS")], samples)
    return Recording((replace(stream, **changes),))


def test_a_spike_of_one_sample_shows_among_128_live_channels(view):
    samples = np.random.default_rng(0).normal(0, 10, (128, 11 * 2048)).astype(np.float32)
    samples[64, int(10.5 * 2048)] = 800
    channels = [Channel(f"E{row}", "eeg", "µV") for row in range(128)]
    whole = Stream.from_array("cap", 2048, channels, samples)
    for now_s in (10, 11):
        grown = replace(whole, segments=(Segment(0, now_s * 2048, 0, 2048),))
        view.follow(Recording((grown,)), now_s)
        rows, columns = np.nonzero(pixels_of(view, theme.colors.warning))
        assert bool(len(rows)) == (now_s == 11)
    assert np.abs(columns - view.axis().x(10.5)).max() <= 1.5
    assert rows.min() < view.frame.placed[64].top - 5


def test_a_trace_is_drawn_on_both_sides_of_a_gap_and_not_across_it(view):
    segments = (Segment(0, 400, 0, 100), Segment(400, 400, 6, 100))
    view.set_recording(skin(np.sin(np.arange(800.0)), segments=segments))
    drawn = pixels_of(view, signal_color("gsr")).any(axis=0)
    a, b, c, d, e, f = (round(view.axis().x(t)) for t in (0.1, 3.9, 4.05, 5.95, 6.1, 9.9))
    assert drawn[a:b].all() and drawn[e:f].all() and not drawn[c:d].any()


def test_a_value_is_drawn_where_the_lanes_scale_says(view):
    view.set_recording(skin(np.linspace(4, 6, 1000) + np.tile([0.02, -0.02], 500)))
    drawn = pixels_of(view, signal_color("gsr"))
    [(_, top, height)], [scale] = view.frame.placed, view.frame.scales
    y = np.flatnonzero(drawn[:, round(view.axis().x(7.5))]).mean()
    assert scale.middle + (0.5 - (y - top) / height) * scale.span == pytest.approx(5.5, abs=0.02)


def test_gain_magnifies_one_signal_type(view):
    channels = [Channel("Cz", "eeg", "µV"), Channel("EDA", "gsr", "µS")]
    samples = np.random.default_rng(0).normal(size=(2, 1000))
    view.set_recording(Recording((Stream.from_array("s", 100, channels, samples),)))
    view.grab()
    eeg, gsr = view.frame.scales
    view.change_gain(2, "gsr")
    view.grab()
    assert [scale.span for scale in view.frame.scales] == [eeg.span, gsr.span / 2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("signal", ["eeg", "gsr"])
@pytest.mark.parametrize(
    "samples",
    [[], [1.0], [0.0] * 99, [np.nan] * 99, [np.inf, 1, -np.inf] * 33, [1e38, -1e38], [1e-40, 0]],
)
def test_odd_samples_are_drawn_without_complaint(view, samples, signal):
    view.set_recording(skin(np.array(samples), channels=(Channel("x", signal),)))
    view.grab()
    assert np.isfinite(view.frame.scales).all()


def test_lanes_follow_a_stream_that_joins_and_leave_markers_out(view):
    first = skin(np.zeros(100))
    view.follow(first, 1)
    channels = [Channel("Status", "marker"), Channel("Cz", "eeg")]
    cap = Stream.from_array("cap", 100, channels, np.zeros((2, 100)))
    view.follow(Recording((*first.streams, cap)), 1)
    assert [lane.title for lane in view.lanes] == ["Cz", "EDA"]
    view.set_channels({ChannelRef("cap", "Status")})
    assert [lane.title for lane in view.lanes] == ["Status"]


def test_many_lanes_scroll_before_their_titles_overlap(view):
    channels = [Channel(f"Aux {number}") for number in range(100)]
    view.set_recording(Recording((Stream.from_array("s", 100, channels, np.zeros((100, 9))),)))
    assert min(place.height for place in view.placed_lanes()) >= 12
    view.verticalScrollBar().setValue(view.verticalScrollBar().maximum())
    assert view.placed_lanes()[-1].lane.title == "Aux 99"


def test_a_crowd_of_marks_is_thinned_but_a_long_span_stays():
    long = Annotation(0.001, 50, "task")
    index = MarkIndex([*(Annotation(k / 1000, 0, "tick") for k in range(100_000)), long])
    assert long in index.within(0, 100) and len(index.within(0, 100)) < 500
    assert len(index.within(60, 60.0105)) == 11


@pytest.mark.parametrize(
    ("time_s", "decimals", "text"),
    [(65.25, 3, "1:05.250"), (59.9996, 3, "1:00.000"), (7265, 0, "2:01:05"), (-0.5, 1, "-0:00.5")],
)
def test_times_read_as_a_clock(time_s, decimals, text):
    assert clock_text(time_s, decimals) == text
