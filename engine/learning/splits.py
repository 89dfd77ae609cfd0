"""Dividing rows so that a trial, or a person, is never on both sides."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.learning.results import Split
from affectscope.engine.learning.slots import IntArray

if TYPE_CHECKING:
    from affectscope.engine.learning.samples import Samples

__all__ = ["Fold", "Split", "assign_folds", "make_folds", "usual_split"]

_PAPER_PARTS = 5


class Fold(NamedTuple):
    """A fold that is not `scored` gives only its own entry among the fold scores."""

    train: IntArray
    test: IntArray
    scored: bool = True


def usual_split(samples: "Samples") -> Split:
    return Split.PARTICIPANT if len(np.unique(samples.person)) > 1 else Split.TRIAL


def make_folds(samples: "Samples", split: Split, folds: int, seed: int) -> list[Fold]:
    """With fewer people or trials than `folds`, each is left out in turn."""
    if folds < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {folds}.")
    rows = np.arange(len(samples.labels))

    def divide(among: IntArray, groups: IntArray, parts: int) -> list[Fold]:
        part = assign_folds(groups[among], samples.labels[among], parts, seed)
        return [Fold(among[part != held], among[part == held]) for held in np.unique(part)]

    if split is Split.PARTICIPANT:
        if len(np.unique(samples.person)) < 2:
            raise InputError("A split by participant needs two people or more. Split by trial.")
        made = divide(rows, samples.person, folds)
    elif split is Split.TRIAL:
        made = divide(rows, samples.trial, folds)
    elif split is Split.WITHIN:
        people = (rows[samples.person == person] for person in np.unique(samples.person))
        made = [fold for own in people for fold in divide(own, samples.trial, folds)]
    else:
        outer = divide(rows, samples.trial, _PAPER_PARTS)[0]
        inner = divide(outer.train, samples.trial, folds)
        made = [outer, *(fold._replace(scored=False) for fold in inner)]
    made = [fold for fold in made if len(fold.train)]
    if not any(len(np.unique(samples.labels[fold.train])) > 1 for fold in made):
        raise InputError(
            f"There are too few trials to test on {split.title_text}: "
            "no fold has two classes left to learn from."
        )
    return made


def assign_folds(groups: IntArray, labels: IntArray, folds: int, seed: int) -> IntArray:
    """Each row's fold. Groups are dealt out class by class, so a rare class is spread evenly."""
    names, group = np.unique(groups, return_inverse=True)
    counts = np.zeros((len(names), labels.max() + 1))
    np.add.at(counts, (group, labels), 1)
    typical = (counts / np.maximum(counts.sum(axis=0), 1)).argmax(axis=1)
    shuffled = np.random.default_rng(seed).permutation(len(names))
    order = shuffled[np.argsort(typical[shuffled], kind="stable")]
    fold = np.empty(len(names), dtype=np.intp)
    fold[order] = np.arange(len(names)) % folds
    return fold[group]
