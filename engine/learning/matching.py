"""Brings a recording's signals to what a model was trained on, or says why that cannot be done."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from affectscope.engine.features.contract import Processor
from affectscope.engine.features.registry import processors
from affectscope.engine.features.result import InputInfo
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.span import describe_inputs
from affectscope.engine.learning.card import ModelCard
from affectscope.engine.learning.recipes import Reference
from affectscope.engine.recording import UNKNOWN_UNIT, Recording, Signal
from affectscope.engine.recording.channel import signal_title
from affectscope.engine.recording.electrodes import electrode_name

if TYPE_CHECKING:
    from affectscope.engine.features.table import FeatureTable

OTHER_SET_UP = "The model's score was not measured on this set-up"
_LEAST_IMPORTANCE = 0.2
_LEAST_SHARE_OF_ELECTRODES = 1 / 3
_NAMELESS_UNITS = {UNKNOWN_UNIT, "a.u.", ""}
# A band edge this close to the model's own changes no feature much.
_BAND_TOLERANCE = 1.25


@dataclass
class Match:
    """`sources` gives the recording's signal that feeds each of the model's: ECG can stand in for
    a pulse. `unscaled` signals give only their features that are free of a unit.
    """

    settings: ProcessingSettings
    sources: dict[str, str] = field(default_factory=dict)
    dropped: dict[str, str] = field(default_factory=dict)
    unscaled: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    refusal: str = ""


def match_signals(
    card: ModelCard, recording: Recording, own: ProcessingSettings | None = None
) -> Match:
    """The model's settings hold, but the mains and the choice of channels are the lab's `own`."""
    match = Match(_settings_for(card, recording, own))
    if card.simulated and not recording.simulated:
        match.refusal = (
            f"{card.name} was trained on simulated data and runs on simulated signals only."
        )
        return match
    found = describe_inputs(recording, match.settings)
    installed = {str(each.signal): each for each in processors(match.settings).values()}
    differing = []
    for signal, trained in card.inputs.items():
        title = signal_title(signal)
        if signal not in installed:
            match.dropped[signal] = f"The processor for {title} is not installed"
        elif (source := _source_for(signal, found, installed)) is None:
            match.dropped[signal] = f"{title} is missing"
        elif fault := source == signal and conflict(installed[signal], trained, found[signal]):
            match.dropped[signal] = f"{title} is left out: {fault}"
        else:
            match.sources[signal] = source
            alike = source == signal and _same_set_up(trained, found[signal])
            differing += [] if alike else [title]
            if source == signal and _scale_unknown(card, installed[signal], trained, found[signal]):
                match.unscaled.add(signal)
    if differing or recording.simulated != card.simulated:
        match.notes.append(f"{OTHER_SET_UP} ({', '.join(differing) or 'simulated signals'}).")
    match.notes += _other_settings(card, own)
    match.refusal = shortfall(card, match.dropped)
    return match


def shortfall(card: ModelCard, dropped: dict[str, str]) -> str:
    """Why there is no estimate, if the signals that remain carry too little of the model."""
    left = sum(share for signal, share in card.importance.items() if signal not in dropped)
    if not dropped or left >= _LEAST_IMPORTANCE:
        return ""
    return " ".join(sentences(dropped))


def sentences(dropped: dict[str, str]) -> list[str]:
    return [f"{reason.rstrip('.')}." for reason in dropped.values()]


def conflict(processor: Processor, trained: InputInfo, found: InputInfo) -> str:
    """Why features of `found` do not mean what those of `trained` did; empty if they do."""
    if processor.unit and not same_unit(trained.unit, found.unit):
        return f"its unit is {found.unit}, and the model learnt {trained.unit}"
    if trained.reference and found.reference and trained.reference != found.reference:
        return f"its reference is {found.reference}, and the model learnt {trained.reference}"
    (low_hz, high_hz), (found_low_hz, found_high_hz) = (
        _band_hz(processor, info) for info in (trained, found)
    )
    if low_hz and (
        found_low_hz > low_hz * _BAND_TOLERANCE or found_high_hz < high_hz / _BAND_TOLERANCE
    ):
        return (
            f"it holds {found_low_hz:g} to {found_high_hz:g} Hz, "
            f"and the model learnt {low_hz:g} to {high_hz:g} Hz"
        )
    if processor.signal == Signal.EEG:
        wanted, shared = _sites(trained), _sites(trained) & _sites(found)
        if len(shared) < _LEAST_SHARE_OF_ELECTRODES * len(wanted):
            return f"it has {len(shared)} of the model's {len(wanted)} electrodes"
    return ""


def table_conflicts(
    trained: Mapping[str, InputInfo], settings: ProcessingSettings, table: "FeatureTable"
) -> dict[str, str]:
    """By signal, why a table's features cannot feed a model of those inputs and settings."""
    wanted, used = (
        processors(banded(settings, trained)),
        processors(banded(table.settings, table.inputs)),
    )
    faults = {}
    for name, processor in wanted.items():
        signal = str(processor.signal)
        if signal in trained and signal in table.inputs:
            fault = conflict(processor, trained[signal], table.inputs[signal])
            if not fault and (changed := _changed_fields(processor, used.get(name, processor))):
                fault = f"it was measured with another {' and '.join(changed)}"
            if fault:
                faults[signal] = f"{signal_title(signal)} is left out: {fault}"
    return faults


def _changed_fields(one: Processor, other: Processor) -> list[str]:
    return [name for name, value in one if value != getattr(other, name)]


def same_unit(one: str, other: str) -> bool:
    return one == other or {one, other} <= _NAMELESS_UNITS


def _source_for(
    signal: str, found: dict[str, InputInfo], installed: dict[str, Processor]
) -> str | None:
    kin = [other for other in found if installed[other].modality == installed[signal].modality]
    return signal if signal in found else next(iter(kin), None)


def _scale_unknown(
    card: ModelCard, processor: Processor, trained: InputInfo, found: InputInfo
) -> bool:
    """An arbitrary unit is another on another device, unless the person's own level cancels it."""
    if not same_unit(trained.unit, found.unit):
        return True
    arbitrary = not processor.unit and trained.unit in _NAMELESS_UNITS
    return arbitrary and card.reference is Reference.NONE and not _same_set_up(trained, found)


def _same_set_up(trained: InputInfo, found: InputInfo) -> bool:
    return (_sites(trained), round(trained.rate_hz), trained.highpass_hz, trained.lowpass_hz) == (
        (_sites(found), round(found.rate_hz), found.highpass_hz, found.lowpass_hz)
    )


def _sites(info: InputInfo) -> set[str]:
    return {_site(label) for label in info.channels}


def _site(label: str) -> str:
    return electrode_name(label) or label.casefold()


def _band_hz(processor: Processor, info: InputInfo) -> tuple[float, float]:
    """What both the source and the processor leave in; from 0 if the processor sets no band."""
    low_hz, high_hz = getattr(processor, "highpass_hz", 0), getattr(processor, "lowpass_hz", 0)
    if not (low_hz and high_hz):
        return 0.0, 0.0
    return max(low_hz, info.highpass_hz or 0), min(
        high_hz, info.lowpass_hz or high_hz, info.rate_hz / 2
    )


def banded(settings: ProcessingSettings, inputs: Mapping[str, InputInfo]) -> ProcessingSettings:
    """Settings that filter any other recording to the band that these inputs had."""
    fields = dict(settings.processors)
    for name, processor in processors(settings).items():
        if trained := inputs.get(processor.signal):
            low_hz, high_hz = _band_hz(processor, trained)
            if low_hz and (trained.highpass_hz or trained.lowpass_hz):
                fields[name] = fields.get(name, {}) | {"highpass_hz": low_hz, "lowpass_hz": high_hz}
    return settings.model_copy(update={"processors": fields})


def _settings_for(
    card: ModelCard, recording: Recording, own: ProcessingSettings | None
) -> ProcessingSettings:
    """Filter to the band that the model learnt, and average over its electrodes only."""
    channels = {}
    for signal, trained in card.inputs.items():
        labels = [channel.label for _, channel in recording.channels(signal)]
        if known := tuple(label for label in labels if _site(label) in _sites(trained)):
            channels[signal] = known
    changes: dict[str, object] = {"channels": channels}
    if own:
        chosen = {signal: labels for signal, labels in own.channels.items() if signal != Signal.EEG}
        changes |= {
            "channels": channels | chosen,
            "mains_hz": own.mains_hz or card.settings.mains_hz,
        }
    return banded(card.settings, card.inputs).model_copy(update=changes)


def _other_settings(card: ModelCard, own: ProcessingSettings | None) -> list[str]:
    if own is None:
        return []
    trained = processors(card.settings)
    changed = [
        name
        for name, processor in processors(own).items()
        if processor.signal in card.inputs and processor != trained.get(name)
    ]
    if not changed:
        return []
    return [f"The model keeps its own settings for {', '.join(changed)}, which differ from yours."]
