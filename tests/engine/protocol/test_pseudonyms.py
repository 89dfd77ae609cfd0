import pytest

from affectscope.engine.errors import InputError
from affectscope.engine.protocol.pseudonyms import (
    claim_pseudonym,
    next_pseudonym,
    retire_pseudonym,
    session_path,
)
from affectscope.engine.recording import Purpose


def test_the_next_pseudonym_passes_files_moved_sessions_and_withdrawals(tmp_path):
    assert next_pseudonym(tmp_path / "not yet there", "P") == "P001"
    (tmp_path / "p002_calibration.h5").touch()
    assert next_pseudonym(tmp_path, "P") == "P003"
    claim_pseudonym(tmp_path, "P003")
    retire_pseudonym(tmp_path, "P004")
    assert next_pseudonym(tmp_path, "P") == "P005"
    assert next_pseudonym(tmp_path, "P", Purpose.REHEARSAL) == "rehearsal-001"


@pytest.mark.parametrize("pseudonym", ["", "../P1", "Anna Smith", "con", "p004"])
def test_unsafe_and_retired_pseudonyms_are_refused(tmp_path, pseudonym):
    retire_pseudonym(tmp_path, "P004")
    with pytest.raises(InputError):
        claim_pseudonym(tmp_path, pseudonym)


def test_a_session_never_takes_the_name_of_another_or_of_its_journal(tmp_path):
    (tmp_path / "p001.h5").touch()
    (tmp_path / "P001_2.h5.journal").touch()
    assert session_path(tmp_path, "P001") == tmp_path / "P001_3.h5"
