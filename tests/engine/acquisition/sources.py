"""Real LSL outlets whose first channel counts the samples, so that any loss or repeat shows."""

import threading
import time
import uuid

import numpy as np
import pylsl

from affectscope.engine.acquisition.status import Flow, Phase
from affectscope.engine.sessions.hdf5 import read_session


def until(condition, timeout_s=60):
    give_up = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.01)
    return result


def outlet(name, *, rate_hz=0, width=1, kind="EEG", sample_type="float32", source_id=None):
    source_id = uuid.uuid4().hex if source_id is None else source_id
    return pylsl.StreamOutlet(pylsl.StreamInfo(name, kind, width, rate_hz, sample_type, source_id))


class Counter:
    """Sends in real time. The other channels hold `tag`; `clock_s` moves its stamps off LSL's."""

    def __init__(self, name, *, rate_hz=200, width=2, tag=0, clock_s=0.0, **described):
        self.outlet = outlet(name, rate_hz=rate_hz, width=width, **described)
        self.sent = 0
        self.muted = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(rate_hz, tag, clock_s), daemon=True)
        self._thread.start()

    def _run(self, rate_hz, tag, clock_s):
        began = pylsl.local_clock()
        while not self._closing.wait(0.02):
            numbers = np.arange(self.sent, int((pylsl.local_clock() - began) * rate_hz))
            if len(numbers) and not self.muted:
                samples = np.full((len(numbers), self.outlet.channel_count), tag, float)
                samples[:, 0] = numbers
                self.outlet.push_chunk(samples, (began + clock_s + numbers / rate_hz).tolist())
            self.sent += len(numbers)

    def close(self):
        self._closing.set()
        self._thread.join()
        self.outlet = None


def stream_status(session, name):
    return next((stream for stream in session.status().streams if stream.name == name), None)


def wait_for_samples(session, name, count=20):
    """Until `count` more have been stored."""
    before = until(lambda: stream_status(session, name)).samples
    until(lambda: (s := stream_status(session, name)) and s.samples >= before + count)


def wait_for_stall(session, name):
    until(lambda: stream_status(session, name).flow is Flow.STALLED)


def saved(session):
    session.stop()
    until(lambda: session.status().phase is not Phase.SAVING)
    assert session.status().phase is Phase.SAVED, session.status().alarms
    return read_session(session.status().path)


def counts_on(stream):
    """Whether each segment's counter rises by one from sample to sample."""
    counters = (
        stream.read(part.first, part.first + part.count, [0])[0] for part in stream.segments
    )
    return bool(stream.segments) and all((np.diff(counter) == 1).all() for counter in counters)


def is_whole(stream):
    return len(stream.segments) == 1 and counts_on(stream)
