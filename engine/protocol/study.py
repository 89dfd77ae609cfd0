"""The study file: what to record, what to show, and what to ask."""

import hashlib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
import tomli_w
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from affectscope.engine.errors import InputError
from affectscope.engine.features.settings import ProcessingSettings, saved_settings
from affectscope.engine.outputs import whole_file
from affectscope.engine.protocol.markers import RATING_NAMES
from affectscope.engine.recording import BASELINE_LABEL, QUADRANTS
from affectscope.engine.recording.mapping import ChannelRole

FORMAT_VERSION = 1
MOST_TRIALS = 10_000
LARGEST_FILE_BYTES = 5_000_000
# For stating a study's length only: how long people take over one scale.
_USUAL_RATING_S = 4.0
_DAY_S = 86_400


class Medium(StrEnum):
    TEXT = "text"
    PICTURE = "picture"
    SOUND = "sound"
    VIDEO = "video"


SUFFIXES = {
    Medium.PICTURE: (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".svg"),
    Medium.SOUND: (".wav", ".mp3", ".flac", ".ogg", ".opus", ".m4a", ".aac", ".aiff"),
    Medium.VIDEO: (".mp4", ".mov", ".mkv", ".avi", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv"),
}
_MEDIA = {suffix: medium for medium, suffixes in SUFFIXES.items() for suffix in suffixes}


class _Table(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Stimulus(_Table):
    """Without `duration_s`, a sound or a video plays to its end."""

    name: str = Field(min_length=1)
    text: str = ""
    file: str = ""
    duration_s: float | None = Field(None, gt=0, le=_DAY_S)
    condition: str = ""
    label: str = ""
    block: str = ""
    repeats: int = Field(1, ge=1, le=1000)
    reserve: bool = False

    @property
    def medium(self) -> Medium:
        return _MEDIA[Path(self.file).suffix.lower()] if self.file else Medium.TEXT

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.text and not self.file:
            raise ValueError("give it a text or a file")
        if self.file and Path(self.file).suffix.lower() not in _MEDIA:
            raise ValueError(f"{self.file} is not one of {', '.join(_MEDIA)}")
        if self.duration_s is None and self.medium in (Medium.TEXT, Medium.PICTURE):
            raise ValueError(f"a {self.medium} needs duration_s")
        if self.label == BASELINE_LABEL:
            raise ValueError("the label baseline is reserved; set baseline_s under [procedure]")
        if self.reserve and self.condition not in QUADRANTS:
            raise ValueError(f"a reserve needs one of {', '.join(QUADRANTS)} as its condition")
        return self


class Procedure(_Table):
    driver: Literal["affectscope", "markers"] = Field(
        "affectscope",
        title="Who runs the trials",
        description="With markers, another program, such as PsychoPy, starts and ends them.",
    )
    baseline_s: float = Field(60.0, ge=0, le=_DAY_S, title="Baseline (s)")
    fixation_s: float = Field(3.0, ge=0, le=_DAY_S, title="Fixation (s)")
    rest_s: float = Field(5.0, ge=0, le=_DAY_S, title="Rest after a trial (s)")
    order: Literal["shuffled", "listed"] = Field("shuffled", title="Order within a block")
    block_order: Literal["listed", "shuffled"] = Field("listed", title="Order of blocks")
    seed: int = Field(1, ge=0, le=1_000_000_000, title="Seed")
    expected_trials: int = Field(
        0, ge=0, le=MOST_TRIALS, title="Trials that markers will bring", description="0: unknown."
    )
    least_per_quadrant: int = Field(
        0,
        ge=0,
        le=1000,
        title="Least trials per quadrant",
        description="Reserve stimuli are added while the ratings leave a quadrant short.",
    )


class Ratings(_Table):
    ask: bool = Field(True, title="Ask for valence and arousal")
    dominance: bool = Field(False, title="Also dominance")
    liking: bool = Field(False, title="Also liking")
    points: int = Field(9, ge=3, le=9, title="Points on a scale")
    timeout_s: float = Field(
        20.0, ge=0, le=_DAY_S, title="Time to answer (s)", description="0 waits for ever."
    )

    @property
    def names(self) -> tuple[str, ...]:
        asked = (self.ask, self.ask, self.ask and self.dominance, self.ask and self.liking)
        return tuple(name for name, wanted in zip(RATING_NAMES, asked, strict=True) if wanted)


class Basics(_Table):
    name: str = Field("Untitled study", min_length=1, title="Name")
    sessions_folder: str = Field(
        "sessions", title="Sessions folder", description="Relative to the study file."
    )
    pseudonym_prefix: str = Field(
        "P", pattern=r"^[A-Za-z][A-Za-z-]{0,19}$", title="Pseudonym prefix"
    )
    mains_hz: Literal[50, 60] | None = Field(None, title="Mains frequency (Hz)")
    model: str = Field("", title="Model", description="A name from the library, or a file.")
    hide_estimates: bool = Field(False, title="Hide estimates from the operator")


class Design(Basics):
    """All that a study file says."""

    instructions: str = "Please sit comfortably, and keep as still as you can."
    streams: tuple[Annotated[str, StringConstraints(min_length=1)], ...] = ()
    procedure: Procedure = Procedure()
    ratings: Ratings = Ratings()
    notes: dict[Annotated[str, StringConstraints(pattern=r"^F[1-8]$")], str] = Field(
        default={"F1": "Moved", "F2": "Spoke", "F3": "Coughed", "F4": "Electrode touched"}
    )
    processing: ProcessingSettings | None = None
    channels: tuple[ChannelRole, ...] = ()
    stimuli: tuple[Stimulus, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (count := sum(stimulus.repeats for stimulus in self.stimuli)) > MOST_TRIALS:
            raise ValueError(f"{count} trials are more than the limit of {MOST_TRIALS}")
        seen: set[str] = set()
        for stimulus in self.stimuli:
            if stimulus.name in seen:
                raise ValueError(f"two stimuli are called {stimulus.name!r}; use repeats")
            seen.add(stimulus.name)
        return self


@dataclass(frozen=True)
class Study:
    """A design with the text and the place that it came from. Without a path, it has no file."""

    design: Design
    text: str = ""
    path: Path | None = None

    @property
    def streams(self) -> tuple[str, ...]:
        return self.design.streams

    @property
    def channels(self) -> tuple[ChannelRole, ...]:
        return tuple(replace(role, signal=role.signal.lower()) for role in self.design.channels)

    @property
    def model(self) -> str:
        """A library name, or the full path of a model file."""
        named = self.design.model
        return str(self.locate(named)) if named and self.locate(named).is_file() else named

    @property
    def sessions_folder(self) -> Path:
        return self.locate(self.design.sessions_folder)

    @property
    def runs_trials(self) -> bool:
        """Whether our participant window has stimuli to present."""
        return self.design.procedure.driver == "affectscope" and bool(self._planned)

    @property
    def expected_trials(self) -> int:
        return self.design.procedure.expected_trials or len(self._planned)

    @property
    def expected_s(self) -> float:
        """About how long it takes. A sound or a video of unstated length counts as a minute."""
        steps = self.design.procedure
        around_s = (
            steps.fixation_s + steps.rest_s + _USUAL_RATING_S * len(self.design.ratings.names)
        )
        return steps.baseline_s + sum((s.duration_s or 60.0) + around_s for s in self._planned)

    @property
    def _planned(self) -> list[Stimulus]:
        return [s for s in self.design.stimuli if not s.reserve for _ in range(s.repeats)]

    def locate(self, name: str) -> Path:
        """A path in the file, which may have been written on another system."""
        folder = (
            self.path.parent if self.path else platformdirs.user_documents_path() / "Affectscope"
        )
        return folder / Path(name.replace("\\", "/")).expanduser()

    def order_for(self, participant: str) -> list[Stimulus]:
        """Hashes, unlike a random generator, give the same order in every version of Python."""
        steps, planned = self.design.procedure, self._planned

        def lot(name: object) -> bytes:
            return hashlib.sha256(f"{steps.seed}/{participant}/{name}".encode()).digest()

        blocks = list(dict.fromkeys(stimulus.block for stimulus in planned))
        if steps.block_order == "shuffled":
            blocks.sort(key=lambda block: lot(f"block {block}"))
        places = list(range(len(planned)))
        if steps.order == "shuffled":
            places.sort(key=lot)
        rank = {block: place for place, block in enumerate(blocks)}
        return sorted((planned[place] for place in places), key=lambda s: rank[s.block])

    def missing_files(self) -> list[Path]:
        paths = (self.locate(stimulus.file) for stimulus in self.design.stimuli if stimulus.file)
        return [path for path in paths if not path.is_file()]

    def processing(self) -> ProcessingSettings:
        """The study's processor settings, or else the user's, with the study's mains frequency."""
        mains = {} if self.design.mains_hz is None else {"mains_hz": self.design.mains_hz}
        return (self.design.processing or saved_settings()).model_copy(update=mains)

    def session_metadata(self) -> dict[str, Any]:
        text = self.text or _as_toml(self.design)
        return {"study": {"name": self.design.name, "path": str(self.path or ""), "text": text}}


def load_study(path: Path) -> Study:
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    if path.stat().st_size > LARGEST_FILE_BYTES:
        raise InputError(f"{path} is over {LARGEST_FILE_BYTES // 10**6} MB: it is no study file.")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    design = _parse(text, str(path))
    if design.processing:
        from affectscope.engine.features.registry import check_settings

        try:
            check_settings(design.processing)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    return Study(design, text, path.resolve())


def bundled_study(name: Literal["example_study", "calibration"]) -> Study:
    text = files("affectscope.resources").joinpath(f"{name}.toml").read_text("utf-8")
    return Study(_parse(text, name), text)


def study_of_session(metadata: Mapping[str, Any]) -> Study | None:
    """The study as it was when a session was recorded."""
    stored = metadata.get("study")
    if not isinstance(stored, Mapping) or "text" not in stored:
        return None
    path = Path(stored["path"]) if stored.get("path") else None
    return Study(_parse(stored["text"], "The session's study file"), stored["text"], path)


def save_study(design: Design, path: Path, *, overwrite: bool = False) -> Study:
    with whole_file(path, overwrite=overwrite) as draft:
        draft.write_text(_as_toml(design), encoding="utf-8")
    return load_study(path)


def check_design(values: Mapping[str, Any], source: str) -> Design:
    try:
        return Design.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        unknown = fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        cause = "no such setting" if unknown else fault["msg"].removeprefix("Value error, ")
        raise InputError(": ".join(filter(None, [source, place, f"{cause}."]))) from error


def _parse(text: str, source: str) -> Design:
    try:
        values = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{source} is not valid TOML: {error}") from error
    version = values.pop("format_version", FORMAT_VERSION)
    if not isinstance(version, int) or version > FORMAT_VERSION:
        raise InputError(
            f"{source} has format version {version}, and this Affectscope reads up to "
            f"{FORMAT_VERSION}. Update Affectscope."
        )
    return check_design(values, source)


def _as_toml(design: Design) -> str:
    # Settings are written in full, so that a later default cannot change a stored study.
    values = design.model_dump(mode="json", exclude_none=True)
    for table in ("stimuli", "channels"):
        values[table] = [{key: v for key, v in item.items() if v} for item in values[table]]
    return tomli_w.dumps({"format_version": FORMAT_VERSION, **values}, multiline_strings=True)
