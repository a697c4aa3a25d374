import contextlib
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinsley as ti
from tinsley.model.expressions import Expression

A, B = np.array([0.3, -1.5, 2.0]), np.array([1.1, 0.4, -0.7])
VALUES = {"a": A, "b": B}


def combine(parts):
    """Each part is a formula as text, beside its value as NumPy computes it."""
    binary = {"+": np.add, "-": np.subtract, "*": np.multiply}
    unary = {"sin": np.sin, "abs": np.abs, "tanh": np.tanh, "-": np.negative}
    return st.one_of(
        st.builds(
            lambda x, op, y: (f"({x[0]} {op} {y[0]})", binary[op](x[1], y[1])),
            parts,
            st.sampled_from(sorted(binary)),
            parts,
        ),
        st.builds(
            lambda f, x: (f"{f}({x[0]})", unary[f](x[1])), st.sampled_from(sorted(unary)), parts
        ),
        st.builds(lambda x, y: (f"max({x[0]}, {y[0]})", np.maximum(x[1], y[1])), parts, parts),
    )


@given(st.recursive(st.sampled_from([("a", A), ("b", B), ("2", 2.0), ("pi", math.pi)]), combine))
def test_random_formulas_match_numpy(case):
    text, expected = case
    np.testing.assert_allclose(Expression(text)(VALUES), expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a**2 + 1/2", 0.5 - A**2),
        ("0 < a < 1", [1, 0, 0]),
        ("a > 0 and not b > 0", [0, 0, 1]),
        ("a < 0 or b < 0", [0, 1, 1]),
        ("a if a > b else b", np.maximum(A, B)),
        ("where(a > 0, log(a), 0)", [math.log(0.3), 0, math.log(2)]),
        ("a > 0 and sqrt(a) < 1", [1, 0, 0]),
        ("sqrt(a) < 1", [1, np.nan, 0]),
        ("not sqrt(a) < 1", [0, np.nan, 1]),
        ("(a > 0) + (b > 0)", [2, 1, 1]),
        ("9**9**9**9", [np.inf]),
        ("a − b", A - B),
    ],
)
def test_values(text, expected):
    np.testing.assert_allclose(Expression(text)(VALUES), expected)


def test_columns_broadcast_against_points_and_can_ask_a_theory():
    z = np.array([1.0, 2.0])
    expression = Expression("a * z + f(z)", {"z": z})
    assert expression.needs == ("a", ti.At("f", z))
    result = expression({"a": A, ti.At("f", z): np.ones((3, 2))})
    np.testing.assert_allclose(result, np.outer(A, z) + 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').system('true')", "only numbers"),
        ("a.real", "only numbers"),
        ("[a][0]", "only numbers"),
        ("(lambda: 1)()", "only numbers"),
        ("'a' * 3", "only numbers"),
        ("open('x')", "only numbers"),
        ("1j", "only numbers"),
        ("a ^ 2", r"\*\*"),
        ("np.sqrt(a)", "no module name"),
        ("sqr(a)", "Did you mean 'sqrt'"),
        ("sqrt(a, b)", "takes 1"),
        ("a and b", "take conditions"),
        ("a +", "cannot be read"),
        ("0,06", "decimal point"),
        ("a # + b", "'#'"),
        ("-" * 5000 + "a", "nested deeper"),
        ("+".join("a" * 3000), "nested deeper"),
        ("a" * 20_000, "longer than"),
        ("9" * 400, "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(ti.InputError, match=message):
        Expression(text)


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from([*"ab12+-*/()<,.% ", "**", " if ", " else ", "exp(", " or "]), max_size=9
    )
)
def test_any_text_gives_numbers_or_a_clear_error(pieces):
    with contextlib.suppress(ti.InputError):
        expression = Expression("".join(pieces))
        values = {need: A if isinstance(need, str) else A[:, None] for need in expression.needs}
        assert expression(values).dtype == float
