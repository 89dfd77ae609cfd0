import psutil
import pytest

from affectscope.engine.errors import CancelledError, InputError
from affectscope.engine.learning.evaluation import evaluate
from affectscope.engine.learning.recipes import DEFAULT
from affectscope.engine.learning.worker import run_in_worker
from tests.engine.learning.tables import make_table


def learners():
    children = psutil.Process().children(recursive=True)
    return [each for each in children if each.status() != "zombie" and "learner" in each.cmdline()]


def test_the_worker_reports_epochs_and_gives_the_same_result():
    table, epochs, steps = make_table(effect=0.5), [], []
    options = {"folds": 2, "baselines": False}
    score = run_in_worker(
        evaluate,
        table,
        progress=lambda *step: steps.append(step),
        on_epoch=epochs.append,
        **options,
    )
    assert score.mse == evaluate(table, **options).mse
    assert epochs == [epoch for curve in score.curves for epoch in curve.epochs]
    assert steps[-1][:2] == (2, 2)


def test_cancelling_ends_the_process():
    def cancel(done, total, activity):
        if activity.startswith("Testing"):
            raise CancelledError

    with pytest.raises(CancelledError):
        run_in_worker(
            evaluate, make_table(), DEFAULT.but(patience=9999, max_epochs=9999), progress=cancel
        )
    assert not learners()


def test_bad_input_comes_through_as_it_is():
    with pytest.raises(InputError, match="at least 2 folds"):
        run_in_worker(evaluate, make_table(), folds=1)


def test_a_killed_worker_is_reported():
    def kill(done, total, activity):
        for process in learners():
            process.kill()

    with pytest.raises(InputError, match="without a result"):
        run_in_worker(evaluate, make_table(), progress=kill)
