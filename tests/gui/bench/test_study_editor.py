import pytest
from PySide6.QtWidgets import QWidget

from affectscope.engine.protocol.study import bundled_study, load_study
from affectscope.engine.recording.mapping import ChannelRole
from affectscope.gui.bench.study_editor import StudyEditor

ROLE = ChannelRole("Board/RAW1", "gsr", "uS")


@pytest.fixture
def edit(qtbot, tmp_path):
    parent = QWidget()
    qtbot.addWidget(parent)

    def open_editor(study):
        editor = StudyEditor(study, ["Board:EDA"], [ROLE], parent)
        editor.path.setText(str(tmp_path / "study.toml"))
        return editor

    return open_editor


@pytest.mark.parametrize("name", ["example_study", "calibration"])
def test_saving_without_edits_changes_nothing(edit, tmp_path, name):
    edit(bundled_study(name)).accept()
    assert load_study(tmp_path / "study.toml").design == bundled_study(name).design


def test_it_takes_the_benchs_set_up_and_keeps_media_beside_the_study(edit, tmp_path):
    editor = edit(bundled_study("example_study"))
    editor.take_set_up()
    editor.add_files([tmp_path / "media" / "storm.jpg", tmp_path / "rain.wav"])
    editor.stimuli.item(0, 3).setText("2,5")
    editor.accept()
    study = load_study(tmp_path / "study.toml")
    assert (study.streams, study.channels) == (("Board:EDA",), (ROLE,))
    first, *_, picture, sound = study.design.stimuli
    assert (picture.name, picture.file) == ("storm (2)", "media/storm.jpg")
    assert (first.duration_s, picture.duration_s, sound.duration_s) == (2.5, 6, None)


def test_a_fault_or_another_studys_file_keeps_the_dialog_open(edit, tmp_path):
    editor = edit(bundled_study("example_study"))
    editor.stimuli.item(1, 3).setText("long")
    editor.accept()
    assert "stimuli 2 duration_s" in editor.problem.text()
    (tmp_path / "study.toml").write_text("precious")
    editor.accept()
    assert "already exists" in editor.problem.text()
    assert (tmp_path / "study.toml").read_text() == "precious"
