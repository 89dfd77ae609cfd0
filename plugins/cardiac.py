"""What the pulse and the ECG share: picking beats, judging them, and the cardiac features."""

import numpy as np
from pydantic import Field

from affectscope.engine.features import dsp
from affectscope.engine.features.contract import (
    BoolArray,
    Detections,
    Feature,
    Features,
    IndexArray,
    Missing,
    Processor,
    Readout,
    Window,
)
from affectscope.engine.features.intervals import Intervals, beat_intervals
from affectscope.engine.recording import FloatArray

_LF_HZ, _HF_HZ = (0.04, 0.15), (0.15, 0.4)
_HF_S, _LF_S = 60, 120
_TACHOGRAM_HZ, _SEGMENT_S = 4.0, 300
_LEAST_INTERVALS = 5
# A mean rate needs this coverage or, in a long window, this many intervals.
_RATE_COVERAGE, _RATE_INTERVALS = 0.2, 10
_RHYTHM_BEATS, _LOOK_BACK = 21, 8
_RHYTHM_COST, _RHYTHM_WIDTH, _IRREGULAR = 0.6, 0.25, 0.04
_ECHO_S, _ECHO_SHARE, _ECHO_COST = 0.4, 0.55, 0.4
_CLEAR, _SOFT = 0.45, 0.1

CARDIAC_FEATURES = (
    Feature("rate", "bpm", "60 s over the mean normal interval"),
    Feature("interval_median", "ms", "Median normal interval"),
    Feature("rate_min", "bpm", "Rate of the longest normal interval"),
    Feature("rate_max", "bpm", "Rate of the shortest normal interval"),
    Feature("rate_slope", "bpm/min", "Least-squares slope of the beat-to-beat rate"),
    Feature("rmssd", "ms", "Root mean square of successive differences", logarithmic=True),
    Feature("sdnn", "ms", "SD of normal intervals", logarithmic=True),
    Feature("pnn50", "%", "Successive differences above 50 ms"),
    Feature("pnn20", "%", "Successive differences above 20 ms"),
    Feature("cvnn", "ratio", "SDNN over the mean normal interval", logarithmic=True),
    Feature("lf", "ms²", f"Interval power at 0.04–0.15 Hz; needs {_LF_S} s", logarithmic=True),
    Feature("hf", "ms²", f"Interval power at 0.15–0.4 Hz; needs {_HF_S} s", logarithmic=True),
    Feature("lf_hf", "ratio", f"LF over HF; needs {_LF_S} s", logarithmic=True),
)
_VARIABILITY = [feature.name for feature in CARDIAC_FEATURES[2:]]


class CardiacProcessor(Processor):
    """A subclass finds the beats; the features are the same from either signal."""

    shared_modality = "cardiac"
    event_kinds = ("beat",)
    readouts = (Readout("rate", "Heart rate", 0),)

    min_coverage: float = Field(
        0.75,
        gt=0,
        le=1,
        title="Least coverage",
        description="Variability is withheld where normal intervals cover less of the window.",
    )

    def measure(self, window: Window, found: Detections) -> Features:
        intervals = beat_intervals(window, found)
        normal_ms = intervals.normal_ms
        duration_s = window.span_s[1] - window.span_s[0]
        # One interval's time is lost at the window's ends, through no fault of the signal.
        coverage = (normal_ms.sum() + normal_ms.mean()) / 1000 / duration_s if len(normal_ms) else 0
        few = Missing(f"Normal beats cover only {int(100 * coverage)}% of the window")
        if coverage < _RATE_COVERAGE and (
            len(normal_ms) < _RATE_INTERVALS or coverage < _RATE_COVERAGE / 2
        ):
            return dict.fromkeys((feature.name for feature in CARDIAC_FEATURES), few)
        rate: Features = {
            "rate": 60_000 / normal_ms.mean(),
            "interval_median": float(np.median(normal_ms)),
        }
        if coverage < self.min_coverage:
            return rate | dict.fromkeys(_VARIABILITY, few)
        if len(intervals.differences_ms) < _LEAST_INTERVALS - 1:
            short = Missing(f"Needs {_LEAST_INTERVALS} normal intervals in a row")
            return rate | dict.fromkeys(_VARIABILITY, short)
        return rate | _time_domain(intervals) | _spectral(intervals, duration_s)


def _time_domain(intervals: Intervals) -> Features:
    normal_ms, differences_ms = intervals.normal_ms, np.abs(intervals.differences_ms)
    sdnn = normal_ms.std(ddof=1)
    return {
        "rate_min": 60_000 / normal_ms.max(),
        "rate_max": 60_000 / normal_ms.min(),
        "rate_slope": dsp.slope(intervals.times_s[intervals.normal] / 60, 60_000 / normal_ms),
        "rmssd": np.sqrt((differences_ms**2).mean()),
        "sdnn": sdnn,
        "pnn50": 100 * (differences_ms > 50).mean(),
        "pnn20": 100 * (differences_ms > 20).mean(),
        "cvnn": sdnn / normal_ms.mean(),
    }


def _spectral(intervals: Intervals, duration_s: float) -> Features:
    """Welch's method on the intervals, joined by straight lines whose smoothing is then undone."""
    needs = "Needs a window of {} s"
    features: Features = dict.fromkeys(("lf", "lf_hf"), Missing(needs.format(_LF_S)))
    if duration_s < _HF_S - 0.5:
        return features | {"hf": Missing(needs.format(_HF_S))}
    times_s, normal_ms = intervals.times_s[intervals.normal], intervals.normal_ms
    grid_s = np.arange(times_s[0], times_s[-1], 1 / _TACHOGRAM_HZ)
    series = np.interp(grid_s, times_s, normal_ms)
    # Segments of five minutes at most, sized so that together they reach the end.
    halves = max(2, -(-2 * len(series) // int(_SEGMENT_S * _TACHOGRAM_HZ)))
    pieces = dsp.segments(series, len(series) // halves * 2)
    centred = pieces - pieces.mean(axis=1, keepdims=True)
    density = (np.abs(dsp.fourier(centred, _TACHOGRAM_HZ)) ** 2).mean(axis=0)
    hertz = np.fft.rfftfreq(pieces.shape[1], 1 / _TACHOGRAM_HZ)
    density /= np.sinc(np.minimum(hertz * normal_ms.mean() / 1000, 0.5)) ** 4
    low, high = (density[(hertz >= a) & (hertz < b)].sum() * hertz[1] for a, b in (_LF_HZ, _HF_HZ))
    if duration_s < _LF_S - 0.5:
        return features | {"hf": high}
    return {"lf": low, "hf": high, "lf_hf": low / high if high else Missing("No HF power")}


def relative_strength(
    places: IndexArray, sizes: FloatArray, window: Window, block_s: float = 1.5, blocks: int = 7
) -> FloatArray:
    """Each candidate's size over a typical beat's nearby: the median of each block's largest."""
    block = (places / (block_s * window.rate_hz)).astype(np.intp)
    opens = np.diff(block, prepend=-1) > 0
    largest = np.maximum.reduceat(sizes, np.flatnonzero(opens))
    typical = np.maximum(dsp.moving_quantile(largest, blocks), 0.1 * dsp.quantile(largest))
    strength: FloatArray = sizes / typical[np.cumsum(opens) - 1]
    return strength


def pick_beats(
    times_s: FloatArray, strength: FloatArray, least: FloatArray | float, refractory_s: float
) -> IndexArray:
    """The candidates that best combine strength above `least` with a steady rhythm.

    An interval costs by its distance from the usual one, and more where the heart is regular. The
    cost is bounded, so a clear beat is kept wherever it falls. The best path is Viterbi's.
    """
    evidence = np.log((np.minimum(strength, 1) + _SOFT) / (least + _SOFT))
    # A T wave or a dicrotic wave is a weak echo of the beat just before it.
    echo = (np.diff(times_s) < _ECHO_S) & (
        strength[1:] < _ECHO_SHARE * np.minimum(strength[:-1], 1.5)
    )
    evidence[1:][echo] -= _ECHO_COST
    clear_s = times_s[(evidence > 0) & (strength > _CLEAR) & np.append(True, ~echo)]
    clear_s = clear_s[np.diff(clear_s, prepend=-np.inf) > refractory_s]
    if len(clear_s) < 3:
        return np.flatnonzero(np.isin(times_s, clear_s))
    logs = np.log(np.diff(clear_s))
    usual = dsp.moving_quantile(logs, _RHYTHM_BEATS)
    scatter = dsp.moving_quantile(np.abs(logs - usual), _RHYTHM_BEATS, 0.25)
    live = np.flatnonzero(evidence > -2 * _RHYTHM_COST)
    times_s, count = times_s[live], len(live)
    nearby = np.minimum(np.searchsorted(clear_s[1:], times_s), len(logs) - 1)
    earlier = np.arange(count)[:, None] - np.arange(1, _LOOK_BACK + 1)
    gaps_s = np.maximum(times_s[:, None] - times_s[np.maximum(earlier, 0)], 1e-3)
    off = np.log(gaps_s) - usual[nearby, None]
    costs = _RHYTHM_COST * off**2 / (off**2 + _RHYTHM_WIDTH**2)
    costs /= 1 + (scatter[nearby, None] / _IRREGULAR) ** 2
    costs[gaps_s < refractory_s] = np.inf
    # A path may begin at any candidate, for the price of a missed beat unless it is early.
    opening = np.where(times_s - times_s[0] < np.exp(usual[0]), 0, -_RHYTHM_COST)
    best: list[float] = []
    before, leader = [], 0
    for place, (own, total, row) in enumerate(
        zip(evidence[live].tolist(), opening.tolist(), costs.tolist(), strict=True)
    ):
        source = -1
        if place > _LOOK_BACK:
            # Past the look-back, any earlier path goes on at the full cost.
            far = place - _LOOK_BACK - 1
            leader = far if best[far] > best[leader] else leader
            if best[leader] - _RHYTHM_COST > total:
                total, source = best[leader] - _RHYTHM_COST, leader
        for step, cost in enumerate(row[:place], start=1):
            if best[place - step] - cost > total:
                total, source = best[place - step] - cost, place - step
        best.append(total + own)
        before.append(source)
    closing = np.where(times_s[-1] - times_s < np.exp(usual[-1]), 0, -_RHYTHM_COST)
    path = [int(np.argmax(best + closing))]
    while before[path[-1]] >= 0:
        path.append(before[path[-1]])
    return live[path[::-1]]


def likeness(shapes: FloatArray) -> FloatArray:
    """Each beat's correlation with the median beat."""
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-30
    template = np.sort(shapes, axis=0)[len(shapes) // 2]
    template -= template.mean()
    alike: FloatArray = shapes @ template / (np.linalg.norm(template) + 1e-30)
    return alike


def trusted_samples(window: Window, beats: IndexArray, trusted: BoolArray) -> BoolArray:
    """Leave out the time around doubtful beats, and stretches without any."""
    count = window.samples.shape[1]
    edges = np.concatenate(([0], (beats[1:] + beats[:-1]) // 2, [count]))
    valid = np.repeat(trusted, np.diff(edges))
    bounds = np.concatenate(([0], beats, [count]))
    for gap in np.flatnonzero(np.diff(bounds) > 2.5 * window.rate_hz):
        valid[bounds[gap] + 1 : bounds[gap + 1] - 1] = False
    return valid[None]
