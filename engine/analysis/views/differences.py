"""The tests between classes."""

import itertools
from contextlib import suppress

import numpy as np
import pandas as pd

from affectscope.engine.analysis import naming
from affectscope.engine.analysis.comparison import Comparison, Correction, NotTestableError
from affectscope.engine.analysis.drawing import (
    bars,
    guide,
    heat_map,
    legend_below,
    point_style,
    short,
)
from affectscope.engine.analysis.figure_style import Plot, Sheet
from affectscope.engine.analysis.pages import Block, Table
from affectscope.engine.analysis.sample import Design
from affectscope.engine.analysis.statistics import ALPHA, SIZE_BANDS
from affectscope.engine.analysis.study import Analysis
from affectscope.engine.analysis.views import points
from affectscope.engine.analysis.views.wording import POOLED_WARNING, cautions, finding

TOP = 15

_MOST_CLASSES_IN_PAIRS = 8
_MARKERS = "os^Dv<>PX*"


def tested(analysis: Analysis) -> pd.DataFrame:
    """The two-class results that exist, strongest first, with each feature's modality and site."""
    found = analysis.comparison.tested
    if found.empty:
        raise NotTestableError(
            f"No feature has values enough to be tested. {analysis.comparison.units}"
        )
    return found.join(analysis.features[["modality", "site", "measure", "electrode"]])


def key_measures(analysis: Analysis) -> list[Block]:
    comparison = analysis.comparison
    names = [name for name in naming.KEY_MEASURES if name in analysis.features.index]
    if not names:
        raise NotTestableError("The table has none of the usual measures, such as heart rate.")
    found, (first, second) = comparison.frame.loc[names], comparison.classes
    columns = {
        "measure": [naming.feature_title(name) for name in names],
        "unit": [analysis.unit_of(name) for name in names],
        f"mean, {first}": found["mean_1"],
        f"mean, {second}": found["mean_2"],
    }
    if comparison.design is Design.WITHIN:
        counts = zip(found["people_higher"], found["n_1"], strict=True)
        columns[f"higher in {first}"] = [
            f"{higher} of {people} people" for higher, people in counts
        ]
    columns["Cohen's d"] = found["cohens_d"]
    for test, title in list(comparison.tests.items())[:2]:
        columns[f"{title}: raw p"] = found[Correction.NONE.column(test)]
        columns[f"{title}: adjusted p"] = comparison.p(test, Correction.FDR)[names]
    caption = f"{comparison.units} Adjusted p is Benjamini-Hochberg's, over all features."
    title = f"The usual measures, {first} against {second}"
    return [Table("usual_measures", title, pd.DataFrame(columns, found.index), caption)]


def top_features(analysis: Analysis) -> list[Block]:
    comparison, found = analysis.comparison, tested(analysis)
    top = found.head(TOP)
    evidence = np.column_stack(
        [_evidence(comparison.p(test)[top.index]) for test in comparison.tests]
    )

    def draw(sheet: Sheet) -> None:
        sizes, grid = sheet.panels(1, 2, sharey=True, width_ratios=(4, 5))
        colors = [naming.modality_color(modality) for modality in top["modality"]]
        bars(sizes, list(top.index), top["cohens_d"], colors, "{:.2f}")
        sizes.axvline(0, **guide(sheet, linestyle="-"))
        sizes.set_xlabel(_d_title(comparison))
        limits = (0, max(3.0, float(np.nanmax(evidence))))
        scale, tests = _evidence_title(comparison), list(comparison.tests.values())
        heat_map(
            sheet, grid, evidence, list(top.index), tests, limits=limits, scale=scale, form="{:.1f}"
        )
        points.feature_spots(sheet, sizes, top["cohens_d"] / 2, range(len(top)), top.index)

    caption = f"A value above 1.3 means p < {ALPHA}. Bars take their modality's colour."
    title = f"The {len(top)} features with the strongest evidence"
    return [
        finding(comparison),
        *cautions(analysis),
        Plot("top_features", title, caption, draw, 1.2 + 0.22 * len(top)),
    ]


def test_table(analysis: Analysis) -> list[Block]:
    comparison = analysis.comparison
    first, second = comparison.classes
    caption = (
        f"Class 1 is {first}, and class 2 {second}. "
        + ", ".join(f"{test} is {title}" for test, title in comparison.tests.items())
        + ". Each p is given raw, after Benjamini-Hochberg (fdr) and after Bonferroni."
    )
    brief = (
        "feature",
        "mean_1",
        "mean_2",
        "cohens_d",
        "size",
        "t",
        *(c.column("t") for c in Correction),
    )
    return [Table("tests", "Every feature's tests", _ordered(comparison), caption, TOP, brief)]


def agreement(analysis: Analysis) -> list[Block]:
    comparison, found = analysis.comparison, tested(analysis)
    passed = {title: comparison.p(test) < ALPHA for test, title in comparison.tests.items()}
    sizes = {"All tested": found["size"]} | {
        title: found["size"][ok] for title, ok in passed.items()
    }

    def draw(sheet: Sheet) -> None:
        panels = sheet.panels(1, len(sizes))
        highest = max(
            1, *(size.value_counts().max() for size in list(sizes.values())[1:] if len(size)), 1
        )
        for letter, axes, (title, size) in zip("abcd", panels, sizes.items(), strict=True):
            counts = size.value_counts().reindex(list(SIZE_BANDS), fill_value=0)
            color = sheet.colors.muted if axes is panels[0] else sheet.colors.accent
            axes.bar_label(axes.bar(counts.index, counts, 0.65, color=color), padding=2, size=8)
            axes.set(title=f"{letter}  {title}", xlabel="Effect size")
            axes.set_ylim(0, 1.12 * (counts.max() if axes is panels[0] else highest))
            axes.locator_params(axis="y", integer=True, nbins=5)
        panels[0].set_ylabel("Features")

    caption = (
        f"(b) to (d) count the features that pass each test ({comparison.correction.title_text}). "
        "|d| is small below 0.3, and large from 0.8."
    )
    return [
        Plot("agreement", "Significant features by test and effect size", caption, draw, 2.7),
        _counts_table(analysis),
    ]


def volcano(analysis: Analysis) -> list[Block]:
    comparison, found = analysis.comparison, tested(analysis)
    evidence = pd.Series(_evidence(found[comparison.correction.column("t")]), found.index)
    modalities = found["modality"].value_counts().index
    looks = {
        name: (naming.modality_color(name), _MARKERS[place % len(_MARKERS)])
        for place, name in enumerate(modalities)
    }

    def draw(sheet: Sheet) -> None:
        axes = sheet.panels()[0]
        style = point_style(len(found) // 4)
        for modality, (color, marker) in looks.items():
            own = found["modality"] == modality
            axes.scatter(found["cohens_d"][own], evidence[own], color=color, marker=marker, **style)
        axes.axhline(-np.log10(ALPHA), **guide(sheet))
        for edge in (-0.8, -0.3, 0.3, 0.8):
            axes.axvline(edge, **guide(sheet, linestyle=":"))
        axes.set(xlabel=_d_title(comparison), ylabel=_evidence_title(comparison))
        points.feature_spots(sheet, axes, found["cohens_d"], evidence, found.index)
        legend_below(sheet, {naming.modality_title(name): look for name, look in looks.items()})

    caption = (
        f"Each point is a feature, and those above the dashed line pass {comparison.tests['t']}. "
        "Dotted lines divide small, medium and large effects."
    )
    return [Plot("volcano", "Effect size against significance", caption, draw, 4.2)]


def all_classes(analysis: Analysis) -> list[Block]:
    anova = analysis.anova
    top = anova.tested.head(TOP)
    if top.empty:
        raise NotTestableError(f"No feature can be tested. {anova.units}")
    share = "Partial η²" if anova.design is Design.WITHIN else "η²"

    def draw(sheet: Sheet) -> None:
        sizes, evidence = sheet.panels(1, 2, sharey=True)
        colors = [naming.modality_color(m) for m in analysis.features["modality"][top.index]]
        bars(sizes, list(top.index), top["eta_squared"], colors, "{:.2f}")
        bars(evidence, list(top.index), _evidence(anova.p("f")[top.index]), colors, "{:.1f}")
        evidence.axvline(-np.log10(ALPHA), **guide(sheet))
        sizes.set_xlabel(f"{share} (share of variance)")
        evidence.set_xlabel(_evidence_title(anova))
        points.feature_spots(sheet, sizes, top["eta_squared"] / 2, range(len(top)), top.index)

    caption = f"The dashed line is p = {ALPHA}. Bars take their modality's colour."
    return [
        finding(anova),
        Plot("anova", "ANOVA over all classes", caption, draw, 1.1 + 0.2 * len(top)),
        Table("anova", "Every feature's ANOVA", _ordered(anova), rows_shown=0),
    ]


def every_pair(analysis: Analysis) -> list[Block]:
    if not 2 < len(analysis.classes) <= _MOST_CLASSES_IN_PAIRS:
        raise NotTestableError(f"This view takes 3 to {_MOST_CLASSES_IN_PAIRS} classes.")
    rows = []
    for pair in itertools.combinations(analysis.classes, 2):
        with suppress(NotTestableError):
            one = analysis.compare(pair, pooled=analysis.choices.pooled)
            strongest = next(iter(one.tested.index), "")
            d = one.frame["cohens_d"].get(strongest, np.nan)
            rows.append((*pair, one.design.value, one.frame["significant"].sum(), strongest, d))
    columns = ["class 1", "class 2", "design", "significant", "strongest feature", "Cohen's d"]
    caption = "Each pair is corrected over its features, and not for the number of pairs."
    return [Table("pairs", "Every pair of classes", pd.DataFrame(rows, columns=columns), caption)]


def pooled_tests(analysis: Analysis) -> list[Block]:
    pooled = analysis.compare(analysis.pair, pooled=True)
    brief = ("feature", "cohens_d", "t", "t_p", "t_p_fdr", "u", "u_p", "ks", "ks_p")
    return [
        Table(
            "pooled_tests",
            "Pooled Welch's t, Mann-Whitney U and KS",
            _ordered(pooled),
            POOLED_WARNING,
            5,
            brief,
        )
    ]


def _counts_table(analysis: Analysis) -> Table:
    comparisons = [analysis.comparison]
    if not analysis.choices.pooled:
        comparisons.append(analysis.compare(analysis.pair, pooled=True))
    rows = [
        {"test": title, "units": one.design.value, "features tested": one.p(test).notna().sum()}
        | {each.title_text: (one.p(test, each) < ALPHA).sum() for each in Correction}
        for one in comparisons
        for test, title in one.tests.items()
    ]
    caption = "Pooled rows are the paper's way, and take one person's trials as independent."
    return Table("significant_counts", "Features that pass each test", pd.DataFrame(rows), caption)


def _ordered(comparison: Comparison) -> pd.DataFrame:
    first = Correction.NONE.column(next(iter(comparison.tests)))
    return points.with_names(comparison.frame.sort_values(first, kind="stable"))


def _evidence(p: pd.Series) -> np.ndarray:
    return np.asarray(np.abs(np.log10(np.maximum(p.to_numpy(), 1e-300))))


def _evidence_title(comparison: Comparison) -> str:
    return f"−log₁₀ p ({comparison.correction.title_text})"


def _d_title(comparison: Comparison) -> str:
    return "Cohen's d ({} − {})".format(*(short(name, 18) for name in comparison.classes))
