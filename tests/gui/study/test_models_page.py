import psutil
import pytest

from affectscope.engine.features.extract import load_features
from affectscope.engine.simulation.layouts import write_layout
from affectscope.gui.context import Context
from affectscope.gui.study.models_page import ModelsPage

LONG_MS = 240_000


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    return write_layout("session", tmp_path_factory.mktemp("people"), people=3, trials=8, trial_s=8)


@pytest.fixture
def page(qtbot, people):
    made = ModelsPage(Context())
    qtbot.addWidget(made)
    assert not made.start.isEnabled()
    made.set_table(load_features(people, window_s=4))
    made.show()
    yield made
    made.shut_down()


def test_a_trained_model_reaches_the_library_and_the_bench(page, qtbot):
    page.start.click()
    assert page.problem.text() == "Give the model a name."
    page.form.name.setText("<b>ours</b>")
    page.form.folds.setValue(3)
    page.start.click()
    qtbot.waitUntil(lambda: bool(page.curves.epochs), timeout=LONG_MS)
    qtbot.waitUntil(lambda: not (page.tasks.busy or page.library.tasks.busy), timeout=LONG_MS)

    (run,) = page.runs.selected
    assert run.data == "3 simulated people, 24 trials, 4 s windows"
    assert page.runs.verdict.text().startswith(run.evaluation.verdict)
    assert "<b>ours</b>, trained on 3 simulated people" in page.library.card.toPlainText()
    with qtbot.waitSignal(page._context.model_chosen) as chosen:
        page.library.use.click()
    assert chosen.args == [page.library.chosen.name]

    later = ModelsPage(Context())
    qtbot.addWidget(later)
    qtbot.waitUntil(lambda: later.runs.runs == [run])


def test_cancelling_ends_the_worker_and_keeps_nothing(page, qtbot):
    def workers():
        children = psutil.Process().children()
        return [c for c in children if c.status() != "zombie" and "learner" in c.cmdline()]

    page.form.name.setText("abandoned")
    page.start.click()
    qtbot.waitUntil(lambda: bool(workers()), timeout=LONG_MS)
    page.tasks.cancel()
    qtbot.waitUntil(lambda: not workers(), timeout=LONG_MS)
    assert page.start.isEnabled()
    assert page.runs.runs == []
