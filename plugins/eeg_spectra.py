"""Welch's spectra of EEG channels, segment by segment."""

from dataclasses import dataclass

import numpy as np

from affectscope.engine.features import dsp
from affectscope.engine.features.contract import BoolArray, Missing
from affectscope.engine.features.cross import EEG_BANDS_HZ, BandCourses
from affectscope.engine.recording import FloatArray

_SEGMENT_S = 2.0
# A band is missing where less than this share of it lies in the pass-band.
_LEAST_BAND_SHARE = 0.75
_EDGES_HZ = np.array(list(EEG_BANDS_HZ.values()))


@dataclass(frozen=True, eq=False)
class Spectra:
    """Axes are channels, segments, then frequencies or bands. `weights` turn a density into bands,
    and `clean` is 1 for a segment that holds no artefact.
    """

    segment_s: float
    hertz: FloatArray
    coefficients: np.ndarray
    squares: FloatArray
    clean: FloatArray
    density: FloatArray
    weights: FloatArray
    segment_power: FloatArray
    log_power: FloatArray
    absent: dict[str, Missing]

    @property
    def power(self) -> FloatArray:
        return self.density @ self.weights

    @property
    def courses(self) -> BandCourses:
        """Each channel's own level is removed, or the mean would jump when one drops out."""
        logs = self.log_power * self.clean[..., None]
        levels = logs.sum(axis=1) / np.maximum(self.clean.sum(axis=1), 1)[:, None]
        channels = self.clean.sum(axis=0)
        total = logs.sum(axis=0) - self.clean.T @ levels
        return BandCourses(self.segment_s, total.T / np.where(channels > 0, channels, np.nan))


def welch(
    cleaned: FloatArray, valid: BoolArray, rate_hz: float, band_hz: tuple[float, float], order: int
) -> Spectra:
    """The roll-off of the filter that cleaned the signal is undone, so no band edge is too low."""
    length = min(2 * round(_SEGMENT_S * rate_hz / 2), cleaned.shape[1])
    step_hz = rate_hz / length
    last = min(round(band_hz[1] / step_hz), length // 2)
    first = max(1, min(round(band_hz[0] / step_hz), last - 1))
    hertz = np.arange(first, last + 1) * step_hz
    coefficients = dsp.fourier(dsp.segments(cleaned, length), rate_hz)[..., first : last + 1]
    clean = np.asarray(dsp.segments(valid, length).all(axis=2), np.float32)
    restore = np.maximum(dsp.butterworth_gain(hertz, rate_hz, band_hz, order), 0.4) ** -2
    squares = np.abs(coefficients)
    squares *= squares
    counts = clean.sum(axis=1, keepdims=True)
    density = (clean[:, None] @ squares)[:, 0] * restore / np.where(counts > 0, counts, np.nan)
    edges = np.clip(_EDGES_HZ, *band_hz)
    tops = np.minimum(hertz[:, None] + step_hz / 2, edges[:, 1])
    bottoms = np.maximum(hertz[:, None] - step_hz / 2, edges[:, 0])
    present = np.ptp(edges, axis=1) >= _LEAST_BAND_SHARE * np.ptp(_EDGES_HZ, axis=1)
    weights = np.maximum(tops - bottoms, 0) * present
    segment_power = squares @ (weights * restore[:, None]).astype(np.float32)
    why = Missing(f"Filtered out: the signal holds {band_hz[0]:g} to {band_hz[1]:g} Hz")
    return Spectra(
        segment_s=length / rate_hz,
        hertz=hertz,
        coefficients=coefficients,
        squares=squares,
        clean=clean,
        density=density,
        weights=weights,
        segment_power=segment_power,
        log_power=np.log(segment_power + 1e-37).astype(float),
        absent={band: why for band, there in zip(EEG_BANDS_HZ, present, strict=True) if not there},
    )
