"""The analysis of one feature table. Each result is computed when first asked for, and once."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from affectscope.engine.analysis import information, naming, structure
from affectscope.engine.analysis.choices import (
    MOST_CLASSES,
    Choices,
    classes_by,
    default_pair,
    groupings,
)
from affectscope.engine.analysis.comparison import (
    Comparison,
    NotTestableError,
    compare_all,
    compare_two,
)
from affectscope.engine.analysis.correlation import Correlations, correlate
from affectscope.engine.analysis.outliers import outlier_scores
from affectscope.engine.analysis.sample import (
    GROUP,
    LEAST_TRIALS_TO_STANDARDISE,
    Codes,
    Design,
    Sample,
    choose_design,
    standardise,
)
from affectscope.engine.analysis.statistics import Moments, Values
from affectscope.engine.errors import InputError
from affectscope.engine.features.catalogue import describe_feature
from affectscope.engine.features.table import FeatureTable
from affectscope.engine.recording.electrodes import electrode_sites

RATINGS = ("valence", "arousal", "dominance", "liking")


class Analysis:
    """Excluded trials play no part. A result that the data cannot give raises NotTestableError."""

    def __init__(self, table: FeatureTable, choices: Choices | None = None) -> None:
        self.table = table
        self.choices = choices = choices or Choices()
        self.groupings = groupings(table)
        self.by = choices.by or next(iter(self.groupings), "label")
        self.rows = _included_rows(table, choices, self.by)
        self.classes = tuple(sorted(set(self.rows.labels.tolist()) - {""}))
        self.chosen_pair = choices.classes or default_pair(self.rows.rows[GROUP])
        self._check_choices()

    @property
    def pair(self) -> tuple[str, str]:
        return self._require_classes()

    @cached_property
    def trials(self) -> Sample:
        return self.rows.by_trial()

    @property
    def units(self) -> Sample:
        """The points of every figure: trials, or with pooled tests the table's own rows."""
        return self.rows if self.choices.pooled else self.trials

    @cached_property
    def features(self) -> pd.DataFrame:
        """By name: modality, site, measure, the electrode if the site is one, and the unit."""
        described = [describe_feature(name) for name in self.rows.names]
        parts = [(one.modality, one.site, one.measure, one.definition) for one in described]
        index = pd.Index(self.rows.names, name="feature")
        frame = pd.DataFrame(parts, index, ["modality", "site", "measure", "definition"])
        eeg_sites = frame["site"].where(frame["modality"] == "eeg", "")
        sites = list(eeg_sites.unique())
        electrodes = eeg_sites.map(dict(zip(sites, electrode_sites(sites), strict=True)))
        units = [self.table.units.get(name, "") for name in self.rows.names]
        return frame.assign(electrode=electrodes.fillna(""), unit=units)

    @cached_property
    def varying(self) -> pd.Series:
        return pd.Series(Moments.of(self.units.values).squares > 0, self.features.index)

    @cached_property
    def ratings(self) -> list[str]:
        return [name for name in RATINGS if self.trials.rows[name].notna().any()]

    @cached_property
    def comparison(self) -> Comparison:
        return self.compare(self.pair, pooled=self.choices.pooled)

    def compare(self, classes: tuple[str, str], *, pooled: bool = False) -> Comparison:
        sample = self.rows if pooled else self.trials
        return compare_two(sample, classes, pooled=pooled, correction=self.choices.correction)

    @cached_property
    def anova(self) -> Comparison:
        self._require_classes()
        pooled, correction = self.choices.pooled, self.choices.correction
        return compare_all(self.units, self.classes, pooled=pooled, correction=correction)

    def correlate(self, names: Sequence[str]) -> Correlations:
        """Of features and ratings."""
        columns = np.column_stack([self.units.column(name) for name in names])
        return correlate(columns, None if self.choices.pooled else self.units.person)

    @cached_property
    def outliers(self) -> pd.DataFrame:
        trials = self.trials
        scores = outlier_scores(trials.values, trials.person, self.features["modality"])
        return scores.set_axis(trials.rows.index).dropna(axis=1, how="all")

    @cached_property
    def by_person(self) -> bool:
        """Whether `scores` removes each person's level and spread."""
        enough = np.median(np.bincount(self.trials.person)) >= LEAST_TRIALS_TO_STANDARDISE
        return bool(enough) and not self.choices.pooled and not self._classes_are_people

    @cached_property
    def scores(self) -> Values:
        """The units' features as z-scores."""
        return standardise(self.units.values, self.units.person if self.by_person else None)

    @cached_property
    def components(self) -> structure.Components:
        return structure.principal_components(self.scores)

    @cached_property
    def summaries(self) -> pd.DataFrame:
        """Units by modalities: the first principal component of the modality's features."""
        modalities = self.features["modality"].where(self.varying)
        return pd.DataFrame(
            {
                name: structure.first_component(self.scores[:, (modalities == name).to_numpy()])
                for name in modalities.dropna().unique()
            }
        )

    @cached_property
    def importance(self) -> pd.Series:
        return self.importance_among(self.features.index[self.varying])

    def importance_among(self, names: Sequence[str]) -> pd.Series:
        scores = self.scores[self._labelled][:, self.features.index.get_indexer(names)]
        return pd.Series(structure.importance(scores, self._target), names)

    @cached_property
    def class_information(self) -> information.Information:
        """Of each feature."""
        return information.information(self._bins(self.scores), self._target, self._shuffle())

    @cached_property
    def shared_information(self) -> Values:
        """Between the modalities of `summaries`."""
        bins = self._bins(self.summaries.to_numpy())
        return information.shared_information(bins, self._shuffle(whole_people=False))

    @cached_property
    def synergy(self) -> Values:
        """Between the modalities of `summaries`."""
        bins = self._bins(self.summaries.to_numpy())
        return information.synergy(bins, self._target, self._shuffle())

    def shown_features(self, most: int) -> list[str]:
        """The user's choice; or the usual measures, and then the features that differ most."""
        if self.choices.features:
            return list(self.choices.features)
        names = [name for name in naming.KEY_MEASURES if self.varying.get(name)]
        if len(names) < most:
            try:
                names += list(self.comparison.tested.index[:most])
            except NotTestableError:
                names += list(self.varying.index[self.varying][:most])
        return list(dict.fromkeys(names))[:most]

    def unit_of(self, name: str) -> str:
        unit = self.features["unit"].get(name, "")
        return f"{unit}, less baseline".lstrip(", ") if self.choices.corrected else str(unit)

    @cached_property
    def _labelled(self) -> Codes:
        self._require_classes()
        if not self.varying.any():
            raise NotTestableError("No feature varies between trials.")
        return np.flatnonzero(self.units.labels != "")

    @cached_property
    def _target(self) -> Codes:
        return np.unique(self.units.labels[self._labelled], return_inverse=True)[1]

    @cached_property
    def _classes_are_people(self) -> bool:
        if self.chosen_pair is None:
            return False
        return choose_design(self.trials.presence(self.chosen_pair)) in (Design.BETWEEN, None)

    def _require_classes(self) -> tuple[str, str]:
        if self.chosen_pair is None:
            raise NotTestableError("Comparing needs trials of two classes, from labels or ratings.")
        return self.chosen_pair

    def _bins(self, values: Values) -> Codes:
        bins = information.bin_count(len(self._labelled))
        return information.quantile_bins(values[self._labelled], bins)

    def _shuffle(self, *, whole_people: bool = True) -> information.Shuffle:
        """Within each person; or, where a class is a group of people, between whole people."""
        rng = np.random.default_rng(0)
        if self.choices.pooled:
            return rng.permutation
        _, first, person = np.unique(
            self.units.person[self._labelled], return_index=True, return_inverse=True
        )
        if self._classes_are_people and whole_people:
            return lambda values: rng.permutation(values[first])[person]
        if not (self.by_person or whole_people):
            return rng.permutation
        back = np.argsort(np.argsort(person, kind="stable"))
        return lambda values: values[np.lexsort((rng.random(len(person)), person))][back]

    def _check_choices(self) -> None:
        if len(self.classes) > MOST_CLASSES:
            raise InputError(
                f"{self.by!r} has {len(self.classes)} different values. "
                f"At most {MOST_CLASSES} classes can be compared."
            )
        for name in self.choices.classes or ():
            if name not in self.classes:
                known = ", ".join(self.classes) or "none"
                raise InputError(f"No trial has the {self.by} {name!r}. The classes are: {known}.")
        if self.chosen_pair is not None and self.chosen_pair[0] == self.chosen_pair[1]:
            raise InputError("Choose two different classes to compare.")
        for name in set(self.choices.features) - set(self.rows.names):
            raise InputError(f"The table has no feature {name!r}.")


def closest_analysis(table: FeatureTable, choices: Choices) -> Analysis:
    """Choices made for one table may not fit the next. Give up as few of them as possible."""
    known = tuple(name for name in choices.features if name in table.feature_names)
    choices = replace(
        choices, features=known, by=choices.by if choices.by in groupings(table) else None
    )
    for fewer in (choices, replace(choices, classes=None)):
        with suppress(InputError):
            return Analysis(table, fewer)
    return Analysis(table, replace(choices, classes=None, participant=None, corrected=False))


def _included_rows(table: FeatureTable, choices: Choices, by: str) -> Sample:
    frame = table.frame.reset_index(drop=True)
    names = tuple(table.feature_names)
    kept = (frame["exclusion"].fillna("") == "").to_numpy()
    if choices.participant is not None:
        kept = kept & (frame["participant"] == choices.participant).to_numpy()
    if not kept.any() or not names:
        whose = f" of participant {choices.participant!r}" if choices.participant else ""
        raise InputError(f"There is no trial{whose} with features that is not excluded.")
    source = table.corrected if choices.corrected else frame
    values = source[list(names)].to_numpy(float)[kept]
    values[np.isinf(values)] = np.nan
    if choices.corrected and np.isnan(values).all():
        raise InputError("No trial has a baseline to subtract.")
    rows = frame.drop(columns=list(names))
    return Sample(rows.assign(**{GROUP: classes_by(frame, by)})[kept], values, names)
