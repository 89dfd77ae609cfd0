from dataclasses import replace

import numpy as np
import pytest

from affectscope.engine.protocol.markers import trials_from_markers
from affectscope.engine.protocol.runner import Phase
from affectscope.engine.protocol.summary import SILENT_END, findings, usable_shares
from affectscope.engine.recording import ArraySource, Segment, Trial
from affectscope.engine.simulation.participant import simulate
from tests.engine.protocol.test_runner import EXAMPLE, Sitting

RATES_HZ = {"gsr": 8.0, "bvp": 64.0}


def summary_of(sitting, change=lambda stream: stream):
    made = simulate([], sitting.now_s, rates_hz=RATES_HZ).recording
    session = replace(
        made,
        streams=(change(made.streams[0]), made.streams[1]),
        annotations=tuple(sitting.markers),
        trials=trials_from_markers(sitting.markers, "P001"),
        metadata=EXAMPLE.session_metadata(),
    )
    return {finding.topic: finding for finding in findings(session)}


def rate(sitting, *numbers):
    for number in numbers:
        sitting.until(Phase.RATING, number).rate(3)
        sitting.runner.rate(7)


def test_a_whole_session_has_nothing_to_look_at():
    sitting = Sitting()
    rate(sitting, 1, 2, 3, 4)
    found = summary_of(sitting)
    assert all(finding.fine for finding in found.values())
    assert found["Trials"].text == "4 found, of 4 expected."


def test_it_names_skipped_and_unfinished_trials_missing_ratings_and_gaps():
    sitting = Sitting()
    sitting.until(Phase.RATING, 1).rate(5)
    sitting.until(Phase.FIXATION, 2).skip()
    rate(sitting, 3)
    sitting.until(Phase.STIMULUS, 4).stop()
    broken = (Segment(0, 80, 0.0, 8.0), Segment(80, 80, 14.0, 8.0))
    found = summary_of(sitting, lambda stream: replace(stream, segments=broken))
    assert found["Trials"].text.startswith("2 found, of 4 expected. Skipped: 2. Not completed: 4.")
    assert found["Ratings"].text == "1 missing: arousal of trial 1."
    assert "Simulated GSR has a gap (4.0 s) from 10 s, Simulated GSR ended" in found["Gaps"].text
    assert [topic for topic, f in found.items() if not f.fine] == ["Trials", "Ratings", "Gaps"]


def test_the_usable_share_is_that_of_the_trials():
    made = simulate([], 240.0, rates_hz=RATES_HZ).recording
    samples = made.streams[1].read().copy()
    samples[:, 120 * 64 :] = np.nan
    halved = replace(
        made, streams=(made.streams[0], replace(made.streams[1], source=ArraySource(samples)))
    )
    assert usable_shares(halved) == pytest.approx({"gsr": 1.0, "bvp": 0.5}, abs=0.06)
    early = replace(halved, trials=(Trial("P001", 20.0, 2.0), Trial("P001", 50.0, 60.0)))
    assert usable_shares(early)["bvp"] > 0.9


def test_a_session_that_outlasted_its_only_device_has_a_gap():
    made = simulate([], 20.0, rates_hz={"gsr": 8.0}).recording
    (gaps,) = (f for f in findings(replace(made, metadata={SILENT_END: 30.0})) if not f.fine)
    assert gaps.text == "No stream sent anything in the last 30 s before Stop."
