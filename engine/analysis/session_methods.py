"""A methods paragraph, written from the recording and the settings that were really used."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from affectscope.engine.analysis.session_survey import PIECE_S, SessionSurvey
from affectscope.engine.features.contract import Processor
from affectscope.engine.features.exclusions import accelerometers
from affectscope.engine.features.registry import processors
from affectscope.engine.plurals import counted
from affectscope.engine.recording import UNKNOWN_UNIT, AnnotationKind, RatingRule, Recording, Signal
from affectscope.engine.recording.channel import signal_title

_NOTCHED = (Signal.EEG, Signal.ECG, Signal.EMG)
_EVENTS = {"scr": "responses"}
_METHODS = {"cvxEDA": "cvxEDA", "filter": "a filter pair at 0.05 Hz"}


def methods_paragraph(recording: Recording, survey: SessionSurvey, rule: RatingRule) -> str:
    used = [p for p in processors(survey.settings).values() if p.signal in survey.inputs]
    sentences = [
        *_acquisition(recording),
        *([f"Signals were processed with Affectscope {version('affectscope')}."] if used else []),
        *(_processing(processor, survey) for processor in used),
        *(_exclusions(recording, survey) if used else ()),
        *_trials(recording, survey, rule),
        *_estimates(recording),
    ]
    return " ".join(sentences)


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _name(signal: str) -> str:
    title = signal_title(signal)
    return title if title.isupper() else title.lower()


def _acquisition(recording: Recording) -> Iterator[str]:
    counts = Counter(
        (channel.signal, stream.rate_hz)
        for stream in recording.regular_streams
        for channel in stream.channels
        if stream.sample_count and channel.signal not in (Signal.MARKER, Signal.OTHER)
    )
    parts = [
        f"{_name(signal)} ({f'{count} channels, ' if count > 1 else ''}{rate_hz:g} Hz)"
        for (signal, rate_hz), count in counts.items()
    ]
    kind = "simulated recording" if recording.simulated else "recording"
    held = _listed(parts) or "no known signal"
    yield f"The {kind} lasts {recording.duration_s:.0f} s and holds {held}."
    if gaps := [stop - start for s in recording.regular_streams for start, stop in s.gaps]:
        yield f"Its streams have {counted(len(gaps), 'gap')}, of {sum(gaps):.1f} s in all."


def _processing(processor: Processor, survey: SessionSurvey) -> str:
    source = survey.inputs[processor.signal]
    channels, values = source.channels, processor.model_dump()
    noun = "channel" if len(channels) == 1 else "channels"
    origin = f"{noun} {_listed(channels)}" if len(channels) <= 3 else f"{len(channels)} channels"
    unit = "" if source.unit == UNKNOWN_UNIT else f", in {source.unit}"
    steps = [f"analysed at {source.rate_hz:g} Hz"]
    if source.rate_hz >= 1.05 * processor.working_rate_hz:
        steps = [f"downsampled to about {processor.working_rate_hz:g} Hz"]
    if processor.signal == Signal.EEG:
        low_hz = max(values.pop("highpass_hz"), source.highpass_hz or 0)
        high_hz = min(
            values.pop("lowpass_hz"), source.lowpass_hz or math.inf, 0.45 * source.rate_hz
        )
        averaged = values.pop("reference") == source.reference == "average"
        steps.append(f"band-passed from {low_hz:g} to {high_hz:g} Hz without phase shift")
        steps.append("re-referenced to the average" if averaged else "kept at its own reference")
    methods = survey.methods.get(processor.modality, Counter())
    if processor.signal == Signal.GSR and methods:
        total = methods.total()
        ways = [
            _METHODS.get(method, method)
            + (f" in {count} of {total} spans" if count < total else "")
            for method, count in methods.most_common()
        ]
        steps.append(f"split into tonic and phasic parts by {_listed(ways)}")
    if kinds := [_EVENTS.get(kind, f"{kind}s") for kind in processor.event_kinds]:
        steps.append(f"searched for {_listed(kinds)}")
    fields = type(processor).model_fields
    chosen = [
        f"{_lowered(fields[name].title or name.replace('_', ' '))} {_value(value)}"
        for name, value in values.items()
        if name != "decomposition"
    ]
    settings = f" (settings: {'; '.join(chosen)})" if chosen else ""
    return f"{signal_title(processor.signal)} ({origin}{unit}) was {_listed(steps)}{settings}."


def _lowered(title: str) -> str:
    return title[0].lower() + title[1:]


def _value(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _exclusions(recording: Recording, survey: SessionSurvey) -> Iterator[str]:
    settings = survey.settings
    if len(beats := survey.methods.get("cardiac", Counter())) == 1:
        yield f"Heart rate and its variability came from the {_name(next(iter(beats)))}."
    elif beats:
        yield "Heart rate and its variability came from the ECG or, where that failed, the pulse."
    if notched := [_name(signal) for signal in _NOTCHED if signal in survey.inputs]:
        mains = f"{settings.mains_hz} Hz" if settings.mains_hz else "50 and 60 Hz"
        yield f"Mains interference at {mains} was notched out of the {_listed(notched)}."
    moved = [_name(signal) for signal in settings.movement_signals if signal in survey.inputs]
    if moved and accelerometers(recording):
        yield (
            f"Seconds in which acceleration varied by more than {settings.movement_g:g} g were "
            f"left out of {_listed(moved)}."
        )
    by_hand = {
        "bad span": sum(mark.kind == AnnotationKind.BAD for mark in recording.annotations),
        "bad channel": sum(channel.bad for _, channel in recording.channels()),
    }
    if marked := [counted(count, noun) for noun, count in by_hand.items() if count]:
        yield f"The analysis left out {_listed(marked)}."
    if recording.corrections:
        yield f"Detected events had {counted(len(recording.corrections), 'manual correction')}."
    yield (
        f"Quality was judged in spans of up to {PIECE_S:g} s, and a signal gave no features where "
        f"less than {settings.min_usable:.0%} of it was usable."
    )


def _trials(recording: Recording, survey: SessionSurvey, rule: RatingRule) -> Iterator[str]:
    trials = [trial for trial in recording.trials if not trial.is_baseline]
    if not trials:
        return
    shortest, longest = (f"{pick(t.duration_s for t in trials):.4g}" for pick in (min, max))
    length = shortest if shortest == longest else f"{shortest} to {longest}"
    excluded = sum(bool(trial.exclusion) for trial in trials) or "none"
    yield f"The session has {counted(len(trials), 'trial')} of {length} s, {excluded} excluded."
    if survey.inputs and any(t.duration_s < survey.settings.short_trial_s for t in trials):
        windows = [
            f"{_name(signal)} from {start_s:g} to at least {stop_s:g} s"
            for signal, (start_s, stop_s) in survey.settings.response_windows_s.items()
            if signal in survey.inputs
        ]
        if windows:
            limit_s = survey.settings.short_trial_s
            yield f"Trials under {limit_s:g} s were measured after their onset: {_listed(windows)}."
    baselines = [b for trial in trials if (b := trial.baseline or recording.baseline)]
    if survey.inputs and baselines:
        lengths = _listed(sorted({f"{baseline.duration_s:.0f}" for baseline in baselines})[:4])
        yield (
            f"Corrected features are a trial's value less the mean over its {lengths} s baseline, "
            "cut into windows of at most the trial's length."
        )
    if rated := [
        trial for trial in trials if trial.valence is not None and trial.arousal is not None
    ]:
        low, high = rated[0].scale
        cut = _lowered(rule.describe((low, high)))
        yield f"Valence and arousal were rated from {low:g} to {high:g}; {cut}."


def _estimates(recording: Recording) -> Iterator[str]:
    models = Counter(estimate.model for estimate in recording.estimates if estimate.probabilities)
    for model, count in models.items():
        yield f"The model {model} made {counted(count, 'estimate')} during the session."
