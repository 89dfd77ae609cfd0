import errno
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectscope.engine.errors import InputError
from affectscope.engine.recording import (
    Annotation,
    AnnotationKind,
    Baseline,
    Channel,
    ChannelRef,
    EventCorrection,
    Recording,
    Stream,
    Trial,
)
from affectscope.engine.sessions import edits
from affectscope.engine.sessions import edits_steps as steps
from affectscope.engine.sessions.edits import (
    Editor,
    apply_edits,
    edit_files,
    edits_fingerprint,
    edits_path,
)

ECG = ChannelRef("body", "ECG")
CUE = Annotation(3.0, 0.0, "cue")
REST = Trial("p1", 0, 10, "baseline")
RATED = Trial("p1", 20, 10, valence=2, arousal=8, stimulus="film", baseline=Baseline(0, 10))


def recording_in(folder, count=6000):
    channels = [Channel("ECG", "ecg", "mV"), Channel("EDA", "gsr", "µS")]
    stream = Stream.from_array("body", 100, channels, np.zeros((2, count)))
    return Recording((stream,), (REST, RATED), (CUE,), participant="p1", path=folder / "p1.edf")


@pytest.fixture
def original(tmp_path):
    return recording_in(tmp_path)


def make(editor, step):
    editor.edit(step.summary, [step.change])


def note(editor, text="cough", onset_s=5.0):
    mark = Annotation(onset_s, 0, text, AnnotationKind.NOTE)
    make(editor, steps.change_annotation(editor.recording, None, mark))


def labels(recording):
    return [mark.label for mark in recording.annotations]


def test_opening_writes_nothing(original, tmp_path):
    assert apply_edits(original) is original
    assert edits_fingerprint(original.path, "p1") == ""
    assert not list(tmp_path.iterdir())


def test_overlapping_spans_and_the_last_sample_come_back_exactly(original):
    editor = Editor(original)
    marks = [
        Annotation(10 / 3, 20 / 7, "Élan\n“2”", AnnotationKind.NOTE, (ECG,)),
        Annotation(4.1, 9 / 7, "", AnnotationKind.BAD),
        Annotation(5999 / 100, 1 / 100, "last", AnnotationKind.BAD, (ECG,)),
    ]
    for mark in marks:
        make(editor, steps.change_annotation(editor.recording, None, mark))
    make(editor, steps.change_annotation(editor.recording, marks[0], None))
    editor.undo()
    assert editor.recording.annotations == apply_edits(original).annotations == (CUE, *marks)


@given(st.lists(st.sampled_from(["edit", "undo", "redo", "reopen"]), max_size=12))
def test_undo_and_redo_work_as_a_stack_across_reopening(tmp_path_factory, actions):
    original = recording_in(tmp_path_factory.mktemp("edits"))
    editor, done, undone = Editor(original), [], []
    for number, action in enumerate(actions):
        if action == "edit":
            note(editor, str(number))
            done, undone = [*done, str(number)], []
        elif action == "undo":
            editor.undo()
            done, undone = done[:-1], undone + done[-1:]
        elif action == "redo":
            editor.redo()
            done, undone = done + undone[-1:], undone[:-1]
        else:
            editor = Editor(original)
        assert labels(editor.recording) == ["cue", *done]


def test_the_log_keeps_what_was_undone_and_the_fingerprint_moves(original):
    editor, prints = Editor(original), set()
    for act in (lambda: note(editor), editor.undo, editor.redo):
        act()
        prints.add(edits_fingerprint(original.path, "p1"))
    assert len(prints) == 3
    assert [(entry.action, entry.summary) for entry in Editor(original).log] == [
        (action, "Add note “cough” at 5.000 s") for action in ("edit", "undo", "redo")
    ]


def test_a_corrected_rating_leaves_the_other_fields_to_the_source(original):
    editor = Editor(original)
    make(editor, steps.change_trial(original, RATED, replace(RATED, valence=7)))
    assert editor.log[0].summary == "Change the trial from 20.000 to 30.000 s: valence 2 → 7"
    renamed = replace(RATED, participant="other", stimulus="song")
    edited = apply_edits(replace(original, trials=(renamed,), participant="other"))
    assert edited.trials == (replace(renamed, valence=7),)


def test_trials_follow_their_baseline_and_lose_it_when_it_is_excluded(original):
    editor, moved = Editor(original), replace(REST, onset_s=2, duration_s=6)
    make(editor, steps.change_trial(original, REST, moved))
    make(editor, steps.change_trial(editor.recording, None, Trial("p1", 40, 10, "task")))
    assert [trial.baseline for trial in editor.recording.trials[1:]] == [Baseline(2, 6)] * 2
    make(editor, steps.change_trial(original, moved, replace(moved, exclusion="talked")))
    assert editor.recording.trials[1].baseline is None and editor.recording.baseline is None


def test_a_channel_is_marked_without_touching_its_samples(original):
    make(Editor(original), steps.mark_channel(ECG, bad=True))
    [stream] = apply_edits(original).streams
    assert [channel.bad for channel in stream.channels] == [True, False]
    assert stream.source is original.streams[0].source


def test_an_event_moved_twice_is_one_removal_and_one_addition(original):
    editor = Editor(original)
    make(editor, steps.change_event(ECG, "beat", 1.0, 1.2))
    make(editor, steps.change_event(ECG, "beat", 1.2 + 1e-12, 1.4))
    assert apply_edits(original).corrections == (
        EventCorrection(ECG, "beat", 1.0, added=False),
        EventCorrection(ECG, "beat", 1.4, added=True),
    )


def test_an_edit_whose_trial_is_gone_is_reported(original):
    make(Editor(original), steps.change_trial(original, RATED, replace(RATED, exclusion="moved")))
    edited = apply_edits(replace(original, trials=(REST,)))
    assert edited.trials == (REST,) and "Left out 1 of Review's edits" in edited.notices[0]


def test_another_recording_of_the_same_name_does_not_get_the_edits(original, tmp_path):
    note(Editor(original))
    faster = replace(original, streams=(replace(original.streams[0], rate_hz=200),))
    for other in (recording_in(tmp_path, 7000), faster):
        edited = apply_edits(other)
        assert labels(edited) == ["cue"] and "kept, but not applied" in edited.notices[0]
    assert labels(apply_edits(original)) == ["cue", "cough"]


def test_dreamers_people_have_a_journal_each(original):
    one, other = (replace(original, format="DREAMER", participant=who) for who in ("d1", "d2"))
    note(Editor(one))
    assert labels(apply_edits(one)) == ["cue", "cough"] and labels(apply_edits(other)) == ["cue"]
    assert edits_fingerprint(one.path, "d1") and not edits_fingerprint(one.path, "d2")


def test_a_read_only_folder_sends_edits_home_and_both_journals_count(original, home, monkeypatch):
    note(Editor(original), "first")
    append = edits._append

    def refusing(journal, line):
        # Permissions do not stop a test that runs as root.
        if journal.parent == original.path.parent:
            raise OSError(errno.EROFS, "Read-only file system")
        append(journal, line)

    with monkeypatch.context() as patch:
        patch.setattr(edits, "_append", refusing)
        editor = Editor(original)
        editor.undo()
        note(editor, "second")
    note(Editor(original), "third")
    assert labels(apply_edits(original)) == ["cue", "second", "third"]
    beside, fallback = edit_files(original.path, "p1")
    assert beside == edits_path(original.path) and fallback.is_relative_to(home)


def test_an_edit_that_cannot_be_saved_is_not_made(original, monkeypatch):
    editor = Editor(original)
    note(editor)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        note(editor, "lost")
    assert labels(editor.recording) == labels(apply_edits(original)) == ["cue", "cough"]


def test_two_windows_lose_none_of_each_others_edits(original):
    one, other = Editor(original), Editor(original)
    note(one, "one")
    note(other, "other")
    assert labels(other.recording) == labels(apply_edits(original)) == ["cue", "one", "other"]


@given(st.integers(2, 200))
def test_a_line_torn_by_a_crash_costs_only_itself(tmp_path_factory, lost):
    original = recording_in(tmp_path_factory.mktemp("edits"))
    editor, journal = Editor(original), edits_path(original.path)
    note(editor, "kept")
    note(editor, "torn")
    journal.write_bytes(journal.read_bytes()[:-lost])
    note(Editor(original), "later")
    assert labels(apply_edits(original)) == ["cue", "kept", "later"]


def test_an_edit_survives_the_death_of_the_program(original, tmp_path):
    code = (
        "import os, pathlib, sys, tests.engine.sessions.test_edits as t;"
        "t.note(t.Editor(t.recording_in(pathlib.Path(sys.argv[1])))); os._exit(9)"
    )
    root = Path(__file__).parents[3]
    assert subprocess.call([sys.executable, "-c", code, str(tmp_path)], cwd=root) == 9
    assert labels(apply_edits(original)) == ["cue", "cough"]


def test_a_journal_of_version_1_opens(original):
    edits_path(original.path).write_text(
        '{"format_version":1,"time":"2026-01-05T10:00:00Z","action":"edit","summary":"x","id":"a",'
        '"recording":"6000 samples at 100 Hz","changes":['
        '{"target":"channel","channel":["body","ECG"],"bad":true},'
        '{"target":"event","channel":["body","ECG"],"kind":"beat","from_s":null,"to_s":2.5},'
        '{"target":"annotation","before":{"onset_s":3.0,"label":"cue"},"after":null},'
        '{"target":"trial","before":{"participant":"p1","onset_s":0,"duration_s":10},"after":null}]}'
    )
    note(Editor(original))
    edited = apply_edits(original)
    assert edited.streams[0].channels[0].bad and edited.corrections[0].time_s == 2.5
    assert labels(edited) == ["cough"] and len(edited.trials) == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [('{"format_version": 2}', "newer"), ("[]", "line 2"), ('{"format_version": 1}', "line 2")],
)
def test_a_newer_or_damaged_journal_is_refused_by_name(original, line, message):
    note(Editor(original))
    with edits_path(original.path).open("a") as journal:
        journal.write(line + "\n")
    with pytest.raises(InputError, match=rf"p1\.edf\.edits\.jsonl.*{message}"):
        apply_edits(original)


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        (Annotation(59, 2, "late"), "not within the recording"),
        (Annotation(1, 0, " "), "label"),
        (Annotation(1, 0, "", AnnotationKind.BAD), "needs a duration"),
        (replace(RATED, valence=12), "Valence 12 is not on the scale from 1 to 9"),
        (replace(RATED, duration_s=0), "needs a duration"),
        (replace(RATED, scale=(5, 1)), "runs upwards"),
    ],
)
def test_an_impossible_mark_is_refused(original, mark, message):
    change = steps.change_trial if isinstance(mark, Trial) else steps.change_annotation
    with pytest.raises(InputError, match=message):
        change(original, None, mark)
