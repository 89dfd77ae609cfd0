import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectscope.engine.protocol.markers import (
    NEVER_ENDED,
    Mark,
    read_marker,
    trials_from_markers,
    write_marker,
)
from affectscope.engine.recording import Annotation, AnnotationKind


def trials_of(*texts):
    markers = [Annotation(10.0 * place, label=text) for place, text in enumerate(texts)]
    return trials_from_markers(markers, "P001")


def test_markers_make_a_baseline_and_a_rated_trial():
    baseline, trial = trials_of(
        "baseline_start",
        "baseline_end",
        'trial_start stimulus="red car" condition=fast scale=1..5 run=2',
        "some other program's marker",
        "trial_end",
        "rating valence=4 arousal=2,5",
    )
    assert (baseline.is_baseline, baseline.onset_s, baseline.duration_s) == (True, 0, 10)
    assert (trial.onset_s, trial.duration_s, trial.exclusion) == (20, 20, "")
    assert (trial.stimulus, trial.condition, trial.extra) == ("red car", "fast", {"run": 2})
    assert (trial.valence, trial.arousal, trial.dominance, trial.scale) == (4, 2.5, None, (1, 5))


@pytest.mark.parametrize("answer", ["None", "nan", "", "-1", "0", "10", "inf"])
def test_a_rating_that_is_no_point_of_the_scale_stays_missing(answer):
    (trial,) = trials_of("trial_start", "trial_end", f"rating arousal=3 valence={answer}")
    assert (trial.valence, trial.arousal) == (None, 3)


def test_an_empty_field_does_not_swallow_the_next():
    (trial,) = trials_of("trial_start", "trial_end", "rating valence= arousal=3")
    assert (trial.valence, trial.arousal) == (None, 3)


def test_a_trial_without_an_end_is_excluded_and_takes_nothing_from_the_next():
    lost, whole = trials_of("trial_start", "trial_start", "trial_end", "rating valence=7")
    assert (lost.exclusion, lost.valence) == (NEVER_ENDED, None)
    assert (whole.duration_s, whole.valence) == (10, 7)


def test_a_second_end_neither_stretches_a_trial_nor_undoes_its_rejection():
    (trial,) = trials_of("trial_start", "trial_reject reason=sneezed", "trial_end")
    assert (trial.duration_s, trial.exclusion) == (10, "sneezed")


def test_notes_and_foreign_markers_make_no_trials():
    note = Annotation(1.0, label="trial_start", kind=AnnotationKind.NOTE)
    assert trials_from_markers([note, Annotation(2.0, label="7")], "P001") == ()
    assert trials_of("trial_end", "rating valence=3") == ()


def test_a_windows_path_keeps_its_backslashes():
    (trial,) = trials_of(r'trial_start stimulus="new films\tiger.mp4"', "trial_end")
    assert trial.stimulus == r"new films\tiger.mp4"


@given(st.text(min_size=1))
def test_any_text_survives_a_marker(text):
    marker = Annotation(0.0, label=write_marker(Mark.TRIAL_START, stimulus=text, number=3))
    assert read_marker(marker) == (Mark.TRIAL_START, {"stimulus": text, "number": "3"})
