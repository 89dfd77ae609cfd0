"""A model is one zip of JSON, plain arrays and a LiteRT network. Opening it runs no code."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.home import user_folder
from affectscope.engine.learning.card import ModelCard
from affectscope.engine.learning.columns import Columns, ModelFeature
from affectscope.engine.learning.design import Design
from affectscope.engine.learning.linear import LinearPath
from affectscope.engine.learning.predictor import Predictor
from affectscope.engine.learning.results import Evaluation
from affectscope.engine.learning.slots import Scaling, Slots
from affectscope.engine.outputs import safe_file_name, whole_file

FORMAT_VERSION = 1
SUFFIX = ".model"
_MOST_BYTES = 256 * 2**20
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    TypeError,
    IndexError,
    RuntimeError,
)


@dataclass(frozen=True, eq=False)
class Model:
    """The predictor's slots number the `features`. A linear model has no `litert` network."""

    card: ModelCard
    features: tuple[ModelFeature, ...]
    predictor: Predictor
    litert: bytes
    evaluation: Evaluation

    @property
    def name(self) -> str:
        return self.card.name

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.features)

    @cached_property
    def fingerprint(self) -> str:
        """Tells two models of one name apart."""
        content = self.litert + self.predictor.linear.weights.tobytes()
        return hashlib.sha256(content).hexdigest()[:12]

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        predictor = self.predictor
        header = {"format_version": FORMAT_VERSION, "card": self.card.model_dump(mode="json")}
        layout = {
            "features": [feature.model_dump() for feature in self.features],
            "robust_scaling": predictor.slots.scaling.robust,
            "design": predictor.design and predictor.design.model_dump(),
        }
        arrays = {
            "columns": predictor.slots.columns,
            "centre": predictor.slots.scaling.centre,
            "scale": predictor.slots.scaling.scale,
            **vars(predictor.linear),
        }
        members = {
            "card.json": json.dumps(header, indent=1).encode(),
            "inputs.json": json.dumps(layout).encode(),
            "evaluation.json": self.evaluation.model_dump_json().encode(),
            "network.tflite": self.litert,
            **{f"arrays/{name}.npy": _to_npy(array) for name, array in arrays.items()},
            **{f"keras/{at:03}.npy": _to_npy(array) for at, array in enumerate(predictor.weights)},
        }
        with whole_file(Path(path), overwrite=overwrite) as draft:  # noqa: SIM117
            with zipfile.ZipFile(draft, "w") as archive:
                for name, content in members.items():
                    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def bundled_folder() -> Path:
    return Path(str(files("affectscope.resources") / "models"))


def library_path(name: str) -> Path:
    return user_folder("data", "models") / f"{safe_file_name(name)}{SUFFIX}"


def find_model(name_or_path: str | Path) -> Path:
    """A file, or else the bundled or library model of that name."""
    name = str(name_or_path)
    places = [Path(name)]
    if Path(name).name == name:
        places += [bundled_folder() / f"{name}{SUFFIX}", library_path(name)]
    for path in places:
        if path.is_file():
            return path
    folders = (bundled_folder(), user_folder("data", "models"))
    known = [path.stem for folder in folders for path in sorted(folder.glob(f"*{SUFFIX}"))]
    raise InputError(f"{name} is neither a model file nor one of: {', '.join(known)}.")


def load_model(name_or_path: str | Path) -> Model:
    path = find_model(name_or_path)
    try:
        with zipfile.ZipFile(path) as archive:
            return _read_model(archive, _read_card(archive, path))
    except _DAMAGE as error:
        raise _damaged(path) from error


def load_card(path: Path) -> ModelCard:
    try:
        with zipfile.ZipFile(path) as archive:
            return _read_card(archive, path)
    except _DAMAGE as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is not an Affectscope model, or it is damaged.")


def _read_card(archive: zipfile.ZipFile, path: Path) -> ModelCard:
    if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
        raise InputError(f"{path} unpacks to over {_MOST_BYTES >> 20} MB, which no model does.")
    header = json.loads(archive.read("card.json"))
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} is a model of format {header['format_version']}, and this version of "
            f"Affectscope reads up to {FORMAT_VERSION}. Update Affectscope."
        )
    return ModelCard.model_validate(header["card"])


def _read_model(archive: zipfile.ZipFile, card: ModelCard) -> Model:
    def array(member: str) -> Any:
        content = archive.read(member)
        try:
            return np.load(BytesIO(content), allow_pickle=False)
        except MemoryError as error:
            raise ValueError("an array claims a size that it does not have") from error

    layout = json.loads(archive.read("inputs.json"))
    features = tuple(map(ModelFeature.model_validate, layout["features"]))
    columns, centre, scale, weights, biases, prior = (
        array(f"arrays/{name}.npy")
        for name in ("columns", "centre", "scale", "weights", "biases", "prior")
    )
    predictor = Predictor(
        card.reference,
        Slots(columns, Scaling(centre, scale, layout["robust_scaling"])),
        LinearPath(weights, biases, prior),
        layout["design"] and Design.model_validate(layout["design"]),
        tuple(array(name) for name in sorted(archive.namelist()) if name.startswith("keras/")),
    )
    trial_run = predictor.linear.logits(predictor.slots.arrange(np.zeros((1, len(features)))))
    if trial_run.shape != (1, len(card.classes)):
        raise ValueError("the arrays do not fit the card")
    evaluation = Evaluation.model_validate_json(archive.read("evaluation.json"))
    return Model(card, features, predictor, archive.read("network.tflite"), evaluation)


def _to_npy(array: Any) -> bytes:
    buffer = BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
