"""Runs a model's network without TensorFlow."""

import numpy as np

from affectscope.engine.errors import InputError
from affectscope.engine.learning.model_file import Model
from affectscope.engine.learning.native_log import silenced
from affectscope.engine.learning.predictor import Runner
from affectscope.engine.recording import FloatArray


def litert_runner(model: Model) -> Runner | None:
    if model.predictor.network is None:
        return None
    from ai_edge_litert.interpreter import Interpreter

    try:
        with silenced():
            interpreter = Interpreter(model_content=model.litert, num_threads=1)
            interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        raise InputError(f"The network of the model {model.name} is damaged: {error}") from error
    way_in = interpreter.get_input_details()[0]["index"]
    way_out = interpreter.get_output_details()[0]["index"]

    def logits(inputs: FloatArray) -> FloatArray:
        rows = []
        for row in inputs[:, None]:
            interpreter.set_tensor(way_in, row)
            interpreter.invoke()
            rows.append(interpreter.get_tensor(way_out))
        return np.concatenate(rows)

    return logits
