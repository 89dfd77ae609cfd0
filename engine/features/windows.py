"""Turns a stream's samples into the Window that a processor expects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from affectscope.engine.features import checks, dsp
from affectscope.engine.features.contract import GOOD, BoolArray, Level, Processor, Verdict, Window
from affectscope.engine.features.exclusions import LeftOut
from affectscope.engine.features.selection import Assignment
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.recording import Excerpt, FloatArray, SampleArray
from affectscope.engine.recording.units import convert, quantity_of

# Dense, fast caps are prepared a few channels at a time, which keeps the work in the CPU's cache.
_BLOCK_SAMPLES = 1 << 20
# No sensor gives this much, and its fourth power would not fit in single precision.
_LARGEST = 1e12
_NEARLY_WHOLE = 0.9
# A sensor takes this long to lose its contact, and to settle once it has it again.
_DROPOUT_MARGIN_S = 1.0


@dataclass(frozen=True)
class Cut:
    """The samples to read, which last `duration_s`, and the `span_s` of them to measure."""

    excerpt: Excerpt
    duration_s: float
    span_s: tuple[float, float]
    onset_s: float
    left_out: Sequence[LeftOut]
    events_only: bool

    def samples(self, start_s: float, stop_s: float) -> slice:
        per_second = self.excerpt.length / self.duration_s
        return slice(max(0, int(start_s * per_second)), max(0, math.ceil(stop_s * per_second)))


def make_window(assignment: Assignment, cut: Cut, settings: ProcessingSettings) -> Window:
    """Convert, check, bridge and resample. The result depends on the cut's samples alone."""
    processor, rate_hz = assignment.processor, assignment.stream.rate_hz
    mains_hz = (float(settings.mains_hz),) if settings.mains_hz else (50.0, 60.0)
    may_hum = not cut.events_only and quantity_of(processor.unit) == "voltage"
    recorded = _read(assignment, cut.excerpt)
    step = max(4, _BLOCK_SAMPLES // cut.excerpt.length // 4 * 4)
    blocks, masks, hums, verdicts = [], [], [], []
    for first in range(0, len(recorded), step):
        places = range(first, min(first + step, len(recorded)))
        samples = _converted(assignment, recorded[first : places.stop], places)
        valid, judged = _screen(assignment, samples, places, cut, settings.min_usable)
        samples = _bridged(samples, valid)
        level = samples[:, :1].astype(float)
        precision = np.float32 if processor.single_precision else np.float64
        varying: FloatArray = np.empty(samples.shape, precision)
        np.subtract(samples, samples[:, :1], out=varying, casting="same_kind")
        hum = checks.hum_ratio(varying, rate_hz, mains_hz if may_hum else ())
        varying, working_hz = _at_working_rate(varying, rate_hz, processor)
        blocks.append(varying if processor.single_precision else varying + level)
        masks.append(_thinned(valid, varying.shape[1], rate_hz / working_hz))
        hums.append(hum)
        verdicts += [
            verdict.or_worse(checks.HUM) if ratio > 1 else verdict
            for verdict, ratio in zip(judged, hum.tolist(), strict=True)
        ]
    stretch = cut.excerpt.length / rate_hz / cut.duration_s
    return Window(
        samples=blocks[0] if len(blocks) == 1 else np.concatenate(blocks),
        valid=masks[0] if len(masks) == 1 else np.concatenate(masks),
        rate_hz=working_hz,
        source_rate_hz=rate_hz,
        channels=assignment.channels,
        span_s=(cut.span_s[0] * stretch, cut.span_s[1] * stretch),
        onset_s=cut.onset_s * stretch,
        verdicts=tuple(verdicts),
        hum=np.concatenate(hums),
        mains_hz=mains_hz,
        events_only=cut.events_only,
    )


def _read(assignment: Assignment, excerpt: Excerpt) -> SampleArray:
    """In the source's type where nothing is missing, so that a dense cap is not held twice."""
    stream, ranges = assignment.stream, excerpt.ranges
    rows = None if len(assignment.rows) == len(stream.channels) else assignment.rows
    if len(ranges) == 1 and ranges[0].stop - ranges[0].first == excerpt.length:
        return stream.read(ranges[0].first, ranges[0].stop, rows)
    grid = stream.read_excerpt(excerpt, rows)
    # Segments that touch are still not continuous: a lost sample keeps intervals from crossing.
    grid[:, [piece.offset for piece in ranges[1:]]] = np.nan
    return grid


def _converted(assignment: Assignment, recorded: SampleArray, places: range) -> FloatArray:
    """It may be the source's own array, which must not be written to."""
    units = [
        (assignment.stream.channels[assignment.rows[place]].unit, assignment.channels[place].unit)
        for place in places
    ]
    if all(unit == wanted for unit, wanted in units):
        single = assignment.processor.single_precision and recorded.dtype == np.float32
        return np.ascontiguousarray(recorded, dtype=np.float32 if single else float)
    samples = np.asarray(recorded, dtype=float)
    return np.array([convert(row, *pair) for row, pair in zip(samples, units, strict=True)])


def _screen(
    assignment: Assignment, samples: FloatArray, places: range, cut: Cut, min_usable: float
) -> tuple[BoolArray, list[Verdict]]:
    """Which samples are usable, and a verdict for each channel."""
    valid = np.ones(samples.shape, dtype=bool)
    lowest, highest = samples.min(axis=1), samples.max(axis=1)
    least_still = max(3, round(assignment.processor.flat_s * assignment.stream.rate_hz))
    repeats = samples[:, 1:] == samples[:, :-1]
    # Nearly every channel is whole and hardly repeats a value, and needs no closer look.
    least, most = assignment.processor.possible
    ordinary = (
        (lowest > max(least, -_LARGEST)) & (highest < min(most, _LARGEST)) & (not cut.left_out)
    )
    few_repeats = min(least_still - 1, 0.01 * samples.shape[1])
    verdicts = []
    for row, place in enumerate(places):
        verdict = GOOD
        if assignment.channels[place].bad:
            valid[row], verdict = False, checks.MARKED_BAD
        elif not ordinary[row] or np.count_nonzero(repeats[row]) >= few_repeats:
            valid[row], verdict = _screen_channel(
                assignment, place, samples[row], cut, least_still, min_usable
            )
        verdicts.append(verdict)
    return valid, verdicts


def _screen_channel(
    assignment: Assignment,
    place: int,
    samples: FloatArray,
    cut: Cut,
    least_still: int,
    min_usable: float,
) -> tuple[BoolArray, Verdict]:
    slow = assignment.processor.slow
    valid = np.abs(samples) < _LARGEST
    if not valid.any():
        unit = assignment.stream.channels[assignment.rows[place]].unit
        return valid, checks.NO_RESISTANCE if quantity_of(unit) == "resistance" else checks.NO_DATA
    present, span = samples[valid], cut.samples(*cut.span_s)
    if present.min() == present.max() and (not slow or len(present) >= least_still):
        return np.zeros_like(valid), checks.FLAT
    losses = {"gaps": ~valid}
    if not slow:
        losses["flat"] = checks.held_still(samples, least_still)
    for left in cut.left_out:
        if not left.channels or assignment.refs[place] in left.channels:
            lost = losses.setdefault(left.cause, np.zeros_like(valid))
            lost[cut.samples(left.start_s, left.stop_s)] = True
    valid = ~np.logical_or.reduce(list(losses.values()))
    losses["dropouts"] = _dropouts(assignment, place, samples, valid)
    valid &= ~losses["dropouts"]
    verdict = checks.check_clipping(samples[valid], slow=slow) if valid.any() else GOOD
    share = np.count_nonzero(valid[span]) / max(1, len(valid[span]))
    if share < max(_NEARLY_WHOLE, min_usable):
        cause = max(losses, key=lambda cause: int(np.count_nonzero(losses[cause][span])))
        level = Level.BAD if share < min_usable else Level.WARNING
        reason = f"{cause.capitalize()}: only {math.floor(100 * share)}% of the window is usable"
        verdict = verdict.or_worse(Verdict(level, reason))
    return valid, verdict


def _dropouts(
    assignment: Assignment, place: int, samples: FloatArray, valid: BoolArray
) -> BoolArray:
    """None where most of the signal is impossible: then the processor says why."""
    least, most = assignment.processor.possible
    impossible = ((samples < least) | (samples > most)) & valid
    in_unit = assignment.channels[place].unit == assignment.processor.unit
    if in_unit and 0 < 2 * np.count_nonzero(impossible) < np.count_nonzero(valid):
        return dsp.widen(impossible, assignment.stream.rate_hz, _DROPOUT_MARGIN_S)
    return np.zeros_like(valid)


def _bridged(samples: FloatArray, valid: BoolArray) -> FloatArray:
    """With straight lines for what is left out, so that filters carry none of it further."""
    broken = np.flatnonzero(~valid.all(axis=1))
    samples = samples.copy() if len(broken) else samples
    for row in broken:
        kept, lost = np.flatnonzero(valid[row]), np.flatnonzero(~valid[row])
        samples[row, lost] = np.interp(lost, kept, samples[row, kept]) if len(kept) else 0.0
    return samples


def _at_working_rate(
    samples: FloatArray, rate_hz: float, processor: Processor
) -> tuple[FloatArray, float]:
    if rate_hz < 1.05 * processor.working_rate_hz:
        return samples, rate_hz
    if not processor.slow:
        return dsp.downsample(samples, rate_hz, processor.working_rate_hz)
    # The mean of each block's middle half: spikes drop out, and steps do not ring.
    size = min(int(rate_hz / processor.working_rate_hz + 0.05), samples.shape[1])
    whole = samples[:, : samples.shape[1] // size * size].reshape(len(samples), -1, size)
    middle = np.sort(whole)[..., size // 4 : size - size // 4]
    return np.einsum("ijk->ij", middle) / middle.shape[-1], rate_hz / size


def _thinned(valid: BoolArray, count: int, step: float) -> BoolArray:
    """A new sample is valid where all those that it covers were."""
    if valid.all():
        return np.ones((len(valid), count), dtype=bool)
    starts = np.minimum((np.arange(count) * step).astype(int), valid.shape[1] - 1)
    thinned: BoolArray = np.logical_and.reduceat(valid, starts, axis=1)
    return thinned
