"""The contract tests that every processor should pass, ours and a lab's. They run under pytest."""

import math
import re
from dataclasses import replace
from typing import ClassVar

import numpy as np

from affectscope.engine.features.contract import ChannelUse, Level, Processor
from affectscope.engine.features.registry import installed, processors
from affectscope.engine.features.result import SpanResult
from affectscope.engine.features.span import analyse_span
from affectscope.engine.recording import (
    Annotation,
    AnnotationKind,
    FloatArray,
    Recording,
    Stream,
)
from affectscope.engine.recording.units import can_convert, convert

_GAP_S = (20.0, 30.0)
_OTHER_UNITS = ("V", "mV", "µV", "nS", "µS", "ohm", "kOhm", "°F", "K")


class ProcessorContract:
    """Subclass it as `TestSomething`, set `name` to the entry point's, and write `example`."""

    name: ClassVar[str]

    def example(self) -> Stream:
        """At least 60 s of a good signal for this processor, without gaps."""
        raise NotImplementedError

    @property
    def processor(self) -> Processor:
        assert self.name not in installed().broken, installed().broken[self.name]
        assert self.name in processors(), f"no entry point is called {self.name}"
        return processors()[self.name]

    def samples(self) -> FloatArray:
        return self.example().read_span(0, 60)

    def analyse(
        self,
        samples: FloatArray,
        *,
        rate_hz: float | None = None,
        unit: str | None = None,
        annotations: tuple[Annotation, ...] = (),
    ) -> SpanResult:
        """Whatever the input, nothing may raise, and each feature is finite or has a reason."""
        example = self.example()
        channels = [replace(channel, unit=unit or channel.unit) for channel in example.channels]
        stream = Stream.from_array(example.name, rate_hz or example.rate_hz, channels, samples)
        recording = Recording((stream,), annotations=annotations)
        result = analyse_span(recording, 0, recording.duration_s, signals=[self.processor.signal])
        assert self.name not in result.failures, result.failures[self.name]
        assert result.features
        for name, value in result.features.items():
            assert math.isfinite(value) != bool(result.reasons.get(name)), name
        return result

    def test_declares_each_feature_once_with_a_unit_and_a_definition(self) -> None:
        features = self.processor.features
        assert len({(feature.name, feature.scope) for feature in features}) == len(features)
        for feature in features:
            assert re.fullmatch(r"[a-z]\w*", feature.name), feature.name
            assert feature.unit and feature.definition, feature.name
            if self.processor.channel_use is ChannelUse.EACH:
                assert feature.scope == "channel", feature.name

    def test_settings_survive_json(self) -> None:
        text = self.processor.model_dump_json()
        assert type(self.processor).model_validate_json(text) == self.processor

    def test_a_good_signal_gives_features_and_read_outs(self) -> None:
        result = self.analyse(self.samples())
        assert all(verdict.level is Level.GOOD for verdict in result.verdicts.values())
        assert len(result.reasons) < len(result.features) / 2
        assert len(result.readouts) >= len(self.processor.readouts)
        assert {event.kind for event in result.events} == set(self.processor.event_kinds)

    def test_the_result_depends_on_the_samples_alone(self) -> None:
        samples = self.samples()
        samples.flags.writeable = False
        first = self.analyse(samples)
        self.analyse(samples[:, ::-1])
        np.testing.assert_equal(self.analyse(samples).features, first.features)

    def test_names_do_not_depend_on_the_samples(self) -> None:
        samples = self.samples()
        names = [
            list(self.analyse(some).features) for some in (samples, 0 * samples, samples[:, :3])
        ]
        assert names[0] == names[1] == names[2]

    def test_empty_flat_and_clipped_input_is_missing_with_a_reason(self) -> None:
        samples = self.samples()
        clipped = np.minimum(samples, np.quantile(samples, 0.4, axis=1, keepdims=True))
        for faulty in (samples[:, :0], samples * np.nan, samples * 0 + samples[:, :1], clipped):
            result = self.analyse(faulty)
            assert result.reasons.keys() == result.features.keys()
            assert all(verdict.reason for verdict in result.verdicts.values())

    def test_any_length_and_rate_gives_a_result_or_a_reason(self) -> None:
        samples, rate_hz = self.samples(), self.example().rate_hz
        for duration_s in (0.3, 1, 2, 2.5, 3, 5):
            self.analyse(samples[:, : round(duration_s * rate_hz)])
        for other_hz in (1, 4, 32, 128, 2000):
            places = (np.arange(20 * other_hz) * rate_hz / other_hz).astype(int)
            self.analyse(samples[:, places], rate_hz=other_hz)

    def test_nothing_is_found_in_a_gap_and_all_is_finite_after_it(self) -> None:
        samples, rate_hz = self.samples(), self.example().rate_hz
        samples[:, round(_GAP_S[0] * rate_hz) : round(_GAP_S[1] * rate_hz)] = np.nan
        result = self.analyse(samples)
        assert not [event for event in result.events if _GAP_S[0] < event.time_s < _GAP_S[1]]
        assert 0.5 < result.usable[self.processor.signal] < 0.85
        assert len(result.reasons) < len(result.features) / 2
        for trace in result.traces:
            assert np.isfinite(trace.samples[trace.times_s > _GAP_S[1] + 1]).all()

    def test_what_is_marked_bad_changes_nothing(self) -> None:
        samples, rate_hz = self.samples(), self.example().rate_hz
        bad = (Annotation(_GAP_S[0], _GAP_S[1] - _GAP_S[0], kind=AnnotationKind.BAD),)
        untouched = self.analyse(samples, annotations=bad)
        samples[:, round(_GAP_S[0] * rate_hz) : round(_GAP_S[1] * rate_hz)] *= 50
        np.testing.assert_equal(self.analyse(samples, annotations=bad).features, untouched.features)

    def test_another_unit_gives_the_same_features(self) -> None:
        samples, unit = self.samples(), self.example().channels[0].unit
        expected = list(self.analyse(samples).features.values())
        for other in _OTHER_UNITS:
            if can_convert(unit, other) and can_convert(other, self.processor.unit):
                found = self.analyse(convert(samples, unit, other), unit=other).features.values()
                np.testing.assert_allclose(list(found), expected, rtol=1e-3, atol=1e-5)
