"""How modalities relate to each other, to the ratings and to the class."""

import numpy as np
import pandas as pd

from affectscope.engine.analysis import naming
from affectscope.engine.analysis.comparison import NotTestableError, with_corrections
from affectscope.engine.analysis.correlation import correlate
from affectscope.engine.analysis.drawing import bars, guide, heat_map, legend_below, name_rows
from affectscope.engine.analysis.figure_style import Plot, Sheet
from affectscope.engine.analysis.information import SHUFFLES
from affectscope.engine.analysis.pages import Block, Table
from affectscope.engine.analysis.study import Analysis
from affectscope.engine.analysis.views import points
from affectscope.engine.analysis.views.effects import sources
from affectscope.engine.features.cross import CROSS_MODALITY

_MOST_CORRELATED = 10
_MOST_RANKED = 15
_IMPORTANCE_NOTE = (
    "Importance is the share of impurity removed in a forest fitted to all trials. Shares sum to "
    "100% even for noise, so they rank features and test nothing."
)


def correlations(analysis: Analysis) -> list[Block]:
    ratings = analysis.ratings
    try:
        names, kind = points.cross_modal_features(analysis), "cross-modal features"
    except NotTestableError:
        names, kind = analysis.shown_features(_MOST_CORRELATED), "features"
    columns = [*names, *ratings]
    if len(columns) < 2:
        raise NotTestableError("Correlations need two features that vary.")
    found = analysis.correlate(columns)
    strength = np.nan_to_num(np.abs(found.r[: len(names), len(names) :])).max(1, initial=0)
    strongest = np.sort(np.argsort(-strength, kind="stable")[:_MOST_CORRELATED])
    shown = [*strongest, *range(len(names), len(columns))]
    titles = [points.cross_title(naming.feature_title(columns[place])) for place in shown]

    def draw(sheet: Sheet) -> None:
        r = found.r[np.ix_(shown, shown)]
        below = np.where(np.tri(len(shown), k=-1, dtype=bool), r, np.nan)[1:, :-1]
        axes = sheet.panels()[0]
        heat_map(sheet, axes, below, titles[1:], titles[:-1], limits=(-1, 1), scale="Pearson's r")

    first, second = np.triu_indices(len(columns), 1)
    pairs = {"first": np.array(columns)[first], "second": np.array(columns)[second]}
    table = pd.DataFrame(
        pairs | {"r": found.r[first, second]} | with_corrections("r", found.p[first, second])
    )
    caption = f"Found {found.basis}."
    if len(names) > len(strongest):
        which = "closest to a rating" if ratings else "first"
        caption += f" The {len(strongest)} {which} of {len(names)} {kind} are drawn."
    title = f"Correlations of {kind}" + bool(ratings) * " and ratings"
    return [
        Plot("correlations", title, caption, draw, 2.2 + 0.24 * len(shown)),
        Table("correlations", "Every correlation", table.sort_values("r_p"), rows_shown=0),
    ]


def information_by_modality(analysis: Analysis) -> pd.DataFrame:
    """Information about the class in bits, beside what shuffled classes give."""
    found, modalities = analysis.class_information, analysis.features["modality"]
    rows = {}
    for modality in modalities[analysis.varying].unique():
        own = ((modalities == modality) & analysis.varying).to_numpy() & ~np.isnan(found.bits)
        if own.any():
            bits, shuffled = found.bits[own], found.shuffled[:, own]
            rows[modality] = {
                "mean": bits.mean(),
                "mean, shuffled": shuffled.mean(),
                "best": bits.max(),
                "best, shuffled": shuffled.max(1).mean(),
                "best feature": modalities.index[own][bits.argmax()],
            }
    if not rows:
        raise NotTestableError("No feature varies between the trials that have a class.")
    return pd.DataFrame.from_dict(rows, "index").sort_values("best", ascending=False)


def class_information(analysis: Analysis) -> list[Block]:
    table = information_by_modality(analysis)
    names = [naming.modality_title(modality) for modality in table.index]

    def draw(sheet: Sheet) -> None:
        panels = points.panels_for(sheet, ["Mean over features", "Best feature"], sharey=True)
        colors = [naming.modality_color(modality) for modality in table.index]
        for axes, column in zip(panels, ("mean", "best"), strict=True):
            bars(axes, names, table[column], colors)
            chance = table[f"{column}, shuffled"]
            axes.plot(chance, range(len(names)), "D", color=sheet.colors.text, markersize=5)
            axes.set_xlabel("Mutual information with the class (bits)")
        legend_below(sheet, {"With shuffled classes": (sheet.colors.text, "D")})

    caption = (
        f"Only what lies beyond the diamond, the mean of {SHUFFLES} shuffles, is information. "
        + points.scaling_note(analysis)
    )
    found = analysis.class_information
    each = pd.DataFrame(
        {"bits": found.bits, "beyond_shuffled": found.excess}, analysis.features.index
    )
    each = points.with_names(each.sort_values("beyond_shuffled", ascending=False))
    title = "Information about the class"
    return [
        Plot("information", title, caption, draw, 1.5 + 0.26 * len(names)),
        Table("information", f"{title}, in bits", table.reset_index(names="modality")),
        Table("feature_information", "Each feature's information", each, rows_shown=0),
    ]


def cross_modal_importance(analysis: Analysis) -> list[Block]:
    shares = analysis.importance_among(points.cross_modal_features(analysis))
    shares = shares.sort_values(ascending=False)
    top = 100 * shares.head(_MOST_RANKED)

    def draw(sheet: Sheet) -> None:
        axes = sheet.panels()[0]
        names = [points.cross_title(name) for name in top.index]
        bars(axes, names, top, sheet.colors.accent, "{:.1f}")
        axes.axvline(100 / len(shares), **guide(sheet))
        axes.set_xlabel("Importance among cross-modal features (%; dashed: all equal)")
        points.feature_spots(sheet, axes, top / 2, range(len(top)), top.index)

    title, table = "Importance of cross-modal features", shares.to_frame("importance")
    return [
        Plot("cross_modal_importance", title, _IMPORTANCE_NOTE, draw, 1.1 + 0.2 * len(top)),
        Table("cross_modal_importance", title, points.with_names(table), rows_shown=0),
    ]


def contribution(analysis: Analysis) -> list[Block]:
    importance = analysis.importance
    features = analysis.features.loc[importance.index]
    tables = [
        100
        * pd.DataFrame({"importance": importance, "features": 1 / len(importance)})
        .groupby(by)
        .sum()
        for by in (features["modality"].map(naming.modality_title), sources(features))
    ]
    tables = [table.sort_values("importance", ascending=False) for table in tables]
    modality_of = dict(zip(sources(features), features["modality"], strict=True))
    modality_of |= {naming.modality_title(name): name for name in features["modality"].unique()}
    titles = ["By modality", "By channel"][: 1 + (len(tables[1]) > len(tables[0]))]

    def draw(sheet: Sheet) -> None:
        for axes, table in zip(points.panels_for(sheet, titles), tables, strict=False):
            top = table.head(_MOST_RANKED)
            colors = [naming.modality_color(modality_of[name]) for name in top.index]
            axes.barh(range(len(top)), top["importance"], 0.68, color=colors)
            axes.plot(top["features"], range(len(top)), "D", color=sheet.colors.text, markersize=5)
            name_rows(axes, [f"{name}, {share:.1f}%" for name, share in top["importance"].items()])
            axes.set(xlabel="Share of importance (%)", ylim=(max(len(top), 6) - 0.4, -0.6))
        legend_below(
            sheet, {"Share of the features: what noise would get": (sheet.colors.text, "D")}
        )

    table = tables[0].add_suffix(" (%)").reset_index()
    each = points.with_names(importance.sort_values(ascending=False).to_frame("importance"))
    height_in = 1.5 + 0.2 * min(len(tables[1]), _MOST_RANKED)
    return [
        Plot("contribution", "Contribution of each modality", _IMPORTANCE_NOTE, draw, height_in),
        Table("contribution", "Contribution of each modality", table, rows_shown=0),
        Table("importance", "Each feature's importance", each, rows_shown=0),
    ]


def modality_pairs(analysis: Analysis) -> pd.DataFrame:
    """For each pair of modalities: |r|, shared bits, and synergy in bits."""
    summaries = analysis.summaries
    if len(summaries.columns.drop(CROSS_MODALITY, errors="ignore")) < 2:
        raise NotTestableError("This needs two modalities.")
    person = None if analysis.choices.pooled else analysis.units.person
    first, second = np.triu_indices(summaries.shape[1], 1)
    matrices = {
        "abs_r": np.abs(correlate(summaries.to_numpy(), person).r),
        "shared_bits": analysis.shared_information,
        "synergy_bits": analysis.synergy,
    }
    pairs = pd.MultiIndex.from_arrays(
        [summaries.columns[first], summaries.columns[second]], names=["first", "second"]
    )
    return pd.DataFrame({name: each[first, second] for name, each in matrices.items()}, pairs)


def synergy(analysis: Analysis) -> list[Block]:
    pairs, modalities = modality_pairs(analysis), list(analysis.summaries)
    names = [naming.modality_title(modality) for modality in modalities]
    titles = ["Correlation, |r|", "Shared information (bits)", "Synergy for the class (bits)"]

    def draw(sheet: Sheet) -> None:
        for axes, column in zip(points.panels_for(sheet, titles, sharey=True), pairs, strict=True):
            matrix = pairs[column].unstack("first").reindex(modalities[1:], columns=modalities[:-1])
            reach = max(0.1, float(pairs[column].abs().max()))
            limits = {"abs_r": (0, 1.0), "shared_bits": (0, reach)}.get(column, (-reach, reach))
            heat_map(sheet, axes, matrix.round(2) + 0.0, names[1:], names[:-1], limits=limits)

    caption = (
        "Each modality stands as its first principal component. Synergy is what two modalities "
        "tell about the class together, less what each tells alone: below zero they repeat each "
        "other. Bits are beyond what shuffled data gives."
    )
    title = "Correlation, shared information and synergy between modalities"
    return [
        Plot("synergy", title, caption, draw, 1.6 + 0.26 * len(names)),
        Table("synergy", "Pairs of modalities", pairs.reset_index(), rows_shown=0),
    ]
