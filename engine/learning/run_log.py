"""The evaluations run from the window, kept so that they can be compared on a later day."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from pydantic import Field, ValidationError

from affectscope.engine.home import user_folder
from affectscope.engine.learning.results import Evaluation, Record
from affectscope.engine.outputs import whole_file


class Run(Record):
    title: str
    evaluation: Evaluation
    window_s: float | None
    finished_at: datetime = Field(default_factory=datetime.now)
    key: str = Field(default_factory=lambda: uuid4().hex, pattern=r"^\w+$")

    @property
    def data(self) -> str:
        """What it was run on, in a few words."""
        scored = self.evaluation
        people = f"{scored.participants} {'simulated ' if scored.simulated else ''}"
        people += "person" if scored.participants == 1 else "people"
        windows = f", {self.window_s:g} s windows" if self.window_s else ""
        return f"{people}, {scored.trials} trials{windows}"


def log_run(title: str, evaluation: Evaluation, window_s: float | None) -> Run:
    # Without single people's scores, the log holds nothing that a withdrawal would have to find.
    pooled = evaluation.model_copy(update={"participant_scores": {}})
    run = Run(title=title, evaluation=pooled, window_s=window_s)
    with whole_file(_path(run)) as draft:
        draft.write_text(run.model_dump_json(), encoding="utf-8")
    return run


def logged_runs() -> list[Run]:
    """The newest first. The log is a convenience, so an entry that cannot be read is left out."""
    runs = []
    for path in user_folder("data", "runs").glob("*.json"):
        with suppress(ValidationError):
            runs.append(Run.model_validate_json(path.read_bytes()))
    return sorted(runs, key=lambda run: run.finished_at, reverse=True)


def forget_run(run: Run) -> None:
    _path(run).unlink(missing_ok=True)


def _path(run: Run) -> Path:
    return user_folder("data", "runs") / f"{run.key}.json"
