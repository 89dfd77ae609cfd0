import numpy as np

from affectscope.engine.features.testing import ProcessorContract
from affectscope.engine.recording import Channel, Stream


class TestPupil(ProcessorContract):
    name = "pupil"

    def example(self):
        times_s = np.arange(60 * 120) / 120
        noise = np.random.default_rng(0).normal(0, 0.02, len(times_s))
        diameter = 4 + 0.3 * np.sin(times_s / 3) + noise
        return Stream.from_array("Tracker", 120, [Channel("Pupil", "pupil", "mm")], diameter)
