"""What features, modalities and trials are called in figures."""

from typing import Any

from affectscope.engine.analysis.sample import TRIAL_KEY
from affectscope.engine.features.table import FeatureTable
from affectscope.engine.palette import signal_color
from affectscope.engine.plurals import counted
from affectscope.engine.recording.channel import signal_title

ALPHA_POWER = "eeg.all.alpha_power"
TONIC_LEVEL = "gsr.tonic_mean"
SCR_RATE = "gsr.scr_rate"
BREATHING_RATE = "respiration.rate"
BREATHING_DEPTH = "respiration.depth"
TEMPERATURE_SLOPE = "temperature.gradient_mean"

KEY_MEASURES = {
    ALPHA_POWER: "EEG alpha power",
    "gsr.level": "Skin conductance level",
    "cardiac.rate": "Heart rate",
    SCR_RATE: "Skin response rate",
    BREATHING_RATE: "Breathing rate",
    "temperature.level": "Skin temperature",
    "cardiac.rmssd": "Heart-rate RMSSD",
    TONIC_LEVEL: "Tonic skin conductance",
}
"""The measures that most studies report, in the order in which figures take them."""

_TITLES = KEY_MEASURES | {
    BREATHING_DEPTH: "Breathing depth",
    TEMPERATURE_SLOPE: "Temperature change",
}
_MODALITY_TITLES = {"cardiac": "Heart", "cross": "Cross-modal", "gsr": "GSR"}
_MODALITY_SIGNALS = {"cardiac": "bvp", "cross": "other"}


def feature_title(name: str) -> str:
    return _TITLES.get(name, name)


def modality_title(modality: str) -> str:
    return _MODALITY_TITLES.get(modality) or signal_title(modality)


def modality_color(modality: str) -> str:
    return signal_color(_MODALITY_SIGNALS.get(modality, modality))


def describe_rows(table: FeatureTable, participant: str | None = None) -> str:
    """What an analysis of the table, or of one person in it, rests on."""
    frame = table.frame[[*TRIAL_KEY, "exclusion"]]
    frame = frame if participant is None else frame[frame["participant"] == participant]
    kept = frame[frame["exclusion"].fillna("") == ""]
    trials, listed = (len(rows.drop_duplicates(TRIAL_KEY)) for rows in (kept, frame))
    parts = [counted(kept["participant"].nunique(), "participant"), counted(trials, "trial")]
    if listed > trials:
        parts[-1] += f" ({listed - trials:,} excluded)"
    if table.window_s:
        parts.append(f"{counted(len(kept), 'window')} of {table.window_s:g} s")
    return ", ".join([*parts, counted(len(table.feature_names), "feature")])


def trial_title(row: Any) -> str:
    """Of a row of the feature table."""
    parts = (row["participant"], f"trial {row['trial']}", row["label"])
    return ", ".join(str(part) for part in parts if part)
