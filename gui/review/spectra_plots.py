"""The spectrum and the spectrogram of one channel."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor

from affectscope.engine.palette import signal_color
from affectscope.engine.recording import UNKNOWN_UNIT, FloatArray
from affectscope.gui.review.span_analysis import ChannelSpectra
from affectscope.gui.theme import theme
from affectscope.gui.widgets.painted import tinted
from affectscope.gui.widgets.traces_axis import clock_text

_AXIS_WIDTH, _AXIS_HEIGHT = 42, 30
_RANGE_DB, _COLOR_RANGE_DB = 80, 45


class _ClockAxis(pg.AxisItem):
    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        decimals = max(0, -int(np.floor(np.log10(spacing))))
        return [clock_text(value, decimals) for value in values]


class _Plot(pg.PlotWidget):
    def __init__(self, name: str, bottom: pg.AxisItem) -> None:
        theme.style_plots()
        plot = pg.PlotItem(axisItems={"bottom": bottom}, enableMenu=False)
        super().__init__(plotItem=plot)
        self.setAccessibleName(name)
        self.setMinimumHeight(110)
        self.setStyleSheet("border: none")
        plot.hideButtons()
        plot.layout.setContentsMargins(0, 4, 4, 0)
        self.axes = [plot.getAxis("left"), bottom]
        self.axes[0].setWidth(_AXIS_WIDTH)
        bottom.setHeight(_AXIS_HEIGHT)
        theme.changed.connect(self.restyle)

    def restyle(self) -> None:
        self.setBackground(theme.colors.panel)
        font = self.font()
        font.setPixelSize(10)
        for axis in self.axes:
            axis.enableAutoSIPrefix(False)
            axis.label.setFont(font)
            axis.setStyle(tickFont=font, tickLength=3, maxTickLevel=0)
            axis.setPen(QColor(theme.colors.border))
            axis.setTextPen(QColor(theme.colors.muted))


class SpectrumPlot(_Plot):
    """Opens on the signal's usual band. The wheel zooms out, up to half the sampling rate."""

    def __init__(self) -> None:
        super().__init__("Spectrum", pg.AxisItem("bottom"))
        self.curve = pg.PlotCurveItem(antialias=True)
        self.addItem(self.curve)
        self.setMouseEnabled(x=True, y=False)
        self.setLabel("bottom", "Frequency (Hz)")
        self.restyle()

    def show_spectra(self, found: ChannelSpectra) -> None:
        spectra, color = found.spectra, signal_color(found.channel.signal)
        levels = _decibels(spectra.density)
        self.setAccessibleName(f"Spectrum of {found.channel.label}")
        in_band = levels[spectra.frequencies_hz <= spectra.band_hz]
        top = float(in_band.max()) + 3
        bottom = max(float(in_band.min()), top - _RANGE_DB) - 3
        self.curve.setData(
            spectra.frequencies_hz,
            levels,
            pen=pg.mkPen(color),
            fillLevel=bottom - _RANGE_DB,
            brush=tinted(color, 0.18),
        )
        unit = found.channel.unit
        known = unit != UNKNOWN_UNIT and unit.isalpha() and len(unit) <= 4
        self.setLabel("left", f"dB re 1 {unit}²/Hz" if known or unit == "°C" else "Power (dB)")
        self.setLimits(xMin=0, xMax=float(spectra.frequencies_hz[-1]))
        self.setRange(xRange=(0, spectra.band_hz), yRange=(bottom, top), padding=0)


class SpectrogramPlot(_Plot):
    def __init__(self) -> None:
        super().__init__("Spectrogram", _ClockAxis("bottom"))
        self.image = pg.ImageItem(axisOrder="row-major")
        self.addItem(self.image)
        self.setMouseEnabled(x=False, y=False)
        self.setLabel("left", "Frequency (Hz)")
        self.setLabel("bottom", "Time (min:s)")
        self.legend = pg.ColorBarItem(colorMap="viridis", width=7, interactive=False, pen=None)
        self.legend.setImageItem(self.image, insert_in=self.plotItem)
        self.legend.getAxis("left").hide()
        self.legend.axis.setWidth(36)
        self.legend.axis.setLabel("dB")
        self.axes.append(self.legend.axis)
        self.getAxis("bottom").setTickDensity(0.7)
        self.restyle()

    def show_spectra(self, found: ChannelSpectra) -> None:
        spectra, levels = found.spectra, _decibels(found.spectra.over_time)
        self.setAccessibleName(f"Spectrogram of {found.channel.label}")
        bottom, top = np.quantile(levels[np.isfinite(levels)], (0.05, 0.998))
        bottom = max(min(bottom, top - 1), top - _COLOR_RANGE_DB)
        step_hz, length_s = spectra.frequencies_hz[1], spectra.stop_s - spectra.start_s
        self.image.setImage(levels, levels=(bottom, top))
        self.image.setRect(QRectF(spectra.start_s, -step_hz / 2, length_s, len(levels) * step_hz))
        self.legend.setLevels((bottom, top))
        self.setRange(
            xRange=(spectra.start_s, spectra.stop_s), yRange=(0, spectra.band_hz), padding=0
        )


def _decibels(density: FloatArray) -> FloatArray:
    levels: FloatArray = 10 * np.log10(np.maximum(density, 1e-30))
    return levels
