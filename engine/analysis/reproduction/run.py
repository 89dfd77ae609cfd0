"""Runs the paper from its data sets to its pages, and carries on where an earlier run stopped."""

from dataclasses import replace
from pathlib import Path

from affectscope.engine.analysis.choices import Choices
from affectscope.engine.analysis.comparison import Correction
from affectscope.engine.analysis.naming import describe_rows
from affectscope.engine.analysis.pages import (
    Block,
    Bullets,
    Facts,
    Links,
    Notice,
    Page,
    Section,
    write_page,
)
from affectscope.engine.analysis.report import analysis_page, parts_folder
from affectscope.engine.analysis.reproduction import experiments, published
from affectscope.engine.analysis.reproduction.experiments import Tables
from affectscope.engine.analysis.reproduction.feature_findings import feature_findings
from affectscope.engine.analysis.reproduction.filters import filter_comparison
from affectscope.engine.analysis.reproduction.model_findings import headline, model_sections
from affectscope.engine.analysis.study import Analysis
from affectscope.engine.errors import InputError
from affectscope.engine.features.extract import load_features
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.table import FeatureTable
from affectscope.engine.features.tabulate import joined
from affectscope.engine.learning.transfer import settings_like
from affectscope.engine.outputs import refuse_existing
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.readers import ReadOptions, Source, find_sources
from affectscope.engine.recording import RatingRule

QUICK_PEOPLE = 6
AUDIT_WINDOW_S = 10.0

_QUICK_NOTICE = (
    f"Quick mode uses {QUICK_PEOPLE} people, {experiments.QUICK_FOLDS} folds and "
    f"{experiments.QUICK_EPOCHS} epochs at most. It checks the set-up: its scores are not results."
)
_RUNS = "runs"
_INDEX = "index.html"
_ANALYSES = {
    "analysis.html": "All people, default tests",
    "analysis_as_published.html": "One person, pooled tests",
}


def reproduce(
    deap: Path,
    out: Path,
    *,
    dreamer: Path | None = None,
    quick: bool = False,
    rule: RatingRule | None = None,
    seed: int = 0,
    jobs: int = 1,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Path:
    """Write the pages into `out`, and return the first of them."""
    _refuse_taken(out, overwrite)
    tables = _measure(deap, dreamer, rule or RatingRule(), quick, jobs, progress)
    simulated = any(
        table is not None and table.simulated for table in (tables.deap, tables.dreamer)
    )
    first = tables.one_person_windows.frame["participant"].iloc[0]
    as_published = Choices(pooled=True, correction=Correction.NONE, participant=first)
    analyses = [Analysis(tables.deap, choices) for choices in (Choices(), as_published)]
    (out / _RUNS).mkdir(parents=True, exist_ok=True)
    # An earlier index must not stand beside this run's pages, should this one be interrupted.
    (out / _INDEX).unlink(missing_ok=True)
    for (name, title), analysis in zip(_ANALYSES.items(), analyses, strict=True):
        page = analysis_page(analysis, progress, cite_paper=True)
        _write(replace(page, title=f"{page.title}: {title.lower()}"), out / name, progress)
    feature_blocks: list[Block] = [
        "Much of the paper's analysis describes 40 trials, with pooled and uncorrected tests. "
        f"The second page does the same for {first}.",
        Links([(f"Figures 4 to 16: {title.lower()}", name) for name, title in _ANALYSES.items()]),
        feature_findings(dict(zip(_ANALYSES.values(), analyses, strict=True))),
    ]
    planned = experiments.plan(tables, quick=quick, seed=seed)
    findings = experiments.run_experiments(planned, out / _RUNS, jobs, progress)
    sections = [
        Section("Summary", [*_about(tables, analyses[0], quick, seed), *headline(findings)]),
        Section("Filters", filter_comparison()),
        Section("Feature analysis", feature_blocks),
        *model_sections(findings),
    ]
    subtitle = "The CNN-LSTM-Transformer paper's figures, beside those measured here"
    _write(
        Page("Reproduction" + quick * ", quick mode", subtitle, sections, simulated),
        out / _INDEX,
        progress,
    )
    return out / _INDEX


def _refuse_taken(out: Path, overwrite: bool) -> None:
    """An unfinished run's own files are replaced; a finished run's, or a stranger's, are not."""
    if out.is_file():
        raise InputError(f"{out} is a file. Give the name of a folder.")
    refuse_existing(out / _INDEX, overwrite=overwrite)
    if not (out / _RUNS).is_dir():
        for name in (_INDEX, *_ANALYSES):
            refuse_existing(out / name, overwrite=overwrite)
            refuse_existing(parts_folder(out / name), overwrite=overwrite)


def _write(page: Page, path: Path, progress: Progress) -> None:
    write_page(page, path, folder=parts_folder(path), overwrite=True, progress=progress)


def _people(path: Path, kind: str, progress: Progress) -> list[Source]:
    """Refuses the wrong files before any long work."""
    found = find_sources([path], ReadOptions(), progress=progress)
    recording = found.sources[0].open()
    if kind.lower() not in recording.format.lower():
        raise InputError(f"{found.sources[0].path} is not {kind} data, but {recording.format}.")
    return list(found.sources)


def _measure(
    deap: Path, dreamer: Path | None, rule: RatingRule, quick: bool, jobs: int, progress: Progress
) -> Tables:
    def measure(
        path: Path,
        people: list[Source] | None,
        settings: ProcessingSettings,
        window_s: float | None = None,
    ) -> FeatureTable:
        choices = [ReadOptions(participant=one.participant) for one in people or ()]
        return joined(
            [
                load_features(
                    [path],
                    window_s=window_s,
                    settings=settings,
                    rule=rule,
                    options=options,
                    jobs=jobs,
                    progress=progress,
                )
                for options in choices or [ReadOptions()]
            ]
        )

    deap_people = _people(deap, "DEAP", progress)
    dreamer_people = _people(dreamer, "DREAMER", progress) if dreamer else []
    # The settings saved in the window would make this run differ from another lab's.
    settings = ProcessingSettings()
    table = measure(deap, deap_people[:QUICK_PEOPLE] if quick else None, settings)
    rated = table.frame["participant"][
        (table.frame["label"] != "") & (table.frame["exclusion"] == "")
    ]
    if rated.empty:
        raise InputError(" ".join([f"No trial in {deap} has usable ratings.", *table.problems[:1]]))
    first = [one for one in deap_people if one.participant == rated.iloc[0]]
    other = None
    if dreamer:
        other = measure(
            dreamer, dreamer_people[:QUICK_PEOPLE] if quick else None, settings_like(table)
        )
    return Tables(table, measure(deap, first, settings, AUDIT_WINDOW_S), other)


def _about(tables: Tables, analysis: Analysis, quick: bool, seed: int) -> list[Block]:
    blocks: list[Block] = []
    if quick:
        blocks.append(Notice(_QUICK_NOTICE))
    elif analysis.trials.people != published.PEOPLE:
        blocks.append(
            Notice(
                f"DEAP has {published.PEOPLE} people, and this run has {analysis.trials.people}."
            )
        )
    facts: list[tuple[str, object]] = [("DEAP", describe_rows(tables.deap))]
    problems = tables.deap.problems
    if tables.dreamer is not None:
        facts.append(("DREAMER", describe_rows(tables.dreamer)))
        problems += tables.dreamer.problems
    blocks.append(Facts([*facts, ("Quadrants", tables.deap.rule.describe()), ("Seed", seed)]))
    return [*blocks, Bullets(problems)] if problems else blocks
