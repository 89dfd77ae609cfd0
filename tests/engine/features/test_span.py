import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from affectscope.engine.errors import InputError
from affectscope.engine.features import registry, span
from affectscope.engine.features.catalogue import describe_feature
from affectscope.engine.features.events import find_events
from affectscope.engine.features.reference import reference_page
from affectscope.engine.features.settings import ProcessingSettings, save_settings, saved_settings
from affectscope.engine.features.span import analyse_span, supervised
from affectscope.engine.recording import (
    Annotation,
    AnnotationKind,
    Channel,
    ChannelRef,
    Recording,
    Segment,
    Stream,
)
from affectscope.engine.simulation.participant import State, simulate
from affectscope.plugins.gsr import GsrProcessor
from tests.plugins.scoring import analyse, heart, one_channel, skin, times_of


@pytest.fixture(scope="module")
def person():
    return simulate([State(0, 7, 7)], 70, seed=5).recording


def test_given_excerpts_a_later_clock_fit_changes_no_feature(person):
    first = analyse_span(person, 10, 40)

    def refitted(stream):
        moved = replace(stream.segments[0], start_s=0.013, rate_hz=stream.rate_hz * 0.9997)
        return replace(stream, segments=(moved,))

    later = replace(person, streams=tuple(map(refitted, person.streams)))
    np.testing.assert_equal(
        analyse_span(later, 10, 40, excerpts=first.excerpts).features, first.features
    )
    assert analyse_span(later, 10, 40).excerpts != first.excerpts


def test_events_lie_on_the_recordings_clock_when_a_device_runs_slow():
    beats_s = np.arange(0.5, 59.5, 0.8)
    stream = one_channel("ecg", heart("ecg", beats_s), 250).streams[0]
    slow = replace(stream, segments=(Segment(0, stream.sample_count, 100.0, 249.0),))
    found_s = times_of(analyse_span(Recording((slow,)), 100, 160).events)
    assert found_s == pytest.approx(100 + beats_s * 250 / 249, abs=0.003)


def test_events_of_a_long_recording_are_neither_lost_nor_doubled_between_pieces():
    samples = np.tile(heart("ecg", np.arange(-1, 62.0)), 6)
    found_s = times_of(find_events(one_channel("ecg", samples, 250)))
    assert found_s[found_s > 0.5][:359] == pytest.approx(np.arange(1, 360), abs=0.01)


def test_a_bad_span_on_one_channel_leaves_the_others_whole(person):
    lead = ChannelRef("Simulated ECG", "ECG")
    marked = replace(
        person, annotations=(Annotation(10, 15, kind=AnnotationKind.BAD, channels=(lead,)),)
    )
    result = analyse_span(marked, 0, 60)
    assert result.usable["ecg"] == pytest.approx(0.75, abs=0.03)
    assert result.usable["gsr"] == 1
    assert result.verdicts[lead].reason.startswith("Marked bad")


@pytest.mark.parametrize(("unit", "gravity"), [("g", 1), ("m/s²", 9.81), ("unknown", 16384)])
def test_movement_is_left_out(unit, gravity):
    axes = np.zeros((3, 60 * 32)) + np.array([[0], [0], [1.0]])
    axes[0, 20 * 32 : 32 * 32] = 0.5 * np.sin(np.arange(12 * 32))
    sensor = Stream.from_array(
        "ACC", 32, [Channel(a, "motion", unit) for a in "xyz"], gravity * axes
    )
    result = analyse(
        Recording((*one_channel("gsr", skin({10: 1, 25: 1}), 32, "µS").streams, sensor))
    )
    assert result.usable["gsr"] == pytest.approx(0.79, abs=0.02)
    assert times_of(result.events) == pytest.approx([11.1], abs=0.2)
    assert result.verdicts["gsr", "GSR"].reason.startswith("Movement")


def test_of_two_channels_of_one_signal_the_user_can_choose():
    channels = [Channel(label, "gsr", "µS") for label in ("left", "right")]
    both = Recording((Stream.from_array("EDA", 32, channels, np.array([skin({}), 2 * skin({})])),))
    assert analyse(both).features["gsr.level"] == pytest.approx(5, abs=0.01)
    chosen = analyse(both, channels={"gsr": ("Right",)})
    assert chosen.features["gsr.level"] == pytest.approx(10, abs=0.01)
    assert chosen.inputs["gsr"].channels == ("right",)
    assert len(chosen.verdicts) == 2
    assert not analyse(both, channels={"gsr": ("absent",)}).features


def test_a_partly_clipped_signal_keeps_its_times_and_loses_its_amplitudes():
    samples = np.minimum(heart("bvp", np.arange(0.5, 60, 0.8)), 0.95)
    result = analyse(one_channel("bvp", samples, 250))
    assert result.features["cardiac.rate"] == pytest.approx(75, abs=0.5)
    assert result.reasons["cardiac.pulse_amplitude"].startswith("Clipped")


def test_a_processor_that_raises_costs_only_its_own_features(person, monkeypatch):
    monkeypatch.setattr(GsrProcessor, "measure", lambda *_: 1 / 0)
    ran, failed = [], {}
    with supervised({"eog"}, ran.append, failed.__setitem__):
        result = analyse_span(person, 0, 20)
    assert "ZeroDivisionError" in failed["gsr"] and result.failures == failed
    assert "failed" in result.reasons["gsr.level"]
    assert "switched off" in result.reasons["eog.vertical.sd"]
    assert 50 < result.features["cardiac.rate"] < 120
    assert ran[:2] == ["eeg", "gsr"] and ran[-1] == ""


def test_cross_modal_features_follow_a_real_coupling():
    times_s = np.arange(60 * 256) / 256
    rng, effort = np.random.default_rng(0), 1.5 + np.sin(2 * np.pi * times_s / 15)
    scalp = rng.normal(0, 3, len(times_s)) + 10 / effort * np.sin(2 * np.pi * 10 * times_s)
    beats_s = [0.5]
    while beats_s[-1] < 59:
        beats_s.append(beats_s[-1] + 0.8 + 0.05 * np.sin(2 * np.pi * beats_s[-1] / 8))
    parts = (
        one_channel("eeg", scalp, 256, "µV", "Cz"),
        one_channel("emg", 10 * effort * rng.normal(size=len(times_s)), 256, "µV", "neck"),
        one_channel("ecg", heart("ecg", beats_s), 250, "mV"),
        one_channel("respiration", np.cos(2 * np.pi * times_s / 8), 256),
    )
    features = analyse(Recording(tuple(part.streams[0] for part in parts))).features
    assert features["cross.neck.alpha_emg_coupling"] < -0.9
    assert abs(features["cross.neck.gamma_emg_coupling"]) < 0.5
    assert features["cross.pulse_respiration_ratio"] == pytest.approx(10, rel=0.02)
    assert features["cross.rsa"] == pytest.approx(100, rel=0.05)
    assert features["cross.rsa_coupling"] > 0.99


def test_every_feature_has_a_unit_and_a_definition(person):
    for info in map(describe_feature, analyse_span(person, 0, 10).features):
        assert info.unit and info.definition, info.name
    assert describe_feature("cardiac.rmssd").signals == ("bvp", "ecg")
    assert describe_feature("gsr.tonic_slope").unit == "µS/min"
    assert describe_feature("gsr.tonic_slope").unit_for("ohm-like") == "a.u./min"


def test_the_reference_page_is_what_the_processors_declare():
    assert (Path(__file__).parents[3] / "docs" / "features.md").read_text(
        "utf-8"
    ) == reference_page()


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"processors": {"gsrr": {}}}, "gsrr"),
        ({"processors": {"gsr": {"threshold_us": -1}}}, "gsr.threshold_us"),
        ({"processors": {"gsr": {"treshold": 1}}}, "gsr.treshold"),
        ({"channels": {"eda": ("A",)}}, "eda"),
    ],
)
def test_a_mistyped_setting_is_named(wrong, named):
    with pytest.raises(InputError, match=named):
        registry.check_settings(ProcessingSettings(**wrong))


def test_saved_settings_come_back():
    settings = ProcessingSettings(mains_hz=60, processors={"gsr": {"threshold_us": 0.05}})
    save_settings(settings)
    assert saved_settings() == settings


def test_a_span_past_the_limit_is_refused_before_it_is_read(person):
    with pytest.raises(InputError, match="--window"):
        analyse_span(person, 0, span.MAX_SPAN_SAMPLES)


def test_a_live_window_imports_no_slow_library():
    script = (
        "import sys; from affectscope.engine.features.registry import signal_types\n"
        "signal_types(); assert 'scipy' not in sys.modules\n"
        "from affectscope.engine.features.span import analyse_span\n"
        "from affectscope.engine.simulation.participant import simulate\n"
        "assert not analyse_span(simulate([], 10).recording, 0, 8).failures\n"
        "assert not {'scipy.signal', 'pandas', 'mne', 'neurokit2'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
