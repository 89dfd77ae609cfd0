import json
from dataclasses import replace

import pytest

from affectscope.engine.errors import InputError
from affectscope.engine.exporters.ledger import note_export
from affectscope.engine.features.cache import cached_for
from affectscope.engine.features.extract import load_features
from affectscope.engine.learning.library import add_model
from affectscope.engine.learning.model_file import load_model
from affectscope.engine.protocol.pseudonyms import claim_pseudonym, next_pseudonym
from affectscope.engine.sessions import tickets
from affectscope.engine.sessions.edits import edits_path
from affectscope.engine.sessions.hdf5 import write_session
from affectscope.engine.sessions.journal import (
    Entry,
    Fact,
    Kind,
    Opening,
    create_journal,
    journal_path,
)
from affectscope.engine.simulation.participant import simulate_session


@pytest.fixture
def folder(tmp_path):
    """P002 has a session under another's name, a moved one, edits, and an unfinished one."""
    folder = tmp_path / "sessions"
    made = simulate_session(trials=1, trial_s=10, baseline_s=0, rates_hz={"temperature": 4.0})
    for name, who in (("P001", "P001"), ("P001_2", "P002"), ("old/x", "P002"), ("P002", "P0021")):
        write_session(replace(made.recording, participant=who), folder / f"{name}.h5")
    load_features([folder])
    edits_path(folder / "P001_2.h5").touch()
    opening = Entry.of(Kind.FACT, Fact.OPENING, Opening("P002"))
    create_journal(journal_path(folder / "P002.h5"), [opening])
    return folder


def names_in(folder):
    names = (path.name for path in folder.rglob("*") if path.suffix != ".lock" and path.is_file())
    return {name.removesuffix("-wal").removesuffix("-shm") for name in names}


def test_without_confirmation_it_only_shows_what_it_would_remove(cli, folder):
    before = names_in(folder)
    shown = cli("withdraw", "P002", folder).stdout
    assert "P001_2.h5" in shown
    assert "Nothing was removed" in shown
    assert names_in(folder) == before


def test_it_removes_one_persons_data_retires_the_pseudonym_and_lists_the_rest(cli, folder):
    table = folder.parent / "table.csv"
    table.touch()
    note_export([table], "csv", ["P001", "P002"])
    demo = load_model("demo")
    card = demo.card.model_copy(update={"name": "ours", "participants": ("P001", "P002")})
    model = add_model(replace(demo, card=card)).path
    assert cached_for("P002", [])

    told = json.loads(cli("withdraw", "p002", folder, "--yes", "--json").stdout)

    assert names_in(folder) == {"P001.h5", "P002.h5", "pseudonyms.json"}
    assert (told["exports"], told["models"]) == ([str(table)], [str(model)])
    assert table.exists() and model.exists()
    assert cached_for("P001", []) and not cached_for("P002", [])
    assert next_pseudonym(folder, "P") == "P003"
    with pytest.raises(InputError, match="withdrew"):
        claim_pseudonym(folder, "P002")
    assert str(table) in cli("withdraw", "P002", folder).stdout


def test_a_mistyped_pseudonym_is_refused_and_a_damaged_file_is_named(cli, folder):
    assert "no session of 'P009'" in cli("withdraw", "P009", folder, "--yes").stderr
    (folder / "broken.h5").write_bytes(b"not HDF5")
    assert "broken.h5" in cli("withdraw", "P002", folder, "--yes").stdout
    assert (folder / "broken.h5").exists()


def test_nothing_is_removed_while_the_person_is_being_recorded(cli, folder):
    before = names_in(folder)
    with tickets.operator_lock(folder / "P002.h5"):
        assert "being recorded" in cli("withdraw", "P002", folder, "--yes").stderr
    assert names_in(folder) == before
