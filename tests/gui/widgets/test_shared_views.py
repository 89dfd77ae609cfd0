from typing import Literal

import pytest
from pydantic import BaseModel, Field
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from affectscope.engine.errors import InputError
from affectscope.engine.palette import class_color
from affectscope.engine.recording import Basis, Channel, Estimate
from affectscope.engine.recording.mapping import ChannelRole
from affectscope.gui.widgets.channel_table import SIGNAL, UNIT, ChannelTable
from affectscope.gui.widgets.estimates import EstimateTimeline
from affectscope.gui.widgets.plane import AffectPlane, RatedPoint
from affectscope.gui.widgets.settings_form import SettingsForm
from affectscope.gui.widgets.tasks import TaskBar


def test_a_click_on_a_rated_point_names_it(qtbot):
    plane = AffectPlane()
    qtbot.addWidget(plane)
    plane.show_ratings([RatedPoint(2, 2, "LVLA"), RatedPoint(8, 7, "HVHA")], (1, 9), 5)
    with qtbot.waitSignal(plane.point_clicked) as clicked:
        qtbot.mouseClick(plane, Qt.MouseButton.LeftButton, pos=plane.point_position(1).toPoint())
    assert clicked.args == [1]


def test_the_timeline_draws_nothing_where_there_was_no_estimate(qtbot):
    timeline = EstimateTimeline(time_axis=False)
    qtbot.addWidget(timeline)
    timeline.left_margin = timeline.right_margin = 0
    timeline.resize(300, 100)
    sure = {"HVHA": 1.0}
    timeline.set_estimates([Estimate(t, "m", {} if 10 < t <= 20 else sure) for t in range(1, 31)])
    timeline.set_range(0, 30)
    image = timeline.grab().toImage()
    filled = [image.pixelColor(x, 50) == QColor(class_color("HVHA")) for x in (50, 150, 250)]
    assert filled == [True, False, True]


def test_the_channel_table_reports_only_what_the_user_said(qtbot):
    table = ChannelTable()
    qtbot.addWidget(table)
    table.set_channels({"Fz": Channel("Fz", "eeg", "µV"), "X": Channel("X", basis=Basis.UNKNOWN)})
    assert (table.roles, table.item(1, SIGNAL).text()) == ((), "choose…")
    table.item(1, SIGNAL).setText("gsr")
    table.item(1, UNIT).setText("kOhm")
    assert table.roles == (ChannelRole("X", "gsr", "kOhm"),)


class Example(BaseModel):
    cutoff_hz: float = Field(1.0, gt=0)
    band_hz: tuple[float, float] = (4, 45)
    mains: Literal[50, 60] | None = None
    method: Literal["a", "b"] = "b"
    windows: dict[str, tuple[float, float]] = {"gsr": (1, 5)}


def test_a_settings_form_returns_what_was_typed_or_names_the_wrong_field(qtbot):
    form = SettingsForm(Example())
    qtbot.addWidget(form)
    assert form.value() == Example()
    form.editors["band_hz"].setText("1; 30")
    form.editors["mains"].setCurrentText("60")
    form.editors["windows"].setPlainText("gsr: 2; 6\n\nbvp: 0;4")
    windows = {"gsr": (2, 6), "bvp": (0, 4)}
    assert form.value() == Example(band_hz=(1, 30), mains=60, windows=windows)
    form.editors["cutoff_hz"].setText("-2")
    with pytest.raises(InputError, match=r"Cutoff \(Hz\): .*greater than 0"):
        form.value()


def test_a_new_job_drops_the_result_of_the_one_before(qtbot):
    bar, results = TaskBar(), []
    qtbot.addWidget(bar)
    bar.start("First", lambda _: 1, results.append)
    bar.start("Second", lambda _: 2, results.append)
    qtbot.waitUntil(lambda: not bar.busy)
    assert results == [2]
