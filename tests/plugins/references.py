"""Our decompositions and spectra beside those of NeuroKit2 and MNE."""

import numpy as np

from affectscope.engine.features.cross import EEG_BANDS_HZ
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.span import analyse_span
from affectscope.engine.readers import read
from affectscope.engine.recording.electrodes import electrode_name
from tests.plugins.scoring import analyse, one_channel


def real_eda(data):
    """Spans of real skin conductance in µS, with their rates, by source."""
    pictures = data / "formats" / "neurokit2" / "bio_eventrelated_100hz.csv"
    finger = np.loadtxt(pictures, delimiter=",", skiprows=1, usecols=1)
    wrists = [
        read(path).stream("EDA").read()[0] for path in sorted(data.glob("stress-predict/*.zip"))
    ]
    return {
        "finger, 100 Hz": [(finger, 100), (finger[:6000], 100), (finger[6000:12000], 100)],
        "wrist, 4 Hz, 60 s": [(eda[2400:2640].astype(float), 4) for eda in wrists],
        "wrist, 4 Hz, 10 min": [(eda[2400:4800].astype(float), 4) for eda in wrists],
    }


def cvxeda_agreement(samples, rate_hz):
    """The correlation of our tonic and phasic parts with NeuroKit2's at the full rate."""
    import neurokit2 as nk

    theirs = nk.eda_phasic((samples - samples.mean()) / samples.std(), rate_hz, method="cvxeda")
    # Without a unit no dropout is bridged, so both split the same samples.
    result = analyse(one_channel("gsr", samples, rate_hz))
    ours = {trace.name: trace for trace in result.traces}
    times_s = np.arange(len(samples)) / rate_hz
    return [
        np.corrcoef(np.interp(times_s, trace.times_s, trace.samples), theirs[column])[0, 1]
        for trace, column in ((ours["tonic"], "EDA_Tonic"), (ours["phasic"], "EDA_Phasic"))
    ]


def band_power_ratios(recording, duration_s=60):
    """Our band powers over MNE's on the unfiltered samples, both with no artefact mask."""
    from mne.time_frequency import psd_array_welch

    settings = ProcessingSettings(processors={"eeg": {"artefact_sd": 1e3, "reference": "recorded"}})
    features = analyse_span(recording, 0, duration_s, settings, signals=["eeg"]).features
    stream = next(stream for stream in recording.streams if stream.rows_of("eeg"))
    rows = [row for row in stream.rows_of("eeg") if electrode_name(stream.channels[row].label)]
    length = round(2 * stream.rate_hz)
    density, hertz = psd_array_welch(
        stream.read_span(0, duration_s, rows),
        stream.rate_hz,
        n_fft=length,
        n_overlap=length // 2,
        window="hann",
        verbose=False,
    )
    return np.array(
        [
            features[f"eeg.{electrode_name(stream.channels[row].label)}.{band}_power"]
            / np.trapezoid(spectrum[inside], hertz[inside])
            for row, spectrum in zip(rows, density, strict=True)
            for band, (low, high) in EEG_BANDS_HZ.items()
            for inside in [(hertz >= low) & (hertz <= high)]
        ]
    )
