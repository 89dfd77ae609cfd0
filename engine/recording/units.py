"""One spelling for each unit, and conversion between units of one quantity."""

import numpy as np

from affectscope.engine.recording.channel import UNKNOWN_UNIT
from affectscope.engine.recording.stream import FloatArray

DEAP_GSR_UNIT = "ohm-like"
"""Resistance of unknown scale with its offset removed: responses are dips, and 1/x is nonsense."""

# Each unit's quantity, its size in that quantity's base unit, and its other spellings.
_UNITS: dict[str, tuple[str, float, str]] = {
    "V": ("voltage", 1.0, "volt"),
    "mV": ("voltage", 1e-3, "millivolt mvolt"),
    "µV": ("voltage", 1e-6, "uv microvolt âuv"),
    "nV": ("voltage", 1e-9, "nanovolt"),
    "S": ("conductance", 1.0, "siemens mho"),
    "mS": ("conductance", 1e-3, "millisiemens"),
    "µS": ("conductance", 1e-6, "us microsiemens umho micromho usiemens âus"),
    "nS": ("conductance", 1e-9, "nanosiemens"),
    "ohm": ("resistance", 1.0, "ω"),
    "kOhm": ("resistance", 1e3, "kω kiloohm kilohm"),
    "MOhm": ("resistance", 1e6, "megaohm megohm"),
    "°C": ("temperature", 1.0, "c degc celsius degreescelsius degreesc degreec ºc oc â°c"),
    "°F": ("temperature", 5 / 9, "degf fahrenheit degreesfahrenheit degreesf"),
    "K": ("temperature", 1.0, "kelvin"),
    "g": ("acceleration", 1.0, ""),
    "mg": ("acceleration", 1e-3, ""),
    "g/64": ("acceleration", 1 / 64, "1/64g"),
    "m/s²": ("acceleration", 1 / 9.80665, "m/s2 m/s^2 m/(s^2)"),
    "a.u.": ("arbitrary", 1.0, "au arbitrary aru"),
    UNKNOWN_UNIT: ("", 1.0, "n/a na none ? - nounit"),
}
_FREEZING_POINT = {"°F": 32.0, "K": 273.15}
# Lower case would turn these into other units, or seconds into siemens.
_CASE_MATTERS = {"s", "ms", "ns", "mohm"}


def _fold(text: str) -> str:
    return "".join(text.split()).replace("_", "").lower().replace("µ", "u").replace("μ", "u")


_SPELLINGS = {
    spelling + plural: unit
    for unit, (_, _, others) in _UNITS.items()
    for spelling in (_fold(unit), *others.split())
    for plural in (("", "s") if len(spelling) > 2 else ("",))
    if spelling not in _CASE_MATTERS
} | {"microsiemen": "µS"}
# EDF has room for eight characters, and writers cut `microvolts` to fit.
_SPELLINGS |= {
    spelling[:8]: unit for spelling, unit in _SPELLINGS.items() if spelling[:6] != "degree"
}


def canonical_unit(text: str | None) -> str:
    """Our spelling of a unit that we know; any other text is kept as it is."""
    text = (text or "").strip()
    return _SPELLINGS.get(_fold(text), text) if text else UNKNOWN_UNIT


def quantity_of(unit: str) -> str:
    """Such as "voltage" or "conductance"; empty where the unit is not one that we know."""
    return _UNITS[unit][0] if unit in _UNITS else ""


def can_convert(unit: str, target: str) -> bool:
    quantities = {quantity_of(unit), quantity_of(target)}
    if unit == target or quantities == {"conductance", "resistance"}:
        return True
    return len(quantities) == 1 and quantities != {""}


def convert(samples: FloatArray, unit: str, target: str) -> FloatArray:
    """Convert between canonical units. A resistance of zero or less has no conductance: NaN."""
    if unit == target:
        return samples
    if not can_convert(unit, target):
        raise ValueError(f"{unit} cannot be converted to {target}")
    size, target_size = _UNITS[unit][1], _UNITS[target][1]
    if quantity_of(unit) != quantity_of(target):
        return 1 / (np.where(samples > 0, samples, np.nan) * (size * target_size))
    if quantity_of(unit) == "temperature":
        celsius = (samples - _FREEZING_POINT.get(unit, 0.0)) * size
        return celsius / target_size + _FREEZING_POINT.get(target, 0.0)
    return samples * (size / target_size)
