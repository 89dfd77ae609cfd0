from dataclasses import dataclass, replace

import numpy as np
import pytest
from PySide6.QtCore import Qt

from affectscope.engine.acquisition.replay import Replay
from affectscope.engine.protocol import calibration
from affectscope.engine.protocol.markers import NEVER_ENDED, trial_number
from affectscope.engine.protocol.runner import Phase
from affectscope.engine.protocol.study import Ratings, Study, bundled_study, study_of_session
from affectscope.engine.readers import find_sources, read
from affectscope.engine.recording import Purpose, Segment
from affectscope.engine.simulation.participant import State, simulate
from tests.gui.bench.hands import click, until

ANSWERS = {"HVHA": (8, 8), "HVLA": (8, 2), "LVHA": (2, 8), "LVLA": (2, 2)}
STUDY = """
name = "Three words"
streams = [{streams}]
mains_hz = 50
[procedure]
baseline_s = 0.5
fixation_s = 0.1
rest_s = 0
[ratings]
timeout_s = 0
""" + "".join(
    f'[[stimuli]]\nname = "{word}"\ntext = "{word}"\nduration_s = 900\n' for word in "abc"
)


class Sitter:
    """A simulated person whose body is in whichever quadrant `feels` names."""

    def __init__(self):
        self.feels = "HVLA"
        rates_hz = {"eeg": 128.0, "emg": 256.0}
        bodies = {
            name: simulate([State(0.0, *ratings)], 120.0, rates_hz=rates_hz).recording
            for name, ratings in ANSWERS.items()
        }
        streams = [
            replace(
                stream,
                segments=(Segment(0, 30 * stream.sample_count, 0.0, stream.rate_hz),),
                source=_Following(self, {q: b.streams[n].read() for q, b in bodies.items()}),
            )
            for n, stream in enumerate(bodies["HVLA"].streams)
        ]
        self.recording = replace(bodies["HVLA"], streams=tuple(streams))


@dataclass
class _Following:
    sitter: Sitter
    samples: dict

    def read(self, first, stop, rows=None):
        return self.samples[self.sitter.feels].take(np.arange(first, stop), axis=1, mode="wrap")


@pytest.fixture
def sitter(monkeypatch):
    monkeypatch.setattr("affectscope.engine.acquisition.replay._READ_AHEAD_VALUES", 1)
    sitter = Sitter()
    with Replay(sitter.recording, speed=6) as replay:
        replay.start()
        yield sitter


@pytest.fixture
def short_calibration(monkeypatch):
    """The bundled block's first three scenes for each quadrant, with shorter times."""
    design = bundled_study("calibration").design
    times = {"baseline_s": 5, "fixation_s": 1, "rest_s": 0, "least_per_quadrant": 3}
    changes = {
        "stimuli": tuple(s.model_copy(update={"duration_s": 4.2}) for s in design.stimuli[:12]),
        "procedure": design.procedure.model_copy(update=times),
        "ratings": Ratings(timeout_s=0),
    }
    monkeypatch.setattr(
        calibration, "bundled_study", lambda _: Study(design.model_copy(update=changes))
    )


def study_file(folder, streams):
    path = folder / "study.toml"
    path.write_text(STUDY.format(streams=", ".join(f'"{name}"' for name in streams)))
    return path


def sit_through_a_trial(hands, valence, arousal):
    hands.reach(Phase.STIMULUS)
    hands.press(Qt.Key.Key_Escape)
    hands.rate(valence)
    hands.rate(arousal, by_mouse=True)


@pytest.mark.timeout(600)
def test_a_study_runs_from_set_up_through_ratings_and_calibration_to_live_quadrants(
    hands, sitter, short_calibration, tmp_path
):
    bench, desk = hands.bench, hands.desk
    hands.open_study(study_file(tmp_path, ["Simulated EEG", "Simulated EMG"]))
    assert bench.bar.participant.text() == "P001"
    until(lambda: bench.electrodes.headline.text() == "All good: 10 of 10")
    assert len(bench.electrodes.head.tones) == 8 and bench.readouts.readings
    assert "marked as real" in hands.record()

    hands.start_trials()
    hands.reach(Phase.STIMULUS)
    assert bench.trials.headline.text() == "Trial 1 of 3"
    assert bench.estimate.hidden.isChecked(), "one screen is the participant's too"
    sit_through_a_trial(hands, 7, 3)
    hands.reach(Phase.STIMULUS)
    click(bench.trials.skip)
    hands.reach(Phase.STIMULUS)
    hands.press(Qt.Key.Key_Escape)
    hands.rate(2)
    click(bench.trials.skip)
    hands.reach(Phase.DONE)
    session = read(hands.stop())

    order = [stimulus.name for stimulus in desk.study.order_for("P001")]
    kept = [(t.stimulus, t.valence, t.arousal) for t in session.trials[1:] if not t.exclusion]
    assert kept == [(order[0], 7, 3), (order[2], 2, None)]
    assert session.baseline and study_of_session(session.metadata) == desk.study
    assert len(session.metadata["electrode_check"]) == 10
    assert set(until(lambda: bench.summary.usable)) == {"eeg", "emg"}
    faults = {finding.topic: finding.text for finding in bench.summary.findings if not finding.fine}
    assert "2 found, of 3 expected. Skipped: 2." in faults["Trials"]
    assert faults["Ratings"] == "1 missing: arousal of trial 3."

    click(bench.estimate.calibrate)
    assert "3 rated trials" in hands.answer("Start")
    hands.answer("Record")
    hands.reach(Phase.INSTRUCTIONS)
    hands.press(Qt.Key.Key_Space)
    for stimulus in hands.reach(Phase.BASELINE).order:
        sitter.feels = stimulus.condition
        for value in ANSWERS[stimulus.condition]:
            hands.rate(value)
    card = until(lambda: desk.card or bench.banners.notice.text(), 400)
    assert (card.name, card.above_chance) == ("P001-personal", True)

    hands.press("h")
    for sitter.feels in ("HVHA", "LVLA"):
        until(lambda: bench.estimate.plane.probabilities.get(sitter.feels, 0) > 0.4)
    assert bench.estimate.plane.isVisible()
    assert f"{card.validation.balanced_accuracy:.2f}" in bench.estimate.about.text()
    assert [s.path.name for s in find_sources([tmp_path / "sessions"]).sources] == ["P001.h5"]

    bench.summary.next_wanted.emit()
    assert (desk.participant, desk.card) == ("P002", None)


def test_after_a_crash_the_next_start_resumes_at_the_right_trial(sit_down, counter, tmp_path):
    counter("Amplifier")
    before = sit_down()
    before.open_study(study_file(tmp_path, ["Amplifier"]))
    before.bench.set_up.set_purpose(Purpose.PILOT)
    until(lambda: before.desk.status.streams)
    before.record()
    before.start_trials()
    sit_through_a_trial(before, 4, 6)
    order = before.reach(Phase.STIMULUS).order
    until(lambda: len(before.desk.session.recording().trials) == 3)
    before.leave()
    (tmp_path / "study.toml").write_text('name = "Edited since"')

    after = sit_down()
    until(after.bench.recovery.isVisible)
    assert "safe up to" in after.bench.recovery.text.text()
    click(after.bench.recovery.resume)
    until(lambda: after.bench.trials.headline.text() == "1 of 3 done")
    after.start_trials()
    sit_through_a_trial(after, 1, 9)
    sit_through_a_trial(after, 5, 5)
    session = read(after.stop())

    found = [(trial_number(t), t.stimulus, t.valence, t.exclusion) for t in session.trials[1:]]
    a, b, c = (stimulus.name for stimulus in order)
    assert found == [(1, a, 4, ""), (2, b, None, NEVER_ENDED), (2, b, 1, ""), (3, c, 5, "")]
    assert (session.participant, session.purpose) == ("pilot-001", Purpose.PILOT)
    assert len(session.streams[0].gaps) == 1
