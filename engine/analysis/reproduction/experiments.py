"""The training runs behind the paper's section 5. Each is one job, and is kept once it is done."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from pydantic import BaseModel, ValidationError

from affectscope.engine.errors import InputError
from affectscope.engine.features.table import FeatureTable
from affectscope.engine.learning import comparisons
from affectscope.engine.learning.evaluation import evaluate
from affectscope.engine.learning.recipes import DEFAULT, PAPER, Architecture, Recipe
from affectscope.engine.learning.results import Evaluation, Split
from affectscope.engine.learning.transfer import evaluate_across
from affectscope.engine.outputs import whole_file
from affectscope.engine.parallel import map_jobs
from affectscope.engine.progress import Progress

QUICK_EPOCHS = 3
QUICK_FOLDS = 2
FUSION = {"EEG only": ["eeg"], "GSR only": ["gsr"], "EEG and GSR": ["eeg", "gsr"]}


@dataclass(frozen=True)
class Tables:
    deap: FeatureTable
    one_person_windows: FeatureTable
    dreamer: FeatureTable | None

    @property
    def data_sets(self) -> dict[str, FeatureTable]:
        return {"DEAP": self.deap} | ({"DREAMER": self.dreamer} if self.dreamer else {})


class Finding(BaseModel):
    """An experiment's evaluations by title, or the reason why the data could not give them."""

    fingerprint: str
    evaluations: dict[str, Evaluation] = {}
    reason: str = ""

    @property
    def first(self) -> Evaluation | None:
        return next(iter(self.evaluations.values()), None)


@dataclass(frozen=True)
class Experiment:
    function: Callable[..., Evaluation | dict[str, Evaluation]]
    tables: tuple[FeatureTable, ...]
    recipe: Recipe
    options: dict[str, Any] = field(default_factory=dict)

    def fingerprint(self) -> str:
        """Changes with anything that could change the result."""
        data = [pd.util.hash_pandas_object(table.frame).sum() for table in self.tables]
        parts = (version("affectscope"), self.function.__name__, data, self.recipe, self.options)
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def run(self) -> Finding:
        try:
            # The folds stay in this process, so that each network is compiled once.
            with joblib.parallel_config(backend="sequential"):
                found = self.function(*self.tables, self.recipe, **self.options)
        except InputError as error:
            return Finding(fingerprint=self.fingerprint(), reason=str(error))
        evaluations = found if isinstance(found, dict) else {found.title: found}
        return Finding(fingerprint=self.fingerprint(), evaluations=evaluations)


def gamma_name(gamma: float) -> str:
    return f"gamma-{gamma:g}"


def plan(tables: Tables, *, quick: bool, seed: int) -> dict[str, Experiment]:
    """By name, longest first so that no core idles at the end.

    The audit's honest run is also the hybrid of the ablation and the gamma of 2 in the sweep.
    """
    epochs, folds = (QUICK_EPOCHS, QUICK_FOLDS) if quick else (None, 5)
    paper, default = (recipe.but(seed=seed, max_epochs=epochs) for recipe in (PAPER, DEFAULT))
    deap = (tables.deap,)
    by_trial = {"split": Split.TRIAL, "folds": folds}
    by_person = by_trial | {"split": Split.PARTICIPANT}
    bare = by_trial | {"baselines": False}
    planned = {
        "audit": Experiment(comparisons.leakage_audit, deap, paper, by_trial),
        "paper-split": Experiment(evaluate, deap, paper, by_trial | {"split": Split.PAPER}),
        "paper-people": Experiment(evaluate, deap, paper, by_person),
        "default-people": Experiment(evaluate, deap, default, by_person),
        "default-trials": Experiment(evaluate, deap, default, by_trial),
        "audit-one": Experiment(
            comparisons.leakage_audit, (tables.one_person_windows,), paper, bare
        ),
    }
    for gamma in () if quick else comparisons.GAMMAS:
        if gamma != paper.focal_gamma:
            planned[gamma_name(gamma)] = Experiment(
                evaluate, deap, paper.but(focal_gamma=gamma), bare
            )
    for each in Architecture:
        if each is not Architecture.HYBRID:
            planned[each.value] = Experiment(evaluate, deap, paper.but(architecture=each), bare)
    if tables.dreamer is not None:
        for recipe in (paper, default):
            both = (tables.deap, tables.dreamer)
            planned[f"dreamer-{recipe.name}"] = Experiment(evaluate_across, both, recipe)
    linear = paper.but(architecture=Architecture.LINEAR)
    planned["fusion"] = Experiment(
        comparisons.modality_scores, deap, linear, bare | {"subsets": FUSION}
    )
    return planned


def run_experiments(
    planned: dict[str, Experiment], folder: Path, jobs: int, progress: Progress
) -> dict[str, Finding]:
    """Run those whose finding is not yet in the folder."""
    stored = {name: _stored(folder / f"{name}.json", each) for name, each in planned.items()}
    findings = {name: finding for name, finding in stored.items() if finding}
    pending = [name for name in planned if name not in findings]
    activity = (
        "Training and testing" + bool(findings) * f" ({len(findings)} runs were already done)"
    )
    work = [planned[name] for name in pending]
    progress(len(findings), len(planned), activity)
    for name, finding in zip(pending, map_jobs(Experiment.run, work, jobs=jobs), strict=True):
        with whole_file(folder / f"{name}.json", overwrite=True) as draft:
            draft.write_text(finding.model_dump_json(indent=1), "utf-8")
        findings[name] = finding
        progress(len(findings), len(planned), activity)
    return findings


def _stored(path: Path, experiment: Experiment) -> Finding | None:
    try:
        finding = Finding.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    return finding if finding.fingerprint == experiment.fingerprint() else None
