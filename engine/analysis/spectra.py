"""The spectrum and the spectrogram of one channel over a span, by Welch's method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.features import dsp
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.recording import FloatArray, Stream

# By signal type: seconds per segment, and the highest frequency that is usually of interest.
_ANALYSES = {
    "eeg": (2.0, 65.0),
    "eog": (4.0, 20.0),
    "emg": (0.5, 500.0),
    "ecg": (4.0, 65.0),
    "bvp": (12.0, 8.0),
    "respiration": (32.0, 2.0),
    "gsr": (32.0, 2.0),
    "temperature": (64.0, 0.5),
}
_FEWEST_SAMPLES = 16
_MOST_COLUMNS = 400
_MOST_FREQUENCIES = 1024
_BLOCK_SAMPLES = 1 << 19


@dataclass(frozen=True, eq=False)
class Spectra:
    """Densities are in the channel's unit squared per hertz.

    `over_time` is frequencies by equal columns from `start_s` to `stop_s`, NaN where nothing could
    be measured. It ends at `band_hz`, the top of the signal's usual band.
    """

    frequencies_hz: FloatArray
    density: FloatArray
    over_time: FloatArray
    start_s: float
    stop_s: float
    band_hz: float
    segment_s: float
    segments: int


def span_spectra(
    stream: Stream,
    row: int,
    start_s: float,
    stop_s: float,
    *,
    left_out: Sequence[tuple[float, float]] = (),
    progress: Progress = no_progress,
) -> Spectra:
    """Average half-overlapping Hann segments, each less its mean.

    No segment crosses a gap, a missing sample or a span in `left_out`.
    """
    pieces, rate_hz = stream.pieces(start_s, stop_s), stream.rate_hz
    longest = max((piece.count for piece in pieces), default=0)
    if longest < 2 * _FEWEST_SAMPLES:
        raise InputError(
            f"A spectrum needs {2 * _FEWEST_SAMPLES} samples in a row, and this span has {longest}."
        )
    wanted_s, band_hz = _ANALYSES.get(stream.channels[row].signal, (512 / rate_hz, rate_hz))
    length = max(_FEWEST_SAMPLES, min(round(wanted_s * rate_hz), longest // 2)) // 2 * 2
    hop = length // 2
    frequencies_hz = np.fft.rfftfreq(length, 1 / rate_hz)
    in_band = min(max(int((frequencies_hz <= band_hz).sum()), 4), _MOST_FREQUENCIES)
    # Columns tile the middle halves of the segments.
    first_s, last_s = pieces[0].start_s + hop / 2 / rate_hz, pieces[-1].stop_s - hop / 2 / rate_hz
    columns = min(_MOST_COLUMNS, max(1, int((last_s - first_s) * rate_hz / hop + 1e-6)))
    sums, counts = np.zeros((columns, in_band)), np.zeros(columns)
    total = np.zeros(len(frequencies_hz))
    block = max(1, _BLOCK_SAMPLES // hop) * hop
    for piece in pieces:
        for skipped in range(0, piece.count - length + 1, block):
            progress(piece.first + skipped, stream.sample_count, "Computing the spectrum")
            stop = min(skipped + block + hop, piece.count)
            samples = stream.read(piece.first + skipped, piece.first + stop, [row])[0]
            segments = dsp.segments(samples.astype(np.float64), length)
            onsets_s = piece.start_s + (skipped + hop * np.arange(len(segments))) / piece.rate_hz
            usable = np.isfinite(segments).all(axis=1)
            for bad_start_s, bad_stop_s in left_out:
                usable &= (onsets_s >= bad_stop_s) | (onsets_s + length / rate_hz <= bad_start_s)
            power = _densities(segments[usable], rate_hz)
            middles_s = onsets_s[usable] + hop / rate_hz
            places = ((middles_s - first_s) / (last_s - first_s) * columns).astype(int)
            total += power.sum(axis=0)
            np.add.at(sums, places.clip(0, columns - 1), power[:, :in_band])
            np.add.at(counts, places.clip(0, columns - 1), 1)
    if not counts.any():
        raise InputError("Every part of this span is missing or marked bad.")
    return Spectra(
        frequencies_hz=frequencies_hz,
        density=total / counts.sum(),
        over_time=sums.T / np.where(counts, counts, np.nan),
        start_s=first_s,
        stop_s=last_s,
        band_hz=float(frequencies_hz[in_band - 1]),
        segment_s=length / rate_hz,
        segments=int(counts.sum()),
    )


def _densities(segments: FloatArray, rate_hz: float) -> FloatArray:
    centred = segments - segments.mean(axis=1, keepdims=True)
    power: FloatArray = np.abs(dsp.fourier(centred, rate_hz)) ** 2
    # Zero and the Nyquist frequency have no negative twin to take in.
    power[:, [0, -1]] /= 2
    return power
