import time
import wave

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage
from PySide6.QtTest import QTest

from affectscope.engine.protocol.runner import Phase, TrialRunner
from affectscope.engine.protocol.study import load_study
from affectscope.gui.bench.participant import ParticipantWindow
from tests.gui.bench.hands import LEFT, until

STEPS = "[procedure]\nbaseline_s = 0\nfixation_s = 0\n[ratings]\nliking = true\n"


@pytest.fixture
def present(qtbot, tmp_path):
    def open_window(file, more=""):
        path = tmp_path / "study.toml"
        path.write_text(f'{STEPS}[[stimuli]]\nname = "it"\nfile = "{file}"\n{more}')
        window = ParticipantWindow(TrialRunner(load_study(path), "P001", time.monotonic, bool))
        qtbot.addWidget(window)
        window.open_beside(window.screen())
        QTest.mouseClick(window.slide, LEFT)
        return window

    return open_window


@pytest.fixture
def picture(present, tmp_path):
    image = QImage(40, 30, QImage.Format.Format_RGB32)
    image.fill(QColor("red"))
    image.save(str(tmp_path / "red.png"))
    window = present("red.png", "duration_s = 900")
    until(lambda: window.runner.phase is Phase.STIMULUS)
    return window


def test_a_picture_is_shown_and_closing_the_window_pauses(picture):
    assert picture.grab().toImage().pixelColor(picture.rect().center()) == QColor("red")
    picture.close()
    assert (picture.runner.phase, picture.runner.trials) == (Phase.PAUSED, [])


def test_a_double_click_answers_one_scale_and_arrows_answer_the_next(picture):
    until(picture.isActiveWindow)
    QTest.keyClick(picture, Qt.Key.Key_Escape)
    for _ in range(2):
        QTest.mouseClick(picture.scale, LEFT, pos=picture.scale.cell(8).center().toPoint())
    until(lambda: picture.scale.accepting)
    for key in ("Return", "Left", "Left", "Return"):
        QTest.keyClick(picture, Qt.Key[f"Key_{key}"])
    (trial,) = picture.runner.trials
    assert (trial.valence, trial.arousal, picture.runner.scale) == (8, 4, "liking")


def test_a_video_makes_a_trial_that_lasts_until_its_end(present, tmp_path):
    frame = b"FRAME\n" + bytes([128]) * (32 * 32 * 3 // 2)
    (tmp_path / "grey.avi").write_bytes(b"YUV4MPEG2 W32 H32 F25:1 Ip A1:1 C420jpeg\n" + frame * 12)
    runner = present("grey.avi").runner
    until(lambda: runner.phase in (Phase.RATING, Phase.PAUSED))
    assert runner.problem == ""
    assert "ended_early" not in runner.trials[0].extra


def test_a_sound_is_played_or_else_makes_no_trial(present, tmp_path):
    from PySide6.QtMultimedia import QMediaDevices

    with wave.open(str(tmp_path / "silence.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    runner = present("silence.wav").runner
    until(lambda: runner.phase in (Phase.RATING, Phase.PAUSED))
    is_mute = QMediaDevices.defaultAudioOutput().isNull()
    assert ("no sound output" in runner.problem, len(runner.trials)) == (is_mute, not is_mute)


@pytest.mark.parametrize("name", ["broken.png", "broken.mp4"])
def test_a_damaged_file_pauses_with_its_name_and_makes_no_trial(present, tmp_path, name):
    (tmp_path / name).write_text("not what it claims")
    runner = present(name, "duration_s = 1").runner
    until(lambda: runner.phase is Phase.PAUSED)
    assert (name in runner.problem, runner.trials) == (True, [])
