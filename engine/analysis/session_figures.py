"""The figures of a session's report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from affectscope.engine.analysis.drawing import class_legend, class_points, color_key, guide, short
from affectscope.engine.analysis.figure_style import Plot, Sheet
from affectscope.engine.analysis.session_survey import PIECE_S, SessionSurvey
from affectscope.engine.features.result import Reading
from affectscope.engine.palette import class_color, signal_color
from affectscope.engine.recording import (
    UNKNOWN_UNIT,
    AnnotationKind,
    RatingRule,
    Recording,
    Signal,
    Stream,
    Trial,
)
from affectscope.engine.recording.channel import signal_title
from affectscope.engine.recording.envelope import Grid, envelope

_COLUMNS = 900
_MOST_LANES = 10


def overview(recording: Recording, survey: SessionSurvey, rule: RatingRule) -> Plot | None:
    lanes = _lanes(recording, survey)
    if not lanes:
        return None
    grid = Grid.over(0, recording.duration_s, _COLUMNS)

    def draw(sheet: Sheet) -> None:
        panels = sheet.panels(len(lanes), sharex=True)
        for axes, (stream, row) in zip(panels, lanes, strict=True):
            channel, found = stream.channels[row], envelope(stream, [row], grid)
            times_s = (np.arange(_COLUMNS) + 0.5) * grid.step_s
            color = signal_color(channel.signal)
            axes.fill_between(times_s, found.low[0], found.high[0], color=color, linewidth=0.6)
            unit = "unit unknown" if channel.unit == UNKNOWN_UNIT else channel.unit
            _name_lane(axes, f"{signal_title(channel.signal)}\n{short(channel.label, 16)}, {unit}")
            bad = [
                (mark.onset_s, mark.duration_s)
                for mark in recording.annotations
                if mark.kind == AnnotationKind.BAD
                and (not mark.channels or (stream.name, channel.label) in mark.channels)
            ]
            _shade(axes, bad, facecolor="none", edgecolor=sheet.colors.danger, hatch="////")
        _time_axis(sheet, panels, recording, rule)

    caption = (
        "One channel of each signal, as recorded: the range of its samples at each moment. Trials "
        "are shaded by class, bad spans are hatched, and gaps are blank."
    )
    height_in = 0.9 + 0.72 * len(lanes)
    return Plot("signals", "Signals", caption, draw, height_in, recording.simulated)


def measures_over_time(
    recording: Recording, survey: SessionSurvey, rule: RatingRule
) -> Plot | None:
    series = [each for each in survey.readings.values() if _worth_drawing(each, survey)]
    series = series[:_MOST_LANES]
    if not series:
        return None

    def draw(sheet: Sheet) -> None:
        panels = sheet.panels(len(series), sharex=True)
        for axes, readings in zip(panels, series, strict=True):
            values, first = [reading.value for reading in readings], readings[0]
            look = {"color": signal_color(first.signal), "marker": "o", "markersize": 2, "lw": 1}
            axes.plot(np.mean(survey.pieces, axis=1), values, **look)
            title = f"EEG {first.title.lower()}" if first.signal == Signal.EEG else first.title
            _name_lane(axes, f"{short(title, 22)}\n{first.unit}")
            axes.margins(y=0.15)
        _time_axis(sheet, panels, recording, rule)

    caption = f"Each point is a span of up to {PIECE_S:g} s. An unusable span has no point."
    height_in = 0.9 + 0.66 * len(series)
    return Plot("measures", "Measures over time", caption, draw, height_in, recording.simulated)


def usable_map(recording: Recording, survey: SessionSurvey) -> Plot:
    def draw(sheet: Sheet) -> None:
        from matplotlib.colors import LinearSegmentedColormap

        (axes,) = sheet.panels()
        edges_s = [*(start_s for start_s, _ in survey.pieces), survey.pieces[-1][1]]
        rows = np.arange(len(survey.usable) + 1)
        shares = 100 * np.array(list(survey.usable.values()))
        tones = sheet.colors.danger, "#f0c070", "#d3e6f5"  # Darker where less is usable.
        colors = LinearSegmentedColormap.from_list("usable", tones)
        look = {"cmap": colors, "vmin": 0, "vmax": 100, "rasterized": True}
        image = axes.pcolormesh(edges_s, rows, shares, **look)
        axes.hlines(rows, 0, edges_s[-1], color=sheet.colors.panel, linewidth=2)
        names = [f"{signal_title(s)}, {survey.usable_share(s):.0%}" for s in survey.usable]
        axes.set_yticks(rows[:-1] + 0.5, names)
        axes.set(xlabel="Time (s)", ylim=(rows[-1], 0))
        axes.tick_params(axis="y", length=0)
        axes.spines[:].set_visible(False)
        color_key(sheet, image, axes, "Usable (%)", aspect=14)

    caption = "Beside each signal is its usable share of the whole recording."
    height_in = 1.0 + 0.26 * len(survey.usable)
    return Plot("usable", "Usable signal", caption, draw, height_in, recording.simulated)


def ratings(recording: Recording, trials: Sequence[Trial], rule: RatingRule) -> Plot | None:
    rated = {n: t for n, t in enumerate(trials, 1) if None not in (t.valence, t.arousal)}
    if not rated:
        return None
    low, high = next(iter(rated.values())).scale
    points = np.array([(trial.valence, trial.arousal) for trial in rated.values()], float)
    classes = [rule.quadrant(t.valence, t.arousal, t.scale) or "tie" for t in rated.values()]

    def draw(sheet: Sheet) -> None:
        (axes,) = sheet.panels()
        class_points(axes, points[:, 0], points[:, 1], classes, sorted(set(classes)))
        numbers: dict[tuple[float, float], list[str]] = {}
        for number, (valence, arousal) in zip(rated, points, strict=True):
            numbers.setdefault((valence, arousal), []).append(str(number))
        for point, shared in numbers.items() if len(numbers) <= 60 else ():
            text = short(", ".join(shared), 14)
            axes.annotate(text, point, xytext=(4, 3), textcoords="offset points", size=7)
        axes.axvline(rule.threshold_on((low, high)), **guide(sheet))
        axes.axhline(rule.threshold_on((low, high)), **guide(sheet))
        limits = low - (high - low) / 16, high + (high - low) / 16
        axes.set(xlim=limits, ylim=limits, xlabel="Valence", ylabel="Arousal", aspect="equal")
        class_legend(sheet, sorted(set(classes)))

    caption = f"Each point is a trial, with its number. {rule.describe((low, high))}."
    return Plot("ratings", "Ratings", caption, draw, 3.8, recording.simulated)


def estimate_timeline(recording: Recording, rule: RatingRule) -> Plot | None:
    estimates = recording.estimates
    classes = sorted({name for estimate in estimates for name in estimate.probabilities})
    if not classes:
        return None

    def draw(sheet: Sheet) -> None:
        panels = sheet.panels(len(classes), sharex=True)
        times_s = np.array([estimate.time_s for estimate in estimates])
        steps_s = np.diff(times_s)
        breaks = np.flatnonzero(steps_s > 3 * np.median(steps_s if len(steps_s) else 0)) + 1
        for axes, name in zip(panels, classes, strict=True):
            values = [estimate.probabilities.get(name, np.nan) for estimate in estimates]
            x, y = (np.insert(np.array(each, float), breaks, np.nan) for each in (times_s, values))
            axes.plot(x, y, color=class_color(name, classes), linewidth=1)
            axes.set_ylim(-0.05, 1.05)
            _name_lane(axes, f"{short(name, 18)}\nprobability")
        _time_axis(sheet, panels, recording, rule)

    caption = "The probability of each class, as shown live. It is blank where there was none."
    height_in = 0.9 + 0.6 * len(classes)
    return Plot("estimates", "Estimates", caption, draw, height_in, recording.simulated)


def _lanes(recording: Recording, survey: SessionSurvey) -> list[tuple[Stream, int]]:
    """For each signal, the first channel that is analysed or, without any, the first there is."""
    lanes: dict[str, tuple[bool, Stream, int]] = {}
    for stream in (stream for stream in recording.regular_streams if stream.sample_count):
        for row, channel in enumerate(stream.channels):
            source = survey.inputs.get(channel.signal)
            analysed = source is not None and channel.label in source.channels
            if channel.signal not in lanes or analysed > lanes[channel.signal][0]:
                lanes[channel.signal] = analysed, stream, row
    known = [signal for signal in lanes if signal not in (Signal.MARKER, Signal.OTHER)]
    return [lanes[signal][1:] for signal in (known or list(lanes))[:_MOST_LANES]]


def _worth_drawing(readings: list[Reading], survey: SessionSurvey) -> bool:
    """Of the EEG's bands, alpha alone."""
    first = readings[0]
    wanted = first.signal != Signal.EEG or "alpha" in first.feature
    complete = len(readings) == len(survey.pieces)
    return wanted and complete and any(np.isfinite(reading.value) for reading in readings)


def _name_lane(axes: Any, title: str) -> None:
    axes.set_ylabel(title, rotation=0, ha="right", va="center", size=8)
    axes.locator_params(axis="y", nbins=2)


def _shade(axes: Any, spans: list[tuple[float, float]], **look: Any) -> None:
    if spans:
        limits = axes.get_ylim()
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), linewidth=0, **look)
        axes.set_ylim(limits)


def _time_axis(sheet: Sheet, panels: list[Any], recording: Recording, rule: RatingRule) -> None:
    from matplotlib.patches import Patch

    spans: dict[str, list[tuple[float, float]]] = {}
    for trial in recording.trials:
        label = "excluded" if trial.exclusion else rule.label(trial) or "trial"
        spans.setdefault(label, []).append((trial.onset_s, trial.duration_s))
    plain = {"baseline": sheet.colors.muted, "excluded": sheet.colors.text}
    classes = sorted(set(spans) - set(plain))
    colors = {label: plain.get(label) or class_color(label, classes) for label in sorted(spans)}
    for axes in panels:
        for label, own in spans.items():
            _shade(axes, own, facecolor=colors[label], alpha=0.16, zorder=0)
    if 0 < len(colors) <= 12:
        patches = [Patch(color=color, alpha=0.35, linewidth=0) for color in colors.values()]
        names = [short(label, 18) for label in colors]
        sheet.figure.legend(patches, names, loc="outside lower center", ncols=min(6, len(names)))
    panels[-1].set(xlabel="Time (s)", xlim=(0, recording.duration_s or 1))
    sheet.figure.align_ylabels(panels)
