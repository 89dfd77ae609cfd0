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
from affectscope.engine.learning.predictor import Network, Predictor
from affectscope.engine.learning.recipes import Layout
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
    MemoryError,
)


@dataclass(frozen=True, eq=False)
class Model:
    """The predictor reads the `features` in order. A linear model has no `litert` network."""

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
        linear = self.predictor.linear
        content = self.litert + (linear.weights.tobytes() if linear else b"")
        return hashlib.sha256(content).hexdigest()[:12]

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        network = self.predictor.network
        header = {"format_version": FORMAT_VERSION, "card": self.card.model_dump(mode="json")}
        layout = {
            "features": [feature.model_dump() for feature in self.features],
            "design": network and network.design.model_dump(),
        }
        members = {
            "card.json": json.dumps(header, indent=1).encode(),
            "inputs.json": json.dumps(layout).encode(),
            "evaluation.json": self.evaluation.model_dump_json().encode(),
            "network.tflite": self.litert,
            **{f"{name}.npy": _to_npy(array) for name, array in _arrays(self.predictor).items()},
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
    layout = json.loads(archive.read("inputs.json"))
    features = tuple(map(ModelFeature.model_validate, layout["features"]))
    arrays = {
        name.removesuffix(".npy"): np.load(BytesIO(archive.read(name)), allow_pickle=False)
        for name in sorted(archive.namelist())
        if name.endswith(".npy")
    }
    design = layout["design"] and Design.model_validate(layout["design"])
    predictor = _predictor(arrays, design, card)
    # A dry run shows whether the arrays fit each other and the card.
    blank = np.zeros((1, predictor.steps, len(features)), np.float32)
    predictor.log_probabilities(blank, lambda _: np.zeros(len(card.classes))).reshape(
        len(card.classes)
    )
    evaluation = Evaluation.model_validate_json(archive.read("evaluation.json"))
    return Model(card, features, predictor, archive.read("network.tflite"), evaluation)


def _arrays(predictor: Predictor) -> dict[str, Any]:
    arrays: dict[str, Any] = {"prior": predictor.prior}
    if linear := predictor.linear:
        arrays |= {"linear/centre": linear.scaling.centre, "linear/scale": linear.scaling.scale}
        arrays |= {"linear/means": linear.means, "linear/weights": linear.weights}
    if network := predictor.network:
        scaling = network.slots.scaling
        arrays |= {"network/centre": scaling.centre, "network/scale": scaling.scale}
        arrays |= {"network/columns": network.slots.columns}
        arrays |= {f"keras/{number:03}": array for number, array in enumerate(network.weights)}
    return arrays


def _predictor(arrays: dict[str, Any], design: Design | None, card: ModelCard) -> Predictor:
    linear = network = None
    if "linear/weights" in arrays or design is None:
        scaling = Scaling(arrays["linear/centre"], arrays["linear/scale"], robust=True)
        linear = LinearPath(scaling, arrays["linear/means"], arrays["linear/weights"])
    if design:
        robust = design.layout is Layout.TOKENS
        scaling = Scaling(arrays["network/centre"], arrays["network/scale"], robust)
        weights = tuple(array for name, array in arrays.items() if name.startswith("keras/"))
        network = Network(design, Slots(arrays["network/columns"], scaling), weights)
    return Predictor(card.reference, arrays["prior"], linear, network)


def _to_npy(array: Any) -> bytes:
    buffer = BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
