"""Where Affectscope keeps a user's settings, models, caches and logs."""

import os
from pathlib import Path
from typing import Literal, TypeVar

import platformdirs
import pydantic.fields  # noqa: F401  Loaded lazily after PySide6, it fails in Qt's import hook.
from pydantic import TypeAdapter, ValidationError

from affectscope.engine.errors import InputError
from affectscope.engine.outputs import whole_file

Value = TypeVar("Value")

_SYSTEM_FOLDERS = {
    "config": platformdirs.user_config_path,
    "data": platformdirs.user_data_path,
    "cache": platformdirs.user_cache_path,
    "logs": platformdirs.user_log_path,
}


_lent_folders: dict[str, Path] = {}


def user_folders() -> dict[str, Path]:
    return {kind: user_folder(kind).resolve() for kind in ("config", "data", "cache")}


def use_folders(folders: dict[str, Path]) -> None:
    """Make a worker process see the settings of the process that it works for."""
    _lent_folders.update(folders)


def user_folder(kind: Literal["config", "data", "cache", "logs"], *parts: str) -> Path:
    """The system's usual folder, or one under AFFECTSCOPE_HOME where that is set."""
    home = os.environ.get("AFFECTSCOPE_HOME")
    base = Path(home, kind) if home else _SYSTEM_FOLDERS[kind]("affectscope", appauthor=False)
    folder = _lent_folders.get(kind, base).joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def log_path(process: str) -> Path:
    return user_folder("logs") / f"{process}.log"


def remember(name: str, value: Value, kind: type[Value]) -> None:
    """Keep a setting between runs."""
    with whole_file(user_folder("config") / f"{name}.json", overwrite=True) as draft:
        draft.write_bytes(TypeAdapter(kind).dump_json(value, indent=2))


def recall(name: str, default: Value, kind: type[Value]) -> Value:
    """The setting last given to remember, or the default."""
    path = user_folder("config") / f"{name}.json"
    if not path.exists():
        return default
    try:
        return TypeAdapter(kind).validate_json(path.read_bytes())
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(f"{path} is damaged ({cause}). Delete it to reset it.") from error
