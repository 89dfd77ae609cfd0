import numpy as np

from affectscope.engine.acquisition.live import LiveSession
from affectscope.engine.acquisition.replay import Replay
from affectscope.engine.features.extract import load_features
from affectscope.engine.features.span import analyse_span
from affectscope.engine.readers import read
from affectscope.engine.sessions.hdf5 import write_session
from affectscope.engine.simulation.participant import State, simulate
from tests.engine.acquisition.sources import saved, until


def test_live_replayed_and_offline_features_of_the_same_samples_are_equal(tmp_path):
    original = tmp_path / "original.h5"
    write_session(simulate([State(0, 7, 3)], 32, seed=8).recording, original)
    table = load_features([original], window_s=15)
    offline = analyse_span(read(original), 15, 30)
    counts = [stream.sample_count for stream in read(original).streams]
    with (
        LiveSession(analyse=False) as session,
        Replay(read(original), speed=20, wait=True) as replay,
    ):
        session.start(tmp_path / "replayed.h5")
        session.choose(replay.choices)
        until(lambda: len(session.status().streams) == len(replay.choices))
        replay.start()
        until(
            lambda: sum(s.sample_count for s in session.recording().regular_streams) == sum(counts)
        )
        live = analyse_span(session.recording(), 15, 30, excerpts=offline.excerpts)
        saved(session)
    replayed = read(tmp_path / "replayed.h5")
    assert len(offline.features) > 500
    for features in (
        live.features,
        analyse_span(replayed, 15, 30, excerpts=offline.excerpts).features,
        table.frame.iloc[1][table.feature_names].to_dict(),
    ):
        np.testing.assert_equal(features, offline.features)
