"""The choices that shape features. They travel with every table and model."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from affectscope.engine.home import recall, remember

_RESPONSE_WINDOWS_S = {
    "gsr": (1.0, 5.0),
    "bvp": (0.0, 6.0),
    "ecg": (0.0, 6.0),
    "respiration": (0.0, 6.0),
}


class ProcessingSettings(BaseModel):
    """What all processors share, and under `processors`, each one's own fields by its name."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    mains_hz: Literal[50, 60] | None = Field(
        None, title="Mains (Hz)", description="The frequency to notch out. Unset, both are."
    )
    min_usable: float = Field(
        0.5,
        gt=0,
        le=1,
        title="Least usable share",
        description="A signal gives no features where less of its window is usable.",
    )
    movement_g: float = Field(
        0.1,
        gt=0,
        title="Movement (g)",
        description="Acceleration that varies by more than this over a second is movement.",
    )
    movement_signals: tuple[str, ...] = Field(
        ("eeg", "gsr", "bvp"),
        title="Spoiled by movement",
        description="The signals that are left out during movement.",
    )
    short_trial_s: float = Field(
        10.0,
        ge=0,
        title="Short trial (s)",
        description="Trials shorter than this are measured in the response windows.",
    )
    response_windows_s: dict[str, tuple[float, float]] = Field(
        _RESPONSE_WINDOWS_S,
        title="Response windows (s)",
        description="By signal, the start and the earliest end, from a short trial's onset.",
    )
    channels: dict[str, tuple[str, ...]] = Field(
        {},
        title="Channels",
        description="By signal, the channels to analyse, as LABEL or STREAM/LABEL.",
    )
    disabled: tuple[str, ...] = Field(
        (), title="Switched off", description="The processors that do not run."
    )
    processors: dict[str, dict[str, JsonValue]] = Field(
        {}, title="Processors", description="By processor, its own settings."
    )

    @model_validator(mode="after")
    def _check_response_windows(self) -> Self:
        for signal, (start_s, stop_s) in self.response_windows_s.items():
            if not -60 <= start_s < stop_s <= 600:
                raise ValueError(
                    f"the response window of {signal} is {start_s:g} to {stop_s:g} s; "
                    "it must run forwards, within -60 to 600 s"
                )
        return self


def saved_settings() -> ProcessingSettings:
    """The settings last saved from the window, or the defaults."""
    return recall("processing", ProcessingSettings(), ProcessingSettings)


def settings_from(study: Path | None) -> ProcessingSettings:
    """A study file's settings or, without one, those saved from the window."""
    if study is None:
        return saved_settings()
    from affectscope.engine.protocol.study import load_study

    return load_study(study).processing()


def save_settings(settings: ProcessingSettings) -> None:
    remember("processing", settings, ProcessingSettings)
