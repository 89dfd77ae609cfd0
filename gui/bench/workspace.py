"""The Bench: lays out the panels, connects them to the desk, and keeps them up to date."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QComboBox, QTabWidget

from affectscope.engine.protocol.calibration import why_calibrate
from affectscope.engine.protocol.markers import still_running
from affectscope.engine.protocol.runner import Phase
from affectscope.engine.protocol.set_up import DiskForecast
from affectscope.engine.recording import Annotation, AnnotationKind, Estimate, Purpose, Recording
from affectscope.gui.bench.banners import Banners, NoteEntry, RecoveryOffer
from affectscope.gui.bench.desk import NO_STUDY, Desk
from affectscope.gui.bench.electrodes import ElectrodeCheck
from affectscope.gui.bench.estimate_panel import EstimatePanel
from affectscope.gui.bench.readouts import Readouts
from affectscope.gui.bench.session_actions import SessionActions
from affectscope.gui.bench.session_bar import SessionBar
from affectscope.gui.bench.set_up_actions import SetUpActions
from affectscope.gui.bench.signals_page import SignalsPage
from affectscope.gui.bench.stream_list import StreamList, stream_rows
from affectscope.gui.bench.summary_page import SummaryPage
from affectscope.gui.bench.trial_panel import TrialPanel
from affectscope.gui.context import Context, Workspace
from affectscope.gui.widgets.estimates import LabelledSpan
from affectscope.gui.widgets.parts import button, card, column, empty_view, panel, plain_tip, row
from affectscope.gui.widgets.tasks import TaskBar
from affectscope.gui.widgets.traces import GAIN_STEP

_FRAME_MS, _STATUS_MS, _DISK_MS = 33, 200, 1000
# An estimate comes every second. One this old would pass for the present.
_STALE_S = 4.0


class BenchWorkspace(Workspace):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.banners, self.recovery, self.note = Banners(), RecoveryOffer(), NoteEntry()
        self.bar, self.streams, self.trials = SessionBar(), StreamList(), TrialPanel()
        self.readouts, self.estimate = Readouts(), EstimatePanel()
        self.electrodes, self.summary = ElectrodeCheck(), SummaryPage()
        # After the panels, since its two processes compete with them for the cores.
        self.desk = Desk(self)
        self.set_up = SetUpActions(self.desk, self, self.banners.tell)
        self.running = SessionActions(self.desk, self, self.banners.tell)
        rehearse = button(
            "Rehearse on the simulator", partial(self.set_up.set_purpose, Purpose.REHEARSAL)
        )
        advice = "Start your devices' LSL programs, and tick their streams on the left."
        self.signals = SignalsPage(empty_view("No signals yet", advice, rehearse))
        self.pages = QTabWidget()
        self._disk = TaskBar(self, silent=True)
        self._library: list[str] = []
        self._readings: object = None
        self._estimated_at = 0.0
        self._lay_out()
        self._connect_set_up()
        self._connect_session()
        self._add_keys()
        self._was_recording = False
        self._timers = [
            self._every(_FRAME_MS, self._draw_frame),
            self._every(_STATUS_MS, self.refresh),
            self._every(_DISK_MS, self._look_at_disk),
        ]
        self.set_up.reopen_last_study()
        self.running.look_for_unfinished()
        self.refresh()

    @property
    def shows_simulation(self) -> bool:
        return self.desk.session.recording().simulated

    def use_model(self, name: str) -> None:
        self.set_up.use_model(name)

    def may_close(self) -> bool:
        return self.running.may_close()

    def shut_down(self) -> None:
        for timer in self._timers:
            timer.stop()
        self.note.finish()
        self._disk.cancel()
        for part in (self.set_up, self.running, self.summary, self.desk):
            part.shut_down()

    def showEvent(self, event: QShowEvent) -> None:
        self.set_up.list_library()
        self.setFocus()

    def refresh(self) -> None:
        desk, session = self.desk, self.desk.session
        desk.poll()
        self.running.watch()
        began = desk.is_recording and not self._was_recording
        self._was_recording = desk.is_recording
        if began and self.pages.currentWidget() is self.summary:
            self.pages.setCurrentWidget(self.signals)  # "Saved." was about the session before.
        status, recording, now_s = desk.status, session.recording(), desk.shown_s()
        runner = self.running.runner
        problem = [runner.problem] if runner and runner.problem else []
        self.banners.show_status([*status.alarms, *problem], status.notices)
        if status.alarms and desk.is_recording and not self.isVisible():
            self.context.status.emit(f"Bench: {status.alarms[0]}")
        self.bar.show_status(status, now_s, simulated=recording.simulated)
        self.streams.show_rows(stream_rows(session.available(), status, desk.choices, recording))
        self._show_trials()
        self._show_readings(recording)
        self._show_model_state(recording, now_s)

    def _draw_frame(self) -> None:
        if not self.signals.isVisible():
            return
        recording, now_s, runner = (
            self.desk.session.recording(),
            self.desk.shown_s(),
            self.running.runner,
        )
        if (
            runner.phase in (Phase.BASELINE, Phase.STIMULUS)
            if runner
            else not self.desk.session_study.runs_trials
        ):
            recording = replace(recording, trials=still_running(recording.trials, now_s))
        self.signals.follow(recording, now_s)

    def _look_at_disk(self) -> None:
        """In a thread, since a network drive may take its time."""
        study, bytes_per_s = self.desk.session_study, self.desk.status.bytes_per_s
        if not self._disk.busy:
            self._disk.start(
                "", lambda _: DiskForecast.of(study, bytes_per_s), self.streams.show_disk, str
            )

    def _show_trials(self) -> None:
        desk = self.desk
        if runner := self.running.runner:
            self.trials.show_runner(runner)
        else:
            so_far = desk.session.recording() if desk.is_recording else None
            self.trials.show_plan(
                desk.session_study, so_far, in_baseline=desk.baseline_onset_s is not None
            )

    def _show_readings(self, recording: Recording) -> None:
        if (readings := self.desk.session.readings()) is not self._readings:
            self._readings = readings
            self.readouts.show_readings(readings.readouts if readings else ())
            self.electrodes.show_verdicts(recording, readings.verdicts if readings else {})
            faults = self.electrodes.faults
            self.pages.setTabText(1, f"Electrodes ({faults} !)" if faults else "Electrodes")

    def _show_model_state(self, recording: Recording, now_s: float) -> None:
        desk, timeline = self.desk, self.signals.timeline
        if self.estimate.estimate and time.monotonic() - self._estimated_at > _STALE_S:
            self.estimate.show_reason("No recent signal has been analysed.")
        states = desk.simulator.states(now_s, 300) if desk.simulator and recording.streams else []
        self.estimate.show_truth(states[-1][2] if states else "")
        timeline.set_spans("Simulated as", [LabelledSpan(*state) for state in states])
        timeline.setVisible(desk.card is not None and not self.estimate.hidden.isChecked())
        self.signals.show_estimates(desk.estimates, desk.card.classes if desk.card else (), now_s)
        may_calibrate = desk.is_idle and recording.signals and not self.running.training.busy
        advice = why_calibrate(desk.card, recording.signals, simulated=recording.simulated)
        self.estimate.offer_calibration(advice if may_calibrate else "")

    def _show_estimate(self, estimate: Estimate) -> None:
        self._estimated_at = time.monotonic()
        self.estimate.show_estimate(estimate)

    def _show_model(self) -> None:
        self.estimate.set_card(self.desk.card)
        self.estimate.anyway.setChecked(self.desk.show_anyway)
        self.estimate.list_models(self._library, self.desk.model)

    def _show_library(self, names: list[str]) -> None:
        self._library = names
        self.estimate.list_models(names, self.desk.model)

    def _show_session(self) -> None:
        desk, design = self.desk, self.desk.study.design
        self.bar.show_session(design.name, desk.participant, desk.purpose)
        self.bar.record.setToolTip(plain_tip(f"Ctrl+R. Saves in {desk.study.sessions_folder}"))
        self.signals.mains_hz = design.mains_hz
        if design.hide_estimates:
            self.estimate.hidden.setChecked(True)

    def _page_turned(self) -> None:
        """The electrode check is read from afar, so it gets the estimate's room too."""
        self.signals.tools.setVisible(self.pages.currentWidget() is self.signals)
        self.estimate.setVisible(self.pages.currentWidget() is not self.electrodes)

    def _show_summary(self, path: Path, losses: tuple[str, ...]) -> None:
        self.summary.show_session(path, losses)
        self.pages.setCurrentWidget(self.summary)

    def _next_participant(self) -> None:
        if self.desk.is_idle:
            self.desk.next_participant()
            if not self.desk.model:
                self.set_up.use_default_model()
            self.pages.setCurrentWidget(self.electrodes)

    def _add_note(self, key: str) -> None:
        if not self.desk.is_recording:
            return
        now_s = self.desk.session.now_s()
        if key == "N":
            self.note.begin(now_s)
        elif key == "M":
            self.desk.mark(Annotation(now_s, label="Marker"))
        elif words := self.desk.study.design.notes.get(key):
            self.desk.mark(Annotation(now_s, label=words, kind=AnnotationKind.NOTE))

    def _fill_notes_menu(self) -> None:
        self.bar.notes_menu.clear()
        for key, words in {
            "M": "Marker",
            "N": "In your own words…",
            **self.desk.study.design.notes,
        }.items():
            self.bar.notes_menu.addAction(
                f"{words.replace('&', '&&')}\t{key}", partial(self._add_note, key)
            )

    def _lay_out(self) -> None:
        for page, title in (
            (self.signals, "Signals"),
            (self.electrodes, "Electrodes"),
            (self.summary, "Summary"),
        ):
            self.pages.addTab(page, title)
        self.pages.setCornerWidget(self.signals.tools)
        self.pages.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.pages.currentChanged.connect(self._page_turned)
        left = panel(column((self.streams, 1), self.trials, spacing=6))
        left.setFixedWidth(246)
        self.estimate.setFixedWidth(290)
        middle = row(left, (card("", self.pages, margin=6), 1), self.estimate, spacing=6)
        tasks = (self.running.training, self.running.recovering)
        above = (self.bar, self.recovery, self.banners, self.note, *tasks, self.readouts)
        self.setLayout(column(*above, (middle, 1), margin=6, spacing=6))
        # A click must not leave the keyboard on a control: it is the participant's as well.
        for control in (*self.findChildren(QAbstractButton), *self.findChildren(QComboBox)):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def _connect_set_up(self) -> None:
        desk, set_up, menu = self.desk, self.set_up, self.bar.study_menu
        menu.addAction("Open a study…", set_up.choose_study)
        menu.addAction("New study…", partial(set_up.edit_study, new=True))
        menu.addAction("Edit this study…", partial(set_up.edit_study, new=False))
        menu.addAction("Work without a study", partial(set_up.use_study, NO_STUDY))
        menu.addSeparator()
        menu.addAction("Calibrate to this person…", self.running.offer_calibration)
        menu.addAction("Withdraw a participant…", self.running.ask_who_withdraws)
        desk.changed.connect(self._show_session)
        desk.model_changed.connect(self._show_model)
        desk.estimated.connect(self._show_estimate)
        set_up.library_listed.connect(self._show_library)
        self.bar.purpose_chosen.connect(set_up.set_purpose)
        self.bar.participant.textEdited.connect(lambda text: desk.set_participant(text.strip()))
        self.streams.ticked.connect(lambda choice, on: set_up.tick([choice], on))
        self.streams.all_wanted.connect(
            lambda: set_up.tick([r.choice for r in self.streams.rows], True)
        )
        self.streams.channels_wanted.connect(set_up.map_channels)
        self.estimate.model_chosen.connect(set_up.use_model)
        self.estimate.model_file_wanted.connect(set_up.choose_model_file)
        self.estimate.anyway.clicked.connect(
            lambda on: desk.set_model(desk.model, desk.card, show_anyway=on)
        )
        self.context.processing_changed.connect(
            lambda: desk.session.set_settings(desk.study.processing())
        )
        self.context.rating_rule_changed.connect(
            lambda: self.signals.traces.set_rating_rule(self.context.rating_rule)
        )
        self.signals.traces.set_rating_rule(self.context.rating_rule)

    def _connect_session(self) -> None:
        running = self.running
        self.bar.record_toggled.connect(running.toggle_recording)
        self.bar.notes_menu.aboutToShow.connect(self._fill_notes_menu)
        self.note.written.connect(self.desk.mark)
        self.trials.start_wanted.connect(running.start_trials)
        self.trials.commanded.connect(running.command)
        self.trials.baseline_toggled.connect(self.desk.toggle_baseline)
        self.estimate.calibration_wanted.connect(running.offer_calibration)
        self.recovery.resume_wanted.connect(running.resume)
        self.recovery.save_wanted.connect(running.recover)
        self.summary.next_wanted.connect(self._next_participant)
        self.summary.review_wanted.connect(
            lambda path: self.context.review_requested.emit(path, None, None)
        )
        running.stopping.connect(self.note.finish)
        running.finished.connect(self._show_summary)
        running.resumed.connect(self.set_up.provide_simulator)
        running.resumed.connect(self.set_up.use_default_model)
        running.trials_moved.connect(self._show_trials)
        running.screen_shared.connect(partial(self.estimate.hidden.setChecked, True))
        running.calibrated.connect(self.use_model)
        running.calibrated.connect(lambda _: self.pages.setCurrentWidget(self.signals))
        running.unfinished_found.connect(self.recovery.offer)

    def _add_keys(self) -> None:
        """They also work while the participant's window has the keyboard."""
        trials, traces = self.trials, self.signals.traces
        keys: dict[str, Callable[[], object]] = {
            "Ctrl+R": self.bar.record.click,
            "H": self.estimate.hidden.toggle,
            "E": lambda: self.pages.setCurrentIndex(int(self.pages.currentIndex() != 1)),
            "T": self.running.start_trials,
            "B": lambda: trials.baseline.click() if trials.baseline.isVisible() else None,
            "P": trials.pause.click,
            "Ctrl+Right": trials.skip.click,
            "Ctrl+Left": trials.repeat.click,
            "+": partial(traces.change_gain, GAIN_STEP),
            "-": partial(traces.change_gain, 1 / GAIN_STEP),
            "0": traces.reset_gain,
        }
        keys |= {
            key: partial(self._add_note, key) for key in ("M", "N", *(f"F{n}" for n in range(1, 9)))
        }
        for key, action in keys.items():
            shortcut = QShortcut(QKeySequence(key), self)
            shortcut.setContext(Qt.ShortcutContext.ApplicationShortcut)
            shortcut.setAutoRepeat(False)
            shortcut.activated.connect(action)

    def _every(self, interval_ms: int, action: Callable[[], None]) -> QTimer:
        timer = QTimer(self, interval=interval_ms)
        timer.timeout.connect(action)
        timer.start()
        return timer
