"""EDF, EDF+, BDF and BDF+: a stream for each rate, read lazily."""

from pathlib import Path

from affectscope.engine.readers.edf_header import read_header
from affectscope.engine.readers.edf_samples import EdfSource
from affectscope.engine.readers.options import ReadOptions
from affectscope.engine.recording import Recording, Segment, Stream
from affectscope.engine.recording.identify import identify, settle_montage


def read_edf(path: Path, options: ReadOptions) -> Recording:
    header = read_header(path)
    signals = [s for s in header.signals if not s.holds_annotations and s.per_record]
    sizes = list(dict.fromkeys(signal.per_record for signal in signals))
    streams = []
    for size in sizes:
        own = tuple(signal for signal in signals if signal.per_record == size)
        rate_hz = header.rate_hz(own[0])
        channels = settle_montage([identify(s.label, unit=s.unit) for s in own])
        segments = (Segment(0, header.records * size, 0.0, rate_hz),)
        name = "Signals" if len(sizes) == 1 else f"Signals-{rate_hz:g}Hz"
        streams.append(Stream(name, rate_hz, channels, segments, EdfSource(header, own)))
    return Recording(tuple(streams), format="EDF", started_at=header.started_at)
