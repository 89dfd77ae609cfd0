"""Recordings made of arrays, public reference records, and scores against them."""

import zipfile
from dataclasses import replace
from functools import cache

import numpy as np

from affectscope.engine.features.events import find_events
from affectscope.engine.features.intervals import beat_intervals
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.span import Analyser, Wanted, analyse_span
from affectscope.engine.readers import read
from affectscope.engine.recording import Channel, Recording, Stream
from affectscope.plugins.bvp import BvpProcessor

BIDMC_HZ = 125
_BEAT_SYMBOLS = list("NLRBAaJSVrFejnE/fQ?")


def one_channel(signal, samples, rate_hz, unit="unknown", label=None, **fields):
    channel = Channel(label or signal.upper(), signal, unit)
    return Recording(
        (Stream.from_array(signal, rate_hz, [channel], np.asarray(samples)),), **fields
    )


def analyse(recording, **settings):
    result = analyse_span(recording, 0, recording.duration_s, ProcessingSettings(**settings))
    assert not result.failures
    return result


def times_of(events, kind=None, label=None):
    kept = (e for e in events if kind in (None, e.kind) and label in (None, e.channel.label))
    return np.array([event.time_s for event in kept])


def detected(signal, samples, rate_hz, unit="unknown"):
    return times_of(find_events(one_channel(signal, samples, rate_hz, unit)))


def nearest(times_s, among_s):
    after = np.clip(np.searchsorted(among_s, times_s), 1, len(among_s) - 1)
    return after - (np.abs(among_s[after - 1] - times_s) <= np.abs(among_s[after] - times_s))


def f1(found_s, true_s, tolerance_s, lags_s=(0.0,)):
    """Each true event counts once. With several `lags_s`, the best constant one is removed."""
    if not len(found_s):
        return 0.0

    def hits(shifted_s):
        closest = nearest(shifted_s, true_s)
        return len(np.unique(closest[np.abs(true_s[closest] - shifted_s) <= tolerance_s]))

    return 2 * max(hits(found_s - lag_s) for lag_s in lags_s) / (len(found_s) + len(true_s))


PULSE_LAGS_S = np.arange(-0.2, 1.0, 0.02)
BREATH_LAGS_S = np.arange(-2.0, 2.0, 0.04)


@cache
def bidmc(data, number):
    """The signals by name, and the breaths of the makers' two annotators."""
    import pandas as pd

    stem = data / "bidmc" / f"bidmc_{number:02d}"
    signals = pd.read_csv(f"{stem}_Signals.csv.gz", skipinitialspace=True)
    marks = pd.read_csv(f"{stem}_Breaths.csv", skipinitialspace=True)
    breaths_s = [np.sort(marks[name].dropna().to_numpy(float)) / BIDMC_HZ for name in marks]
    return {name: signals[name].to_numpy() for name in signals}, breaths_s


@cache
def mitdb(data, number):
    """The first lead in mV, its rate, and the cardiologists' beats."""
    import wfdb

    stem = str(data / "mitdb" / str(number))
    record, marks = (
        wfdb.read_record(stem, channels=[0], layout="uniform"),
        wfdb.read_annotations(stem, annotator="atr"),
    )
    beats = marks.sample[np.isin(marks.symbol, _BEAT_SYMBOLS)]
    return record.signals.values[:, 0], record.metadata.fs, beats / record.metadata.fs


def wrist_agreement(path):
    """Against the intervals that an Empatica E4 reported itself, in windows of 60 s.

    Gives our normal intervals' error in ms where the E4 has the same one, the share of its
    intervals that we have, and the share of the recording that ours and its cover.
    """
    recording = read(path)
    with zipfile.ZipFile(path) as archive:
        own = np.loadtxt(archive.open("IBI.csv"), delimiter=",", skiprows=1)
    kept = []

    class Keeping(BvpProcessor):
        def measure(self, window, found):
            kept.append(beat_intervals(window, found))
            return {}

    analyser = Analyser(recording, signals=["bvp"])
    analyser.assignments = [replace(each, processor=Keeping()) for each in analyser.assignments]
    times_s, lengths_ms = [], []
    for start_s in np.arange(0, recording.duration_s - 60, 60):
        analyser.analyse(start_s, start_s + 60, wanted=Wanted.FEATURES)
        if kept:
            intervals = kept.pop()
            times_s += list(start_s + intervals.times_s[intervals.normal])
            lengths_ms += list(intervals.normal_ms)
    times_s, lengths_ms, end_s = np.array(times_s), np.array(lengths_ms), start_s + 60
    own = own[own[:, 0] < end_s]
    lag_s = max(np.arange(-0.5, 0.5, 0.02), key=lambda lag_s: f1(times_s, own[:, 0], 0.05, [lag_s]))
    closest = nearest(own[:, 0] + lag_s, times_s)
    same = np.abs(times_s[closest] - lag_s - own[:, 0]) < 0.15
    errors_ms = np.abs(lengths_ms[closest] - 1000 * own[:, 1])[same]
    return errors_ms, same.mean(), lengths_ms.sum() / 1000 / end_s, own[:, 1].sum() / end_s


def simulated_scores(simulation, events):
    """F1 against what the simulator made, by kind of event."""
    truth = simulation.truth
    bursts = [
        f1(times_of(events, "burst", name), rows[:, 0], 0.4)
        for name, rows in truth.bursts_s.items()
    ]
    return {
        "ECG beat": f1(times_of(events, "beat", "ECG"), truth.beats_s, 0.05),
        "pulse beat": f1(times_of(events, "beat", "Pulse"), truth.pulse_peaks_s, 0.1),
        "breath": f1(times_of(events, "breath"), truth.breaths_s, 0.5),
        "response": f1(times_of(events, "scr"), truth.scr_peaks_s, 1.0),
        "blink": f1(times_of(events, "blink"), truth.blinks_s, 0.15),
        "burst": np.mean(bursts),
    }


def skin(amplitudes_by_onset_s, duration_s=60, rate_hz=32):
    """5 µS, with Bateman-shaped responses and a little noise."""
    times_s = np.arange(duration_s * rate_hz) / rate_hz
    samples = 5 + np.random.default_rng(0).normal(0, 0.001, len(times_s))
    for onset_s, amplitude in amplitudes_by_onset_s.items():
        since_s = np.maximum(times_s - onset_s, 0)
        shape = np.exp(-since_s / 2) - np.exp(-since_s / 0.7)
        samples += amplitude * shape / shape.max()
    return samples


def heart(signal, beats_s, duration_s=60, rate_hz=250):
    """An ECG in mV, or a pulse with a dicrotic wave, that peaks at the beats."""
    since_s = np.arange(duration_s * rate_hz)[:, None] / rate_hz - np.asarray(beats_s)
    waves = {
        "ecg": [(0, 0.01, 1), (0.03, 0.01, -0.2), (0.25, 0.05, 0.4), (-0.16, 0.03, 0.1)],
        "bvp": [(0, 0.07, 1), (0.12, 0.1, 0.3), (0.33, 0.08, 0.4)],
    }[signal]
    shape = sum(
        size * np.exp(-0.5 * ((since_s - at_s) / width_s) ** 2) for at_s, width_s, size in waves
    )
    return shape.sum(axis=1) + np.random.default_rng(0).normal(0, 0.003, len(since_s))
