"""EEG: filter, mask artefacts, drop bad channels, take the average reference, then measure."""

from collections.abc import Mapping, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from affectscope.engine.features import checks, dsp
from affectscope.engine.features.contract import (
    GOOD,
    BoolArray,
    ChannelUse,
    Detections,
    Features,
    Level,
    Processor,
    Readout,
    Verdict,
    Window,
)
from affectscope.engine.features.cross import EEG_BANDS_HZ
from affectscope.engine.recording import Channel, FloatArray, Signal
from affectscope.plugins.eeg_features import FEATURES, measure_eeg
from affectscope.plugins.eeg_spectra import welch
from affectscope.plugins.montage import montage_of

_ORDER = 4
_LEAST_FOR_AVERAGE = 4
_SCALP_RMS_UV = (0.3, 300.0)
_NOISY, _DEAD = 5.0, 0.05
_RHYTHM_SHARE = 0.7
_HUM_OUTLIER = 100.0
# Blinks raise a channel's SD until none of them passes the limit, so the SD is capped.
_SD_CAP = 1.5
# What is masked around an artefact, by its size in limits: the high-pass rings after a huge one.
_MARGINS_S = {1: 0.05, 10: 1.5}

_OFF = Verdict(Level.BAD, "Electrode off: far too large for EEG; reattach it")
_OUTLIER = Verdict(Level.BAD, "Noisy: far larger than the other channels; check its contact")
_SILENT = Verdict(Level.BAD, "Almost flat: far smaller than the other channels; check its lead")
_HUM = Verdict(Level.BAD, "Mains hum: far more than in the other channels; add gel")
_ARTEFACTS = Verdict(Level.BAD, "Artefacts: too little of it is clean; check its contact")
_ALONE = Verdict(Level.BAD, "No reference: too few good channels to average; fix the others")


class EegProcessor(Processor):
    signal = Signal.EEG
    unit = "µV"
    working_rate_hz = 128.0
    lowest_rate_hz = 32.0
    shortest_s = 1.0
    flat_s = 1.0
    single_precision = True
    channel_use = ChannelUse.TOGETHER
    features = FEATURES
    readouts = tuple(Readout(f"all.{band}_power", band.capitalize()) for band in EEG_BANDS_HZ)

    highpass_hz: float = Field(1.0, ge=0.1, le=30, title="High-pass (Hz)")
    lowpass_hz: float = Field(45.0, ge=8, le=48, title="Low-pass (Hz)")
    reference: Literal["average", "recorded"] = Field(
        "average", description="Fewer than four channels always keep the recorded reference."
    )
    artefact_sd: float = Field(
        5.0, ge=2, title="Artefact limit (SD)", description="Samples beyond it are masked."
    )
    min_clean: float = Field(
        0.8, ge=0, le=1, title="Least clean share", description="A channel under it is dropped."
    )

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if self.lowpass_hz < self.highpass_hz + 4:
            raise ValueError("the low-pass must lie at least 4 Hz above the high-pass")
        return self

    def sites(self, channels: Sequence[Channel]) -> Mapping[str, Sequence[str]]:
        return montage_of(tuple(channel.label for channel in channels)).sites

    def reference_of(self, channels: Sequence[Channel]) -> str:
        return "average" if self._averaged(channels).any() else channels[0].reference

    def detect(self, window: Window) -> Detections:
        low_hz, high_hz = self._band_hz(window)
        cleaned = dsp.bandpass(
            window.samples, window.rate_hz, low_hz, high_hz, order=_ORDER, notch_hz=window.mains_hz
        )
        rms = _typical_rms(cleaned, window)
        verdicts, valid = _judge(window, cleaned, rms), window.valid.copy()
        for row, excess in self._excess(cleaned, rms).items():
            for times, margin_s in _MARGINS_S.items():
                valid[row] &= ~dsp.widen(excess > times, window.rate_hz, margin_s)
            if (excess <= 1).mean() < self.min_clean:
                verdicts[row] = verdicts[row].or_worse(_ARTEFACTS)
        averaged = self._averaged(window.channels)
        good = averaged & [verdict.level is not Level.BAD for verdict in verdicts]
        if np.count_nonzero(good) >= 2:
            cleaned[slice(None) if averaged.all() else averaged] -= _average(cleaned, valid, good)
            # One channel is no average: it would be its own reference.
            valid[np.ix_(averaged, valid[good].sum(axis=0, dtype=np.int16) < 2)] = False
        else:
            verdicts = [
                v.or_worse(_ALONE) if a else v for v, a in zip(verdicts, averaged, strict=True)
            ]
        valid[[verdict.level is Level.BAD for verdict in verdicts]] = False
        # A marker has no length. Its spectra are never measured, so any will do.
        span = window.span if len(valid[0, window.span]) > 8 else slice(None)
        spectra = welch(cleaned[:, span], valid[:, span], window.rate_hz, (low_hz, high_hz), _ORDER)
        return Detections(
            traces={"cleaned": cleaned},
            quality=tuple(verdicts),
            valid=valid,
            derived={"spectra": spectra, "band_courses": spectra.courses},
        )

    def measure(self, window: Window, found: Detections) -> Features:
        return measure_eeg(window, found)

    def _band_hz(self, window: Window) -> tuple[float, float]:
        """The narrowest of our band, the source's, and what the rate can hold."""
        lows = [channel.highpass_hz or 0.0 for channel in window.channels]
        highs = [channel.lowpass_hz or np.inf for channel in window.channels]
        return max(self.highpass_hz, *lows), min(self.lowpass_hz, 0.45 * window.rate_hz, *highs)

    def _averaged(self, channels: Sequence[Channel]) -> BoolArray:
        """The channels that take the average reference. Bipolar leads have their own."""
        unipolar = montage_of(tuple(channel.label for channel in channels)).unipolar
        present = sum(
            one and not channel.bad for one, channel in zip(unipolar, channels, strict=True)
        )
        return unipolar & (self.reference == "average" and present >= _LEAST_FOR_AVERAGE)

    def _excess(self, cleaned: FloatArray, typical: FloatArray) -> dict[int, FloatArray]:
        """Each sample's size over the limit, for the channels that pass it."""
        overall = np.sqrt(np.einsum("ij,ij->i", cleaned, cleaned) / cleaned.shape[1])
        limits = self.artefact_sd * np.clip(overall, typical, _SD_CAP * typical)
        beyond = np.maximum(cleaned.max(axis=1), -cleaned.min(axis=1)) > limits
        return {
            int(row): np.abs(cleaned[row]) / (limits[row] + 1e-20) for row in np.flatnonzero(beyond)
        }


def _typical_rms(cleaned: FloatArray, window: Window) -> FloatArray:
    """Each channel's RMS in its median second, which a brief artefact does not move."""
    length = min(round(window.rate_hz), cleaned.shape[1])
    shape = (len(cleaned), cleaned.shape[1] // length, length)
    seconds = cleaned[:, : shape[1] * length].reshape(shape)
    power = np.einsum("ijk,ijk->ij", seconds, seconds) / length
    present = window.valid[:, length // 2 :: length][:, : shape[1]]
    ranked = np.sort(np.where(present, power, np.inf))
    middle = ranked[np.arange(len(ranked)), present.sum(axis=1) // 2]
    rms: FloatArray = np.sqrt(np.where(np.isfinite(middle), middle, power.mean(axis=1)))
    return rms


def _average(cleaned: FloatArray, valid: BoolArray, good: BoolArray) -> FloatArray:
    """At each sample, the mean of the good channels that have it."""
    rows, present = (cleaned, valid) if good.all() else (cleaned[good], valid[good])
    total, count = rows.sum(axis=0), np.full(rows.shape[1], len(rows), np.float32)
    gapped = np.flatnonzero(~present.all(axis=0))
    total[gapped] = (rows[:, gapped] * present[:, gapped]).sum(axis=0)
    count[gapped] = np.maximum(present[:, gapped].sum(axis=0), 1)
    average: FloatArray = total / count
    return average


def _is_rhythm(cleaned: FloatArray, window: Window) -> bool:
    """Strong alpha makes a channel large too, but unlike noise it has one frequency."""
    pieces = dsp.segments(cleaned, min(round(window.rate_hz), len(cleaned)))
    by_hertz = (np.abs(dsp.fourier(pieces, window.rate_hz)) ** 2).sum(axis=0)
    return bool(np.convolve(by_hertz[3:], np.ones(3)).max() > _RHYTHM_SHARE * by_hertz.sum())


def _judge(window: Window, cleaned: FloatArray, rms: FloatArray) -> list[Verdict]:
    """Each channel against what a scalp gives, and against the other channels."""
    verdicts = [
        checks.CLIPPED if verdict == checks.PARTLY_CLIPPED else verdict
        for verdict in window.verdicts
    ]
    working = np.array([verdict.level is not Level.BAD for verdict in verdicts])
    if not working.any():
        return verdicts
    usual, in_microvolts = dsp.quantile(rms[working]), window.unit == EegProcessor.unit
    if in_microvolts and not _SCALP_RMS_UV[0] <= usual <= 10 * _SCALP_RMS_UV[1]:
        return [verdict.or_worse(checks.implausible(f"{usual:.3g} µV")) for verdict in verdicts]
    hum = window.hum * rms**2
    usual_hum, comparable = dsp.quantile(hum[working]), np.count_nonzero(working) >= 4

    def own(row: int) -> Verdict:
        if in_microvolts and rms[row] > _SCALP_RMS_UV[1]:
            return _OFF
        if comparable and window.hum[row] > 10 and hum[row] > _HUM_OUTLIER * usual_hum:
            return _HUM
        if comparable and rms[row] > _NOISY * usual and not _is_rhythm(cleaned[row], window):
            return _OUTLIER
        return _SILENT if comparable and rms[row] < _DEAD * usual else GOOD

    return [verdict.or_worse(own(row)) for row, verdict in enumerate(verdicts)]
