"""Training and estimating, beside plain Keras."""

import time

import numpy as np

from affectscope.engine.features.extract import load_features
from affectscope.engine.learning.calibration import calibrate_files
from affectscope.engine.learning.design import Design
from affectscope.engine.learning.estimator import Estimator
from affectscope.engine.learning.evaluation import evaluate
from affectscope.engine.learning.litert import litert_runner
from affectscope.engine.learning.model_file import load_model
from affectscope.engine.learning.recipes import DEFAULT, PAPER
from affectscope.engine.learning.training import train
from affectscope.engine.learning.worker import run_in_worker
from affectscope.engine.simulation.layouts import write_layout
from affectscope.engine.simulation.participant import demo_simulation
from tests.benchmarks.measure import Figure, command_cost, script_cost, seconds
from tests.engine.learning.tables import make_table

EPOCHS = 10
FULL_SIZE = {"people": 32, "trials": 40, "features": 1307}


def our_folds(epochs=EPOCHS):
    recipe = PAPER.but(max_epochs=epochs, patience=epochs)
    evaluate(make_table(**FULL_SIZE), recipe, jobs=2, baselines=False)


def keras_folds(epochs=EPOCHS):
    """The same network, rows, batches and epochs, with a fresh model and `fit` for each fold."""
    import keras

    random = np.random.default_rng(0)
    inputs = random.normal(size=(1024, 1, 15, 10)).astype("f4")
    targets = np.eye(4)[random.integers(4, size=1024)]
    for _ in range(5):
        model = plain_keras_model()
        loss = keras.losses.CategoricalFocalCrossentropy(from_logits=True)
        model.compile("adam", loss, metrics=["accuracy"])
        model.fit(inputs, targets, 64, epochs, verbose=0, validation_split=0.2)
        model.predict(inputs[:256], verbose=0)


def plain_keras_model():
    """The paper's hybrid with Keras's default LSTM, which is not unrolled."""
    from affectscope.engine.learning.network import build_network

    sizes = {"classes": 4, "width": 0, "batch_rows": 64, "dropout": 0.5, "l2": 0.01, "seed": 0}
    model = build_network(Design(architecture="hybrid", layout="grid", shape=(1, 15, 10), **sizes))
    for layer in model.layers:
        if hasattr(layer, "forward_layer"):
            layer.forward_layer.unroll = layer.backward_layer.unroll = False
    return model


def five_folds(epochs=EPOCHS):
    """Each in a process of its own, so both pay for their imports and may use both cores."""
    ours, peer = (
        script_cost(f"from tests.benchmarks.bench_learning import {name}; {name}({epochs})")[0]
        for name in ("our_folds", "keras_folds")
    )
    task = f"Five folds of the paper's hybrid, 1280 rows, {epochs} epochs"
    return Figure(task, "Python", ours, peer=peer, peer_name="Keras fit loop", target="2x")


def one_pass(title, model, peer):
    runner, row = litert_runner(model), np.ones((1, *model.predictor.network.design.shape), "f4")
    ours_ms = 1000 * seconds(lambda: runner(row), 200)
    peer_ms = 1000 * seconds(lambda: peer.predict_on_batch(row), 200)
    return Figure(title, "Python", ours_ms, "ms", peer_ms, "Keras predict_on_batch", "10x")


def one_estimate():
    from affectscope.engine.learning.network import build_network

    demo, paper = load_model("demo"), train(make_table(), PAPER.but(max_epochs=1), folds=2)
    yield one_pass(
        "One pass of the default hybrid", demo, build_network(demo.predictor.network.design)
    )
    yield one_pass("One pass of the paper's hybrid", paper, plain_keras_model())
    recording, times_s = demo_simulation(60).recording, iter(range(20, 60))
    estimator = Estimator(demo)
    whole = seconds(lambda: estimator.estimate(recording, next(times_s)), 30)
    yield Figure(
        "One live estimate of eight signals, with features and shares", "Python", 1000 * whole, "ms"
    )


def growth():
    for people in (4, 40):
        table = make_table(people=people, trials=32, features=1307, effect=0.3)
        linear = DEFAULT.but(architecture="linear")
        taken = seconds(lambda: evaluate(table, linear, folds=4, baselines=False), 1, False)  # noqa: B023
        yield Figure(f"Cross-validate the linear path, {people * 32} rows by 1307", "Python", taken)


def run(scratch):
    yield five_folds()
    yield from one_estimate()
    yield from growth()
    files = write_layout("session", scratch / "people", people=2, seed=5, trials=12)
    started = time.perf_counter()
    run_in_worker(calibrate_files, files[:1], name="personal")
    yield Figure(
        "Calibrate one person, in the worker",
        "window",
        time.perf_counter() - started,
        target="60 s",
    )
    load_features(files, window_s=10).write(scratch / "features.csv")
    taken, _ = command_cost("evaluate", scratch / "features.csv")
    yield Figure("Evaluate two people, default recipe with baselines", "command", taken)
    taken, _ = command_cost(
        "estimate", files[1], "--model", "demo", "--step", 5, "--out", scratch / "e.csv"
    )
    yield Figure("Estimate every 5 s of a five-minute session", "command", taken)
