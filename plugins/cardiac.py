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
    opens = np.concatenate(([True], block[1:] > block[:-1]))
    largest = np.maximum.reduceat(sizes, opens.nonzero()[0])
    typical = np.maximum(dsp.moving_quantile(largest, blocks), 0.1 * dsp.quantile(largest))
    strength: FloatArray = sizes / typical[opens.cumsum() - 1]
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
    echo = np.zeros(len(times_s), dtype=bool)
    echo[1:] = times_s[1:] - times_s[:-1] < _ECHO_S
    echo[1:] &= strength[1:] < _ECHO_SHARE * np.minimum(strength[:-1], 1.5)
    evidence[echo] -= _ECHO_COST
    clear = ((evidence > 0) & (strength > _CLEAR) & ~echo).nonzero()[0]
    clear = np.concatenate(
        [clear[:1], clear[1:][times_s[clear[1:]] - times_s[clear[:-1]] > refractory_s]]
    )
    if len(clear) < 3:
        return clear
    logs = np.log(times_s[clear[1:]] - times_s[clear[:-1]])
    usual = dsp.moving_quantile(logs, _RHYTHM_BEATS)
    scatter = dsp.moving_quantile(np.abs(logs - usual), _RHYTHM_BEATS, 0.25)
    counted = (evidence > -2 * _RHYTHM_COST).nonzero()[0]
    # No path gains by a candidate that costs more than the worst interval.
    ranks = (evidence[counted] > -_RHYTHM_COST).nonzero()[0]
    live = counted[ranks]
    nearby = np.minimum(clear[1:].searchsorted(live), len(logs) - 1)
    earlier = np.arange(len(live)) - np.arange(1, _LOOK_BACK + 1)[:, None]
    live_s = times_s[live]
    gaps_s = np.maximum(live_s - live_s.take(earlier, mode="clip"), 1e-3)
    off = np.square(np.log(gaps_s) - usual[nearby])
    costs = off / (off + _RHYTHM_WIDTH**2)
    costs *= _RHYTHM_COST / (1 + (scatter[nearby] / _IRREGULAR) ** 2)
    costs[gaps_s < refractory_s] = np.inf
    costs[ranks - ranks.take(earlier, mode="clip") > _LOOK_BACK] = _RHYTHM_COST
    # A path may begin or end anywhere, for the price of a missed beat unless that is near an end.
    opening = -_RHYTHM_COST * (live_s - times_s[counted[0]] >= np.exp(usual[0]))
    closing = -_RHYTHM_COST * (times_s[counted[-1]] - live_s >= np.exp(usual[-1]))
    return live[_best_path(evidence[live], costs, opening, closing)]


def _best_path(
    gains: FloatArray, costs: FloatArray, opening: FloatArray, closing: FloatArray
) -> list[int]:
    """`costs[k]` is that of coming from k + 1 places back. From further back, it is the most."""
    best: list[float] = []
    before: list[int] = []
    # The best total so far at each place tells when looking further back is no use.
    leads: list[float] = []
    leaders: list[int] = []
    lookup, lead, leader = costs.data, -np.inf, 0
    for place, (own, total) in enumerate(zip(gains.tolist(), opening.tolist(), strict=True)):
        source, back, step = -1, place - 1, 0
        while back >= 0 and leads[back] > total:
            if step == _LOOK_BACK:
                if leads[back] - _RHYTHM_COST > total:
                    total, source = leads[back] - _RHYTHM_COST, leaders[back]
                break
            if (reached := best[back] - lookup[step, place]) > total:
                total, source = reached, back
            back, step = back - 1, step + 1
        total += own
        if total > lead:
            leader, lead = place, total
        best.append(total)
        before.append(source)
        leads.append(lead)
        leaders.append(leader)
    path = [int((best + closing).argmax())]
    while (source := before[path[-1]]) >= 0:
        path.append(source)
    return path[::-1]


def likeness(shapes: FloatArray) -> FloatArray:
    """Each beat's correlation with the median beat."""
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    shapes /= np.sqrt(np.vecdot(shapes, shapes))[:, None] + 1e-30
    template = np.sort(shapes.T.copy())[:, len(shapes) // 2]
    template = template - template.mean()
    alike: FloatArray = shapes @ template / (np.sqrt(template @ template) + 1e-30)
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
