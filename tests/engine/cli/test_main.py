import pytest

from affectscope.engine.simulation.layouts import write_layout


@pytest.mark.parametrize(
    "words", [["events"], ["features"], ["estimate", "--model", "demo"], ["train"], ["report"]]
)
def test_no_command_writes_over_its_input(cli, tmp_path, words):
    (session,) = write_layout("session", tmp_path, people=1, trials=1, trial_s=1)
    before = session.read_bytes()
    outcome = cli(words[0], session, *words[1:], "--out", session, "--overwrite")
    assert (outcome.returncode, session.read_bytes()) == (1, before)
    assert "is an input of this command" in outcome.stderr
