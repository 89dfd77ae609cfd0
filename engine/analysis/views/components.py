"""Principal components."""

from typing import Any

import numpy as np
import pandas as pd

from affectscope.engine.analysis import naming
from affectscope.engine.analysis.drawing import bars, class_legend, guide
from affectscope.engine.analysis.figure_style import Plot, Sheet
from affectscope.engine.analysis.pages import Block, Table
from affectscope.engine.analysis.study import Analysis
from affectscope.engine.analysis.views import points

_LOADINGS_SHOWN = 8


def projections(analysis: Analysis) -> list[Block]:
    found, rows = analysis.components, analysis.units.rows
    x, y = found.scores[:, :2].T
    ratings = [name for name in ("valence", "arousal") if name in analysis.ratings]
    titles = [f"By {'class' if analysis.by == 'label' else analysis.by}"]
    titles += [f"By {name} rating" for name in ratings]

    def draw(sheet: Sheet) -> None:
        by_class, *by_rating, variance = points.panels_for(sheet, [*titles, "Explained variance"])
        points.trial_points(sheet, by_class, x, y, rows, analysis.classes)
        for axes, rating in zip(by_rating, ratings, strict=True):
            points.rated_points(sheet, axes, x, y, rows, rating)
        for axes in (by_class, *by_rating):
            axes.set(
                xlabel=f"PC1 ({found.explained[0]:.1%})", ylabel=f"PC2 ({found.explained[1]:.1%})"
            )
        _draw_variance(sheet, variance, analysis)
        class_legend(sheet, analysis.classes)

    caption = (
        f"The first two components hold {found.explained[:2].sum():.1%} of the variance; 80% takes "
        f"{found.needed_for(0.8)} and 95% takes {found.needed_for(0.95)}. "
        f"{points.scaling_note(analysis)} A missing value stands at the mean."
    )
    variance = {"explained": found.explained, "cumulative": np.cumsum(found.explained)}
    numbers = pd.RangeIndex(1, len(found.explained) + 1, name="component")
    scores = rows[["participant", "trial", "label"]].join(_numbered(found.scores, rows.index))
    return [
        Plot("pca", "Principal components", caption, draw, 6.0 if len(ratings) == 2 else 3.5),
        Table("pca_scores", "Each trial's scores", scores.rename_axis(points.TRIAL), rows_shown=0),
        Table(
            "pca_variance",
            "Explained variance",
            pd.DataFrame(variance, numbers).reset_index(),
            rows_shown=0,
        ),
    ]


def loadings(analysis: Analysis) -> list[Block]:
    found = analysis.components
    table = _numbered(found.loadings, analysis.features.index)

    def draw(sheet: Sheet) -> None:
        titles = [
            f"{name} ({share:.1%})" for name, share in zip(table, found.explained, strict=False)
        ]
        for axes, name in zip(points.panels_for(sheet, titles), table, strict=True):
            top = table[name][table[name].abs().nlargest(_LOADINGS_SHOWN).index]
            colors = [naming.modality_color(m) for m in analysis.features["modality"][top.index]]
            bars(axes, list(top.index), top, colors)
            axes.axvline(0, **guide(sheet, linestyle="-"))
            axes.set_xlabel("Loading")
            axes.locator_params(axis="x", nbins=4)
            points.feature_spots(sheet, axes, top / 2, range(len(top)), top.index)

    caption = "The features that weigh most in each component. Bars take their modality's colour."
    return [
        Plot("pca_loadings", "Loadings", caption, draw, 4.6),
        Table("pca_loadings", "Every loading", points.with_names(table), rows_shown=0),
    ]


def _numbered(values: np.ndarray, index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(values, index, [f"PC{place + 1}" for place in range(values.shape[1])])


def _draw_variance(sheet: Sheet, axes: Any, analysis: Analysis) -> None:
    found = analysis.components
    total = 100 * np.cumsum(found.explained[: found.needed_for(0.999)])
    axes.plot(np.arange(len(total) + 1), [0, *total], color=sheet.colors.accent)
    for share in (80, 95):
        needed = found.needed_for(share / 100)
        axes.plot(needed, total[needed - 1], "o", color=sheet.colors.text)
        place = {"xytext": (5, -10), "textcoords": "offset points", "size": 8}
        axes.annotate(f"{share}%: {needed}", (needed, total[needed - 1]), **place)
    axes.set(xlabel="Components", ylabel="Cumulative share (%)", xlim=(0, None), ylim=(0, 102))
    axes.locator_params(axis="x", integer=True, nbins=6)
