import numpy as np

from affectscope.engine.recording import Channel, Recording, Stream
from affectscope.gui.bench.display_filter import DisplayFilter, FilteredView

TIMES_S = np.arange(5000) / 500
ALPHA = 20 * np.sin(2 * np.pi * 10 * TIMES_S)
CHANNELS = (Channel("Cz", "eeg", "µV"), Channel("EDA", "gsr", "µS"))


def filtered(samples):
    recording = Recording((Stream.from_array("amp", 500, CHANNELS, samples),))
    return FilteredView(DisplayFilter(1.0, None, (50,))).of(recording).streams[0]


def test_it_hides_offset_and_hum_frame_by_frame_and_changes_no_stored_sample():
    samples = np.stack([4000 + ALPHA + 100 * np.sin(2 * np.pi * 50 * TIMES_S), 5 + 0 * ALPHA])
    stored, live = samples.copy(), filtered(samples)
    frames = [live.read(max(first - 3, 0), first + 20)[:, -20:] for first in range(0, 5000, 20)]
    shown = np.hstack(frames)
    np.testing.assert_allclose(shown, filtered(samples).read(), atol=1e-9)
    assert abs(shown[0, 2000:].std() - ALPHA.std()) < 0.2 and abs(shown[0, 2000:].mean()) < 0.1
    assert (shown[1] == 5).all() and (samples == stored).all()


def test_missing_samples_stay_missing_and_the_trace_returns_after_them():
    samples = np.stack([ALPHA, ALPHA])
    samples[0, 1000:1500] = np.nan
    assert (np.isnan(filtered(samples).read()) == np.isnan(samples)).all()
