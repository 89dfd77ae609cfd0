"""Simulated people, and their feature tables."""

from affectscope.engine.features.extract import recording_features
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.tabulate import joined
from affectscope.engine.simulation.participant import simulate_session

RATES_HZ = {"eeg": 128.0, "gsr": 16.0, "bvp": 64.0, "emg": 256.0}


def session(seed, **options):
    options = {"trials": 16, "trial_s": 15.0, "baseline_s": 15.0, "rates_hz": RATES_HZ} | options
    return simulate_session(seed=seed, participant=f"p{seed}", **options).recording


def measured(*recordings):
    settings = ProcessingSettings()
    return joined([recording_features(r, window_s=5, settings=settings) for r in recordings])
