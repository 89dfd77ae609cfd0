"""Every beat, breath, response, blink and burst of a recording."""

import math
from bisect import bisect
from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING

from affectscope.engine.features.contract import Level
from affectscope.engine.features.registry import processors
from affectscope.engine.features.result import Event
from affectscope.engine.features.rows import runs_of
from affectscope.engine.features.settings import ProcessingSettings
from affectscope.engine.features.span import Analyser, Wanted
from affectscope.engine.progress import Progress, no_progress
from affectscope.engine.recording import Recording

if TYPE_CHECKING:
    import pandas as pd

# A long recording is searched in pieces, each with enough on either side to settle the filters.
_PIECE_S, _MARGIN_S = 120.0, 15.0
# Two pieces may time one event a little differently, so they meet where it cannot count twice.
_SAME_S = 0.1
_TIME = attrgetter("time_s")


def find_events(
    recording: Recording,
    settings: ProcessingSettings | None = None,
    progress: Progress = no_progress,
    on_notice: Callable[[str], None] = lambda notice: None,
) -> list[Event]:
    """In time order, on every channel that can have them, with the user's corrections.

    `on_notice` hears of channels and processors that gave fewer events than they should.
    """
    signals = {each.signal for each in processors(settings).values() if each.event_kinds}
    analyser = Analyser(recording, settings, signals=signals)
    pieces = [
        (start_s + step * (stop_s - start_s) / count, (stop_s - start_s) / count, start_s, stop_s)
        for start_s, stop_s, _ in runs_of(recording)
        for count in [math.ceil((stop_s - start_s) / _PIECE_S)]
        for step in range(count)
    ]
    events: list[Event] = []
    faults: dict[tuple[str, str], list[float]] = {}
    for done, (onset_s, duration_s, earliest_s, last_s) in enumerate(pieces):
        progress(done, len(pieces), "Finding events")
        start_s = max(earliest_s, onset_s - _MARGIN_S)
        stop_s = min(last_s, onset_s + duration_s + _MARGIN_S)
        result = analyser.analyse(start_s, stop_s, wanted=Wanted.EVENTS)
        for name, why in result.failures.items():
            on_notice(f"The {name} processor {why}.")
        for ref, verdict in result.verdicts.items():
            if verdict.level is Level.BAD:
                faults.setdefault((ref.label, verdict.reason.partition(":")[0]), []).append(onset_s)
        first, fresh, stop = (
            bisect(result.events, edge_s, key=_TIME)
            for edge_s in (onset_s - _SAME_S, onset_s + 2 * _SAME_S, onset_s + duration_s + _SAME_S)
        )
        seam = events[bisect(events, onset_s - 2 * _SAME_S, key=_TIME) :]
        own = [event for event in result.events[first:fresh] if not _repeats(event, seam)]
        events[len(events) - len(seam) :] = sorted(
            seam + own + result.events[fresh:stop], key=_TIME
        )
    for (label, fault), onsets_s in faults.items():
        where = f"{len(onsets_s)} of {len(pieces)} stretches, the first at {onsets_s[0]:.0f} s"
        on_notice(f"{label}: {fault}, in {where}.")
    progress(len(pieces), len(pieces), "Finding events")
    return events


def _repeats(event: Event, earlier: list[Event]) -> bool:
    return any(
        (one.channel, one.kind) == (event.channel, event.kind)
        and event.time_s <= one.time_s + _SAME_S
        for one in earlier
    )


def event_table(events: list[Event]) -> "pd.DataFrame":
    import pandas as pd

    rows = [
        {
            "time_s": event.time_s,
            "channel": event.channel.label,
            "kind": event.kind,
            "stream": event.channel.stream,
            **event.details,
        }
        for event in events
    ]
    columns = dict.fromkeys(["time_s", "channel", "kind", "stream", *(k for r in rows for k in r)])
    return pd.DataFrame(rows, columns=list(columns)).round({"time_s": 4})
