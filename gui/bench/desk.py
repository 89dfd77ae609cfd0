"""The state of the Bench, without its widgets: study, participant, streams, model and session."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from affectscope.engine.acquisition.live import LiveSession
from affectscope.engine.acquisition.status import Phase
from affectscope.engine.errors import InputError
from affectscope.engine.home import recall, remember
from affectscope.engine.protocol import calibration, set_up
from affectscope.engine.protocol.markers import Mark, write_marker
from affectscope.engine.protocol.pseudonyms import claim_pseudonym, next_pseudonym, session_path
from affectscope.engine.protocol.rehearsal import Simulator
from affectscope.engine.protocol.study import Design, Study, study_of_session
from affectscope.engine.protocol.summary import SILENT_END
from affectscope.engine.recording import (
    Annotation,
    AnnotationKind,
    Baseline,
    ChannelRef,
    Estimate,
    Purpose,
    Recording,
)

if TYPE_CHECKING:
    from affectscope.engine.features.contract import Verdict
    from affectscope.engine.learning.card import ModelCard

NO_STUDY = Study(Design(name="No study"))
_USUAL_STREAMS = "bench_streams"
_KEPT_ESTIMATES = 400
_CHECK_AFTER_S = 15.0


class Desk(QObject):
    """`session_study` is what the session runs: the study, or the calibration block."""

    changed = Signal()
    model_changed = Signal()
    estimated = Signal(object)
    saved = Signal(object)
    _estimate_arrived = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.session = LiveSession()
        self.session.on_estimate = lambda _: self._estimate_arrived.emit()
        self._estimate_arrived.connect(self._take_estimates)
        self.status = self.session.status()
        self.study = self.session_study = NO_STUDY
        self.participant, self.purpose = "", Purpose.REAL
        self.model, self.show_anyway = "", False
        self.card: ModelCard | None = None
        self.simulator: Simulator | None = None
        self.estimates: list[Estimate] = []
        self.calibrating = False
        self.baseline_onset_s: float | None = None
        self._ticked: list[str] = []
        self._usual = set(recall(_USUAL_STREAMS, [], list[str]))
        self._borrows_baseline = self._is_sped_up = False
        self._verdicts_at_start: Mapping[ChannelRef, Verdict] | None = None
        self._axis: Path | None = None

    @property
    def is_recording(self) -> bool:
        return self.status.phase is Phase.RECORDING

    @property
    def is_idle(self) -> bool:
        return self.status.phase in (Phase.PREVIEW, Phase.SAVED)

    @property
    def choices(self) -> list[str]:
        """A rehearsal takes the simulator's streams in place of the study's."""
        if self.purpose is Purpose.REHEARSAL:
            return list(self.simulator.choices if self.simulator else ())
        return list(dict.fromkeys([*self.study.streams, *self._ticked]))

    def shown_s(self) -> float:
        """The present, for drawing. The clock of a sped-up replay runs far ahead of its samples."""
        now_s = self.session.now_s()
        return min(now_s, self.session.recording().duration_s) if self._is_sped_up else now_s

    def poll(self) -> None:
        before, self.status = self.status, self.session.status()
        recording = self.session.recording()
        self._notice_new_axis(recording)
        usual = [h.choice for h in self.session.available() if h.choice in self._usual]
        if not self.study.streams and self.is_idle and (new := set(usual) - set(self._ticked)):
            self._ticked += sorted(new)
            self._choose()
        connected = {stream.choice for stream in self.status.streams}
        self._is_sped_up = any(
            h.speed > 1 for h in self.session.available() if h.choice in connected
        )
        if self.is_recording and recording.duration_s > _CHECK_AFTER_S:
            self._complete_check()
        if self._borrows_baseline and recording.baseline:
            self.borrow_baseline(None)
        if self.status.phase is Phase.SAVED and before.phase is not Phase.SAVED:
            self.baseline_onset_s = None
            self.saved.emit(self.status.path)

    def set_study(self, study: Study) -> None:
        """Saving the open study again keeps the participant who is in the chair."""
        settings, is_same = study.processing(), study.path and study.path == self.study.path
        self.study = self.session_study = study
        self._ticked = self._ticked if is_same else []
        self.session.set_settings(settings)
        self.set_purpose(self.purpose, participant=self.participant if is_same else "")

    def set_purpose(self, purpose: Purpose, *, participant: str = "") -> None:
        self.purpose = purpose
        if purpose is not Purpose.REHEARSAL:
            self.use_simulator(None)
        self.session.set_roles(() if purpose is Purpose.REHEARSAL else self.study.channels)
        self._choose()
        if participant:
            self.set_participant(participant)
        else:
            self.next_participant()

    def use_simulator(self, simulator: Simulator | None) -> None:
        if self.simulator:
            self.simulator.close()
        self.simulator = simulator
        self._choose()

    def next_participant(self) -> None:
        design = self.study.design
        self.set_participant(
            next_pseudonym(self.study.sessions_folder, design.pseudonym_prefix, self.purpose)
        )

    def set_participant(self, pseudonym: str) -> None:
        """One person's baseline and personal model say nothing about the next."""
        if pseudonym != self.participant:
            if self.card and self.card.participants == (self.participant,):
                self.set_model("", None)
            self.borrow_baseline(None)
        self.participant = pseudonym
        self.changed.emit()

    def tick(self, choices: Sequence[str], *, on: bool) -> None:
        """Ticks are remembered, so a lab's usual devices are ticked as soon as they appear."""
        headers = [header for header in self.session.available() if header.choice in choices]
        if self.purpose is Purpose.REHEARSAL:
            raise InputError("A rehearsal runs on the simulator. Choose Pilot to try real devices.")
        if on:
            self._ticked += [h.choice for h in headers if not any(map(h.answers_to, self.choices))]
            self._usual |= {header.choice for header in headers if not header.is_replay}
        elif not self.is_idle:
            raise InputError("A stream cannot be dropped during a recording.")
        elif not set(choices) <= set(self._ticked):
            raise InputError("The study requires this stream. Edit the study to do without it.")
        else:
            self._ticked = [choice for choice in self._ticked if choice not in choices]
            self._usual -= set(choices)
        self._choose()
        remember(_USUAL_STREAMS, sorted(self._usual), list[str])

    def set_model(self, name: str, card: "ModelCard | None", *, show_anyway: bool = False) -> None:
        self.model, self.card, self.show_anyway, self.estimates = name, card, show_anyway, []
        self.session.set_model(name or None, show_anyway=show_anyway)
        self.model_changed.emit()

    def borrow_baseline(self, baseline: Baseline | None) -> None:
        """The calibration's baseline serves until a session has its own."""
        self._borrows_baseline = baseline is not None
        self.session.set_baseline(baseline)

    def doubts(self, block: Study | None = None) -> list[str]:
        return set_up.doubts(
            block or self.study,
            self.participant,
            self.purpose,
            self.session.status(),
            simulated=self.session.recording().simulated,
            part=calibration.PART if block else "",
        )

    def record(
        self,
        block: Study | None = None,
        *,
        path: Path | None = None,
        seconds: float | None = None,
        overwrite: bool = False,
    ) -> None:
        """Record the study, or a calibration `block`, which no analysis takes as real."""
        study, readings = block or self.study, self.session.readings()
        verdicts = readings.verdicts if readings else {}
        metadata = set_up.set_up_record(self.session.status(), verdicts)
        metadata |= {} if study is NO_STUDY else study.session_metadata()
        metadata |= {calibration.PART: True} if block else {}
        if path is None:
            claim_pseudonym(study.sessions_folder, self.participant)
            path = session_path(
                study.sessions_folder, self.participant, calibration.PART if block else ""
            )
        purpose = Purpose.PILOT if block and self.purpose is Purpose.REAL else self.purpose
        self.session.start(
            path, self.participant, purpose, metadata, seconds=seconds, overwrite=overwrite
        )
        self.session_study, self.calibrating = study, block is not None
        self._verdicts_at_start = verdicts
        self.poll()

    def resume(self, path: Path, so_far: Recording) -> None:
        """Go on with an interrupted session, under the study as it was then."""
        study = study_of_session(so_far.metadata) or NO_STUDY
        self.calibrating = bool(so_far.metadata.get(calibration.PART))
        if not self.calibrating:
            self.set_study(study)
        if not self.calibrating or so_far.purpose is Purpose.REHEARSAL:
            self.set_purpose(so_far.purpose)
        self.session_study = study
        self.set_participant(so_far.participant)
        self.session.resume(path)
        self._verdicts_at_start = None
        self._ticked = [
            choice for choice in self.session.choices or () if choice not in study.streams
        ]
        self.poll()

    def mark(self, annotation: Annotation) -> None:
        """Markers also go out over LSL. Notes may hold anything, so they do not."""
        self.session.annotate(annotation)
        if annotation.kind is AnnotationKind.MARKER:
            self.session.publish_marker(annotation.label, annotation.onset_s)

    def toggle_baseline(self) -> None:
        now_s, running = self.session.now_s(), self.baseline_onset_s is not None
        self.baseline_onset_s = None if running else now_s
        self.mark(
            Annotation(
                now_s, label=write_marker(Mark.BASELINE_END if running else Mark.BASELINE_START)
            )
        )

    def stop(self) -> None:
        if self.baseline_onset_s is not None:
            self.toggle_baseline()
        regular = [stream for stream in self.status.streams if stream.nominal_rate_hz]
        if self.is_recording and regular and all(stream.stalled for stream in regular):
            self.session.put_metadata(SILENT_END, min(stream.age_s or 0.0 for stream in regular))
        self.session.stop()
        self.poll()

    def shut_down(self) -> None:
        self.session.on_estimate = None
        self.session.close()
        self.use_simulator(None)

    def _complete_check(self) -> None:
        """Add the channels that had no verdict yet when the recording began."""
        readings, at_start = self.session.readings(), self._verdicts_at_start
        if at_start is not None and readings and readings.time_s >= _CHECK_AFTER_S:
            self._verdicts_at_start = None
            check = set_up.electrode_check({**readings.verdicts, **at_start})
            self.session.put_metadata(set_up.CHECK, check)

    def _choose(self) -> None:
        self.session.choose(self.choices)

    def _notice_new_axis(self, recording: Recording) -> None:
        if recording.path != self._axis:
            self._axis, self.estimates = recording.path, []
            self.model_changed.emit()

    def _take_estimates(self) -> None:
        self._notice_new_axis(self.session.recording())
        for estimate in self.session.new_estimates():
            if self.card and estimate.model == self.card.name:
                self.estimates = [*self.estimates[-_KEPT_ESTIMATES:], estimate]
                self.estimated.emit(estimate)
