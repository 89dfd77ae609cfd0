import shutil

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from affectscope.engine.learning.library import list_models
from affectscope.engine.readers import read
from affectscope.engine.recording import RatingRule
from affectscope.engine.simulation.layouts import write_layout
from tests.gui.review.driver import LEFT, Driver, simulation, write_simulated


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    return write_simulated(tmp_path_factory.mktemp("review") / "s.h5")


@pytest.fixture
def user(qtbot, session):
    return Driver(qtbot).open(session)


def test_a_session_opens_with_its_traces_markers_and_estimates_on_a_small_screen(user):
    truth, strip = simulation().recording, user.viewer.estimates
    assert {place.lane.signal for place in user.canvas.frame.placed} == set(truth.signals)
    assert user.canvas.annotations.marks == list(truth.annotations)
    assert strip.isVisible() and strip.about.text() == "m scored 0.61"
    user.click(6.5)
    assert strip.now.text() == "At the cursor: HVHA, 70%"
    assert user.review.header.badge.text() == "Simulated"
    least = user.review.minimumSizeHint()
    assert least.width() <= 1280 and least.height() <= 660


def test_trials_sort_filter_and_open_from_the_plane(user, qtbot):
    trials, rule = user.review.trials, RatingRule()
    rated = [trial for trial in user.document.recording.trials if not trial.is_baseline]
    qtbot.mouseClick(trials.plane, LEFT, pos=trials.plane.point_position(2).toPoint())
    assert user.document.selection == (rated[2].onset_s, rated[2].stop_s)
    assert user.document.start_s <= rated[2].onset_s and rated[2].stop_s <= user.document.stop_s
    trials.table.sortByColumn(3, Qt.SortOrder.AscendingOrder)
    assert [row.item for row in trials.table.rows[:4]] == sorted(rated, key=lambda t: t.valence)
    trials.filter.setCurrentIndex(trials.filter.findData(rule.label(rated[0])))
    alike = [trial for trial in rated if rule.label(trial) == rule.label(rated[0])]
    assert sorted(row.item.onset_s for row in trials.table.rows) == [t.onset_s for t in alike]
    user.review.context.set_rating_rule(RatingRule(threshold=9))
    assert trials.filter.findText("LVLA (4)") > 0


def test_zoom_reaches_single_samples_whose_values_are_read_out(user):
    user.press("0")
    assert user.document.span_s == user.document.recording.duration_s
    user.click(30)
    user.press(*["+"] * 20)
    ref = user.ref("ecg")
    stream = user.document.recording.stream(ref.stream)
    [piece] = stream.pieces(user.document.start_s, user.document.stop_s)
    assert piece.count <= 8
    user.move(user.point(piece.start_s + 1 / piece.rate_hz, "ecg"))
    value = stream.read(piece.first + 1, piece.first + 2, [stream.row_of(ref.label)])[0, 0]
    assert user.viewer.read_out.text().endswith(f"{value:.6g} mV   sample {piece.first + 1:,}")


def test_the_overview_seeks_and_playback_runs_to_the_end(user, qtbot):
    overview, document = user.viewer.overview, user.document
    qtbot.mouseClick(overview, LEFT, pos=QPoint(round(overview.axis().x(80)), 20))
    assert (document.start_s, document.cursor_s) == pytest.approx((75, 80), abs=0.3)
    user.viewer.tools.speed.setCurrentText("100×")
    user.press("Space")
    qtbot.waitUntil(lambda: not user.viewer.playback.playing, timeout=60_000)
    assert document.cursor_s == document.duration_s == pytest.approx(document.stop_s)


def test_detected_beats_are_the_true_ones_across_the_seam_of_two_tiles(user):
    user.press("0")
    truth_s, found_s = simulation().truth.beats_s, user.beats_s()
    within = [t[(t > 110.2) & (t < 120.9)] for t in (found_s, truth_s)]
    np.testing.assert_allclose(*within, atol=0.02)
    assert {"Phasic", "Envelope"} <= {lane.title for lane in user.canvas.lanes}


def test_cleaned_traces_and_the_choice_of_channels(user):
    tools = user.viewer.tools
    tools.channels.fill()
    tools.channels.topLevelItem(0).setCheckState(0, Qt.CheckState.Unchecked)
    user.qtbot.waitUntil(lambda: "eeg" not in {lane.signal for lane in user.canvas.lanes})
    user.press("C", "D")
    user.settle()
    assert all(lane.curves != (lane.channel,) and not lane.note for lane in user.canvas.lanes)
    assert not user.canvas.events


def test_real_eeg_shows_its_alpha_rhythm_over_the_back_of_the_head(qtbot, data):
    user = Driver(qtbot).open(data / "eegmat" / "Subject00_1.edf")
    user.document.select((0, 60))
    page = user.settle().review.inspector.spectra
    page.head.electrode_clicked.emit("EEG O2")
    user.settle()
    frequencies_hz, levels = page.spectrum.curve.getData()
    assert page.title.text().startswith("EEG O2, raw")
    assert 9 <= frequencies_hz[8 + levels[8:].argmax()] <= 12
    assert page.map.currentWidget() is page.head and page.spectrogram.image.image.shape[1] == 59


def test_a_model_estimates_and_says_when_an_edit_has_outdated_it(qtbot, session, tmp_path):
    user = Driver(qtbot).open(shutil.copy(session, tmp_path / "own.h5"))
    strip, demo = user.viewer.estimates, next(m for m in list_models() if m.name == "demo")
    menu = user.review.header.estimate.menu()
    menu.aboutToShow.emit()
    qtbot.waitUntil(lambda: len(menu.actions()) > 2, timeout=60_000)
    next(action for action in menu.actions() if action.text() == "demo").trigger()
    user.settle()
    assert strip.about.text().startswith(demo.card.summary()) and not strip.again.isVisible()
    assert sum(bool(estimate.label) for estimate in strip.timeline.estimates) > 80
    user.press("X")
    assert strip.again.isVisible()


def test_deaps_trials_are_measured_apart_and_its_inverted_gsr_gets_no_overlay(qtbot, tmp_path):
    write_layout("deap", tmp_path, people=1, effect=1.0, seed=0)
    user = Driver(qtbot).open(tmp_path)
    assert [row.text(0) for row in user.review.trials.table.rows] == list(map(str, range(1, 41)))
    lanes = [lane for lane in user.canvas.lanes if lane.signal == "gsr"]
    assert [len(lane.curves) for lane in lanes] == [1, 1, 1]
    user.press("N", "N")
    assert "gsr.level" in user.features()
    user.document.select((50, 80))
    user.features()
    assert "recorded apart" in user.review.inspector.features.view.reason.text()


def test_a_trial_table_lists_its_people_and_opens_at_a_trial(qtbot, data):
    user = Driver(qtbot).open(data / "stress-predict" / "trials.csv")
    people = user.review.people
    assert len(people.rows) == 17
    people.selectRow(1)
    trial = user.settle().document.recording.trials[2]
    assert trial.participant == people.rows[1].text(0)
    user.review.open_source(people.rows[1].item, trial.onset_s)
    assert user.settle().document.mark == trial


def test_a_file_that_cannot_be_read_leaves_the_open_one_and_its_folder(user, session, tmp_path):
    (tmp_path / "a.edf").write_text("not a recording")
    user.open(tmp_path / "a.edf")
    assert "a.edf" in user.dialog().text() and user.document.recording.path == session
    shutil.copy(session, tmp_path / "b.h5")
    user.open(tmp_path)
    assert user.document.recording.path.name == "b.h5"
    assert any("a.edf" in notice for notice in user.review.header.notices)


def test_a_file_that_disappears_is_reported_in_place_of_its_traces(qtbot, data, tmp_path):
    path = shutil.copy(data / "eegmat" / "Subject00_1.edf", tmp_path / "gone.edf")
    user = Driver(qtbot).open(path)
    path.unlink()
    user.press("PgDown")
    user.settle().move(user.point(15, "ecg"))
    assert "gone.edf" in user.canvas.envelopes.problem


def test_a_table_without_a_rate_asks_before_it_opens(qtbot, data):
    user = Driver(qtbot).open(next((data / "formats" / "neurokit2").glob("*event*.csv*")))
    assert type(user.dialog()).__name__ == "ImportDialog" and user.document.editor is None


@pytest.mark.parametrize(
    "name",
    ["edfio/SC4001EC-Hypnogram.edf", "xdf/empty_streams.xdf", "biopac/physio-5.0.1-c.acq"],
)
def test_files_of_odd_shapes_can_be_looked_through(qtbot, data, name):
    path = data / "formats" / name
    user = Driver(qtbot).open(path)
    user.document.show_all()
    user.document.set_cleaned(True)
    assert user.settle().document.span_s == read(path).duration_s
    assert {lane.channel for lane in user.canvas.lanes} == user.document.shown
