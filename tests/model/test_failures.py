"""Nothing fails silently: what is zero probability, and what stops a run."""

import numpy as np
import pytest

import tinsley as ti

X = np.array([[0.1], [0.2], [0.75], [0.3], [0.4]])
PRIOR = {"a": ti.Uniform(0, 1)}


def evaluate(function, batched):
    return ti.Model.from_function(function, PRIOR, batched=batched).target().evaluate(X.copy())


def raising(error):
    def mine(x):
        if (x > 0.5).any():
            raise error
        return x[..., 0]

    return mine


@pytest.mark.parametrize("batched", [False, True])
class TestEitherWay:
    @pytest.mark.parametrize("error", [ZeroDivisionError("oops"), SystemExit("oops")])
    def test_an_exception_names_the_component_and_the_point(self, batched, error):
        with pytest.raises(
            ti.EvaluationError, match=r"'mine' raised \w+: oops\n  at a = 0.75"
        ) as caught:
            evaluate(raising(error), batched)
        assert caught.value.__cause__ is error

    @pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, r"\+inf")])
    def test_so_does_a_value_that_is_no_probability(self, batched, value, word):
        with pytest.raises(ti.EvaluationError, match=f"gave {word}\n  at a = 0.75"):
            evaluate(lambda x: np.where(x[..., 0] > 0.5, value, 0), batched)

    def test_unphysical_is_zero_probability(self, batched):
        result = evaluate(raising(ti.Unphysical()), batched)
        assert result.log_likelihood.tolist() == [0.1, 0.2, -np.inf, 0.3, 0.4]

    @pytest.mark.parametrize("result", [None, "1.0", 1j, (1.0, 2.0)])
    def test_a_result_that_is_no_number_stops_the_run(self, batched, result):
        with pytest.raises(ti.EvaluationError, match="must return"):
            evaluate(lambda x: result, batched)

    def test_a_function_may_change_its_argument(self, batched):
        def mine(x):
            x *= 2
            return x[..., 0]

        result = evaluate(mine, batched)
        np.testing.assert_array_equal(result.x, X)
        np.testing.assert_array_equal(result.log_likelihood, 2 * X[:, 0])


def test_a_function_wrongly_called_batched_is_caught():
    with pytest.raises(ti.EvaluationError, match="one result for each point"):
        evaluate(lambda x: -np.sum(x**2), batched=True)


@pytest.mark.parametrize(
    ("parameters", "options", "culprit"),
    [
        (PRIOR | {"b": "sqrt(0.5 - a)"}, {}, "'b'"),
        (PRIOR | {"b": "a"}, {"require": ["sqrt(0.5 - a) > 0"]}, "'sqrt"),
        (
            PRIOR | {"b": "a"},
            {"prior_factors": [ti.PriorFactor("log(0.5 - a)", PRIOR["a"])]},
            "'log",
        ),
    ],
)
def test_nan_in_a_definition_a_cut_or_a_factor_stops_the_run(parameters, options, culprit):
    model = ti.Model(parameters, [ti.LogLikelihood("like", "b")], **options)
    with pytest.raises(ti.EvaluationError, match=f"{culprit}.* gave NaN\n  at a = 0.75"):
        model.target().evaluate(X)


def test_a_node_that_raises_is_named_with_the_point():
    class Fragile(ti.Node):
        name, needs, provides = "fragile theory", ("a",), ("b",)

        def __call__(self, values):
            return {"b": raising(KeyError("k"))(values["a"][:, None])}

    model = ti.Model(PRIOR, [ti.LogLikelihood("like", "b")], theory=ti.Theory(nodes=[Fragile()]))
    with pytest.raises(
        ti.EvaluationError, match=r"'fragile theory' raised KeyError.*\n  at a = 0.75"
    ):
        model.target().evaluate(X)


def test_a_reported_value_never_changes_the_posterior():
    def partial(a):
        if a > 0.5:
            raise ti.Unphysical
        return a

    model = ti.Model(PRIOR, [ti.LogLikelihood("like", "a")], derived={"b": partial})
    result = model.target().evaluate(X)
    assert np.isfinite(result.log_posterior).all()
    assert np.isnan(result.derived[:, 0]).tolist() == [False, False, True, False, False]


def test_a_cut_that_returns_a_log_density_is_refused():
    model = ti.Model(
        PRIOR, [ti.LogLikelihood("like", "a")], require=[lambda a: 0 if a < 0.5 else -np.inf]
    )
    with pytest.raises(ti.EvaluationError, match="True or False"):
        model.target().evaluate(X)
