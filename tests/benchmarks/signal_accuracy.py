"""How well events and spectra agree with references: `python -m tests.benchmarks.signal_accuracy`.

Constants were chosen on the development records alone, and then checked on the held-out ones.
"""

import warnings

import numpy as np

from affectscope.engine.features.cross import EEG_BANDS_HZ
from affectscope.engine.features.events import find_events
from affectscope.engine.readers import read
from affectscope.engine.simulation.participant import simulate_session
from tests.benchmarks.measure import DATA
from tests.plugins import references
from tests.plugins.scoring import (
    BIDMC_HZ,
    BREATH_LAGS_S,
    PULSE_LAGS_S,
    bidmc,
    detected,
    f1,
    mitdb,
    simulated_scores,
    wrist_agreement,
)

BIDMC = {"development": (2, 10, 18, 26, 34, 42, 50), "held out": (6, 14, 22, 30, 38, 46)}
MITDB = {"development": (100, 105, 203), "held out": (106, 208)}


def _neurokit(kind, samples, rate_hz):
    import neurokit2 as nk

    clean, peaks = getattr(nk, f"{kind}_clean"), getattr(nk, f"{kind}_peaks")
    with warnings.catch_warnings(action="ignore"):
        found = peaks(clean(samples, rate_hz), rate_hz)[1]
    key = {"ecg": "ECG_R_Peaks", "ppg": "PPG_Peaks", "rsp": "RSP_Peaks"}[kind]
    return np.array(found[key]) / rate_hz


def pulse_f1(number):
    """The reference is NeuroKit2's R peaks in lead II, so that none of it is our own."""
    signals, _ = bidmc(DATA, number)
    beats_s = _neurokit("ecg", signals["II"], BIDMC_HZ)
    found = (
        detected("bvp", signals["PLETH"], BIDMC_HZ),
        _neurokit("ppg", signals["PLETH"], BIDMC_HZ),
    )
    return [f1(each, beats_s, 0.15, PULSE_LAGS_S) for each in found]


def breath_f1(number):
    signals, (breaths_s, _) = bidmc(DATA, number)
    belt = signals["RESP"]
    found = detected("respiration", belt, BIDMC_HZ), _neurokit("rsp", belt, BIDMC_HZ)
    return [f1(each, breaths_s, 0.5, BREATH_LAGS_S) for each in found]


def ecg_f1(number):
    lead, rate_hz, beats_s = mitdb(DATA, number)
    found = detected("ecg", lead, rate_hz, "mV"), _neurokit("ecg", lead, rate_hz)
    return [f1(each, beats_s, 0.15) for each in found]


def event_scores():
    """For each task: its target, and ours and NeuroKit2's mean F1 for each set of records."""
    for task, score, sets, target in (
        ("Pulse F1, bidmc", pulse_f1, BIDMC, 0.99),
        ("ECG F1, mitdb", ecg_f1, MITDB, 0.994),
        ("Breath F1, bidmc", breath_f1, BIDMC, 0.935),
    ):
        scores = {name: [score(number) for number in numbers] for name, numbers in sets.items()}
        scores["all"] = [pair for pairs in scores.values() for pair in pairs]
        yield task, target, {name: np.mean(pairs, axis=0) for name, pairs in scores.items()}


def main():
    for task, _, means in event_scores():
        for name, (ours, theirs) in means.items():
            print(f"{task}, {name}: {ours:.4f} (NeuroKit2 {theirs:.4f})")
    people = sorted((DATA / "stress-predict").glob("*.zip"))
    errors_ms, *shares = zip(*map(wrist_agreement, people), strict=True)
    errors_ms, (matched, ours, theirs) = np.concatenate(errors_ms), np.mean(shares, axis=1)
    print(
        f"Wrist pulse, {len(people)} people: median error {np.median(errors_ms):.1f} ms, "
        f"{(errors_ms < 50).mean():.1%} within 50 ms; we have {matched:.1%} of the E4's intervals; "
        f"ours cover {ours:.1%} of the time and its own {theirs:.1%}"
    )
    for name, pieces in references.real_eda(DATA).items():
        scores = np.array([references.cvxeda_agreement(*piece) for piece in pieces])
        print(
            f"cvxEDA, {name}, {len(pieces)} spans: tonic and phasic r, median "
            f"{np.median(scores, axis=0).round(4)}, least {scores.min(axis=0).round(4)}"
        )
    files = sorted((DATA / "eegmat").glob("*_2.edf"))
    ratios = np.concatenate([references.band_power_ratios(read(path)) for path in files])
    for band, off in zip(EEG_BANDS_HZ, np.abs(ratios.reshape(-1, 5) - 1).T, strict=True):
        median, most = np.nanmedian(off), np.nanmax(off)
        print(f"{band} power against MNE: median {median:.2%}, at most {most:.2%}")
    people = [simulate_session(seed=seed) for seed in range(100, 110)]
    scores = [simulated_scores(each, find_events(each.recording)) for each in people]
    for kind in scores[0]:
        print(f"Simulated {kind} F1: {np.mean([score[kind] for score in scores]):.3f}")


if __name__ == "__main__":
    main()
