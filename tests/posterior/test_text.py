import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinsley.posterior.text import rounded


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.35214, 0.0217, "0.352"),
        (68.355, 0.297, "68.36"),
        (0.0996, 0.0996, "0.10"),
        (123_456, 2345, "123500"),
        (-0.0001, 0.5, "0.00"),
        (2.1034e-9, 3e-11, "2.103e-09"),
        (3.0, 0.0, "3"),
    ],
)
def test_examples(value, error, text):
    assert rounded(value, error) == text


@given(st.floats(-1e6, 1e6), st.integers(-40, 40))
def test_rounding_moves_a_value_by_little_of_its_error(sigmas, power):
    error = 3.3 * 10.0**power
    assert float(rounded(sigmas * error, error)) == pytest.approx(sigmas * error, abs=0.02 * error)
