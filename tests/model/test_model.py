import dataclasses

import numpy as np
import pytest

import tinsley as ti

UNIT = ti.Uniform(0, 1)


def bare(formula, name="like"):
    return ti.LogLikelihood(name, formula)


class Powers(ti.Node):
    """power(k) = a**k, and a record of what it was asked and where it ran."""

    name, needs, provides = "powers", ("a",), ("power()",)

    def __init__(self):
        self.requests, self.seen = [], []

    def prepare(self, asked):
        self.requests.append(list(asked))
        return self

    def __call__(self, values):
        self.seen += values["a"].tolist()
        return {need: values["a"][:, None] ** np.array(need.points) for need in self.requests[-1]}


@pytest.mark.parametrize(
    ("parameters", "formula", "message"),
    [
        ({"a": UNIT}, "a + b", "'like' needs 'b', which has no prior"),
        ({"alpha": UNIT}, "alpah", "Did you mean 'alpha'"),
        ({"a": UNIT, "b": UNIT}, "a", "nothing uses the parameter 'b'"),
        ({"a": UNIT, "b": 2}, "a", "nothing uses the parameter 'b'"),
        ({"a": UNIT, "b": "2*a"}, "a", "list it under derived"),
        ({"a": "b + c", "b": "2*a", "c": UNIT}, "a", "cycle: 'a' needs 'b' needs 'a'"),
        ({"a": "a + 1"}, "a", "cycle"),
        ({"a": None}, "a", "has no prior"),
        ({"a": (0, 1)}, "a", "has no prior"),
        ({"a": np.nan}, "a", "finite"),
        ({"pi": UNIT}, "pi", "constant"),
        ({"a": ti.MultivariateNormal([0, 0], np.eye(2))}, "a", "covers 2"),
        ({("a", "b"): ti.MultivariateNormal([0, 0], np.eye(2)), "a": 1}, "a", "defined twice"),
        ({"a": UNIT}, "a + sqr(2)", "unknown function 'sqr'. Did you mean 'sqrt'"),
    ],
)
def test_wiring_faults_are_build_errors(parameters, formula, message):
    with pytest.raises(ti.InputError, match=message):
        ti.Model(parameters, [bare(formula)])


def test_a_derived_value_cannot_reuse_a_name():
    with pytest.raises(ti.InputError, match="defined twice"):
        ti.Model({"a": UNIT}, [bare("a")], derived={"a": "2*a"})


def test_a_column_cannot_hide_a_parameter():
    data = ti.Dataset("d", [1, 2], "a * x", ti.Gaussian(sigma=1), columns={"x": [1, 2]})
    with pytest.raises(ti.InputError, match="both a parameter and a part"):
        ti.Model({"a": UNIT, "x": UNIT}, [data])


def test_needs_travel_back_and_are_served_by_one_call():
    node = Powers()
    likelihoods = [bare("power(2)", "one"), bare("c", "two")]
    model = ti.Model({"a": UNIT, "c": "power(3)"}, likelihoods, theory=ti.Theory(nodes=[node]))
    result = model.target().evaluate(np.array([[0.5]]))
    assert result.log_likelihoods.tolist() == [[0.25, 0.125]]
    assert node.seen == [0.5]


def test_points_outside_the_prior_or_a_cut_never_reach_a_theory():
    node = Powers()
    cuts = ["power(2) < 0.5", "twice > 0.4"]
    parameters = {"a": UNIT, "twice": "2 * a"}
    model = ti.Model(parameters, [bare("power(1)")], require=cuts, theory=ti.Theory(nodes=[node]))
    result = model.target().evaluate(np.array([[-1], [0.1], [0.3], [0.9], [2], [np.nan]]))
    assert node.seen == [0.3, 0.9]
    assert np.isfinite(result.log_posterior).tolist() == [False, False, True, False, False, False]


def test_a_likelihood_brings_its_own_defaults():
    likelihood = bare("a + nuisance")
    likelihood.parameters = {"nuisance": ti.Normal(1, 0.1)}
    model = ti.Model({"a": UNIT}, [likelihood])
    assert model.describe()["Free"]["nuisance"] == "normal [1, 0.1]  (default)"
    assert model.with_priors({"nuisance": 1}).target().prior.names == ("a",)


def test_a_default_argument_is_printed_and_gives_way_to_a_parameter():
    def like(a, b=3, table=(1, 2)):
        return a + b + table[0]

    model = ti.Model({"a": UNIT}, [bare(like)])
    assert "like.b" in model.describe()["Fixed"]
    x = np.array([[0.5]])
    assert model.target().evaluate(x).log_likelihood == [4.5]
    assert model.with_priors({"b": 10}).target().evaluate(x).log_likelihood == [11.5]


def test_copies_leave_the_model_as_it_was():
    model = ti.Model({"a": UNIT, "b": UNIT}, [bare("a", "one"), bare("a + b", "two")])
    assert model.without("two").target().prior.names == ("a",)
    assert model.with_priors({"a": ti.Uniform(0, 2)}).target().prior.bounds[0, 1] == 2
    assert model.target().prior.bounds.tolist() == [[0, 1], [0, 1]]
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.require = ()
    with pytest.raises(ti.InputError, match="Did you mean 'two'"):
        model.without("twoo")


def test_from_function_keeps_the_order_and_passes_fixed_values():
    priors = {"z": UNIT, "fixed": 5, "a": "10 * z"}
    model = ti.Model.from_function(lambda x: x @ [1, 100, 10_000], priors)
    assert model.target().evaluate(np.array([[0.5]])).log_likelihood == [50_500.5]


def test_a_function_can_ask_for_a_table_by_argument():
    function = ti.Function(lambda p: p.sum(), inputs={"p": ti.At("power", [1, 2])})
    model = ti.Model({"a": UNIT}, [bare(function)], theory=ti.Theory(nodes=[Powers()]))
    assert model.target().evaluate(np.array([[0.5], [1.0]])).log_likelihood.tolist() == [0.75, 2]
