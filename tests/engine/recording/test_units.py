import numpy as np
import pytest

from affectscope.engine.recording.units import DEAP_GSR_UNIT, can_convert, canonical_unit, convert


@pytest.mark.parametrize(
    ("value", "spelling", "target", "expected"),
    [
        (2e-5, "V", "µV", 20),
        (0.02, "mV", "µV", 20),
        (20, "uV", "µV", 20),
        (20, "μV", "µV", 20),
        (20, "microvolts", "µV", 20),
        (20, "microvol", "µV", 20),
        (0.02, "millivol", "µV", 20),
        (5, "microsie", "µS", 5),
        (5000, "nS", "µS", 5),
        (5, "microsiemens", "µS", 5),
        (200_000, "ohms", "µS", 5),
        (200, "kOhms", "µS", 5),
        (91.4, "degF", "°C", 33),
        (306.15, "K", "°C", 33),
    ],
)
def test_one_value_in_any_spelling_converts_to_the_same(value, spelling, target, expected):
    assert convert(np.array([value]), canonical_unit(spelling), target) == pytest.approx(expected)


@pytest.mark.parametrize("unit", ["s", "ms", "", "bananas", DEAP_GSR_UNIT])
def test_what_is_no_conductance_is_not_converted_to_one(unit):
    assert not can_convert(canonical_unit(unit), "µS")


def test_a_resistance_of_zero_has_no_conductance():
    assert np.isnan(convert(np.array([0.0, -1.0]), "ohm", "µS")).all()
