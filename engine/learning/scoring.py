"""From the folds' predictions to an Evaluation."""

import statistics
from collections.abc import Sequence

import numpy as np

from affectscope.engine.learning import metrics
from affectscope.engine.learning.baselines import time_stretches
from affectscope.engine.learning.folds import Outcome
from affectscope.engine.learning.recipes import Recipe
from affectscope.engine.learning.results import Evaluation, Score, Split
from affectscope.engine.learning.samples import Samples
from affectscope.engine.learning.significance import ALPHA, LEAST_PEOPLE, Judge
from affectscope.engine.learning.slots import IntArray
from affectscope.engine.learning.verdict import CONFOUNDS, word_verdict
from affectscope.engine.recording import FloatArray

_LEAST_MATCHED_TRIALS = 10
_RARE_CLASS_TRIALS = 5


def score_outcomes(
    samples: Samples, outcomes: Sequence[Outcome], recipe: Recipe, split: Split | None, title: str
) -> Evaluation:
    scored = [outcome for outcome in outcomes if outcome.fold.scored]
    rows = np.concatenate([outcome.fold.test for outcome in scored])
    probabilities = np.concatenate([outcome.probabilities for outcome in scored])
    labels, person, predicted = samples.labels[rows], samples.person[rows], _top(probabilities)
    judge = Judge(labels, person, samples.trial[rows], cross_validated=split is not None)
    score = _score_model(judge, predicted, split)
    guesses = {
        name: np.concatenate([outcome.baselines[name] for outcome in scored])
        for name in scored[0].baselines
        if all(name in outcome.baselines for outcome in scored)
    }
    rivals = {name: judge.score(guess) for name, guess in guesses.items()}
    confounds = tuple(
        name
        for name in CONFOUNDS
        if name in rivals
        and rivals[name].above_chance
        and not judge.beats(predicted, guesses[name])
    )
    time_matched = _score_matched(samples, rows, predicted, judge)
    counts = metrics.confusion(labels, predicted, len(samples.classes))
    bins, calibration_error = metrics.calibration(labels, probabilities)
    return Evaluation(
        title=title,
        recipe=recipe,
        split=split,
        tested_on=split.title_text if split else "another data set",
        classes=samples.classes,
        accuracy=np.mean(predicted == labels),
        balanced_accuracy=score.value,
        balanced_accuracy_interval=score.interval,
        interval_over="participants" if judge.over_people else "trials",
        chance=judge.chance,
        p_value=score.p_value,
        above_chance=score.above_chance,
        macro_f1=metrics.macro_f1(counts),
        mse=metrics.mean_squared_error(labels, probabilities),
        recall={
            name: row[number] / row.sum() if row.any() else None
            for number, (name, row) in enumerate(zip(samples.classes, counts, strict=True))
        },
        confusion=counts.tolist(),
        calibration=bins,
        calibration_error=calibration_error,
        baselines={name: rival.value for name, rival in rivals.items()},
        baseline_intervals={name: rival.interval for name, rival in rivals.items()},
        time_matched=time_matched,
        confounds=confounds,
        verdict=word_verdict(score, judge.chance, rivals, confounds, time_matched),
        notes=(*samples.notes, *_notes(samples, judge, split)),
        fold_scores=tuple(
            metrics.balanced_accuracy(samples.labels[each.fold.test], _top(each.probabilities))
            for each in [outcome for outcome in outcomes if not outcome.fold.scored] or scored
        ),
        participant_scores={
            samples.people[who]: metrics.balanced_accuracy(
                labels[person == who], predicted[person == who]
            )
            for who in np.unique(person)
        },
        curves=tuple(outcome.curve for outcome in outcomes if outcome.curve.epochs),
        parameters=outcomes[0].parameters,
        seconds_per_epoch=statistics.median(outcome.seconds_per_epoch for outcome in outcomes),
        rows_per_second=statistics.median(outcome.rows_per_second for outcome in outcomes),
        rows=len(rows),
        trials=len(np.unique(judge.trial)),
        participants=len(np.unique(person)),
        simulated=samples.simulated,
    )


def _top(probabilities: FloatArray) -> IntArray:
    """Ties go by lot. Always taking the first class would make missing data predict it."""
    lots = np.random.default_rng(0).random(probabilities.shape)
    return np.asarray((probabilities + 1e-9 * lots).argmax(axis=1))


def _score_model(judge: Judge, predicted: IntArray, split: Split | None) -> Score:
    """A model that has met the person must also beat knowing which class they give most."""
    score = judge.score(predicted)
    if split in (None, Split.PARTICIPANT) or len(np.unique(judge.person)) == 1:
        return score
    p_value = max(score.p_value, judge.beats_within_people(predicted))
    return score.model_copy(update={"p_value": p_value, "above_chance": p_value < ALPHA})


def _score_matched(
    samples: Samples, rows: IntArray, predicted: IntArray, judge: Judge
) -> Score | None:
    stretch = time_stretches(samples, rows)
    kept = stretch >= 0
    if len(np.unique(judge.trial[kept])) < _LEAST_MATCHED_TRIALS:
        return None
    parts = (judge.labels[kept], judge.person[kept], judge.trial[kept])
    return Judge(*parts, judge.cross_validated, stretch[kept]).score(predicted[kept])


def _notes(samples: Samples, judge: Judge, split: Split | None) -> list[str]:
    notes = []
    for number, name in enumerate(samples.classes):
        trials = len(np.unique(judge.trial[judge.labels == number]))
        if trials < _RARE_CLASS_TRIALS:
            notes.append(
                f"{name} was tested on {trials} of the trials only, so its recall says little."
            )
    if split in (None, Split.PARTICIPANT) and not judge.over_people:
        notes.append(
            f"With fewer than {LEAST_PEOPLE} people, the interval and the test are over trials "
            "and hold for these people only."
        )
    return notes
