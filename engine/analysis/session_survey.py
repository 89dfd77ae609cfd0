"""One pass of the processors over a whole session, for its report."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from affectscope.engine.features.contract import Level
from affectscope.engine.features.result import InputInfo, Reading
from affectscope.engine.features.rows import runs_of
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.span import Analyser, Wanted
from affectscope.engine.progress import Progress
from affectscope.engine.recording import ChannelRef, Recording

PIECE_S = 30.0


@dataclass
class SessionSurvey:
    """`usable` and `readings` have a value for each of the `pieces`. `verdicts` counts ms."""

    settings: ProcessingSettings
    inputs: dict[str, InputInfo]
    pieces: list[tuple[float, float]]
    usable: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    readings: dict[str, list[Reading]] = field(default_factory=lambda: defaultdict(list))
    verdicts: dict[ChannelRef, Counter[tuple[Level, str]]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    methods: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    failures: dict[str, str] = field(default_factory=dict)

    def usable_share(self, signal: str) -> float:
        lengths_s = [stop_s - start_s for start_s, stop_s in self.pieces]
        pairs = zip(self.usable[signal], lengths_s, strict=True)
        return sum(share * length_s for share, length_s in pairs) / sum(lengths_s)


def survey_session(
    recording: Recording, settings: ProcessingSettings, progress: Progress
) -> SessionSurvey:
    analyser = Analyser(recording, settings)
    survey = SessionSurvey(settings, analyser.inputs, _pieces(recording) if analyser.inputs else [])
    for done, (start_s, stop_s) in enumerate(survey.pieces):
        progress(done, len(survey.pieces), "Checking the signals")
        result = analyser.analyse(start_s, stop_s, wanted=Wanted.FEATURES)
        for signal in survey.inputs:
            survey.usable[signal].append(result.usable.get(signal, 0.0))
        for reading in result.readouts:
            survey.readings[reading.feature].append(reading)
        for ref, verdict in result.verdicts.items():
            survey.verdicts[ref][verdict.level, verdict.reason] += round((stop_s - start_s) * 1000)
        for modality, method in result.methods.items():
            survey.methods[modality][method] += 1
        survey.failures |= result.failures
    return survey


def _pieces(recording: Recording) -> list[tuple[float, float]]:
    pieces: list[tuple[float, float]] = []
    for start_s, stop_s, _ in runs_of(recording):
        count = math.ceil((stop_s - start_s) / PIECE_S)
        edges_s = [start_s + (stop_s - start_s) * n / max(count, 1) for n in range(count + 1)]
        pieces += pairwise(edges_s)
    return pieces
