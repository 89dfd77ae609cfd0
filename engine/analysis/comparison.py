"""Which features differ between classes, by tests that fit how the data were collected."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from affectscope.engine.analysis import paired, statistics
from affectscope.engine.analysis.sample import Design, Sample, choose_design
from affectscope.engine.analysis.statistics import ALPHA, Moments, Result, Values


class Correction(StrEnum):
    FDR = "fdr"
    BONFERRONI = "bonferroni"
    NONE = "none"

    @property
    def title_text(self) -> str:
        titles = {"fdr": "Benjamini-Hochberg", "bonferroni": "Bonferroni", "none": "Uncorrected"}
        return titles[self.value]

    def column(self, test: str) -> str:
        """The column that holds a test's p-values under this correction."""
        return f"{test}_p" if self is Correction.NONE else f"{test}_p_{self.value}"


class NotTestableError(Exception):
    """The data cannot give this result. The message says why, and takes the result's place."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """`frame` has a row for each feature. `significant` there follows the first of `tests`."""

    classes: tuple[str, ...]
    design: Design
    tests: dict[str, str]
    """Each test's title, by the name that its columns start with."""
    correction: Correction
    frame: pd.DataFrame
    units: str
    """In words, what the tests counted as independent."""

    def p(self, test: str, correction: Correction | None = None) -> pd.Series:
        return self.frame[(correction or self.correction).column(test)]

    @property
    def tested(self) -> pd.DataFrame:
        """The features that could be tested, with the strongest evidence first."""
        first = Correction.NONE.column(next(iter(self.tests)))
        return self.frame.dropna(subset=first).sort_values(first, kind="stable")


def compare_two(
    sample: Sample,
    classes: tuple[str, str],
    *,
    pooled: bool = False,
    correction: Correction = Correction.FDR,
) -> Comparison:
    """Differences and effect sizes are the first class less the second."""
    trials = sample if pooled else sample.by_trial()
    design, (first, second), units = _independent_units(trials, classes, pooled)
    moments = Moments.of(first), Moments.of(second)
    # In the spread of people's means, d would grow with the number of trials that each one did.
    spread = statistics.pooled_sd(*moments)
    if design in (Design.WITHIN, Design.BETWEEN):
        spread = statistics.pooled_sd(
            *(Moments.of(trials.values[trials.labels == name]) for name in classes)
        )
    d = statistics.ratio(moments[0].mean - moments[1].mean, spread)
    columns: dict[str, object] = {}
    for place, group in enumerate(moments, start=1):
        columns[f"n_{place}"] = group.count.astype(int)
        columns |= {f"mean_{place}": group.mean, f"sd_{place}": np.sqrt(group.variance)}
    columns |= {"pooled_sd": spread, "cohens_d": d, "size": statistics.size_band(d)}
    if design is Design.WITHIN:
        t, columns["cohens_dz"] = paired.paired_t(first - second)
        columns["people_higher"] = (first > second).sum(0)
        # Rank tests assume symmetry, which means of unequally many skewed values do not have.
        even = trials.evened(classes).cells(classes)
        results = [t, *paired.paired_rank_tests(even[0] - even[1])]
        tests = {"t": "Paired t", "w": "Wilcoxon", "ks": "Paired KS"}
    else:
        welch = statistics.welch if pooled else statistics.guarded_welch
        results = [welch(*moments), *statistics.rank_tests(first, second)]
        tests = {"t": "Welch's t", "u": "Mann-Whitney U", "ks": "KS"}
    frame = _table(sample, columns, dict(zip(tests, results, strict=True)), correction)
    return Comparison(classes, design, tests, correction, frame, units)


def compare_all(
    sample: Sample,
    classes: Sequence[str],
    *,
    pooled: bool = False,
    correction: Correction = Correction.FDR,
) -> Comparison:
    """ANOVA. Within people it needs everyone in every class, so a rare class may be left out."""
    kept = list(classes) if pooled else _shared_classes(sample, classes)
    design, groups, units = _independent_units(sample, kept, pooled)
    moments = [Moments.of(group) for group in groups]
    if design is Design.WITHIN:
        title, (result, share) = "Repeated-measures ANOVA", paired.repeated_anova(np.array(groups))
    else:
        title, (result, share) = "One-way ANOVA", statistics.anova(moments)
    if left_out := [name for name in classes if name not in kept]:
        units += f" Too few people have {', '.join(left_out)}, which is left out."
    means = {f"mean_{name}": group.mean for name, group in zip(kept, moments, strict=True)}
    frame = _table(sample, {**means, "eta_squared": share}, {"f": result}, correction)
    return Comparison(tuple(kept), design, {"f": title}, correction, frame, units)


def with_corrections(test: str, p: Values) -> dict[str, Values]:
    return {
        Correction.NONE.column(test): p,
        Correction.FDR.column(test): statistics.benjamini_hochberg(p),
        Correction.BONFERRONI.column(test): statistics.bonferroni(p),
    }


def _shared_classes(sample: Sample, classes: Sequence[str]) -> list[str]:
    """Drop the rarest classes until half the people have all that remain."""
    presence = sample.presence(classes)
    if (presence.sum(0) > 1).mean() < 0.5:
        return list(classes)
    kept = np.argsort(-presence.sum(1), kind="stable").tolist()
    while len(kept) > 2 and presence[kept].all(0).mean() < 0.5:
        kept.pop()
    return [classes[place] for place in sorted(kept)]


def _independent_units(
    sample: Sample, classes: Sequence[str], pooled: bool
) -> tuple[Design, list[Values], str]:
    """The design, each class's units by features, and a sentence that says what they are."""
    if pooled:
        groups = [sample.values[sample.labels == name] for name in classes]
        return Design.POOLED, groups, f"{_counts(groups)} rows, each taken as independent."
    trials = sample.by_trial()
    presence = trials.presence(classes)
    design, people = choose_design(presence), int(presence.any(0).sum())
    if design is None:
        raise NotTestableError(
            "No test is possible: nobody has every class, and a class has fewer than two people, "
            "so a difference between classes cannot be told from one between people."
        )
    if design is Design.ONE_PERSON:
        own = trials.where(trials.person == presence.all(0).argmax())
        groups = [own.values[own.labels == name] for name in classes]
        whose = own.rows["participant"].iloc[0]
        said = f"{_counts(groups)} trials of {whose}. The results hold for that person only."
        return design, groups, said
    cells = trials.cells(classes)
    if design is Design.WITHIN:
        cells = np.where(np.isnan(cells).any(0), np.nan, cells)[:, presence.all(0)]
        said = f"Each person's mean in each class, compared within {cells.shape[1]} people."
        groups, used = list(cells), cells.shape[1]
    else:
        alone = presence & (presence.sum(0) == 1)
        groups = [cell[only] for cell, only in zip(cells, alone, strict=True)]
        said, used = f"One mean for each person: {_counts(groups)} people.", int(alone.sum())
    if used < people:
        why = "a class is missing" if design is Design.WITHIN else "they have several classes"
        said += f" Left out because {why}: {people - used} of {people} people."
    return design, groups, said


def _counts(groups: Sequence[Values]) -> str:
    return " and ".join(str(len(group)) for group in groups)


def _table(
    sample: Sample, columns: dict[str, object], results: dict[str, Result], correction: Correction
) -> pd.DataFrame:
    for test, result in results.items():
        columns |= {test: result.statistic, **with_corrections(test, result.p)}
    frame = pd.DataFrame(columns, index=pd.Index(sample.names, name="feature"))
    return frame.assign(significant=frame[correction.column(next(iter(results)))] < ALPHA)
