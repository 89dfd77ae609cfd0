"""Keeps the chosen streams connected as they start late, die and return, and no others."""

from collections import deque
from collections.abc import Iterable, Sequence

import pylsl

from affectscope.engine.acquisition.description import OUTPUT_SOURCE
from affectscope.engine.acquisition.discovery import Sighting
from affectscope.engine.acquisition.inlet import Chunk, Inlet
from affectscope.engine.acquisition.status import Flow
from affectscope.engine.sessions.header import StreamHeader

# Two devices of one name answer in the same or the next round of discovery.
_RIVAL_WAIT_S = 1.2
_STALL_S = 2.0
_RETRY_S = 0.3
_RATE_WINDOW_S = 5.0


class Tap:
    """One stream of the session, through all its connections."""

    def __init__(self, header: StreamHeader) -> None:
        self.header = header
        self.heard_at: float | None = None
        self.others: set[str] = set()  # Outlets that lived at the same time as this one.
        self.former: set[str] = set()
        self._inlet: Inlet | None = None
        self._left: list[Inlet] = []
        self._made_at = pylsl.local_clock()
        self._tried_at = -_RETRY_S
        self._is_listed = True
        self._counts: deque[tuple[float, int]] = deque()

    @property
    def uid(self) -> str:
        return self._inlet.uid if self._inlet else self.header.uid

    @property
    def is_open(self) -> bool:
        return self._inlet is not None and bool(self._inlet.opened_at) and not self._inlet.is_lost

    def take(self) -> list[Chunk]:
        finished = [inlet for inlet in self._left if inlet.is_lost]
        chunks = []
        for inlet in filter(None, (*self._left, self._inlet)):
            chunks += [inlet.chunks.popleft() for _ in range(len(inlet.chunks))]
        self._left = [inlet for inlet in self._left if inlet not in finished]
        if chunks:
            self.heard_at = chunks[-1].received
            before = self._counts[-1][1] if self._counts else 0
            self._counts.append((self.heard_at, before + sum(len(c.stamps) for c in chunks)))
            while len(self._counts) > 2 and self._counts[0][0] < self.heard_at - _RATE_WINDOW_S:
                self._counts.popleft()
        return chunks

    def measured_rate_hz(self, now: float) -> float | None:
        """In the data's own time, so a sped-up replay shows its nominal rate."""
        if not self.header.is_regular or self.flow(now) is not Flow.FLOWING or not self._counts:
            return None
        (began, first), (ended, last) = self._counts[0], self._counts[-1]
        return (last - first) / (ended - began) / self.header.speed if ended - began > 1 else None

    def flow(self, now: float) -> Flow:
        inlet, header = self._inlet, self.header
        if inlet and inlet.opened_at and inlet.received == header.replay_samples:
            return Flow.ENDED if header.is_regular or inlet.is_lost else Flow.FLOWING
        if not (inlet and inlet.opened_at):
            is_new = self.heard_at is None and now - self._made_at < _STALL_S
            return Flow.CONNECTING if is_new else Flow.STALLED
        if inlet.is_lost or not (header.is_regular or self._is_listed):
            return Flow.STALLED
        if not header.is_regular:
            return Flow.FLOWING
        silence_s = now - (self.heard_at or inlet.opened_at)
        if silence_s > max(_STALL_S, 2.5 / header.rate_hz / header.speed):
            return Flow.STALLED
        return Flow.FLOWING if self.heard_at else Flow.CONNECTING

    def follow(self, alike: Sequence[Sighting], taken: set[str], now: float) -> None:
        """`alike` have this stream's identity; `taken` are the uids of all taps."""
        by_uid = {sighting.header.uid: sighting for sighting in alike if sighting.header}
        self._is_listed = self.uid in by_uid
        if self.is_open:
            self.others |= {uid for uid, s in by_uid.items() if self._outlived(s, now)} - {self.uid}
        is_busy = self._inlet is not None and not self._inlet.is_lost
        if (is_busy and self.flow(now) is not Flow.STALLED) or now < self._tried_at + _RETRY_S:
            return
        barred = taken | self.former | (set() if self.header.lasting_id else self.others)
        if heirs := [sighting for uid, sighting in by_uid.items() if uid not in barred]:
            self.former.add(self.uid)
            self.connect(max(heirs, key=lambda sighting: sighting.seen_at), now)
        elif self._is_listed and not is_busy and self.flow(now) is not Flow.ENDED:
            self.connect(by_uid[self.uid], now)

    def _outlived(self, sighting: Sighting, now: float) -> bool:
        """Whether this one went on after the other appeared, which a restart would not."""
        alive_at = self.heard_at if self.header.is_regular else now
        return alive_at is not None and alive_at - sighting.seen_at > _RIVAL_WAIT_S

    def connect(self, sighting: Sighting, now: float) -> None:
        assert sighting.header
        self.close()
        self._left += filter(None, [self._inlet])
        self.header, self._tried_at = sighting.header, now
        self._inlet = Inlet(sighting.info, sighting.header)

    def close(self) -> None:
        if self._inlet:
            self._inlet.close()


class Taps:
    """`choices` of None takes every stream. `refused` explains each choice that is ambiguous."""

    def __init__(self) -> None:
        self.all: list[Tap] = []
        self.choices: Sequence[str] | None = ()
        self.refused: dict[str, str] = {}
        self.strangers: list[str] = []

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple(choice for choice in self.choices or () if not self._taps_of(choice))

    def choose(self, choices: Sequence[str] | None) -> bool:
        """Whether a stream was dropped."""
        self.choices = choices
        dropped = [tap for tap in self.all if not self._is_wanted(tap.header)]
        for tap in dropped:
            tap.close()
            self.all.remove(tap)
        return bool(dropped)

    def expect(self, headers: Iterable[StreamHeader]) -> None:
        """Continue a journal's streams, in place of any other devices of their names."""
        wanted = [header for header in headers if self._is_wanted(header)]
        names, identities = {h.name for h in wanted}, [h.identity for h in wanted]
        for tap in list(self.all):
            if tap.header.identity in identities:
                identities.remove(tap.header.identity)
                wanted.remove(next(h for h in wanted if h.identity == tap.header.identity))
            elif tap.header.name in names:
                tap.close()
                self.all.remove(tap)
        self.all += map(Tap, wanted)

    def update(self, sightings: Sequence[Sighting], now: float) -> None:
        described = [(sighting, sighting.header) for sighting in sightings if sighting.header]
        for tap in self.all:
            alike = [s for s, header in described if header.identity == tap.header.identity]
            tap.follow(alike, {each.uid for each in self.all}, now)
        self.refused, self.strangers = {}, []
        for choice in [None] if self.choices is None else self.choices:
            free = [(s, header) for s, header in described if self._is_free(header, choice)]
            for sighting in self._admitted(free, choice, sightings, now):
                assert sighting.header
                self.all.append(tap := Tap(sighting.header))
                tap.connect(sighting, now)

    def _is_free(self, header: StreamHeader, choice: str | None) -> bool:
        """Whether it answers to the choice, and is not, and could not become, a tap's outlet."""
        is_ours = header.source_id.startswith(OUTPUT_SOURCE)
        answers = not is_ours if choice is None else header.answers_to(choice)
        alike = (tap for tap in self.all if tap.header.identity == header.identity)
        return answers and all(header.uid in tap.others - tap.former - {tap.uid} for tap in alike)

    def _admitted(
        self,
        free: list[tuple[Sighting, StreamHeader]],
        choice: str | None,
        sightings: Sequence[Sighting],
        now: float,
    ) -> list[Sighting]:
        if choice is None or not free:
            return [sighting for sighting, _ in free]
        if taps := self._taps_of(choice):
            return [s for s, header in free if self._joins(header, taps, now)]
        headers = [header for _, header in free]
        kinds = {(header.name, header.type) for header in headers}
        if len({header.sender for header in headers}) > 1 or len(kinds) < len(headers):
            self.refused[choice] = _ambiguity(choice, headers)
            return []
        is_exact = choice == headers[0].choice and headers[0].lasting_id
        waited = now - min(sighting.seen_at for sighting, _ in free) > _RIVAL_WAIT_S
        unheard = any(
            s.name == headers[0].name and not s.header and not s.problem for s in sightings
        )
        return [sighting for sighting, _ in free] if is_exact or (waited and not unheard) else []

    def _joins(self, header: StreamHeader, taps: list[Tap], now: float) -> bool:
        """The chosen device may add a stream, or return with other channels. No other may."""
        same_kind = [tap for tap in taps if tap.header.type == header.type]
        are_gone = all(tap.flow(now) in (Flow.STALLED, Flow.ENDED) for tap in same_kind)
        is_twin = any(header.uid in tap.others for tap in same_kind)
        if are_gone and not is_twin and header.sender == taps[0].header.sender:
            return True
        if are_gone and same_kind:
            self.strangers.append(f"{header.choice} is another device, so it is not recorded.")
        return False

    def _taps_of(self, choice: str) -> list[Tap]:
        return [tap for tap in self.all if tap.header.answers_to(choice)]

    def _is_wanted(self, header: StreamHeader) -> bool:
        return self.choices is None or any(map(header.answers_to, self.choices))


def _ambiguity(choice: str, headers: Sequence[StreamHeader]) -> str:
    exact = sorted({header.choice for header in headers})
    if len(exact) == 1:
        return f"Two streams are both {exact[0]!r}. Give one of them another name or source id."
    return f"{choice!r} could mean {' or '.join(map(repr, exact))}. Name one of those."
