import tracemalloc
from datetime import datetime

import edfio
import mne
import numpy as np
import pyedflib
import pytest

from affectscope.engine.readers import read
from affectscope.engine.recording import (
    Annotation,
    ArraySource,
    Channel,
    ChannelRef,
    Recording,
    Segment,
    Stream,
)
from tests.engine.exporters.sessions import FORMATS, exported, hard_session, read_foreign, trace_of


def one_stream(samples, rate_hz=100, channels=None, **parts):
    samples = np.atleast_2d(samples)
    channels = channels or [Channel(f"C{n}", "eeg", "µV") for n in range(len(samples))]
    return Recording((Stream.from_array("S", rate_hz, channels, samples),), **parts)


def test_padding_holds_the_last_value_and_is_annotated(tmp_path):
    skin = one_stream(np.full(999, 33.0), channels=[Channel("Skin", "temperature", "°C")])
    path, result = exported(skin, tmp_path, "edf")
    found = read_foreign(path, "edf")
    assert trace_of(found, "Skin").values == pytest.approx(np.full(1000, 33.0))
    assert found.events == [(9.99, 0.01, "BAD_padding/S")]
    assert any("0.01 s of padding" in change for change in result.changes)
    assert read(path).streams[0].sample_count == 999


@pytest.mark.parametrize("format", ["edf", "bdf"])
def test_350_markers_with_accents_all_come_back(tmp_path, format):
    marks = tuple(Annotation(30 + n / 200, 0, f"stimulus élevé ñ {n} 仰卧") for n in range(350))
    path, _ = exported(one_stream(np.zeros(6000), annotations=marks), tmp_path, format)
    raw = mne.io.read_raw(path, verbose="error")
    opened = (edfio.read_edf if format == "edf" else edfio.read_bdf)(path)
    for found in (
        [(onset_s, text) for onset_s, _, text in read_foreign(path, format).events],
        list(zip(raw.annotations.onset, raw.annotations.description, strict=True)),
        [(mark.onset, mark.text) for mark in opened.annotations],
    ):
        assert found == [(pytest.approx(mark.onset_s), mark.label) for mark in marks]


def test_flat_offset_and_spiky_channels_are_within_a_step_and_bdf_is_offered(tmp_path):
    noise = np.random.default_rng(0).normal(0, 5, 3000)
    spiky = noise.copy()
    spiky[1500] = 200_000
    samples = np.array([np.zeros(3000), np.full(3000, -0.1), noise + 250_000, spiky, noise * 1e-9])
    changes = {}
    for format in ("edf", "bdf"):
        path, result = exported(one_stream(samples), tmp_path, format)
        changes[format] = [change for change in result.changes if "Coarse" in change]
        for wanted, trace in zip(samples, read_foreign(path, format).traces.values(), strict=True):
            assert np.abs(trace.values - wanted).max() <= trace.step * 0.51
            assert not np.ptp(wanted) or trace.step < np.ptp(wanted) / 30_000
    (offer,) = changes["edf"]
    assert "BDF" in offer and "C3" in offer and "C2" not in offer
    assert changes["bdf"] == []


def test_what_edf_cannot_spell_is_written_and_listed(tmp_path):
    samples = np.tile(np.linspace(5, 6, 1000), (3, 1))
    samples[0, :3] = samples[0, 400:500] = np.nan
    samples[2] = np.nan
    long = "Skin conductance, left hand", "Skin conductance, right hand"
    channels = [*(Channel(label, "gsr", "µS") for label in long), Channel("T", "temperature", "°C")]
    path, result = exported(one_stream(samples, channels=channels), tmp_path, "edf")
    found = read_foreign(path, "edf")
    assert list(found.traces) == ["BIO Skin conduct", "BIO Skin condu~2", "Temp T"]
    assert found.traces["BIO Skin conduct"].values.min() >= 5
    assert (4, 1, "BAD_missing@@BIO Skin conduct") in found.events
    for change in ("µS → uS", "°C → degC", "right hand → BIO Skin condu~2", "BAD_missing"):
        assert change in " ".join(result.changes)
    assert read(path).streams[0].channels == tuple(channels)


@pytest.mark.parametrize("format", FORMATS)
def test_a_dropout_and_twin_annotations_on_several_channels_are_exported(tmp_path, format):
    samples = np.ones((3, 1000))
    samples[:2, 200:300], samples[2, 200:300] = np.nan, np.inf
    twins = tuple(Annotation(5, 1, "blink", channels=(ChannelRef("S", c),)) for c in ("C0", "C1"))
    found = read(exported(one_stream(samples, annotations=twins), tmp_path, format)[0])

    def marked(label):
        return [ref.label for m in found.annotations if m.label == label for ref in m.channels]

    assert marked("blink") == ["C0", "C1"]
    if format in ("edf", "bdf"):
        assert marked("BAD_missing") == ["C0", "C1", "C2"]
    else:
        assert np.array_equal(found.streams[0].read(), samples, equal_nan=True)


def test_mne_gets_types_scales_and_channel_spans(tmp_path):
    session = hard_session()
    raw = mne.io.read_raw_edf(
        exported(session, tmp_path, "edf")[0], infer_types=True, verbose="error"
    )
    types = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
    assert types == {
        "Fp1": "eeg",
        "O2": "eeg",
        "Chest": "ecg",
        "EDA": "bio",
        "Skin": "temperature",
        "Pulse": "bio",
    }
    assert np.allclose(
        raw.get_data("Fp1")[0, :999], session.streams[0].read()[0, :999] * 1e-6, atol=1e-8
    )
    raw = mne.io.read_raw_edf(tmp_path / "out.edf", verbose="error")
    (span,) = [mark for mark in raw.annotations if mark["description"] == "BAD/muscle"]
    assert span["ch_names"] == ("EEG Fp1", "EEG O2")
    assert "trial/HVHA/valence=7.5/arousal=6/" in " ".join(raw.annotations.description)


@pytest.mark.parametrize("format", ["edf", "bdf"])
def test_marker_codes_and_counts_are_exact(tmp_path, format):
    codes = np.repeat([0.0, 255, 0, 4, 7], 100)
    channels = [Channel("Status", "marker"), Channel("Count", "marker")]
    path, _ = exported(one_stream([codes, codes + 40_000], channels=channels), tmp_path, format)
    assert np.array_equal(mne.io.read_raw(path, verbose="error").get_data("Status")[0], codes)
    assert np.array_equal(trace_of(read_foreign(path, format), "Count").values, codes + 40_000)


def test_native_rates_need_no_resampling(tmp_path):
    rates_hz = [512, 51.2, 7.5, 0.2]
    streams = tuple(
        Stream.from_array(f"S{n}", hz, [Channel(f"C{n}")], np.arange(hz * 20))
        for n, hz in enumerate(rates_hz)
    )
    path, result = exported(
        Recording(streams, started_at=datetime(2020, 1, 2, 3, 4, 5)), tmp_path, "edf"
    )
    with pyedflib.EdfReader(str(path)) as file:
        assert list(file.getSampleFrequencies()) == rates_hz
        assert file.getStartdatetime() == datetime(2020, 1, 2, 3, 4, 5)
    assert not any("repeated" in change or "padding" in change for change in result.changes)


def test_samples_that_a_second_clock_costs_are_counted_exactly(tmp_path):
    ramp = ArraySource(np.arange(13_000)[np.newaxis])
    fast = Stream("B", 130, (Channel("Ramp"),), (Segment(0, 13_000, 0.006, 130.117),), ramp)
    recording = Recording((*one_stream(np.zeros((64, 10_000))).streams, fast))
    path, result = exported(recording, tmp_path, "edf")
    lost = 13_000 - len(np.unique(trace_of(read_foreign(path, "edf"), "Ramp").values))
    assert lost and f"B: {lost} of 13000 samples left out" in " ".join(result.changes)


class Endless:
    def read(self, first, stop, rows=None):
        return np.broadcast_to(
            np.arange(first, stop, dtype=np.float32) % 7, (len(rows or range(32)), stop - first)
        )


@pytest.mark.parametrize("format", FORMATS)
def test_memory_does_not_grow_with_length(tmp_path, format):
    def peak_bytes(count):
        channels = tuple(Channel(f"C{n}", "eeg", "µV") for n in range(32))
        stream = Stream("S", 512, channels, (Segment(0, count, 0, 512),), Endless())
        tracemalloc.start()
        try:
            exported(Recording((stream,)), tmp_path, format, overwrite=True)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    exported(one_stream([0.0]), tmp_path, format)
    short, long = peak_bytes(140_000), peak_bytes(420_000)
    assert long - short < 280_000 * 32 * 4 / 10
