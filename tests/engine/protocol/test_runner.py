from hypothesis import given
from hypothesis import strategies as st

from affectscope.engine.protocol.markers import NEVER_ENDED, trial_number, trials_from_markers
from affectscope.engine.protocol.runner import Phase, TrialRunner
from affectscope.engine.protocol.study import Study, bundled_study

EXAMPLE = bundled_study("example_study")
ANSWERS = {"HVHA": (8, 8), "HVLA": (8, 2), "LVHA": (2, 8), "LVLA": (2, 2)}


class Sitting:
    """A runner on a clock that the test winds."""

    def __init__(self, study: Study = EXAMPLE, earlier=()):
        self.markers = list(earlier)
        self.now_s = max((marker.onset_s for marker in earlier), default=0.0)
        clock = lambda: self.now_s  # noqa: E731
        self.runner = TrialRunner(study, "P001", clock, self.markers.append, earlier=earlier)

    @property
    def trials(self):
        return [t for t in trials_from_markers(self.markers, "P001") if not t.is_baseline]

    def step(self):
        runner = self.runner
        if runner.phase is Phase.LOADING:
            runner.shown()
        elif runner.remaining_s is None:
            runner.proceed()
            runner.resume()
        else:
            self.now_s += runner.remaining_s + 1e-9
            runner.advance()

    def until(self, phase, number=None):
        for _ in range(1000):
            if self.runner.phase is phase and number in (None, self.runner.index + 1):
                return self.runner
            self.step()
        raise AssertionError(f"{phase} never came")


def test_a_study_runs_through_its_phases_with_a_break_between_blocks():
    sitting, phases = Sitting(), []
    while sitting.runner.phase is not Phase.DONE:
        phases.append(sitting.runner.phase.value)
        sitting.step()
    trial = ["fixation", "loading", "stimulus", "rating", "rating", "rest"]
    assert phases == ["instructions", "baseline", *trial * 2, "break", *trial * 2]
    assert [t.stimulus for t in sitting.trials] == [s.name for s in EXAMPLE.order_for("P001")]
    assert [round(t.duration_s, 3) for t in sitting.trials] == [20] * 4


def test_a_missed_rating_stays_missing():
    sitting = Sitting()
    sitting.until(Phase.RATING)
    sitting.step()
    sitting.runner.rate(10)
    sitting.runner.rate(3)
    assert (sitting.trials[0].valence, sitting.trials[0].arousal) == (None, 3)


def test_a_trial_starts_when_its_stimulus_appears_and_one_key_ends_it():
    sitting = Sitting()
    runner = sitting.until(Phase.LOADING)
    sitting.now_s += 0.75
    runner.shown(ago_s=0.25)
    appeared_s = sitting.now_s - 0.25
    sitting.now_s += 1.75
    runner.end_stimulus()
    (trial,) = sitting.trials
    assert (trial.onset_s, round(trial.duration_s, 3)) == (appeared_s, 2)
    assert (trial.extra["ended_early"], runner.phase) == ("yes", Phase.RATING)


def test_a_paused_stimulus_is_excluded_and_shown_again():
    sitting = Sitting()
    sitting.until(Phase.STIMULUS, 2).pause()
    sitting.until(Phase.DONE)
    found = [(trial_number(trial), trial.exclusion) for trial in sitting.trials]
    assert found == [(1, ""), (2, "Paused"), (2, ""), (3, ""), (4, "")]


def test_a_pause_between_ratings_keeps_the_trial():
    sitting = Sitting()
    runner = sitting.until(Phase.RATING)
    runner.rate(7)
    runner.pause()
    sitting.now_s += 600
    runner.advance()
    runner.resume()
    runner.rate(2)
    assert [(t.valence, t.arousal, t.exclusion) for t in sitting.trials] == [(7, 2, "")]


def test_repeat_takes_back_the_last_trial_and_skip_leaves_one_out():
    sitting = Sitting()
    sitting.until(Phase.FIXATION, 2).repeat()
    sitting.until(Phase.FIXATION, 3).skip()
    sitting.until(Phase.DONE)
    found = [(trial_number(trial), trial.exclusion) for trial in sitting.trials]
    assert found == [(1, "Repeated"), (1, ""), (2, ""), (4, "")]


def test_a_stimulus_that_never_starts_pauses_and_makes_no_trial():
    sitting = Sitting()
    runner = sitting.until(Phase.LOADING)
    sitting.now_s += 60
    runner.advance()
    assert (runner.phase, sitting.trials) == (Phase.PAUSED, [])
    assert "could not be presented" in runner.problem


def test_after_a_crash_it_resumes_at_the_interrupted_trial_without_a_second_baseline():
    before = Sitting()
    before.until(Phase.FIXATION, 2).skip()
    before.until(Phase.STIMULUS, 3)
    after = Sitting(earlier=before.markers)
    after.until(Phase.DONE)
    found = [(trial_number(trial), trial.exclusion) for trial in after.trials]
    assert found == [(1, ""), (3, NEVER_ENDED), (3, ""), (4, "")]
    assert after.runner.order == before.runner.order
    assert [marker.label for marker in after.markers].count("baseline_start") == 1


def test_reserves_are_added_only_for_a_quadrant_that_the_ratings_left_short():
    sitting = Sitting(bundled_study("calibration"))
    unmoved = {"grey-day", "farewell", "waiting-room"}
    while (runner := sitting.runner).phase is not Phase.DONE:
        if runner.phase is Phase.RATING:
            felt = "HVLA" if runner.stimulus.name in unmoved else runner.stimulus.condition
            for value in ANSWERS[felt]:
                runner.rate(value)
        sitting.step()
    assert [trial.condition for trial in sitting.trials[20:]] == ["LVLA", "LVLA"]
    assert Sitting(runner.study, sitting.markers).runner.order == runner.order


@given(
    st.lists(
        st.sampled_from(["step"] * 5 + ["pause", "repeat", "end_stimulus", "crash"]), max_size=80
    )
)
def test_whatever_the_operator_presses_each_trial_counts_exactly_once(presses):
    sitting = Sitting()
    for press in presses:
        if press == "crash":
            sitting = Sitting(earlier=sitting.markers)
        else:
            getattr(sitting if press == "step" else sitting.runner, press)()
    runner = sitting.until(Phase.DONE)
    assert [trial_number(trial) for trial in runner.trials] == [None, 1, 2, 3, 4]
