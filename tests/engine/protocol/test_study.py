from collections import Counter

import pytest

from affectscope.engine.errors import InputError
from affectscope.engine.protocol.study import (
    Medium,
    bundled_study,
    load_study,
    save_study,
    study_of_session,
)
from affectscope.engine.recording import QUADRANTS

TEXT = '[[stimuli]]\nname = "a"\ntext = "A"\nduration_s = 1\n'


def written(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "study.toml"
    path.write_text(text, encoding)
    return path


def test_the_order_follows_seed_and_pseudonym_and_never_changes():
    study = bundled_study("calibration")
    first = [stimulus.name for stimulus in study.order_for("P001")]
    assert first[:3] == ["quiet-company", "empty-home", "reunion"]
    other = [stimulus.name for stimulus in study.order_for("P002")]
    assert first != other
    assert sorted(first) == sorted(other)


def test_shuffling_keeps_blocks_together_and_in_order():
    study = bundled_study("example_study")
    for number in range(20):
        blocks = [stimulus.block for stimulus in study.order_for(f"P{number}")]
        assert blocks == ["outdoors", "outdoors", "indoors", "indoors"]


def test_calibration_aims_at_every_quadrant_alike_and_needs_no_media():
    study = bundled_study("calibration")
    assert Counter(s.condition for s in study.order_for("P001")) == dict.fromkeys(QUADRANTS, 5)
    assert {stimulus.medium for stimulus in study.design.stimuli} == {Medium.TEXT}
    assert study.expected_s == 16 * 60


@pytest.mark.parametrize("name", ["calibration", "example_study"])
def test_a_study_comes_back_from_its_file_and_from_a_session(tmp_path, name):
    design = bundled_study(name).design
    study = save_study(design, tmp_path / "saved.toml")
    assert study.design == design
    assert study_of_session(study.session_metadata()) == study


def test_paths_follow_the_file_also_from_notepad_on_windows(tmp_path):
    text = "sessions_folder = 'data\\raw'\n[[stimuli]]\nname = 7\nfile = 'media\\Fox.MP4'\n"
    study = load_study(written(tmp_path, text, "utf-8-sig"))
    assert study.sessions_folder == tmp_path / "data" / "raw"
    assert study.design.stimuli[0].medium is Medium.VIDEO
    assert study.missing_files() == [tmp_path / "media" / "Fox.MP4"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name = ", "not valid TOML"),
        ("format_version = 2\nnew = 1", "format version 2"),
        ("[procedure]\nbasline_s = 3", "procedure basline_s: no such setting"),
        ("[procedure]\nbaseline_s = -3", "procedure baseline_s"),
        ("[procedure]\nbaseline_s = nan", "procedure baseline_s"),
        ("mains_hz = 55", "mains_hz"),
        (TEXT + '[[stimuli]]\nname = "b"\ntext = "B"', "stimuli 2: a text needs duration_s"),
        ('[[stimuli]]\nname = "b"\nfile = "b.docx"', "b.docx is not one of"),
        (TEXT + TEXT, "two stimuli are called 'a'"),
        ('[[channels]]\nchannel = "A"\nsignal = "gsr"\nunits = "uS"', "units: no such setting"),
        ("".join(TEXT.replace('"a"', str(n)) + "repeats = 1000\n" for n in range(11)), "limit"),
    ],
)
def test_a_faulty_file_is_refused_with_its_name_and_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"study.toml.*{cause}"):
        load_study(written(tmp_path, text))
