"""Evaluations and cards as plain text."""

from collections.abc import Mapping, Sequence

from affectscope.engine.learning.card import ModelCard
from affectscope.engine.learning.results import Evaluation
from affectscope.engine.learning.verdict import BASELINE_TITLES


def evaluation_text(evaluation: Evaluation) -> str:
    kind = "simulated " if evaluation.simulated else ""
    heading = (
        f"Recipe {evaluation.recipe.title}, tested on {evaluation.tested_on}: "
        f"{evaluation.rows} rows, {evaluation.trials} trials, {evaluation.participants} {kind}"
        f"{'person' if evaluation.participants == 1 else 'people'}."
    )
    measures = (
        f"Accuracy {evaluation.accuracy:.3f}, macro F1 {evaluation.macro_f1:.3f}, "
        f"MSE {evaluation.mse:.3f}, calibration error {evaluation.calibration_error:.3f}, "
        f"p = {evaluation.p_value:.2g}.\n"
        f"Folds: {_fold_scores(evaluation.fold_scores)}"
    )
    parts = [heading, evaluation.verdict, _scores(evaluation), measures, _confusion(evaluation)]
    return "\n\n".join(filter(None, [*parts, "\n".join(evaluation.notes)]))


def comparison_text(evaluations: Mapping[str, Evaluation]) -> str:
    first = next(iter(evaluations.values()))
    recalls = [f"{name} recall" for name in first.classes[:4]]
    rows = [["", "Balanced", "95% interval", "Accuracy", "F1", *recalls, "Parameters", "Verdict"]]
    for title, each in evaluations.items():
        verdict = "above chance" if each.above_chance else "chance"
        rows.append(
            [
                title,
                f"{each.balanced_accuracy:.3f}",
                _interval(each.balanced_accuracy_interval),
                f"{each.accuracy:.3f}",
                f"{each.macro_f1:.3f}",
                *(_recall(each, name) for name in first.classes[:4]),
                f"{each.parameters:,}",
                verdict if each.valid else "INVALID",
            ]
        )
    warnings = [each.verdict for each in evaluations.values() if not each.valid]
    return "\n".join([table_text(rows), *warnings])


def card_text(card: ModelCard) -> str:
    sections = [f"{heading}\n  " + text.replace("\n", "\n  ") for heading, text in card.details()]
    return "\n".join([card.summary(), "", *sections])


def table_text(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _scores(evaluation: Evaluation) -> str:
    scores = [("This model", evaluation.balanced_accuracy, evaluation.balanced_accuracy_interval)]
    if matched := evaluation.time_matched:
        scores.append(
            (f"  on {matched.rows} rows matched for time", matched.value, matched.interval)
        )
    scores += [
        (BASELINE_TITLES[name].capitalize(), score, evaluation.baseline_intervals[name])
        for name, score in evaluation.baselines.items()
    ]
    header = ["", "Balanced accuracy", f"95% interval over {evaluation.interval_over}"]
    return table_text([header, *([title, f"{s:.3f}", _interval(i)] for title, s, i in scores)])


def _confusion(evaluation: Evaluation) -> str:
    rows = [["True \\ predicted", *evaluation.classes, "Recall"]]
    for name, counts in zip(evaluation.classes, evaluation.confusion, strict=True):
        rows.append([name, *map(str, counts), _recall(evaluation, name)])
    return table_text(rows)


def _fold_scores(scores: Sequence[float]) -> str:
    if len(scores) > 10:
        return f"{len(scores)}, from {min(scores):.2f} to {max(scores):.2f}."
    return ", ".join(f"{score:.2f}" for score in scores) + "."


def _recall(evaluation: Evaluation, name: str) -> str:
    recall = evaluation.recall.get(name)
    return "none" if recall is None else f"{recall:.3f}"


def _interval(interval: tuple[float, float]) -> str:
    return "{:.2f} to {:.2f}".format(*interval)
