import textwrap

import numpy as np
import psutil
import pylsl
import pytest

from affectscope.engine.acquisition import analysis_client
from affectscope.engine.acquisition.live import LiveSession
from affectscope.engine.acquisition.replay import Replay
from affectscope.engine.acquisition.status import Flow
from affectscope.engine.learning.estimator import Estimator
from affectscope.engine.learning.model_file import load_model
from affectscope.engine.simulation.participant import State, simulate
from tests.engine.acquisition.sources import saved, until

PLUGINS = """
    import time
    from typing import ClassVar

    from affectscope.engine.features.contract import Detections, Feature, Processor

    class Raises(Processor):
        signal: ClassVar[str] = "temperature"
        shared_modality: ClassVar[str] = "raises"
        features: ClassVar = (Feature("x", "", "Nothing."),)
        working_rate_hz: ClassVar[float] = 4.0

        def detect(self, window):
            raise ZeroDivisionError("oops")

        def measure(self, window, found):
            return {"x": 0.0}

    class Hangs(Raises):
        shared_modality: ClassVar[str] = "hangs"

        def detect(self, window):
            time.sleep(3600)
"""


@pytest.fixture(scope="module")
def person():
    return simulate([State(0, 8, 8)], 40).recording


def play(session, replay, out):
    session.set_model("demo")
    session.start(out)
    session.choose(replay.choices)
    until(lambda: len(session.status().streams) == len(replay.choices))
    replay.start()


def has_all_arrived(session):
    return all(stream.flow is Flow.ENDED for stream in session.status().streams)


def test_a_sped_up_replay_gets_an_estimate_each_second_that_can_be_computed_again(person, out):
    with LiveSession() as session, Replay(person, speed=20, wait=True) as replay:
        play(session, replay, out)
        readings = until(session.readings)
        psutil.Process(session.process_ids()["analysis"]).kill()
        until(lambda: has_all_arrived(session))
        recording, shown = saved(session), session.new_estimates()
    assert readings.readouts and len(readings.verdicts) == len(list(person.channels()))
    assert [estimate.time_s for estimate in shown] == list(range(1, 41))
    assert [e.probabilities for e in recording.estimates] == [e.probabilities for e in shown]
    assert recording.simulated and sum(estimate.label == "HVHA" for estimate in shown) > 25
    estimator = Estimator(load_model("demo"))
    for stored in recording.estimates:
        assert estimator.recompute(recording, stored).probabilities == stored.probabilities
    for stream in person.streams:
        assert np.array_equal(recording.stream(stream.name).read(), stream.read())


def test_plugins_that_raise_or_hang_are_switched_off(person, out, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("plugins")
    (folder / "faulty.py").write_text(textwrap.dedent(PLUGINS))
    (about := folder / "faulty-1.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: faulty\nVersion: 1\n")
    points = "[affectscope.processors]\nraises = faulty:Raises\nhangs = faulty:Hangs\n"
    (about / "entry_points.txt").write_text(points)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    monkeypatch.setattr(
        analysis_client.AnalysisClient,
        "_patience_s",
        lambda client: 0.5 if client._running == "hangs" else 120,
    )
    with LiveSession() as session, Replay(person, speed=20, wait=True) as replay:
        play(session, replay, out)
        until(lambda: has_all_arrived(session))
        recording = saved(session)
    notices = " ".join(recording.notices)
    assert "raises processor failed (ZeroDivisionError: oops), and is switched off" in notices
    assert "hangs processor gave no answer" in notices
    assert len(recording.estimates) == 40 and recording.estimates[-1].label
    assert recording.streams[0].sample_count == person.streams[0].sample_count


def test_estimates_go_out_over_lsl_and_a_missing_model_is_an_alarm(person):
    with LiveSession() as session, Replay(person, speed=5) as replay:
        session.set_model("no such model")
        until(lambda: any("no such model" in alarm for alarm in session.status().alarms))
        session.set_model("demo")
        session.choose(replay.choices)
        until(lambda: len(session.recording().streams) == len(replay.choices))
        inlet = pylsl.StreamInlet(
            pylsl.resolve_byprop("name", "Affectscope estimates", timeout=60)[0]
        )
        inlet.open_stream(30)
        assert inlet.info(30).get_channel_labels() == ["HVHA", "HVLA", "LVHA", "LVLA"]
        replay.start()
        assert np.isnan(inlet.pull_sample(60)[0]).all()
        until(lambda: sum(inlet.pull_sample(60)[0]) == pytest.approx(1))
