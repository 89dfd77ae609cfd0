"""Rows of features with their person and class, and which of them count as independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from affectscope.engine.analysis.statistics import Moments, Values, ratio

Codes = NDArray[np.intp]

TRIAL_KEY = ["participant", "file", "trial"]
GROUP = "class"
"""The column of `Sample.rows` that holds the class being compared."""
LEAST_TRIALS_TO_STANDARDISE = 5


class Design(StrEnum):
    """What the independent units of a test are."""

    WITHIN = "within people"
    BETWEEN = "between people"
    ONE_PERSON = "one person's trials"
    POOLED = "pooled rows"


@dataclass(frozen=True, eq=False)
class Sample:
    """`values` is rows by features. The index of `rows` is a row's place in the feature table."""

    rows: pd.DataFrame
    values: Values
    names: tuple[str, ...]

    @cached_property
    def person(self) -> Codes:
        return np.asarray(pd.factorize(self.rows["participant"])[0])

    @cached_property
    def labels(self) -> NDArray[np.str_]:
        return np.asarray(self.rows[GROUP], str)

    @cached_property
    def trial(self) -> Codes:
        return np.asarray(self.rows.groupby(TRIAL_KEY, sort=False, dropna=False).ngroup())

    @cached_property
    def order(self) -> Codes:
        """Each row's trial's place among its person's trials, from 0."""
        places = pd.Series(self.trial).groupby(self.person).rank(method="dense")
        return np.asarray(places, np.intp) - 1

    @property
    def people(self) -> int:
        return int(self.person.max(initial=-1)) + 1

    def column(self, name: str) -> Values:
        """A feature, or a number that describes the rows, such as a rating."""
        if name in self.names:
            return self.values[:, self.names.index(name)]
        return np.asarray(self.rows[name], float)

    def where(self, chosen: NDArray[np.bool_]) -> "Sample":
        return Sample(self.rows[chosen], self.values[chosen], self.names)

    def by_trial(self) -> "Sample":
        """One row for each trial: the mean of its windows."""
        trial = self.trial
        first = np.unique(trial, return_index=True)[1]
        if len(first) == len(trial):
            return self
        return Sample(
            self.rows.iloc[first], group_means(self.values, trial, len(first)), self.names
        )

    def evened(self, classes: Sequence[str]) -> "Sample":
        """Equally many rows of each class from each person, spread over the person's rows."""
        kept = np.zeros(len(self.rows), bool)
        for rows in rows_of_each(self.person):
            own = [rows[self.labels[rows] == name] for name in classes]
            count = min(map(len, own))
            for each in own if count else ():
                kept[each[(2 * np.arange(count) + 1) * len(each) // (2 * count)]] = True
        return self.where(kept)

    def presence(self, classes: Sequence[str]) -> NDArray[np.bool_]:
        """Classes by people: who has a row of which class."""
        people = np.arange(self.people)
        return np.array([np.isin(people, self.person[self.labels == name]) for name in classes])

    def cells(self, classes: Sequence[str]) -> Values:
        """Classes by people by features: each person's mean in each class."""
        masks = [self.labels == name for name in classes]
        return np.array([group_means(self.values[m], self.person[m], self.people) for m in masks])


def group_means(values: Values, group: Codes, count: int) -> Values:
    """The mean of each group's rows, leaving missing values out."""
    places = group, np.arange(len(group))
    members = sparse.csr_array((np.ones(len(group)), places), shape=(count, len(group)))
    present = ~np.isnan(values)
    return ratio(members @ np.where(present, values, 0.0), members @ present.astype(float))


def choose_design(presence: NDArray[np.bool_]) -> Design | None:
    """The design that most people can take part in, given who has which class."""
    with_all = int(presence.all(0).sum())
    with_one = (presence & (presence.sum(0) == 1)).sum(1)
    if with_all >= max(2, with_one.min()):
        return Design.WITHIN
    if with_one.min() >= 2:
        return Design.BETWEEN
    return Design.ONE_PERSON if with_all else None


def standardise(values: Values, person: Codes | None = None) -> Values:
    """z-scores, within each person if given. A constant is 0, and what is missing stays so."""
    if person is None:
        moments = Moments.of(values)
        spread = np.sqrt(ratio(moments.squares, moments.count))
        return (values - moments.mean) / np.where(spread > 0, spread, np.inf)
    scores = np.empty_like(values)
    for rows in rows_of_each(person):
        scores[rows] = standardise(values[rows])
    return scores


def rows_of_each(group: Codes) -> list[Codes]:
    order = np.argsort(group, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(group[order])) + 1)
