import pytest

from tests.engine.acquisition.conftest import counter  # noqa: F401
from tests.gui.bench.hands import Hands


@pytest.fixture
def sit_down(qtbot, tmp_path, monkeypatch):
    """Opens a window. Sessions without a study go to the test's own folder."""
    monkeypatch.setattr("platformdirs.user_documents_path", lambda: tmp_path)
    opened = []

    def open_window():
        opened.append(Hands())
        return opened[-1]

    yield open_window
    for hands in opened:
        if hands.is_here:
            hands.leave()


@pytest.fixture
def hands(sit_down):
    return sit_down()
