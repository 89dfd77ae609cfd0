"""What the data set holds, and how far it can be trusted."""

from typing import Any

import numpy as np
import pandas as pd

from affectscope.engine.analysis import naming
from affectscope.engine.analysis.comparison import NotTestableError
from affectscope.engine.analysis.drawing import bars, class_legend, guide, point_style, short
from affectscope.engine.analysis.figure_style import Plot, Sheet
from affectscope.engine.analysis.outliers import OUTLYING_Z
from affectscope.engine.analysis.pages import Block, Facts, Table
from affectscope.engine.analysis.sample import GROUP, TRIAL_KEY, standardise
from affectscope.engine.analysis.study import RATINGS, Analysis
from affectscope.engine.analysis.views import points
from affectscope.engine.palette import class_color

RECONSTRUCTION_ERROR = "check_gsr_reconstruction_error"
GSR_METHOD = "method_gsr"

_MOST_NAMED_PEOPLE = 40
_TRIAL_COLUMNS = ["participant", "trial", "label", *RATINGS, "stimulus", "condition", "onset_s"]


def ratings_and_balance(analysis: Analysis) -> list[Block]:
    rows, classes = analysis.trials.rows, analysis.classes
    rated = {"valence", "arousal"} <= set(analysis.ratings)
    if not classes and not rated:
        raise NotTestableError("No trial has a class or ratings.")
    counts = pd.crosstab(rows["participant"], rows[GROUP]).reindex(columns=classes)

    def draw(sheet: Sheet) -> None:
        if rated:
            layout = [["plane", "balance"], ["plane", "people"]]
            panels: Any = sheet.figure.subplot_mosaic(layout, height_ratios=(2, 3))
            _draw_plane(sheet, panels["plane"], analysis)
        else:
            panels = dict(zip(("balance", "people"), sheet.panels(1, 2), strict=True))
        colors = [class_color(name, classes) for name in classes]
        bars(panels["balance"], classes, counts.sum().to_numpy(), colors, "{:.0f}")
        panels["balance"].set_xlabel("Trials")
        panels["balance"].locator_params(axis="x", integer=True)
        _draw_people(panels["people"], counts, colors)
        titles = {"plane": "Ratings", "balance": "Class balance", "people": "By participant"}
        for letter, (name, axes) in zip("abc", panels.items(), strict=False):
            axes.set_title(f"{letter}  {titles[name]}")
        class_legend(sheet, classes)

    share = counts.sum() / max(counts.sum().sum(), 1)
    caption = f"The commonest class, {share.idxmax()}, has {share.max():.0%}." if classes else ""
    if rated:
        caption += " Trials with the same ratings are spread a little, so that each can be seen."
    title = "Ratings and class balance" if rated else "Class balance"
    table = counts.rename_axis(index=None, columns=None)
    table.insert(0, "participant", table.index, allow_duplicates=True)
    return [
        Plot("ratings", title, caption, draw, 4.6 if rated else 3.0),
        Table("class_balance", "Trials in each class", table, rows_shown=0),
    ]


def trial_list(analysis: Analysis) -> list[Block]:
    frame = analysis.table.frame.reset_index(drop=True).drop_duplicates(TRIAL_KEY)
    if analysis.choices.participant is not None:
        frame = frame[frame["participant"] == analysis.choices.participant]
    usable = [name for name in frame if name.startswith("usable_")]
    listed = frame[[*_TRIAL_COLUMNS, "exclusion", *analysis.table.user_columns]]
    listed = listed.loc[:, (listed.notna() & (listed != "")).any()]
    for name in listed.select_dtypes("float"):
        listed[name] = pd.to_numeric(listed[name], downcast="integer")
    all_rows = analysis.table.frame.reset_index(drop=True)
    shares = all_rows.groupby(TRIAL_KEY, dropna=False)[usable].transform("mean")
    listed = listed.join(shares).assign(file=frame["file"]).rename_axis(points.TRIAL)
    caption = "Every trial, with the share of each signal that could be used."
    return [Table("trials", "Trials", listed, caption, rows_shown=0)]


def missing_values(analysis: Analysis) -> list[Block]:
    rows = analysis.rows.rows
    reasons = rows["missing"].fillna("").str.split(" | ", regex=False).explode()
    given = rows[["participant"]].join(reasons[reasons != ""].rename("reason"), how="inner")
    table = given.groupby("reason")["participant"].agg(rows="size", people="nunique")
    table = table.sort_values("rows", ascending=False, kind="stable").reset_index()
    caption = (
        f"{np.isnan(analysis.rows.values).mean():.1%} of the values in {len(rows)} rows are "
        "missing. Each test uses the values that its feature has."
    )
    return [Table("missing", "Why values are missing", table, caption, rows_shown=12)]


def outlying_trials(analysis: Analysis) -> list[Block]:
    scores, rows = analysis.outliers, analysis.trials.rows
    if scores.empty or len(rows) < 4:
        raise NotTestableError("There are too few trials to say which of them are unusual.")
    outlying = scores > OUTLYING_Z

    def draw(sheet: Sheet) -> None:
        axes = sheet.panels()[0]
        for place, modality in enumerate(scores):
            x, y = place + points.jitter(len(rows), 0.6), scores[modality].to_numpy()
            far = outlying[modality].to_numpy()
            look = point_style(len(rows)) | {"color": naming.modality_color(modality)}
            axes.scatter(x[~far], y[~far], **look)
            axes.scatter(x[far], y[far], 26, sheet.colors.danger, marker="x", linewidths=1.2)
            points.trial_spots(sheet, axes, x, y, rows)
        names = [f"{naming.modality_title(m)}\n{outlying[m].sum()} outlying" for m in scores]
        axes.set_xticks(range(len(names)), names)
        axes.axhline(OUTLYING_Z, **guide(sheet))
        axes.set(ylabel="Distance from the typical trial (robust z)", xlim=(-0.6, len(names) - 0.4))

    found = scores.where(outlying).stack().dropna().sort_values(ascending=False)
    places, modalities = (found.index.get_level_values(level) for level in (0, 1))
    listed = rows.loc[places, ["participant", "trial", "label"]].rename_axis(points.TRIAL)
    listed = listed.assign(modality=modalities, robust_z=found.to_numpy())
    caption = (
        f"{outlying.any(axis=1).sum()} of {len(rows)} trials lie beyond z = {OUTLYING_Z} in some "
        "modality (crosses). They stay in the analysis unless you exclude them in Review."
    )
    return [
        Plot("outliers", "Outlying trials", caption, draw),
        Table("outliers", "Outlying trials", listed, rows_shown=10),
    ]


def skin_conductance_quality(analysis: Analysis) -> list[Block]:
    units = analysis.units
    if not analysis.varying.get(naming.TONIC_LEVEL):
        raise NotTestableError("These recordings have no usable skin conductance.")
    methods = analysis.rows.rows.get(GSR_METHOD, pd.Series(dtype=str)).fillna("")
    solved, tried = (methods == "cvxEDA").sum(), (methods != "").sum()
    errors = 100 * analysis.rows.rows.get(RECONSTRUCTION_ERROR, pd.Series(dtype=float)).dropna()
    titles = ["cvxEDA's fit", "Level and responses"]
    facts: list[tuple[str, object]] = []
    if tried:
        facts.append(("cvxEDA solved", f"{solved} of {tried} rows ({solved / tried:.1%})"))
    if errors.size:
        low, middle, high = np.percentile(errors, (25, 50, 75))
        spread = f"median {middle:.2g}% of the signal's SD (quartiles {low:.2g}% and {high:.2g}%)"
        facts.append(("Reconstruction error", spread))
    if "arousal" in analysis.ratings:
        titles.append("Arousal and level")
        related = analysis.correlate(["arousal", naming.TONIC_LEVEL])
        said = f"r = {related.r[0, 1]:.2f}, p = {related.p[0, 1]:.2g}, {related.basis}"
        facts.append(("Arousal and tonic level", said if np.isfinite(related.r[0, 1]) else None))
    level = units.column(naming.TONIC_LEVEL)

    def draw(sheet: Sheet) -> None:
        fit, both, *arousal = points.panels_for(sheet, titles)
        _draw_errors(sheet, fit, errors)
        rate = units.column(naming.SCR_RATE)
        points.trial_points(sheet, both, level, rate, units.rows, analysis.classes)
        both.set_xlabel(points.axis_title(analysis, naming.TONIC_LEVEL))
        both.set_ylabel(points.axis_title(analysis, naming.SCR_RATE))
        both.locator_params(axis="x", nbins=4)
        for axes in arousal:
            x = points.on_one_scale(units.rows, "arousal").to_numpy()
            y = standardise(level[:, None], units.person if analysis.by_person else None)[:, 0]
            points.trial_points(sheet, axes, x, y, units.rows, analysis.classes)
            _draw_trend(sheet, axes, x, y)
            where = "z within person" if analysis.by_person else "z"
            axes.set(xlabel="Arousal rating", ylabel=f"Tonic level ({where})")
        class_legend(sheet, analysis.classes)

    caption = (
        "The reconstruction error is what cvxEDA's tonic and phasic parts leave unexplained. "
        "Where cvxEDA fails, a pair of filters takes its place."
    )
    return [Facts(facts), Plot("skin_conductance", "Skin conductance", caption, draw, 3.3)]


def _draw_errors(sheet: Sheet, axes: Any, errors: pd.Series) -> None:
    if not errors.size:
        sheet.say(axes, "cvxEDA gave no result.")
        return
    axes.hist(errors, 30, color=naming.modality_color("gsr"))
    axes.set(xlabel="Reconstruction error (% of SD)", ylabel="Rows")
    axes.locator_params(nbins=4)


def _draw_trend(sheet: Sheet, axes: Any, x: np.ndarray, y: np.ndarray) -> None:
    both = np.isfinite(x) & np.isfinite(y)
    if len(np.unique(x[both])) > 1:
        ends = np.array([x[both].min(), x[both].max()])
        axes.plot(ends, np.polyval(np.polyfit(x[both], y[both], 1), ends), color=sheet.colors.text)


def _draw_plane(sheet: Sheet, axes: Any, analysis: Analysis) -> None:
    rows = analysis.trials.rows
    low, high = points.rating_scale(rows)
    place = pd.DataFrame({name: points.on_one_scale(rows, name) for name in RATINGS[:2]})
    shift = points.jitter(2 * len(rows), (high - low) / 25).reshape(-1, 2)
    x, y = (place + shift * place.duplicated(keep=False).to_numpy()[:, None]).to_numpy().T
    points.trial_points(sheet, axes, x, y, rows, analysis.classes)
    cut = analysis.table.rule.threshold_on((low, high))
    axes.axvline(cut, **guide(sheet))
    axes.axhline(cut, **guide(sheet))
    reach = (low - (high - low) / 25, high + (high - low) / 25)
    axes.set(xlabel="Valence", ylabel="Arousal", xlim=reach, ylim=reach, box_aspect=1)


def _draw_people(axes: Any, counts: pd.DataFrame, colors: list[str]) -> None:
    edges, below = np.arange(len(counts) + 1) - 0.5, np.zeros(len(counts))
    for name, color in zip(counts, colors, strict=True):
        above = below + counts[name].to_numpy()
        axes.stairs(above, edges, baseline=below, fill=True, color=color)
        below = above
    if len(counts) <= _MOST_NAMED_PEOPLE:
        names = [short(name, 12) for name in counts.index]
        axes.set_xticks(range(len(counts)), names, rotation=90, size=7)
        axes.vlines(edges, 0, below.max(), color=axes.get_facecolor(), linewidth=1.5)
    axes.set(xlabel="Participant", ylabel="Trials", xlim=edges[[0, -1]], ylim=(0, None))
    axes.locator_params(axis="y", integer=True, nbins=5)
