import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectscope.engine.errors import InputError
from affectscope.engine.outputs import (
    guard_text,
    safe_file_name,
    unguard_text,
    whole_file,
    write_csv,
)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), whole_file(path, overwrite=True) as draft:
        draft.write_text("half")
        raise OSError("full")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_a_file_that_appears_during_the_work_is_not_replaced(tmp_path):
    path = tmp_path / "table.csv"
    with pytest.raises(InputError, match="already exists"), whole_file(path) as draft:
        draft.write_text("ours")
        path.write_text("theirs")
    assert path.read_text() == "theirs"


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    write_csv(pd.DataFrame({"=name": ["=1+1", "calm"], "value": [-1.5, 2]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["'=name,value", "'=1+1,-1.5", "calm,2.0"]


@given(st.text("'=+-@a\t", max_size=4))
def test_guarded_text_reads_back_as_it_was(text):
    assert unguard_text(guard_text(text)) == text


@pytest.mark.parametrize(
    ("text", "name"), [("../../x", "x"), ("a/b: c", "a_b_c"), ("NUL", "_NUL"), ("..", "unnamed")]
)
def test_a_users_text_makes_one_harmless_file_name(text, name):
    assert safe_file_name(text) == name
