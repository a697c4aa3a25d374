import re
from pathlib import Path

import numpy as np
import pytest

import tinsley as ti
from tinsley.cosmology.quantities import QUANTITIES

BAO, CMB = "desi_dr2_bao", "cmb_compressed"


@pytest.mark.parametrize(
    ("cosmology", "data", "parameters", "free"),
    [
        ("lcdm", [BAO], {}, "Omega_m h_r_drag"),
        ("wcdm", [BAO], {}, "Omega_m h_r_drag w0"),
        ("lcdm", [BAO, "bbn"], {}, "Omega_m H0 ombh2"),
        ("lcdm", [BAO], {"ombh2": 0.022}, "Omega_m H0"),
        ("lcdm", [BAO], {"r_drag": ti.Normal(147, 0.3)}, "Omega_m H0 r_drag"),
        ("lcdm", [BAO, "shoes_h0"], {}, "Omega_m H0 h_r_drag"),
        ("w0wa", ["shoes_h0"], {}, "H0"),
        ("w0wa", [BAO, CMB], {"wa": 0}, "Omega_m H0 ombh2 w0"),
        ("lcdm", [BAO, CMB], {"omch2": ti.Uniform(0, 1)}, "omch2 H0 ombh2"),
        (
            "lcdm",
            [BAO, CMB],
            {"Omega_b": ti.Uniform(0, 1), "ombh2": "Omega_b*(H0/100)**2"},
            "Omega_m H0 Omega_b",
        ),
        ("lcdm", [BAO, CMB], {"mnu": ti.Uniform(0, 5)}, "Omega_m H0 ombh2 mnu"),
    ],
)
def test_only_what_the_data_need_is_free(cosmology, data, parameters, free):
    model = ti.cosmological_model(cosmology, data, parameters)
    assert sorted(model.target().prior.names) == sorted(free.split())


def test_bao_alone_reports_nothing_that_rests_on_the_assumed_h0():
    model = ti.cosmological_model("lcdm", [BAO])
    assert model.reported == ()
    assert "not measured" in model.describe()["Fixed"]["H0"]
    assert "H0" in ti.cosmological_model("lcdm", [BAO], derived={"t": "age"}).target().prior.names


def test_either_way_of_giving_the_matter_is_the_same_cosmology():
    first = ti.cosmological_model("lcdm", [BAO, CMB]).target()
    second = ti.cosmological_model("lcdm", [BAO, CMB], {"omch2": ti.Uniform(0, 1)}).target()
    x = np.array([[0.3, 68.0, 0.0224]])
    values = first.values(x)
    other = np.column_stack([values[name] for name in second.prior.names])
    np.testing.assert_allclose(
        second.evaluate(other).log_likelihood, first.evaluate(x).log_likelihood
    )


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"Omega_m": 0.3, "omch2": 0.12}, "set only one"),
        ({"age": ti.Normal(13.8, 0.1)}, "computed by the background.*prior factor"),
        ({"omega_k": ti.Uniform(-1, 1)}, "Did you mean 'Omega_k'"),
        ({"w": -1}, "Did you mean 'w[0a]'"),
    ],
)
def test_conflicts_are_explained(parameters, message):
    with pytest.raises(ti.InputError, match=message):
        ti.cosmological_model("lcdm", [BAO, CMB], parameters)


def test_a_posterior_outside_the_range_of_the_fit_is_not_converged():
    data = ti.Dataset("heavy", 0.15, "ombh2", ti.Gaussian(sigma=0.001))
    model = ti.cosmological_model(
        "lcdm", [BAO, data], {"ombh2": ti.Uniform(0.1, 0.2), "H0": ti.Uniform(50, 400)}
    )
    result = ti.fit(model, seed=1, ess=1000)
    assert not result.converged
    assert "outside the range of its fit" in str(result)


def test_the_docs_list_every_quantity_with_its_unit():
    page = (Path(__file__).parents[2] / "docs/quantities.md").read_text(encoding="utf-8")
    table = page.split("\n## ")[1]
    listed = dict(re.findall(r"^\| `(\w+)` \| *(\S*) *\|", table, re.MULTILINE))
    assert listed == {name: quantity.unit for name, quantity in QUANTITIES.items()}
