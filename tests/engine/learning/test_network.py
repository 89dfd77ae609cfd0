import numpy as np
import pytest

from affectscope.engine.learning.design import Design, position_encoding
from affectscope.engine.learning.evaluation import evaluate
from affectscope.engine.learning.litert import litert_runner
from affectscope.engine.learning.recipes import PAPER, Architecture
from tests.engine.learning.tables import make_table


def design(architecture, layout, shape):
    sizes = {"classes": 4, "width": 16, "batch_rows": 32, "dropout": 0.5, "l2": 0.01, "seed": 0}
    return Design(architecture=architecture, layout=layout, shape=shape, **sizes)


def network(architecture, layout, shape):
    from affectscope.engine.learning.network import build_network

    return build_network(design(architecture, layout, shape))


def test_position_encoding_has_the_papers_distances():
    rows = position_encoding(15, 10)
    distances = np.linalg.norm(rows[[1, 14]] - rows[0], axis=1)
    assert distances == pytest.approx([0.972, 2.249], abs=5e-4)


@pytest.mark.parametrize(
    ("architecture", "thousands"),
    [
        ("hybrid", 544),
        ("cnn", 120),
        ("cnn-lstm", 260),
        ("cnn-transformer", 310),
        ("lstm-transformer", 290),
        ("wide-cnn", 544),
    ],
)
def test_each_architecture_has_its_blocks_at_about_the_papers_size(architecture, thousands):
    built = network(architecture, "grid", (1, 15, 10))
    assert built.count_params() == pytest.approx(1000 * thousands, rel=0.03)
    kinds = {type(layer).__name__ for layer in built.layers}
    blocks = {"cnn": "Conv1D", "lstm": "Bidirectional", "transformer": "MultiHeadAttention"}
    for block, kind in blocks.items():
        assert (kind in kinds) == Architecture(architecture).has(block)


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 2, 5)])
def test_the_default_network_starts_silent(shape):
    assert not np.any(network("hybrid", "tokens", shape)(np.ones((2, *shape))))


def test_training_stops_after_its_patience():
    score = evaluate(make_table(trials=20), PAPER.but(patience=2, l2=0), folds=2, baselines=False)
    for curve in score.curves:
        losses = [epoch.validation_loss for epoch in curve.epochs]
        assert len(losses) == curve.best_epoch + 2
        assert losses[curve.best_epoch - 1] <= min(losses) + PAPER.min_delta


def test_litert_gives_what_keras_gives(models):
    model = models["recent"]
    inputs = (
        np.random.default_rng(0)
        .normal(size=(5, *model.predictor.network.design.shape))
        .astype("f4")
    )
    expected = model.predictor.keras_runner()(inputs)
    assert expected.any()
    np.testing.assert_allclose(litert_runner(model)(inputs), expected, atol=1e-5)


@pytest.mark.parametrize("architecture", ["hybrid", "lstm-transformer"])
def test_the_rearranged_lstm_gives_what_keras_gives(architecture):
    from ai_edge_litert.interpreter import Interpreter

    from affectscope.engine.learning.trainer import Trainer

    trainer = Trainer(design(architecture, "grid", (1, 15, 10)))
    random = np.random.default_rng(0)
    trainer.reset([each + random.normal(0, 0.03, each.shape) for each in trainer.weights()])
    interpreter = Interpreter(model_content=trainer.to_litert())
    interpreter.allocate_tensors()
    for row in random.normal(size=(5, 1, 1, 15, 10)).astype("f4"):
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], row)
        interpreter.invoke()
        found = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
        assert found.any()
        np.testing.assert_allclose(found, trainer.logits(row), atol=2e-6)
