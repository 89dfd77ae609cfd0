"""DEAP's tables of ratings and of videos, wherever the download left them."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.readers.sheets import Sheet, load_sheet
from affectscope.engine.recording import Trial

VIDEOS = 40
_RATINGS = ("Valence", "Arousal", "Dominance", "Liking")
_SUFFIXES = (".csv", ".tsv", ".xls", ".xlsx", ".ods")


@dataclass(frozen=True)
class Viewing:
    """One row of participant_ratings. `position` is the place in the playing order, from 1."""

    position: int
    video: int
    start_time: float
    ratings: tuple[float, ...]
    familiarity: float


def person_number(path: Path) -> int | None:
    match = re.fullmatch(r"s(\d\d+)", path.stem, re.IGNORECASE)
    return int(match[1]) if match else None


def find_table(recording: Path, name: str) -> Path | None:
    """Beside the file, or in a metadata folder up to two levels above it."""
    for folder in recording.absolute().parents[:3]:
        places = [folder, *sorted(folder.glob("[Mm]etadata*"))]
        places += [inner for place in places[1:] for inner in sorted(place.glob("[Mm]etadata*"))]
        candidates = (place / f"{name}{suffix}" for suffix in _SUFFIXES for place in places)
        if found := next(filter(Path.is_file, candidates), None):
            return found
    return None


def read_viewings(recording: Path, notices: list[str]) -> list[Viewing]:
    """This person's rows in playing order. Empty, with a notice, if the table is unusable."""
    person, path = person_number(recording), find_table(recording, "participant_ratings")
    if person is None or path is None:
        return []
    try:
        return _viewings(
            load_sheet(path, ("Participant_id", "Trial", "Experiment_id", *_RATINGS[:2])), person
        )
    except InputError as error:
        notices.append(f"The ratings table was not used. {error}")
        return []


def read_titles(recording: Path, notices: list[str]) -> dict[int, str]:
    """Artist and title by Experiment_id. The list also has videos that were never shown."""
    if (path := find_table(recording, "video_list")) is None:
        return {}
    try:
        sheet = load_sheet(path, ("Experiment_id", "Artist", "Title"))
        rows = zip(
            sheet.numbers("Experiment_id"), sheet.texts("Artist"), sheet.texts("Title"), strict=True
        )
    except InputError as error:
        notices.append(f"The video list was not used. {error}")
        return {}
    return {int(video): f"{artist} – {title}" for video, artist, title in rows if video > 0}


def rated(trial: Trial, ratings: tuple[float, ...]) -> Trial:
    """A value off the scale of 1 to 9 is no rating."""
    valence, arousal, dominance, liking = (
        value if 1 <= value <= 9 else None for value in (*ratings, math.nan, math.nan)[:4]
    )
    return replace(trial, valence=valence, arousal=arousal, dominance=dominance, liking=liking)


def of_video(trial: Trial, video: int, titles: dict[int, str], viewing: Viewing | None) -> Trial:
    extra: dict[str, float | None] = {"experiment_id": video}
    if viewing:
        familiarity = None if math.isnan(viewing.familiarity) else viewing.familiarity
        extra |= {"playing_position": viewing.position, "familiarity": familiarity}
    return replace(trial, stimulus=titles.get(video, f"Video {video:02}"), extra=extra)


def _viewings(sheet: Sheet, person: int) -> list[Viewing]:
    people = sheet.numbers("Participant_id")
    sheet = sheet.only([row for row, number in enumerate(people) if number == person])
    if not sheet.lines:
        raise InputError(f"{sheet.path} has no rows for participant {person}.")
    positions, videos = sheet.numbers("Trial"), sheet.numbers("Experiment_id")
    ratings = list(zip(*(sheet.numbers(name) for name in _RATINGS), strict=True))
    for row, given in enumerate(ratings):
        for name, numbers in (("Trial", positions), ("Experiment_id", videos)):
            if numbers[row] not in range(1, VIDEOS + 1) or numbers[row] in numbers[:row]:
                raise sheet.fault(row, f"{name} must be 1 to {VIDEOS}, each once a participant.")
        if any(value < 1 or value > 9 for value in given):
            raise sheet.fault(row, "a rating lies outside 1 to 9.")
    rows = zip(
        map(int, positions),
        map(int, videos),
        sheet.numbers("Start_time"),
        ratings,
        sheet.numbers("Familiarity"),
        strict=True,
    )
    return [Viewing(*row) for row in sorted(rows)]
