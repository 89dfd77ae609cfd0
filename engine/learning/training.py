"""Trains a model on all rows, after cross-validation has given its card a score."""

from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from affectscope.engine.errors import InputError
from affectscope.engine.features.catalogue import describe_feature
from affectscope.engine.features.registry import complete_settings, processors
from affectscope.engine.learning.calibration import fitting_window_s
from affectscope.engine.learning.card import ModelCard, Validation
from affectscope.engine.learning.columns import Columns, ModelFeature
from affectscope.engine.learning.evaluation import cross_validate
from affectscope.engine.learning.fitting import Task, fit
from affectscope.engine.learning.folds import Running
from affectscope.engine.learning.from_table import samples_from
from affectscope.engine.learning.model_file import Model
from affectscope.engine.learning.predictor import Predictor
from affectscope.engine.learning.recipes import DEFAULT, Recipe, Reference
from affectscope.engine.learning.results import OnEpoch, Split
from affectscope.engine.learning.samples import Samples
from affectscope.engine.learning.shares import explain
from affectscope.engine.learning.slots import quantiles
from affectscope.engine.progress import Progress, no_progress

if TYPE_CHECKING:
    from affectscope.engine.features.table import FeatureTable

_ROWS_FOR_IMPORTANCE = 200


def train(
    table: "FeatureTable",
    recipe: Recipe = DEFAULT,
    *,
    name: str = "model",
    description: str = "",
    split: Split | None = None,
    folds: int = 5,
    jobs: int = 1,
    progress: Progress = no_progress,
    on_epoch: OnEpoch | None = None,
    base: Model | None = None,
) -> Model:
    """With a `base`, its network is fine-tuned, and its selection and scaling are kept."""
    if split == Split.WITHIN and table.frame["participant"].nunique() > 1:
        raise InputError(
            "A split within each person scores one model per person, not the one model that "
            "training gives. Split by participant or by trial, or calibrate each person."
        )
    if window_s := live_window_s(table):
        raise InputError(
            "Trials this short are measured past their end, which a live estimate cannot do. "
            f"Cut them into windows of {window_s:g} s to train on them."
        )
    start = base.predictor if base else None
    samples = samples_from(table, recipe, [each.name for each in base.features] if base else None)
    running = Running(jobs, progress, on_epoch)
    evaluation = cross_validate(samples, recipe, split, folds, running, start=start)
    progress(0, 1, "Training on all rows")
    rows = np.arange(len(samples.labels))
    task = Task(recipe, evaluation.split is Split.PARTICIPANT, start)
    with threadpool_limits(1):
        predictor = fit(samples, rows, task, "final model", on_epoch).predictor
    if not len(predictor.used):
        raise InputError("No feature varies between the trials, so there is nothing to learn from.")
    samples = samples.with_features(predictor.used)
    predictor = predictor.with_features(predictor.used)
    features = _describe_features(samples, table)
    importance = _importance(predictor, samples, features)
    card = ModelCard(
        name=name,
        description=description,
        recipe=recipe,
        classes=samples.classes,
        window_s=samples.window_s,
        reference=predictor.reference,
        baseline_window_s=_baseline_window_s(table, samples, predictor.reference),
        inputs={signal: table.inputs[signal] for signal in importance if signal in table.inputs},
        importance=importance,
        settings=complete_settings(table.settings),
        simulated=samples.simulated or bool(base and base.card.simulated),
        participants=(*(base.card.participants if base else ()), *samples.people),
        trials=len(np.unique(samples.trial)),
        rows=len(rows),
        parameters=predictor.parameters,
        validation=Validation.of(evaluation),
    )
    model = Model(card, features, predictor, _to_litert(predictor), evaluation)
    progress(1, 1, "Training on all rows")
    return model


def live_window_s(table: "FeatureTable") -> float | None:
    """The window to train with, if the table holds short trials measured in response windows."""
    usual_s = float(table.frame["duration_s"].median())
    if table.window_s or usual_s >= table.settings.short_trial_s:
        return None
    return fitting_window_s(table.frame["duration_s"].tolist())


def _describe_features(samples: Samples, table: "FeatureTable") -> tuple[ModelFeature, ...]:
    ranges = np.nan_to_num(quantiles(samples.windows, (0.01, 0.99))).T.tolist()
    described, givers = [], _givers(table).values()
    for name, (low, high) in zip(samples.features, ranges, strict=True):
        info = describe_feature(name)
        usual = tuple(signal for signal in info.signals if signal in givers)
        described.append(
            ModelFeature(
                name=name,
                signals=usual or info.signals,
                logarithmic=info.logarithmic,
                in_signal_unit=info.in_signal_unit,
                low=low,
                high=high,
            )
        )
    return tuple(described)


def _givers(table: "FeatureTable") -> dict[str, str]:
    """Each modality's signal. Of two that can give it, such as ECG and pulse, the usual one."""
    givers = {}
    for modality, signals in _signals_by_modality(table).items():
        methods = table.frame.get(f"method_{modality}", ())
        givers[modality] = max(signals, key=list(methods).count)
    return givers


def _signals_by_modality(table: "FeatureTable") -> dict[str, list[str]]:
    signals: dict[str, list[str]] = {}
    for processor in processors().values():
        if processor.signal in table.inputs:
            signals.setdefault(processor.modality, []).append(str(processor.signal))
    return signals


def _importance(
    predictor: Predictor, samples: Samples, features: tuple[ModelFeature, ...]
) -> dict[str, float]:
    rows = np.unique(np.linspace(0, len(samples.labels) - 1, _ROWS_FOR_IMPORTANCE).astype(np.intp))
    related = samples.sequences(predictor.reference, rows, predictor.steps)
    members = Columns(features).of_signal
    return explain(predictor, predictor.keras_runner(), related, members)[1]


def _baseline_window_s(table: "FeatureTable", samples: Samples, reference: Reference) -> float:
    """Many features change with the window's length, so a live baseline is cut the same way."""
    if reference is not Reference.BASELINE:
        return samples.window_s
    return float(table.baseline_windows["duration_s"].median())


def _to_litert(predictor: Predictor) -> bytes:
    if predictor.network is None:
        return b""
    from affectscope.engine.learning.trainer import trainer_with

    return trainer_with(predictor.network).to_litert()
