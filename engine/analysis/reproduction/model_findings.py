"""The paper's section 5, published beside measured."""

import statistics
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from affectscope.engine.analysis import model_figures
from affectscope.engine.analysis.figure_style import Plot
from affectscope.engine.analysis.pages import Block, Bullets, Facts, Notice, Section, Table
from affectscope.engine.analysis.reproduction import published
from affectscope.engine.analysis.reproduction.experiments import Finding, gamma_name
from affectscope.engine.learning.comparisons import GAMMAS
from affectscope.engine.learning.recipes import PAPER, Architecture
from affectscope.engine.learning.results import Evaluation

Findings = Mapping[str, Finding]

_HEADLINES = {
    "paper-split": "Paper recipe, its 80/20 split",
    "audit": "Paper recipe, new trials of known people",
    "paper-people": "Paper recipe, new people",
    "default-trials": "Default recipe, new trials of known people",
    "default-people": "Default recipe, new people",
}
_TRANSFERS = {
    "dreamer-paper": "DEAP → DREAMER, by the paper's Table 6 (offline only)",
    "dreamer-default": "DEAP → DREAMER, default recipe",
}


def headline(findings: Findings) -> list[Block]:
    runs = _runs(findings, _HEADLINES)
    claimed = published.TABLE_4[Architecture.HYBRID].accuracy
    rows = [{"Run": "Published", "Accuracy (%)": 100 * claimed, "Above chance": ""}]
    rows += [
        {"Run": title, "Accuracy (%)": 100 * run.accuracy} | _judged(run)
        for title, run in runs.items()
    ]
    frame = pd.DataFrame(rows, columns=["Run", "Accuracy (%)", "Balanced accuracy", "Above chance"])
    caption = "Four quadrants of DEAP. Features are chosen and scaled inside each training set."
    reasons = [
        f"{name} could not be run: {one.reason}" for name, one in findings.items() if one.reason
    ]
    return [
        Table(
            "headline", "Published and measured", frame.fillna({"Balanced accuracy": "–"}), caption
        ),
        *map(Notice, reasons),
    ]


def model_sections(findings: Findings) -> list[Section]:
    sections = {
        "Training": _training(findings),
        "Ablation": _ablation(findings),
        "DREAMER": _dreamer(findings),
        "Baselines": _baselines(findings),
        "Fusion and focal loss": _sensitivity(findings),
        "Leakage audit": _audit(findings),
    }
    return [Section(title, blocks) for title, blocks in sections.items() if blocks]


def _runs(findings: Findings, titles: Mapping[str, str]) -> dict[str, Evaluation]:
    found = {title: findings[name].first for name, title in titles.items() if name in findings}
    return {title: run for title, run in found.items() if run is not None}


def _judged(run: Evaluation) -> dict[str, object]:
    low, high = run.balanced_accuracy_interval
    above = "invalid" if not run.valid else "yes" if run.above_chance else "no"
    score = f"{run.balanced_accuracy:.2f} ({low:.2f}–{high:.2f})"
    return {"Balanced accuracy": score, "Above chance": above}


def _beside(run: Evaluation, claimed: published.Scores | None) -> dict[str, object]:
    nan = float("nan")
    accuracy, f1, recall = claimed or (nan, nan, nan)
    own_recall = run.recall.get("LVLA")
    return {
        "Accuracy, published (%)": 100 * accuracy,
        "Accuracy, measured (%)": 100 * run.accuracy,
        "F1, published": f1,
        "F1, measured": round(run.macro_f1, 3),
        "LVLA recall, published (%)": 100 * recall,
        "LVLA recall, measured (%)": nan if own_recall is None else 100 * own_recall,
    } | _judged(run)


def _numbered(plot: Plot, number: int) -> Plot:
    return replace(
        plot, name=f"figure_{number}_{plot.name}", title=f"Figure {number}. {plot.title}"
    )


def _training(findings: Findings) -> list[Block]:
    run = findings["paper-split"].first
    if run is None or not run.curves:
        return []
    folds, curve = run.fold_scores, run.curves[0]
    spread = f"{statistics.mean(folds):.1%} ± {statistics.pstdev(folds):.1%} (balanced accuracy)"
    rows = [
        ("Folds of the training part", published.FIVE_FOLDS, spread),
        ("Best epoch", published.BEST_EPOCH, f"{curve.best_epoch} of {len(curve.epochs)}"),
        ("Seconds per epoch", f"{published.SECONDS_PER_EPOCH:.0f}", f"{run.seconds_per_epoch:.2f}"),
        ("Rows per second", f"{published.ROWS_PER_SECOND}", f"{run.rows_per_second:.0f}"),
    ]
    frame = pd.DataFrame(rows, columns=["Full hybrid", "Published", "Measured"])
    return [
        _numbered(model_figures.learning_curves(run), 17),
        Table("training", "Training", frame, "The times come from different machines."),
    ]


def _ablation(findings: Findings) -> list[Block]:
    order = [*published.TABLE_4, Architecture.WIDE_CNN, Architecture.LINEAR]
    names = {
        "audit" if each is Architecture.HYBRID else each.value: each.title_text for each in order
    }
    runs = _runs(findings, names)
    if not runs:
        return []
    rows = [
        {"Model": title} | _beside(run, published.TABLE_4.get(run.recipe.architecture))
        for title, run in runs.items()
    ]
    sizes = [
        (title, published.PARAMETERS.get(run.recipe.architecture, float("nan")), run.parameters)
        for title, run in runs.items()
    ]
    networks = {title: run for title, run in runs.items() if run.curves}
    caption = (
        "New trials of known people. Every trial is tested once, in a stratified fold, and "
        "brackets hold 95% intervals. Models whose intervals overlap widely cannot be ranked."
    )
    return [
        Table("table_4_ablation", "Table 4. Ablation", pd.DataFrame(rows), caption),
        _numbered(model_figures.size_and_speed(networks), 18),
        Table(
            "parameters",
            "Parameters",
            pd.DataFrame(sizes, columns=["Model", "Published", "Measured"]),
        ),
        _numbered(model_figures.confusions(networks), 19),
    ]


def _dreamer(findings: Findings) -> list[Block]:
    if "dreamer-paper" not in findings:
        return [Notice("Table 5 needs DREAMER.mat, which was not given (--dreamer).", "info")]
    runs = _runs(findings, {"audit": "DEAP → DEAP", **_TRANSFERS})
    claims = {
        "DEAP → DEAP": published.TABLE_4[Architecture.HYBRID],
        _TRANSFERS["dreamer-paper"]: published.DREAMER,
    }
    rows = [
        {"Training → test": title} | _beside(run, claims.get(title)) for title, run in runs.items()
    ]
    caption = "DREAMER has EEG and ECG only: it lacks the GSR that the paper says it has."
    blocks: list[Block] = [
        Table("table_5_dreamer", "Table 5. Across data sets", pd.DataFrame(rows), caption)
    ]
    if across := _runs(findings, {"dreamer-paper": "Table 6", "dreamer-default": "Default recipe"}):
        plot = model_figures.confusions(across)
        blocks.append(replace(plot, name="dreamer_confusions", title="Confusions on DREAMER"))
        blocks.append(
            Facts([(title, " ".join((run.verdict, *run.notes))) for title, run in across.items()])
        )
    return blocks


def _baselines(findings: Findings) -> list[Block]:
    runs = _runs(findings, _HEADLINES | _TRANSFERS)
    rows = [
        {"Run": title, "model": run.balanced_accuracy}
        | {name.replace("_", " "): value for name, value in run.baselines.items()}
        for title, run in runs.items()
    ]
    caption = "Balanced accuracy on the same folds. A dash means that the baseline does not apply."
    blocks: list[Block] = [
        Table("baselines", "Every run beside its baselines", pd.DataFrame(rows).round(3), caption)
    ]
    for name in ("audit", "paper-people", "default-people"):
        if run := findings[name].first:
            plot = model_figures.score_against_baselines(run)
            blocks.append(replace(plot, name=f"baselines_{name}", title=_HEADLINES[name]))
    if notes := list(
        dict.fromkeys(note for run in _runs(findings, _HEADLINES).values() for note in run.notes)
    ):
        blocks.append(Bullets(notes))
    return blocks


def _sensitivity(findings: Findings) -> list[Block]:
    fusion = [
        {"Signals": title, "Accuracy, published (%)": 100 * published.FUSION_ACCURACY[title]}
        | {"Accuracy, measured (%)": 100 * run.accuracy}
        | _judged(run)
        for title, run in findings["fusion"].evaluations.items()
    ]
    caption = "The paper names no classifier for these, so the linear model is used."
    blocks: list[Block] = [
        Table("fusion", "EEG and GSR, apart and together", pd.DataFrame(fusion), caption)
    ]
    names = {
        "audit" if gamma == PAPER.focal_gamma else gamma_name(gamma): f"{gamma:g}"
        for gamma in GAMMAS
    }
    if len(runs := _runs(findings, names)) > 1:
        rows = [
            {"Gamma": gamma, "Accuracy (%)": 100 * run.accuracy} | _judged(run)
            for gamma, run in runs.items()
        ]
        caption = "The paper reports a range of 5 points at most."
        blocks.append(Table("gamma", "The focal loss's gamma", pd.DataFrame(rows), caption))
    return blocks


def _audit(findings: Findings) -> list[Block]:
    scopes = {"audit": "All people, whole trials", "audit-one": "One person, in windows"}
    rows = [
        {"Data": scope, "Procedure": title, "Rows": run.rows, "Accuracy (%)": 100 * run.accuracy}
        | _judged(run)
        for name, scope in scopes.items()
        for title, run in findings[name].evaluations.items()
    ]
    warning = (
        "The rows marked invalid must not be reported as results. They show what two common "
        "mistakes give on these same data. We do not know what the paper's authors did."
    )
    table = Table("leakage_audit", "The paper's recipe, with and without leaks", pd.DataFrame(rows))
    return [Notice(warning, "danger"), table]
