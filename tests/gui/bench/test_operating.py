import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pylsl
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from affectscope.engine.acquisition.outputs import MARKER_STREAM
from affectscope.engine.learning.model_file import find_model
from affectscope.engine.readers import read
from affectscope.engine.recording import AnnotationKind, Purpose
from affectscope.engine.recording.mapping import ChannelRole
from affectscope.gui.bench.channel_dialog import ChannelDialog
from affectscope.gui.widgets.tasks import TaskBar
from tests.engine.acquisition.sources import is_whole, outlet
from tests.gui.bench.hands import click, until

EXAMPLE = Path(__file__).parents[3] / "docs" / "examples" / "psychopy_markers.py"


def test_a_session_with_a_late_stream_a_stall_notes_and_a_closed_window(hands, counter, tmp_path):
    bench, desk = hands.bench, hands.desk
    amplifier, _ = counter("Amplifier"), counter("Next room")
    (tmp_path / "study.toml").write_text('streams = ["Amplifier", "Belt"]')
    hands.open_study(tmp_path / "study.toml")
    until(lambda: (row := hands.row("Amplifier")) and "Hz" in row.facts and "ago" in row.facts)
    assert (bench.streams.rows[0].name, bench.streams.rows[0].state) == ("Belt", "Missing")
    assert "Belt is missing" in hands.record()

    belt = counter("Belt")
    until(lambda: hands.row("Belt").state == "Set channels")
    belt.muted = True
    until(lambda: bench.banners.alarm.isVisible() and "Belt" in bench.banners.alarm.text())
    belt.muted = False
    until(lambda: not bench.banners.alarm.isVisible())
    assert bench.bar.saved.text().startswith("Saved up to 0:")

    listener = pylsl.StreamInlet(pylsl.resolve_byprop("name", MARKER_STREAM, timeout=60)[0])
    listener.open_stream(60)
    hands.press(Qt.Key.Key_F1)
    hands.press("m")
    assert listener.pull_sample(60)[0] == ["Marker"], "a note must not go out"
    listener.close_stream()
    before_s = desk.session.now_s()
    hands.press("n")
    pressed_s = desk.session.now_s()
    until(lambda: desk.session.now_s() > pressed_s + 0.3)
    QTest.keyClicks(bench.note.text, "<b>phone</b> rang")
    QTest.keyClick(bench.note.text, Qt.Key.Key_Return)

    hands.window.close()
    hands.answer("Keep recording")
    assert hands.window.isVisible() and desk.is_recording
    hands.window.close()
    hands.answer("Stop, save and quit")
    until(lambda: not hands.window.isVisible())

    session = read(tmp_path / "sessions" / "P001.h5")
    assert [stream.name for stream in session.streams] == ["Amplifier", "Belt"]
    assert is_whole(session.stream("Amplifier")) and amplifier.sent
    moved, marker, typed = session.annotations
    assert (moved.label, marker.kind) == ("Moved", AnnotationKind.MARKER)
    assert (typed.label, typed.kind) == ("<b>phone</b> rang", AnnotationKind.NOTE)
    assert before_s - 0.05 <= typed.onset_s <= pressed_s + 0.05


def test_channels_are_mapped_once_and_biosemi_aux_is_refused_as_gsr(sit_down):
    info = pylsl.StreamInfo("BioSemi", "EEG", 34, 256, "float32", "biosemi-1")
    info.set_channel_labels(["Trig1", *(f"A{n}" for n in range(1, 33)), "AUX1"])
    amplifier = pylsl.StreamOutlet(info)
    hands = sit_down()
    hands.tick("BioSemi")
    until(lambda: hands.desk.session.recording().streams)
    click(hands.bench.streams.channels)
    dialog = hands.bench.findChild(ChannelDialog)
    dialog.table.apply_roles([ChannelRole("AUX1", "gsr", "uS")])
    dialog.accept()
    assert dialog.isVisible() and "AUX1 cannot be used as gsr" in dialog.problem.text()
    dialog.table.apply_roles([ChannelRole("AUX1", "ignore")])
    dialog.wirings.textActivated.emit(
        next(filter(lambda t: "32" in t, map(dialog.wirings.itemText, range(9))))
    )
    dialog.accept()
    hands.leave()

    again = sit_down()
    until(lambda: "Fp1" in [lane.title for lane in again.bench.signals.traces.lanes])
    assert amplifier.have_consumers()


def test_the_psychopy_example_drives_rated_trials(hands, counter, monkeypatch):
    """Its markers are real. PsychoPy's screen and keyboard are played by this test."""
    counter("Amplifier")
    hands.tick("Amplifier")
    answers = iter([["8"], ["3"], ["2"], None])

    def wait_keys(keyList, maxWait=None):
        if keyList != ["space"]:
            return next(answers)
        hands.tick("PsychoPy")
        hands.record()
        until(lambda: hands.row("PsychoPy").tone == "good" and hands.desk.session.now_s() > 0.5)
        return keyList

    def wait(seconds):
        if seconds == 2:
            until(lambda: hands.bench.trials.headline.text() == "Trial 2")
            until(lambda: hands.desk.session.recording().trials[-1].valence)

    window = Mock(callOnFlip=lambda function, *words: function(*words))
    psychopy = SimpleNamespace(
        core=Mock(wait=wait), event=Mock(waitKeys=wait_keys), visual=Mock(Window=lambda **_: window)
    )
    monkeypatch.setitem(sys.modules, "psychopy", psychopy)
    runpy.run_path(str(EXAMPLE))
    found = [(t.label or t.stimulus, t.valence, t.arousal) for t in read(hands.stop()).trials]
    assert found == [("baseline", None, None), ("holiday", 8, 3), ("accident", 2, None)]


def test_nothing_is_recorded_without_a_stream_or_under_a_name(hands, tmp_path):
    click(hands.bench.bar.record)
    assert "No stream is connected" in hands.bench.banners.notice.text()
    events = outlet("Events", kind="Markers", sample_type="string")
    hands.tick("Events")
    QTest.keyClicks(hands.bench.bar.participant, " Anna Smith")
    click(hands.bench.bar.record)
    assert "cannot be a pseudonym" in hands.bench.banners.notice.text()
    assert hands.desk.is_idle and not list(tmp_path.rglob("*.journal"))
    assert events.have_consumers()


def test_a_rehearsal_runs_on_the_simulator_and_can_be_withdrawn(hands, tmp_path):
    bench = hands.bench
    (tmp_path / "study.toml").write_text('streams = ["Not here today"]')
    hands.open_study(tmp_path / "study.toml")
    QTest.keyClick(bench.bar.purpose, Qt.Key.Key_End)
    until(lambda: [row.tone for row in bench.streams.rows] == ["good"] * 8)
    assert hands.record() == ""
    until(lambda: hands.desk.session.recording().duration_s)
    path = hands.stop()
    assert (read(path).purpose, read(path).participant) == ("rehearsal", "rehearsal-001")

    until(lambda: bench.summary.usable is not None)
    bench.running.withdraw("rehearsal-001")
    assert str(path) in hands.answer("Remove")
    until(lambda: "retired" in bench.banners.notice.text())
    assert not path.exists()


def test_a_model_chosen_while_the_study_loads_is_kept(hands, tmp_path):
    (tmp_path / "study.toml").write_text('name = "Slow"\nmodel = "demo"')
    hands.bench.set_up.open_study(tmp_path / "study.toml")
    hands.bench.use_model("wrist-stress")
    until(lambda: hands.desk.study.path is not None and hands.desk.model)
    until(lambda: not any(bar.busy for bar in hands.bench.findChildren(TaskBar)))
    assert hands.desk.model == "wrist-stress"


def test_a_rehearsal_keeps_a_model_of_simulated_people(hands, tmp_path):
    mine = str(shutil.copy(find_model("demo"), tmp_path / "mine.model"))
    hands.bench.use_model(mine)
    until(lambda: hands.desk.model == mine)
    hands.bench.set_up.set_purpose(Purpose.REHEARSAL)
    until(lambda: not any(bar.busy for bar in hands.bench.findChildren(TaskBar)))
    assert hands.desk.model == mine
    hands.bench.set_up.set_purpose(Purpose.REAL)
    until(lambda: hands.desk.model == "")


def test_a_new_recording_leaves_the_summary_of_the_last(hands, counter):
    bench = hands.bench
    counter("Amplifier")
    hands.tick("Amplifier")
    until(lambda: (row := hands.row("Amplifier")) and "ago" in row.facts)
    hands.record()
    hands.stop()
    until(lambda: bench.pages.currentWidget() is bench.summary)
    hands.record()
    until(lambda: bench.pages.currentWidget() is bench.signals)
