"""The models that can be called by name: the bundled ones and the user's own."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.home import user_folder
from affectscope.engine.learning.card import ModelCard
from affectscope.engine.learning.model_file import (
    SUFFIX,
    Model,
    bundled_folder,
    library_path,
    load_card,
    load_model,
)


@dataclass(frozen=True)
class LibraryEntry:
    name: str
    path: Path
    card: ModelCard
    bundled: bool


def list_models() -> list[LibraryEntry]:
    """Bundled models first. A file that cannot be read is left out; loading it says why."""
    entries = []
    for folder, bundled in ((bundled_folder(), True), (user_folder("data", "models"), False)):
        for path in sorted(folder.glob(f"*{SUFFIX}")):
            with suppress(InputError, OSError):
                entries.append(LibraryEntry(path.stem, path, load_card(path), bundled))
    return entries


def check_free(name: str, *, overwrite: bool = False) -> None:
    """Call before training, so that a taken name is refused at once."""
    path = library_path(name)
    if (bundled_folder() / path.name.lower()).exists():
        raise InputError(f"{name} is the name of a bundled model. Choose another.")
    if path.exists() and not overwrite:
        raise InputError(f"The library already has a model named {name}. Choose another name.")


def add_model(model_or_path: Model | Path, *, overwrite: bool = False) -> LibraryEntry:
    model = model_or_path if isinstance(model_or_path, Model) else load_model(model_or_path)
    check_free(model.name, overwrite=overwrite)
    path = library_path(model.name)
    model.save(path, overwrite=overwrite)
    return LibraryEntry(path.stem, path, model.card, bundled=False)


def remove_model(name: str) -> None:
    if not library_path(name).exists():
        raise InputError(f"{name} is not one of your own models, so it cannot be removed.")
    library_path(name).unlink()


def models_trained_on(participant: str) -> list[LibraryEntry]:
    """Among the user's own: a bundled model's S02 is not this lab's S02."""
    return [
        entry
        for entry in list_models()
        if not entry.bundled
        and participant.casefold() in map(str.casefold, entry.card.participants)
    ]
