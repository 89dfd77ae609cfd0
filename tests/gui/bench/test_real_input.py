import numpy as np
import pytest

from affectscope.engine.acquisition.replay import Replay
from affectscope.engine.acquisition.status import Flow
from affectscope.engine.features.extract import load_features
from affectscope.engine.learning.estimator import Estimator
from affectscope.engine.learning.recipes import DEFAULT, Reference
from affectscope.engine.learning.training import train
from affectscope.engine.learning.worker import run_in_worker
from affectscope.engine.readers import read
from tests.gui.bench.hands import click, until

PLAYED_S = 200  # The end of the file: all of it would take a minute of estimating.


def test_a_replayed_person_is_shown_saved_and_estimated_exactly(data, hands, tmp_path):
    folder, table = data / "stress-predict", tmp_path / "others.csv"
    header, *rows = (folder / "trials.csv").read_text().splitlines()
    table.write_text("\n".join([header, *(f"{folder}/{r}" for r in rows if ",S02," not in r)]))
    recipe = DEFAULT.but(max_epochs=2, reference=Reference.NONE)
    features = load_features([table], window_s=60)
    model = run_in_worker(train, features, recipe, name="others", folds=2)
    model.save(tmp_path / "others.model")
    assert len(model.card.participants) == 16

    bench, shown, original = hands.bench, [], read(folder / "S02.zip")
    bench.use_model(str(tmp_path / "others.model"))
    if not until(lambda: hands.desk.card).above_chance:
        click(bench.estimate.anyway)
    start_s = max(int(original.duration_s - PLAYED_S), 0)
    with Replay(original, speed=50, start_s=start_s) as replay:
        for stream in original.regular_streams:
            hands.tick(stream.name)
        hands.record()
        hands.desk.estimated.connect(lambda _: shown.append(bench.estimate.estimate))
        until(lambda: len(hands.desk.session.recording().streams) == len(original.regular_streams))
        replay.start()
        until(lambda: bench.estimate.bars.isVisible() and bench.estimate.bars.rows)
        assert [name for name, _, _ in bench.estimate.bars.rows] == ["rest", "stress"]
        assert "balanced accuracy" in bench.estimate.about.text()
        traces = bench.signals.traces
        until(lambda: traces.frame and np.isfinite(traces.frame.peaks).any())
        assert {"gsr", "bvp", "temperature"} <= {lane.signal for lane in traces.lanes}
        until(lambda: all(stream.flow is Flow.ENDED for stream in hands.desk.status.streams), 280)
        session = read(hands.stop())

    for stream in original.regular_streams:
        first = stream.pieces(start_s, np.inf)[0].first
        np.testing.assert_array_equal(session.stream(stream.name).read(), stream.read(first))
    answered = [estimate for estimate in shown if estimate.probabilities]
    stored = [estimate for estimate in session.estimates if estimate.probabilities]
    assert len(stored) >= len(answered) > (original.duration_s - start_s - 60) / 2
    estimator = Estimator(model, show_anyway=True)
    for live, kept in zip(answered, stored, strict=False):
        assert live.time_s == pytest.approx(kept.time_s, abs=0.3)
        assert live.probabilities == estimator.recompute(session, kept).probabilities
