"""Pseudonyms and session names. A sessions folder keeps a register, so none is given out twice."""

import re
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from affectscope.engine.errors import InputError
from affectscope.engine.outputs import safe_file_name, whole_file
from affectscope.engine.recording import Purpose

REGISTER_NAME = "pseudonyms.json"


class _Register(BaseModel):
    format_version: int = Field(1, le=1)
    used: list[str] = []
    retired: list[str] = []


def next_pseudonym(folder: Path, prefix: str, purpose: Purpose = Purpose.REAL) -> str:
    """One past the highest so far. Pilots and rehearsals are counted apart."""
    prefix = prefix if purpose is Purpose.REAL else f"{purpose}-"
    register = _read(folder)
    names = [*register.used, *register.retired, *(path.name for path in folder.glob("*"))]
    pattern = re.compile(rf"{re.escape(prefix)}(\d{{1,9}})(?:$|[_.])", re.IGNORECASE)
    numbers = [int(match[1]) for name in names if (match := pattern.match(name))]
    return f"{prefix}{max(numbers, default=0) + 1:03d}"


def check_pseudonym(folder: Path, pseudonym: str) -> None:
    if not re.fullmatch(r"[\w-]{1,40}", pseudonym) or safe_file_name(pseudonym) != pseudonym:
        raise InputError(
            f"{pseudonym!r} cannot be a pseudonym. Use up to 40 letters, digits and hyphens."
        )
    if pseudonym.casefold() in map(str.casefold, _read(folder).retired):
        raise InputError(f"{pseudonym} withdrew consent, and is retired in {folder}.")


def session_path(folder: Path, pseudonym: str, part: str = "") -> Path:
    """A name that no session has, finished or not: P001.h5, then P001_2.h5."""
    stem = f"{pseudonym}_{part}" if part else pseudonym
    taken = {path.name.casefold().lstrip(".").partition(".")[0] for path in folder.glob("*")}
    name, number = stem, 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem}_{number}"
    return folder / f"{name}.h5"


def claim_pseudonym(folder: Path, pseudonym: str) -> None:
    """It then stays taken, also once its sessions have been moved elsewhere."""
    check_pseudonym(folder, pseudonym)
    register = _read(folder)
    if pseudonym not in register.used:
        register.used.append(pseudonym)
        _write(folder, register)


def retire_pseudonym(folder: Path, pseudonym: str) -> None:
    register = _read(folder)
    if pseudonym not in register.retired:
        register.retired.append(pseudonym)
        _write(folder, register)


def was_used(folder: Path, pseudonym: str) -> bool:
    register = _read(folder)
    return pseudonym.casefold() in map(str.casefold, [*register.used, *register.retired])


def _read(folder: Path) -> _Register:
    path = folder / REGISTER_NAME
    try:
        return _Register.model_validate_json(path.read_bytes()) if path.exists() else _Register()
    except ValidationError as error:
        raise InputError(f"{path} is damaged, or from a newer Affectscope.") from error


def _write(folder: Path, register: _Register) -> None:
    with whole_file(folder / REGISTER_NAME, overwrite=True) as draft:
        draft.write_text(register.model_dump_json(indent=2), encoding="utf-8")
