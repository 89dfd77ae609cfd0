"""DEAP's preprocessed files: 40 trials in video order, each a segment of its own."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.readers import deap_ratings
from affectscope.engine.readers.array_pickle import load_arrays
from affectscope.engine.readers.arrays import JoinedSource
from affectscope.engine.readers.formats import blaming
from affectscope.engine.readers.limits import MAX_SHEET_BYTES
from affectscope.engine.readers.mat5 import stored_variables, unpacked
from affectscope.engine.recording import (
    Baseline,
    Channel,
    FloatArray,
    Recording,
    SampleArray,
    Segment,
    Signal,
    Stream,
    Trial,
)
from affectscope.engine.recording.units import DEAP_GSR_UNIT

GENEVA_ORDER = (
    *("Fp1", "AF3", "F3", "F7", "FC5", "FC1", "C3", "T7", "CP5", "CP1", "P3", "P7", "PO3", "O1"),
    *("Oz", "Pz", "Fp2", "AF4", "Fz", "F4", "F8", "FC6", "FC2", "Cz", "C4", "T8", "CP6", "CP2"),
    *("P4", "P8", "PO4", "O2"),
)
WRONG_LABELS = "This copy of DEAP has wrong labels"
_RATE_HZ = 128.0
_BEFORE_VIDEO_S = 3.0
# The table gives two decimals.
_SAME_RATING = 0.006
_CHANNELS = (
    *(Channel(name, Signal.EEG, "µV", 4.0, 45.0, "average") for name in GENEVA_ORDER),
    Channel("hEOG", Signal.EOG, "µV"),
    Channel("vEOG", Signal.EOG, "µV"),
    Channel("zEMG", Signal.EMG, "µV"),
    Channel("tEMG", Signal.EMG, "µV"),
    Channel("GSR", Signal.GSR, DEAP_GSR_UNIT),
    Channel("Resp", Signal.RESPIRATION, "a.u."),
    Channel("Plet", Signal.BVP, "a.u."),
    Channel("Temp", Signal.TEMPERATURE, "a.u."),
)


def read_deap_pickle(path: Path) -> Recording:
    content = load_arrays(path)
    data, labels = content.get("data"), content.get("labels")
    if not isinstance(data, np.ndarray) or not isinstance(labels, np.ndarray):
        raise InputError(f"{path} is not a DEAP file: it has no arrays called data and labels.")
    return deap_recording(path, data, labels, "simulated" in content)


def deap_recording(
    path: Path, data: SampleArray, labels: SampleArray, simulated: bool
) -> Recording:
    _check_shapes(path, data, labels)
    count, length = len(data), data.shape[2]
    length_s = length / _RATE_HZ
    segments = tuple(
        Segment(n * length, length, n * length_s, _RATE_HZ, time_known=False) for n in range(count)
    )
    notices: list[str] = []
    viewings = {viewing.video: viewing for viewing in deap_ratings.read_viewings(path, notices)}
    ratings = _checked_ratings(path, labels.astype(float), viewings, notices)
    titles = deap_ratings.read_titles(path, notices)
    trials = []
    for video, segment in enumerate(segments, 1):
        trial = Trial(
            path.stem,
            segment.start_s + _BEFORE_VIDEO_S,
            length_s - _BEFORE_VIDEO_S,
            baseline=Baseline(segment.start_s, _BEFORE_VIDEO_S),
        )
        trial = deap_ratings.of_video(trial, video, titles, viewings.get(video))
        if ratings is None:
            trials.append(replace(trial, exclusion=WRONG_LABELS))
        else:
            trials.append(deap_ratings.rated(trial, tuple(ratings[video - 1].tolist())))
    stream = Stream("DEAP", _RATE_HZ, _CHANNELS, segments, JoinedSource(list(data)))
    return Recording(
        (stream,), tuple(trials), simulated=simulated, format="DEAP", notices=tuple(notices)
    )


def _check_shapes(path: Path, data: SampleArray, labels: SampleArray) -> None:
    if (
        data.ndim != 3
        or not 0 < len(data) <= deap_ratings.VIDEOS
        or data.shape[1] != len(_CHANNELS)
        or data.shape[2] <= _BEFORE_VIDEO_S * _RATE_HZ
        or labels.shape != (len(data), 4)
    ):
        raise InputError(
            f"{path} is not laid out as DEAP: data is {data.shape} and labels is {labels.shape}, "
            "where DEAP has (40, 40, 8064) and (40, 4)."
        )


def _checked_ratings(
    path: Path, labels: FloatArray, viewings: dict[int, deap_ratings.Viewing], notices: list[str]
) -> FloatArray | None:
    """The file's ratings, repaired if need be. None where they are wrong past repair.

    In a widely shared copy, both ratings of each HVHA trial became 9 minus their value.
    """
    videos = range(1, len(labels) + 1)
    if all(video in viewings for video in videos):
        table = np.array([viewings[video].ratings for video in videos])
        differs = np.any(np.abs(table - labels)[:, :2] > _SAME_RATING, axis=1)
        if not differs.any():
            return labels
        if np.all(np.abs(9 - table - labels)[differs, :2] <= _SAME_RATING):
            notices.append(
                f"{WRONG_LABELS}: {differs.sum()} trials held 9 minus their ratings. "
                "They were repaired from the ratings table."
            )
            return np.where(differs[:, None] & ~np.isnan(table), table, labels)
        notices.append(
            f"The ratings table disagrees with this file in {differs.sum()} trials, so it was "
            "not used. Check that both come from one download."
        )
        viewings.clear()
    if sign := _sign_of_wrong_labels(path, labels):
        notices.append(
            f"{WRONG_LABELS} ({sign}): in a widely shared copy, every HVHA trial holds 9 minus "
            "its ratings. The trials are left unrated and out of training. To repair them, put "
            "participant_ratings.csv beside the files."
        )
        return None
    return labels


def _sign_of_wrong_labels(path: Path, labels: FloatArray) -> str:
    if np.any(labels[:, :2] < 1):
        return "" if _has_hvha(labels) else "there are ratings below 1"
    turned = np.all(labels[:, :2] < 4, axis=1).any()
    if len(labels) < deap_ratings.VIDEOS or _has_hvha(labels) or not turned:
        return ""
    # One real person lacks a quadrant; in the wrong copy, everyone lacks this one.
    return "" if any(map(_has_hvha, _labels_of_others(path))) else "nobody has an HVHA trial"


def _has_hvha(labels: SampleArray) -> bool:
    return bool(np.all(labels[:, :2] > 5, axis=1).any())


def _labels_of_others(path: Path) -> Iterator[SampleArray]:
    for other in sorted(path.parent.glob(f"s[0-9][0-9]{path.suffix}")):
        with suppress(InputError), blaming(other, "a DEAP file"):
            if path.suffix.lower() == ".dat":
                yield load_arrays(other)["labels"].reshape(-1, 4)
            else:
                stored = stored_variables(other)["labels"]
                yield unpacked(other, stored, MAX_SHEET_BYTES).numbers().reshape(-1, 4)
