"""Simulated data sets on disk, in our own layout or that of DEAP or DREAMER."""

from pathlib import Path
from typing import Literal

from affectscope.engine.errors import InputError
from affectscope.engine.outputs import refuse_existing, whole_file
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.sessions.hdf5 import write_session
from affectscope.engine.simulation import deap
from affectscope.engine.simulation.deap_original import write_bdf
from affectscope.engine.simulation.deap_preprocessed import (
    preprocessed,
    write_mat,
    write_python2_pickle,
)
from affectscope.engine.simulation.dreamer import write_dreamer
from affectscope.engine.simulation.participant import simulate_session

Layout = Literal["session", "deap", "deap-mat", "deap-bdf", "dreamer"]

_DEAP_SUFFIXES = {"deap": ".dat", "deap-mat": ".mat", "deap-bdf": ".bdf"}
# DREAMER is one MAT variable, which cannot pass 4 GB.
_MOST_PEOPLE = {"session": 999, "dreamer": 40} | dict.fromkeys(_DEAP_SUFFIXES, 32)


def write_layout(
    layout: Layout,
    folder: Path,
    *,
    people: int = 4,
    effect: float = 1.0,
    seed: int = 0,
    first: int = 1,
    trials: int = 16,
    trial_s: float = 20.0,
    wrong_labels: bool = False,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> list[Path]:
    """Write people numbered from `first`, and return their files.

    DEAP's oddities follow the person's number. `trials` and `trial_s` shape sessions only.
    """
    numbers = range(first, first + people)
    if not 1 <= first <= numbers.stop - 1 <= _MOST_PEOPLE[layout]:
        raise InputError(f"The {layout} layout has people 1 to {_MOST_PEOPLE[layout]} only.")
    if layout == "dreamer":
        path = folder / "DREAMER.mat"
        with whole_file(path, overwrite=overwrite) as draft:
            write_dreamer(draft, numbers, effect, seed, progress)
        return [path]

    stem, suffix = ("sim-", ".h5") if layout == "session" else ("s", _DEAP_SUFFIXES[layout])
    paths = [folder / f"{stem}{number:02d}{suffix}" for number in numbers]
    for path in paths if layout == "session" else [*paths, *deap.metadata_paths(folder)]:
        refuse_existing(path, overwrite=overwrite)
    for done, (number, path) in enumerate(zip(numbers, paths, strict=True)):
        progress(done, people, "Simulating people")
        if layout == "session":
            made = simulate_session(
                seed=[seed, number],
                participant=path.stem,
                trials=trials,
                trial_s=trial_s,
                effect=effect,
            )
            write_session(made.recording, path, overwrite=overwrite)
        else:
            with whole_file(path, overwrite=overwrite) as draft:
                _write_deap(deap.Sitting.draw(number, seed), draft, effect, wrong_labels)
    if layout != "session":
        deap.write_metadata(folder, [deap.Sitting.draw(number, seed) for number in numbers])
    return paths


def _write_deap(sitting: deap.Sitting, path: Path, effect: float, wrong_labels: bool) -> None:
    if path.suffix == ".bdf":
        write_bdf(sitting, effect, path)
    else:
        write = write_mat if path.suffix == ".mat" else write_python2_pickle
        write(preprocessed(sitting, effect, wrong_labels=wrong_labels), path)
