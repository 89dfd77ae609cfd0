"""Runs the paper from its data sets to its pages, and carries on where an earlier run stopped."""

from dataclasses import replace
from pathlib import Path

from affectscope.engine.analysis.choices import Choices
from affectscope.engine.analysis.comparison import Correction
from affectscope.engine.analysis.naming import describe_rows
from affectscope.engine.analysis.pages import (
    Block,
    Facts,
    Links,
    Notice,
    Page,
    Section,
    write_page,
)
from affectscope.engine.analysis.report import analysis_page, input_notes, parts_folder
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
    (out / _RUNS).mkdir(parents=True, exist_ok=True)
    # An earlier index must not stand beside this run's files, should this one be interrupted.
    (out / _INDEX).unlink(missing_ok=True)
    planned = experiments.plan(tables, quick=quick, seed=seed)
    findings = experiments.run_experiments(planned, out / _RUNS, jobs, progress)
    sections = [
        Section("Summary", [*_about(tables, quick, seed), *headline(findings)]),
        Section("Filters", filter_comparison()),
        Section("Feature analysis", _write_analyses(tables, out, progress)),
        *model_sections(findings),
    ]
    title = "Reproduction" + quick * ", quick mode"
    subtitle = "The CNN-LSTM-Transformer paper's figures, beside those measured here"
    simulated = any(table.simulated for table in tables.data_sets.values())
    _write(Page(title, subtitle, sections, simulated), out / _INDEX, progress)
    return out / _INDEX


def _write_analyses(tables: Tables, out: Path, progress: Progress) -> list[Block]:
    """Write the two pages of Figures 4 to 16, and return what the index says of them."""
    first = tables.one_person_windows.frame["participant"].iloc[0]
    as_published = Choices(pooled=True, correction=Correction.NONE, participant=first)
    analyses = [Analysis(tables.deap, choices) for choices in (Choices(), as_published)]
    for (name, title), analysis in zip(_ANALYSES.items(), analyses, strict=True):
        page = analysis_page(analysis, progress, cite_paper=True)
        _write(replace(page, title=f"{page.title}: {title.lower()}"), out / name, progress)
    return [
        "Much of the paper's analysis describes 40 trials, with pooled and uncorrected tests. "
        f"The second page does the same for {first}.",
        Links([(f"Figures 4 to 16: {title.lower()}", name) for name, title in _ANALYSES.items()]),
        feature_findings(dict(zip(_ANALYSES.values(), analyses, strict=True))),
    ]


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


def _about(tables: Tables, quick: bool, seed: int) -> list[Block]:
    blocks: list[Block] = []
    people = tables.deap.frame["participant"].nunique()
    if quick:
        blocks.append(Notice(_QUICK_NOTICE))
    elif people != published.PEOPLE:
        blocks.append(Notice(f"DEAP has {published.PEOPLE} people, and this run has {people}."))
    sizes = [(name, describe_rows(table)) for name, table in tables.data_sets.items()]
    blocks.append(Facts([*sizes, ("Quadrants", tables.deap.rule.describe()), ("Seed", seed)]))
    return blocks + [block for table in tables.data_sets.values() for block in input_notes(table)]
