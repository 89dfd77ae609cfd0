import subprocess
import sys

import pandas as pd
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QDialog, QMessageBox

from affectscope.engine.analysis import report
from affectscope.engine.analysis.views.listing import VIEWS
from affectscope.engine.recording import RatingRule
from affectscope.engine.simulation.layouts import write_layout
from affectscope.gui.window import MainWindow
from tests.engine.analysis.tables import made_up_table

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def window(qtbot):
    made = MainWindow()
    qtbot.addWidget(made)
    made.show_workspace("Study")
    made.resize(1366, 740)
    made.show()
    return made


@pytest.fixture
def settle(qtbot, window):
    return lambda: qtbot.waitUntil(lambda: not window.study.busy, timeout=200_000)


@pytest.fixture
def page(window, settle, tmp_path):
    made_up_table(effects={"cardiac.rate": 2}).write(tmp_path / "features.csv")
    window.study.open_inputs([tmp_path / "features.csv"])
    settle()
    return window.study.page


def choose(menu, text):
    menu.setCurrentIndex(menu.findText(text))
    menu.activated.emit(menu.currentIndex())


def double_click_row(qtbot, table, row):
    grid = table.grid
    grid.setCurrentIndex(grid.model().index(row, 0))
    place = grid.visualRect(grid.currentIndex()).center()
    qtbot.mouseClick(grid.viewport(), LEFT, pos=place)
    qtbot.mouseDClick(grid.viewport(), LEFT, pos=place)


def test_a_trial_opens_in_review_and_excluding_it_updates_the_results(
    qtbot, window, settle, tmp_path
):
    (path,) = write_layout("session", tmp_path, people=1, trials=3, trial_s=12)
    trials = {"onset_s": range(5, 45, 8), "duration_s": 6, "label": list("ababa")}
    pd.DataFrame({"file": path.name, "participant": "p", **trials}).to_csv(
        tmp_path / "t.csv", index=False
    )
    study = window.study
    study.open_inputs([tmp_path / "t.csv"])
    settle()
    study.page.show_view("Distributions")
    settle()
    assert study.page.analysis.comparison.frame["n_1"].max() == 3

    qtbot.mouseClick(
        study.page.figure, LEFT, pos=study.page.figure.position_of("trial", 2).toPoint()
    )
    review = window.review
    assert window.current is review
    qtbot.waitUntil(lambda: not review.busy and review.document.mark is not None, timeout=200_000)
    assert (review.document.mark.onset_s, review.document.mark.label) == (21, "a")
    review.trials.edit_requested.emit(review.document.mark)
    dialog = next(one for one in review.findChildren(QDialog) if one.isVisible())
    qtbot.keyClicks(dialog.exclusion, "coughed")
    qtbot.keyClick(dialog.exclusion, Qt.Key.Key_Return)
    qtbot.waitUntil(lambda: not review.busy, timeout=200_000)

    window.show_workspace("Study")
    settle()
    assert "4 trials (1 excluded)" in study.summary.text()
    assert study.page.analysis.comparison.frame["n_1"].max() == 2
    assert study.page.figure.position_of("trial", 2) is None
    study.page.show_view("Trials")
    settle()
    study.page.table.search.setText("COUGH")
    with qtbot.waitSignal(window.context.source_requested) as asked:
        double_click_row(qtbot, study.page.table, 0)
    assert asked.args[1] == 21


def test_every_view_shows_within_a_small_screen(window, page, settle):
    for view in (view for views in VIEWS.values() for view in views):
        page.show_view(view.title)
        settle()
        assert page.figure.plot is not None or page.table.isVisible(), view.title
        assert window.study.minimumSizeHint().width() <= 1366
        assert window.study.minimumSizeHint().height() <= 680


def test_choices_and_the_rating_rule_change_the_result(qtbot, window, page, settle):
    page.show_view("All tests")
    settle()
    assert page.table.model.text(0, 0) == "cardiac.rate"
    before = page.analysis.comparison.frame["t"]
    choose(page.choices.first, "LVLA")
    settle()
    pd.testing.assert_series_equal(page.analysis.comparison.frame["t"], -before)
    choose(page.choices.by, "arousal")
    choose(page.choices.tests, "Pooled (the paper's)")
    settle()
    counts = page.analysis.comparison.frame[["n_1", "n_2"]].iloc[0]
    assert counts.sum() == 192
    window.context.set_rating_rule(RatingRule(threshold=7))
    settle()
    assert page.analysis.comparison.frame["n_1"].iloc[0] < counts["n_1"]

    page.table.grid.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    double_click_row(qtbot, page.table, 0)
    settle()
    assert (page.view.title, page.features.currentText()) == ("Distributions", "respiration.rate")


def test_the_wheel_zooms_about_the_pointer_and_a_double_click_resets(qtbot, page, settle):
    figure = page.figure
    at, other = (figure.position_of("trial", key) for key in (0, 1))
    plain = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(
        figure, QWheelEvent(at, QPointF(), QPoint(), QPoint(0, -120), *plain, False)
    )
    settle()
    assert (figure.position_of("trial", 0) - at).manhattanLength() < 15
    assert (figure.position_of("trial", 1) - at).manhattanLength() < (other - at).manhattanLength()
    qtbot.mouseDClick(figure, LEFT, pos=QPoint(2, 2))
    settle()
    assert figure.position_of("trial", 1) == other


def test_the_report_follows_the_choices_on_screen(window, page, settle, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "VIEWS", {})
    choose(page.choices.second, "HVLA")
    settle()
    window.study.save_report(tmp_path / "r.html")
    settle()
    assert "between HVHA and HVLA" in (tmp_path / "r.html").read_text("utf-8")


def test_a_folder_without_recordings_is_refused_and_the_open_data_stays(
    window, page, settle, tmp_path
):
    (tmp_path / "nothing").mkdir()
    window.study.open_inputs([tmp_path / "nothing"])
    settle()
    assert "nothing" in window.findChild(QMessageBox).text()
    assert "features.csv" in window.study.summary.text()


def test_building_the_workspace_loads_no_heavy_library():
    script = (
        "import sys; from PySide6.QtWidgets import QApplication; a = QApplication([]);"
        "from affectscope.gui.context import Context;"
        "from affectscope.gui.study.workspace import StudyWorkspace; StudyWorkspace(Context());"
        "print(*{'scipy', 'pandas', 'matplotlib', 'sklearn'} & set(sys.modules), end='')"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
        == b""
    )
