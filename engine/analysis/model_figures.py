"""Figures of how a model trained and how it scored."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from affectscope.engine.analysis.drawing import bars, guide, heat_map, lettered, name_rows
from affectscope.engine.analysis.figure_style import Plot, Sheet
from affectscope.engine.learning.results import Evaluation
from affectscope.engine.learning.verdict import BASELINE_TITLES
from affectscope.engine.palette import signal_color

_CURVE_PANELS = {
    "Accuracy": ("accuracy", "validation_accuracy"),
    "Loss": ("loss", "validation_loss"),
    "Macro F1": (None, "validation_f1"),
}


def learning_curves(evaluation: Evaluation) -> Plot:
    curves = [curve for curve in evaluation.curves if curve.epochs]

    def draw(sheet: Sheet) -> None:
        if not curves:
            sheet.say(sheet.panels()[0], "This model is not trained in epochs.")
            return
        panels = sheet.panels(1, 3)
        looks = {
            "Training": {"color": sheet.colors.accent, "linestyle": "--"},
            "Validation": {"color": signal_color("bvp")},
        }
        lines: dict[str, Any] = {}
        for axes, (title, fields) in zip(panels, _CURVE_PANELS.items(), strict=True):
            for place, curve in enumerate(curves):
                weight = {"alpha": 0.3, "linewidth": 0.8} if place else {"zorder": 3}
                numbers = [epoch.epoch for epoch in curve.epochs]
                for (name, look), field in zip(looks.items(), fields, strict=True):
                    if field:
                        values = [getattr(epoch, field) for epoch in curve.epochs]
                        dots = "." if len(values) < 4 else ""
                        drawn = axes.plot(numbers, values, marker=dots, **look, **weight)
                        lines.setdefault(name, drawn[0])
            kept = axes.axvline(curves[0].best_epoch, **guide(sheet, linestyle=":"))
            axes.set(xlabel="Epoch", ylabel=title, ylim=(0, None if title == "Loss" else 1.02))
            axes.locator_params(axis="x", integer=True, nbins=6)
        lettered(panels, list(_CURVE_PANELS))
        lines["Epoch whose weights were kept"] = kept
        sheet.figure.legend(lines.values(), lines, loc="outside lower center", ncols=3)

    caption = (
        "The first run is bold, and any others are faint. Validation rows come from the training "
        "data and decide when to stop; the test rows play no part."
    )
    return Plot("learning_curves", "Learning curves", caption, draw, 3.0, evaluation.simulated)


def confusion(evaluation: Evaluation) -> Plot:
    def draw(sheet: Sheet) -> None:
        _confusion_panel(sheet, sheet.panels()[0], evaluation)

    caption = f"Each row is a true class, with its count, and sums to 100%. {evaluation.verdict}"
    return Plot("confusion", "Confusion matrix", caption, draw, 3.8, evaluation.simulated)


def confusions(evaluations: Mapping[str, Evaluation]) -> Plot:
    columns = min(3, len(evaluations))
    rows = -(-len(evaluations) // columns)

    def draw(sheet: Sheet) -> None:
        panels = sheet.panels(rows, columns)
        for axes, evaluation in zip(panels, evaluations.values(), strict=False):
            _confusion_panel(sheet, axes, evaluation)
        for axes in panels[len(evaluations) :]:
            axes.set_axis_off()
        lettered(panels, list(evaluations))

    caption = "Each row is a true class, with its count, and sums to 100%."
    simulated = any(evaluation.simulated for evaluation in evaluations.values())
    return Plot("confusions", "Confusion matrices", caption, draw, 0.3 + 2.6 * rows, simulated)


def calibration(evaluation: Evaluation) -> Plot:
    filled = [one for one in evaluation.calibration if one.count]

    def draw(sheet: Sheet) -> None:
        curve, counts = sheet.panels(2, 1, sharex=True, height_ratios=(3, 1))
        confidence = [one.confidence for one in filled]
        curve.plot((0, 1), (0, 1), label="Perfect calibration", **guide(sheet))
        accuracy = [one.accuracy for one in filled]
        curve.plot(confidence, accuracy, "o-", color=sheet.colors.accent, label="This model")
        curve.set(ylabel="Share correct", xlim=(0, 1.02), ylim=(-0.02, 1.02))
        curve.legend(loc="upper left")
        counts.bar(confidence, [one.count for one in filled], 0.03, color=sheet.colors.muted)
        counts.set(xlabel="Probability given to the chosen class", ylabel="Rows")

    caption = (
        "Below the diagonal the model is surer than it should be. The expected calibration error "
        f"is {evaluation.calibration_error:.3f}."
    )
    return Plot("calibration", "Calibration", caption, draw, 3.8, evaluation.simulated)


def score_against_baselines(evaluation: Evaluation) -> Plot:
    scores = {"This model": (evaluation.balanced_accuracy, evaluation.balanced_accuracy_interval)}
    if matched := evaluation.time_matched:
        scores["This model, matched for time"] = matched.value, matched.interval
    own = len(scores)
    for name, value in evaluation.baselines.items():
        interval = evaluation.baseline_intervals.get(name, (value, value))
        scores[BASELINE_TITLES.get(name, name).capitalize()] = value, interval

    def draw(sheet: Sheet) -> None:
        axes = sheet.panels()[0]
        colors = [sheet.colors.accent] * own + [sheet.colors.muted] * (len(scores) - own)
        _score_rows(sheet, axes, scores, colors, evaluation.chance)

    caption = f"Lines are 95% intervals over {evaluation.interval_over}. {evaluation.verdict}"
    title, height_in = "The score beside its baselines", 1.2 + 0.26 * len(scores)
    return Plot("baselines", title, caption, draw, height_in, evaluation.simulated)


def size_and_speed(evaluations: Mapping[str, Evaluation]) -> Plot:
    runs = list(evaluations.values())
    costs = {
        "Parameters (thousands)": ([run.parameters / 1000 for run in runs], "{:.3g}"),
        "Seconds per epoch": ([run.seconds_per_epoch for run in runs], "{:.2g}"),
        "Thousand rows per second": ([run.rows_per_second / 1000 for run in runs], "{:.4g}"),
    }

    def draw(sheet: Sheet) -> None:
        panels = sheet.panels(2, 2, sharey=True)
        for axes, (scale, (values, form)) in zip(panels, costs.items(), strict=False):
            bars(axes, list(evaluations), values, sheet.colors.accent, form)
            axes.set_xlabel(scale)
        scores = {
            name: (run.balanced_accuracy, run.balanced_accuracy_interval)
            for name, run in evaluations.items()
        }
        _score_rows(sheet, panels[3], scores, [sheet.colors.accent] * len(runs), runs[0].chance)
        lettered(panels, ["Size", "Training time", "Inference speed", "Score"])

    caption = "Times are those of the machine that ran this. Lines in (d) are 95% intervals."
    simulated = any(run.simulated for run in runs)
    return Plot("size_and_speed", "Size, speed and score", caption, draw, 4.8, simulated)


def _confusion_panel(sheet: Sheet, axes: Any, evaluation: Evaluation) -> None:
    counts = np.array(evaluation.confusion, float)
    totals = counts.sum(1, keepdims=True)
    shares = 100 * counts / np.where(totals, totals, np.nan)
    names = evaluation.classes
    rows = [f"{name}\n({total:.0f})" for name, total in zip(names, totals.flat, strict=True)]
    heat_map(sheet, axes, shares, rows, names, limits=(0, 100), form="{:.0f}%")
    axes.set(xlabel="Estimated class", ylabel="True class", box_aspect=1)


def _score_rows(
    sheet: Sheet,
    axes: Any,
    scores: Mapping[str, tuple[float, tuple[float, float]]],
    colors: list[str],
    chance: float,
) -> None:
    for place, ((value, interval), color) in enumerate(zip(scores.values(), colors, strict=True)):
        axes.plot(interval, (place, place), color=color, linewidth=2)
        axes.plot(value, place, "o", color=color, markersize=6)
        axes.text(1.03, place, f"{value:.2f}", va="center", size=8)
    name_rows(axes, list(scores))
    axes.axvline(chance, **guide(sheet))
    axes.set(xlim=(0, 1.02), xlabel=f"Balanced accuracy (dashed: chance, {chance:.2f})")
    axes.grid(axis="y")
