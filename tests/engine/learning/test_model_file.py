import json
import zipfile
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest

from affectscope.engine.errors import InputError
from affectscope.engine.learning import library
from affectscope.engine.learning.estimator import Estimator
from affectscope.engine.learning.model_file import find_model, load_model
from affectscope.engine.learning.recipes import DEFAULT
from affectscope.engine.learning.training import train


def demo_with(tmp_path, member, change):
    path = tmp_path / "changed.model"
    with zipfile.ZipFile(find_model("demo")) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(
                name, change(source.read(name)) if name == member else source.read(name)
            )
    return path


def npy(array):
    buffer = BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_a_saved_model_estimates_the_same(models, newcomer, tmp_path):
    model = models["recent"]
    model.save(tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert (loaded.card, loaded.evaluation) == (model.card, model.evaluation)
    assert Estimator(loaded).estimate(newcomer, 30) == Estimator(model).estimate(newcomer, 30)
    with pytest.raises(InputError, match="already exists"):
        model.save(tmp_path / "m")


def test_a_linear_model_with_an_absent_quadrant_says_so(study, newcomer, tmp_path):
    table = study.select(study.frame["label"] != "LVLA")
    train(table, DEFAULT.but(architecture="linear"), folds=2).save(tmp_path / "m")
    model = load_model(tmp_path / "m")
    assert model.card.is_quadrant
    assert "never saw LVLA" in dict(model.card.details())["Classes"]
    assert set(Estimator(model).estimate(newcomer, 30).probabilities) == {"HVHA", "HVLA", "LVHA"}


def test_a_newer_format_is_refused(tmp_path):
    path = demo_with(tmp_path, "card.json", lambda _: json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match=r"format 2.*Update"):
        load_model(path)


@pytest.mark.parametrize(
    ("member", "content"),
    [
        ("card.json", b"[]"),
        ("inputs.json", b"{"),
        ("prior.npy", npy(np.array([{"needs": "pickle"}]))),
        ("linear/weights.npy", npy(np.zeros((2, 2, 2)))),
        ("network.tflite", b"nonsense"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_or_pickled_member_is_refused(tmp_path, member, content):
    with pytest.raises(InputError, match="damaged"):
        Estimator(load_model(demo_with(tmp_path, member, lambda _: content)))


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="demo, wrist-stress"):
        load_model("wrist")


def test_the_library_keeps_finds_and_removes_a_model(models):
    entry = library.add_model(models["none"])
    assert load_model("none").card == entry.card
    assert library.models_trained_on("P1") == [entry]
    assert library.models_trained_on("S02") == []
    with pytest.raises(InputError, match="already has"):
        library.add_model(models["none"])
    with pytest.raises(InputError, match="bundled"):
        library.add_model(
            replace(models["none"], card=entry.card.model_copy(update={"name": "Demo"}))
        )
    library.remove_model("none")
    assert [each.name for each in library.list_models()] == ["demo", "wrist-stress"]
