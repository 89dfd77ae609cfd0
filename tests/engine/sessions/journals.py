"""Journals written directly, for hours of data and clocks that no test could wait for."""

import numpy as np

from affectscope.engine.recording import Channel
from affectscope.engine.sessions.header import TEXT, StreamHeader
from affectscope.engine.sessions.journal import (
    Block,
    Entry,
    Fact,
    JournalWriter,
    Kind,
    Opening,
    Origin,
    StoredStream,
    create_journal,
    encode_samples,
    journal_path,
)

ORIGIN = 5000.0


class Journal:
    def __init__(self, session, origin=None):
        self._origin = origin or Origin(ORIGIN, 1.7e9)
        facts = {Fact.OPENING: Opening("p01"), Fact.ORIGIN: self._origin}
        create_journal(journal_path(session), [Entry.of(Kind.FACT, *f) for f in facts.items()])
        self.writer = JournalWriter(journal_path(session))
        self._counts = []

    def stream(self, name, rate_hz, *channels):
        sample_type = "float32" if rate_hz else TEXT
        channels = channels or (Channel(name),)
        header = StreamHeader(name, "", "lab", name, name, rate_hz, sample_type, channels)
        self.writer.put(Entry.of(Kind.STREAM, len(self._counts), StoredStream(name, header)))
        self._counts.append(0)
        return len(self._counts) - 1

    def send(self, stream, times_s, values, *, clock=lambda t: t, known=True, via="a", size=500):
        """`clock` gives the source's time for ours. Unless `known`, LSL measures no offset."""
        values = np.asarray(values)
        if values.dtype.kind == "U":
            values = np.char.encode(values).astype(object)
        else:
            values = values.astype(np.float32)
        for first in range(0, len(times_s), size):
            true = self._origin.local_s + np.asarray(times_s[first : first + size], float)
            stamps = np.asarray(clock(true), float)
            offset = (stamps[-1], true[-1] - stamps[-1]) if known else (true[-1], 0.0)
            samples = encode_samples(values[first : first + size])
            where = stream, via, self._counts[stream], len(true)
            self.writer.append(
                Block(
                    *where,
                    self._origin.local_s,
                    true[-1] + 0.01,
                    *offset,
                    stamps.tobytes(),
                    samples,
                )
            )
            self._counts[stream] += len(true)
        assert self.writer.commit(to_disk=False)
