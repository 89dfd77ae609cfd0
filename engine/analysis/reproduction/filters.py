"""The paper's Table 2, measured from each filter's response to an impulse."""

import numpy as np
import pandas as pd
from scipy import signal

from affectscope.engine.analysis.drawing import guide
from affectscope.engine.analysis.figure_style import Plot, Sheet
from affectscope.engine.analysis.pages import Block, Table
from affectscope.engine.analysis.reproduction import published
from affectscope.engine.analysis.statistics import Values
from affectscope.engine.palette import signal_color

RATE_HZ, CUTOFF_HZ, ORDER = 128, 12, 4

_SAMPLES = 4096
# Rounding error starts not far below this.
_FLOOR_DB = -240
_COLUMNS = (
    "Mean delay (ms)",
    "Longest delay (ms)",
    "Pass-band ripple (dB)",
    "Gain at Nyquist (dB)",
)
_HERTZ = np.fft.rfftfreq(_SAMPLES, 1 / RATE_HZ)
_PASS_BAND = _HERTZ <= CUTOFF_HZ


def responses() -> dict[str, tuple[Values, Values]]:
    """Each method's gain in dB at every frequency, and its group delay in ms in the pass band."""
    b, a = signal.butter(ORDER, CUTOFF_HZ, fs=RATE_HZ)
    impulse = signal.unit_impulse(_SAMPLES, "mid")
    lag_ms = (np.arange(_SAMPLES) - _SAMPLES // 2) * 1000 / RATE_HZ
    found = {}
    for name, method in zip(published.TABLE_2, (signal.lfilter, signal.filtfilt), strict=True):
        response = method(b, a, impulse)
        spectrum = np.fft.rfft(response)
        delay_ms = (np.fft.rfft(lag_ms * response)[_PASS_BAND] / spectrum[_PASS_BAND]).real
        found[name] = 20 * np.log10(np.maximum(np.abs(spectrum), 1e-20)), delay_ms
    return found


def filter_comparison() -> list[Block]:
    found = responses()
    rows: list[tuple[object, ...]] = []
    for name, (gain_db, delay_ms) in found.items():
        measured = (delay_ms.mean(), delay_ms.max(), np.ptp(gain_db[_PASS_BAND]))
        nyquist = f"below {_FLOOR_DB}" if gain_db[-1] < _FLOOR_DB else f"{gain_db[-1]:.0f}"
        rows.append((name, "published", *published.TABLE_2[name]))
        rows.append((name, "measured", *(np.round(measured, 1) + 0.0), nyquist))

    def draw(sheet: Sheet) -> None:
        gain, delay = sheet.panels(1, 2)
        looks = ({"color": signal_color("bvp"), "linestyle": "--"}, {"color": sheet.colors.accent})
        for (name, (gain_db, delay_ms)), look in zip(found.items(), looks, strict=True):
            gain.plot(_HERTZ, gain_db, label=name, **look)
            delay.plot(_HERTZ[_PASS_BAND], delay_ms, **look)
        gain.axvline(CUTOFF_HZ, **guide(sheet, linestyle=":"))
        gain.set(title="a  Gain", xlabel="Frequency (Hz)", ylabel="Gain (dB)", ylim=(-120, 5))
        delay.set(title="b  Delay in the pass band", xlabel="Frequency (Hz)", ylabel="Delay (ms)")
        sheet.figure.legend(loc="outside lower center", ncols=2)

    caption = (
        f"A Butterworth low-pass of order {ORDER} at {CUTOFF_HZ} Hz, for samples at {RATE_HZ} Hz. "
        "The filter has a zero at the Nyquist frequency, so any finite gain there is rounding. "
        "The single pass delays the signal by more than the paper says; its conclusion stands."
    )
    table = pd.DataFrame(rows, columns=["Method", "Source", *_COLUMNS])
    return [
        Table("table_2_filters", "Table 2. Phase distortion", table, caption),
        Plot("filters", "The two ways of filtering", "No recording is involved.", draw, 2.9),
    ]
