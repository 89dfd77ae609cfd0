"""Each feature's unit and definition, looked up from its name: `modality[.site].measure`."""

from dataclasses import dataclass, replace
from functools import cache

from affectscope.engine.features.contract import SIGNAL_UNIT, Feature
from affectscope.engine.features.cross import CROSS_MODALITY, INTERACTIONS
from affectscope.engine.features.registry import processors
from affectscope.engine.recording import UNKNOWN_UNIT
from affectscope.engine.recording.units import DEAP_GSR_UNIT


@dataclass(frozen=True)
class FeatureInfo:
    """`unit` holds where the signal has its usual unit; `unit_for` gives it for any other."""

    name: str
    modality: str
    signals: tuple[str, ...]
    site: str
    measure: str
    unit: str
    definition: str
    logarithmic: bool = False
    scope: str = ""
    unit_pattern: str = ""

    @property
    def in_signal_unit(self) -> bool:
        """Whether its values change with the signal's unit."""
        return SIGNAL_UNIT in self.unit_pattern

    def unit_for(self, signal_unit: str) -> str:
        return unit_text(self.unit_pattern, signal_unit)


def unit_text(pattern: str, signal_unit: str) -> str:
    """A feature's unit for a signal in `signal_unit`."""
    nameless = signal_unit in ("", UNKNOWN_UNIT, DEAP_GSR_UNIT)
    return pattern.replace(SIGNAL_UNIT, "a.u." if nameless else signal_unit)


@cache
def catalogue() -> dict[tuple[str, str, bool], FeatureInfo]:
    """Every declared measure, by modality, measure and whether it has a site."""
    entries: dict[tuple[str, str, bool], FeatureInfo] = {}

    def add(modality: str, feature: Feature, signals: tuple[str, ...], unit: str) -> None:
        key = (modality, feature.name, bool(feature.scope))
        if known := entries.get(key):
            entries[key] = replace(known, signals=tuple(dict.fromkeys(known.signals + signals)))
            return
        site = f"<{feature.scope}>" if feature.scope else ""
        entries[key] = FeatureInfo(
            name=".".join(filter(None, (modality, site, feature.name))),
            modality=modality,
            signals=signals,
            site=site,
            measure=feature.name,
            unit=unit_text(feature.unit, unit),
            definition=feature.definition,
            logarithmic=feature.logarithmic,
            scope=feature.scope,
            unit_pattern=feature.unit,
        )

    for processor in processors().values():
        for feature in processor.features:
            add(processor.modality, feature, (str(processor.signal),), processor.unit)
    for interaction in INTERACTIONS:
        for feature in interaction.features:
            add(CROSS_MODALITY, feature, interaction.signals, "")
    return entries


def describe_feature(name: str) -> FeatureInfo:
    """A name that no installed processor declares gets its parts, and no unit or definition."""
    modality, _, rest = name.partition(".")
    site, _, measure = rest.rpartition(".")
    if known := catalogue().get((modality, measure, bool(site))):
        return replace(known, name=name, site=site)
    return FeatureInfo(name, modality, (modality,), site, measure, "", "")
