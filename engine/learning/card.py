"""What a model was trained on, what it needs, and how it scored."""

from affectscope.engine.features.result import InputInfo
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.learning.recipes import Recipe, Reference
from affectscope.engine.learning.results import Evaluation, Record
from affectscope.engine.learning.verdict import BASELINE_TITLES
from affectscope.engine.recording import QUADRANTS
from affectscope.engine.recording.channel import signal_title


class Validation(Record):
    """The part of an Evaluation that stands beside every estimate."""

    balanced_accuracy: float
    interval: tuple[float, float]
    chance: float
    above_chance: bool
    tested_on: str
    baselines: dict[str, float]
    confounds: tuple[str, ...]
    verdict: str
    notes: tuple[str, ...]

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Validation":
        shared = evaluation.model_dump(include=set(cls.model_fields))
        return cls(interval=evaluation.balanced_accuracy_interval, **shared)


class ModelCard(Record):
    """`importance` is each signal's usual share of an estimate. `baseline_window_s` is the length
    of the windows in which baselines were measured.
    """

    name: str
    description: str = ""
    recipe: Recipe
    classes: tuple[str, ...]
    window_s: float
    reference: Reference
    baseline_window_s: float
    inputs: dict[str, InputInfo]
    importance: dict[str, float]
    settings: ProcessingSettings
    simulated: bool
    participants: tuple[str, ...]
    trials: int
    rows: int
    parameters: int
    validation: Validation

    @property
    def is_quadrant(self) -> bool:
        return set(self.classes) <= set(QUADRANTS)

    @property
    def above_chance(self) -> bool:
        return self.validation.above_chance

    @property
    def needs_baseline(self) -> bool:
        return self.reference is Reference.BASELINE

    @property
    def signals(self) -> tuple[str, ...]:
        return tuple(self.inputs)

    def summary(self) -> str:
        """One line for the screen."""
        validation = self.validation
        line = (
            f"{self.name}, trained on {self._people()}: balanced accuracy "
            f"{validation.balanced_accuracy:.2f} ({validation.interval[0]:.2f} to "
            f"{validation.interval[1]:.2f}) on {validation.tested_on}; "
            f"chance is {validation.chance:.2f}."
        )
        if not self.above_chance:
            return f"{line} No better than chance."
        if validation.confounds:
            return f"{line} No better than {BASELINE_TITLES[validation.confounds[0]]}."
        return line

    def details(self) -> list[tuple[str, str]]:
        """Headings and their text."""
        validation = self.validation
        rivals = (
            f"{BASELINE_TITLES.get(name, name)} {score:.2f}"
            for name, score in validation.baselines.items()
        )
        sections = [
            ("About", self.description),
            ("Classes", self._classes()),
            ("Trained on", f"{self._people()}: {self.trials} trials, {self.rows} rows."),
            ("Recipe", f"{self.recipe.title}; {self.parameters:,} parameters."),
            ("Needs", f"Windows of {self.window_s:g} s, {self.reference.title_text}."),
            ("Signals", "\n".join(map(self._input, self.inputs))),
            (f"Tested on {validation.tested_on}", validation.verdict),
            ("Baselines", "; ".join(rivals)),
            ("Notes", "\n".join(validation.notes)),
        ]
        return [(heading, text) for heading, text in sections if text]

    def _people(self) -> str:
        count = len(self.participants)
        kind = "simulated " if self.simulated else ""
        return f"{count} {kind}{'person' if count == 1 else 'people'}"

    def _classes(self) -> str:
        unseen = [name for name in QUADRANTS if name not in self.classes]
        if self.is_quadrant and unseen:
            return (
                f"{', '.join(self.classes)}. It never saw {' or '.join(unseen)}, and never says so."
            )
        return ", ".join(self.classes)

    def _input(self, signal: str) -> str:
        info = self.inputs[signal]
        facts = [
            f"{len(info.channels)} channels" if len(info.channels) > 1 else "",
            f"unit {info.unit}",
            f"{info.rate_hz:g} Hz",
            f"above {info.highpass_hz:g} Hz" if info.highpass_hz else "",
            f"below {info.lowpass_hz:g} Hz" if info.lowpass_hz else "",
            f"{info.reference} reference" if info.reference else "",
            f"usually {self.importance.get(signal, 0):.0%} of an estimate",
        ]
        return f"{signal_title(signal)}: {', '.join(filter(None, facts))}"
