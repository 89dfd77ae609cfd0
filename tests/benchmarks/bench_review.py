"""Review beside mne-qt-browser, and a live frame beside plain pyqtgraph. All input is simulated."""

import itertools
import json
import subprocess
import sys
import time
import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from affectscope.engine.recording import Annotation, Channel, Recording, Segment, Stream
from tests.benchmarks.measure import Figure, longest_freeze_s, seconds

CHANNELS, RATE_HZ, PAGE_S = 40, 512, 10
SIZE = (1366, 768)
PEER = "mne-qt-browser"


@dataclass(frozen=True)
class Repeating:
    """Any length of samples, from one block over and over."""

    block: np.ndarray

    def read(self, first, stop, rows=None):
        block = self.block if rows is None else self.block[list(rows)]
        skipped, length = first % block.shape[1], block.shape[1]
        repeats = -(-(skipped + stop - first) // length)
        return np.tile(block, repeats)[:, skipped : skipped + stop - first]


def eeg_like(channels, count):
    noise = np.fft.rfft(np.random.default_rng(0).normal(size=(channels, count)))
    pink = np.fft.irfft(noise / np.sqrt(np.arange(noise.shape[1]) + 60), count)
    return 15 * pink / pink.std()


def eeg_stream(channels, rate_hz, duration_s, dtype):
    block = eeg_like(channels, 61 * rate_hz).astype(dtype)
    described = tuple(Channel(f"EEG {number}", "eeg", "µV") for number in range(1, channels + 1))
    segments = (Segment(0, int(duration_s * rate_hz), 0.0, rate_hz),)
    return Stream("EEG", rate_hz, described, segments, Repeating(block))


def write_edf(path, duration_s):
    import edfio

    samples = eeg_stream(CHANNELS, RATE_HZ, duration_s, np.float32).read()
    signals = [
        edfio.EdfSignal(row, RATE_HZ, label=f"EEG {number}", physical_dimension="uV")
        for number, row in enumerate(samples, 1)
    ]
    edfio.Edf(signals).write(path)
    return path


def write_hours(path, hours):
    from affectscope.engine.sessions.hdf5 import write_session

    stream = eeg_stream(CHANNELS, RATE_HZ, hours * 3600, np.int16)
    marks = tuple(Annotation(float(onset_s), 0, "cue") for onset_s in range(5, hours * 3600, 20))
    write_session(Recording((stream,), annotations=marks, simulated=True), path)
    return path


def application():
    from affectscope.gui.main import create_application

    return create_application()


def wait_until(finished):
    longest_freeze_s(lambda: None, finished)


def open_review(path):
    """A new window, up to the moment when it has drawn the file's first page."""
    from affectscope.gui.window import MainWindow

    application()
    window = MainWindow()
    window.resize(*SIZE)
    window.open_in_review(path)
    window.show()
    canvas = window.review.viewer.canvas
    wait_until(lambda: canvas.frame is not None and len(canvas.frame.placed) == CHANNELS)
    return window


def open_peer(path, precompute=False):
    import mne

    app = application()
    mne.set_log_level("error")
    mne.viz.set_browser_backend("qt")
    raw = mne.io.read_raw_edf(path)
    figure = raw.plot(
        n_channels=CHANNELS,
        duration=PAGE_S,
        show=False,
        splash=False,
        precompute=precompute,
        use_opengl=False,
    )
    figure.resize(*SIZE)
    figure.show()
    app.processEvents()
    figure.mne.view.viewport().repaint()
    return figure


def discard(window):
    from PySide6.QtCore import QEvent

    with warnings.catch_warnings(action="ignore"):
        window.close()
    window.deleteLater()
    application().sendPostedEvents(None, QEvent.Type.DeferredDelete)
    application().processEvents()


def first_view_s(opener, path):
    times = []
    for _ in range(4):
        started = time.perf_counter()
        window = opener(path)
        times.append(time.perf_counter() - started)
        discard(window)
    return float(np.median(times[1:]))


def frame_s(change, repeats=20, warm_up=True):
    """A change of view, and all the painting that it causes."""

    def once():
        change()
        application().processEvents()

    return seconds(once, repeats, warm_up)


def in_fresh_process(function, path):
    code = f"from tests.benchmarks.bench_review import *; {function}(Path({str(path)!r}))"
    started = time.time()
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    report = json.loads(result.stdout.splitlines()[-1])
    return report | {"start_s": report["shown_at"] - started}


def report_peer(path):
    figure = open_peer(path)
    print(json.dumps({"shown_at": time.time()}))
    discard(figure)


def report_review(path):
    """Open a file, zoom out to all of it while it is still being read, and move about."""
    import psutil

    window = open_review(path)
    report, review, process = {"shown_at": time.time()}, window.review, psutil.Process()
    report["peak_mb"] = 0

    def finished():
        report["peak_mb"] = max(report["peak_mb"], process.memory_info().rss / 1e6)
        return not review.busy

    wait_until(lambda: review.inspector is not None and not review.inspector.busy)
    started = time.perf_counter()
    report["freeze_s"] = longest_freeze_s(review.document.show_all, finished)
    report["filled_s"] = time.perf_counter() - started
    steps = [partial(review.document.zoom, factor) for factor in [0.5] * 12 + [2.0] * 12]
    report["zoom_s"] = max(frame_s(step, 1, warm_up=False) for step in steps)
    finished()
    window.close()
    print(json.dumps(report))


def peer_page_s(path, precompute):
    """With `precompute`, the peer has the whole file in memory before it is timed."""
    figure = open_peer(path, precompute)
    wait_until(lambda: figure.mne.data_precomputed or not precompute)
    taken_s = frame_s(lambda: figure.hscroll("+full"))
    discard(figure)
    return taken_s


def against_browser(scratch):
    hour = write_edf(scratch / "hour.edf", 3600)
    name = "1 h of 40 channels at 512 Hz"
    for title, path in (("1 min", write_edf(scratch / "minute.edf", 60)), (name, hour)):
        ours, peer = first_view_s(open_review, path), first_view_s(open_peer, path)
        yield Figure(f"First view, {title}", "window", ours, "s", peer, PEER, "2 times as fast")
    window = open_review(hour)
    wait_until(lambda: not window.review.busy)
    ours = frame_s(lambda: window.review.document.scroll(1))
    yield from editing(window.review)
    discard(window)
    peer = min(peer_page_s(hour, precompute) for precompute in (False, True))
    yield Figure(f"Page turn, {name}", "window", ours, "s", peer, PEER, "2 times as fast")
    ours, peer = (in_fresh_process(f"report_{who}", hour)["start_s"] for who in ("review", "peer"))
    yield Figure("From starting Python to the first view, 1 h", "command", ours, "s", peer, PEER)


def editing(review):
    from affectscope.engine.sessions.edits import apply_edits

    document = review.document

    def mark_bad():
        document.select((document.start_s + 1, document.start_s + 2))
        review.viewer.editing.mark_bad()

    yield Figure("Mark a span bad, saved to disk", "window", frame_s(mark_bad))
    for title, action in (
        ("Undo", document.undo),
        ("Switch to cleaned", lambda: document.set_cleaned(True)),
        ("Spectra and features of 60 s", lambda: document.select((600, 660))),
    ):
        freeze_s = longest_freeze_s(action, lambda: not review.busy)
        yield Figure(f"{title}: longest freeze", "window", freeze_s, target="under 0.1 s")
    original = document.editor.original
    yield Figure("Apply a journal of 22 entries", "Python", seconds(lambda: apply_edits(original)))


def long_sessions(scratch):
    for hours in (1, 10):
        path, name = write_hours(scratch / f"{hours}h.h5", hours), f"{hours} h session"
        same = "as for 1 h" if hours > 1 else ""
        yield Figure(f"First view, {name}", "window", first_view_s(open_review, path), target=same)
        report = in_fresh_process("report_review", path)
        yield Figure(f"Peak memory, {name}", "window", report["peak_mb"], "MB", target=same)
        for title, key, target in (
            ("Zoom out to all, longest freeze", "freeze_s", "under 0.1 s"),
            ("Zoom out to all, until complete", "filled_s", ""),
            ("Slowest zoom step", "zoom_s", "under 0.1 s"),
        ):
            yield Figure(f"{title}, {name}", "window", report[key], target=target)
        path.unlink()


def curves_frame_s(channels, data_of):
    import pyqtgraph as pg

    plot = pg.PlotWidget()
    plot.resize(*SIZE)
    plot.setRange(xRange=(0, PAGE_S), yRange=(-100, 100 * channels), padding=0)
    curves = [pg.PlotCurveItem(pen="#3b8fd4", skipFiniteCheck=True) for _ in range(channels)]
    for place, curve in enumerate(curves):
        curve.setPos(0, 100 * place)
        plot.addItem(curve)
    plot.show()

    def draw():
        x, rows = data_of()
        for curve, y in zip(curves, rows, strict=True):
            curve.setData(x, y, skipFiniteCheck=True)

    taken_s = frame_s(draw, 9)
    plot.close()
    return taken_s


def live_frames(channels, rate_hz, target):
    from affectscope.engine.recording.envelope import EnvelopeCache, Grid
    from affectscope.gui.widgets.traces import TraceView

    whole = eeg_stream(channels, rate_hz, 60, np.float32)
    whole = Stream.from_array(whole.name, rate_hz, whole.channels, whole.read())
    clock, cache = itertools.count(PAGE_S, 1 / 30), EnvelopeCache()

    def grown():
        segment = replace(whole.segments[0], count=int(next(clock) * rate_hz))
        return replace(whole, segments=(segment,))

    def samples():
        stop = grown().sample_count
        return np.arange(PAGE_S * rate_hz) / rate_hz, whole.read(stop - PAGE_S * rate_hz, stop)

    def envelopes():
        stream = grown()
        grid = Grid.over(stream.stop_s - PAGE_S, PAGE_S, int(view.axis().area.width()))
        found = cache.envelope(stream, range(channels), grid)
        zigzag = np.nan_to_num(np.stack([found.low, found.high], axis=-1).reshape(channels, -1))
        return np.linspace(0, PAGE_S, zigzag.shape[1]), zigzag

    def follow():
        stream = grown()
        view.follow(Recording((stream,)), stream.stop_s)

    view = TraceView()
    view.resize(*SIZE)
    view.show()
    ours, name = frame_s(follow, 40), f"Live frame, {channels} channels at {rate_hz} Hz"
    view.close()
    plain, enveloped = curves_frame_s(channels, samples), curves_frame_s(channels, envelopes)
    yield Figure(name, "window", ours, "s", plain, "pyqtgraph setData", target)
    yield Figure(name, "window", ours, "s", enveloped, "pyqtgraph curves of our envelopes")


def spectra():
    from scipy.signal import spectrogram, welch

    from affectscope.engine.analysis.spectra import span_spectra

    for duration_s in (60, 3600):
        samples = eeg_like(1, duration_s * RATE_HZ)
        stream = Stream.from_array("EEG", RATE_HZ, [Channel("Cz", "eeg", "µV")], samples)

        def peer(row=samples[0]):
            welch(row, RATE_HZ, nperseg=1024)
            spectrogram(row, RATE_HZ, "hann", 1024, 512)

        ours = seconds(lambda stream=stream: span_spectra(stream, 0, 0, stream.stop_s))
        title = f"Spectrum and spectrogram of {duration_s} s"
        yield Figure(title, "Python", ours, "s", seconds(peer), "SciPy")


def run(scratch: Path):
    application()
    yield from live_frames(128, 2048, "5 times as fast")
    yield from live_frames(CHANNELS, RATE_HZ, "")
    yield from against_browser(scratch)
    yield from long_sessions(scratch)
    yield from spectra()
