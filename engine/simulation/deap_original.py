"""Simulated files in the layout of DEAP's original BioSemi recordings, oddities included."""

from collections.abc import Iterator
from pathlib import Path

import edfio
import numpy as np

from affectscope.engine.recording import FloatArray
from affectscope.engine.simulation.deap import GENEVA_ORDER, VIDEO_S, Sitting

_RATE_HZ = 512
_TWENTE_ORDER = (
    "Fp1 AF3 F7 F3 FC1 FC5 T7 C3 CP1 CP5 P7 P3 Pz PO3 O1 Oz "
    "O2 PO4 P4 P8 CP6 CP2 C4 T8 FC6 FC2 F4 F8 AF4 Fp2 Fz Cz"
)
_LAST_IN_TWENTE = 22
_LOST_IN_S28 = (22, 23, 24)
_RANGES = {
    "uV": (-262144, 262143),
    "nS": (-262144, 262143),
    "Ohm": (0, 2097151),
    "Celsius": (-8192, 8191),
    "Boolean": (-8388608, 8388607),
}


def write_bdf(sitting: Sitting, effect: float, path: Path) -> None:
    signals = [
        edfio.BdfSignal(
            np.asarray(samples, np.float64),
            _RATE_HZ,
            label=label,
            physical_dimension=unit,
            physical_range=_RANGES[unit],
            prefiltering="No filtering" if unit == "Boolean" else "HP: DC; LP: 104 Hz",
        )
        for label, unit, samples in _channels(sitting, effect)
    ]
    edfio.Bdf(signals, recording=edfio.Recording(additional=["simulated"])).write(path)


def _channels(sitting: Sitting, effect: float) -> Iterator[tuple[str, str, FloatArray]]:
    streams = sitting.record(_RATE_HZ, effect).streams
    eeg, eog, emg, (gsr,), (breath,), (pulse,), (temperature,) = (s.read() for s in streams)
    rng = np.random.default_rng([sitting.seed, sitting.number, 3])
    twente = sitting.number <= _LAST_IN_TWENTE
    # Nothing is referenced yet, so every electrode carries this, and an offset of its own.
    common = 40 * np.sin(2 * np.pi * 50 * np.arange(len(gsr)) / _RATE_HZ) + rng.normal(
        0, 5, len(gsr)
    )

    def unreferenced(samples: FloatArray) -> FloatArray:
        return np.asarray(samples + common + rng.uniform(-2e4, 2e4))

    for name in (_TWENTE_ORDER if twente else GENEVA_ORDER).split():
        yield name, "uV", unreferenced(eeg[GENEVA_ORDER.split().index(name)])
    for pair, difference in enumerate([*eog, *emg]):
        yield f"EXG{2 * pair + 1}", "uV", unreferenced(difference / 2)
        yield f"EXG{2 * pair + 2}", "uV", unreferenced(-difference / 2)
    gsr_unit, unused = "nS" if twente else "Ohm", np.zeros(len(gsr))
    yield "GSR1", gsr_unit, 1e3 * gsr if twente else 1e6 / gsr
    yield from (("GSR2", gsr_unit, unused), ("Erg1", "uV", unused), ("Erg2", "uV", unused))
    yield "Resp", "uV", 20 * breath - 9000
    yield "Plet", "uV", 50 * pulse
    yield "Temp", "Celsius", temperature
    if sitting.number >= 29:
        yield "", "Boolean", unused
    yield "Status" if sitting.number <= 23 else "", "Boolean", _status(sitting, len(gsr))


def _status(sitting: Sitting, count: int) -> FloatArray:
    pulses = [(5.0, 1), (15.0, 1), (136.0, 2), (sitting.duration_s - 2, 7)]
    if sitting.number > _LAST_IN_TWENTE:
        pulses += [(1.0, 3), (2.0, 5), (3.0, 6)]
    for position, onset_s in enumerate(sitting.onsets_s):
        if not (sitting.number == 28 and position in _LOST_IN_S28):
            pulses += [(onset_s - 5, 3), (onset_s, 4), (onset_s + VIDEO_S, 5)]
            pulses += [(onset_s + VIDEO_S + 3 + 1.5 * screen, 1) for screen in range(4)]
    # The amplifier's own flags lie in the upper bits, and change during a recording.
    status = np.where(np.arange(count) < count // 2, 0x18FF00, 0x58FF00)
    for time_s, code in pulses:
        first = round(time_s * _RATE_HZ)
        status[first : first + 6] |= code
    return status.astype(np.float64)
