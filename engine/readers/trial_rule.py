"""A rule that finds trials in markers or in a channel, saved in the folder that it governs."""

import tomllib
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from affectscope.engine.errors import InputError
from affectscope.engine.outputs import whole_file
from affectscope.engine.readers.formats import blaming
from affectscope.engine.readers.naming import participant_named_by

RULE_FILE = "affectscope-trials.toml"
FORMAT_VERSION = 1
SHEET_FIELDS = ("valence", "arousal", "dominance", "liking", "label", "stimulus", "condition")


class TrialRule(BaseModel):
    """`start`, `stop`, `baseline` and the keys of `labels` are marker texts, in which `*` stands
    for anything. docs/files.md describes every field.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    files: str = "*"
    participant_from: Literal["name", "prefix", "folder"] = "name"
    start: tuple[str, ...] = ()
    stop: str = ""
    channel: str = ""
    threshold: float | None = None
    below: bool = False
    debounce_s: float = Field(0.1, ge=0)
    offset_s: float = 0.0
    duration_s: float | None = Field(None, gt=0)
    labels: dict[str, str] = {}
    baseline: str = ""
    baseline_s: float | None = Field(None, gt=0)
    expected: int | None = Field(None, gt=0)
    sheet: str = ""
    key: str = ""
    columns: dict[str, str] = {}
    scale: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.start) == bool(self.channel):
            raise ValueError("give either the markers that start a trial, or a channel")
        if self.stop and self.duration_s:
            raise ValueError("give either the marker that ends a trial, or a duration")
        if self.key and (self.channel or not self.sheet):
            raise ValueError("a key joins markers to a sheet, so it needs both")
        if unknown := set(self.columns) - set(SHEET_FIELDS):
            raise ValueError(f"{min(unknown)!r} is none of {', '.join(SHEET_FIELDS)}")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise ValueError("the scale must run from low to high")
        return self

    def governs(self, path: Path) -> bool:
        return fnmatch(path.name.lower(), self.files.lower())

    def participant_of(self, path: Path) -> str:
        return participant_by(self.participant_from, path)


def participant_by(naming: str, path: Path) -> str:
    if naming == "folder":
        return path.absolute().parent.name
    name = participant_named_by(path)
    return name.partition("_")[0] if naming == "prefix" else name


def make_rule(values: dict[str, Any], where: str = "The trial rule") -> TrialRule:
    try:
        return TrialRule(**values)
    except ValidationError as error:
        first = error.errors()[0]
        field = f"{first['loc'][0]}: " if first["loc"] else ""
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{where} cannot be used: {field}{cause}.") from error


def load_rule(path: Path) -> TrialRule:
    with blaming(path, "a trial rule"):
        values = tomllib.loads(path.read_text("utf-8-sig"))
        if values.pop("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise InputError(f"{path} was saved by a newer Affectscope. Update to use it.")
    return make_rule(values, str(path))


def save_rule(rule: TrialRule, folder: Path, *, overwrite: bool = False) -> Path:
    import tomli_w

    values = {"format_version": FORMAT_VERSION, **rule.model_dump(exclude_defaults=True)}
    with whole_file(folder / RULE_FILE, overwrite=overwrite) as draft:
        draft.write_text(tomli_w.dumps(values), "utf-8")
    return folder / RULE_FILE


def saved_rule(recording: Path) -> tuple[TrialRule, Path] | None:
    """The nearest rule above a recording that governs it, and the rule's folder."""
    for folder in recording.absolute().parents:
        if (folder / RULE_FILE).is_file():
            rule = load_rule(folder / RULE_FILE)
            if rule.governs(recording):
                return rule, folder
    return None


def participant_of(recording: Path) -> str:
    """Whose a file is, where it does not say so itself."""
    saved = saved_rule(recording)
    return saved[0].participant_of(recording) if saved else participant_named_by(recording)
