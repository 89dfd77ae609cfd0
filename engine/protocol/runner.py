"""Steps through a study's trials. All that it decides leaves it as markers."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from enum import StrEnum

from affectscope.engine.protocol.markers import (
    Mark,
    skipped_numbers,
    trial_number,
    trials_from_markers,
    write_marker,
)
from affectscope.engine.protocol.study import Stimulus, Study
from affectscope.engine.recording import Annotation, RatingRule, Trial

# A file that has not begun to play by then never will.
_LOADING_LIMIT_S = 15.0


class Phase(StrEnum):
    INSTRUCTIONS = "instructions"
    BASELINE = "baseline"
    BREAK = "break"
    FIXATION = "fixation"
    LOADING = "loading"
    STIMULUS = "stimulus"
    RATING = "rating"
    REST = "rest"
    PAUSED = "paused"
    DONE = "done"


class TrialRunner:
    """Given the `earlier` markers of an interrupted session, it goes on where that one stopped.

    A stimulus is LOADING until the screen reports it `shown`: only then does its trial start.
    """

    def __init__(
        self,
        study: Study,
        participant: str,
        clock: Callable[[], float],
        send: Callable[[Annotation], object],
        *,
        earlier: Sequence[Annotation] = (),
        rule: RatingRule = RatingRule(),  # noqa: B008
    ) -> None:
        self.study, self._participant, self._rule = study, participant, rule
        self._steps, self._ratings = study.design.procedure, study.design.ratings
        self._clock, self._send = clock, send
        self._markers = sorted(earlier, key=lambda annotation: annotation.onset_s)
        self.order = study.order_for(participant)
        self._restore_reserves()
        self._find_place()
        self.problem = ""
        self._scales: list[str] = []
        self._baseline_skipped = False
        self.step = 0  # Rises with every change of phase, also from one scale to the next.
        self._enter(Phase.INSTRUCTIONS)

    @property
    def stimulus(self) -> Stimulus | None:
        """The stimulus of the trial in progress, or of the next one."""
        return self.order[self.index] if self.index < len(self.order) else None

    @property
    def scale(self) -> str:
        """The rating being asked for."""
        return self._scales[0] if self.phase is Phase.RATING else ""

    @property
    def remaining_s(self) -> float | None:
        return None if self._limit_s is None else max(0.0, self._limit_s - self.elapsed_s)

    @property
    def elapsed_s(self) -> float:
        return self._clock() - self._entered_s

    @property
    def trials(self) -> list[Trial]:
        """The finished trials and baselines that count."""
        made = trials_from_markers(self._markers, self._participant)
        return [trial for trial in made if not trial.exclusion]

    def advance(self) -> None:
        """Move on if the phase has run out. Call it often."""
        if self.remaining_s != 0:
            return
        if self.phase is Phase.BASELINE:
            self._mark(Mark.BASELINE_END)
            self._begin_trial()
        elif self.phase is Phase.FIXATION:
            self._enter(Phase.LOADING, _LOADING_LIMIT_S)
        elif self.phase is Phase.LOADING:
            self.failed("it did not start")
        elif self.phase is Phase.STIMULUS:
            self.end_stimulus(early=False)
        elif self.phase is Phase.RATING:
            self._ask(self._scales[1:])
        elif self.phase is Phase.REST:
            self._begin_trial(may_break=True)

    def proceed(self) -> None:
        """Leave the instructions, or the break between two blocks."""
        if self.phase in (Phase.INSTRUCTIONS, Phase.BREAK):
            self._begin()

    def shown(self, ago_s: float = 0.0) -> None:
        if self.phase is Phase.LOADING and (stimulus := self.stimulus):
            self._enter(Phase.STIMULUS, stimulus.duration_s)
            self._entered_s -= ago_s
            self._mark(
                Mark.TRIAL_START,
                ago_s,
                number=self.index + 1,
                stimulus=stimulus.name,
                condition=stimulus.condition,
                label=stimulus.label,
                block=stimulus.block,
                scale=f"1..{self._ratings.points}",
            )

    def failed(self, cause: str) -> None:
        """The stimulus cannot be presented: wait for the operator to try again or skip it."""
        if self.phase in (Phase.LOADING, Phase.STIMULUS) and (stimulus := self.stimulus):
            self._interrupt("Could not be presented")
            self.pause()
            self.problem = f"{stimulus.file or stimulus.name} could not be presented: {cause}"

    def end_stimulus(self, *, early: bool = True) -> None:
        if self.phase is Phase.STIMULUS:
            self._mark(Mark.TRIAL_END, ended_early="yes" if early else "")
            self._ask(list(self._ratings.names))

    def rate(self, value: int) -> None:
        if self.phase is Phase.RATING and 1 <= value <= self._ratings.points:
            self._mark(Mark.RATING, **{self.scale: value})
            self._ask(self._scales[1:])

    def pause(self) -> None:
        """A stimulus or baseline cut short is excluded, and starts afresh on `resume`."""
        if self.phase in (Phase.PAUSED, Phase.DONE, Phase.INSTRUCTIONS):
            return
        self._scales = self._scales if self.phase is Phase.RATING else []
        self._interrupt("Paused")
        self._mark(Mark.PAUSE)
        self._enter(Phase.PAUSED)

    def resume(self) -> None:
        if self.phase is Phase.PAUSED:
            self._mark(Mark.RESUME)
            if self._scales:
                self._ask(self._scales)
            else:
                self._begin()

    def skip(self) -> None:
        """Leave out the baseline or trial in progress, or else the next one."""
        if self.phase in (Phase.DONE, Phase.INSTRUCTIONS):
            return
        if self._scales:  # The stimulus was seen in full, so only its ratings are left out.
            self._ask([])
            return
        self._interrupt("Skipped")
        if self._needs_baseline():
            self._baseline_skipped = True
        elif self.stimulus:
            self._mark(Mark.TRIAL_SKIP, number=self.index + 1)
            self.index += 1
        self._begin()

    def repeat(self) -> None:
        """Exclude the latest trial or baseline, finished or not, and present it again."""
        if self.phase in (Phase.BASELINE, Phase.STIMULUS):
            self._interrupt("Repeated")
        elif self.phase not in (Phase.INSTRUCTIONS, Phase.LOADING):
            latest = trials_from_markers(self._markers, self._participant)[-1:]
            if latest and not latest[0].exclusion:
                self._mark(Mark.TRIAL_REJECT, reason="Repeated")
                self._find_place()
        else:
            return
        self._scales = []
        self._begin()

    def stop(self) -> None:
        """The recording is ending."""
        self._interrupt("The session was stopped")
        self._enter(Phase.DONE)

    def _begin(self) -> None:
        if self._needs_baseline():
            self._enter(Phase.BASELINE, self._steps.baseline_s)
            self._mark(Mark.BASELINE_START)
        else:
            self._begin_trial()

    def _needs_baseline(self) -> bool:
        wanted = self._steps.baseline_s > 0 and not self._baseline_skipped
        return wanted and not self.trials

    def _begin_trial(self, *, may_break: bool = False) -> None:
        while self.index + 1 in self._settled:
            self.index += 1
        if self.stimulus is None:
            self._add_reserve()
        if self.stimulus is None:
            self._enter(Phase.DONE)
        elif may_break and self.stimulus.block != self.order[self.index - 1].block:
            self._enter(Phase.BREAK)
        else:
            self._enter(Phase.FIXATION, self._steps.fixation_s)
            self._mark(Mark.FIXATION)

    def _ask(self, scales: list[str]) -> None:
        self._scales = scales
        if scales:
            self._enter(Phase.RATING, self._ratings.timeout_s or None)
        else:
            self.index += 1
            self._enter(Phase.REST, self._steps.rest_s)

    def _interrupt(self, reason: str) -> None:
        if self.phase in (Phase.BASELINE, Phase.STIMULUS):
            self._mark(Mark.TRIAL_REJECT, reason=reason)
            self._enter(Phase.FIXATION)

    def _find_place(self) -> None:
        """Go to the first trial that was neither finished nor skipped."""
        self._settled = set(map(trial_number, self.trials)) | skipped_numbers(self._markers)
        places = range(len(self.order))
        self.index = next((i for i in places if i + 1 not in self._settled), len(self.order))

    def _add_reserve(self) -> None:
        """One more stimulus, aimed at the quadrant that the ratings have left shortest."""
        counts = Counter(self._rule.quadrant(t.valence, t.arousal, t.scale) for t in self.trials)
        unused = [s for s in self.study.design.stimuli if s.reserve and s not in self.order]
        wanted = [s for s in unused if counts[s.condition] < self._steps.least_per_quadrant]
        if wanted:
            self.order.append(min(wanted, key=lambda stimulus: counts[stimulus.condition]))

    def _restore_reserves(self) -> None:
        reserves = {s.name: s for s in self.study.design.stimuli if s.reserve}
        begun = trials_from_markers(self._markers, self._participant)
        used = dict.fromkeys(trial.stimulus for trial in begun if trial.stimulus in reserves)
        self.order += [reserves[name] for name in used]

    def _enter(self, phase: Phase, limit_s: float | None = None) -> None:
        self.phase, self._limit_s, self._entered_s = phase, limit_s, self._clock()
        self.problem = ""
        self.step += 1

    def _mark(self, mark: Mark, ago_s: float = 0.0, /, **fields: object) -> None:
        # Markers are read in time order, so no two may share a time or change places.
        earliest_s = self._markers[-1].onset_s + 1e-6 if self._markers else -math.inf
        annotation = Annotation(
            max(self._clock() - ago_s, earliest_s), label=write_marker(mark, **fields)
        )
        self._markers.append(annotation)
        self._send(annotation)
