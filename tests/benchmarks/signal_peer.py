"""The peer: a tuned MNE and NeuroKit2 script for a DEAP trial. Run as a module, it does files."""

import pickle
import sys
import warnings
from pathlib import Path

import mne
import neurokit2 as nk
import numpy as np
import pandas as pd

RATE_HZ = 128
_BANDS_HZ = ((4, 8), (8, 13), (13, 30), (30, 45))


def eeg_features(eeg, rate_hz=RATE_HZ):
    """IIR filter, average reference, Welch and moments."""
    iir = {"order": 4, "ftype": "butter", "output": "sos", "padlen": int(rate_hz)}
    eeg = mne.filter.filter_data(eeg, rate_hz, 4, 45, method="iir", iir_params=iir, verbose=False)
    eeg -= eeg.mean(axis=0)
    length = 2 * int(rate_hz)
    density, hertz = mne.time_frequency.psd_array_welch(
        eeg, rate_hz, fmax=45, n_fft=length, n_overlap=length // 2, verbose=False
    )
    power = np.array([density[:, (hertz >= a) & (hertz < b)].sum(axis=1) for a, b in _BANDS_HZ])
    squares, first = eeg * eeg, np.diff(eeg)
    variance = squares.mean(axis=1)
    moments = (squares * eeg).mean(axis=1) / variance**1.5, (squares * squares).mean(axis=1)
    hjorth = first.var(axis=1) / variance, np.diff(first).var(axis=1) / first.var(axis=1)
    return np.concatenate([*power, *(power / power.sum(axis=0)), variance, *moments, *hjorth])


def trial_features(trial):
    """Adds cvxEDA at 8 Hz, cleaning and peak functions, and time and frequency HRV."""
    features = list(eeg_features(trial[:32]))
    skin = -trial[36].reshape(-1, RATE_HZ // 8).mean(axis=1)
    parts = nk.eda_phasic((skin - skin.mean()) / skin.std(), 8, method="cvxeda")
    responses = nk.eda_findpeaks(parts["EDA_Phasic"].to_numpy(), 8)
    features += [*parts.mean(), len(responses["SCR_Peaks"])]
    beats = nk.ppg_findpeaks(nk.ppg_clean(trial[38], RATE_HZ), RATE_HZ)["PPG_Peaks"]
    features += [*nk.hrv_time(beats, RATE_HZ).iloc[0], *nk.hrv_frequency(beats, RATE_HZ).iloc[0]]
    breaths = nk.rsp_findpeaks(nk.rsp_clean(trial[37], RATE_HZ), RATE_HZ)["RSP_Peaks"]
    features += [np.diff(breaths).mean(), trial[39].mean(), np.gradient(trial[39]).std()]
    for muscle in trial[34:36]:
        envelope = nk.signal_filter(np.abs(muscle - muscle.mean()), RATE_HZ, highcut=3)
        features += [envelope.mean(), envelope.std()]
    eyes = nk.eog_clean(trial[33], RATE_HZ)
    return [*features, len(nk.signal_findpeaks(eyes, relative_height_min=2)["Peaks"])]


def events(ecg, pulse, breathing, skin):
    """Each is samples and their rate. The cleaning and peak functions only, without cvxEDA."""
    slow = skin[0].reshape(-1, skin[1] // 8).mean(axis=1)
    return (
        nk.ecg_findpeaks(nk.ecg_clean(*ecg), ecg[1]),
        nk.ppg_findpeaks(nk.ppg_clean(*pulse), pulse[1]),
        nk.rsp_findpeaks(nk.rsp_clean(*breathing), breathing[1]),
        nk.eda_findpeaks(nk.eda_phasic(slow, 8)["EDA_Phasic"].to_numpy(), 8),
    )


def deap_trials(path):
    """Only for files that the benchmark itself has written."""
    return pickle.loads(path.read_bytes(), encoding="latin1")["data"][:, :, 3 * RATE_HZ :]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    out, *paths = map(Path, sys.argv[1:])
    pd.DataFrame([trial_features(t) for path in paths for t in deap_trials(path)]).to_csv(out)
