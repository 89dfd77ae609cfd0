from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from affectscope.engine.readers import ReadOptions, find_sources, read
from affectscope.engine.recording import (
    Annotation,
    AnnotationKind,
    ArraySource,
    Channel,
    Recording,
    Segment,
    Stream,
    Trial,
)
from affectscope.engine.sessions.hdf5 import write_session
from tests.engine.exporters.sessions import (
    FORMATS,
    assert_annotations_return,
    assert_samples_return,
    exported,
    hard_session,
    read_foreign,
    timed_stream,
    trace_of,
)

every_format = pytest.mark.parametrize("format", FORMATS)


def lost_samples(result, stream):
    lines = [line for line in result.changes if line.startswith(f"{stream.name}: ")]
    return sum(int(line.split(": ")[1].split()[0]) for line in lines if "left out to keep" in line)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    path = tmp_path_factory.mktemp("session") / "session.h5"
    write_session(hard_session(), path)
    return read(path, edited=False)


@every_format
def test_other_readers_get_a_session_with_mixed_rates_drift_and_a_gap(session, tmp_path, format):
    path, result = exported(session, tmp_path, format)
    found = read_foreign(path, format)
    assert len(session.stream("Cap").gaps) == 1
    assert lost_samples(result, session.stream("Cap")) == 0
    for stream in session.streams:
        for row, channel in enumerate(stream.channels):
            trace = trace_of(found, channel.label)
            assert_samples_return(stream, row, trace, lost=lost_samples(result, stream))
    assert_annotations_return(session.annotations, found, 1 / 500)
    kinds = [trace_of(found, label).kind.lower() for label in ("Fp1", "Chest", "EDA", "Skin")]
    assert kinds == ["eeg", "ecg", "gsr", "temp" if format == "bids" else "temperature"]
    units = [trace_of(found, label).unit for label in ("EDA", "Skin")]
    spelled = {
        "edf": ["uS", "degC"],
        "bdf": ["uS", "degC"],
        "fif": [None, None],
        "bids": ["µS", "oC"],
    }
    assert units == spelled.get(format, ["µS", "°C"])


@every_format
def test_our_reader_gets_back_everything(session, tmp_path, format):
    found = read(exported(session, tmp_path, format)[0])

    def rounded(marks, *names):
        return [replace(m, **{n: round(getattr(m, n), 3) for n in names}) for m in marks]

    assert (found.simulated, found.participant) == (True, "P 07")
    assert found.started_at.replace(tzinfo=None) == session.started_at.replace(tzinfo=None)
    assert rounded(found.trials, "onset_s", "duration_s") == list(session.trials)
    span = "onset_s", "duration_s"
    assert rounded(found.annotations, *span) == rounded(session.annotations, *span)
    assert rounded(found.estimates, "time_s") == list(session.estimates)
    assert rounded(found.corrections, "time_s") == list(session.corrections)
    for before, after in zip(session.streams, found.streams, strict=True):
        assert (after.name, after.rate_hz, after.channels) == (
            before.name,
            before.rate_hz,
            before.channels,
        )
        assert np.allclose(after.gaps, before.gaps, atol=1 / before.rate_hz)
    assert np.allclose(found.stream("Cap").read(), session.stream("Cap").read(), atol=0.003)


@every_format
def test_a_folder_of_exports_holds_each_recording_once(session, tmp_path, format):
    exported(session, tmp_path, format)
    found = find_sources([tmp_path])
    assert ([source.participant for source in found.sources], found.problems) == (["P 07"], ())


@pytest.mark.parametrize("format", ["edf", "fif", "bids"])
def test_last_marker_is_on_its_pulse_after_an_hour_of_drift(tmp_path, format):
    count = round(3600 * 499.83)
    pulse = np.zeros(count, np.int16)
    pulse[-100] = 1000
    segments = (Segment(0, count, 0.0, 499.83),)
    cap = Stream("Cap", 500, (Channel("Cz", "eeg", "µV"),), segments, ArraySource(pulse[None]))
    wrist = Stream.from_array(
        "Wrist", 4, [Channel("EDA", "gsr", "µS")], np.ones(14_400, np.float32)
    )
    recording = Recording(
        (cap, wrist), annotations=(Annotation((count - 100) / 499.83, 0, "last"),)
    )
    found = read_foreign(exported(recording, tmp_path, format)[0], format)
    trace = trace_of(found, "Cz")
    (marker_s,) = [onset_s for onset_s, _, text in found.events if text == "last"]
    assert abs(trace.times_s[trace.values.argmax()] - marker_s) <= 1 / 500


@every_format
def test_two_gaps_are_in_one_stream_only_and_move_nothing(tmp_path, format):
    times_s = np.arange(6000) / 100
    kept = times_s[~(((times_s >= 5) & (times_s < 5.2)) | ((times_s >= 10) & (times_s < 50)))]
    streams = (
        timed_stream("A", 100, [Channel("Cz", "eeg", "µV")], kept, kept),
        timed_stream("B", 100, [Channel("Belt", "respiration")], times_s, times_s),
    )
    recording = Recording(streams, annotations=(Annotation(55, 0, "late"),))
    path, _ = exported(recording, tmp_path, format)
    found = read(path)
    assert np.allclose(found.stream("A").gaps, [(5, 5.2), (10, 50)])
    assert found.stream("B").gaps == []
    assert found.stream("A").read_span(55, 55.01)[0, 0] == pytest.approx(55, abs=0.002)
    if format != "h5":
        gaps = [event for event in read_foreign(path, format).events if "BAD_gap" in event[2]]
        assert np.allclose([gap[:2] for gap in gaps], [(5, 0.2), (10, 40)], atol=1e-4)


@every_format
@pytest.mark.parametrize("counts", [(0,), (1,), (2,), (0, 1, 2, 300)])
def test_streams_of_hardly_any_samples_are_exported(tmp_path, format, counts):
    streams = tuple(
        Stream.from_array(f"S{n}", 100, [Channel(f"C{n}", "eeg", "µV")], np.arange(n, dtype=float))
        for n in counts
    )
    recording = Recording(streams, annotations=(Annotation(0, 0, "go"),), simulated=True)
    path, _ = exported(recording, tmp_path, format)
    if format == "bids" and counts == (0,):
        assert "go" in next(path.rglob("*_events.tsv")).read_text()
        return
    found = read(path)
    assert [mark.label for mark in found.annotations] == ["go"]
    assert found.simulated
    for count in filter(None, counts):
        assert np.allclose(found.stream(f"S{count}").read(), np.arange(count), atol=0.01)


@every_format
def test_separate_trials_do_not_become_each_others_past(tmp_path, format):
    segments = tuple(Segment(n * 256, 256, n * 2.0, 128, time_known=False) for n in range(3))
    stream = Stream(
        "S", 128, (Channel("Cz", "eeg", "µV"),), segments, ArraySource(np.ones((1, 768)))
    )
    assert read(exported(Recording((stream,)), tmp_path, format)[0]).streams[0].segments == segments


@pytest.mark.parametrize("format", ["csv", "h5", "edf"])
def test_irregular_measurements_are_kept_or_listed(session, tmp_path, format):
    times_s, values = np.array([1.0, 1.0, 2.5]), np.array([[0.8, 0.9, 0.7]])
    beats = Stream("IBI", 0, (Channel("Interval", unit="s"),), (), ArraySource(values), times_s)
    path, result = exported(replace(session, streams=(*session.streams, beats)), tmp_path, format)
    if format == "edf":
        assert any("no fixed rate" in change and "IBI" in change for change in result.changes)
    else:
        assert np.array_equal(read(path).stream("IBI").read(), values)
        assert np.allclose(read(path).stream("IBI").irregular_times_s, times_s, atol=1e-5)


texts = st.text(
    st.characters(exclude_categories=["Cc", "Cs", "Cn", "Co", "Zl", "Zp"]), max_size=24
) | st.sampled_from(
    [
        "trial/x",
        "BAD_gap/S0",
        "bad day",
        "n/a",
        "=1+1",
        "'=x",
        "-5",
        'a"b',
        "a,b;c",
        "1e3",
        "a:b",
        "time_s",
        "#1",
    ]
)
rates = st.sampled_from([0.5, 1, 4, 7.5, 32, 51.2, 100, 128, 130, 250, 500, 1000 / 3])


@st.composite
def recordings(draw):
    random = np.random.default_rng(draw(st.integers(0, 99)))
    duration_s, streams = draw(st.floats(2, 25)), []
    for number in range(draw(st.integers(1, 3))):
        rate_hz = draw(rates)
        true_hz = rate_hz * (1 + draw(st.sampled_from([0, 0, 1e-6, -4e-4, 9e-4])))
        count, start_s = max(2, int(duration_s * rate_hz / 2)), draw(st.floats(0, 1))
        resumes_s = start_s + count / true_hz + draw(st.floats(2 / rate_hz, 5))
        segments = Segment(0, count, start_s, true_hz), Segment(count, count, resumes_s, true_hz)
        segments = segments[: draw(st.integers(1, 2))]
        kind = draw(
            st.sampled_from([("eeg", "µV"), ("gsr", "nS"), ("temperature", "°C"), ("pupil", "mm")])
        )
        offset, spread = draw(
            st.sampled_from([(0, 50), (-25_000, 3), (0, 1e-5), (3e9, 1e4), (7, 0)])
        )
        samples = random.normal(offset, spread, (1, count * len(segments)))
        channels = (Channel(draw(texts), *kind),)
        streams.append(Stream(f"S{number}", rate_hz, channels, segments, ArraySource(samples)))
    end_s = Recording(tuple(streams)).duration_s
    marks = st.builds(
        Annotation, st.floats(0, end_s * 0.99), st.just(0.0), texts, st.sampled_from(AnnotationKind)
    )
    cells = texts.filter(lambda text: text not in ("", "n/a"))
    trial = Trial("p", 0, end_s, draw(texts), stimulus=draw(cells), extra={"mine": draw(cells)})
    return Recording(
        tuple(streams), (trial,), tuple(draw(st.lists(marks, max_size=5))), participant="p"
    )


@every_format
@settings(max_examples=15)
@given(recording=recordings(), crop=st.none() | st.tuples(st.floats(0, 0.5), st.floats(0.55, 1)))
def test_any_rates_lengths_crops_and_labels_come_back(tmp_path_factory, format, recording, crop):
    span = tuple(share * recording.duration_s for share in crop) if crop else (0, np.inf)
    options = {"start_s": span[0], "stop_s": span[1]} if crop else {}
    path, result = exported(recording, tmp_path_factory.mktemp("any"), format, **options)
    filled = [stream for stream in recording.streams if stream.pieces(*span)]
    if not filled:
        return
    found, ours = read_foreign(path, format), read(path)
    order = [stream.name for stream in ours.streams if stream.sample_count]
    if format == "bids":
        order = order[:1] + sorted(order[1:])
    traces = dict(zip(order, (t for t in found.traces.values() if len(t.values)), strict=True))
    for stream in filled:
        assert_samples_return(stream, 0, traces[stream.name], span, lost_samples(result, stream))
        (before,), (after,) = stream.channels, ours.stream(stream.name).channels
        assert (after.signal, after.unit) == (before.signal, before.unit)
    inside = [
        mark for mark in recording.annotations if span[0] - 1e-6 <= mark.onset_s < span[1] - 1e-6
    ]
    changed = any("names a channel" in change for change in result.changes)
    wanted = sorted((mark.label, mark.kind, mark.onset_s - span[0]) for mark in inside)
    got = sorted((mark.label, mark.kind, mark.onset_s) for mark in ours.annotations)
    assert changed or [mark[:2] for mark in got] == [mark[:2] for mark in wanted]
    one_sample_s = 1 / max(stream.rate_hz for stream in filled)
    for mark in inside:
        assert min(abs(event[0] - mark.onset_s + span[0]) for event in found.events) <= one_sample_s
    (before,), (after,) = recording.trials, ours.trials
    assert (after.stimulus, after.extra) == (before.stimulus, before.extra)
    assert changed or after.label == before.label


REAL_FILES = [
    "stress-predict/S02.zip",
    "eegmat/Subject00_2.edf",
    "formats/mne-python/test.bdf",
    "formats/mne-python/test_uneven_samp.edf",
    "formats/mne-python/duplicate_channel_labels.edf",
    "formats/mne-python/test.vhdr",
    "formats/mne-bids-tiny/tiny_bids",
    "formats/edfio/short_psg.edf",
    "formats/edfio/test_subsecond.edf",
    "formats/pyedflib/test_utf8.edf",
    "formats/xdf/clock_resets.xdf",
    "formats/xdf/empty_streams.xdf",
    "formats/biopac/physio-5.0.1-c.acq",
    "formats/openbci/OpenBCI_GUI-v6-blinks-jawClench-alpha.txt",
    "formats/muse-lsl/recording_2018-06-06-18.42.19.csv.csv",
    "formats/neurokit2/bio_eventrelated_100hz.csv",
]


def assert_real_file_returns(recording, folder, format, stop_s=None):
    path, result = exported(recording, folder, format, stop_s=stop_s)
    found, span = read_foreign(path, format), (0, stop_s or np.inf)
    ours = [s.name for s in read(path).regular_streams if s.sample_count]
    streams = [stream for stream in recording.regular_streams if stream.pieces(*span)]
    if format == "bids":
        first = ours[:1] if path.suffix == ".vhdr" else []
        streams.sort(
            key=lambda s: (s.name not in first, "".join(filter(str.isalnum, s.name)) + "_")
        )
    irregular = sum(len(s.channels) for s in read(path).streams if not s.is_regular) * (
        format == "csv"
    )
    traces = [trace for trace in found.traces.values() if len(trace.values)]
    places = [(stream, row) for stream in streams for row in range(len(stream.channels))]
    assert len(places) <= len(traces) <= len(places) + irregular
    for (stream, row), trace in zip(places, traces, strict=False):
        assert_samples_return(stream, row, trace, span, lost_samples(result, stream))
    marks = [mark for mark in recording.annotations if 0 <= mark.onset_s < span[1]]
    assert_annotations_return(marks, found, 1 / max(stream.rate_hz for stream in streams))


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files_come_back_in_every_format(data, tmp_path, name):
    options = ReadOptions(rate_hz=100) if "100hz" in name else ReadOptions()
    recording = read(data / name, options)
    values = sum(stream.sample_count * len(stream.channels) for stream in recording.streams)
    stop_s = recording.duration_s * 150_000 / values if values > 300_000 else None
    for format in FORMATS:
        assert_real_file_returns(recording, tmp_path, format, stop_s)


@pytest.mark.parametrize("simulated", [True, False])
def test_a_csv_export_on_its_own_still_says_whether_it_is_simulated(session, tmp_path, simulated):
    path, _ = exported(replace(session, simulated=simulated), tmp_path, "csv")
    (tmp_path / "alone").mkdir()
    alone = read(path.rename(tmp_path / "alone" / path.name))
    assert alone.simulated == simulated
    assert "simulated" not in [channel.label for _, channel in alone.channels()]


@pytest.mark.parametrize("simulated", [True, False])
def test_bids_eeg_without_its_sidecars_says_whether_it_is_simulated(session, tmp_path, simulated):
    exported(replace(session, simulated=simulated), tmp_path, "bids")
    for sidecar in [*tmp_path.rglob("*.json"), *tmp_path.rglob("*.tsv*")]:
        sidecar.unlink()
    assert read(next(tmp_path.rglob("*_eeg.vhdr"))).simulated == simulated
