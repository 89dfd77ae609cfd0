"""A recipe is every choice that turns a feature table into a model."""

from enum import StrEnum
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from affectscope.engine.errors import InputError


class Architecture(StrEnum):
    HYBRID = "hybrid"
    CNN = "cnn"
    CNN_LSTM = "cnn-lstm"
    CNN_TRANSFORMER = "cnn-transformer"
    LSTM_TRANSFORMER = "lstm-transformer"
    WIDE_CNN = "wide-cnn"
    LINEAR = "linear"

    @property
    def title_text(self) -> str:
        return {
            "hybrid": "Full hybrid",
            "cnn": "CNN only",
            "cnn-lstm": "CNN + LSTM",
            "cnn-transformer": "CNN + Transformer",
            "lstm-transformer": "LSTM + Transformer",
            "wide-cnn": "Capacity-matched CNN",
            "linear": "Linear",
        }[self.value]

    def has(self, block: str) -> bool:
        """Whether it holds the block "cnn", "lstm" or "transformer"."""
        return self is Architecture.HYBRID or block in self.value.split("-")


class Layout(StrEnum):
    """How features are laid out: the paper's 15 by 10 grid, or a token for each modality."""

    GRID = "grid"
    TOKENS = "tokens"


class Reference(StrEnum):
    """What a person's features are compared with."""

    NONE = "none"
    BASELINE = "baseline"
    RECENT = "recent"

    @property
    def title_text(self) -> str:
        return {
            "none": "as measured",
            "baseline": "minus the person's baseline",
            "recent": "against the person's last ten minutes",
        }[self.value]


class Recipe(BaseModel):
    """Without a `reference`, cross-validation inside the training data chooses one.

    With `penalised_stopping`, the loss that early stopping watches includes the L2 penalty.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = "default"
    architecture: Architecture = Architecture.HYBRID
    layout: Layout = Layout.TOKENS
    reference: Reference | None = None
    modalities: tuple[str, ...] = ()
    focal_gamma: float = Field(0.0, ge=0, le=10)
    dropout: float = Field(0.2, ge=0, lt=1)
    sensor_dropout: float = Field(0.2, ge=0, lt=1)
    l2: float = Field(1e-3, ge=0)
    learning_rate: float = Field(3e-3, gt=0)
    max_epochs: int = Field(60, ge=1, le=10_000)
    patience: int = Field(8, ge=1)
    min_delta: float = Field(1e-4, ge=0)
    penalised_stopping: bool = False
    seed: int = Field(0, ge=0, lt=2**31)

    def but(self, **changes: Any) -> "Recipe":
        """A copy with some choices changed. A change to None is no change."""
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            return Recipe.model_validate(self.model_dump() | given)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(
                f"{fault['input']!r} will not do for {fault['loc'][0]}. {fault['msg']}."
            ) from error

    @property
    def title(self) -> str:
        if self.architecture is Architecture.HYBRID:
            return self.name
        return f"{self.name}, {self.architecture.title_text}"


DEFAULT = Recipe()
PAPER = Recipe(
    name="paper",
    layout=Layout.GRID,
    reference=Reference.NONE,
    focal_gamma=2.0,
    dropout=0.5,
    sensor_dropout=0.0,
    l2=0.01,
    learning_rate=1e-3,
    max_epochs=100,
    patience=15,
    penalised_stopping=True,
)
RECIPES = {recipe.name: recipe for recipe in (DEFAULT, PAPER)}


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise InputError(f"There is no recipe {name!r}. Choose {' or '.join(RECIPES)}.")
    return RECIPES[name]
