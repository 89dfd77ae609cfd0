import errno
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QMenu

from affectscope.engine.features.extract import load_features
from affectscope.engine.readers import read
from affectscope.engine.recording import AnnotationKind
from tests.gui.review.driver import Driver, write_simulated


@pytest.fixture
def session(tmp_path):
    return write_simulated(tmp_path / "s.h5")


@pytest.fixture
def user(qtbot, session):
    return Driver(qtbot).open(session)


def own_marks(recording):
    return [mark for mark in recording.annotations if mark.kind is not AnnotationKind.MARKER]


def test_a_real_file_is_opened_annotated_undone_and_reopened(qtbot, data, tmp_path):
    path = Path(shutil.copy(data / "eegmat" / "Subject00_1.edf", tmp_path))
    before, user = path.read_bytes(), Driver(qtbot).open(path)
    assert list(tmp_path.iterdir()) == [path]
    user.drag(2, 5)
    user.annotate("talked <b>loudly</b>")
    user.drag(4, 7, "eeg")
    user.press("Shift+B")
    user.click(9)
    user.annotate("mistake")
    user.press("Ctrl+Z", "End")
    user.press(*["+"] * 12, "End")
    stream = user.document.recording.stream(user.ref("ecg").stream)
    last_s = stream.times_s()[-1]
    user.click(last_s)
    user.annotate("last")
    made = own_marks(user.document.recording)
    assert [(mark.label, mark.channels) for mark in made] == [
        ("talked <b>loudly</b>", ()),
        ("", (user.ref("eeg"),)),
        ("last", ()),
    ]
    assert (made[0].onset_s, made[0].stop_s) == pytest.approx((2, 5), abs=0.02)
    assert made[2].onset_s == pytest.approx(last_s, abs=1e-9)

    again = Driver(qtbot).open(path)
    assert own_marks(again.document.recording) == own_marks(read(path)) == made
    again.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Shift+Z")
    assert own_marks(read(path)) == made[:2]
    again.review.inspector.tabs.setCurrentIndex(3)
    assert again.review.inspector.log.table.rows[0].text(1).startswith("Redo: Add bad span")
    assert path.read_bytes() == before


def test_beats_are_deleted_added_and_moved_and_the_features_follow(user):
    user.document.show(30, 10)
    beats_s, rmssd = user.beats_s(), user.features()["cardiac.rmssd"]
    beat_s = beats_s[np.searchsorted(beats_s, 35)]
    user.press("E")
    user.click(beat_s)
    user.press("Del")
    assert set(beats_s) - set(user.beats_s()) == {beat_s}
    user.click(beat_s + 0.03)
    np.testing.assert_allclose(user.beats_s(), beats_s, atol=0.005)
    user.drag(beat_s, beat_s + 0.15, held=Qt.KeyboardModifier.ShiftModifier)
    assert np.abs(user.beats_s() - beats_s).max() == pytest.approx(0.15, abs=0.02)
    assert user.features()["cardiac.rmssd"] > rmssd + 10
    user.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert user.features()["cardiac.rmssd"] == rmssd


def test_a_bad_channel_and_a_bad_span_change_the_table_as_they_change_the_screen(user, session):
    before = load_features([session]).frame
    user.press("N", "N")
    trial = user.document.mark
    user.drag(trial.onset_s + 2, trial.onset_s + 8, "gsr")
    with user.qtbot.waitSignal(user.review.context.recording_edited):
        user.press("B")
    user.click(trial.onset_s + 10, "temperature")
    user.press("X")
    user.document.go_to(trial)
    shown, row = user.features(), load_features([session]).frame.iloc[0]
    assert row["gsr.level"] != before["gsr.level"][0] and np.isnan(row["temperature.level"])
    assert "temperature.level" not in shown and len(shown) > 100
    assert shown == pytest.approx(row[list(shown)].to_dict())


def test_a_rating_is_checked_corrected_and_moves_its_trial(user, session):
    user.press("N", "N", "T")
    dialog, before = user.dialog(), user.document.mark
    dialog.ratings["valence"].setText("12")
    dialog.accept()
    assert dialog.isVisible() and "not on the scale" in dialog.problem.text()
    dialog.ratings["valence"].setText("1,5")
    dialog.ratings["arousal"].setText("2")
    dialog.accept()
    assert read(session).trials[1] == user.document.mark == replace(before, valence=1.5, arousal=2)
    assert [user.review.trials.table.rows[1].text(column) for column in (0, 1, 3)] == [
        "1",
        "LVLA",
        "1.5",
    ]


def test_a_trial_is_made_of_a_selection_and_deleted(user, session):
    user.drag(2, 8)
    user.press("T")
    dialog = user.dialog()
    dialog.text.setEditText("rest")
    dialog.accept()
    added = user.document.recording.trials[-1]
    assert (added.label, added.duration_s) == ("rest", pytest.approx(6, abs=0.03))
    user.document.go_to(added)
    user.press("Del")
    assert len(read(session).trials) == 6
    [choices] = user.viewer.editing.choices_at(QPointF(user.canvas.axis().x(5), 8))
    choices["Delete trial"]()
    assert read(session).trials == user.document.editor.original.trials


def test_a_marker_from_the_source_is_relabelled_through_its_menu(user, session):
    marker = user.document.recording.annotations[0]
    user.document.go_to(marker)
    axis = user.canvas.axis()
    [choices] = user.viewer.editing.choices_at(QPointF(axis.x(marker.onset_s), axis.area.top() - 5))
    choices["Change annotation…"]()
    dialog = user.dialog()
    dialog.text.setEditText("wrong film")
    dialog.accept()
    assert read(session).annotations[0] == replace(marker, label="wrong film")


def test_a_right_click_marks_the_selection_bad_on_the_lane_under_it(user, session):
    user.drag(2, 4)
    user.canvas.customContextMenuRequested.emit(user.point(3, "bvp"))
    [menu] = user.canvas.findChildren(QMenu)
    next(a for a in menu.actions() if a.text().startswith("Mark the selection bad on")).trigger()
    menu.close()
    assert [mark.channels for mark in own_marks(read(session))] == [(user.ref("bvp"),)]


def test_an_edit_that_cannot_be_saved_says_so_and_does_not_show(user, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    user.drag(2, 4)
    user.press("B")
    assert "No space left" in user.dialog().text() and not own_marks(user.document.recording)
