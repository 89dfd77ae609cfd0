import pytest
from PySide6.QtWidgets import QDialog

from affectscope.engine.readers import Source, read
from affectscope.engine.readers.answers import open_questions
from affectscope.engine.readers.trial_rule import RULE_FILE, TrialRule, load_rule, save_rule
from affectscope.gui.review.import_dialog import ImportDialog
from affectscope.gui.review.trial_rule_dialog import TrialRuleDialog
from affectscope.gui.widgets.channel_table import SIGNAL, UNIT
from tests.engine.readers.files import write, write_edf

TABLE = "A0,EDA,ECG\n" + "1,2,3\n" * 300
MARKERS = [(10, "11"), (20, "12"), (30, "99")]


@pytest.fixture
def until(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)


def shown(qtbot, dialog):
    qtbot.addWidget(dialog)
    dialog.open()
    return dialog


def test_the_import_dialog_insists_on_a_rate_and_remembers_for_the_folder(qtbot, until, tmp_path):
    path, other = write(tmp_path / "a.csv", TABLE), write(tmp_path / "b.csv", TABLE)
    dialog = shown(qtbot, ImportDialog(Source(path)))
    until(lambda: dialog.ready)
    assert "sampling rate" in dialog.question.text() and "A0" in dialog.question.text()
    dialog.accept()
    assert dialog.isVisible() and "Enter the sampling rate" in dialog.problem.text()
    dialog.rate.setValue(50)
    dialog.table.item(1, UNIT).setText("kOhm")
    dialog.table.item(2, SIGNAL).setText("ignore")
    dialog.scope.setCurrentIndex(1)
    dialog.accept()
    recording = read(other)
    assert recording.duration_s == 6 and open_questions(recording) == []
    assert [(c.signal, c.unit) for _, c in recording.channels()][1:] == [
        ("gsr", "kOhm"),
        ("other", "unknown"),
    ]
    again = shown(qtbot, ImportDialog(Source(other)))
    until(lambda: again.ready)
    assert (again.rate.value(), again.scope.currentIndex()) == (50, 1)
    assert again.table.roles == dialog.table.roles


def test_the_import_dialog_overrules_a_header(qtbot, until, tmp_path):
    dialog = shown(qtbot, ImportDialog(Source(write_edf(tmp_path / "a.edf"))))
    until(lambda: dialog.ready)
    dialog.table.item(0, UNIT).setText("nS")
    dialog.accept()
    stream = dialog.source.open().streams[0]
    assert (stream.channels[0].unit, stream.rate_hz) == ("nS", 8)


def rule_dialog(qtbot, path):
    return shown(qtbot, TrialRuleDialog(Source(path), read(path)))


def test_the_rule_dialog_previews_and_names_files_that_do_not_fit(qtbot, until, tmp_path):
    path = write_edf(tmp_path / "p1.edf", markers=MARKERS)
    write_edf(tmp_path / "p2.edf", markers=MARKERS[1:])
    for person in ("p1", "p2"):
        write(tmp_path / f"{person}.csv", "mood,arousal\n7,2\n3,8\n")
    dialog = rule_dialog(qtbot, path)
    dialog.form.tick("11")
    dialog.form.tick("12")
    dialog.form.duration.setValue(5)
    dialog.form.sheet.setText("{participant}.csv")
    until(lambda: dialog.form.columns["valence"].findText("mood") > 0)
    dialog.form.columns["valence"].setCurrentText("mood")
    until(lambda: dialog.verdict.text() == "2 trials, 2 of them rated.")
    assert dialog.preview.item(1, 3).text() == "3"
    dialog.accept()
    until(lambda: "p2.edf has 1 trials" in dialog.problem.text())
    assert not (tmp_path / RULE_FILE).exists()
    dialog.accept()
    until(lambda: dialog.result() == QDialog.DialogCode.Accepted)
    assert [trial.valence for trial in read(path).trials] == [7, 3]
    assert read(tmp_path / "p2.edf").trials[0].exclusion


def test_a_saved_rule_comes_back_into_the_dialog_and_can_be_removed(qtbot, tmp_path):
    path = write_edf(tmp_path / "p1.edf", markers=MARKERS)
    rule = TrialRule(start=("11", "2*"), stop="99", labels={"11": "calm"}, debounce_s=1, expected=1)
    dialog = save_rule(rule, tmp_path) and rule_dialog(qtbot, path)
    assert dialog.form.rule() == rule == load_rule(tmp_path / RULE_FILE)
    dialog.remove_button.click()
    assert read(path).trials == ()
