"""Single features: over trials, against each other, and in each class."""

from typing import Any

import numpy as np
import pandas as pd

from affectscope.engine.analysis import naming
from affectscope.engine.analysis.comparison import NotTestableError
from affectscope.engine.analysis.drawing import class_legend, color_key, point_style, short
from affectscope.engine.analysis.figure_style import Plot, Sheet
from affectscope.engine.analysis.pages import Block, Table
from affectscope.engine.analysis.sample import group_means
from affectscope.engine.analysis.study import Analysis
from affectscope.engine.analysis.views import points
from affectscope.engine.palette import class_color

_SHOWN = 6
_MOST_IN_A_VIOLIN = 1000
_SIGNATURES = (
    ("Skin conductance", naming.TONIC_LEVEL, naming.SCR_RATE, "arousal"),
    ("Breathing", naming.BREATHING_RATE, naming.BREATHING_DEPTH, "arousal"),
    ("Temperature", "temperature.level", naming.TEMPERATURE_SLOPE, "valence"),
)


def feature_table(analysis: Analysis) -> list[Block]:
    sample = analysis.rows
    values = pd.DataFrame(sample.values, sample.rows.index, sample.names)
    frame = pd.concat([sample.rows[["participant", "trial", "onset_s", "label"]], values], axis=1)
    return [Table("features", "Features", frame.rename_axis(points.TRIAL), rows_shown=0)]


def feature_catalogue(analysis: Analysis) -> list[Block]:
    missing = np.isnan(analysis.rows.values).mean(0)
    frame = analysis.features[["unit", "definition"]].assign(share_missing=missing)
    return [Table("definitions", "What each feature is", points.with_names(frame), rows_shown=0)]


def over_trials(analysis: Analysis) -> list[Block]:
    trials, names = analysis.trials, _shown(analysis)
    order = trials.order
    several = trials.people > 1
    x = order + 1 + points.jitter(len(order), 0.5 * several)

    def draw(sheet: Sheet) -> None:
        titles = [short(naming.feature_title(name), 32) for name in names]
        for axes, name in zip(points.panels_for(sheet, titles), names, strict=True):
            values = trials.column(name)
            middle = pd.Series(values).groupby(order).median()
            axes.plot(
                middle.index + 1, middle, color=sheet.colors.text, linewidth=0.9 + 0.4 * several
            )
            points.trial_points(sheet, axes, x, values, trials.rows, analysis.classes)
            axes.set(xlabel="Trial", ylabel=analysis.unit_of(name))
            axes.locator_params(axis="x", integer=True, nbins=6)
        class_legend(sheet, analysis.classes)

    caption = "Each point is a trial." + several * " The line is the median over people."
    if not trials.rows["time_known"].all():
        caption += " Some files do not keep the order in which their trials were shown."
    return [Plot("over_trials", "Features over trials", caption, draw, _height_in(len(names)))]


def distributions(analysis: Analysis) -> list[Block]:
    if not analysis.classes:
        raise NotTestableError("No trial has a class, from a label or from ratings.")
    names = _shown(analysis)

    def draw(sheet: Sheet) -> None:
        titles = [short(naming.feature_title(name), 32) for name in names]
        for axes, name in zip(points.panels_for(sheet, titles), names, strict=True):
            _draw_distribution(sheet, axes, analysis, name)

    caption = "Each point is a trial; the bar spans the quartiles, with the median in it."
    if len(names) == 1:
        caption = f"{analysis.features['definition'][names[0]] or names[0]}. {caption}"
    title = f"Distributions by {analysis.by}"
    return [Plot("distributions", title, caption, draw, _height_in(len(names)))]


def signatures(analysis: Analysis) -> list[Block]:
    units, varying = analysis.units, analysis.varying
    present = [each for each in _SIGNATURES if varying.get(each[1]) and varying.get(each[2])]
    if not present:
        raise NotTestableError("This needs skin conductance, breathing or temperature.")
    rated = {"valence", "arousal"} <= set(analysis.ratings)

    def draw(sheet: Sheet) -> None:
        panels = points.panels_for(sheet, [each[0] for each in present])
        for axes, (_, across, up, rating) in zip(panels, present, strict=True):
            x, y = (analysis.scores[:, units.names.index(name)] for name in (across, up))
            if rated:
                points.rated_points(sheet, axes, x, y, units.rows, rating)
            else:
                points.trial_points(sheet, axes, x, y, units.rows, analysis.classes)
            axes.set_xlabel(f"{naming.feature_title(across)} (z)")
            axes.set_ylabel(f"{naming.feature_title(up)} (z)")
        if not rated:
            class_legend(sheet, analysis.classes)

    caption = f"Each point is a trial. {points.scaling_note(analysis)}"
    return [Plot("signatures", "Autonomic signatures", caption, draw, 3.1)]


def cross_modal_over_trials(analysis: Analysis) -> list[Block]:
    names = points.cross_modal_features(analysis)
    scores = analysis.scores[:, analysis.features.index.get_indexer(names)]
    order = analysis.units.order
    means = group_means(scores, order, order.max() + 1).T
    reach = float(np.nanpercentile(np.abs(means), 99)) or 1.0

    def draw(sheet: Sheet) -> None:
        axes = sheet.panels()[0]
        span = (0.5, means.shape[1] + 0.5, len(names) - 0.5, -0.5)
        look = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach, "interpolation": "none"}
        image = axes.imshow(means, aspect="auto", extent=span, **look)
        axes.set_yticks(range(len(names)), [points.cross_title(name) for name in names], size=7)
        axes.set_xlabel("Trial")
        axes.locator_params(axis="x", integer=True)
        color_key(sheet, image, axes, "z-score")

    caption = points.scaling_note(analysis)
    caption += (analysis.units.people > 1) * " Each cell is the mean over people."
    title, height_in = "Cross-modal features over trials", 1.2 + 0.13 * len(names)
    return [Plot("cross_modal_over_trials", title, caption, draw, height_in)]


def _shown(analysis: Analysis) -> list[str]:
    if names := analysis.shown_features(_SHOWN):
        return names
    raise NotTestableError("No feature varies between trials.")


def _height_in(panels: int) -> float:
    return 0.7 + 2.3 * points.grid_for(panels)[0]


def _draw_distribution(sheet: Sheet, axes: Any, analysis: Analysis, name: str) -> None:
    units, classes = analysis.units, analysis.classes
    values = units.column(name)
    for place, label in enumerate(classes):
        chosen = (units.labels == label) & ~np.isnan(values)
        if not chosen.any():
            continue
        y, color = values[chosen], class_color(label, classes)
        low, middle, high = np.percentile(y, (25, 50, 75))
        if len(y) >= 8 and high > low:
            thinned = np.quantile(y, np.linspace(0, 1, min(len(y), _MOST_IN_A_VIOLIN)))
            violin = axes.violinplot(thinned, [place], widths=0.85, showextrema=False)
            violin["bodies"][0].set(facecolor=color, alpha=0.22)
        x = place + points.jitter(len(y), 0.4)
        axes.scatter(x, y, color=color, **point_style(len(values)))
        axes.plot((place, place), (low, high), color=sheet.colors.text, linewidth=3)
        ink = {"color": sheet.colors.text, "markerfacecolor": sheet.colors.panel}
        axes.plot(place, middle, "o", markersize=5, **ink)
        points.trial_spots(sheet, axes, x, y, units.rows[chosen])
    slanted = sum(map(len, classes)) > 30
    turn = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(classes)), [short(label, 20) for label in classes], **turn)
    axes.set(ylabel=analysis.unit_of(name), xlim=(-0.6, len(classes) - 0.4))
