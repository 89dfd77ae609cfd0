"""The feature analysis as one page, with its tables and figures in a folder beside it."""

from dataclasses import replace
from pathlib import Path

from affectscope.engine.analysis import naming
from affectscope.engine.analysis.comparison import NotTestableError
from affectscope.engine.analysis.figure_style import Plot
from affectscope.engine.analysis.pages import (
    Block,
    Bullets,
    Facts,
    Notice,
    Page,
    Section,
    write_page,
)
from affectscope.engine.analysis.study import Analysis
from affectscope.engine.analysis.views import wording
from affectscope.engine.analysis.views.listing import VIEWS, View
from affectscope.engine.features.table import FeatureTable
from affectscope.engine.outputs import refuse_existing
from affectscope.engine.progress import Progress, no_progress


def parts_folder(path: Path) -> Path:
    """Where the report at `path` keeps its CSV and SVG files."""
    return path.with_name(f"{path.stem}_files")


def write_report(
    analysis: Analysis, path: Path, *, overwrite: bool = False, progress: Progress = no_progress
) -> None:
    refuse_existing(path, overwrite=overwrite)
    refuse_existing(parts_folder(path), overwrite=overwrite)
    page = analysis_page(analysis, progress)
    write_page(page, path, folder=parts_folder(path), overwrite=overwrite, progress=progress)


def analysis_page(
    analysis: Analysis, progress: Progress = no_progress, *, cite_paper: bool = False
) -> Page:
    views = [(title, view) for title, each in VIEWS.items() for view in each if view.in_report]
    sections: dict[str, list[Block]] = {"Summary": _summary(analysis)}
    for done, (title, view) in enumerate(views):
        progress(done, len(views), "Analysing")
        blocks = view.blocks(analysis)
        sections.setdefault(title, []).extend(_cited(view, b) if cite_paper else b for b in blocks)
    made = [Section(title, blocks) for title, blocks in sections.items()]
    return Page(
        "Feature analysis",
        naming.describe_rows(analysis.table, analysis.choices.participant),
        made,
        analysis.table.simulated,
    )


def input_notes(table: FeatureTable) -> list[Block]:
    """What was left out of the table, and what reading its files assumed."""
    blocks: list[Block] = []
    if table.problems:
        blocks += [Notice("Some of the input could not be used:"), Bullets(table.problems)]
    if table.notices:
        blocks += ["Noted on reading the files:", Bullets(table.notices)]
    return blocks


def _cited(view: View, block: Block) -> Block:
    if isinstance(block, Plot) and view.paper:
        return replace(block, title=f"{view.paper}. {block.title}")
    return block


def _summary(analysis: Analysis) -> list[Block]:
    counts = analysis.features["modality"].value_counts()
    facts: list[tuple[str, object]] = [
        ("Features", ", ".join(f"{naming.modality_title(m)} {n}" for m, n in counts.items())),
        ("Values", "Each row less its baseline" if analysis.choices.corrected else "As measured"),
        ("Classes", f"By {analysis.by}: {', '.join(analysis.classes) or 'none'}"),
    ]
    if {"valence", "arousal"} <= set(analysis.ratings):
        facts.append(("Quadrants", analysis.table.rule.describe()))
    if analysis.choices.participant:
        facts.append(("Participant", analysis.choices.participant))
    blocks: list[Block] = [Facts(facts)]
    try:
        blocks += [Notice(wording.finding(analysis.comparison), "info")]
        blocks += [*wording.cautions(analysis), Bullets(wording.usual_findings(analysis))]
    except NotTestableError as reason:
        blocks.append(Notice(str(reason)))
    return blocks + input_notes(analysis.table)
