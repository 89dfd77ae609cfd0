import pytest

from affectscope.engine.learning.recipes import DEFAULT
from affectscope.engine.learning.training import train
from tests.engine.learning.people import measured, session


@pytest.fixture(scope="session")
def study():
    return measured(*(session(seed) for seed in range(4)))


@pytest.fixture(scope="session")
def newcomer():
    return session(99)


@pytest.fixture(scope="session")
def models(study):
    """The default hybrid with each reference."""
    return {
        name: train(study, DEFAULT.but(reference=name, max_epochs=10), name=name, folds=2)
        for name in ("none", "baseline", "recent")
    }
