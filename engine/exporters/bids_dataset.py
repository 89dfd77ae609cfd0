"""The files that the recordings of a BIDS data set share, and the names of a recording's own."""

import hashlib
import json
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from filelock import BaseFileLock, FileLock

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.description import write_json
from affectscope.engine.exporters.drafts import Draft
from affectscope.engine.exporters.event_text import CONTROL
from affectscope.engine.exporters.names import ascii_text
from affectscope.engine.exporters.options import SOFTWARE, BidsNames
from affectscope.engine.home import user_folder
from affectscope.engine.outputs import guard_text
from affectscope.engine.recording import Recording

_ID, _CODE = "participant_id", "original_id"
_SEXES = {"m": "M", "male": "M", "f": "F", "female": "F", "o": "O", "other": "O"}
_COLUMNS = {
    _CODE: {"Description": "The participant's code in the recordings"},
    "age": {"Description": "Age", "Units": "year"},
    "sex": {"Description": "Sex", "Levels": {"M": "male", "F": "female", "O": "other"}},
    "simulated": {
        "Description": "Whether the signals come from a simulation and not from a person",
        "Levels": {"yes": "simulated", "no": "recorded"},
    },
}
_README = f"""Physiological recordings, exported by {SOFTWARE}.

EEG is in BrainVision files. Every other stream is a physio file at its own rate, with n/a where
samples are missing. The events files hold trials with their ratings, markers, notes, bad spans,
gaps and model estimates; event_kind tells them apart. In participants.tsv, the column simulated
says whose signals are simulated.
"""


def bids_label(text: str) -> str:
    """Letters and digits only, as BIDS demands."""
    return re.sub("[^A-Za-z0-9]", "", ascii_text(text))[:40]


def subject_of(participant: str, names: BidsNames) -> str:
    given = names.subject or participant
    # A code in another script has no ASCII letters, but must still be told from the others.
    digest = hashlib.sha256(given.encode()).hexdigest()[:8] if given else "unknown"
    letters = bids_label(given.removeprefix("sub-"))
    readable = letters and not any(c.isalnum() and not bids_label(c) for c in given)
    return letters if readable else letters + digest


def recording_prefix(participant: str, names: BidsNames) -> tuple[Path, str]:
    """The folder under the root, and the start of every file name, of one recording."""
    for what, text in (("task", names.task), ("session", names.session or "1")):
        if not bids_label(text):
            raise InputError(f"The BIDS {what} {text!r} needs an ASCII letter or a digit.")
    parts = [f"sub-{subject_of(participant, names)}"]
    parts += [f"ses-{bids_label(names.session.removeprefix('ses-'))}"] if names.session else []
    return Path(*parts), "_".join([*parts, f"task-{bids_label(names.task)}", f"run-{names.run}"])


def dataset_lock(root: Path) -> BaseFileLock:
    """Two exports at once would each write participants.tsv without the other's row."""
    name = hashlib.sha256(bytes(root.resolve())).hexdigest()[:16]
    return FileLock(user_folder("cache", "locks") / f"bids-{name}.lock")


def check_root(root: Path) -> None:
    strangers = root.is_dir() and any(not p.name.startswith(".") for p in root.iterdir())
    if strangers and not (root / "dataset_description.json").is_file():
        raise InputError(
            f"{root} holds files but no dataset_description.json, so it is not a BIDS data set. "
            "Choose a new or empty folder."
        )


def draft_shared_files(recording: Recording, names: BidsNames, root: Path, draft: Draft) -> None:
    """Start a data set, or add the participant to one. What is there already stays as it is."""
    if not (root / "dataset_description.json").exists():
        description = {
            "Name": root.resolve().name,
            "BIDSVersion": "1.10.0",
            "DatasetType": "raw",
            "GeneratedBy": [{"Name": SOFTWARE, "Version": version("affectscope")}],
        }
        write_json(draft.folder / "dataset_description.json", description)
        (draft.folder / "README").write_text(_README, "utf-8")
    table = root / "participants.tsv"
    rows = _read_participants(table) or [{_ID: p.name} for p in sorted(root.glob("sub-*/"))]
    ours = _participant_row(recording, names)
    known = next((row for row in rows if row[_ID].casefold() == ours[_ID].casefold()), None)
    if known is None:
        rows.append(ours)
    else:
        _check_same_person(known, ours, table, named=bool(names.subject))
        known |= {name: cell for name, cell in ours.items() if known.get(name, "n/a") == "n/a"}
    _write_participants(rows, draft.folder / table.name)
    draft.superseded.append(table)
    _describe_columns(root / "participants.json", list(ours), draft)


def _participant_row(recording: Recording, names: BidsNames) -> dict[str, str]:
    row = {_ID: f"sub-{subject_of(recording.participant, names)}"}
    # A subject label given by hand may be there to hide the code.
    if recording.participant and not names.subject:
        row[_CODE] = _cell(recording.participant)
    facts = {name.lower(): value for name, value in recording.metadata.items()}
    for trial in recording.trials[:1]:
        facts |= {name.lower(): value for name, value in trial.extra.items()}
    if re.fullmatch(r"\d+(\.\d+)?", age := str(facts.get("age"))):
        row["age"] = f"{min(float(age), 89):g}"  # BIDS caps ages at 89, for privacy.
    if sex := _SEXES.get(str(facts.get("sex") or facts.get("gender")).strip().lower()):
        row["sex"] = sex
    return row | {"simulated": "yes" if recording.simulated else "no"}


def _check_same_person(
    known: Mapping[str, str], ours: Mapping[str, str], table: Path, *, named: bool
) -> None:
    other_code = not named and known.get(_CODE, "n/a") not in ("n/a", ours.get(_CODE))
    other_kind = known.get("simulated", "n/a") not in ("n/a", ours["simulated"])
    if other_code or other_kind or known[_ID] != ours[_ID]:
        code = known.get(_CODE, known[_ID]) + (", simulated" * (known.get("simulated") == "yes"))
        raise InputError(
            f"{table} has {known[_ID]} for someone else: {code}. "
            "Give this recording another label with --subject."
        )


def _describe_columns(sidecar: Path, columns: list[str], draft: Draft) -> None:
    try:
        described = json.loads(sidecar.read_text("utf-8-sig")) if sidecar.exists() else {}
    except ValueError as error:
        raise InputError(f"{sidecar} is not valid JSON: {error}") from error
    if new := {name: _COLUMNS[name] for name in columns[1:] if name not in described}:
        write_json(draft.folder / sidecar.name, described | new)
        draft.superseded.append(sidecar)


def _cell(text: str) -> str:
    return guard_text(CONTROL.sub(" ", text).replace('"', "'"))


def _read_participants(table: Path) -> list[dict[str, str]]:
    """Cells stay exactly as they were written, whoever wrote them."""
    if not table.exists():
        return []
    try:
        lines = [
            line.split("\t") for line in table.read_text("utf-8-sig").split("\n") if line.strip()
        ]
    except UnicodeError as error:
        raise InputError(f"{table} is not UTF-8 text, as BIDS demands.") from error
    if lines and (lines[0][0] != _ID or any(len(line) != len(lines[0]) for line in lines)):
        raise InputError(f"{table} must start with {_ID} and have a cell in every column.")
    return [dict(zip(lines[0], line, strict=True)) for line in lines[1:]]


def _write_participants(rows: list[dict[str, str]], path: Path) -> None:
    columns = list(dict.fromkeys([_ID, *(name for row in rows for name in row)]))
    lines = [columns, *([row.get(name, "n/a") for name in columns] for row in rows)]
    path.write_text("".join("\t".join(line) + "\n" for line in lines), "utf-8", newline="")
