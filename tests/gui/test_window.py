import subprocess
import sys

import pyqtgraph
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QImage
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QComboBox, QMessageBox

from affectscope.engine.features.settings import saved_settings
from affectscope.engine.home import log_path
from affectscope.engine.recording import RatingRule, Ties
from affectscope.engine.simulation.layouts import write_layout
from affectscope.gui.faults import FaultReporter
from affectscope.gui.figure_files import figures_in, save_figure
from affectscope.gui.processing_dialog import ProcessingDialog
from affectscope.gui.rating_rule_dialog import RatingRuleDialog
from affectscope.gui.theme import theme
from affectscope.gui.window import MainWindow


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    return write_layout("session", tmp_path_factory.mktemp("people"), people=1, trials=4)[0]


@pytest.fixture
def window(qtbot):
    made = MainWindow()
    qtbot.addWidget(made)
    made.show_workspace("Review")
    made.show()
    return made


def drop(window, path, qtbot):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path)])
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(), *how))
    qtbot.waitUntil(lambda: not window.review.busy, timeout=60_000)


def test_a_dropped_file_opens_and_the_next_start_remembers_it(window, session, qtbot):
    drop(window, session, qtbot)
    assert window.review.document.recording.participant == "sim-01"
    window.set_theme("dark")
    dialog = RatingRuleDialog(window.context, window)
    dialog.ties.setCurrentText("is high")
    dialog.accept()
    window.close()

    again = MainWindow()
    qtbot.addWidget(again)
    assert (again.saved.recent, again.saved.theme) == ([session], "dark")
    assert again.context.rating_rule == RatingRule(ties=Ties.HIGH)


def test_every_view_saves_as_png_svg_and_pdf(window, session, qtbot, tmp_path):
    drop(window, session, qtbot)
    views = dict(figures_in(window.review))
    assert {"Signal traces", "Ratings"} <= set(views)
    for number, view in enumerate(views.values()):
        png, svg, pdf = (tmp_path / f"{number}.{kind}" for kind in ("png", "svg", "pdf"))
        for path in (png, svg, pdf):
            save_figure(view, path)
        assert QImage(str(png)).size() == view.size() * 3
        assert QSvgRenderer(str(svg)).isValid()
        assert pdf.read_bytes().startswith(b"%PDF")
    save_figure(views["Ratings"], svg, window.review.footnote("Ratings"))
    assert "Simulated data. Ratings" in svg.read_text("utf-8")


def test_a_png_holds_the_whole_plot(qtbot, tmp_path):
    plot = pyqtgraph.GraphicsView(background="white")
    qtbot.addWidget(plot)
    plot.resize(200, 100)
    plot.show()
    plot.scene().addRect(150, 70, 50, 30, brush=Qt.GlobalColor.red)
    save_figure(plot, tmp_path / "plot.png")
    assert QImage(str(tmp_path / "plot.png")).pixelColor(525, 255) == Qt.GlobalColor.red


def test_the_chosen_row_of_a_drop_down_list_is_highlighted(window):
    choices = QComboBox(window)
    choices.addItems(["a", "b"])
    choices.resize(200, 30)
    choices.show()
    choices.showPopup()
    rows = choices.view()
    middle = rows.visualRect(rows.currentIndex()).center()
    shown = rows.viewport().grab().toImage().pixelColor(middle)
    choices.hidePopup()
    assert shown.name() == theme.colors.accent.lower()


def test_a_folder_opens_in_study_while_that_is_on_show(window, session, qtbot):
    window.show_workspace("Study")
    window.open_path(session.parent)
    assert window.current is window.study
    assert window.study.busy
    qtbot.waitUntil(lambda: not window.study.busy, timeout=60_000)
    window.open_path(session)
    assert window.current is window.review


def test_processor_settings_are_checked_and_then_saved(window, qtbot):
    window.menus.edit_processing()
    qtbot.waitUntil(lambda: window.findChild(ProcessingDialog) is not None, timeout=60_000)
    dialog = window.findChild(ProcessingDialog)
    dialog.forms["gsr"].editors["threshold_us"].setText("-1")
    dialog.accept()
    assert dialog.isVisible()
    assert "greater than" in dialog.problem.text()
    dialog.forms["gsr"].editors["threshold_us"].setText("0.04")
    dialog.accept()
    assert saved_settings().processors == {"gsr": {"threshold_us": 0.04}}


def test_a_repeated_error_gives_one_dialog_and_one_log_entry(window, qtbot):
    reporter = FaultReporter(window)
    for _ in range(3):
        try:
            raise KeyError("lost")
        except KeyError:
            reporter.report(*sys.exc_info())
    qtbot.waitUntil(lambda: hasattr(reporter, "_box"))
    assert isinstance(reporter._box, QMessageBox)
    assert str(log_path("window")) in reporter._box.text()
    assert log_path("window").read_text().count("KeyError: 'lost'") == 1


def test_neither_help_nor_the_first_window_loads_a_heavy_library():
    script = """
import sys
from affectscope.engine.cli.main import build_app
build_app()
assert "numpy" not in sys.modules
from affectscope.gui.main import MainWindow, create_application
create_application()
window = MainWindow()
window.show()
heavy = {"scipy", "pandas", "mne", "sklearn", "matplotlib", "pyqtgraph", "tensorflow"}
print(sorted(heavy & set(sys.modules)))
window.close()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
