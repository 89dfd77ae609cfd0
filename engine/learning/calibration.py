"""A personal model from one person's rated trials. Importing this module loads nothing heavy."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from affectscope.engine.errors import InputError
from affectscope.engine.learning.recipes import DEFAULT
from affectscope.engine.learning.results import OnEpoch, Split
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.recording import QUADRANTS, Purpose, RatingRule

if TYPE_CHECKING:
    from affectscope.engine.features.settings import ProcessingSettings
    from affectscope.engine.features.table import FeatureTable
    from affectscope.engine.learning.model_file import Model
    from affectscope.engine.readers import ReadOptions

LEAST_TRIALS = 3
WINDOW_S = 10.0


def calibrate(
    table: "FeatureTable",
    *,
    name: str,
    base: "Model | None" = None,
    progress: Progress = no_progress,
    on_epoch: OnEpoch | None = None,
) -> "Model":
    """Fit a model to the table's one person, or fine-tune `base`. It is scored on new trials."""
    from affectscope.engine.learning.training import train

    rated = table.frame[(table.frame["label"] != "") & (table.frame["exclusion"] == "")]
    people = sorted(set(rated["participant"]))
    if len(people) > 1:
        raise InputError(f"Calibration is for one person, and these are {len(people)}. Choose one.")
    counts = rated.drop_duplicates(["file", "trial"])["label"].value_counts().to_dict()
    classes = QUADRANTS if set(counts) <= set(QUADRANTS) else sorted(counts)
    if short := [each for each in classes if counts.get(each, 0) < LEAST_TRIALS]:
        have = ", ".join(f"{each} has {counts.get(each, 0)}" for each in short)
        raise InputError(f"Calibration needs {LEAST_TRIALS} rated trials of each class: {have}.")
    recipe, description = DEFAULT, f"A personal model for {people[0]}."
    if base:
        _check_base(base, table, people[0], tuple(sorted(counts)))
        recipe = base.card.recipe.but(reference=base.card.reference)
        description += f" Fine-tuned from {base.name}."
    return train(
        table,
        recipe,
        name=name,
        description=description,
        split=Split.TRIAL,
        progress=progress,
        on_epoch=on_epoch,
        base=base,
    )


def calibrate_files(
    inputs: Sequence[Path],
    *,
    name: str,
    base: "Model | None" = None,
    window_s: float | None = None,
    settings: "ProcessingSettings | None" = None,
    rule: RatingRule | None = None,
    options: "ReadOptions | None" = None,
    progress: Progress = no_progress,
    on_epoch: OnEpoch | None = None,
) -> "Model":
    """Calibrate on files, measured as `base` was, or in windows that fit their trials."""
    from affectscope.engine.features.extract import load_features
    from affectscope.engine.readers import ReadOptions, find_sources

    options, rule = options or ReadOptions(), rule or RatingRule()
    if base:
        window_s, settings = base.card.window_s, base.card.settings
    elif window_s is None:
        sources = find_sources(inputs, options, purposes=tuple(Purpose)).sources
        trials = [trial for source in sources for trial in source.open().trials]
        lengths_s = [t.duration_s for t in trials if rule.label(t) and not t.is_baseline]
        window_s = fitting_window_s(lengths_s or [WINDOW_S])
    table = load_features(
        inputs, window_s=window_s, settings=settings, rule=rule, options=options, progress=progress
    )
    return calibrate(table, name=name, base=base, progress=progress, on_epoch=on_epoch)


def fitting_window_s(lengths_s: Sequence[float]) -> float:
    """The longest window, in half seconds up to WINDOW_S, that three trials in four can hold."""
    return min(WINDOW_S, max(int(2 * sorted(lengths_s)[len(lengths_s) // 4] + 0.005) / 2, 1.0))


def _check_base(
    base: "Model", table: "FeatureTable", person: str, classes: tuple[str, ...]
) -> None:
    from affectscope.engine.learning.matching import table_conflicts

    card = base.card
    faults = list(table_conflicts(card.inputs, card.settings, table).values())
    if base.predictor.network is None:
        faults.append("it has no network")
    if card.classes != classes:
        faults.append(f"its classes are {', '.join(card.classes)}")
    if card.simulated and not table.simulated:
        faults.append("it was trained on simulated data")
    if person in card.participants:
        faults.append(f"it was trained on {person}, so no trial would be new to it")
    if table.window_s not in (None, card.window_s):
        faults.append(f"its windows last {card.window_s:g} s")
    if faults:
        raise InputError(f"{base.name} cannot be fine-tuned on these trials: {'; '.join(faults)}.")
