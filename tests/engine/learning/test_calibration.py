import pytest

from affectscope.engine.errors import InputError
from affectscope.engine.learning.calibration import calibrate
from affectscope.engine.learning.estimator import Estimator
from affectscope.engine.learning.results import Split
from tests.engine.learning.people import measured


@pytest.fixture(scope="module")
def own(newcomer):
    return measured(newcomer)


def test_a_personal_model_is_scored_on_new_trials(own, newcomer):
    model = calibrate(own, name="mine")
    assert model.evaluation.split is Split.TRIAL
    assert model.card.above_chance
    assert model.card.participants == ("p99",)
    assert Estimator(model).estimate(newcomer, 75).label


def test_fine_tuning_keeps_the_base_models_inputs_and_remembers_its_people(own, models):
    base = models["baseline"]
    model = calibrate(own, name="mine", base=base)
    assert model.columns.names == base.columns.names
    assert model.card.participants == (*base.card.participants, "p99")
    assert model.card.above_chance


def test_a_model_that_has_met_the_person_is_not_fine_tuned(study, models):
    with pytest.raises(InputError, match="trained on p0"):
        calibrate(study.select(study.frame["participant"] == "p0"), name="x", base=models["none"])


def test_too_few_trials_or_too_many_people_are_refused(own, study):
    with pytest.raises(InputError, match="LVLA has 0"):
        calibrate(own.select(own.frame["label"] != "LVLA"), name="x")
    with pytest.raises(InputError, match="one person"):
        calibrate(study, name="x")
