"""DREAMER.mat: 23 people in one variable, each clip and baseline a segment of its own."""

from collections.abc import Sequence
from pathlib import Path

from affectscope.engine.errors import InputError
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.readers import mat5
from affectscope.engine.readers.arrays import JoinedSource
from affectscope.engine.readers.dreamer_cache import unpacked_copy
from affectscope.engine.readers.formats import blaming
from affectscope.engine.readers.limits import check_rate
from affectscope.engine.readers.naming import same_person
from affectscope.engine.recording import (
    Annotation,
    Baseline,
    Channel,
    Recording,
    SampleArray,
    Segment,
    Signal,
    Stream,
    Trial,
)

_ANALYSED_S = 60.0
_SCALE = (1.0, 5.0)
_NOTICE = (
    "DREAMER documents no units: EEG is taken as µV, and ECG as arbitrary. "
    "A trial is the last 60 s of its clip."
)


def dreamer_people(path: Path, progress: Progress = no_progress) -> list[str]:
    with blaming(path, "DREAMER"):
        count = len(_field(_root(path, progress), "Data").cells())
    if not count:
        raise InputError(f"{path} holds nobody.")
    return [f"dreamer-{number:02}" for number in range(1, count + 1)]


def read_dreamer(path: Path, participant: str) -> Recording:
    """`participant` is one of `dreamer_people`, or that person's number."""
    people = dreamer_people(path)
    places = [place for place, name in enumerate(people) if same_person(name, participant)]
    if not places:
        raise InputError(f"{path} has no {participant!r}. It has {people[0]} to {people[-1]}.")
    with blaming(path, "DREAMER"):
        root = _root(path, no_progress)
        person = _field(root, "Data").cells()[places[0]].fields()
        electrodes = [cell.text() for cell in _field(root, "EEG_Electrodes").cells()]
        channels = {
            "EEG": [Channel(name, Signal.EEG, "µV", reference="CMS") for name in electrodes],
            "ECG": [Channel(f"ECG{lead}", Signal.ECG, "a.u.") for lead in (1, 2)],
        }
        rates_hz = {
            name: check_rate(path, _field(root, f"{name}_SamplingRate").numbers().item())
            for name in channels
        }
        parts = {name: _parts(person, name, len(channels[name])) for name in channels}
        lengths_s = [[part.shape[1] / rates_hz[name] for part in parts[name]] for name in parts]
        starts_s, spans_s = [0.0], []
        for both_s in zip(*lengths_s, strict=True):
            spans_s.append((starts_s[-1], min(both_s) or max(both_s)))
            starts_s.append(starts_s[-1] + max(both_s))
        trials, annotations = _clips(person, participant, spans_s)
        return Recording(
            tuple(_stream(n, rates_hz[n], channels[n], parts[n], starts_s) for n in channels),
            trials,
            annotations,
            participant=participant,
            simulated="Provider" in root and root["Provider"].text() == "Affectscope simulation",
            format="DREAMER",
            notices=(_NOTICE,),
            metadata={
                key.lower(): person[key].text() for key in ("Age", "Gender") if key in person
            },
        )


def _root(path: Path, progress: Progress) -> dict[str, mat5.Element]:
    """A compressed variable cannot be entered halfway, so it is unpacked to the cache once."""
    stored = mat5.stored_variables(path)["DREAMER"]
    if not mat5.is_packed(stored):
        return stored.fields()
    return mat5.first_element(unpacked_copy(path, stored, progress)).fields()


def _field(fields: dict[str, mat5.Element], name: str) -> mat5.Element:
    if name not in fields:
        raise ValueError(f"it has no field {name}")
    return fields[name]


def _parts(person: dict[str, mat5.Element], signal: str, width: int) -> list[SampleArray]:
    """Each clip's baseline and then the clip, as channels by samples."""
    kinds = _field(person, signal).fields()
    pairs = zip(_field(kinds, "baseline").cells(), _field(kinds, "stimuli").cells(), strict=True)
    parts = [cell.numbers().T for pair in pairs for cell in pair]
    if not parts or any(part.ndim != 2 or len(part) != width for part in parts):
        raise ValueError(f"its {signal} is not made of clips with {width} channels")
    return parts


def _stream(
    name: str,
    rate_hz: float,
    channels: Sequence[Channel],
    parts: Sequence[SampleArray],
    starts_s: Sequence[float],
) -> Stream:
    segments, first = [], 0
    for part, start_s in zip(parts, starts_s, strict=False):
        if count := part.shape[1]:
            segments.append(Segment(first, count, start_s, rate_hz, time_known=False))
        first += count
    return Stream(name, rate_hz, tuple(channels), tuple(segments), JoinedSource(parts))


def _clips(
    person: dict[str, mat5.Element], participant: str, spans_s: Sequence[tuple[float, float]]
) -> tuple[tuple[Trial, ...], tuple[Annotation, ...]]:
    scores = [
        [v if _SCALE[0] <= v <= _SCALE[1] else None for v in map(float, values.numbers().ravel())]
        for values in (_field(person, f"Score{n}") for n in ("Valence", "Arousal", "Dominance"))
    ]
    trials, annotations = [], []
    clips = zip(spans_s[::2], spans_s[1::2], *scores, strict=True)
    for number, (rest, (start_s, length_s), valence, arousal, dominance) in enumerate(clips, 1):
        name, analysed_s = f"Clip {number:02}", min(length_s, _ANALYSED_S)
        trials.append(
            Trial(
                participant,
                start_s + length_s - analysed_s,
                analysed_s,
                valence=valence,
                arousal=arousal,
                dominance=dominance,
                scale=_SCALE,
                stimulus=name,
                baseline=Baseline(*rest),
            )
        )
        annotations += [
            Annotation(rest[0], rest[1], f"Baseline {number:02}"),
            Annotation(start_s, length_s, name),
        ]
    return tuple(trials), tuple(annotations)
