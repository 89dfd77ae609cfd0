"""The simulated participant of rehearsals and of the demo, who never tires."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from affectscope.engine.acquisition.replay import Replay
from affectscope.engine.recording import SampleArray, Segment, Stream

MODEL = "demo"
_LOOP_S = 480.0
_LOOPS = 180


@dataclass(frozen=True, eq=False)
class _Looped:
    samples: SampleArray

    def read(self, first: int, stop: int, rows: Sequence[int] | None = None) -> SampleArray:
        block: SampleArray = self.samples.take(np.arange(first, stop), axis=1, mode="wrap")
        return block if rows is None else block[list(rows)]


def _looped(stream: Stream) -> Stream:
    whole = Segment(0, stream.sample_count * _LOOPS, 0.0, stream.rate_hz)
    return replace(stream, segments=(whole,), source=_Looped(stream.read()))


class Simulator:
    """Streams over LSL until closed. Simulators of different names are different devices."""

    def __init__(self, name: str) -> None:
        from affectscope.engine.simulation.participant import demo_simulation

        self._simulation = demo_simulation(_LOOP_S)
        streams = tuple(map(_looped, self._simulation.recording.streams))
        self._replay = Replay(
            replace(self._simulation.recording, streams=streams, participant=name)
        )
        self._replay.start()
        self.choices = self._replay.choices

    def states(self, now_s: float, past_s: float) -> list[tuple[float, float, str]]:
        """Each recent state's onset, stop and quadrant, on an axis whose present is `now_s`."""
        played_s = self._replay.position_s
        first, last = (int(max(time_s, 0) // _LOOP_S) for time_s in (played_s - past_s, played_s))
        begun = [
            (onset_s - played_s + now_s, state.quadrant)
            for loop in range(first, last + 1)
            for state in self._simulation.states
            if (onset_s := loop * _LOOP_S + state.onset_s) <= played_s
        ]
        stops_s = [*(onset_s for onset_s, _ in begun[1:]), now_s]
        return [
            (onset_s, stop_s, name) for (onset_s, name), stop_s in zip(begun, stops_s, strict=True)
        ]

    def close(self) -> None:
        self._replay.close()
