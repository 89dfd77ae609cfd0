"""The bundled calibration block, and the personal model that is made from it."""

from collections.abc import Collection
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from affectscope.engine.progress import Progress
from affectscope.engine.protocol.study import Study, bundled_study
from affectscope.engine.recording import Baseline, RatingRule

if TYPE_CHECKING:
    from affectscope.engine.learning.card import ModelCard

PART = "calibration"
_FROM_THE_STUDY = ("pseudonym_prefix", "mains_hz", "streams", "channels", "processing", "notes")


def calibration_block(study: Study) -> Study:
    """The block, on the study's own set-up and in its sessions folder."""
    shared = {name: getattr(study.design, name) for name in _FROM_THE_STUDY}
    shared["sessions_folder"] = str(study.sessions_folder)
    return Study(bundled_study("calibration").design.model_copy(update=shared))


def why_calibrate(card: "ModelCard | None", signals: Collection[str], *, simulated: bool) -> str:
    """Why this model gives no trustworthy quadrants for these signals; empty where it does."""
    if card is None:
        return "Live quadrants need a model that fits these signals."
    if card.simulated and not simulated:
        return "This model knows simulated signals only."
    if not set(card.signals) <= set(signals):
        return "This model was trained with signals that are not here."
    if not card.above_chance:
        return "This model did not beat chance."
    return "" if card.is_quadrant else "This model gives no quadrants."


def personal_model(
    session: Path, study: Study, rule: RatingRule, progress: Progress
) -> tuple[str, Baseline | None]:
    """Train in another process. Gives the model's name in the library, and its baseline."""
    from affectscope.engine.learning.calibration import calibrate_files
    from affectscope.engine.learning.library import add_model
    from affectscope.engine.learning.model_file import library_path
    from affectscope.engine.learning.worker import run_in_worker
    from affectscope.engine.sessions.hdf5 import read_session

    recording = read_session(session)
    stem = f"{recording.participant}-personal"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    name = next(name for name in names if not library_path(name).exists())
    model = run_in_worker(
        calibrate_files,
        [session],
        name=name,
        settings=study.processing(),
        rule=rule,
        progress=progress,
    )
    rest = recording.baseline
    return add_model(model).name, rest and Baseline(rest.onset_s, rest.duration_s, session)
