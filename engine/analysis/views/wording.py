"""What a comparison found, and what to beware of, in words."""

import numpy as np
import pandas as pd

from affectscope.engine.analysis import naming
from affectscope.engine.analysis.comparison import Comparison, Correction
from affectscope.engine.analysis.pages import Block, Notice
from affectscope.engine.analysis.sample import Design, Sample
from affectscope.engine.analysis.statistics import ALPHA
from affectscope.engine.analysis.study import Analysis

POOLED_WARNING = (
    "These are the paper's pooled tests. They take every row as independent, which one person's "
    "trials and one trial's windows are not, so their p-values can be far too small."
)
_FEW_PEOPLE = 8


def finding(comparison: Comparison) -> str:
    count, (test, *others) = len(comparison.tested), comparison.tests
    more = [f"{comparison.tests[one]} finds {(comparison.p(one) < ALPHA).sum()}" for one in others]
    return (
        f"{comparison.frame['significant'].sum()} of {count} features differ between "
        f"{', '.join(comparison.classes[:-1])} and {comparison.classes[-1]} "
        f"({comparison.tests[test]}, {comparison.correction.title_text}, at {ALPHA:.0%})"
        f"{''.join(f'; {one}' for one in more)}. {comparison.units}"
    )


def cautions(analysis: Analysis) -> list[Block]:
    comparison = analysis.comparison
    said = []
    if comparison.design is Design.POOLED:
        said.append(POOLED_WARNING)
    elif comparison.design is not Design.ONE_PERSON and analysis.trials.people < _FEW_PEOPLE:
        said.append(
            f"With {analysis.trials.people} people, tests over people find only huge effects. "
            "Choose one participant to test over that person's trials."
        )
    said += _order_caution(analysis)
    if comparison.correction is Correction.NONE:
        expected = ALPHA * len(comparison.tested)
        said.append(f"Uncorrected: about {expected:.0f} features would pass by chance alone.")
    return [Notice(text) for text in said]


def usual_findings(analysis: Analysis) -> list[str]:
    """A sentence for each of the usual measures whose raw t-test or rank test passes."""
    comparison = analysis.comparison
    tests = list(comparison.tests)[:2]
    return [
        _usual_finding(analysis, name, tests)
        for name in pd.Index(naming.KEY_MEASURES).intersection(comparison.tested.index)
        if any(comparison.p(test, Correction.NONE)[name] < ALPHA for test in tests)
    ]


def _usual_finding(analysis: Analysis, name: str, tests: list[str]) -> str:
    comparison = analysis.comparison
    p, found = [comparison.p(test)[name] for test in tests], comparison.frame.loc[name]
    parts = [f"{found['mean_1']:.4g} against {found['mean_2']:.4g} {analysis.unit_of(name)}"]
    if comparison.design is Design.WITHIN:
        parts.append(f"higher in {found['people_higher']} of {found['n_1']} people")
    parts += [
        f"{comparison.tests[test]}: p = {one:.2g}" for test, one in zip(tests, p, strict=True)
    ]
    parts.append(comparison.correction.title_text)
    if p[0] < ALPHA:
        verb, doubt = "is", ""
    elif p[1] < ALPHA:
        verb, doubt = "is", " Only the rank test passes: the direction is steady, the size is not."
    else:
        verb, doubt = (
            "may be",
            f" It passes alone, but not among {len(comparison.tested)} features.",
        )
    way = "higher" if found["mean_1"] > found["mean_2"] else "lower"
    first, second = comparison.classes
    claim = f"{naming.feature_title(name)} {verb} {way} in {first} than in {second}"
    return f"{claim} ({'; '.join(parts)}).{doubt}"


def _order_caution(analysis: Analysis) -> list[str]:
    """Where everyone had the classes in one order, drift looks like an effect."""
    trials, (first, second) = analysis.trials, analysis.pair
    if not trials.rows["time_known"].all():
        return []
    places = Sample(trials.rows, trials.order[:, None].astype(float), ("order",)).cells(
        analysis.pair
    )
    gaps = (places[0] - places[1]).ravel()
    gaps = gaps[~np.isnan(gaps)]
    later, count = (first, (gaps > 0).sum()) if gaps.sum() > 0 else (second, (gaps < 0).sum())
    if len(gaps) < _FEW_PEOPLE or count < 0.9 * len(gaps):
        return []
    return [
        f"For {count} of {len(gaps)} people the trials of {later} come later on average, so "
        "whatever drifts with time can differ between the classes too."
    ]
