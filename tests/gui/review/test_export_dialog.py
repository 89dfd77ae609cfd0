from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from affectscope.engine.readers import read
from affectscope.engine.sessions.hdf5 import write_session
from affectscope.gui.context import Context
from affectscope.gui.review.export_dialog import ExportDialog
from tests.engine.exporters.sessions import hard_session


@pytest.fixture
def path(tmp_path):
    write_session(replace(hard_session(), participant="p1"), tmp_path / "data" / "p1.h5")
    return tmp_path / "data" / "p1.h5"


def opened(qtbot, source, span=None):
    dialog = ExportDialog(source, Context(), span)
    qtbot.addWidget(dialog)
    dialog.show()
    return dialog


def choose(box, value):
    box.setCurrentIndex(box.findData(value))


def run(qtbot, dialog):
    dialog.export_button.click()
    qtbot.waitUntil(lambda: not dialog.tasks.busy, timeout=120_000)
    return Path(dialog.target.text())


def test_the_selection_is_exported_away_from_the_recordings(qtbot, path):
    dialog = opened(qtbot, read(path), span=(10, 15))
    choose(dialog.signals.format, "bdf")
    out = run(qtbot, dialog)
    assert out == path.parent.with_name("data-exports") / "p1.bdf"
    assert read(out).duration_s == pytest.approx(5, abs=0.01)
    assert "µS → uS" in dialog.details.toPlainText()


def test_an_existing_file_is_replaced_only_when_ticked(qtbot, path, tmp_path):
    (tmp_path / "mine.edf").write_text("mine")
    dialog = opened(qtbot, read(path))
    dialog.set_target(tmp_path / "mine.edf")
    assert run(qtbot, dialog).read_text() == "mine"
    assert "Replace existing files" in dialog.verdict.text()
    dialog.overwrite.setChecked(True)
    dialog.anonymize.setChecked(True)
    assert read(run(qtbot, dialog)).started_at is None


def test_a_chosen_name_follows_the_format(qtbot, path, tmp_path):
    dialog = opened(qtbot, read(path))
    dialog.set_target(tmp_path / "day 1.5.edf")
    choose(dialog.signals.format, "bids")
    assert dialog.target.text() == str(tmp_path / "day 1.5")
    choose(dialog.signals.format, "csv")
    assert dialog.target.text() == str(tmp_path / "day 1.5.csv")


def test_a_folder_becomes_a_data_set_a_table_and_reports(qtbot, path):
    dialog = opened(qtbot, [path.parent])
    choose(dialog.signals.format, "bids")
    dialog.signals.task.setText("films")
    assert (run(qtbot, dialog) / "sub-p1" / "eeg" / "sub-p1_task-films_run-1_eeg.vhdr").exists()
    dialog.tabs.setCurrentWidget(dialog.table)
    assert list(pd.read_csv(run(qtbot, dialog)).label) == ["HVHA", "stress"]
    dialog.tabs.setCurrentWidget(dialog.report)
    assert (run(qtbot, dialog) / "p1.html").exists()
