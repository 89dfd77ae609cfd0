"""DEAP's original BioSemi recordings: the montage, the videos' markers, and their ratings."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from affectscope.engine.readers import deap_ratings
from affectscope.engine.readers.deap import GENEVA_ORDER
from affectscope.engine.readers.deap_ratings import VIDEOS, Viewing
from affectscope.engine.readers.edf import read_with_codes
from affectscope.engine.readers.edf_header import EdfHeader
from affectscope.engine.recording import (
    Annotation,
    Baseline,
    Basis,
    Channel,
    Recording,
    Signal,
    Trial,
)
from affectscope.engine.recording.mapping import ChannelRole, assign_roles
from affectscope.engine.recording.units import quantity_of

_START, _FIXATION, _VIDEO = "1", "3", "4"
_VIDEO_S, _REST_S, _FIXATION_S = 60.0, 120.0, 5.0
_PERIPHERAL = {
    "GSR1": Signal.GSR,
    "Resp": Signal.RESPIRATION,
    "Plet": Signal.BVP,
    "Temp": Signal.TEMPERATURE,
}
_PAIRS = (
    ChannelRole("EXG1", Signal.EOG, rename="hEOG", minus="EXG2"),
    ChannelRole("EXG3", Signal.EOG, rename="vEOG", minus="EXG4"),
    ChannelRole("EXG5", Signal.EMG, rename="zEMG", minus="EXG6"),
    ChannelRole("EXG7", Signal.EMG, rename="tEMG", minus="EXG8"),
)
_LABELS = {*GENEVA_ORDER, *_PERIPHERAL, *(f"EXG{number}" for number in range(1, 9))}
_ALIGNED_WITHIN_S = 0.5
_FEWEST_ALIGNED = 4


def read_if_deap(header: EdfHeader) -> Recording | None:
    """Any 32-channel BioSemi has these labels, so the markers must follow DEAP's protocol too."""
    if not _LABELS.issubset(signal.label for signal in header.signals):
        return None
    recording = read_with_codes(header, mask=0xFF)
    marks = recording.annotations
    onsets_s = _video_onsets(marks, recording.duration_s)
    fixations_s = np.array([mark.onset_s for mark in marks if mark.label == _FIXATION])
    announced = sum(np.any(np.abs(at - fixations_s - _FIXATION_S) < 1.5) for at in onsets_s)
    is_named = deap_ratings.person_number(header.path) is not None
    if len(recording.streams) != 1 or announced < (1 if is_named else 30):
        return None
    notices = ["Read as an original DEAP recording, since its channels and markers are DEAP's."]
    recording = _with_montage(recording, notices)
    trials = _trials(header, marks, onsets_s, notices)
    return replace(recording, trials=trials, format="DEAP original", notices=tuple(notices))


def pair_videos(onsets_s: Sequence[float], viewings: Sequence[Viewing]) -> dict[int, Viewing]:
    """Which row belongs to which marker: by Start_time, or in order where none is missing."""
    aligned = _align(np.array(onsets_s), np.array([viewing.start_time for viewing in viewings]))
    in_order = all(marker == row for marker, row in aligned.items())
    if in_order and len(onsets_s) == len(viewings) == VIDEOS:
        return dict(enumerate(viewings))
    return {marker: viewings[row] for marker, row in aligned.items()}


def _align(onsets_s: np.ndarray, start_times: np.ndarray) -> dict[int, int]:
    """Find clock offsets under which markers meet rows far more often than under any other.

    A break in the experiment may change the offset, so the rest is tried again.
    """
    steps = np.diff(start_times)
    if min(len(onsets_s), int(np.count_nonzero(steps > 0)) + 1) < _FEWEST_ALIGNED:
        return {}
    # The unit is undocumented, but trials are known to start about 81 s apart.
    unit_s = 10.0 ** np.round(np.log10(81 / np.median(steps[steps > 0])))
    offsets_s = onsets_s[:, None] - start_times * unit_s
    aligned: dict[int, int] = {}
    while len(candidates := np.sort(offsets_s[~np.isnan(offsets_s)])):
        votes = np.searchsorted(candidates, candidates + _ALIGNED_WITHIN_S, side="right")
        votes -= np.searchsorted(candidates, candidates - _ALIGNED_WITHIN_S)
        best_s = candidates[votes.argmax()]
        rivals = votes[np.abs(candidates - best_s) > 2 * _ALIGNED_WITHIN_S]
        if int(votes.max()) < max(_FEWEST_ALIGNED, 2 * int(rivals.max(initial=0))):
            break
        for marker, row in np.argwhere(np.abs(offsets_s - best_s) <= _ALIGNED_WITHIN_S).tolist():
            aligned[marker] = row
            # Nothing else may take this marker or row, or cross the order.
            offsets_s[: marker + 1, row:] = offsets_s[marker:, : row + 1] = np.nan
    return aligned


def _video_onsets(marks: Sequence[Annotation], duration_s: float) -> list[float]:
    """Geneva tried its markers out at the start: a video's has the next minute to itself."""
    relevant = [mark for mark in marks if mark.label in (_FIXATION, _VIDEO)]
    return [
        mark.onset_s
        for mark, following in pairwise([*relevant, Annotation(duration_s)])
        if mark.label == _VIDEO and following.onset_s - mark.onset_s > _VIDEO_S - 1
    ]


def _trials(
    header: EdfHeader, marks: Sequence[Annotation], onsets_s: list[float], notices: list[str]
) -> tuple[Trial, ...]:
    viewings = deap_ratings.read_viewings(header.path, notices)
    titles = deap_ratings.read_titles(header.path, notices)
    paired = pair_videos(onsets_s, viewings)
    if not viewings:
        notices.append(
            "The trials are unrated: this file holds no ratings. Name it as DEAP does (s01.bdf), "
            "and put participant_ratings.csv beside it or in a metadata_csv folder."
        )
    elif len(paired) != len(viewings) or len(paired) != len(onsets_s):
        notices.append(
            f"There are {len(onsets_s)} video markers for {len(viewings)} rows of ratings. "
            f"{len(paired)} were matched by the intervals in Start_time; "
            f"{len(onsets_s) - len(paired)} are left unrated."
        )
    rest = _rest(marks, onsets_s[0])
    trials = []
    for marker, onset_s in enumerate(onsets_s):
        baseline = rest or Baseline(max(onset_s - _FIXATION_S, 0.0), _FIXATION_S)
        trial = Trial(header.path.stem, onset_s, _VIDEO_S, baseline=baseline)
        if viewing := paired.get(marker):
            trial = deap_ratings.of_video(trial, viewing.video, titles, viewing)
            trial = deap_ratings.rated(trial, viewing.ratings)
        trials.append(trial)
    return tuple(trials)


def _rest(marks: Sequence[Annotation], first_video_s: float) -> Baseline | None:
    """The last code 1 before the videos that two quiet minutes follow."""
    early = [mark for mark in marks if mark.onset_s <= first_video_s]
    starts_s = [
        mark.onset_s
        for mark, following in pairwise(early)
        if mark.label == _START and following.onset_s - mark.onset_s > _REST_S - 1
    ]
    return Baseline(starts_s[-1], _REST_S) if starts_s else None


def _with_montage(recording: Recording, notices: list[str]) -> Recording:
    stream = recording.streams[0]
    in_geneva = tuple(channel.label for channel in stream.channels[:32]) == GENEVA_ORDER
    site, gsr_unit = ("Geneva", "ohm") if in_geneva else ("Twente", "nS")

    def described(channel: Channel) -> Channel:
        channel = replace(channel, basis=Basis.DECLARED)
        if channel.label in GENEVA_ORDER:
            return replace(channel, signal=Signal.EEG, reference="CMS")
        if channel.label == "GSR1" and channel.unit != gsr_unit:
            if quantity_of(channel.unit) in ("conductance", "resistance"):
                notices.append(f"GSR1 is in {channel.unit} by its header; {site} used {gsr_unit}.")
            else:
                channel = replace(channel, unit=gsr_unit)
        other = Signal.MARKER if channel.signal == Signal.MARKER else Signal.OTHER
        return replace(channel, signal=_PERIPHERAL.get(channel.label, other))

    stream = replace(stream, name="DEAP", channels=tuple(map(described, stream.channels)))
    return assign_roles(replace(recording, streams=(stream,)), _PAIRS)
