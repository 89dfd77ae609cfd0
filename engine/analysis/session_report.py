"""One session as one HTML page: figures, quality, trials, notes and methods."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from affectscope.engine.analysis import session_figures
from affectscope.engine.analysis.naming import KEY_MEASURES
from affectscope.engine.analysis.pages import (
    Block,
    Bullets,
    Facts,
    Notice,
    Page,
    Section,
    Table,
    write_page,
)
from affectscope.engine.analysis.session_methods import methods_paragraph
from affectscope.engine.analysis.session_survey import SessionSurvey, survey_session
from affectscope.engine.errors import InputError
from affectscope.engine.exporters.anonymize import anonymize
from affectscope.engine.exporters.batch import export_each, is_one_recording
from affectscope.engine.exporters.grid import measured_rate
from affectscope.engine.exporters.ledger import note_export
from affectscope.engine.exporters.options import ExportResult, Job
from affectscope.engine.exporters.trial_estimates import mean_estimate, stored_within
from affectscope.engine.features.contract import Level
from affectscope.engine.features.extract import recording_features
from affectscope.engine.features.registry import complete_settings
from affectscope.engine.features.settings import ProcessingSettings, saved_settings
from affectscope.engine.learning.library import list_models
from affectscope.engine.learning.model_file import load_model
from affectscope.engine.outputs import refuse_existing
from affectscope.engine.plurals import counted
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.protocol.study import study_of_session
from affectscope.engine.protocol.summary import findings
from affectscope.engine.readers import ReadOptions, Source, find_sources
from affectscope.engine.recording import AnnotationKind, RatingRule, Recording, Trial
from affectscope.engine.recording.channel import signal_title

_MOST_ROWS = 500
_MEASURES_SHOWN = 6


@dataclass(frozen=True)
class ReportOptions:
    """Without `settings`, those of the session's study apply, or else those saved in the window."""

    settings: ProcessingSettings | None = None
    rule: RatingRule = field(default_factory=RatingRule)
    anonymize: bool = False
    overwrite: bool = False


def write_session_report(
    recording: Recording,
    path: Path,
    options: ReportOptions | None = None,
    *,
    progress: Progress = no_progress,
) -> None:
    options = options or ReportOptions()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} must end in .html.")
    refuse_existing(path, overwrite=options.overwrite)
    page = session_page(recording, options, progress)
    write_page(page, path, overwrite=options.overwrite, progress=progress)
    note_export([path], "report", [recording.participant])


def write_session_reports(
    inputs: Sequence[Path],
    out: Path,
    options: ReportOptions,
    *,
    read_options: ReadOptions | None = None,
    progress: Progress = no_progress,
) -> ExportResult:
    """For one recording `out` is the page, and for several a folder."""
    found = find_sources(inputs, read_options or ReadOptions())
    if is_one_recording(inputs, found) and not out.is_dir():
        write_session_report(found.sources[0].open(), out, options, progress=progress)
        return ExportResult((out,), skipped=found.problems)
    if out.suffix.lower() in (".html", ".htm"):
        raise InputError(f"{inputs[0]} may hold several recordings, so {out} must name a folder.")

    def write(source: Source, stem: str, report: Progress) -> ExportResult:
        write_session_report(source.open(), out / f"{stem}.html", options, progress=report)
        return ExportResult((out / f"{stem}.html",))

    return export_each(found, write, progress, anonymize=options.anonymize)


def session_page(recording: Recording, options: ReportOptions, progress: Progress) -> Page:
    study, rule = study_of_session(recording.metadata), options.rule
    settings = options.settings or (study.processing() if study else saved_settings())
    # Settings choose channels by stream and a baseline may lie in another file, so the original is
    # measured, and its anonymous copy only shown.
    survey = survey_session(recording, complete_settings(settings), progress)
    measures = _measures(recording, survey, rule)
    shown = anonymize(recording, Job()) if options.anonymize else recording
    sections = {
        "Summary": _summary(shown, survey),
        "Signals": [
            session_figures.overview(shown, survey, rule),
            session_figures.measures_over_time(shown, survey, rule),
            _streams(shown),
        ],
        "Quality": _quality(shown, survey),
        "Trials": [*_trials(shown, recording, rule), *measures],
        "Estimates": [*_model_notices(recording), *_estimates(shown, rule)],
        "Notes": _notes(shown),
        "Methods": [methods_paragraph(recording, survey, rule)],
    }
    kept = {title: [b for b in blocks if b is not None] for title, blocks in sections.items()}
    return Page(
        f"Session report: {shown.participant}" if shown.participant else "Session report",
        "Anonymized" if options.anonymize else (recording.path.name if recording.path else ""),
        [Section(title, blocks) for title, blocks in kept.items() if blocks],
        recording.simulated,
    )


def _summary(recording: Recording, survey: SessionSurvey) -> Sequence[Block | None]:
    study, start = study_of_session(recording.metadata), recording.started_at
    minutes, seconds = divmod(round(recording.duration_s), 60)
    found = findings(recording)
    facts = [
        ("Participant", recording.participant),
        ("Study", study.design.name if study else ""),
        ("Started", f"{start:%Y-%m-%d %H:%M:%S %Z}".strip() if start else ""),
        ("Length", f"{minutes} min {seconds} s"),
        ("Format", recording.format),
        ("Purpose", "" if recording.purpose == "real" else recording.purpose.capitalize()),
        *((finding.topic, finding.text) for finding in found if finding.fine),
    ]
    return [
        Facts([fact for fact in facts if fact[1]]),
        *(Notice(f"{finding.topic}: {finding.text}") for finding in found if not finding.fine),
        *(
            Notice(f"The {name} processor {why}.", "danger")
            for name, why in survey.failures.items()
        ),
        *(Notice(text, "info") for text in recording.notices),
    ]


def _streams(recording: Recording) -> Table | None:
    rows = [
        {
            "Stream": stream.name,
            "Signals": ", ".join(dict.fromkeys(signal_title(c.signal) for c in stream.channels)),
            "Channels": len(stream.channels),
            "Nominal rate (Hz)": f"{stream.rate_hz:g}" if stream.is_regular else "irregular",
            "Measured rate (Hz)": f"{measured_rate(stream):.3f}" if stream.segments else None,
            "Samples": stream.sample_count,
            "Gaps": len(stream.gaps),
            "Lost (s)": sum(stop_s - start_s for start_s, stop_s in stream.gaps),
        }
        for stream in recording.streams
    ]
    return _table("streams", "Streams", rows)


def _quality(recording: Recording, survey: SessionSurvey) -> Sequence[Block | None]:
    if not survey.pieces:
        return ["No signal could be analysed: there are no samples, or none of a known type."]
    own = {ref for ref, _ in recording.channels()}
    rows = []
    for ref, lengths in survey.verdicts.items():
        faults = Counter({key: n for key, n in lengths.items() if key[0] != Level.GOOD})
        if faults:
            shares = {
                f"{level.capitalize()} (%)": round(
                    100 * sum(n for key, n in lengths.items() if key[0] == level) / lengths.total()
                )
                for level in Level
            }
            stream = {"Stream": ref.stream} if ref in own else {}
            reason = faults.most_common(1)[0][0][1]
            rows.append({"Channel": ref.label, **stream, **shares, "Commonest fault": reason})
    good = len(survey.verdicts) - len(rows)
    check = [
        f"{entry['channel']}: {entry['reason']}"
        for entry in recording.metadata.get("electrode_check", ())
        if entry["verdict"] != Level.GOOD
    ]
    return [
        session_figures.usable_map(recording, survey),
        f"{good} of {counted(len(survey.verdicts), 'checked channel')} had no fault at any time.",
        _table("channels", "Channels with faults", rows, "As shares of the recording's time."),
        "The electrode check before recording found:" if check else None,
        Bullets(check) if check else None,
    ]


def _trials(shown: Recording, recording: Recording, rule: RatingRule) -> Sequence[Block | None]:
    trials = [trial for trial in shown.trials if not trial.is_baseline]
    if not trials:
        return ["The recording has no trials."]
    rows = [_trial_row(number, t, recording, rule) for number, t in enumerate(trials, 1)]
    return [_table("trials", "Trials", rows), session_figures.ratings(shown, trials, rule)]


def _trial_row(
    number: int, trial: Trial, recording: Recording, rule: RatingRule
) -> dict[str, object]:
    estimate, _ = mean_estimate(stored_within(recording, trial.onset_s, trial.stop_s), trial.stop_s)
    return {
        "Trial": number,
        "Onset (s)": f"{trial.onset_s:.1f}",
        "Length (s)": f"{trial.duration_s:.1f}",
        "Stimulus": trial.stimulus,
        "Condition": trial.condition,
        **{
            n.capitalize(): getattr(trial, n) for n in ("valence", "arousal", "dominance", "liking")
        },
        "Class": rule.label(trial),
        "Estimate": estimate.label,
        "Excluded": trial.exclusion,
    }


def _measures(recording: Recording, survey: SessionSurvey, rule: RatingRule) -> list[Block | None]:
    if not survey.pieces or not any(not trial.is_baseline for trial in recording.trials):
        return []
    try:
        table = recording_features(recording, settings=survey.settings, rule=rule)
    except InputError:
        return [Notice("No trial lies within the signals, so none could be measured.")]
    corrected = bool((table.frame["baseline"] != "").any())
    values = table.corrected if corrected else table.frame
    names = [name for name in KEY_MEASURES if name in table.feature_names][:_MEASURES_SHOWN]
    usable = [f"usable_{signal}" for signal in table.inputs]
    frame = pd.DataFrame(
        {
            "Trial": table.frame["trial"],
            **{f"{KEY_MEASURES[name]} ({table.units[name]})": values[name] for name in names},
            "Usable (%)": (100 * table.frame.reindex(columns=usable).mean(axis=1)).round(),
        }
    )
    title = "Change from baseline" if corrected else "Measures by trial"
    caption = "A dash is a value that could not be measured. Usable is the mean over the signals."
    return [Table("measures", title, frame, caption, _MOST_ROWS)]


def _estimates(recording: Recording, rule: RatingRule) -> Sequence[Block | None]:
    if not recording.estimates:
        return []
    reasons = Counter(estimate.reason for estimate in recording.estimates if estimate.reason)
    rows = [{"Reason": reason, "Times": count} for reason, count in reasons.most_common(8)]
    return [
        session_figures.estimate_timeline(recording, rule),
        _table("refusals", "Why there was no estimate", rows),
    ]


def _model_notices(recording: Recording) -> Iterator[Notice]:
    """A model of the same name may have been trained again since, and have another score."""
    for name in dict.fromkeys(estimate.model for estimate in recording.estimates):
        used = {e.state.get("model") for e in recording.estimates if e.model == name} - {None}
        models = (load_model(entry.path) for entry in list_models() if entry.card.name == name)
        if card := next((model.card for model in models if used == {model.fingerprint}), None):
            yield Notice(card.summary(), "info" if card.above_chance else "danger")
        else:
            yield Notice(f"The model {name} is not at hand, so its score cannot be given.")


def _notes(recording: Recording) -> Sequence[Block | None]:
    rows = [
        {
            "Time (s)": f"{mark.onset_s:.2f}",
            "Length (s)": f"{mark.duration_s:.2f}" if mark.duration_s else "",
            "Kind": "Note" if mark.kind == AnnotationKind.NOTE else "Bad span",
            "Text": mark.label,
            "Channels": ", ".join(ref.label for ref in mark.channels),
        }
        for mark in sorted(recording.annotations, key=lambda mark: mark.onset_s)
        if mark.kind != AnnotationKind.MARKER
    ]
    times_s: dict[str, list[float]] = {}
    for mark in recording.annotations:
        if mark.kind == AnnotationKind.MARKER:
            times_s.setdefault(mark.label, []).append(mark.onset_s)
    markers = [
        {
            "Marker": label,
            "Times": len(own),
            "First (s)": f"{min(own):.2f}",
            "Last (s)": f"{max(own):.2f}",
        }
        for label, own in times_s.items()
    ]
    notes = _table("notes", "Notes and bad spans", rows) or "There are no notes or bad spans."
    return [notes, _table("markers", "Markers", markers)]


def _table(name: str, title: str, rows: Iterable[object], caption: str = "") -> Table | None:
    """Without its empty columns, and None without rows."""
    frame = pd.DataFrame(rows)
    frame = frame.loc[:, (frame.notna() & (frame != "")).any()]
    return None if frame.empty else Table(name, title, frame, caption, _MOST_ROWS)
